"""Arrays from users' files: `.npy`, or a single-band raster that rasterio opens."""

import warnings
from pathlib import Path

import numpy as np

from sarbench.errors import UserError
from sarbench.workloads.sar import scenes


def _read_raster(path: Path) -> np.ndarray:
    try:
        import rasterio
    except ImportError as error:
        raise UserError(
            f"{path}: reading it needs rasterio (pip install rasterio); .npy files do not"
        ) from error
    # GDAL reads what is missing from a truncated raw file as zeros, unless told to check.
    with warnings.catch_warnings(), rasterio.Env(RAW_CHECK_FILE_SIZE="YES"):
        # Images in radar coordinates have no map position.
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        with rasterio.open(path) as raster:
            if raster.count != 1:
                raise UserError(f"{path}: has {raster.count} bands, and one is needed")
            return raster.read(1, masked=True).filled(0)


def _load(path: Path, rank: int) -> np.ndarray:
    if not path.is_file():
        raise UserError(f"{path}: no such file")
    try:
        array = np.load(path) if path.suffix.lower() == ".npy" else _read_raster(path)
    except (OSError, ValueError, EOFError) as error:
        raise UserError(f"{path}: cannot be read ({error})") from error
    if array.ndim != rank or array.size == 0:
        raise UserError(f"{path}: has shape {array.shape}, and a {rank}-D array is needed")
    return array


def _convert(path: Path, array: np.ndarray, dtype: type[np.generic]) -> np.ndarray:
    wants_complex = np.issubdtype(dtype, np.complexfloating)
    if array.dtype.kind not in ("c" if wants_complex else "fiu"):
        wanted = "complex" if wants_complex else "real"
        raise UserError(f"{path}: holds {array.dtype}, and {wanted} numbers are needed")
    with np.errstate(over="ignore"):
        array = np.ascontiguousarray(array, dtype)
    if not np.isfinite(array).all():
        raise UserError(f"{path}: holds NaN, or values too large for {array.dtype}")
    return array


def read(path: Path, dtype: type[np.generic], rank: int) -> np.ndarray:
    """A finite C-ordered array. A raster's no-data pixels become 0."""
    return _convert(path, _load(path, rank), dtype)


def read_intensity(path: Path) -> np.ndarray:
    """A real image as it is, or the power of a complex one."""
    array = _load(path, 2)
    if array.dtype.kind == "c":
        array = scenes.power(array.astype(np.complex128))
    intensity = _convert(path, array, np.float32)
    if intensity.min() < 0:
        raise UserError(f"{path}: holds negative values, and linear intensity is needed, not dB")
    return intensity
