"""Weights across the band and the aperture, which lower sidelobes and widen the main lobe."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from sarbench.problem.definition import Arrays

Kind = Literal["none", "taylor", "hamming"]
TAYLOR_DB, TAYLOR_LOBES = 35, 5  # the sidelobe level, and n-bar


def _taylor_terms() -> np.ndarray:
    """The window's cosine series, from the zeros of Taylor's pattern (1955).

    SciPy's window is for even steps only, and takes a second to import.
    """
    a = np.arccosh(10 ** (TAYLOR_DB / 20)) / np.pi
    n = np.arange(1, TAYLOR_LOBES)
    zeros_squared = TAYLOR_LOBES**2 * (a**2 + (n - 0.5) ** 2) / (a**2 + (TAYLOR_LOBES - 0.5) ** 2)
    moved = (1 - n[:, None] ** 2 / zeros_squared).prod(axis=1)
    unmoved = (1 - n[:, None] ** 2 / n**2 + np.eye(len(n))).prod(axis=1)
    return np.array([1, *(-((-1) ** n) * moved / unmoved)])


SERIES = {"taylor": _taylor_terms(), "hamming": np.array([0.54, 0.46])}


def _weights(kind: Kind, steps: np.ndarray) -> np.ndarray:
    """For samples that lie these steps apart. Their mean is 1, so a target keeps its peak."""
    if not steps.any():
        steps = np.ones(len(steps))
    if kind == "none" or not len(steps):
        return np.ones(len(steps) + 1, np.float32)
    places = np.cumsum(np.insert(steps, 0, 0))
    turns = (places - places[-1] / 2) / (places[-1] + np.median(steps))
    weights = np.cos(2 * np.pi * np.outer(turns, np.arange(len(SERIES[kind])))) @ SERIES[kind]
    return (weights / weights.mean()).astype(np.float32)


def across_band(kind: Kind, samples: int) -> np.ndarray:
    return _weights(kind, np.ones(samples - 1))


def along_aperture(kind: Kind, antenna: np.ndarray) -> np.ndarray:
    """By the angle at which the origin sees each pulse, so that a gap leaves the rest in place."""
    earlier, later = antenna[:-1], antenna[1:]
    sines = np.linalg.norm(np.cross(earlier, later), axis=1)
    return _weights(kind, np.arctan2(sines, (earlier * later).sum(axis=1)))


@dataclass(frozen=True)
class Taper:
    pulses: np.ndarray
    samples: np.ndarray

    def on(self, block: Arrays, span: slice) -> Arrays:
        """`span` says which of the pulses the block holds. It rounds as in `steps.hpp`."""
        with np.errstate(over="ignore"):
            return block[0] * (self.pulses[span, None] * self.samples), *block[1:]
