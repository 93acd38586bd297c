from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from ..weaver.language import Program

Left = Annotated[NDArray[np.float32], "n", "inner"]
Right = Annotated[NDArray[np.float32], "inner", "m"]
Product = Annotated[NDArray[np.float32], "n", "m"]


class MatrixProduct(Program):
    def run(self, a: Left, b: Right) -> Product:
        c = self.empty((a.shape[0], b.shape[1]), np.float32)
        self.multiply(a, b, c)
        return c

    def multiply(self, a: Left, b: Right, c: Product) -> None:
        for i in range(c.shape[0]):
            for j in range(c.shape[1]):
                c[i, j] = 0
                for k in range(a.shape[1]):
                    c[i, j] += a[i, k] * b[k, j]
