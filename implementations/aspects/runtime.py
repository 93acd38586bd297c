"""The runtime: one of the weaver's devices, and the programs that were made for it."""

from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np

from . import weaver
from .weaver import Grid
from .weaver.advice import Aspect

_device: weaver.Device
_without = ""
_programs: Sequence[Any] = ()
_aspects: dict[str, Aspect] = {}


def declare(programs: Sequence[Any], **aspects: Aspect) -> None:
    """What a variant consists of. With no aspects, its programs are made parallel automatically."""
    global _programs, _aspects
    _programs, _aspects = programs, aspects


def open_device(device: str, without: str = "") -> None:
    global _device, _without
    on_cpu = "opencl" if _aspects else "c"
    _device, _without = weaver.open_device("cuda" if device == "cuda" else on_cpu), without


@cache
def _made() -> dict[Any, Any]:
    aspects = [aspect for name, aspect in _aspects.items() if name != _without]
    made = (
        weaver.weave(_programs, aspects, _device)
        if _aspects
        else weaver.parallelise(_programs, _device)
    )
    return dict(zip(_programs, made, strict=True))


def made(program: Any) -> Any:
    return _made()[program]


def outlines() -> list[dict[str, Any]]:
    return [] if _aspects else list(map(weaver.outline, _programs))


def describe() -> dict[str, str]:
    libraries = ["loopy"] if _aspects else ["loopy", "kernel_tuner"]
    return {"device": _device.name, "backend": _device.language} | {
        n: version(n) for n in libraries
    }


def upload(array: np.ndarray) -> Grid:
    if _without == "transfers":  # each step will copy what it uses
        return Grid.on_host(_device, array)
    return Grid.on_device(_device, _device.upload(array))


def download(array: Grid) -> np.ndarray:
    return array.copy() if array.host is None else array.host


def wait(output: Grid) -> None:
    _device.finish()


def evict(scratch: Grid) -> Grid:
    _device.fill(scratch.send())
    scratch.host = None
    return scratch


def release() -> None:
    _device.release()
