"""The real cases that a data folder adds to the study."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sarbench.errors import UserError
from sarbench.workload import Trial
from sarbench.workloads.sar import calibrate, compress, detect, gotcha, rasters, scenes

GOTCHA_SPACING = 0.2  # m
GOTCHA_SCENE = (512, 512)
# The middle of the scene alone, so that the slowest variants backproject real data too.
GOTCHA_CENTRE = (128, 128)


def _gotcha(files: list[Path]) -> Iterator[tuple[str, Trial]]:
    history = gotcha.read(files)
    bins = compress.default_bins(len(history.frequency))
    geometry = history.antenna, history.reference_range
    grid = {"spacing": GOTCHA_SPACING} | history.range_axis(bins)
    profiles = compress.reference(history.samples, bins).astype(np.complex64)
    yield "compress", Trial("gotcha", (history.samples,), {"bins": bins})
    yield "backproject", Trial("gotcha", (profiles, *geometry), {"shape": GOTCHA_CENTRE} | grid)
    scene = {"bins": bins, "shape": GOTCHA_SCENE} | grid
    yield "image", Trial("gotcha", (history.samples, *geometry), scene)


def _sentinel1(files: list[Path]) -> Iterator[tuple[str, Trial]]:
    if len(files) < 2:
        raise UserError(f"{files[0].parent}: coherence needs two images, and there is one")
    a, b = (rasters.read(path, np.complex64, 2) for path in files[:2])
    intensity = scenes.power(a)
    cfar = {"guard": detect.GUARD, "training": 4, "factor": detect.FACTOR}
    yield "calibrate", Trial("sentinel1", (a, calibrate.range_gain(a.shape[1])), {})
    # Interferometric wide-swath pixels are about four times longer in azimuth than in range.
    yield "multilook", Trial("sentinel1", (a,), {"looks": (1, 4)})
    yield "coherence", Trial("sentinel1", (a, b), {"window": (5, 5)})
    yield "despeckle", Trial("sentinel1", (intensity,), {"iterations": 8})
    yield "detect", Trial("sentinel1", (intensity,), cfar)


def real_trials(data: Path) -> list[tuple[str, Trial]]:
    """Problem names with their trials, each named for its dataset."""
    if not data.is_dir():
        raise UserError(f"data: {data} is not a folder")
    histories = sorted(data.glob("gotcha/*.mat"))
    images = sorted(data.glob("sentinel1/*.npy")) or sorted(data.glob("sentinel1/*.slc"))
    if not histories and not images:
        raise UserError(f"data: {data} holds neither gotcha/*.mat nor sentinel1/*.slc or *.npy")
    return [*(_gotcha(histories) if histories else ()), *(_sentinel1(images) if images else ())]
