"""Refuse a call that would index outside a grid, where Python would wrap around or raise."""

from collections.abc import Mapping

import islpy as isl
import pymbolic.primitives as p

from .accesses import Iterations, accesses
from .refusal import Place, RefusedError
from .steps import Step


class Bounds:
    """Covers the indices that are affine, under conditions that are. The rest are trusted."""

    def __init__(self, step: Step) -> None:
        self._faults: list[tuple[isl.Set, Place, str]] = []
        for access in accesses(step.body):
            iterations, grid = Iterations(step, access), step.grids[access.grid]
            for index, extent in zip(access.index, grid.extents, strict=True):
                if not iterations.exact or (at := iterations.affine(index)) is None:
                    continue
                end = iterations.affine(p.Variable(extent) if isinstance(extent, str) else extent)
                outside = at.lt_set(iterations.affine(0)) | at.ge_set(end)
                if not (calls := (iterations.set & outside).params()).is_empty():
                    self._faults.append((calls, access.place, grid.label))

    def check(self, integers: Mapping[str, int]) -> None:
        for calls, place, label in self._faults:
            for name, (kind, position) in calls.get_var_dict().items():
                calls = calls.fix_val(kind, position, integers[name])
            if not calls.is_empty():
                given = ", ".join(f"{name} = {value}" for name, value in integers.items())
                raise RefusedError(place, f"an index falls outside `{label}` when {given}")
