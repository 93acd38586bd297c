"""A core program made parallel with no aspects: by dependence analysis, and then by tuning."""

import math
from collections.abc import Sequence
from dataclasses import astuple, replace
from functools import partial, wraps
from typing import Any, NamedTuple

import numpy as np

from .calls import Call
from .devices import Device
from .generation import store
from .grids import Grid
from .language import Program
from .schedule import SHORT_LOOP, Spread
from .tuning import Trial
from .weaving import STAY, Core, advise, subclass

# Elements in a grid, without its fixed axes. Below this, a time says little about the tiles.
WORTH_TUNING = {True: 2**22, False: 2**20}  # by whether the device is a GPU
Settings = dict[str, tuple[list[tuple[str, int, int]], dict[str, tuple[int, ...]]]]


class Sample(NamedTuple):
    arrays: list[np.ndarray]
    forms: list[Any]
    numbers: list[Any]
    planes: dict[str, tuple[int, ...]]
    """The other layout, for grids with a short last axis: a plane for each place along it."""


class Tuner:
    """Watches a program's runs until one is large, tunes on that, and remembers for the device."""

    def __init__(self, calls: dict[str, Call], device: Device, least: int) -> None:
        self.calls, self._least = calls, least
        self._key = device.name, device.language, tuple(call.step.digest for call in calls.values())
        self._samples: dict[str, Sample] = {}
        self._made: list[Grid] = []
        self.settings: Settings | None = None
        self._use(store("tunings").get(self._key))

    def _use(self, settings: Settings | None) -> None:
        self.settings = settings
        for name, call in self.calls.items():
            call.watcher = None if settings else partial(self._watch, name)
            if settings and name in settings:
                tiles, orders = settings[name]
                spread = tuple(Spread(*each) for each in tiles)
                call.use(replace(call.woven.schedule, spread=spread, orders=orders))

    def _watch(self, name: str, grids: list[Grid], numbers: list[Any]) -> None:
        call = self.calls[name]
        sizes = [
            math.prod(
                n for n, e in zip(grid.shape, each.extents, strict=False) if isinstance(e, str)
            )
            for grid, each in zip(grids, call.step.grids.values(), strict=True)
        ]
        if (
            max(sizes) < self._least
            or not min(sizes)
            or not call.schedule.spread
            or name in self._samples
        ):
            return
        self._made += [grid for grid in grids if grid.host is None and grid.there is None]
        planes = {
            label: (len(each.extents) - 1, *range(len(each.extents) - 1))
            for (label, each), grid in zip(call.step.grids.items(), grids, strict=True)
            if any(grid is made for made in self._made)
            and each.extents[1:]
            and each.extents[-1] in range(2, SHORT_LOOP + 1)
        }
        forms = [(grid.shape, grid.dtype, grid.order) for grid in grids]
        self._samples[name] = Sample([grid.copy() for grid in grids], forms, numbers, planes)

    def _try(self, name: str, orders: dict[str, tuple[int, ...]]) -> tuple[float, Any]:
        call, (arrays, forms, numbers, _) = self.calls[name], self._samples[name]
        pairs = zip(call.step.grids, forms, strict=True)
        forms = [(shape, dtype, orders.get(grid, order)) for grid, (shape, dtype, order) in pairs]
        time, spread = Trial(call, arrays, forms, numbers).best()
        return time, (list(map(astuple, spread)), orders)

    def tune(self) -> None:
        """A layout is judged by all the steps that share it, each with its own best tiles."""
        if not self._samples:
            return
        plain = {name: self._try(name, {}) for name in self._samples}
        planar = {name: self._try(name, x.planes) for name, x in self._samples.items() if x.planes}
        best = min(plain, plain | planar, key=lambda tried: sum(x for x, _ in tried.values()))
        self._samples, self._made = {}, []
        store("tunings")[self._key] = settings = {name: found for name, (_, found) in best.items()}
        self._use(settings)


def _tuned(program: type[Core], calls: dict[str, Call], device: Device, least: int) -> type[Core]:
    made: Any = subclass(program, calls, device)
    if not hasattr(program, "run"):
        return made
    made.tuner = tuner = Tuner(calls, device, least)
    untuned = made.run

    @wraps(untuned)
    def run(self: Program, *inputs: Any, **named: Any) -> Any:
        result = untuned(self, *inputs, **named)
        tuner.tune()
        return result

    made.run = run
    return made


def parallelise(
    programs: Sequence[type[Core]], device: Device, tune_from: int | None = None
) -> list[type[Core]]:
    """Each program is tuned at the end of its first `run` on a grid of `tune_from` elements."""
    least = WORTH_TUNING[device.is_gpu] if tune_from is None else tune_from
    return [
        _tuned(program, {name: Call(each, device) for name, each in steps.items()}, device, least)
        for program, steps in zip(
            programs, advise(programs, [[STAY]], device.language), strict=True
        )
    ]
