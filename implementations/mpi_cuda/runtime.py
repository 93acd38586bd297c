"""The runtime: rank 0 has the host's arrays, which it scatters and gathers by rows."""

from types import ModuleType
from typing import Any

import mpi4py
import numpy as np
from mpi4py import MPI

from .slabs import Halo, Slab, Split

EVERYWHERE = "everywhere"  # in place of a halo: each rank gets the whole array

comm: MPI.Intracomm
device: ModuleType
_shares: tuple[float, ...]


def open_device(kind: str, world: MPI.Intracomm, shares: tuple[float, ...]) -> None:
    global comm, device, _shares
    if kind == "cuda":
        from . import gpu as opened
    else:
        from . import cpu as opened  # type: ignore[no-redef]
    comm, device, _shares = world, opened, shares


def describe() -> dict[str, str]:
    return device.describe() | {"mpi4py": mpi4py.__version__}


def split(rows: int, halo: Halo = (0, 0)) -> Split:
    return Split(rows, halo, _shares, comm.rank)


def _pieces(array: np.ndarray, rows: Split) -> list[Any] | None:
    """The buffer that the root gives to Scatterv and Gatherv."""
    counts = [len(own) * array[:1].size for own in rows.owned]
    return None if comm.rank else [array, counts]


def upload(array: np.ndarray, halo: Any = (0, 0)) -> Any:
    """A slab has room for its halo, which the function fills."""
    if not comm.rank:
        array = np.ascontiguousarray(array)
    if halo == EVERYWHERE:
        whole = np.empty(array.shape, array.dtype) if comm.rank else array
        comm.Bcast(whole)
        copy = device.empty(array.shape, array.dtype)
        device.write(copy, whole)
        return copy
    rows = split(len(array), halo)
    slab = Slab(rows, device.empty((len(rows.held), *array.shape[1:]), array.dtype))
    own = np.empty(slab.own.shape, array.dtype) if comm.rank else array[: len(rows.own)]
    comm.Scatterv(_pieces(array, rows), own if comm.rank else MPI.IN_PLACE)
    device.write(slab.own, own)
    return slab


def download(slab: Any) -> np.ndarray | None:
    if not isinstance(slab, Slab):
        return None if comm.rank else np.array(device.read(slab))
    if comm.rank:
        comm.Gatherv(device.read(slab.own), None)
        return None
    array = np.empty((slab.rows.count, *slab.held.shape[1:]), slab.held.dtype)
    device.read_into(array[: len(slab.own)], slab.own)
    comm.Gatherv(MPI.IN_PLACE, _pieces(array, slab.rows))
    return array


def wait(output: Any) -> None:
    device.wait()


def evict(scratch: Slab) -> Slab:
    device.overwrite(scratch.held)
    return scratch


def release() -> None:
    device.release()
