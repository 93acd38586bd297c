from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from ..weaver.language import Program
from .grids import ComplexImage, Image, power

Gain = Annotated[NDArray[np.float32], "columns"]

POWER_FLOOR = 1e-30


class Calibrate(Program):
    def run(self, slc: ComplexImage, gain: Gain) -> Image:
        decibels = self.empty(slc.shape, np.float32)
        self.convert(slc, gain, decibels)
        return decibels

    def convert(self, slc: ComplexImage, gain: Gain, decibels: Image) -> None:
        rows, columns = slc.shape
        for row in range(rows):
            for column in range(columns):
                calibrated = power(slc[row, column]) * gain[column]
                decibels[row, column] = 10 * np.log10(np.maximum(calibrated, POWER_FLOOR))
