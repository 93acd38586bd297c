"""The runtime. A C-ordered [row, column] array is ArrayFire's (column, row), byte for byte."""

import ctypes
from importlib.metadata import version

import arrayfire as af
import numpy as np

CL_DEVICE_TYPES = {"cpu": 2, "cuda": 4}
FFT_PLANS = 5  # ArrayFire's default

_eager = False


def _open_opencl(device: str) -> bool:
    """By type, because a CPU's platform can be listed before the GPU's."""
    af.set_backend("opencl")
    for number in range(af.get_device_count()):
        af.set_device(number)
        found = ctypes.c_int()  # `af.opencl.get_device_type` refuses the unified library
        af.safe_call(af.backend.get().afcl_get_device_type(ctypes.byref(found)))
        if found.value == CL_DEVICE_TYPES[device] and (
            device == "cpu" or "NVIDIA" in af.device_info()["toolkit"]
        ):
            return True
    return False


def open_device(device: str, eager: bool = False) -> None:
    """Takes the first back end that offers the device, in ArrayFire's order of preference."""
    global _eager
    _eager = eager
    available = af.get_available_backends()
    if device == "cuda" and "cuda" in available:
        af.set_backend("cuda")
    elif "opencl" in available and _open_opencl(device):
        return
    elif device == "cpu" and "cpu" in available:
        af.set_backend("cpu")
    else:
        raise RuntimeError(f"no ArrayFire back end offers the device `{device}`")


def describe() -> dict[str, str]:
    info = af.device_info()
    return {
        "device": info["device"].replace("_", " "),
        "backend": af.get_active_backend(),
        "arrayfire": ".".join(map(str, af.get_version())),
        "arrayfire-python": version("arrayfire"),
        "toolkit": info["toolkit"],
    }


def step(result: af.Array) -> af.Array:
    """Ends a step: `eager` launches it now, and `lazy` leaves it to be fused with the next."""
    if _eager:
        af.eval(result)
    return result


def upload(array: np.ndarray) -> af.Array:
    return af.from_ndarray(np.ascontiguousarray(array).T)


def download(array: af.Array) -> np.ndarray:
    if array.is_empty():
        return np.empty(0, af.to_typecode[array.type()])
    return array.to_ndarray().T


def wait(output: af.Array) -> None:
    af.eval(output)  # `sync` alone waits for nothing that is still an expression
    af.sync()


def evict(scratch: af.Array) -> af.Array:
    return scratch + 1.0


def release() -> None:
    af.set_fft_plan_cache_size(0)
    af.set_fft_plan_cache_size(FFT_PLANS)
    af.device_gc()
