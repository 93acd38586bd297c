"""Estimates how much the tracer itself lengthened a call, so that it can be taken off."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from sarbench.analysis.attribution.call import Call
from sarbench.records.events import ON_DEVICE

MICROSECOND = 1e-6
LEAST_GAP = 1e-6  # s; of a gap between two launched kernels, tracing is never blamed for the last
NOISE = 0.02  # of a call's time; a larger misfit counts as an outlier
MOST_FITTED_EVENTS = 5000  # longer calls would only slow the fit down
# A constant that is 1 µs from its usual value costs the fit as much as this error in one call.
PULL = 0.01
LEAST_GUESS = 0.05  # microseconds; a search that starts on its bound hardly leaves it


@dataclass(frozen=True)
class Distortion:
    host: float = 0
    """Seconds that the host loses for each request. A graph's launch is one."""
    device: float = 0
    """Seconds that the device loses before each piece of work."""
    in_passes: bool = False
    """Whether the tracer counts that loss as part of a pass, as OpenCL's profiling does."""
    node: float = 0
    """Seconds by which a graph's launch is longer for each of its nodes."""
    resuming: float = 0
    """Further seconds that the host loses at a call's start, and after each wait for the device."""

    @property
    def trim(self) -> float:
        return self.device * self.in_passes

    def timeline(self, call: Call) -> Call:
        """The call, with all that tracing added to it lying between its passes."""
        return call.trimmed(self.trim)


class Replay:
    """A call as a series of gaps in the device's work, which tracing may have widened."""

    def __init__(self, call: Call) -> None:
        work = call.are(*ON_DEVICE)
        starts, asked = call.start[work], call.end[call.request[work]]
        busy_until = np.maximum.accumulate(np.append(0, call.end[work]))[:-1]
        waits = np.sort(call.end[call.are("wait") | call.are("submit")])
        requests, is_node = call.request[work], call.in_graphs[work]
        is_new = np.diff(requests, prepend=-1) != 0
        is_first = np.isin(np.arange(len(requests)), np.unique(requests, return_index=True)[1])
        nodes = np.bincount(requests)[requests] * (is_node & is_first)
        least_gaps = LEAST_GAP * (is_new | ~is_node)  # untraced, a graph's nodes leave no gap
        self._steps = list(
            zip(
                np.maximum(starts - busy_until - least_gaps, 0).tolist(),
                (asked < busy_until).tolist(),
                (np.diff(np.searchsorted(waits, asked), prepend=0) > 0).tolist(),
                is_new.tolist(),
                nodes.tolist(),
                strict=True,
            )
        )

    def added(self, distortion: Distortion) -> float:
        """Seconds by which the call would have been shorter without the tracer."""
        return sum(self.additions(distortion), 0.0)

    def additions(self, distortion: Distortion) -> list[float]:
        """Seconds that the tracer added to the gap before each piece of work.

        What the host lost shows only where the device then waited for it. A wait for the device
        ends that debt, and work that was queued in time was delayed on the device alone.
        """
        lost_by_host, added = distortion.resuming, 0.0
        additions = []
        for gap, queued, after_wait, new_request, nodes in self._steps:
            if after_wait:
                lost_by_host = added + distortion.resuming
            lost_by_host += distortion.host * new_request + distortion.node * nodes
            owed = 0 if queued else lost_by_host - added
            additions.append(min(gap, max(owed, distortion.device)))
            added += additions[-1]
        return additions


def fit(
    pairs: list[tuple[Call, float]], in_passes: bool = False, usual: Distortion | None = None
) -> Distortion:
    """The constants that best turn traced calls into their untraced times.

    They stay near those in `usual`, as far as these calls leave them open.
    """
    from scipy.optimize import least_squares  # slow to import, and `explain` fits nothing

    cases = [(call, time) for call, time in pairs if 0 < len(call.kind) <= MOST_FITTED_EVENTS]
    known = usual or Distortion()
    if not cases:
        return known
    guess = {"host": 2, "device": 0.2, "resuming": 1}
    if any(call.in_graphs.any() for call, _ in cases):
        guess["node"] = 0.5
    near = np.array([getattr(known, name) for name in guess]) / MICROSECOND
    pull = PULL if usual else 0

    def tried(microseconds: np.ndarray) -> Distortion:
        constants = dict(zip(guess, microseconds * MICROSECOND, strict=True))
        return replace(known, in_passes=in_passes, **constants)

    @lru_cache(2)  # the search varies one constant at a time
    def replays(trim: float) -> list[Replay]:
        return [Replay(call.trimmed(trim)) for call, _ in cases]

    def misfits(microseconds: np.ndarray) -> list[float]:
        distortion = tried(microseconds)
        errors = (
            (call.seconds - replay.added(distortion)) / untraced - 1
            for (call, untraced), replay in zip(cases, replays(distortion.trim), strict=True)
        )
        return [*errors, *pull * (microseconds - near)]

    start = np.maximum(near, LEAST_GUESS) if usual else list(guess.values())
    found = least_squares(
        misfits, start, bounds=(0, np.inf), loss="soft_l1", f_scale=NOISE, xtol=1e-3, ftol=1e-4
    )
    return tried(found.x)
