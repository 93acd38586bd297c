"""C with OpenMP, through the system's compiler and ctypes. The FFT is SciPy's."""

import ctypes
import math
import os
import subprocess
import weakref
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import scipy.fft

from . import Launch
from .binaries import compiled

FLAGS = ["-O3", "-fopenmp"]


def _compiler() -> str:
    return os.environ.get("CXX", "g++")


@cache
def _library(text: str) -> ctypes.CDLL:
    command = [_compiler(), *FLAGS, "-shared", "-fPIC", "-x", "c", "-", "-lm", "-o"]

    def build(path: Path) -> None:
        subprocess.run([*command, str(path)], input=text, text=True, check=True)

    return ctypes.CDLL(str(compiled((text, command), ".so", build)))


class OpenMP:
    language, is_gpu = "c", False

    def __init__(self) -> None:
        self._threads = len(os.sched_getaffinity(0))
        self.name = f"CPU, {self._threads} threads"
        self._free: dict[int, list[np.ndarray]] = {}

    def empty(self, shape: tuple[int, ...], dtype: Any) -> np.ndarray:
        """From a pool, as on the other devices: new pages cost more than a light kernel does."""
        size = math.prod(shape) * np.dtype(dtype).itemsize
        free = self._free.setdefault(size, [])
        memory = free.pop() if free else np.empty(size, np.uint8)
        flat = np.frombuffer(memory.data, dtype)  # the base of every view of it
        weakref.finalize(flat, free.append, memory)
        return flat.reshape(shape)

    def upload(self, array: np.ndarray) -> np.ndarray:
        copy = self.empty(array.shape, array.dtype)
        copy[...] = array
        return copy

    def download(self, array: np.ndarray) -> np.ndarray:
        return array.copy()

    def fill(self, array: np.ndarray) -> None:
        np.add(array, 1, out=array)

    def finish(self) -> None:
        pass

    def release(self) -> None:
        for free in self._free.values():
            free.clear()

    def inverse_fft(self, rows: np.ndarray) -> None:
        result = scipy.fft.ifft(rows, norm="forward", overwrite_x=True, workers=self._threads)
        if not np.may_share_memory(result, rows):
            rows[...] = result

    def launcher(
        self,
        text: str,
        name: str,
        blocks: tuple[int, ...],
        threads: tuple[int, ...],
        scalars: tuple[np.generic, ...],
        constants: dict[int, str],
    ) -> Launch:
        function = _library(text)[name]
        values = [np.ctypeslib.as_ctypes_type(x.dtype.str)(x.item()) for x in scalars]
        return lambda arrays: function(*(ctypes.c_void_p(x.ctypes.data) for x in arrays), *values)

    def tuner_options(self) -> dict[str, Any]:
        return {"lang": "C", "compiler": _compiler(), "compiler_options": FLAGS}
