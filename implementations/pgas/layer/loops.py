"""`forall`: each rank forks its own iterations onto its device, through the project's weaver."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import pymbolic.primitives as p
from loopy.symbolic import SubstitutionMapper
from mpi4py import MPI
from pymbolic import evaluate

from ...aspects.weaver.accesses import accesses
from ...aspects.weaver.advice import Parallel, Pointcut, Resident
from ...aspects.weaver.calls import Call
from ...aspects.weaver.matching import advised
from ...aspects.weaver.steps import Parameter, Step, rewritten, root
from . import ranks
from .affinity import START, STOP, Affinity, integer
from .distribution import Distribution, Layout, Rows, hull, overlap
from .shared import Shared

OPERATIONS = {"+": MPI.SUM, "min": MPI.MIN, "max": MPI.MAX}
REDUCTION_WORK = 32  # rows for each thread, so that a block's own sum is a small part of its time
ARGUMENTS = (Shared, int, float, np.number)
PLANS = 64  # kept for each forall


class Plan(NamedTuple):
    """What follows from a call's shapes and numbers. An array is known by its argument's place."""

    call: Call
    extents: tuple[int, ...]
    """This rank's iterations, and then the rows of each split array."""
    split: tuple[int, ...]
    needs: list[tuple[int, Rows]]
    written: list[int]
    reduced: list[tuple[int, MPI.Op]]


def _on_slabs(step: Step, split: Sequence[int]) -> Step:
    """With each split array replaced by the rows that a rank holds, from a first one on."""
    parameters, firsts, totals = list(step.parameters), {}, []
    for place in split:
        grid = step.parameters[place]
        total, *others = grid.extents
        parameters[place] = replace(grid, extents=(f"Held_{grid.name}", *others))
        totals.append(integer(total if isinstance(total, str) else f"Rows_{grid.name}"))
        firsts[grid.name] = p.Variable(f"First_{grid.name}")

    def local(element: Any) -> Any:
        """An index may hold an element too."""
        if not isinstance(element, p.Subscript):
            return None
        row, *others = SubstitutionMapper(local)(element.index)
        first = firsts.get(root(element))
        return p.Subscript(element.aggregate, (row if first is None else row - first, *others))

    elements = {each.element: local(each.element) for each in accesses(step.body)}
    parameters += [*totals, *(integer(first.name) for first in firsts.values())]
    return replace(step, parameters=parameters, body=rewritten(step.body, elements))


