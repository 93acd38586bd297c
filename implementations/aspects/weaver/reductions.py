"""A reduction over parallel loops: each block leaves a partial result, and one block joins them.

The order is fixed, so a result is the same from one run to the next.
"""

from dataclasses import replace
from math import prod
from typing import Any

import pymbolic.primitives as p

from .dependence import Analysis
from .lowering import Axis, Lowering
from .schedule import Spread
from .steps import Assign, Block, Branch, Expression, Loop
from .values import call

LAST_BLOCK = 256  # threads


def _flat(positions: list[str], extents: list[Expression]) -> Expression:
    flat: Expression = p.Variable(positions[0])
    for position, extent in zip(positions[1:], extents[1:], strict=True):
        flat = flat * extent + p.Variable(position)
    return flat


class Reduction:
    def __init__(self, lowering: Lowering, analysis: Analysis, axes: list[Axis]) -> None:
        self.lowering, self.analysis, self.axes = lowering, analysis, axes
        self.place, self.types = lowering.step.place, lowering.step.variables
        self.partials = {name: lowering.fresh(f"{name}_by_block") for name in analysis.reductions}
        lowering.partials |= {array: self.types[name] for name, array in self.partials.items()}
        self.blocks = lowering.argument("blocks", prod(axis.blocks for axis in axes))
        self.lanes = Loop(lowering.fresh("lane"), "", 0, LAST_BLOCK, (), self.place)
        self.last_axis = lowering.axis(self.lanes, Spread(self.lanes.name, LAST_BLOCK))

    def _joined(self, arrays: dict[str, str], at: Expression) -> Block:
        updates = []
        for name, operation in self.analysis.reductions.items():
            pair = p.Variable(name), p.Variable(arrays[name])[at,]
            if operation != "+" and self.types[name].kind == "f":
                value = call(f"f{operation}", *pair)
            else:
                value = {"+": p.Sum, "min": p.Min, "max": p.Max}[operation](pair)
            updates.append(Assign(pair[0], value, self.place))
        return tuple(updates)

    def _cleared(self) -> Block:
        """A sum's first value must count once. A minimum's may count any number of times."""
        sums = [name for name, operation in self.analysis.reductions.items() if operation == "+"]
        return tuple(Assign(p.Variable(name), 0, self.place) for name in sums)

    def _kernel(
        self, name: str, analysis: Analysis, axes: list[Axis], first: Block, then: Block
    ) -> Any:
        """The first thread of each block joins all its threads' results, and does `then`."""
        lowering, sides = self.lowering, [axis.spread.threads for axis in axes]
        thread, other = _flat([axis.thread for axis in axes], sides), lowering.fresh("other")
        shared = {each: lowering.fresh(f"{each}_by_thread") for each in self.partials}
        stores = (
            Assign(p.Variable(v)[thread,], p.Variable(k), self.place) for k, v in shared.items()
        )
        join = Loop(other, "", 1, prod(sides), self._joined(shared, p.Variable(other)), self.place)
        last: Block = (*stores, Branch(thread.eq(0), (join, *then), (), self.place))
        arrays = {array: self.types[each] for each, array in shared.items()}
        return lowering.for_threads(name, analysis, axes, first, last, arrays)

    def by_block(self, name: str) -> Any:
        block = _flat([axis.block for axis in self.axes], [axis.blocks for axis in self.axes])
        stores = (
            Assign(p.Variable(v)[block,], p.Variable(k), self.place)
            for k, v in self.partials.items()
        )
        first = self.analysis.before + self._cleared()
        return self._kernel(name, self.analysis, self.axes, first, tuple(stores))

    def of_blocks(self, name: str) -> Any:
        """It also does what follows the loops."""
        lane, turn = p.Variable(self.lanes.name), p.Variable(self.lowering.fresh("turn"))
        turns = (self.blocks + (LAST_BLOCK - 1) - lane) // LAST_BLOCK
        body = Loop(
            turn.name,
            "",
            0,
            turns,
            self._joined(self.partials, turn * LAST_BLOCK + lane),
            self.place,
        )
        analysis = replace(self.analysis, nest=(self.lanes,), body=(body,))
        others = Branch(p.Variable(self.last_axis.thread).ne(0), self._cleared(), (), self.place)
        self.lowering.schedule = replace(self.lowering.schedule, private=())
        return self._kernel(
            name, analysis, [self.last_axis], (*analysis.before, others), analysis.after
        )
