"""Read a `forall`: which loop follows which axis, what it reduces, and which rows it touches."""

import ast
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import islpy as isl
import numpy as np
import pymbolic.primitives as p

from ...aspects.weaver import RefusedError
from ...aspects.weaver.accesses import Iterations, accesses
from ...aspects.weaver.dependence import analyse
from ...aspects.weaver.reader import read_step
from ...aspects.weaver.steps import Assign, Block, Loop, Parameter, Step, assigned, walk
from .distribution import NO_ROWS

# No name in a step starts with a capital, so these are free.
START, STOP = "Start", "Stop"


def integer(name: str) -> Parameter:
    return Parameter(name, name, np.dtype(np.int32))


def _narrowed(block: Block, name: str) -> Block:
    """With the loop of this name running from START to STOP."""

    def narrow(loop: Loop) -> Loop:
        if loop.name == name:
            return replace(loop, start=p.Variable(START), stop=p.Variable(STOP))
        return replace(loop, body=_narrowed(loop.body, name))

    return tuple(narrow(each) if isinstance(each, Loop) else each for each in block)


def _index(node: ast.expr) -> tuple[str, int]:
    match node:
        case ast.Name(label):
            return label, 0
        case ast.BinOp(ast.Name(label), ast.Add() | ast.Sub() as op, ast.Constant(int(offset))):
            return label, offset if isinstance(op, ast.Add) else -offset
    raise SyntaxError


def _parsed(affinity: str) -> tuple[str, list[tuple[str, int]]]:
    match ast.parse(affinity.strip(), mode="eval").body:
        case ast.Subscript(ast.Name(array), ast.Tuple([_, *_] as indices)):
            return array, list(map(_index, indices))
        case ast.Subscript(ast.Name(array), index):
            return array, [_index(index)]
    raise SyntaxError


class Affinity:
    def __init__(self, function: Callable[..., None], expression: str) -> None:
        self.whole = whole = read_step(function)
        self.analysis = analyse(whole)
        try:
            array, indices = _parsed(expression)
        except SyntaxError:
            form = "an element such as `a[i + 1, j]`"
            raise self.refusal(f"the affinity `{expression}` is not {form}") from None
        places = {grid.label: n for n, grid in enumerate(whole.parameters) if grid.extents}
        if array not in places or len(indices) > len(whole.parameters[places[array]].extents):
            raise self.refusal(f"the affinity `{expression}` is no element of an argument")
        self.place, self.offset = places[array], indices[0][1]
        self.loops = [self._loop(label) for label, _ in indices]
        """One for each of the array's leading axes. The first is cut among the ranks."""
        if len({loop.name for loop in self.loops}) < len(self.loops):
            raise self.refusal(f"the affinity `{expression}` names a loop twice")
        self.step: Step = replace(
            whole,
            parameters=[*whole.parameters, integer(START), integer(STOP)],
            body=_narrowed(whole.body, self.loops[0].name),
        )

    def refusal(self, reason: str) -> RefusedError:
        return RefusedError(self.whole.place, f"in the forall {self.whole.title}, {reason}")

    def _loop(self, label: str) -> Loop:
        for loop in self.analysis.nest:
            if loop.label == label:
                if reason := self.analysis.obstacles.get(loop.name):
                    raise self.refusal(f"the loop over `{label}` cannot be parallel: {reason}")
                return loop
        raise self.refusal(f"`{label}` is not one of the outermost loops, with bounds known")

    def reduction(self, grid: Parameter) -> str:
        """The operation that joins the ranks' values of an array that each has whole."""
        analysis = self.analysis
        stores = [each for each in accesses(self.whole.body) if each.is_write]
        if grid.extents == (1,) and sum(each.grid == grid.name for each in stores) == 1:
            for statement in analysis.after:
                if isinstance(statement, Assign) and assigned((statement,)) == {grid.name}:
                    name = getattr(statement.value, "child", statement.value)  # within a cast
                    if isinstance(name, p.Variable) and self._is_partial(name):
                        return analysis.reductions[name.name]
        raise self.refusal(
            f"every rank has all of `{grid.label}`, so it can only be one element, which takes a "
            "minimum, a maximum or a sum from 0 as it stands after the loops"
        )

    def _is_partial(self, variable: p.Variable) -> bool:
        analysis, name = self.analysis, variable.name
        before = (each for each in walk(analysis.before) if isinstance(each, Assign))
        firsts = [each.value for each in before if each.target == variable]
        operation = analysis.reductions.get(name)
        if operation is None or name in assigned(analysis.after):
            return False
        return operation != "+" or all(first == 0 for first in firsts)

    def touched(self, grid: str, writes: bool) -> Callable[[Mapping[str, Any], int], range]:
        """Gives the rows of a grid that are read or written, from a call's numbers and its rows."""
        sets = []
        for access in accesses(self.step.body):
            if (access.grid, access.is_write) == (grid, writes):
                iterations = Iterations(self.step, access)
                if (row := iterations.affine(access.index[0])) is None:  # it may be any
                    rows = isl.Map.from_domain_and_range(iterations.set, isl.Set("{[row]}"))
                else:
                    rows = isl.Map.from_pw_aff(row).intersect_domain(iterations.set)
                sets.append(rows.range())

        def rows_of(numbers: Mapping[str, Any], count: int) -> range:
            found = [rows for each in sets if not (rows := _fixed(each, numbers, count)).is_empty()]
            starts = [each.dim_min_val(0).to_python() for each in found]
            stops = [each.dim_max_val(0).to_python() + 1 for each in found]
            return range(min(starts), max(stops)) if found else NO_ROWS

        return rows_of


def _fixed(rows: isl.Set, numbers: Mapping[str, Any], count: int) -> isl.Set:
    for position, name in enumerate(rows.get_var_names(isl.dim_type.param)):
        rows = rows.fix_val(isl.dim_type.param, position, isl.Val(int(numbers[str(name)])))
    rows = rows.lower_bound_val(isl.dim_type.set, 0, isl.Val(0))
    return rows.upper_bound_val(isl.dim_type.set, 0, isl.Val(count - 1))
