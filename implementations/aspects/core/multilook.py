from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from ..weaver.language import Program
from .grids import Image, power

Slc = Annotated[NDArray[np.complex64], "slc_rows", "slc_columns"]


@dataclass
class Multilook(Program):
    row_looks: int
    column_looks: int

    def run(self, slc: Slc) -> Image:
        shape = slc.shape[0] // self.row_looks, slc.shape[1] // self.column_looks
        mean_power = self.empty(shape, np.float32)
        self.average(slc, mean_power)
        return mean_power

    def average(self, slc: Slc, mean_power: Image) -> None:
        rows, columns = mean_power.shape
        for row in range(rows):
            for column in range(columns):
                total = np.float32(0)
                for r in range(self.row_looks):
                    for c in range(self.column_looks):
                        total += power(
                            slc[row * self.row_looks + r, column * self.column_looks + c]
                        )
                mean_power[row, column] = total / (self.row_looks * self.column_looks)
