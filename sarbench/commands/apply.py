"""`sarbench apply`: one problem on the user's files."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sarbench.applying import apply_once
from sarbench.cases import Case
from sarbench.commands.context import Context, console
from sarbench.discovery import baseline
from sarbench.errors import UserError, choose
from sarbench.files import atomic
from sarbench.frameworks import Variant
from sarbench.paths import STUDY
from sarbench.supervisor import Failure
from sarbench.workload import Parameters, Trial
from sarbench.workloads import PROBLEMS, picture, read_trial

SUFFIXES = (".npy", ".png")
TIMEOUT = 24 * 3600  # s: the user's case may be of any size


def _require_writable(out: Path, files: list[Path]) -> None:
    if out.suffix.lower() not in SUFFIXES:
        raise UserError(f"--out {out}: the name must end in {' or '.join(SUFFIXES)}")
    if out.is_dir():
        raise UserError(f"--out {out}: is a folder")
    if out.resolve() in [path.resolve() for path in files]:
        raise UserError(f"--out {out}: is one of the inputs, and would be overwritten")


def _fastest_first(context: Context, case: Case) -> Iterator[Variant]:
    """The tuned baseline on a GPU. On a CPU, the order that the reference run predicts."""
    if context.wanted is None:
        context.machine.require_usable_gpu()
    kind = context.wanted or next(iter(context.machine.devices))
    root = baseline(context.frameworks, kind).framework.name
    names = [root]
    if kind == "cpu":
        from sarbench.analysis.ranking import quickest_first

        names = quickest_first(STUDY / "results" / "reference", kind, case.problem, case.work)
    obstacles = []
    for name in dict.fromkeys([*names, root, *context.frameworks]):
        if name in context.frameworks and kind in context.frameworks[name].manifest.devices:
            try:
                yield context.variants(name)[0]
            except UserError as error:
                obstacles.append(error)
    raise UserError(
        f"no framework could run {case.problem} on {kind}"
        + "".join(f": {e}" for e in obstacles[:1])
    )


def _write(out: Path, problem: str, trial: Trial, output: np.ndarray) -> None:
    try:
        with atomic(out) as partial, partial.open("wb") as file:
            if out.suffix.lower() == ".npy":
                np.save(file, output)
            else:
                from sarbench.analysis.figures import draw_picture

                draw_picture(picture(problem, trial, output)).savefig(file, format="png")
    except OSError as error:
        raise UserError(f"--out {out}: cannot be written: {error.strerror}") from error


def apply(
    context: Context,
    problem_name: str,
    files: list[Path],
    options: Parameters,
    label: str | None,
    out: Path,
) -> None:
    problem = PROBLEMS[choose("problem", problem_name, PROBLEMS)]
    _require_writable(out, files)
    trial = read_trial(problem.name, files, options)
    case = Case.of(problem, "user", trial)
    for variant in context.variants(label)[:1] if label else _fastest_first(context, case):
        with context.worker(variant, TIMEOUT) as worker:
            if case.footprint > worker.device.memory_bytes:
                needed = f"{case.footprint / 2**30:.3g} GiB"
                raise UserError(
                    f"the inputs and output need {needed}, more than {worker.device.name} has"
                )
            try:
                output = apply_once(worker, problem, trial)
            except Failure as failure:
                complaint = f"{variant.label}: {failure.status}: {failure.reason}"
                if label or failure.status not in ("unavailable", "unsupported"):
                    raise UserError(complaint) from failure
                console.print(f"Passing over {complaint}", style="yellow")
                continue
        _write(out, problem.name, trial, output)
        shape = " x ".join(map(str, output.shape))
        console.print(f"Wrote {out} ({shape}), through {variant.label} on {worker.device.name}")
        return
