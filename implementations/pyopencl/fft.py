"""The FFT, which PyOpenCL lacks, from Reikna."""

from collections.abc import Callable
from functools import cache

import numpy as np
from pyopencl.array import Array

from . import runtime


@cache
def _thread() -> object:
    from reikna.cluda import ocl_api

    return ocl_api().Thread(runtime.queue)


def plan_inverse_fft(rows: int, length: int) -> Callable[[Array], object]:
    """The unscaled inverse transform of each row, in place."""
    # Imported here, so that a cold start of the other problems does not pay for it.
    from reikna.core import Type
    from reikna.fft import FFT
    from reikna.transformations import mul_const

    layout = Type(np.complex64, (rows, length))
    fft = FFT(layout, axes=(1,))
    # Reikna always divides by the length. The product that undoes it joins the last kernel.
    unscale = mul_const(layout, np.float32(length))
    fft.parameter.output.connect(unscale, unscale.input, unscaled=unscale.output)
    compiled = fft.compile(_thread())
    return lambda spectrum: compiled(spectrum, spectrum, inverse=1)
