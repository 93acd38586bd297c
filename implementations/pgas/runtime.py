"""The runtime, through which the programs also reach the layer."""

from importlib.metadata import version
from typing import Any

import numpy as np

from .layer import EVERYWHERE, TILED, Distribution, Shared, forall, ranks
from .layer.distribution import layout_of

__all__ = ["EVERYWHERE", "TILED", "Distribution", "Shared", "forall"]


def open_device(device: str, world: Any, shares: tuple[float, ...]) -> None:
    ranks.start("cuda" if device == "cuda" else "c", world, shares)


def describe() -> dict[str, str]:
    return {"device": ranks.device.name} | {name: version(name) for name in ("loopy", "mpi4py")}


def upload(array: np.ndarray, distribution: Distribution = TILED) -> Shared:
    return Shared.of(array, distribution)


def download(array: Shared) -> np.ndarray | None:
    return array.collect()


def wait(output: Shared) -> None:
    ranks.device.finish()


def evict(scratch: Shared) -> Shared:
    ranks.device.fill(scratch.grid.there)
    return scratch


def release() -> None:
    layout_of.cache_clear()
    ranks.device.release()
