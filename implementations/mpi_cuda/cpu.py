"""A rank's cores. The same CUDA source is compiled as C++, and run in blocks of one thread."""

import ctypes
import hashlib
import os
import subprocess
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from sarbench.contract import kernel_folder

Geometry = tuple[tuple[int, int], tuple[()]]

PRELUDE = Path(__file__).with_name("cuda_on_cpu.hpp")
FLAGS = ("-std=c++17", "-O3", "-fopenmp", "-shared", "-fPIC", "-fvisibility=hidden")

empty = np.empty


def describe() -> dict[str, str]:
    return {"device": "CPU"}


@cache
def _library(problem: str, names: tuple[str, ...]) -> ctypes.CDLL:
    files = PRELUDE, kernel_folder() / f"{problem}.cu"
    source = "\n".join([*(file.read_text() for file in files), *(f"LAUNCHER({n})" for n in names)])
    command = [os.environ.get("CXX", "c++"), *FLAGS, "-x", "c++", "-"]
    key = hashlib.sha256(repr((command, source)).encode()).hexdigest()
    library = Path(tempfile.gettempdir(), f"{key}.so")
    if not library.exists():
        with tempfile.TemporaryDirectory() as scratch:  # other ranks may be compiling it too
            unfinished = Path(scratch, library.name)
            subprocess.run([*command, "-o", unfinished], input=source.encode(), check=True)
            unfinished.replace(library)
    return ctypes.CDLL(str(library))


def _launch(launcher: Any, grid: tuple[int, int], block: tuple[()], arguments: Any) -> None:
    """Each argument takes eight bytes. An array is its address."""
    slots = b"".join(
        (np.uintp(each.ctypes.data) if each.ndim else each).tobytes().ljust(8) for each in arguments
    )
    launcher(*grid, slots)


def kernels(problem: str, *names: str) -> list[Callable[..., None]]:
    return [partial(_launch, _library(problem, names)[f"launch_{name}"]) for name in names]


def tiles(rows: int, columns: int) -> Geometry:
    return (columns, rows), ()


def strides(elements: int) -> Geometry:
    return (min(max(elements, 1), len(os.sched_getaffinity(0))), 1), ()


def read(array: np.ndarray) -> np.ndarray:
    return array


read_into = write = np.copyto


def overwrite(array: np.ndarray) -> None:
    array += 1


def wait() -> None:
    """A launch returns when it is done."""


def release() -> None:
    ctypes.CDLL(None).malloc_trim(0)
