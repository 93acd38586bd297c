from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from ..weaver.language import Program
from .grids import Image

Number = Annotated[NDArray[np.float64], 1]
Level = Annotated[NDArray[np.float32], 1]


def neighbours(image: Image, row: int, column: int) -> tuple[np.float32, ...]:
    """North, south, west and east, with the edges replicated."""
    rows, columns = image.shape
    return (
        image[max(row - 1, 0), column],
        image[min(row + 1, rows - 1), column],
        image[row, max(column - 1, 0)],
        image[row, min(column + 1, columns - 1)],
    )


@dataclass
class Despeckle(Program):
    iterations: int

    def run(self, image: Image) -> Image:
        mean, level = self.empty((1,), np.float64), self.empty((1,), np.float32)
        coefficient = self.empty(image.shape, np.float32)
        for _iteration in range(self.iterations):
            updated = self.empty(image.shape, np.float32)
            self.find_mean(image, mean)
            self.find_level(image, mean, level)
            self.find_coefficient(image, level, coefficient)
            self.diffuse(image, coefficient, updated)
            image = updated
        return image

    def find_mean(self, image: Image, mean: Number) -> None:
        rows, columns = image.shape
        total = np.float64(0)
        for row in range(rows):
            for column in range(columns):
                total += image[row, column]
        mean[0] = total / (rows * columns)

    def find_level(self, image: Image, mean: Number, level: Level) -> None:
        rows, columns = image.shape
        centre, total = mean[0], np.float64(0)
        for row in range(rows):
            for column in range(columns):
                total += (image[row, column] - centre) ** 2
        level[0] = total / (rows * columns) / centre**2 if centre > 0 else 0

    def find_coefficient(self, image: Image, level: Level, coefficient: Image) -> None:
        rows, columns = image.shape
        s = level[0]
        for row in range(rows):
            for column in range(columns):
                here = image[row, column]
                north, south, west, east = neighbours(image, row, column)
                m = (north + south + west + east) / 4
                dn, ds, dw, de = north - here, south - here, west - here, east - here
                a = s * (1 + s) * m * m
                b = (
                    s * s * m * m
                    + (dn**2 + ds**2 + dw**2 + de**2) / 2
                    - (dn + ds + dw + de) ** 2 / 16
                )
                coefficient[row, column] = a / b if a < b else 1

    def diffuse(self, image: Image, coefficient: Image, updated: Image) -> None:
        rows, columns = image.shape
        for row in range(rows):
            for column in range(columns):
                here, c = image[row, column], coefficient[row, column]
                north, south, west, east = neighbours(image, row, column)
                flow = (
                    c * (north - here)
                    + coefficient[min(row + 1, rows - 1), column] * (south - here)
                    + c * (west - here)
                    + coefficient[row, min(column + 1, columns - 1)] * (east - here)
                )
                updated[row, column] = here + flow / 8
