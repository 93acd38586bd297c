"""Give each instant of a span of a recording to one site of the user's code, and to one column.

The study's attribution says what each slice of time was spent on. This says whose it was.
"""

from collections import Counter
from collections.abc import Iterator
from enum import IntEnum

import numpy as np

from sarbench.analysis.attribution.call import PASSES, Call
from sarbench.analysis.attribution.distortion import Replay
from sarbench.explanation.spool import FOREIGN_THREAD, HOST_CALLS, RECORD, Spool
from sarbench.explanation.survey import NANOSECOND, Survey, stalls
from sarbench.records.events import ON_DEVICE

CLOCK_ERROR = 5e-6  # s, between the device's times and the host's
# A CPU's driver counts the waking of its threads as part of a kernel, but it is the launch's cost.
CPU_LAUNCH = 5e-6  # s
APPROACH = 30e-6  # s; so long before it stalls, a framework is taken to be preparing for that


class Column(IntEnum):
    KERNEL = 0
    TRANSFER = 1
    SYNCHRONISATION = 2
    STALL = 3  # the host's own time in a wait or a copy, and what the device idled because of one
    ALLOCATION = 4
    HOST = 5
    RECOMPILATION = 6
    COMPILATION = 7
    START_UP = 8
    WIND_DOWN = 9
    RESTART = 10  # the launch that follows a stall, which would cost as much without the stall


Entries = tuple[np.ndarray, np.ndarray | int, np.ndarray]  # sites, their columns, and seconds


def _by(records: np.ndarray, field: str) -> np.ndarray:
    return records[np.argsort(records[field], kind="stable")]


def _padded(records: np.ndarray) -> np.ndarray:
    """With a last record that belongs to no site, for a search that finds none."""
    return np.concatenate([records, np.zeros(1, RECORD)])


def _latest(chosen: np.ndarray) -> np.ndarray:
    """For each index, the last one up to it that is chosen, or -1."""
    return np.maximum.accumulate(np.where(chosen, np.arange(len(chosen)), -1))


def _next(chosen: np.ndarray) -> np.ndarray:
    """For each index, the first one from it on that is chosen, or else the last of all."""
    return np.minimum(len(chosen) - 1 - _latest(chosen[::-1])[::-1], len(chosen) - 1)


