"""Warm a case up, and time it between canaries until enough of its samples are quiet."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median
from time import perf_counter
from typing import NamedTuple, TypedDict

from sarbench.records.canaries import Speeds, quiet_samples
from sarbench.worker.gate import Gate, GateSettings

STEADY = 0.9  # warm once a call takes at least this share of the time of the one before
LEAST_SAMPLES = 3  # taken past the budget too: a median of three survives one outlier
LEAST_FROM_HOST = 10  # copies through pageable memory vary more than calls on the device
LONG_CALL = 2  # budgets; one such sample will do, if the call before it took about as long
LEAST_FOR_STABILITY = 8
MOST_SAMPLES = 200
STABLE = 0.005  # the median's standard error, relative to the median
# In seconds. On another core, a call under the first of these finds cold caches, and one under the
# second is still a few per cent slow the next time.
WARMED_AGAIN = 5e-3, 1e-3
DIGITS = 4  # of a stored sample, which is finer than any median is steady
# The standard error of a median, in median absolute deviations, for normal samples.
ERROR_PER_DEVIATION = 1.2533 * 1.4826


class Series(TypedDict):
    """Every sample that was taken, quiet or not. The fields are those of a stored `Outcome`."""

    samples: list[float]
    canaries: dict[str, list[tuple[float, float]]]
    least: int


class Sampled(TypedDict):
    series: Series
    waited: float
    """The seconds that went on waiting for a quiet core, and on replacing rejected samples."""


def rounded(seconds: float) -> float:
    return float(f"{seconds:.{DIGITS}g}")


def add_sample(series: Series, seconds: float, before: Speeds, after: Speeds) -> None:
    series["samples"].append(rounded(seconds))
    for name in before:
        series["canaries"].setdefault(name, []).append((before[name], after[name]))


def median_sample(
    series: Series, gate: GateSettings
) -> tuple[float, dict[str, list[tuple[float, float]]]]:
    """The median of the quiet samples, or else of them all, with its own canaries."""
    samples, canaries = series["samples"], series["canaries"]
    numbers = quiet_samples(range(len(samples)), canaries, gate["quiet"], gate["margin"])
    ordered = sorted(numbers or range(len(samples)), key=samples.__getitem__)
    middle = ordered[(len(ordered) - 1) // 2]
    return samples[middle], {name: [pairs[middle]] for name, pairs in canaries.items()}


def is_stable(samples: list[float]) -> bool:
    if len(samples) < LEAST_FOR_STABILITY:
        return False
    centre = median(samples)
    deviation = median(abs(sample - centre) for sample in samples)
    return ERROR_PER_DEVIATION * deviation / math.sqrt(len(samples)) <= STABLE * centre


class _Taken(NamedTuple):
    seconds: float
    before: Speeds
    after: Speeds


@dataclass
class _Sampler:
    timed_call: Callable[[], float]
    budget: float
    gate: Gate
    evict: Callable[[], None]
    inspect: Callable[[float], None]
    clock: Callable[[], float]
    waited: float = 0.0

    def take(self) -> _Taken:
        self.evict()
        before, seconds, after = self.gate.read(), self.timed_call(), self.gate.read()
        self.inspect(seconds)
        return _Taken(seconds, before, after)

    def settle(self, call_seconds: float, has_moved: bool = False) -> None:
        """Find a quiet core and warm it, all of which counts as waiting."""
        start = self.clock()
        if self.gate.find_quiet_core(self.gate.patience - self.waited) or has_moved:
            for _ in range(sum(call_seconds < limit for limit in WARMED_AGAIN)):
                self.take()
        self.waited += self.clock() - start

    def warm_up(self, previous: float) -> tuple[_Taken, bool]:
        """The first sample, and whether it is so long and so steady that it will do alone."""
        deadline = self.clock() + self.budget
        while (latest := self.take()).seconds < STEADY * previous and self.clock() < deadline:
            previous = latest.seconds
        is_steady = math.isclose(latest.seconds, previous, rel_tol=1 - STEADY)
        return latest, is_steady and latest.seconds > LONG_CALL * self.budget

    def collect(self, latest: _Taken, least: int, most: int) -> Series:
        series: Series = {"samples": [], "canaries": {}, "least": min(least, LEAST_SAMPLES)}
        kept: list[float] = []
        spent, start = 0.0, self.clock()
        while True:
            add_sample(series, *latest)
            if passed := self.gate.passes(latest.before, latest.after):
                kept.append(latest.seconds)
                spent += self.clock() - start
            elif len(series["samples"]) > least:  # the first few are taken on any host
                self.waited += self.clock() - start
            has_enough = len(kept) >= most or spent >= self.budget or is_stable(kept)
            is_patient = passed or self.waited < self.gate.patience
            # Once patience has run out, even a disturbed case needs enough samples to have a time.
            if (len(kept) >= least and has_enough) or (
                not is_patient and len(series["samples"]) >= least
            ):
                return series
            if not passed and is_patient:
                self.settle(latest.seconds)
            start, latest = self.clock(), self.take()


def sample(
    timed_call: Callable[[], float],
    budget: float,
    gate: Gate,
    *,
    evict: Callable[[], None] = lambda: None,
    inspect: Callable[[float], None] = lambda seconds: None,
    least: int = LEAST_SAMPLES,
    most: int = MOST_SAMPLES,
    previous: float | None = None,
    clock: Callable[[], float] = perf_counter,
) -> Sampled:
    """Warm up until calls stop getting faster, then repeat until the quiet ones' median is stable.

    Each of the two may take `budget` seconds, beside the gate's patience. The first call, which
    may compile, is never a sample and is not charged to the budget. If that call has been made,
    `previous` is its time. `evict` runs before each call and `inspect` after it, outside the
    canaries.
    """
    sampler = _Sampler(timed_call, budget, gate, evict, inspect, clock)
    previous = sampler.take().seconds if previous is None else previous
    with gate.on_awake_cores() as has_moved:  # after the first call, which may count the cores
        sampler.settle(previous, has_moved)
        first, is_long = sampler.warm_up(previous)
        if is_long and least <= LEAST_SAMPLES:
            least = most = 1
        return {"series": sampler.collect(first, least, most), "waited": sampler.waited}
