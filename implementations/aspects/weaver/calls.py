"""Calling a woven step: what depends only on shapes and scalars is worked out once."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from pymbolic import evaluate

from .bounds import Bounds
from .devices import MOST_BLOCKS, Device, Launch
from .generation import Source, generate
from .grids import Grid, Order
from .matching import Woven
from .refusal import RefusedError
from .schedule import Schedule
from .steps import Parameter

PLANS = 64  # kept for each step
Form = tuple[tuple[int, ...], np.dtype, Order]


class Plan(NamedTuple):
    launches: list[Launch]
    partials: list[tuple[tuple[int], np.dtype]]


def blocks_of(source: Source, scalars: dict[str, Any]) -> list[tuple[int, ...]]:
    return [tuple(max(evaluate(x, scalars), 0) for x in kernel.blocks) for kernel in source.kernels]


def with_derived(source: Source, scalars: dict[str, Any]) -> dict[str, Any]:
    known = dict(scalars)
    for name, formula in source.derived.items():
        known[name] = evaluate(formula, known)
    return known


class Call:
    """Takes the values of a step's parameters, in order: grids, NumPy arrays and numbers."""

    def __init__(self, woven: Woven, device: Device) -> None:
        self.woven, self.device, self.step = woven, device, woven.step
        places = list(enumerate(self.step.parameters))
        self._grids = [place for place, each in places if each.extents]
        self._numbers = [place for place, each in places if not each.extents]
        names, written = list(self.step.grids), self.step.written
        self._written = [number for number, name in enumerate(names) if name in written]
        self._leaving = [number for number, name in enumerate(names) if name not in woven.resident]
        self._fetched = [n for n in self._written if woven.resident.get(names[n]) == "at once"]
        self.watcher: Callable[[list[Grid], list[Any]], None] | None = None
        """Is shown each call's grids and numbers, before the call."""
        self.use(woven.schedule)

    def use(self, schedule: Schedule) -> None:
        self.schedule = schedule
        self._orders = [schedule.orders.get(name) for name in self.step.grids]
        self._plan = lru_cache(PLANS)(self._make_plan)

    @cached_property
    def _bounds(self) -> Bounds:
        return Bounds(self.step)

    def _refuse(self, reason: str) -> RefusedError:
        return RefusedError(self.step.place, f"in a call of {self.step.title}, {reason}")

    def _number(self, parameter: Parameter, value: Any) -> int | float:
        try:
            number = float(value) if parameter.dtype.kind == "f" else operator.index(value)
            parameter.dtype.type(number)
        except (TypeError, OverflowError):
            raise self._refuse(
                f"`{parameter.label}` is {value!r}, which is no {parameter.dtype}"
            ) from None
        return number

    def scalars(self, forms: Sequence[Form], numbers: Sequence[Any]) -> dict[str, Any]:
        known: dict[str, Any] = {}
        for grid, (shape, dtype, _) in zip(self.step.grids.values(), forms, strict=True):
            pairs = zip(grid.extents, shape, strict=False)
            known = {extent: size for extent, size in pairs if isinstance(extent, str)} | known
            expected = tuple(known.get(str(extent), extent) for extent in grid.extents)
            if (dtype, shape) != (grid.dtype, expected):
                raise self._refuse(
                    f"`{grid.label}` is {dtype} {shape}, and must be {grid.dtype} {expected}"
                )
            if math.prod(shape) >= 2**31:
                raise self._refuse(f"`{grid.label}` has more elements than an int can count")
        for place, value in zip(self._numbers, numbers, strict=True):
            known[self.step.parameters[place].name] = self._number(
                self.step.parameters[place], value
            )
        return {name: known[name] for name in self.step.scalars}

    def typed(self, known: dict[str, Any]) -> tuple[np.generic, ...]:
        types = self.step.scalars
        return tuple(types.get(name, np.dtype(np.int32)).type(x) for name, x in known.items())

    def fitted(
        self, schedule: Schedule, forms: Sequence[Form], scalars: dict[str, Any]
    ) -> Schedule:
        """The schedule for one call, whose grids may be too large for it, or laid out already."""
        grids = dict(zip(self.step.grids, forms, strict=True))
        sizes = {
            name: math.prod(shape) * dtype.itemsize for name, (shape, dtype, _) in grids.items()
        }
        loops = {loop.name: loop for loop in self.step.loops}

        def turns(name: str) -> int:
            start, stop = evaluate(
                self.step.expanded((loops[name].start, loops[name].stop)), scalars
            )
            return stop - start

        many = (x.loop for x in schedule.spread[:-1] if turns(x.loop) > MOST_BLOCKS * x.tile)
        return replace(
            schedule,
            shared=schedule.shared if schedule.shared and turns(schedule.shared.loop) > 0 else None,
            constant=tuple(x for x in schedule.constant if 0 < sizes[x] <= schedule.constant_bytes),
            orders={name: order for name, (_, _, order) in grids.items() if order},
            longest=next(many, None) if self.device.is_gpu else None,
        )

    def _make_plan(self, forms: tuple[Form, ...], numbers: tuple[Any, ...], *_zeros: str) -> Plan:
        """The zeros, written out, are for the cache alone: to it 0.0 and -0.0 are equal."""
        scalars = self.scalars(forms, numbers)
        self._bounds.check(scalars)
        schedule = self.fitted(self.schedule, forms, scalars)
        source = generate(self.step, schedule, self.device.language)
        known = with_derived(source, scalars)
        blocks, values = blocks_of(source, known), self.typed(known)
        constants = {n: name for n, name in enumerate(self.step.grids) if name in schedule.constant}
        launches = [
            self.device.launcher(
                source.text, kernel.name, counts, kernel.threads, values, constants
            )
            for kernel, counts in zip(source.kernels, blocks, strict=True)
            if all(counts)
        ]
        return Plan(
            launches, [((math.prod(blocks[0]),), each) for each in source.partials.values()]
        )

    def _grid(self, place: int, values: Sequence[Any]) -> Grid:
        array, parameter = values[place], self.step.parameters[place]
        if type(array) is Grid and array.device is self.device:
            return array
        if not isinstance(array, np.ndarray):
            kind = "another device's" if type(array) is Grid else f"a {type(array).__name__}"
            raise self._refuse(f"`{parameter.label}` is {kind}, and must be an array or a grid")
        others = (x for n, x in enumerate(values) if n != place and isinstance(x, np.ndarray))
        if parameter.name in self.step.written and any(np.shares_memory(array, x) for x in others):
            raise self._refuse(f"`{parameter.label}` is written, and overlaps another grid")
        return Grid.on_host(self.device, array)

    def __call__(self, *values: Any) -> None:
        grids = [self._grid(place, values) for place in self._grids]
        numbers = [values[place] for place in self._numbers]
        if self.watcher:
            self.watcher(grids, numbers)
        arrays = [grid.send(order) for grid, order in zip(grids, self._orders, strict=True)]
        launches, partials = self._plan(
            tuple([(grid.shape, grid.dtype, grid.order) for grid in grids]),
            tuple(numbers),
            *[str(number) for number in numbers if number == 0],
        )
        for number in self._written:
            if list(map(id, grids)).count(id(grids[number])) > 1:
                label = self.step.parameters[self._grids[number]].label
                raise self._refuse(f"`{label}` is written, and overlaps another grid")
        arrays += [self.device.empty(*each) for each in partials]
        for launch in launches:
            launch(arrays)
        for number in self._written:
            grid, given = grids[number], values[self._grids[number]]
            grid.host = None
            if grid is not given:  # NumPy's own array, which cannot wait to be asked
                given[...] = grid.fetch()
        for number in self._fetched:
            grids[number].fetch()
        for number in self._leaving:
            grids[number].leave_device()
