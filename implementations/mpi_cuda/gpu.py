"""A rank's GPU, through CuPy. The harness shows each rank only its own."""

from functools import cache

import cupy as cp
import numpy as np

from sarbench.contract import kernel_folder

Geometry = tuple[tuple[int, ...], tuple[int, ...]]

TILE, BLOCK, MOST_BLOCKS = (32, 8), 256, 1024  # as the baseline launches

empty = cp.empty


def describe() -> dict[str, str]:
    name = cp.cuda.runtime.getDeviceProperties(0)["name"].decode()
    return {"device": name, "cupy": cp.__version__}


@cache
def _module(problem: str) -> cp.RawModule:
    source = (kernel_folder() / f"{problem}.cu").read_text()
    return cp.RawModule(code=source, options=("-std=c++17",))


def kernels(problem: str, *names: str) -> list[cp.RawKernel]:
    return [_module(problem).get_function(name) for name in names]


def tiles(rows: int, columns: int) -> Geometry:
    return (-(-columns // TILE[0]), -(-rows // TILE[1])), TILE


def strides(elements: int) -> Geometry:
    return (min(max(-(-elements // BLOCK), 1), MOST_BLOCKS),), (BLOCK,)


def read(array: cp.ndarray) -> np.ndarray:
    return array.get()


def read_into(host: np.ndarray, array: cp.ndarray) -> None:
    if host.size:
        array.get(out=host)


def write(array: cp.ndarray, host: np.ndarray) -> None:
    if host.size:
        array.set(host)


def overwrite(array: cp.ndarray) -> None:
    array.data.memset_async(1, array.nbytes)


def wait() -> None:
    cp.cuda.get_current_stream().synchronize()


def release() -> None:
    cp.get_default_memory_pool().free_all_blocks()
