"""One pass over an image's values: their range, and whether they can be what they are taken for.

These statistics never choose a meaning for the samples. They only refuse an image that plainly is
not the linear intensity, or the I and Q, that it was presumed to be.
"""

import math
from dataclasses import dataclass, field

import numpy as np

PATCH = 8  # pixels along the side of a patch, within which the scene is nearly uniform
PATCHES_PER_STRIP = 1024
FEWEST_PATCHES = 12
# Speckled intensity of any number of looks is symmetric when raised to the power 1/3 (Wilson and
# Hilferty, 1931), so its amplitude is at 2/3. This power lies between the two.
ROOT = 0.45
LEAST_SKEW = 0.08
# At that power of 2/3, speckle's patches have a kurtosis of 2.6 or more, and bounded noise's less.
LEAST_KURTOSIS = 2.4
FEWEST_LEVELS = 10  # in a patch of speckle. A test pattern has fewer.
LEAST_ROUGHNESS = 0.5  # second differences' mean square over the variance: 6 for white speckle
STANDARD_ERRORS = 4
NOISE_SHARE = 0.05  # the most that negative values may sum to, over the positive ones
FEWEST_PAIRS = 64


def patch_step(patches: int) -> int:
    """From one patch of the sample to the next, among this many."""
    return patches // PATCHES_PER_STRIP + 1


def _moment(patches: np.ndarray, order: int) -> np.ndarray:
    """Standardised: the skewness for order 3, and the kurtosis for 4."""
    deviations = patches - patches.mean(axis=1, keepdims=True)
    deviations /= np.abs(deviations).max(axis=1, keepdims=True)
    return (deviations**order).mean(axis=1) / (deviations**2).mean(axis=1) ** (order / 2)


def _speckled(patches: np.ndarray) -> np.ndarray:
    """Those that hold no 0 and are neither flat, smooth nor of a few levels, each as one row."""
    patches = patches[patches.all(axis=(1, 2))]
    shapes = patches / np.abs(patches).max(axis=(1, 2), keepdims=True)
    roughness = np.minimum(*((np.diff(shapes, 2, axis) ** 2).mean(axis=(1, 2)) for axis in (1, 2)))
    shapes = np.sort(shapes.reshape(-1, PATCH**2))
    levels = 1 + (np.diff(shapes) > 1e-6).sum(axis=1)
    is_speckled = (levels >= FEWEST_LEVELS) & (roughness > LEAST_ROUGHNESS * shapes.var(axis=1))
    return patches[is_speckled].reshape(-1, PATCH**2)


def _quartile(ordered: np.ndarray, number: int) -> float:
    """As `np.quantile`, which would take most of a warm call's time on a device."""
    below, quarters = divmod(number * (len(ordered) - 1), 4)
    low, high = ordered.item(below), ordered.item(below + 1)
    return low + (high - low) * quarters / 4


def _sign(strips: list[np.ndarray]) -> int:
    """The sign of the patches' median skewness, or 0 if chance could have given it."""
    if sum(map(len, strips)) < FEWEST_PATCHES:
        return 0
    (skews := np.concatenate(strips)).sort()
    low, median, high = (_quartile(skews, number) for number in (1, 2, 3))
    error = 0.93 * (high - low) / math.sqrt(len(skews))  # of the median of a normal sample
    limit = max(LEAST_SKEW, STANDARD_ERRORS * error)
    return (median > limit) - (median < -limit)


@dataclass
class Survey:
    valid: int = 0
    peak: float = 0.0
    least: float = math.inf
    """The largest magnitude, and the smallest that is not 0."""
    positive: np.ndarray = field(default_factory=lambda: np.zeros(2))
    negative: np.ndarray = field(default_factory=lambda: np.zeros(2))
    """The magnitudes of the values of each sign, summed for the real and the imaginary part."""
    skews: list[np.ndarray] = field(default_factory=list)
    root_skews: list[np.ndarray] = field(default_factory=list)
    kurtoses: list[np.ndarray] = field(default_factory=list)
    is_whole: bool = True
    """These four are of a sample of the patches that hold speckle."""

    def add_range(self, samples: np.ndarray, valid: np.ndarray) -> None:
        self.valid += int(np.count_nonzero(valid))
        magnitudes = np.abs(samples)
        self.peak = max(self.peak, float(magnitudes.max()))
        self.least = min(self.least, float(magnitudes.min(where=magnitudes > 0, initial=np.inf)))

    def add_signs(self, samples: np.ndarray) -> None:
        parts = (samples.real, samples.imag) if samples.dtype.kind == "c" else (samples,)
        for index, part in enumerate(parts):
            self.positive[index] += np.maximum(part, 0).sum(dtype=float)
            self.negative[index] -= np.minimum(part, 0).sum(dtype=float)

    def add_speckle(self, samples: np.ndarray) -> None:
        rows, columns = (side // PATCH for side in samples.shape)
        grid = samples[: rows * PATCH, : columns * PATCH].reshape(rows, PATCH, columns, PATCH)
        chosen = np.arange(0, rows * columns, patch_step(rows * columns))
        row, column = np.divmod(chosen, max(columns, 1))
        patches = _speckled(grid[row, :, column].astype(float))
        self.is_whole &= not (patches % 1).any()
        self.skews.append(_moment(patches, 3))
        self.root_skews.append(_moment(np.abs(patches) ** ROOT, 3))
        self.kurtoses.append(_moment(np.abs(patches) ** (2 / 3), 4))

    @property
    def swings_about_zero(self) -> bool:
        """Whether both parts take both signs freely, as I and Q do."""
        rarer, commoner = np.sort([self.positive, self.negative], axis=0)
        return self.valid < FEWEST_PAIRS or bool((3 * rarer >= commoner).all())

    def doubt(self) -> str | None:
        """Why these real values are not linear intensity, if they are not."""
        if self.negative[0] > NOISE_SHARE * self.positive[0]:
            return "much of it is negative, as decibels, I or Q alone and undeclared no-data are"
        if (skew := _sign(self.skews)) < 0:
            return "its speckle has the long dark tail of decibels"
        is_amplitude = skew > 0 and not self.negative[0] and _sign(self.root_skews) < 0
        if is_amplitude and np.median(np.concatenate(self.kurtoses)) > LEAST_KURTOSIS:
            return "its speckle is distributed as amplitude is"
        if skew > 0 and self.is_whole and self.peak < 2**16:
            return "it holds 16-bit whole numbers, as a product's amplitude does"
        return None
