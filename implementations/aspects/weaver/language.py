"""All that a core program needs besides NumPy. Here it has its meaning in the interpreter."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray


class Program:
    """A method that loops over grids and assigns to their elements is a *step*."""

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        """A new grid, whose elements mean nothing until they are assigned."""
        return np.empty(shape, dtype)

    def array(self, values: ArrayLike) -> NDArray[Any]:
        """A new grid with a copy of `values`."""
        return np.array(values)

    def inverse_fft(self, rows: NDArray[np.complex64]) -> None:
        """The unscaled inverse transform of each row, in place, by the FFT library."""
        rows[...] = np.fft.ifft(rows, norm="forward")
