"""Where generated code runs. Each kind of device imports its own library, when it is opened."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

Launch = Callable[[Sequence[Any]], object]
MOST_BLOCKS = 65535  # along y or z, on NVIDIA's GPUs


class Device(Protocol):
    """Its arrays are CuPy's, PyOpenCL's or NumPy's, in C order. Work is done in the order given."""

    language: str
    name: str
    is_gpu: bool

    def empty(self, shape: tuple[int, ...], dtype: Any) -> Any: ...

    def upload(self, array: np.ndarray) -> Any: ...

    def download(self, array: Any) -> np.ndarray: ...

    def fill(self, array: Any) -> None:
        """Writes to every byte."""

    def finish(self) -> None: ...

    def release(self) -> None:
        """Frees the memory that the pool holds."""

    def inverse_fft(self, rows: Any) -> None: ...

    def launcher(
        self,
        text: str,
        name: str,
        blocks: tuple[int, ...],
        threads: tuple[int, ...],
        scalars: tuple[np.generic, ...],
        constants: dict[int, str],
    ) -> Launch:
        """A function of the arrays alone. `constants` names those in constant memory, by place."""

    def tuner_options(self) -> dict[str, Any]:
        """What tells Kernel Tuner to use this device."""


def open_device(language: str, gpu: bool = False) -> Device:
    """`language` is "cuda", "opencl" or "c". `gpu` has OpenCL take NVIDIA's GPU, not the CPU."""
    if language == "cuda":
        from .cuda import Cuda

        return Cuda()
    if language == "opencl":
        from .opencl import OpenCL

        return OpenCL(gpu)
    if language == "c":
        from .openmp import OpenMP

        return OpenMP()
    raise ValueError(f'the language is "cuda", "opencl" or "c", not {language!r}')
