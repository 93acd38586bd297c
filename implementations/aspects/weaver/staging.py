"""A kernel whose blocks copy tiles of some grids into shared memory, by loopy's prefetching."""

from dataclasses import replace
from typing import Any

import loopy as lp
import pymbolic.primitives as p
from loopy.symbolic import parse

from . import placement
from .dependence import Analysis
from .lowering import Axis, Lowering, in_order, work_loops
from .schedule import Spread, Staging
from .steps import rewritten, substituted

TILE = "tile"  # marks the reads that come from shared memory


def through_shared(
    lowering: Lowering, name: str, analysis: Analysis, axes: list[Axis], staging: Staging
) -> Any:
    code, indices = lowering.instructions(), tuple(axis.index for axis in axes)
    body = lowering.thread_body(code, analysis, axes)
    loop = placement.staged_loop(lowering.step, body, staging)
    staged = lowering.axis(loop, Spread(loop.name, staging.tile))
    ranges = " and ".join(f"0 <= {axis.index} < {axis.count}" for axis in (*axes, staged))
    code.domains.append(f"{{[{', '.join((*indices, staged.index))}]: {ranges}}}")
    code.declared.add(staged.index)
    positions = {p.Variable(axis.spread.loop): axis.position for axis in (*axes, staged)}
    elements = {grid: placement.staged_elements(loop, grid) for grid in staging.grids}
    marked = {
        element: p.Subscript(parse(f"{grid}${TILE}"), substituted(element.index, positions))
        for grid in elements
        for element in elements[grid]
    }
    turn = rewritten(rewritten(loop.body, marked), {p.Variable(loop.name): staged.position})
    body = tuple(replace(loop, name=staged.index, body=turn) if x is loop else x for x in body)
    code.add(analysis.before + lowering.positions(code, axes) + body, indices)
    tiles, turns = lowering.fresh(f"{loop.name}_tile"), lowering.fresh(f"{loop.name}_in_tile")
    unit = lowering.on_threads(name, code, axes)
    unit = lp.split_iname(unit, staged.index, staging.tile, outer_iname=tiles, inner_iname=turns)
    for element, *_ in elements.values():
        unit = _fetch(lowering, unit, element, axes, {loop.name: turns}, tiles)
    loops = work_loops(axes) | {staged.index: (tiles, turns)}
    return in_order(unit, [*code.nestings, indices], loops)


def _fetch(
    lowering: Lowering,
    unit: Any,
    element: p.Subscript,
    axes: list[Axis],
    swept: dict[str, str],
    tiles: str,
) -> Any:
    """The block's threads share the copying of a tile, along its last axes first."""
    grid = element.aggregate.name
    swept = swept | {axis.spread.loop: axis.thread for axis in axes}
    along = [swept.get(str(index)) for index in element.index]
    copying = [lowering.fresh(f"{grid}_axis_{number}") for number in range(len(along))]
    around = [
        tiles,
        *(axis.block for axis in axes),
        *(x for xs in work_loops(axes).values() for x in xs),
    ]
    unit = lp.add_prefetch(
        unit,
        f"{grid}${TILE}",
        sweep_inames=[loop for loop in dict.fromkeys(along) if loop],
        dim_arg_names=copying,
        temporary_name=lowering.fresh(f"{grid}_tile"),
        temporary_address_space=lp.AddressSpace.LOCAL,
        fetch_bounding_box=True,
        prefetch_insn_id=f"fetch_{grid}",
        fetch_outer_inames=frozenset(around),
    )
    made = unit.default_entrypoint.all_inames()
    long = [loop for loop, sweeps in zip(copying, along, strict=True) if sweeps and loop in made]
    for number, (loop, axis) in enumerate(zip(reversed(long), reversed(axes), strict=False)):
        unit = lp.split_iname(unit, loop, axis.spread.threads, inner_tag=f"l.{number}")
    idle = frozenset(axis.thread for axis in axes[: -len(long)])  # these all copy the same
    return lp.add_inames_to_insn(unit, idle, f"id:fetch_{grid}")
