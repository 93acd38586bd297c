"""Find where each piece of advice applies, and refuse what would change the result."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from . import placement
from .advice import Advice, Constant, Layout, Parallel, Private, Resident, Shared
from .dependence import Analysis, analyse
from .refusal import RefusedError
from .schedule import MOST_AXES, Schedule, Spread, Staging, default_spread
from .steps import Loop, Parameter, Step

MOST_THREADS = 1024
MOST_THREADS_OUTERMOST = 64  # of three loops
SHARED_BYTES = 48 * 1024


@dataclass
class Woven:
    """A step with its advice. Later advice overrides earlier, for the same loop or grid."""

    step: Step
    analysis: Analysis
    schedule: Schedule
    resident: dict[str, str] = field(default_factory=dict)
    """The grids that stay on the device, and when each comes back."""


def matches(patterns: str, name: str) -> bool:
    return any(fnmatchcase(name, pattern.strip()) for pattern in patterns.split("|"))


def _loops(advice: Advice, step: Step) -> list[Loop]:
    return [loop for loop in step.loops if matches(advice.pointcut.loops, loop.label)]


def _grids(advice: Advice, step: Step) -> list[Parameter]:
    return [grid for grid in step.grids.values() if matches(advice.pointcut.arrays, grid.label)]


def applies(advice: Advice, step: Step) -> bool:
    return matches(advice.pointcut.methods, step.title) and bool(
        _loops(advice, step) and _grids(advice, step)
    )


def _require_counts(advice: Advice, least: int, **counts: int) -> None:
    for name, count in counts.items():
        if type(count) is not int or count < least:
            raise RefusedError(advice.place, f"`{name}` must be {least} or more, not {count!r}")


def _spread(step: Step, analysis: Analysis, advice: list[Parallel]) -> tuple[Spread, ...]:
    chosen = {}
    for each in advice:
        _require_counts(each, 1, threads=each.threads, work=each.work)
        for loop in _loops(each, step):
            if reason := analysis.obstacles.get(loop.name):
                where = f"the loop over `{loop.label}` in {step.title} ({loop.place})"
                raise RefusedError(each.place, f"{where} cannot be parallel: {reason}")
            chosen[loop.name] = Spread(loop.name, each.threads, each.work)
    spread = tuple(chosen[loop.name] for loop in analysis.nest if loop.name in chosen)
    if (
        len(spread) > MOST_AXES
        or Schedule(spread).threads > MOST_THREADS
        or (len(spread) == MOST_AXES and spread[0].threads > MOST_THREADS_OUTERMOST)
    ):
        raise RefusedError(
            advice[-1].place,
            f"{step.title} would have blocks of {' x '.join(str(s.threads) for s in spread)} "
            f"threads: a block has at most {MOST_THREADS}, in {MOST_AXES} loops, "
            f"with at most {MOST_THREADS_OUTERMOST} in the first of three",
        )
    return spread


def _stage(woven: Woven, advice: Shared, grids: tuple[str, ...]) -> Staging:
    _require_counts(advice, 2, tile=advice.tile)
    step, loops, earlier = woven.step, _loops(advice, woven.step), woven.schedule.shared
    if len(loops) > 1 or (earlier and earlier.loop != loops[0].name):
        raise placement.MisplacedError("shared memory is staged along one loop, and this is more")
    staging = Staging(loops[0].name, advice.tile, _joined(earlier.grids if earlier else (), grids))
    needed = placement.shared_bytes(step, woven.analysis, woven.schedule.spread, staging)
    if needed > SHARED_BYTES:
        raise placement.MisplacedError(f"the tiles take {needed} bytes, of {SHARED_BYTES}")
    return staging


def _joined(*groups: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for group in groups for name in group))


def _place(woven: Woven, advice: Advice) -> Schedule:
    step, schedule, found = woven.step, woven.schedule, _grids(advice, woven.step)
    grids = tuple(grid.name for grid in found)
    changed = [grid.label for grid in found if grid.name in step.written]
    if changed and isinstance(advice, Shared | Constant):
        raise placement.MisplacedError(f"`{changed[0]}` is written, and the copy would not be")
    match advice:
        case Shared():
            return replace(schedule, shared=_stage(woven, advice, grids))
        case Constant():
            return replace(schedule, constant=_joined(schedule.constant, grids))
        case Private():
            for grid in grids:
                placement.own_elements(step, woven.analysis, schedule.spread, grid)
            return replace(schedule, private=_joined(schedule.private, grids))
        case Layout(order=order):
            for each in found:
                if sorted(order) != list(range(len(each.extents))):
                    raise placement.MisplacedError(f"{order} is no order of `{each.label}`'s axes")
            return replace(schedule, orders=schedule.orders | dict.fromkeys(grids, tuple(order)))
        case Resident(back="when read" | "at once" as back):
            woven.resident |= dict.fromkeys(grids, back)
        case Resident():
            raise placement.MisplacedError('`back` is "when read" or "at once"')
    return schedule


def advised(step: Step, advice: Sequence[Advice], language: str) -> Woven:
    analysis, own = analyse(step), [each for each in advice if applies(each, step)]
    spread = _spread(step, analysis, [each for each in own if isinstance(each, Parallel)])
    woven = Woven(step, analysis, Schedule(spread or default_spread(analysis, language)))
    for each in own:
        try:
            woven.schedule = _place(woven, each)
        except placement.MisplacedError as error:
            raise RefusedError(each.place, f"in {step.title} ({step.place}), {error}") from None
    if language == "c":  # it has one memory
        woven.schedule = replace(woven.schedule, shared=None, constant=())
    return woven


def require_matches(advice: Sequence[Advice], steps: Sequence[Step]) -> None:
    for each in advice:
        if any(applies(each, step) for step in steps):
            continue
        near = [step for step in steps if matches(each.pointcut.methods, step.title)]
        loops = _joined(loop.label for step in near for loop in step.loops)
        grids = _joined(grid.label for step in near for grid in step.grids.values())
        known = (
            f"those methods have the loops {', '.join(loops)} and the arrays {', '.join(grids)}"
            if near
            else f"the steps are {', '.join(step.title for step in steps)}"
        )
        raise RefusedError(each.place, f"{each.pointcut} matches nothing: {known}")
