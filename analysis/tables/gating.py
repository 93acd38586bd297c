"""Keep the samples and the traces that were taken on a quiet host. See docs/method.md.

The records hold every sample with its canaries. They are judged here, against the quiet speed of
the whole run, which an early round may not have known yet.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import geometric_mean, median

from sarbench.records.canaries import COPY, Canaries, quiet_samples, study_speeds
from sarbench.records.modes import STARTS, Mode
from sarbench.records.record import Outcome, Record
from sarbench.records.study import Job, Run, Study
from sarbench.records.traces import Trace, Traces

LEAST_QUIET_ROUNDS = 2  # which an interval needs

Key = tuple[str, str, Mode | None]  # a variant, a case and a mode


@dataclass(frozen=True)
class Timed:
    """One variant's times on one case in one mode."""

    seconds: dict[int, float]
    """The median of each round that counts: the quiet ones, or if it is disturbed, all."""
    dropped: frozenset[int] = frozenset()
    """The rounds that do not count."""
    disturbed: bool = False
    quiet_share: float = math.nan
    """Of all its samples. It is unknown if the gate was off."""

    def in_round(self, number: int) -> float | None:
        """As a baseline: in a round that does not count, the mean of the others stands in."""
        if number in self.dropped:
            return geometric_mean(self.seconds.values())
        return self.seconds.get(number)

    def stands_in_for(self, other: "Timed") -> bool:
        """Whether, as a baseline, it lacks one of the other's rounds."""
        return not self.dropped.isdisjoint(other.seconds)


NOT_TIMED = Timed({})


def python_speeds(records: Iterable[Record]) -> dict[str, float]:
    """The quiet microseconds of the loop of Python, for each build of Python that ran it."""
    speeds = study_speeds(record.quiet for record in records)
    return {name: speed for name, speed in speeds.items() if name != COPY}


class RunGate:
    def __init__(self, run: Run, records: Mapping[str, Record]) -> None:
        self._run, self._records = run, records
        self._times: dict[str, dict[Key, Timed]] = {}
        self._quiet = study_speeds(records[path].quiet for path in run.record_paths)

    def _rounds(self, job: Job) -> list[tuple[int, Record]]:
        return [(n, self._records[job.record(n)]) for n in range(1, self._run.rounds + 1)]

    def _kept(self, samples: Sequence[float], canaries: Canaries) -> list[float]:
        return quiet_samples(samples, canaries, self._quiet, self._run.limits.quiet_margin)

    def _timed(self, outcomes: Mapping[int, Outcome]) -> Timed:
        kept = {n: self._kept(each.samples, each.canaries) for n, each in outcomes.items()}
        quiet = {n: median(own) for n, own in kept.items() if len(own) >= outcomes[n].least}
        share = sum(map(len, kept.values())) / sum(len(each.samples) for each in outcomes.values())
        if not (self._run.limits.quiet_margin and any(o.canaries for o in outcomes.values())):
            share = math.nan
        if len(quiet) >= min(LEAST_QUIET_ROUNDS, len(outcomes)):
            return Timed(quiet, frozenset(outcomes.keys() - quiet.keys()), False, share)
        every = {n: median(kept[n] or each.samples) for n, each in outcomes.items()}
        return Timed(every, disturbed=True, quiet_share=share)

    def times(self, job: Job) -> dict[Key, Timed]:
        """Those of the job's variants, and of the baseline beside them."""
        if job.folder not in self._times:
            self._times[job.folder] = self._times_of(job)
        return self._times[job.folder]

    def _times_of(self, job: Job) -> dict[Key, Timed]:
        found: dict[Key, dict[int, Outcome]] = defaultdict(dict)
        for number, record in self._rounds(job):
            for outcome in record.outcomes:
                if outcome.status == "ok" and outcome.samples:
                    found[outcome.variant, outcome.case, outcome.mode][number] = outcome
        times = {key: self._timed(outcomes) for key, outcomes in found.items()}
        return times if job.baseline in job.variants else self._baseline_starts(job) | times

    def _baseline_starts(self, job: Job) -> dict[Key, Timed]:
        """From the baseline's own job, which in the same round times them once for all."""
        alike = (
            j for j in self._run.runnable if (j.device, j.solutions) == (job.device, job.solutions)
        )
        own = next((other for other in alike if job.baseline in other.variants), None)
        times = self.times(own) if own else {}
        return {key: t for key, t in times.items() if key[0] == job.baseline and key[2] in STARTS}

    def _typical(self, traces: list[Trace]) -> Trace:
        """The median in length of those that are whole and quiet, or else of the next best."""
        seen = [(trace.timeline, trace) for trace in traces if trace.timeline]
        whole = [(timeline, trace) for timeline, trace in seen if not timeline.dropped]
        quiet = [(timeline, trace) for timeline, trace in whole if self._kept([0], trace.canaries)]
        ordered = sorted(quiet or whole or seen, key=lambda pair: pair[0].seconds)
        return ordered[(len(ordered) - 1) // 2][1] if ordered else traces[0]

    def traces(self, job: Job, once: Sequence[Trace]) -> list[Trace]:
        """One for each variant, case and mode, with what was measured `once` and not by round."""
        by_round: dict[Key, list[Trace]] = defaultdict(list)
        for _, record in self._rounds(job):
            for trace in record.traces:
                by_round[trace.variant, trace.case, trace.mode].append(trace)
        chosen = {key: self._typical(traces) for key, traces in by_round.items()}
        for trace in once:
            key = trace.variant, trace.case, trace.mode
            meters = {name: getattr(trace, name) for name in ("peak_bytes", "joules", "link")}
            chosen[key] = chosen[key].model_copy(update=meters) if key in chosen else trace
        return list(chosen.values())


def typical_traces(
    study: Study, records: Mapping[str, Record], once: Mapping[str, Traces]
) -> dict[str, Traces]:
    """Each job's traces, under the path of those in `once`."""
    return {
        job.traces: Traces(traces=gate.traces(job, once[job.traces].traces))
        for run in study.runs
        for gate in [RunGate(run, records)]
        for job in run.runnable
        if job.traces
    }