class Forall:
    def __init__(self, function: Callable[..., None], affinity: str) -> None:
        self._function, self._expression = function, affinity
        self._plan, self._call = lru_cache(PLANS)(self._make_plan), cache(self._compile)

    @cached_property
    def _affinity(self) -> Affinity:
        return Affinity(self._function, self._expression)

    def _compile(self, split: tuple[int, ...], distribution: Distribution) -> Call:
        """On a GPU a loop is tiled as its axis is. A CPU's threads take whole rows."""
        affinity, tiles = self._affinity, list[Parallel]()
        sides = zip(affinity.loops, distribution.block, distribution.thread, strict=False)
        for loop, block, work in sides if ranks.device.is_gpu else ():
            longer = affinity.analysis.reductions and not tiles
            turns = max(work, REDUCTION_WORK) if longer else work
            tiles.append(Parallel(Pointcut(loops=loop.label), block // work, turns))
        step, advice = _on_slabs(affinity.step, split), [Resident(Pointcut()), *tiles]
        woven, by_axis = advised(step, advice, ranks.device.language), affinity.loops
        if tiles:  # neighbouring threads take neighbouring elements, however the loops nest
            names = [loop.name for loop in by_axis]
            spread = sorted(woven.schedule.spread, key=lambda each: names.index(each.loop))
            woven.schedule = replace(woven.schedule, spread=tuple(spread))
        return Call(woven, ranks.device)

    def _numbers(self, forms: Sequence[Any]) -> dict[str, Any]:
        affinity, known = self._affinity, {}
        if len(forms) != len(parameters := affinity.whole.parameters):
            raise affinity.refusal(f"{len(parameters)} arguments are needed, not {len(forms)}")
        for parameter, form in zip(parameters, forms, strict=True):
            if isinstance(form, Layout) != bool(parameter.extents):
                kind = "a shared array" if parameter.extents else "a number"
                raise affinity.refusal(f"`{parameter.label}` must be {kind}")
            if not parameter.extents:
                known[parameter.name] = form
                continue
            pairs = zip(parameter.extents, form.shape, strict=False)
            known = {extent: size for extent, size in pairs if isinstance(extent, str)} | known
            if (shape := tuple(known.get(str(e), e) for e in parameter.extents)) != form.shape:
                raise affinity.refusal(f"`{parameter.label}` is {form.shape}, and must be {shape}")
        return known

    def _touched(
        self, grid: Parameter, layout: Layout, calls: list[dict[str, Any]], writes: bool
    ) -> Rows:
        rows_of = self._affinity.touched(grid.name, writes)
        return tuple(rows_of(numbers, layout.shape[0]) for numbers in calls)

    def _make_plan(self, forms: tuple[Any, ...]) -> Plan:
        affinity, known = self._affinity, self._numbers(forms)
        step, loop, home = affinity.whole, affinity.loops[0], forms[affinity.place]
        if not home.is_split:
            raise affinity.refusal("the affinity names an array that every rank has whole")
        every = range(*evaluate(step.expanded((loop.start, loop.stop)), known))
        placed = [range(o.start - affinity.offset, o.stop - affinity.offset) for o in home.owned]
        turns = [overlap(every, each) for each in placed]
        if sum(map(len, turns)) < len(every):
            raise affinity.refusal(f"some turns of `{loop.label}` have no element to go with")
        calls = [known | {START: each.start, STOP: each.stop} for each in turns]
        split = tuple(n for n, f in enumerate(forms) if isinstance(f, Layout) and f.is_split)
        own = turns[ranks.world.rank]
        extents = own.start, own.stop, *(forms[place].shape[0] for place in split)
        plan = Plan(self._call(split, home.distribution), extents, split, [], [], [])
        for place, grid in enumerate(step.parameters):
            if place in split:
                self._plan_array(plan, place, forms[place], calls)
            elif grid.name in step.written:
                plan.reduced.append((place, OPERATIONS[affinity.reduction(grid)]))
        return plan

    def _plan_array(
        self, plan: Plan, place: int, layout: Layout, calls: list[dict[str, Any]]
    ) -> None:
        grid = self._affinity.whole.parameters[place]
        needed = self._touched(grid, layout, calls, writes=False)
        if _beyond(needed, layout.owned):
            plan.needs.append((place, needed))
        if grid.name in self._affinity.whole.written:
            if _beyond(self._touched(grid, layout, calls, writes=True), layout.owned):
                raise self._affinity.refusal(f"a rank may write another's rows of `{grid.label}`")
            plan.written.append(place)

    def __call__(self, *arguments: Any) -> None:
        if not all(isinstance(x, ARGUMENTS) for x in arguments):
            raise self._affinity.refusal("each argument must be a shared array or a number")
        plan = self._plan(tuple([x.layout if type(x) is Shared else x for x in arguments]))
        for place, rows in plan.needs:
            arguments[place].fetch(rows)
        plan.call(
            *[x.grid if type(x) is Shared else x for x in arguments],
            *plan.extents,
            *[arguments[place].held.start for place in plan.split],
        )
        for place in plan.written:
            arguments[place].written()
        for place, operation in plan.reduced:
            arguments[place].reduce(operation)


def _beyond(rows: Rows, owned: Rows) -> bool:
    return any(len(hull(some, own)) > len(own) for some, own in zip(rows, owned, strict=True))


def forall(affinity: str) -> Callable[[Callable[..., None]], Forall]:
    """Run a function's loops in parallel, each iteration where the element `affinity` lies."""
    return lambda function: Forall(function, affinity)
