"""Weaving: a subclass of the core program, in which each step runs on a device."""

import ast
import inspect
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, TypeVar

import numpy as np

from .advice import Aspect, Pointcut, Resident
from .calls import Call
from .devices import Device
from .generation import generate
from .grids import Grid
from .language import Program
from .matching import Woven, advised, matches, require_matches
from .reader import read_step
from .refusal import Place, RefusedError
from .scopes import parsed
from .steps import Step
from .targets import TARGETS

Core = TypeVar("Core", bound=Program)
STAY = Resident(Pointcut())


def _is_step(method: Callable[..., Any]) -> bool:
    nodes = list(ast.walk(parsed(method)))
    return any(isinstance(node, ast.For | ast.While) for node in nodes) and any(
        isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store) for node in nodes
    )


def steps_of(program: type) -> dict[str, Step]:
    """By the method's name. `run` is never a step: it is the host's part."""
    methods = {
        name: method
        for name, method in inspect.getmembers(program, inspect.isfunction)
        if name != "run" and not name.startswith("__") and not hasattr(Program, name)
    }
    steps = {
        name: read_step(method, program) for name, method in methods.items() if _is_step(method)
    }
    if not steps:
        place = Place(inspect.getfile(program), inspect.getsourcelines(program)[1])
        reason = "a method other than `run` that loops over grids and assigns to their elements"
        raise RefusedError(place, f"{program.__name__} has no step, which is {reason}")
    return steps


def advise(
    programs: Sequence[type[Program]], aspects: Sequence[Aspect], language: str
) -> list[dict[str, Woven]]:
    """Each piece of advice must match in one of the programs."""
    if language not in TARGETS:
        raise ValueError(f"the language is one of {', '.join(TARGETS)}, not {language!r}")
    advice, steps = [each for aspect in aspects for each in aspect], list(map(steps_of, programs))
    require_matches(advice, [step for own in steps for step in own.values()])
    return [{name: advised(step, advice, language) for name, step in own.items()} for own in steps]


def _method(original: Callable[..., Any], call: Call) -> Callable[..., None]:
    attributes = [each.label for each in call.step.parameters if each.of_self]
    signature, count = inspect.signature(original), len(call.step.parameters) - len(attributes)

    @wraps(original)
    def method(self: Program, *values: Any, **named: Any) -> None:
        if named or len(values) != count:
            bound = signature.bind(self, *values, **named)
            bound.apply_defaults()
            values = bound.args[1:]
        call(*values, *[getattr(self, name) for name in attributes])

    return method


def subclass(program: type[Core], calls: dict[str, Call], device: Device) -> type[Core]:
    def inverse_fft(_: Program, rows: Any) -> None:
        if not isinstance(rows, Grid) or (rows.dtype, len(rows.shape)) != (np.complex64, 2):
            raise TypeError("`inverse_fft` takes a complex64 grid of rows, from `empty` or `array`")
        if rows.order:
            rows.leave_device()
        stays = rows.there is not None
        device.inverse_fft(rows.send())
        rows.host = None
        if not stays:
            rows.leave_device()

    members = {name: _method(getattr(program, name), call) for name, call in calls.items()} | {
        "empty": lambda _, shape, dtype: Grid(device, shape, dtype),
        "array": lambda _, values: Grid.on_host(device, np.array(values)),
        "inverse_fft": inverse_fft,
    }
    return type(program.__name__, (program,), members)


def weave(
    programs: Sequence[type[Core]], aspects: Sequence[Aspect], device: Device
) -> list[type[Core]]:
    """The programs, with the aspects woven in. A step is compiled when it is first called."""
    return [
        subclass(program, {name: Call(each, device) for name, each in steps.items()}, device)
        for program, steps in zip(programs, advise(programs, aspects, device.language), strict=True)
    ]


def sources(
    programs: Sequence[type[Program]], aspects: Sequence[Aspect], language: str, only: str = "*"
) -> dict[str, str]:
    """The code that `weave` would compile for each step, by `Class.method`."""
    steps = (each for own in advise(programs, aspects, language) for each in own.values())
    return {
        x.step.title: generate(x.step, x.schedule, language).text
        for x in steps
        if matches(only, x.step.title)
    }


def kernel(function: Callable[..., None], device: Device, aspect: Aspect = ()) -> Call:
    """One plain function as a step, whose grids stay on the device."""
    step = read_step(function)
    require_matches(aspect, [step])
    return Call(advised(step, [STAY, *aspect], device.language), device)
