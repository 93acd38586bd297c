"""How a step is laid onto a device: what the advice asks for, or else a default."""

from dataclasses import dataclass, field
from math import prod

from .dependence import Analysis
from .steps import Loop

MOST_AXES = 3
SHORT_LOOP = 8  # turns; such a loop cannot fill a warp
REDUCTION_WORK = 32  # so that a block's final sum is a small part of its time
CONSTANT_BYTES = 60 * 1024  # of the 64 KiB that CUDA and OpenCL promise


@dataclass(frozen=True)
class Spread:
    loop: str
    threads: int
    work: int = 1

    @property
    def tile(self) -> int:
        return self.threads * self.work


@dataclass(frozen=True)
class Staging:
    loop: str
    tile: int
    grids: tuple[str, ...]


@dataclass(frozen=True)
class Schedule:
    spread: tuple[Spread, ...] = ()
    """Outermost first, so that neighbouring threads differ in the last."""
    shared: Staging | None = None
    constant: tuple[str, ...] = ()
    private: tuple[str, ...] = ()
    orders: dict[str, tuple[int, ...]] = field(default_factory=dict)
    """The grids whose axes are not stored in their own order."""
    longest: str | None = None
    """The loop whose blocks go along x, if they are too many for another axis."""

    @property
    def threads(self) -> int:
        return prod(each.threads for each in self.spread)

    @property
    def constant_bytes(self) -> int:
        """The room for each grid in constant memory."""
        return CONSTANT_BYTES // max(len(self.constant), 1)


def worth_spreading(analysis: Analysis) -> list[Loop]:
    loops = analysis.parallel
    long = [each for each in loops if not isinstance(each.stop, int) or each.stop > SHORT_LOOP]
    return (long or loops)[-MOST_AXES:]


def tiled(analysis: Analysis, across: int, down: int, work: int) -> tuple[Spread, ...]:
    """Blocks of `across` by `down` threads. The outermost loop takes the `work`."""
    loops = worth_spreading(analysis)
    threads = [across * down] if len(loops) == 1 else [1, down, across][MOST_AXES - len(loops) :]
    works = [work * (REDUCTION_WORK if analysis.reductions else 1), 1, 1]
    return tuple(map(Spread, (loop.name for loop in loops), threads, works))


def default_spread(analysis: Analysis, language: str) -> tuple[Spread, ...]:
    if language == "c":
        return tuple(Spread(loop.name, 1) for loop in worth_spreading(analysis)[:1])
    return tiled(analysis, 32, 8, 1)
