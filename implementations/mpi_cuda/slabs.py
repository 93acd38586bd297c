"""An array cut into slabs of rows, one for each rank, with a halo above and below."""

from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

Halo = tuple[int, int]


class Split:
    """Which rows each rank owns, and which it holds. One that owns none has no halo either."""

    def __init__(self, count: int, halo: Halo, shares: tuple[float, ...], rank: int) -> None:
        edges = [round(count * share) for share in accumulate(shares[:-1], initial=0.0)]
        self.count, self.owned = count, [range(*ends) for ends in pairwise([*edges, count])]
        self.wanted = [
            range(max(own.start - halo[0], 0), min(own.stop + halo[1], count)) if own else own
            for own in self.owned
        ]
        self.own, self.held = self.owned[rank], self.wanted[rank]
        self.inside = self.local(self.own)

    def local(self, rows: range) -> slice:
        return slice(rows.start - self.held.start, rows.stop - self.held.start)


@dataclass
class Slab:
    rows: Split
    held: Any

    @property
    def own(self) -> Any:
        return self.held[self.rows.inside]
