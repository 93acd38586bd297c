"""Range, bin and phase are float64 until the phase is within one turn. The rest is float32."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from ..weaver.language import Program
from .grids import ComplexImage

Profiles = Annotated[NDArray[np.complex64], "pulses", "bins"]
Antenna = Annotated[NDArray[np.float64], "pulses", 3]
Ranges = Annotated[NDArray[np.float64], "pulses"]


@dataclass
class Backproject(Program):
    shape: tuple[int, int]
    spacing: float
    bins_per_metre: float
    turns_per_metre: float

    def run(self, profiles: Profiles, antenna: Antenna, reference_range: Ranges) -> ComplexImage:
        image = self.empty(self.shape, np.complex64)
        self.focus(profiles, antenna, reference_range, image)
        return image

    def focus(
        self, profiles: Profiles, antenna: Antenna, reference_range: Ranges, image: ComplexImage
    ) -> None:
        (rows, columns), (pulses, bins) = image.shape, profiles.shape
        for row in range(rows):
            for column in range(columns):
                x, y = (column - columns // 2) * self.spacing, (row - rows // 2) * self.spacing
                total = np.complex64(0)
                for pulse in range(pulses):
                    dx, dy, dz = x - antenna[pulse, 0], y - antenna[pulse, 1], antenna[pulse, 2]
                    d = np.sqrt(dx * dx + dy * dy + dz * dz) - reference_range[pulse]
                    t = d * self.bins_per_metre + bins // 2
                    if 0 <= t < bins - 1:
                        below = int(t)
                        near, far = profiles[pulse, below], profiles[pulse, below + 1]
                        sample = near + np.float32(t - below) * (far - near)
                        turns = d * self.turns_per_metre
                        total += sample * np.exp(2j * np.pi * np.float32(turns - np.rint(turns)))
                image[row, column] = total
