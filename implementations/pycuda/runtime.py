"""The runtime: the default stream, and a memory pool."""

import atexit

import numpy as np
import pycuda
from pycuda import driver, gpuarray
from pycuda.gpuarray import GPUArray
from pycuda.tools import DeviceMemoryPool

pool: DeviceMemoryPool


def open_device(device: str) -> None:
    global pool
    driver.init()
    context = driver.Device(0).retain_primary_context()  # the one that CUDA's libraries expect
    context.push()
    atexit.register(context.pop)
    pool = DeviceMemoryPool()


def describe() -> dict[str, str]:
    return {
        "device": driver.Context.get_device().name(),
        "pycuda": pycuda.VERSION_TEXT,
        "cuda": ".".join(map(str, driver.get_version())),
        "fft": "cuFFT through ctypes",
    }


def empty(shape: tuple[int, ...], dtype: type | np.dtype) -> GPUArray:
    return GPUArray(shape, dtype, pool.allocate)


def upload(array: np.ndarray) -> GPUArray:
    return gpuarray.to_gpu(np.ascontiguousarray(array), pool.allocate)


def download(array: GPUArray) -> np.ndarray:
    return array.get()


def wait(output: GPUArray) -> None:
    driver.Context.synchronize()


def evict(scratch: GPUArray) -> GPUArray:
    driver.memset_d8(scratch.gpudata, 1, scratch.nbytes)
    return scratch


def release() -> None:
    pool.free_held()
