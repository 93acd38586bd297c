"""Geometric means of rounds, with t-intervals."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

CONFIDENCE = 0.95


def geometric_interval(values: Sequence[float]) -> tuple[float, float, float]:
    """The geometric mean and the two ends of its interval. Too few values give NaN."""
    logs = np.log(values)
    if len(logs) < 2:
        return values[0] if values else math.nan, math.nan, math.nan
    quantile = stdtrit(len(logs) - 1, (1 + CONFIDENCE) / 2)
    centre, half = logs.mean(), quantile * logs.std(ddof=1) / math.sqrt(len(logs))
    return math.exp(centre), math.exp(centre - half), math.exp(centre + half)
