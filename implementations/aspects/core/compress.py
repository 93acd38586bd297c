from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from ..weaver.language import Program

History = Annotated[NDArray[np.complex64], "pulses", "samples"]
Profiles = Annotated[NDArray[np.complex64], "pulses", "bins"]


@dataclass
class Compress(Program):
    bins: int

    def run(self, history: History) -> Profiles:
        shape = len(history), self.bins
        spectrum, profiles = self.empty(shape, np.complex64), self.empty(shape, np.complex64)
        self.pad(history, spectrum)
        self.inverse_fft(spectrum)
        self.shift(spectrum, profiles)
        return profiles

    def pad(self, history: History, spectrum: Profiles) -> None:
        (pulses, samples), bins = history.shape, spectrum.shape[1]
        for row in range(pulses):
            for column in range(bins):
                sample = column + samples // 2
                if sample >= bins:
                    sample -= bins
                spectrum[row, column] = history[row, sample] if sample < samples else 0

    def shift(self, spectrum: Profiles, profiles: Profiles) -> None:
        pulses, bins = spectrum.shape
        for row in range(pulses):
            for column in range(bins):
                source = column - bins // 2
                profiles[row, column] = spectrum[row, source + bins if source < 0 else source]
