"""What aspects are written in. An aspect is a list of advice, in a file of its own."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from .refusal import Place


def _caller() -> Place:
    frame = sys._getframe(2)  # past this function and the dataclass's __init__
    return Place(frame.f_code.co_filename, frame.f_lineno)


@dataclass(frozen=True)
class Pointcut:
    """Shell patterns, with `|` between alternatives, for `Class.method`, loop and array names."""

    methods: str = "*"
    loops: str = "*"
    arrays: str = "*"


@dataclass(frozen=True)
class Advice:
    pointcut: Pointcut
    place: Place = field(default_factory=_caller, kw_only=True)


@dataclass(frozen=True)
class Parallel(Advice):
    """Cut the loops into tiles. A tile is a block of `threads`, each with `work` iterations."""

    threads: int
    work: int = 1


@dataclass(frozen=True)
class Shared(Advice):
    """Stage the arrays through a block's shared memory, for `tile` turns of the loop at a time."""

    tile: int


@dataclass(frozen=True)
class Constant(Advice):
    """Read the arrays from constant memory, in the calls in which they fit there."""


@dataclass(frozen=True)
class Private(Advice):
    """Keep a thread's own elements of the arrays in its registers."""


@dataclass(frozen=True)
class Layout(Advice):
    """Store the arrays' axes in this order on the device, slowest first."""

    order: tuple[int, ...]


@dataclass(frozen=True)
class Resident(Advice):
    """Leave the arrays on the device after the call. What it wrote comes `back` to the host
    when the host reads it, or at once.
    """

    back: Literal["when read", "at once"] = "when read"


Aspect = Sequence[Advice]
