from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from ..weaver.language import Program

Wavenumbers = Annotated[NDArray[np.float32], "samples", 3]
Positions = Annotated[NDArray[np.float32], "scatterers", 3]
Amplitudes = Annotated[NDArray[np.complex64], "scatterers"]
History = Annotated[NDArray[np.complex64], "samples"]


class Echo(Program):
    def run(self, wavenumber: Wavenumbers, position: Positions, amplitude: Amplitudes) -> History:
        history = self.empty((len(wavenumber),), np.complex64)
        self.scatter(wavenumber, position, amplitude, history)
        return history

    def scatter(
        self, wavenumber: Wavenumbers, position: Positions, amplitude: Amplitudes, history: History
    ) -> None:
        for sample in range(len(wavenumber)):
            total = np.complex64(0)
            for k in range(len(position)):
                turns = (
                    wavenumber[sample, 0] * position[k, 0]
                    + wavenumber[sample, 1] * position[k, 1]
                    + wavenumber[sample, 2] * position[k, 2]
                )
                total += amplitude[k] * np.exp(-2j * np.pi * turns)
            history[sample] = total
