"""Which of a step's loops can run in parallel, and why the others cannot."""

from dataclasses import dataclass
from itertools import product

import islpy as isl
import pymbolic.primitives as p

from .accesses import Access, Iterations, accesses
from .steps import (
    Assign,
    Block,
    Branch,
    Loop,
    Statement,
    Step,
    assigned,
    inputs,
    is_formula,
    names,
    read,
    walk,
)


@dataclass(frozen=True)
class Analysis:
    """A step is `before`, then the loops of `nest` around `body`, then `after`."""

    before: Block
    nest: tuple[Loop, ...]
    body: Block
    after: Block
    reductions: dict[str, str]
    """The variables that the nest accumulates, each with `+`, `min` or `max`."""
    obstacles: dict[str, str]
    """Why a loop cannot be parallel. The loops that have no entry can."""

    @property
    def parallel(self) -> list[Loop]:
        return [loop for loop in self.nest if loop.name not in self.obstacles]


def _exposed(block: Block, defined: set[str]) -> set[str]:
    """The names that the block may read before it assigns them. Adds to `defined`."""
    found: set[str] = set()
    for statement in block:
        found |= names(*inputs(statement)) - defined
        if isinstance(statement, Loop):
            found |= _exposed(statement.body, set(defined))
        elif isinstance(statement, Branch):
            then, otherwise = set(defined), set(defined)
            found |= _exposed(statement.then, then) | _exposed(statement.otherwise, otherwise)
            defined |= then & otherwise
        elif isinstance(statement.target, p.Variable):
            defined.add(statement.target.name)
    return found


def _update(statement: Statement, name: str) -> str | None:
    """The operation, if the statement is `name = name (+) something else`."""
    variable = p.Variable(name)
    if not isinstance(statement, Assign) or statement.target != variable:
        return None
    match statement.value:
        case p.Sum(pair):
            operation = "+"
        case p.Min(pair) | p.Call(p.Variable("fmin"), pair):
            operation = "min"
        case p.Max(pair) | p.Call(p.Variable("fmax"), pair):
            operation = "max"
        case _:
            return None
    others = [each for each in pair if each != variable]
    return operation if len(others) == 1 and name not in names(*others) else None


def _carried(step: Step, body: Block, later: set[str]) -> dict[str, str | None]:
    """The variables that outlive one turn of `body`, each with its operation if it is reduced."""
    carried = {}
    for name in sorted(assigned(body) & set(step.variables) & (_exposed(body, set()) | later)):
        operations = {
            _update(each, name)
            for each in walk(body)
            if name in names(*inputs(each))
            or (isinstance(each, Assign) and each.target == p.Variable(name))
        }
        carried[name] = operations.pop() if len(operations) == 1 else None
    return carried


def _may_collide(step: Step, loop: Loop, write: Access, other: Access) -> bool:
    """Whether two different turns of the loop may touch one element."""
    first, second = Iterations(step, write), Iterations(step, other)
    pairs = isl.Map.from_domain_and_range(first.set, second.set)

    def equal(x: isl.PwAff, y: isl.PwAff) -> isl.Map:
        return isl.Map.from_pw_aff(x).apply_range(isl.Map.from_pw_aff(y).reverse())

    for x, y in zip(map(first.affine, write.index), map(second.affine, other.index), strict=True):
        if x is not None and y is not None:
            pairs &= equal(x, y)
    turn = first.affine(p.Variable(loop.name))
    return not pairs.is_subset(equal(turn, turn))


def _dependence(step: Step, loop: Loop, within: Loop) -> str | None:
    used = [each for each in accesses(step.body) if any(x is within for x in each.loops)]
    for write, other in product([each for each in used if each.is_write], used):
        if write.grid == other.grid and _may_collide(step, loop, write, other):
            return (
                f"one turn writes an element of `{step.grids[write.grid].label}` "
                f"(line {write.place.line}) that another may "
                f"{'write' if other.is_write else 'read'} (line {other.place.line})"
            )
    return None


def is_uniform(step: Step, loop: Loop) -> bool:
    ends = step.expanded((loop.start, loop.stop))
    return all(map(is_formula, ends)) and names(*ends) <= set(step.scalars)


def _nest(step: Step, outer: Loop) -> tuple[tuple[Loop, ...], Block]:
    """The loops that are wrapped around each other, and their body.

    Assignments between two of them move inside, where they give the same values at each turn.
    """
    nest, moved = [outer], tuple[Statement, ...]()
    later = read(step.body[step.body.index(outer) + 1 :])
    while isinstance(inner := nest[-1].body[-1], Loop) and is_uniform(step, inner):
        between = moved + nest[-1].body[:-1]
        if (
            any(isinstance(each, Loop) for each in walk(between))
            or (assigned(between) | read(between)) & (assigned(inner.body) | step.written)
            or assigned(between) & (_exposed(between, set()) | later)
        ):
            break
        nest, moved = [*nest, inner], between
    return tuple(nest), moved + nest[-1].body


def _inner_obstacle(step: Step, loop: Loop) -> str:
    carried = _carried(step, loop.body, set())
    if chained := [name for name, operation in carried.items() if not operation]:
        return f"each turn needs the `{chained[0]}` that the last one left"
    if carried:
        return f"it is a reduction into `{'`, `'.join(carried)}`, which one thread does in order"
    return _dependence(step, loop, loop) or (
        "it is not part of the step's first nest of loops, whose bounds the call must fix"
    )


def analyse(step: Step) -> Analysis:
    outer = next((each for each in step.body if isinstance(each, Loop)), None)
    nest, body = _nest(step, outer) if outer and is_uniform(step, outer) else ((), ())
    obstacles = {loop.name: _inner_obstacle(step, loop) for loop in step.loops if loop not in nest}
    if not nest:
        return Analysis(step.body, (), (), (), {}, obstacles)
    position = step.body.index(nest[0])
    before, after = step.body[:position], step.body[position + 1 :]
    carried = _carried(step, body, _exposed(after, set()))
    shared = None
    if chained := [name for name, operation in carried.items() if not operation]:
        shared = f"`{chained[0]}` carries a value out of each turn, and is not a reduction"
    elif early := sorted((assigned(before) | read(before)) & step.written):
        shared = f"`{step.grids[early[0]].label}` is used before the loop, and changed by the step"
    for loop in nest:
        if reason := shared or _dependence(step, loop, nest[0]):
            obstacles[loop.name] = reason
    reductions = {name: operation for name, operation in carried.items() if operation}
    return Analysis(before, nest, body, after, reductions, obstacles)
