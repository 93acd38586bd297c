"""Turn the files and options of `sarbench apply` into a trial.

Each reader's keyword arguments are the problem's options, and its defaults are theirs.
"""

import inspect
from collections.abc import Callable
from pathlib import Path

import numpy as np

from sarbench.errors import UserError
from sarbench.workload import Arrays, Parameters, Trial
from sarbench.workloads.sar import compress, detect, gotcha, rasters

Files = list[Path]
Read = tuple[Arrays, Parameters]
Pair = tuple[int, int]


def _exactly(files: Files, *roles: str) -> Files:
    if len(files) != len(roles):
        raise UserError(f"expected {', then '.join(roles)}, and got {len(files)} file(s)")
    return files


def _calibrate(files: Files) -> Read:
    if len(files) > 1:
        _exactly(files, "a complex image", "optionally its columns' gains")
    slc = rasters.read(files[0], np.complex64, 2)
    gain = rasters.read(files[1], np.float32, 1) if files[1:] else np.ones(slc.shape[1], np.float32)
    return (slc, gain), {}


def _multilook(files: Files, looks: Pair = (4, 4)) -> Read:
    (path,) = _exactly(files, "one complex image")
    return (rasters.read(path, np.complex64, 2),), {"looks": looks}


def _coherence(files: Files, window: Pair = (5, 5)) -> Read:
    pair = _exactly(files, "a complex image", "a second one")
    return tuple(rasters.read(path, np.complex64, 2) for path in pair), {"window": window}


def _despeckle(files: Files, iterations: int = 8) -> Read:
    (path,) = _exactly(files, "one image")
    return (rasters.read_intensity(path),), {"iterations": iterations}


def _detect(
    files: Files, guard: int = detect.GUARD, training: int = 4, factor: float = detect.FACTOR
) -> Read:
    (path,) = _exactly(files, "one image")
    return (rasters.read_intensity(path),), {"guard": guard, "training": training, "factor": factor}


def _bins(history: np.ndarray, bins: int | None) -> int:
    chosen = compress.default_bins(history.shape[1]) if bins is None else bins
    compress.cost((history.shape,), chosen)  # refuses too few
    return chosen


def _compress(files: Files, bins: int | None = None) -> Read:
    if files[0].suffix.lower() == ".npy":
        history = rasters.read(_exactly(files, "one .npy of phase history")[0], np.complex64, 2)
    else:
        history = gotcha.read(files).samples
    return (history,), {"bins": _bins(history, bins)}


def _echo(files: Files) -> Read:
    wavenumber, position, amplitude = _exactly(files, "wavenumbers", "positions", "amplitudes")
    geometry = (rasters.read(path, np.float32, 2) for path in (wavenumber, position))
    return (*geometry, rasters.read(amplitude, np.complex64, 1)), {}


def _backproject(files: Files, shape: Pair, spacing: float, dr: float, f_ref: float) -> Read:
    profiles, antenna, ranges = _exactly(files, "profiles", "antenna positions", "reference ranges")
    arrays = (
        rasters.read(profiles, np.complex64, 2),
        rasters.read(antenna, np.float64, 2),
        rasters.read(ranges, np.float64, 1),
    )
    return arrays, {"shape": shape, "spacing": spacing, "dr": dr, "f_ref": f_ref}


def _image(files: Files, shape: Pair, spacing: float, bins: int | None = None) -> Read:
    history = gotcha.read(files)
    bins = _bins(history.samples, bins)
    grid = {"bins": bins, "shape": shape, "spacing": spacing} | history.range_axis(bins)
    return (history.samples, history.antenna, history.reference_range), grid


READERS: dict[str, Callable[..., Read]] = {
    "calibrate": _calibrate,
    "multilook": _multilook,
    "coherence": _coherence,
    "despeckle": _despeckle,
    "detect": _detect,
    "compress": _compress,
    "echo": _echo,
    "backproject": _backproject,
    "image": _image,
}


def _flags(names: list[str]) -> str:
    return " and ".join(f"--{name.replace('_', '-')}" for name in names)


def read_trial(problem: str, files: Files, options: Parameters) -> Trial:
    if problem not in READERS:
        raise UserError(f"{problem} has no reader for files")
    _, *accepted = inspect.signature(READERS[problem]).parameters.values()
    if foreign := [name for name in options if name not in {option.name for option in accepted}]:
        raise UserError(f"{problem} does not take {_flags(foreign)}")
    if missing := [o.name for o in accepted if o.default is o.empty and o.name not in options]:
        raise UserError(f"{problem} needs {_flags(missing)}")
    return Trial(files[0].name, *READERS[problem](files, **options))
