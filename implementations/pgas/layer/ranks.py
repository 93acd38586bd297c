"""This rank's device, and its communicator. Messages pass through the host, so any MPI will do."""

from typing import Any

import numpy as np
from mpi4py import MPI

from ...aspects.weaver import Device, open_device

device: Device
world: MPI.Intracomm
shares: tuple[float, ...]


def start(
    language: str, communicator: MPI.Intracomm = MPI.COMM_WORLD, parts: tuple[float, ...] = ()
) -> None:
    """`language` is "cuda" or "c". `parts` has each rank's share of the rows: by default equal."""
    global device, world, shares
    device, world = open_device(language), communicator
    shares = parts or (1 / world.size,) * world.size


def read(array: Any, into: np.ndarray | None = None) -> np.ndarray:
    """On a CPU, and with no `into`, it is the array itself."""
    if device.is_gpu and array.size:
        return array.get(out=into)
    if into is None:
        return array if array.size else np.empty(array.shape, array.dtype)
    if array.size:
        into[...] = array
    return into


def write(array: Any, values: np.ndarray) -> None:
    if device.is_gpu and array.size:
        array.set(np.ascontiguousarray(values))
    elif array.size:
        array[...] = values
