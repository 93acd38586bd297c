"""Phase history from MAT files in the layout of AFRL's Gotcha data set."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.io import loadmat

from sarbench.errors import UserError
from sarbench.workload import Parameters
from sarbench.workloads.sar.collection import LIGHT_SPEED

FIELDS = ("fp", "freq", "x", "y", "z")
# Frequencies are stored as float32, which is good to 512 Hz at X-band: 0.04% of Gotcha's step.
STEP_TOLERANCE = 0.01


@dataclass(frozen=True)
class PhaseHistory:
    samples: np.ndarray  # complex64 [pulse, frequency]
    frequency: np.ndarray  # Hz
    antenna: np.ndarray  # m, [pulse, 3]

    @property
    def reference_range(self) -> np.ndarray:
        """Recomputed, because the stored `r0` is up to 0.74 mm off and focuses worse."""
        return np.linalg.norm(self.antenna, axis=1)

    def range_axis(self, bins: int) -> Parameters:
        """`dr` and `f_ref` of the profiles that compression to `bins` gives."""
        count = len(self.frequency)
        step = float(self.frequency[-1] - self.frequency[0]) / (count - 1)
        return {
            "dr": LIGHT_SPEED / (2 * step * bins),
            "f_ref": float(self.frequency[0]) + count // 2 * step,
        }


def _read_one(path: Path) -> PhaseHistory:
    try:
        with path.open("rb") as file:
            struct = loadmat(file, simplify_cells=True).get("data")
    except Exception as error:  # SciPy has no one error type for a damaged file
        raise UserError(f"{path}: not a readable MAT v5 file ({error})") from error
    if not isinstance(struct, dict) or not all(name in struct for name in FIELDS):
        raise UserError(f"{path}: expected a struct `data` with the fields {', '.join(FIELDS)}")
    frequency, x, y, z = (np.atleast_1d(struct[name]).astype(np.float64) for name in FIELDS[1:])
    samples = np.asarray(struct["fp"], np.complex64)
    samples = samples[:, None] if samples.ndim == 1 else samples
    if samples.shape != (len(frequency), len(x)) or not x.shape == y.shape == z.shape:
        raise UserError(
            f"{path}: `fp` is {samples.shape}, but there are {len(frequency)} frequencies and "
            f"{len(x)}, {len(y)} and {len(z)} values of x, y and z"
        )
    if not all(np.isfinite(array).all() for array in (samples, frequency, x, y, z)):
        raise UserError(f"{path}: holds NaN or infinite values")
    even, step = np.linspace(frequency[0], frequency[-1], len(frequency), retstep=True)
    if not step > 0 or np.abs(frequency - even).max() > STEP_TOLERANCE * step:
        raise UserError(f"{path}: the frequencies do not rise in even steps")
    return PhaseHistory(samples.T, frequency, np.stack([x, y, z], axis=1))


def read(paths: Sequence[Path]) -> PhaseHistory:
    """The pulses of all the files, in the order given. The autofocus solution is not applied."""
    parts = [_read_one(path) for path in paths]
    for path, part in zip(paths, parts, strict=True):
        if not np.array_equal(part.frequency, parts[0].frequency):
            raise UserError(f"{path}: its frequencies differ from those of {paths[0]}")
    return PhaseHistory(
        np.ascontiguousarray(np.concatenate([part.samples for part in parts])),
        parts[0].frequency,
        np.concatenate([part.antenna for part in parts]),
    )
