"""CUDA, through CuPy: NVRTC, its memory pool, its current stream and cuFFT."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import cupy as cp
import numpy as np
from cupy.cuda import compiler, cufft, nvrtc

from . import Launch
from .binaries import compiled


@cache
def _module(text: str, device: int) -> cp.RawModule:
    """Given source, RawModule would add -ftz=true, and flush subnormals that Python keeps."""

    def build(path: Path) -> None:
        code, _ = compiler.compile_using_nvrtc(text, ("-std=c++17",))
        path.write_bytes(code + b"\0")  # CuPy drops the last byte, as if it ended a string

    key = text, nvrtc.getVersion(), cp.cuda.Device().compute_capability
    return cp.RawModule(path=str(compiled(key, ".cubin", build)))


class Cuda:
    language, is_gpu = "cuda", True

    def __init__(self) -> None:
        self._number = cp.cuda.Device().id
        self.name = cp.cuda.runtime.getDeviceProperties(self._number)["name"].decode()
        self._plan = cache(lambda rows, length: cufft.Plan1d(length, cufft.CUFFT_C2C, rows))

    def empty(self, shape: tuple[int, ...], dtype: Any) -> cp.ndarray:
        return cp.ndarray(shape, dtype)

    def upload(self, array: np.ndarray) -> cp.ndarray:
        return cp.asarray(array, order="C")

    def download(self, array: cp.ndarray) -> np.ndarray:
        return array.get()

    def fill(self, array: cp.ndarray) -> None:
        array.data.memset_async(1, array.nbytes)

    def finish(self) -> None:
        cp.cuda.get_current_stream().synchronize()

    def release(self) -> None:
        self._plan.cache_clear()
        cp.get_default_memory_pool().free_all_blocks()
        cp.get_default_pinned_memory_pool().free_all_blocks()

    def inverse_fft(self, rows: cp.ndarray) -> None:
        self._plan(*rows.shape).fft(rows, rows, cufft.CUFFT_INVERSE)

    def launcher(
        self,
        text: str,
        name: str,
        blocks: tuple[int, ...],
        threads: tuple[int, ...],
        scalars: tuple[np.generic, ...],
        constants: dict[int, str],
    ) -> Launch:
        module = _module(text, self._number)
        kernel = module.get_function(name).kernel
        symbols = {place: module.get_global(symbol) for place, symbol in constants.items()}

        def launch_with_constants(arrays: Sequence[cp.ndarray]) -> None:
            for place, symbol in symbols.items():
                symbol.copy_from_device_async(arrays[place].data, arrays[place].nbytes)
            passed = (array for place, array in enumerate(arrays) if place not in symbols)
            kernel(blocks, threads, (*passed, *scalars))

        if symbols:
            return launch_with_constants
        return lambda arrays: kernel(blocks, threads, (*arrays, *scalars))

    def tuner_options(self) -> dict[str, Any]:
        return {"lang": "cupy", "device": self._number}
