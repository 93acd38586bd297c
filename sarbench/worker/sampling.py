"""Warm a case up, and time it between canaries until enough of its samples are quiet."""

import math
from collections.abc import Callable
from statistics import median
from time import perf_counter
from typing import TypedDict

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

    def take() -> tuple[float, Speeds, Speeds]:
        evict()
        taken = gate.read(), timed_call(), gate.read()
        inspect(taken[1])
        return taken[1], taken[0], taken[2]

    def settle(patience: float, call_seconds: float, has_moved: bool = False) -> None:
        if gate.find_quiet_core(patience) or has_moved:
            for _ in range(sum(call_seconds < limit for limit in WARMED_AGAIN)):
                take()

    previous = take()[0] if previous is None else previous
    with gate.on_awake_cores() as has_moved:  # after the first call, which may count the cores
        start = clock()
        settle(gate.patience, previous, has_moved)
        waited = clock() - start
        deadline = start + waited + budget
        while (latest := take())[0] < STEADY * previous and clock() < deadline:
            previous = latest[0]
        is_long = latest[0] > LONG_CALL * budget and math.isclose(
            latest[0], previous, rel_tol=1 - STEADY
        )
        wanted, most = (1, 1) if is_long and least <= LEAST_SAMPLES else (least, most)
        series: Series = {"samples": [], "canaries": {}, "least": min(wanted, LEAST_SAMPLES)}
        kept: list[float] = []
        spent, start = 0.0, clock()
        while True:
            add_sample(series, *latest)
            now = clock()
            if passed := gate.passes(*latest[1:]):
                kept.append(latest[0])
                spent += now - start
            elif len(series["samples"]) > wanted:  # the first few are taken on any host
                waited += now - start
            start = now
            has_enough = len(kept) >= most or spent >= budget or is_stable(kept)
            is_patient = passed or waited < gate.patience
            # Once patience has run out, even a disturbed case needs enough samples to have a time.
            if (len(kept) >= wanted and has_enough) or (
                not is_patient and len(series["samples"]) >= wanted
            ):
                return {"series": series, "waited": waited}
            if not passed and is_patient:
                settle(gate.patience - waited, latest[0])
                now = clock()
                waited, start = waited + now - start, now
            latest = take()
