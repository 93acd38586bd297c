"""Which elements of a grid can move to a thread's registers, or to a block's shared memory."""

from dataclasses import replace
from math import prod

import pymbolic.primitives as p
from pymbolic import evaluate

from .accesses import accesses
from .dependence import Analysis, is_uniform
from .schedule import Spread, Staging
from .steps import Block, Expression, Loop, Step, names


class MisplacedError(Exception):
    """Memory advice that cannot be followed. The caller adds the file and the line."""


def thread_body(analysis: Analysis, spread: tuple[Spread, ...]) -> Block:
    """What is left for one thread: the body, inside the nest's loops that are not spread."""
    body = analysis.body
    for loop in reversed(analysis.nest):
        if all(loop.name != each.loop for each in spread):
            body = (replace(loop, body=body),)
    return body


def own_elements(
    step: Step, analysis: Analysis, spread: tuple[Spread, ...], name: str
) -> list[p.Subscript]:
    """The elements that a thread uses throughout, and that are sure to lie inside the grid."""
    grid, spread_names = step.grids[name], {each.loop for each in spread}
    loops = [loop for loop in analysis.nest if loop.name in spread_names]

    def is_own(index: Expression, extent: str | int) -> bool:
        if isinstance(index, int):
            return isinstance(extent, int) and index < extent
        whole = p.Variable(extent) if isinstance(extent, str) else extent
        return any((index, 0, whole) == (p.Variable(x.name), x.start, x.stop) for x in loops)

    used = dict.fromkeys(each.element for each in accesses(analysis.body) if each.grid == name)
    own = [each for each in used if loops and all(map(is_own, each.index, grid.extents))]
    patterns = {tuple(None if isinstance(i, int) else i for i in each.index) for each in used}
    is_alone = len(own) == len(used) and len(patterns) == 1 and names(*own) >= spread_names
    if not own or (name in step.written and not is_alone):
        raise MisplacedError(f"a thread has no element of `{grid.label}` to itself")
    return own


def staged_loop(step: Step, body: Block, staging: Staging) -> Loop:
    for loop in body:
        if isinstance(loop, Loop) and loop.name == staging.loop and is_uniform(step, loop):
            start, stop = step.expanded((loop.start, loop.stop))
            if not names(start, stop) and evaluate(stop - start) < 2:
                raise MisplacedError(f"the loop over `{loop.label}` is too short to stage")
            return loop
    raise MisplacedError("shared memory is staged along a loop that all threads run alike")


def staged_elements(loop: Loop, name: str) -> list[p.Subscript]:
    used = [each for each in accesses(loop.body) if each.grid == name]
    return list(dict.fromkeys(each.element for each in used if p.Variable(loop.name) in each.index))


def shared_bytes(
    step: Step, analysis: Analysis, spread: tuple[Spread, ...], staging: Staging
) -> int:
    """Each axis of a tile follows the staged loop or a parallel one, or else is short and fixed."""
    if analysis.reductions or not spread:
        raise MisplacedError("shared memory needs parallel loops that are not a reduction")
    loop, total = staged_loop(step, thread_body(analysis, spread), staging), 0
    sides = {p.Variable(each.loop): each.threads for each in spread}
    sides[p.Variable(loop.name)] = staging.tile
    for name in staging.grids:
        grid, elements = step.grids[name], staged_elements(loop, name)
        axes = {tuple(i if i in sides else None for i in each.index) for each in elements}
        fixed = all(
            i in sides or (isinstance(extent, int) and isinstance(i, int))
            for each in elements
            for i, extent in zip(each.index, grid.extents, strict=True)
        )
        always = all(
            not each.guards and not each.loops
            for each in accesses(loop.body)
            if each.element in elements
        )
        if len(axes) != 1 or not fixed or not always:
            raise MisplacedError(
                f"`{grid.label}` has no tile: each turn of `{loop.label}` must read it in one way, "
                "indexed by that loop, by parallel ones and by numbers"
            )
        shape = [sides.get(i) or int(n) for i, n in zip(axes.pop(), grid.extents, strict=True)]
        total += prod(shape) * grid.dtype.itemsize
    return total
