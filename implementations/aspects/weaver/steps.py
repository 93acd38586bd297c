"""A step as the weaver holds it: loops, branches and assignments of real numbers.

Expressions are pymbolic's, as loopy's are. Every name is unique in its step, and valid in C.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pymbolic.primitives as p
from loopy.symbolic import SubstitutionMapper, get_dependencies
from loopy.tools import LoopyKeyBuilder

from .refusal import Place

Expression = Any


@dataclass(frozen=True)
class Assign:
    target: Expression
    value: Expression
    place: Place


@dataclass(frozen=True)
class Branch:
    condition: Expression
    then: "Block"
    otherwise: "Block"
    place: Place


@dataclass(frozen=True)
class Loop:
    name: str
    label: str
    """Its variable's name in Python, which pointcuts match."""
    start: Expression
    stop: Expression
    body: "Block"
    place: Place


Statement = Assign | Branch | Loop
Block = tuple[Statement, ...]


@dataclass(frozen=True)
class Parameter:
    """An argument, or an attribute of `self`. A grid has extents, each a name or a number."""

    name: str
    label: str
    dtype: np.dtype
    extents: tuple[str | int, ...] = ()
    of_self: bool = False


@dataclass
class Step:
    title: str
    """`Class.method`, which pointcuts match."""
    name: str
    place: Place
    parameters: list[Parameter] = field(default_factory=list)
    variables: dict[str, np.dtype] = field(default_factory=dict)
    definitions: dict[str, Expression] = field(default_factory=dict)
    """The variables that are integer formulae of parameters and loop variables."""
    body: Block = ()

    @property
    def grids(self) -> dict[str, Parameter]:
        return {each.name: each for each in self.parameters if each.extents}

    @property
    def scalars(self) -> dict[str, np.dtype]:
        """What a call fixes: the grids' extents, and the parameters that are numbers."""
        extents = [e for grid in self.grids.values() for e in grid.extents if isinstance(e, str)]
        numbers = {each.name: each.dtype for each in self.parameters if not each.extents}
        return dict.fromkeys(extents, np.dtype(np.int32)) | numbers

    @property
    def loops(self) -> list[Loop]:
        return [each for each in walk(self.body) if isinstance(each, Loop)]

    @property
    def written(self) -> set[str]:
        return assigned(self.body) & set(self.grids)

    @cached_property
    def digest(self) -> str:
        """Of all of it. Its `repr` will not do, since pymbolic's leaves out deep terms."""
        return LoopyKeyBuilder()(self)

    def expanded(self, expression: Expression) -> Expression:
        return substituted(expression, {p.Variable(k): v for k, v in self.definitions.items()})


def substituted(expression: Expression, values: dict[Expression, Expression]) -> Expression:
    return SubstitutionMapper(values.get)(expression)


def rewritten(block: Block, values: dict[Expression, Expression]) -> Block:
    def rewrite(statement: Statement) -> Statement:
        if isinstance(statement, Assign):
            target, value = substituted((statement.target, statement.value), values)
            return replace(statement, target=target, value=value)
        if isinstance(statement, Loop):
            start, stop = substituted((statement.start, statement.stop), values)
            return replace(
                statement, start=start, stop=stop, body=rewritten(statement.body, values)
            )
        then, otherwise = (
            rewritten(side, values) for side in (statement.then, statement.otherwise)
        )
        return Branch(substituted(statement.condition, values), then, otherwise, statement.place)

    return tuple(map(rewrite, block))


def names(*expressions: Expression) -> set[str]:
    return set(get_dependencies(expressions))


def is_formula(expression: Expression) -> bool:
    """Whether it is integer arithmetic on variables alone, which the host can do too."""
    if isinstance(expression, p.Sum | p.Product | p.Min | p.Max):
        return all(map(is_formula, expression.children))
    if isinstance(expression, p.FloorDiv | p.Remainder):
        return is_formula(expression.numerator) and is_formula(expression.denominator)
    return isinstance(expression, int | p.Variable)


def root(target: Expression) -> str:
    """The variable or grid that an assignment changes."""
    return target.name if isinstance(target, p.Variable) else target.aggregate.name


def walk(block: Block) -> Iterator[Statement]:
    for statement in block:
        yield statement
        if isinstance(statement, Loop):
            yield from walk(statement.body)
        elif isinstance(statement, Branch):
            yield from walk(statement.then + statement.otherwise)


def inputs(statement: Statement) -> tuple[Expression, ...]:
    """What the statement itself evaluates, without the statements inside it."""
    if isinstance(statement, Loop):
        return statement.start, statement.stop
    if isinstance(statement, Branch):
        return (statement.condition,)
    target = statement.target
    return statement.value, *(target.index if isinstance(target, p.Subscript) else ())


def assigned(block: Block) -> set[str]:
    return {root(each.target) for each in walk(block) if isinstance(each, Assign)}


def read(block: Block) -> set[str]:
    return names(*(expression for each in walk(block) for expression in inputs(each)))
