"""The runtime: one platform, and the switch between the two variants."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

Function = Callable[..., Any]

platform = "cpu"
compiles = False


def open_device(device: str, compiled: bool = False) -> None:
    global platform, compiles
    platform, compiles = device, compiled
    jax.config.update("jax_platforms", device)  # left to itself, JAX falls back to the CPU
    jax.config.update("jax_enable_x64", True)
    jax.devices(device)


def jit(*static: str) -> Callable[[Function], Function]:
    """`jax.jit` with these static arguments, in the compiled variant."""

    def decorate(function: Function) -> Function:
        jitted = jax.jit(function, static_argnames=static)
        return lambda *args, **kwargs: (jitted if compiles else function)(*args, **kwargs)

    return decorate


def loop(count: int, body: Function, value: jax.Array) -> jax.Array:
    """`lax.fori_loop`, in the compiled variant. It would compile its body in the eager one too."""
    if compiles:
        return jax.lax.fori_loop(0, count, body, value)
    for index in range(count):
        value = body(index, value)
    return value


def describe() -> dict[str, str]:
    name = "CPU" if platform == "cpu" else jax.devices()[0].device_kind
    return {"device": name, "jax": jax.__version__}


def upload(array: np.ndarray) -> jax.Array:
    uploaded = jax.device_put(array)
    # On a CPU, JAX shares a NumPy array's memory if it is aligned, even with `may_alias=False`.
    shared = platform == "cpu" and uploaded.unsafe_buffer_pointer() == array.ctypes.data
    return jax.device_put(array.copy()) if shared else uploaded


def download(array: jax.Array) -> np.ndarray:
    return np.array(array) if platform == "cpu" else np.asarray(array)


def wait(output: jax.Array) -> None:
    output.block_until_ready()


def evict(scratch: jax.Array) -> jax.Array:
    return scratch + 1
