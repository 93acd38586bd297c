"""PyCUDA has no FFT, so this calls cuFFT through ctypes."""

import weakref
from ctypes import CDLL, byref, c_int, c_void_p
from functools import cache

from cuda.pathfinder import load_nvidia_dynamic_lib

# From cufft.h.
C2C, INVERSE, ALLOC_FAILED = 0x29, 1, 2


@cache
def _library() -> CDLL:
    return CDLL(load_nvidia_dynamic_lib("cufft").abs_path)


def _check(status: int) -> None:
    if status == ALLOC_FAILED:
        raise MemoryError("cuFFT could not allocate its work area")
    if status:
        raise RuntimeError(f"cuFFT error {status}")


class Plan:
    """Transforms of each row of a complex64 array."""

    def __init__(self, rows: int, length: int) -> None:
        self._handle = c_int()
        _check(_library().cufftPlan1d(byref(self._handle), length, C2C, rows))
        weakref.finalize(self, _library().cufftDestroy, self._handle)

    def inverse(self, address: int) -> None:
        """Unscaled, in place, on the default stream."""
        data = c_void_p(address)
        _check(_library().cufftExecC2C(self._handle, data, data, INVERSE))
