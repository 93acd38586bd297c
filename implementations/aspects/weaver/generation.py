"""The source of a step's kernels, and how to launch them. It is cached on disk: loopy is slow."""

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import loopy as lp
import numpy as np
from loopy.version import VERSION_TEXT
from pytools.persistent_dict import PersistentDict

from .dependence import Analysis, analyse
from .lowering import Axis, Lowering, block_axes
from .reductions import Reduction
from .schedule import Schedule
from .staging import through_shared
from .steps import Expression, Step
from .targets import TARGETS, TYPE_NAMES, stored

C_TYPES = {np.dtype(dtype): name for name, dtype in TYPE_NAMES.items()}


@dataclass(frozen=True)
class Kernel:
    name: str
    threads: tuple[int, ...] = (1,)
    blocks: tuple[Expression, ...] = (1,)


@dataclass(frozen=True)
class Source:
    """Each kernel takes the step's grids, `partials`, the step's scalars and `derived`.

    In CUDA, the grids that are in constant memory are left out.
    """

    text: str
    kernels: tuple[Kernel, ...]
    partials: dict[str, np.dtype]
    derived: dict[str, Expression]


def _shaped(name: str, axes: list[Axis], schedule: Schedule) -> Kernel:
    blocks = dict(zip(block_axes(axes, schedule), (axis.blocks for axis in axes), strict=True))
    threads = tuple(axis.spread.threads for axis in reversed(axes))
    return Kernel(name, threads, tuple(blocks[number] for number in sorted(blocks)))


def _kernels(lowering: Lowering, analysis: Analysis) -> list[tuple[Kernel, Any]]:
    step, schedule, name = lowering.step, lowering.schedule, lowering.step.name
    loops = {loop.name: loop for loop in analysis.nest}
    axes = [lowering.axis(loops[each.loop], each) for each in schedule.spread]
    if not axes:
        return [(Kernel(name), lowering.sequential(name, step.body))]
    if lowering.language == "c":
        return [(Kernel(name), lowering.for_cores(name, analysis, axes))]
    main, last = _shaped(name, axes, schedule), lowering.fresh(f"{name}_finish")
    if analysis.reductions:
        reduction = Reduction(lowering, analysis, axes)
        finish = _shaped(last, [reduction.last_axis], schedule)
        return [(main, reduction.by_block(name)), (finish, reduction.of_blocks(last))]
    if schedule.shared:
        kernels = [(main, through_shared(lowering, name, analysis, axes, schedule.shared))]
    else:
        kernels = [(main, lowering.for_threads(name, analysis, axes, analysis.before))]
    if analysis.after:
        kernels.append((Kernel(last), lowering.sequential(last, analysis.before + analysis.after)))
    return kernels


def _generate(step: Step, schedule: Schedule, language: str) -> Source:
    lowering, target = Lowering(step, schedule, language), TARGETS[language]()
    with lp.CacheMode(False):
        kernels = _kernels(lowering, analyse(step))
        programs = [lp.generate_code_v2(unit).device_programs[0] for _, unit in kernels]
    code = "\n\n".join(str(program.ast) for program in programs)
    lines = [f"// {step.title}, from {Path(step.place.file).name}", *target.preamble(code)]
    for name in () if target.passes_constants else schedule.constant:
        dtype = stored(step.grids[name].dtype)
        lines.append(
            f"__constant__ {C_TYPES[dtype]} {name}[{schedule.constant_bytes // dtype.itemsize}];"
        )
    text = "\n".join([*lines, "", code, ""])
    return Source(text, tuple(kernel for kernel, _ in kernels), lowering.partials, lowering.derived)


@cache
def store(name: str) -> PersistentDict:
    """A table in the user's cache folder, which an edit of the weaver leaves behind."""
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    digest = hashlib.sha256(sources + VERSION_TEXT.encode()).hexdigest()[:16]
    return PersistentDict(f"aspects-{name}-{digest}", safe_sync=False)


def generate(step: Step, schedule: Schedule, language: str) -> Source:
    key = step.digest, repr(schedule), language
    if (found := store("sources").get(key)) is None:
        made = _generate(step, schedule, language)
        # As plain data, because this package has a different name wherever it is imported from.
        found = vars(made) | {"kernels": [vars(kernel) for kernel in made.kernels]}
        store("sources")[key] = found
    return Source(**found | {"kernels": tuple(Kernel(**each) for each in found["kernels"])})