class Window:
    def __init__(
        self, spool: Spool, survey: Survey, begin: int, end: int, records: np.ndarray
    ) -> None:
        self._spool, self._survey, self._begin = spool, survey, begin
        self._samples = spool.only(records, "sample")
        work = _by(spool.only(records, *ON_DEVICE), "start")
        early = np.max(work["asked"] - work["start"], initial=0)  # by the device's clock
        work["start"] += early
        work["end"] += early
        idle_thread = spool.are(records, "wait") & (records["marks"] & FOREIGN_THREAD > 0)
        calls = _by(records[spool.are(records, *HOST_CALLS) & ~idle_thread], "end")
        self._work, self._calls = work, calls
        on_cpu = any(device.is_cpu for device in survey.devices)
        self._call = survey.distortion.timeline(self._as_call(end)).trimmed(CPU_LAUNCH * on_cpu)
        self._lengths = np.diff(self._call.edges)
        self._middles = self._call.edges[:-1] + self._lengths / 2
        starts = self._call.start[self._call.are(*ON_DEVICE)]
        self._next_work = np.searchsorted(np.maximum.accumulate(starts), self._middles)
        self._next_call = np.searchsorted(self._seconds(calls["end"]), self._middles)
        self.passes = spool.only(work, *PASSES)
        self.pass_seconds = self._call.passes[1]
        self.distortion = self._remove_distortion()
        self._find_drains(stalls(spool, records))

    def _seconds(self, nanoseconds: np.ndarray | int) -> np.ndarray:
        return (np.asarray(nanoseconds) - self._begin) * NANOSECOND

    def _as_call(self, end: int) -> Call:
        """Work may have been asked for in an earlier window, so it brings its own request."""
        _, first, request = np.unique(self._work["asked"], return_index=True, return_inverse=True)
        requests = self._work[first]
        requests["start"], requests["end"] = requests["asked"], requests["answered"]
        events = np.concatenate([requests, self._calls, self._work])
        kind = np.array([word[:8] for word in self._spool.words])[events["kind"]]
        kind[: len(requests)] = "request"
        host = np.arange(len(requests) + len(self._calls))
        start, stop = self._seconds(events["start"]), self._seconds(events["end"])
        seconds = float(self._seconds(end))
        return Call(seconds, 0, kind, events["name"], start, stop, np.r_[host, request])

    def _remove_distortion(self) -> float:
        """Shortens the host's slices in each gap by what the tracer added to it."""
        added = np.array([*Replay(self._call).additions(self._survey.distortion), 0])
        host = self._lengths * self._call.claims["host"]
        gaps = np.bincount(self._next_work, host, len(added))
        removed = host * np.minimum(added / np.maximum(gaps, NANOSECOND), 1)[self._next_work]
        self._lengths = self._lengths - removed
        return float(removed.sum())

    def _find_drains(self, found: np.ndarray) -> None:
        """The stalls of a loop that left the device with nothing to do. Those with no launch
        between them are one burst, which is the longest's.
        """
        work = _by(self._work, "asked")
        busy_until = np.append(0, np.maximum.accumulate(work["end"]))
        before = busy_until[np.searchsorted(work["asked"], found["start"])]
        drains = (before - found["end"]) * NANOSECOND < CLOCK_ERROR
        self._drains = found = found[drains & np.isin(found["site"], self._survey.stalling_sites)]
        launches = np.sort(self.passes["asked"])
        burst = np.searchsorted(launches, found["end"])
        lasts = np.flatnonzero(np.diff(burst, append=np.inf))
        longest = np.lexsort((found["end"] - found["start"], burst))[lasts]
        self._burst_ends, self._burst_sites = found["end"][lasts], found["site"][longest]
        self._restarts = np.append(launches, np.iinfo(np.int64).max)[burst[lasts]]

    def _restarting(
        self, asked: np.ndarray, site: np.ndarray, column: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The host's time for a launch on a drained device goes to the stall that drained it."""
        burst = np.searchsorted(self._restarts, asked)
        follows = (np.append(self._restarts, -1)[burst] == asked) & (column == Column.HOST)
        staller = np.append(self._burst_sites, 0)[burst]
        return np.where(follows, staller, site), np.where(follows, Column.RESTART, column)

    def _covering(self, records: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each chosen slice, a record that it may lie within, and whether it does."""
        records = _by(records, "start")
        longest = np.append(_latest(records["end"] == np.maximum.accumulate(records["end"])), -1)
        begun = np.searchsorted(self._seconds(records["start"]), self._middles[chosen]) - 1
        found = _padded(records)[longest[begun]]
        return found, self._seconds(found["end"]) >= self._middles[chosen]

    def _in_phase(self, steady: np.ndarray | int, nanoseconds: np.ndarray) -> np.ndarray:
        """A program starts up until its first kernel, and winds down after its last work."""
        late = np.where(nanoseconds > self._survey.last_work, Column.WIND_DOWN, steady)
        return np.where(nanoseconds <= self._survey.first_kernel, Column.START_UP, late)

    def _compiling(self, index: np.ndarray) -> np.ndarray:
        """The column for each of these compilations of the survey's."""
        is_repeat = np.append(self._survey.is_repeat, False)[index]
        return np.where(is_repeat, Column.RECOMPILATION, Column.COMPILATION)

    def _compiling_in(self, calls: np.ndarray) -> np.ndarray:
        return self._compiling(np.searchsorted(self._survey.compiles["start"], calls["start"]))

    def _in_calls(self) -> Iterator[Entries]:
        """The slices that a copy or a call of the driver accounts for."""
        claims, only = self._call.claims, self._spool.only
        chosen = claims["transfer"]
        moving, is_moving = self._covering(only(self._work, "transfer"), chosen)
        calling, is_calling = self._covering(only(self._calls, "submit"), chosen)
        awaited = _padded(self._work)["site"][self._next_work[chosen]]
        sites = np.select([is_moving, is_calling], [moving["site"], calling["site"]], awaited)
        yield sites, Column.TRANSFER, self._lengths[chosen]
        calls, _ = self._covering(only(self._calls, "wait"), chosen := claims["synchronisation"])
        yield calls["site"], Column.SYNCHRONISATION, self._lengths[chosen]
        calls, _ = self._covering(only(self._calls, "compile"), chosen := claims["compilation"])
        yield calls["site"], self._compiling_in(calls), self._lengths[chosen]
        calls, _ = self._covering(only(self._calls, "allocate"), chosen := claims["allocation"])
        yield calls["site"], self._in_phase(Column.ALLOCATION, calls["end"]), self._lengths[chosen]

    def _purposes(self) -> np.ndarray:
        """What the host's time before each call was for.

        Each call's row has its site; the site and the column that time at that site goes to; the
        column for time at other sites; and the site and the column of a compilation just before.
        """
        calls, survey = _padded(self._calls), self._survey
        site, is_launch = calls["site"], self._spool.are(calls, "launch")
        is_compile = self._spool.are(calls, "compile")
        ends = np.append(self._calls["start"], self._begin + self._call.seconds / NANOSECOND)
        elsewhere = self._in_phase(Column.HOST, ends)
        stalling = self._spool.are(calls, "submit", "wait")
        column = self._in_phase(np.where(stalling, Column.STALL, Column.HOST), ends)
        launch = _next(is_launch)
        column[np.isin(calls["start"], survey.first_uses)[launch] & (site[launch] == site)] = (
            Column.START_UP
        )
        # A compiler written in Python, or one in a library, works before the driver loads its code.
        compiling, coming, past = self._compiling_in(calls), _next(is_compile), _latest(is_compile)
        prepares = is_compile[coming] & (coming <= launch) & (site[coming] == site)
        follows = past > np.append(-1, _latest(is_launch)[:-1])
        column = np.where(prepares, compiling[coming], column)
        completes = follows & (site[past] == site)
        repeats = follows & is_launch & (compiling[past] == Column.RECOMPILATION)
        column = np.where(completes | repeats, compiling[past], column)
        owner, compiler = np.where(repeats, site[past], site), np.where(follows, site[past], -1)
        asked = np.where(site[launch] == site, calls["start"][launch], 0)
        owner, column = self._restarting(asked, owner, column)
        return np.column_stack(
            [site, owner, column, elsewhere, compiler, compiling[past] * follows]
        )

    def _lost_to_stalls(self, movable: np.ndarray, awaiting: np.ndarray) -> Entries:
        """A host that had not stood still would have been that far ahead of the device. So that
        much of the idle time that follows a stall would go with it.

        In the slices that are `awaiting`, work has been asked for and has not yet started.
        """
        found, ends = self._drains, self._seconds(self._burst_ends)
        upcoming = _padded(self._calls)[self._next_call]
        approaching = np.isin(upcoming["start"], found["start"])
        approaching &= self._seconds(upcoming["start"]) - self._middles < APPROACH
        everywhere = np.ones(len(self._middles), dtype=bool)
        claims = self._call.claims
        stood = self._covering(found, everywhere)[1] & (claims["kernel"] | claims["host"])
        during = np.searchsorted(ends, self._middles)
        stood |= (claims["kernel"] | awaiting) & approaching
        lead = np.append(0, np.bincount(during, self._lengths * stood, len(ends) + 1))
        idle = self._lengths * movable
        earlier = np.cumsum(idle) - idle
        earlier -= earlier[np.searchsorted(during, during)]
        moved = np.clip(lead[during] - earlier, 0, idle)
        self._lengths = self._lengths - moved
        return np.append(0, self._burst_sites)[during], Column.STALL, moved

    def _shared_by_samples(self, chosen: np.ndarray, purposes: np.ndarray) -> Entries:
        """Time between calls is the next call's, unless samples found the program elsewhere.

        Like gaps are pooled, so gaps far shorter than the period of sampling are shared out too.
        """
        packed = np.ascontiguousarray(purposes).view(f"V{purposes[0].nbytes}").ravel()
        _, first, pool = np.unique(packed, return_index=True, return_inverse=True)
        pool = pool[self._next_call]
        totals = np.bincount(pool, self._lengths * chosen, len(first))
        times = self._seconds(self._samples["start"])
        slices = np.searchsorted(self._call.edges[1:-1], times)
        useful = chosen[slices] & (self._samples["site"] != 0)
        pools, sites = pool[slices[useful]], self._samples["site"][useful]
        counts = Counter(zip(pools.tolist(), sites.tolist(), strict=True))
        sizes = np.bincount(pools, minlength=len(first))
        counts.update((n, purposes[first[n], 0]) for n in np.flatnonzero(sizes == 0))
        rows = []
        for (n, site), count in counts.items():
            own, owner, column, elsewhere, compiler, compiling = purposes[first[n]].tolist()
            if site in self._spool.imports:
                owner, column = site, Column.START_UP
            elif site != own:
                owner, column = site, compiling if site == compiler else elsewhere
            rows.append((owner, column, totals[n] * count / max(sizes[n], 1)))
        owners, columns, seconds = map(np.array, zip(*rows, strict=True))
        return owners, columns, seconds

    def _on_host(self) -> Iterator[Entries]:
        """The slices in which the device is idle and the host is in no call that explains it."""
        host, work, survey = self._call.claims["host"], _padded(self._work), self._survey
        column = np.where(np.isin(work["asked"], survey.first_uses), Column.START_UP, Column.HOST)
        # A driver may finish compiling a kernel only when it is first launched.
        use = np.searchsorted(survey.fresh_uses, work["asked"])
        is_fresh = np.append(survey.fresh_uses, -1)[use] == work["asked"]
        compilation = np.append(survey.fresh_compiles, -1)[use]
        column = np.where(is_fresh, self._compiling(compilation), column)
        compiler = _padded(survey.compiles)["site"][compilation]
        owner = np.where(column == Column.RECOMPILATION, compiler, work["site"])
        upcoming = self._next_work
        asked = np.append(self._seconds(self._work["asked"]), np.inf)
        awaiting = host & (asked[upcoming] <= self._middles)
        was_queued = work["answered"] < np.append(0, self._work["end"])
        purposes = self._purposes()
        usual = np.isin(purposes[:, 2], [Column.HOST, Column.STALL, Column.RESTART])[
            self._next_call
        ]
        prompt = ((column == Column.HOST) & ~was_queued)[upcoming]
        owner, column = self._restarting(work["asked"], owner, column)
        yield self._lost_to_stalls(host & np.where(awaiting, prompt, usual), awaiting)
        yield owner[upcoming[awaiting]], column[upcoming[awaiting]], self._lengths[awaiting]
        yield self._shared_by_samples(host & ~awaiting, purposes)

    def entries(self) -> Iterator[Entries]:
        """They add up to the window's length, less `distortion`."""
        yield self.passes["site"], Column.KERNEL, self.pass_seconds
        yield from self._in_calls()
        yield from self._on_host()
