from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from ..weaver.language import Program
from .grids import ComplexImage, Image, power

# The real and imaginary parts of a conj(b), the power of a, and the power of b.
Sums = Annotated[NDArray[np.float32], "rows", "columns", 4]


@dataclass
class Coherence(Program):
    half_height: int
    half_width: int

    def run(self, a: ComplexImage, b: ComplexImage) -> Image:
        sums, coherence = self.empty((*a.shape, 4), np.float32), self.empty(a.shape, np.float32)
        self.along_rows(a, b, sums)
        self.along_columns(sums, coherence)
        return coherence

    def along_rows(self, a: ComplexImage, b: ComplexImage, sums: Sums) -> None:
        rows, columns = a.shape
        half = self.half_width
        for row in range(rows):
            for column in range(columns):
                cross, power_a, power_b = np.complex64(0), np.float32(0), np.float32(0)
                for c in range(max(column - half, 0), min(column + half + 1, columns)):
                    p, q = a[row, c], b[row, c]
                    cross += p * q.conjugate()
                    power_a += power(p)
                    power_b += power(q)
                sums[row, column, 0], sums[row, column, 1] = cross.real, cross.imag
                sums[row, column, 2], sums[row, column, 3] = power_a, power_b

    def along_columns(self, sums: Sums, coherence: Image) -> None:
        rows, columns = coherence.shape
        half = self.half_height
        for row in range(rows):
            for column in range(columns):
                real = imaginary = power_a = power_b = np.float32(0)
                for r in range(max(row - half, 0), min(row + half + 1, rows)):
                    real += sums[r, column, 0]
                    imaginary += sums[r, column, 1]
                    power_a += sums[r, column, 2]
                    power_b += sums[r, column, 3]
                # Squaring a sum, or multiplying two, would overflow float32 at amplitudes of 1e9.
                norm = np.sqrt(power_a) * np.sqrt(power_b)
                coherence[row, column] = min(np.hypot(real, imaginary) / norm, 1) if norm > 0 else 0
