"""A global array, which knows the rows of it that are valid on each rank's device."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from mpi4py import MPI

from ...aspects.weaver import Grid
from . import ranks
from .distribution import NO_ROWS, Distribution, Rows, hull, layout_of, overlap

Shift = tuple[range, int, range, int]  # the rows to give and to whom, and those to take and whence


def _lacking(wanted: range, valid: range, owned: range) -> range:
    """Of one owner's rows, those that a rank must fetch. They lie to one side of its own."""
    rows = overlap(wanted, owned)
    before = range(rows.start, min(rows.stop, valid.start))
    return hull(before, range(max(rows.start, valid.stop), rows.stop)) if valid else rows


def _shifts(owned: Rows, valid: Rows, wanted: Rows, rank: int) -> Iterator[Shift]:
    for step in range(1, len(owned)):
        dest, source = (rank + step) % len(owned), (rank - step) % len(owned)
        give = _lacking(wanted[dest], valid[dest], owned[rank])
        take = _lacking(wanted[rank], valid[rank], owned[source])
        if give or take:
            yield give, dest if give else MPI.PROC_NULL, take, source if take else MPI.PROC_NULL


@lru_cache(256)
def _fetching(owned: Rows, valid: Rows, needed: Rows, rank: int) -> tuple[Rows, list[Shift]]:
    """Every rank can tell what each of the others lacks, so none has to ask."""
    wanted = tuple(map(hull, valid, needed))
    return wanted, list(_shifts(owned, valid, wanted, rank))


class Shared:
    """Every rank must make the same arrays, and use them in the same order."""

    __slots__ = ("grid", "held", "layout", "shape", "size", "valid")

    def __init__(self, shape: tuple[int, ...], dtype: Any, distribution: Distribution) -> None:
        self.layout = layout = layout_of(tuple(shape), np.dtype(dtype), distribution)
        self.shape, self.size, self.valid = layout.shape, layout.size, layout.owned
        self._allocate()

    def _allocate(self) -> None:
        self.held = self.layout.room
        self.grid = Grid(ranks.device, (len(self.held), *self.shape[1:]), self.layout.dtype)
        self.grid.send(self.layout.order)

    def _rows(self, rows: range) -> Any:
        first = rows.start - self.held.start if rows else 0
        return self.grid.there[first : first + len(rows)]

    def _on_host(self, rows: range) -> np.ndarray:
        return np.empty((len(rows), *self.shape[1:]), self.layout.dtype)

    def _put(self, rows: range, values: np.ndarray) -> None:
        ranks.write(self._rows(rows), values.transpose(self.layout.order or range(values.ndim)))

    def _get(self, rows: range, into: np.ndarray | None = None) -> np.ndarray:
        """In the host's order of axes, which ranks on different devices agree on."""
        if not self.layout.order:
            return ranks.read(self._rows(rows), into)
        into = self._on_host(rows) if into is None else into
        into.transpose(self.layout.order)[...] = ranks.read(self._rows(rows))
        return into

    def _counted(self, whole: np.ndarray) -> list[Any]:
        return [whole, [len(rows) * whole[:1].size for rows in self.layout.owned]]

    @classmethod
    def of(cls, values: np.ndarray, distribution: Distribution) -> "Shared":
        """With rank 0's values. On the others, only the shape and the type are read."""
        array, world = cls(values.shape, values.dtype, distribution), ranks.world
        own = array.valid[world.rank]
        part = array._on_host(own) if world.rank else np.ascontiguousarray(values)
        if not array.layout.is_split:
            world.Bcast(part)
        elif world.rank:
            world.Scatterv(None, part)
        else:
            world.Scatterv(array._counted(part), MPI.IN_PLACE)
        array._put(own, part[: len(own)])
        return array

    def collect(self) -> np.ndarray | None:
        """All its values, in a new array on rank 0."""
        world, own = ranks.world, self.layout.owned[ranks.world.rank]
        if world.rank:
            if self.layout.is_split:
                world.Gatherv(self._get(own), None)
            return None
        whole = self._on_host(range(self.shape[0]))
        self._get(own, whole[: len(own)])
        if self.layout.is_split:
            world.Gatherv(MPI.IN_PLACE, self._counted(whole))
        return whole

    def _widen(self, rows: range) -> None:
        valid = self.valid[ranks.world.rank]
        values, self.layout.room = self._rows(valid), hull(self.layout.room, self.held, rows)
        self._allocate()
        self._rows(valid)[...] = values

    def fetch(self, needed: Rows) -> None:
        """Make these rows valid on each rank. Those that still are do not move again."""
        rank = ranks.world.rank
        wanted, shifts = _fetching(self.layout.owned, self.valid, needed, rank)
        if shifts and overlap(wanted[rank], self.held) != (wanted[rank] or NO_ROWS):
            self._widen(wanted[rank])
        for give, dest, take, source in shifts:
            incoming = self._on_host(take)
            ranks.world.Sendrecv(self._get(give), dest, recvbuf=incoming, source=source)
            self._put(take, incoming)
        self.valid = wanted

    def written(self) -> None:
        """Only the owners' rows are valid now."""
        self.valid = self.layout.owned

    def reduce(self, operation: MPI.Op) -> None:
        """Join the ranks' partial results."""
        if ranks.world.size > 1:
            values = ranks.read(self.grid.there)
            ranks.world.Allreduce(MPI.IN_PLACE, values, operation)
            ranks.write(self.grid.there, values)
