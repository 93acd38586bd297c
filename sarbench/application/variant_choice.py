"""Choose the variant that `apply` uses: the fastest one that works on this machine."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sarbench.application.engine import Engine
from sarbench.base.errors import UserError
from sarbench.base.paths import STUDY
from sarbench.frameworks.discovery import variants_on
from sarbench.frameworks.framework import Variant
from sarbench.frameworks.in_process_build import in_process_header
from sarbench.problem.definition import Problem
from sarbench.problem.expectation import WrongError
from sarbench.records.machine import Device
from sarbench.records.status import Failure
from sarbench.study.context import Context

# The studies made in the current folder, and those that come with the package.
RESULTS = Path("results"), STUDY / "results" / "reference"


def in_process_variants(known: dict[str, Variant]) -> list[Variant]:
    """Tuned ones, then the root, and then those that only put an abstraction on top of it."""
    inside = filter(in_process_header, known.values())
    return sorted(inside, key=lambda variant: (variant.manifest.controlled, variant.is_root))


def _labels(known: dict[str, Variant], device: Device, problem: str, work: int) -> Iterator[str]:
    """Those that run in this process come first: they start once, and their data pass through no
    files. Those that no study has measured come last.
    """
    inside = in_process_variants(known)
    yield from (variant.label for variant in inside)
    from sarbench.analysis.advice.ranking import quickest_variants

    ranked = quickest_variants(RESULTS, device.kind, device.name, problem, work)
    roots = [v.framework.headline(device.kind).label for v in known.values() if v.is_root]
    others = known.keys() - {variant.label for variant in inside}
    yield from filter(others.__contains__, dict.fromkeys([*ranked, *roots, *known]))


def fastest_first(context: Context, problem: str, work: int) -> Iterator[Variant]:
    """The installed variants, all on one device: a GPU is never quietly replaced by the CPU.

    Past the last one, this raises UserError.
    """
    machine = context.machine
    if context.wanted is None:
        machine.require_usable_gpu()
    solved = [kind for kind in machine.devices if variants_on(context.frameworks, kind)]
    kind = context.wanted or next(iter(solved or machine.devices))
    if kind not in machine.devices:
        raise UserError(f"the device `{kind}` was asked for, but {machine.why_no(kind)}")
    known = variants_on(context.frameworks, kind)
    obstacles = []
    for label in _labels(known, machine.devices[kind], problem, work):
        try:
            (variant,) = context.variants(label)
        except UserError as error:
            obstacles.append(f" ({error})")
        else:
            if variant.device == kind:
                yield variant
    advice = "; --device cpu runs without the GPU" if kind != "cpu" else ""
    raise UserError(f"no variant could run {problem} on {kind}{''.join(obstacles[:1])}{advice}")


def require_right_answer(engine: Engine, problem: Problem) -> None:
    """Hold the variant to the reference on one small case. Raises Failure."""
    trial = next(problem.awkward(np.random.default_rng(0)))
    output = engine.fetch(engine.solve(problem, trial.parameters, trial.inputs))
    try:
        problem.expect(*trial.inputs, **trial.parameters).check(output)
    except WrongError as error:
        raise Failure("wrong", f"on a small test case, {error}") from error
