"""From a step and its schedule to loopy kernels, through loopy's transformations."""

from dataclasses import astuple, dataclass
from math import prod
from typing import Any

import loopy as lp
import numpy as np
import pymbolic.primitives as p
from pytools import UniqueNameGenerator

from . import placement
from .dependence import Analysis
from .instructions import Instructions
from .schedule import Schedule, Spread
from .steps import Assign, Block, Branch, Expression, Loop, Step, rewritten
from .targets import TARGETS, stored


@dataclass(frozen=True)
class Axis:
    """A parallel loop, counted from 0, and the loops that it is split into."""

    spread: Spread
    start: Expression
    count: Expression
    index: str
    block: str
    work: str
    thread: str

    @property
    def blocks(self) -> Expression:
        return (self.count + (self.spread.tile - 1)) // self.spread.tile

    @property
    def position(self) -> Expression:
        return p.Variable(self.index) if self.start == 0 else self.start + p.Variable(self.index)


class Lowering:
    """Makes the kernels of one step, which share their names and their arguments."""

    def __init__(self, step: Step, schedule: Schedule, language: str) -> None:
        self.step, self.schedule, self.language = step, schedule, language
        loops = [loop.name for loop in step.loops]
        self.fresh = UniqueNameGenerator(
            {step.name, *step.grids, *step.scalars, *step.variables, *loops}
        )
        self.derived: dict[str, Expression] = {}
        """More integer arguments, which the host works out from the others."""
        self.partials: dict[str, np.dtype] = {}
        """More arrays, with an element for each block."""

    def argument(self, label: str, formula: Expression, least: int = 0) -> Expression:
        """Something that isl can read, and that leaves its loop some turns."""
        if isinstance(formula, p.Variable) or (isinstance(formula, int) and formula >= least):
            return formula
        self.derived[name := self.fresh(label)] = formula
        return p.Variable(name)

    def axis(self, loop: Loop, spread: Spread) -> Axis:
        start, stop = self.step.expanded((loop.start, loop.stop))
        count = self.argument(f"{loop.name}_count", stop if start == 0 else stop - start, least=1)
        start = self.argument(f"{loop.name}_start", start)
        parts = (self.fresh(f"{loop.name}_{part}") for part in ("index", "block", "work", "thread"))
        return Axis(spread, start, count, *parts)

    def _arguments(self) -> list[Any]:
        arguments = []
        for name, grid in self.step.grids.items():
            order = self.schedule.orders.get(name, range(len(grid.extents)))
            shape = tuple(p.Variable(e) if isinstance(e, str) else e for e in grid.extents)
            nesting = [f"N{len(order) - 1 - order.index(axis)}" for axis in range(len(order))]
            kind = lp.ConstantArg if name in self.schedule.constant else lp.GlobalArg
            arguments.append(kind(name, stored(grid.dtype), shape=shape, dim_tags=nesting))
        arguments += [
            lp.GlobalArg(name, dtype, shape=(2**31 - 1,)) for name, dtype in self.partials.items()
        ]
        scalars = self.step.scalars | dict.fromkeys(self.derived, np.dtype(np.int32))
        return arguments + [lp.ValueArg(name, dtype) for name, dtype in scalars.items()]

    def instructions(self) -> Instructions:
        integers = {name for name, dtype in self.step.scalars.items() if dtype == np.int32}
        return Instructions(self.step, self.fresh, integers | set(self.derived))

    def _kernel(self, name: str, code: Instructions, axes: list[Axis]) -> Any:
        target = TARGETS[self.language]()
        target.threads = (*(axis.spread.threads for axis in reversed(axes)), 1, 1, 1)[:3]
        return code.kernel(name, self._arguments(), target)

    def sequential(self, name: str, block: Block) -> Any:
        code = self.instructions()
        code.add(block)
        return in_order(self._kernel(name, code, []), code.nestings, {})

    def thread_body(self, code: Instructions, analysis: Analysis, axes: list[Axis]) -> Block:
        """With the private elements loaded before it, and stored after it."""
        spread, place = tuple(axis.spread for axis in axes), self.step.place
        registers, stores = {}, []
        for name in self.schedule.private:
            dtype = stored(self.step.grids[name].dtype)
            for element in placement.own_elements(self.step, analysis, spread, name):
                registers[element] = code.declare(self.fresh(f"own_{name}"), dtype)
                stores += [Assign(element, registers[element], place)] * (name in self.step.written)
        loads = (Assign(register, element, place) for element, register in registers.items())
        return *loads, *rewritten(placement.thread_body(analysis, spread), registers), *stores

    def positions(self, code: Instructions, axes: list[Axis]) -> Block:
        variables = (code.declare(axis.spread.loop, np.dtype(np.int32)) for axis in axes)
        return tuple(
            map(Assign, variables, (a.position for a in axes), [self.step.place] * len(axes))
        )

    def for_cores(self, name: str, analysis: Analysis, axes: list[Axis]) -> Any:
        """The whole step as one C function, whose threads share the outermost loop."""
        code, indices = self.instructions(), tuple(axis.index for axis in axes)
        code.add(analysis.before)
        code.domains += [f"{{[{axis.index}]: 0 <= {axis.index} < {axis.count}}}" for axis in axes]
        code.add(self.positions(code, axes) + self.thread_body(code, analysis, axes), indices)
        code.add(analysis.after)
        unit = self._kernel(name, code, axes)
        outer, inner = [], []
        for axis in axes:
            outer.append(axis.block if axis.spread.tile > 1 else axis.index)
            if axis.spread.tile > 1:
                inner.append(axis.work)
                unit = lp.split_iname(
                    unit,
                    axis.index,
                    axis.spread.tile,
                    outer_iname=axis.block,
                    inner_iname=axis.work,
                )
        unit.target.parallel, unit.target.reductions = outer[0], analysis.reductions
        loops = dict.fromkeys(indices, ()) | {indices[0]: (*outer, *inner)}
        return in_order(unit, [*code.nestings, indices], loops)

    def on_threads(self, name: str, code: Instructions, axes: list[Axis]) -> Any:
        unit = self._kernel(name, code, axes)
        for axis, number, block in zip(
            axes, reversed(range(3)[: len(axes)]), block_axes(axes, self.schedule), strict=True
        ):
            (_, threads, work), tag = astuple(axis.spread), f"l.{number}"
            inner = axis.thread if work == 1 else f"{axis.index}_in_tile"
            unit = lp.split_iname(
                unit, axis.index, threads * work, outer_iname=axis.block, inner_iname=inner
            )
            if work > 1:
                unit = lp.split_iname(
                    unit, inner, threads, outer_iname=axis.work, inner_iname=axis.thread
                )
            unit = lp.tag_inames(unit, {axis.block: f"g.{block}", axis.thread: tag})
        return unit

    def for_threads(
        self,
        name: str,
        analysis: Analysis,
        axes: list[Axis],
        first: Block,
        last: Block = (),
        shared: dict[str, np.dtype] | None = None,
    ) -> Any:
        """Every thread of every block runs `first` and `last` once, around its own iterations."""
        code, indices = self.instructions(), tuple(axis.index for axis in axes)
        for array, dtype in (shared or {}).items():
            code.declare(array, dtype, shared=prod(axis.spread.threads for axis in axes))
        for axis in axes:  # whole tiles, so that a thread's loop has a fixed length
            index, tile = axis.index, axis.spread.tile
            code.domains.append(
                f"{{[{index}]: 0 <= {index} and {tile} * floor({index} / {tile}) < {axis.count}}}"
            )
        once = tuple(loop for axis in axes for loop in (axis.block, axis.thread))
        ends = [
            p.Variable(a.spread.loop).lt(a.count if a.start == 0 else a.start + a.count)
            for a in axes
        ]
        guarded = Branch(
            p.LogicalAnd(tuple(ends)), self.thread_body(code, analysis, axes), (), self.step.place
        )
        code.add(first, once)
        code.add((*self.positions(code, axes), guarded), indices)
        code.add(last, once)
        loops = dict.fromkeys(once, ()) | work_loops(axes)
        return in_order(self.on_threads(name, code, axes), [*code.nestings, indices], loops)


def block_axes(axes: list[Axis], schedule: Schedule) -> list[int]:
    """Which of x, y and z counts each loop's blocks."""
    order = sorted(axes, key=lambda axis: axis.spread.loop == schedule.longest)[::-1]
    return [order.index(axis) for axis in axes]


def work_loops(axes: list[Axis]) -> dict[str, tuple[str, ...]]:
    return {axis.index: (axis.work,) * (axis.spread.work > 1) for axis in axes}


def in_order(unit: Any, nestings: list[tuple[str, ...]], split: dict[str, tuple[str, ...]]) -> Any:
    """Loops nest as they did in Python. `split` has what has become of some of them."""
    orders = {tuple(x for loop in each for x in split.get(loop, (loop,))) for each in nestings}
    return unit.with_kernel(unit.default_entrypoint.copy(loop_priority=frozenset(orders)))
