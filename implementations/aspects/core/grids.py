"""The types of grid that several problems share. Extents of one name are equal in a step."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

Image = Annotated[NDArray[np.float32], "rows", "columns"]
ComplexImage = Annotated[NDArray[np.complex64], "rows", "columns"]


def power(z: np.complex64) -> np.float32:
    return z.real * z.real + z.imag * z.imag
