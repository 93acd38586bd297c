"""How an array is dealt out: to ranks, then to thread blocks, then to threads."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from . import ranks

Rows = tuple[range, ...]  # some rows for each rank
NO_ROWS = range(0)


@dataclass(frozen=True)
class Distribution:
    """Each rank owns a slab of the first axis. A slab is cut into blocks of `block` elements along
    the leading axes, of which each thread has `thread`. With no `block`, every rank has it all.
    """

    block: tuple[int, ...] = ()
    thread: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        if len(self.block) != len(self.thread) or not all(
            0 < each <= side and side % each == 0
            for side, each in zip(self.block, self.thread, strict=True)
        ):
            raise ValueError(f"blocks of {self.block} do not divide into threads of {self.thread}")


EVERYWHERE = Distribution()
TILED = Distribution(block=(32, 32), thread=(4, 1))


def hull(*parts: range) -> range:
    starts, stops = [part.start for part in parts if part], [part.stop for part in parts if part]
    return range(min(starts), max(stops)) if starts else NO_ROWS


def overlap(one: range, other: range) -> range:
    return range(max(one.start, other.start), min(one.stop, other.stop)) or NO_ROWS


class Layout:
    """What all the arrays of one shape, type and distribution have in common."""

    def __init__(self, shape: tuple[int, ...], dtype: Any, distribution: Distribution) -> None:
        self.shape, self.dtype, self.distribution = shape, np.dtype(dtype), distribution
        self.size, self.is_split = math.prod(shape), bool(distribution.block)
        ends = np.rint(shape[0] * np.cumsum([0, *ranks.shares])).astype(int).tolist()
        slabs, whole = map(range, ends, ends[1:]), [range(shape[0])] * len(ranks.shares)
        self.owned: Rows = tuple(slabs if self.is_split else whole)
        self.room = self.owned[ranks.world.rank]
        """The rows that a new array has room for: all that any earlier one came to need."""
        # Neighbouring threads differ along the last axis of a block, so on a GPU that goes last.
        spread = max(min(len(distribution.block), len(shape)) - 1, 0)
        order = (*(axis for axis in range(len(shape)) if axis != spread), spread)
        self.order = order if ranks.device.is_gpu and 0 < spread < len(shape) - 1 else None


layout_of = cache(Layout)
