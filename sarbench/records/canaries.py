"""The rule that tells a quiet sample from a disturbed one. See docs/method.md.

A canary is a fixed piece of host work that is timed just before and just after a sample. The rule
reads canaries alone, and never the sample's own time. Workers import this, so it needs no library.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import median
from typing import TypeVar

Sample = TypeVar("Sample")
# Microseconds, by the name of the canary. Each interpreter's has a name of its own.
Speeds = Mapping[str, float]
# For each canary, its microseconds before and after each sample of a series.
Canaries = Mapping[str, Sequence[Sequence[float]]]

COPY = "copy"  # the one canary that is not a loop of Python
QUIET_MARGIN = 0.15  # by default, how much slower than its quiet time a canary may be
QUIET_QUANTILE = 0.1  # of a job's readings. The very fastest may be a fluke of the clock.
LEAST_READINGS = 30
SAME_STATE = 1.25  # times the fastest. A core's slow state takes about twice as long.


def is_quiet(name: str, microseconds: float, quiet: Speeds, margin: float) -> bool:
    """A margin of 0 lets everything pass."""
    return not margin or microseconds <= quiet.get(name, microseconds) * (1 + margin)


def quiet_samples(
    samples: Sequence[Sample], canaries: Canaries, quiet: Speeds, margin: float
) -> list[Sample]:
    """Those whose canaries were all near the quiet speed. With no canaries, that is all of them."""
    return [
        sample
        for index, sample in enumerate(samples)
        if all(is_quiet(name, max(pairs[index]), quiet, margin) for name, pairs in canaries.items())
    ]


def _quiet_centre(values: Sequence[float], low: float) -> float:
    """The median of the values in the faster of the host's two states."""
    return round(median(value for value in values if value <= SAME_STATE * low), 1)


def quiet_speeds(readings: Mapping[str, Sequence[float]]) -> dict[str, float]:
    """One job's estimate, for each canary that it has read often enough."""
    return {
        name: _quiet_centre(own, sorted(own)[int(QUIET_QUANTILE * len(own))])
        for name, own in readings.items()
        if len(own) >= LEAST_READINGS
    }


def study_speeds(estimates: Iterable[Speeds]) -> dict[str, float]:
    """The whole study's estimate, which leaves out the jobs that lay inside a slow spell."""
    pooled = defaultdict(list)
    for speeds in estimates:
        for name, speed in speeds.items():
            pooled[name].append(speed)
    return {name: _quiet_centre(own, min(own)) for name, own in pooled.items()}
