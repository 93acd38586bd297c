"""The runtime: the default stream, and CuPy's pools of device and pinned memory."""

import cupy as cp
import cupyx
import numpy as np

_pinned = False


def open_device(device: str, pooled: bool = True, pinned: bool = False) -> None:
    global _pinned
    _pinned = pinned
    cp.cuda.Device(0).use()
    if not pooled:
        cp.cuda.set_allocator(None)


def describe() -> dict[str, str]:
    return {
        "device": cp.cuda.runtime.getDeviceProperties(0)["name"].decode(),
        "cupy": cp.__version__,
        "cuda": str(cp.cuda.runtime.runtimeGetVersion()),
    }


def pin(array: np.ndarray) -> np.ndarray:
    if not _pinned:
        return array
    copy = cupyx.empty_like_pinned(array)
    copy[...] = array
    return copy


def upload(array: np.ndarray) -> cp.ndarray:
    # Only untimed inputs are mapped files. `asarray` would first pin a buffer, which is slow.
    if isinstance(array.base, np.memmap) and array.flags.c_contiguous:
        on_device = cp.empty(array.shape, array.dtype)
        on_device.set(array)
        return on_device
    return cp.asarray(array, order="C")


def download(array: cp.ndarray) -> np.ndarray:
    return array.get(out=cupyx.empty_pinned(array.shape, array.dtype) if _pinned else None)


def wait(output: cp.ndarray) -> None:
    cp.cuda.get_current_stream().synchronize()


def evict(scratch: cp.ndarray) -> cp.ndarray:
    scratch.data.memset_async(1, scratch.nbytes)
    return scratch


def release() -> None:
    cp.fft.config.get_plan_cache().clear()
    cp.get_default_memory_pool().free_all_blocks()
    cp.get_default_pinned_memory_pool().free_all_blocks()
