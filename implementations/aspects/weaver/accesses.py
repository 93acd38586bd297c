"""Each use of a grid's element, and the iterations that make it, as isl's integer sets."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import islpy as isl
import numpy as np
import pymbolic.primitives as p
from loopy.diagnostic import ExpressionToAffineConversionError
from loopy.symbolic import WalkMapper, guarded_pwaff_from_expr

from .refusal import Place
from .steps import Assign, Block, Branch, Expression, Loop, Step, inputs, is_formula, names

RELATIONS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}


@dataclass(frozen=True)
class Access:
    element: p.Subscript
    is_write: bool
    loops: tuple[Loop, ...]
    guards: tuple[Expression, ...]
    place: Place

    @property
    def grid(self) -> str:
        return self.element.aggregate.name

    @property
    def index(self) -> tuple[Expression, ...]:
        return self.element.index


class _Elements(WalkMapper):
    """Finds the elements in an expression, each with the conditions under which it is read."""

    def __init__(self) -> None:
        super().__init__()
        self.found: list[tuple[p.Subscript, tuple[Expression, ...]]] = []

    def map_subscript(self, expr: p.Subscript, guards: tuple[Expression, ...]) -> None:
        self.found.append((expr, guards))
        self.rec(expr.index, guards)

    def map_if(self, expr: p.If, guards: tuple[Expression, ...]) -> None:
        self.rec(expr.condition, guards)
        self.rec(expr.then, (*guards, expr.condition))
        self.rec(expr.else_, (*guards, p.LogicalNot(expr.condition)))

    def map_logical_and(self, expr: p.LogicalAnd, guards: tuple[Expression, ...]) -> None:
        self.map_if(p.If(*expr.children, 0), guards)

    def map_logical_or(self, expr: p.LogicalOr, guards: tuple[Expression, ...]) -> None:
        self.map_if(p.If(expr.children[0], 1, expr.children[1]), guards)


def accesses(
    block: Block, loops: tuple[Loop, ...] = (), guards: tuple[Expression, ...] = ()
) -> Iterator[Access]:
    for statement in block:
        elements = _Elements()
        elements(inputs(statement), guards)
        for element, conditions in elements.found:
            yield Access(element, False, loops, conditions, statement.place)
        match statement:
            case Assign(p.Subscript() as element):
                yield Access(element, True, loops, guards, statement.place)
            case Branch(condition, then, otherwise):
                yield from accesses(then, loops, (*guards, condition))
                yield from accesses(otherwise, loops, (*guards, p.LogicalNot(condition)))
            case Loop():
                yield from accesses(statement.body, (*loops, statement), guards)


class Iterations:
    """The values of a step's loop variables at which an access happens, given its integers.

    What is not affine is left out, which makes the set too large, and not `exact`.
    """

    def __init__(self, step: Step, access: Access) -> None:
        self._step = step
        integers = [name for name, dtype in step.scalars.items() if dtype == np.int32]
        variables = [loop.name for loop in step.loops]
        self._known = {*integers, *variables}
        self.space = isl.Space.create_from_names(isl.DEFAULT_CONTEXT, variables, params=integers)
        conditions = list(access.guards)
        for loop in access.loops:
            variable = p.Variable(loop.name)
            conditions += [variable.ge(loop.start), variable.lt(loop.stop)]
        sets = list(map(self._where, conditions))
        self.exact = all(each is not None for each in sets)
        self.set = isl.Set.universe(self.space)
        for each in sets:
            self.set = self.set if each is None else self.set & each

    def affine(self, expression: Expression) -> Any:
        formula = self._step.expanded(expression)
        if not is_formula(formula) or not names(formula) <= self._known:
            return None
        try:
            return guarded_pwaff_from_expr(self.space, formula, frozenset())
        except ExpressionToAffineConversionError:
            return None

    def _where(self, condition: Expression) -> Any:
        match condition:
            case p.Comparison(left, sign, right):
                x, y = self.affine(left), self.affine(right)
                return None if x is None or y is None else getattr(x, f"{RELATIONS[sign]}_set")(y)
            case p.LogicalNot(child):
                return None if (x := self._where(child)) is None else x.complement()
            case p.LogicalAnd((left, right)) | p.LogicalOr((left, right)):
                x, y = self._where(left), self._where(right)
                if x is not None and y is not None:
                    return x & y if isinstance(condition, p.LogicalAnd) else x | y
        return None
