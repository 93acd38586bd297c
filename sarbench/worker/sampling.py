"""When a case is warm, and when it has been timed enough."""

import math
from collections.abc import Callable
from statistics import median
from time import perf_counter

STEADY = 0.9  # warm once a call takes at least this share of the time of the one before
LEAST_SAMPLES = 3  # taken past the budget too: a median of three survives one outlier
LONG_CALL = 5  # budgets; one such sample will do, if the call before it took about as long
LEAST_FOR_STABILITY = 8
MOST_SAMPLES = 200
STABLE = 0.005  # the median's standard error, relative to the median
# The standard error of a median, in median absolute deviations, for normal samples.
ERROR_PER_DEVIATION = 1.2533 * 1.4826


def is_stable(samples: list[float]) -> bool:
    if len(samples) < LEAST_FOR_STABILITY:
        return False
    centre = median(samples)
    deviation = median(abs(sample - centre) for sample in samples)
    return ERROR_PER_DEVIATION * deviation / math.sqrt(len(samples)) <= STABLE * centre


def sample(
    timed_call: Callable[[], float], budget: float, clock: Callable[[], float] = perf_counter
) -> list[float]:
    """Warm up until calls stop getting faster, then repeat until the median is stable.

    Each of the two may take `budget` seconds. The first call, which may compile, is never a
    sample and is not charged to the budget.
    """
    previous = timed_call()
    deadline = clock() + budget
    while (latest := timed_call()) < STEADY * previous and clock() < deadline:
        previous = latest
    samples = [latest]
    if latest > LONG_CALL * budget and math.isclose(latest, previous, rel_tol=1 - STEADY):
        return samples
    deadline = clock() + budget
    while len(samples) < LEAST_SAMPLES or (
        len(samples) < MOST_SAMPLES and clock() < deadline and not is_stable(samples)
    ):
        samples.append(timed_call())
    return samples
