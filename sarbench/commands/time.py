"""`sarbench time`: one case in this process, where a profiler can see it."""

import os
import sys
import tempfile
from pathlib import Path
from statistics import median

from sarbench import dataset
from sarbench.cases import Case, require_possible
from sarbench.commands.context import Context, console
from sarbench.environment import Workspace, launch, variables
from sarbench.errors import UserError, choose
from sarbench.expectation import WrongError
from sarbench.paths import LAUNCHER
from sarbench.supervisor import Failure
from sarbench.toolchain import BuildError
from sarbench.worker.audit import RefusedError
from sarbench.worker.driver import UnsupportedError
from sarbench.worker.session import Session
from sarbench.workloads import PROBLEMS

DEFAULT_SIDE = {"cpu": 512, "cuda": 2048}


def time(
    context: Context,
    label: str,
    problem_name: str,
    side: int | None,
    intensity: int | None,
    end_to_end: bool,
    seconds: float,
) -> None:
    problem = PROBLEMS[choose("problem", problem_name, PROBLEMS)]
    variant = context.variants(label)[0]
    if variant.framework.python != sys.executable:
        raise UserError(
            f"{variant.framework.name} has its own interpreter, and `time` runs in this process: "
            f"run it as {variant.framework.python} {LAUNCHER} sarbench time ..."
        )
    device, workspace = context.machine.devices[variant.device], Workspace.of_user()
    layout = problem.layout(side or DEFAULT_SIDE[device.kind], intensity or problem.intensity)
    case = Case.laid_out(problem, "simulated", *layout)
    if reason := variant.declines(case.steps):
        raise UserError(f"{variant.label} does not support {problem.name}: {reason}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = str(Path(scratch) / "case")
        dataset.store(Path(folder), problem, problem.simulated(*layout))
        try:
            start = launch(variant, device, workspace)
            os.environ.update(variables(variant, workspace.cache(variant)))
            session = Session(start)
            session.load(folder)
            ser_db = session.check()["ser_db"]
            if case.is_small:
                session.audit()
            if end_to_end:
                session.load(folder, from_host=True)
            samples = session.time(seconds)
            session.verify()
            typical = median(samples)
            require_possible(typical, case, device)
        except (BuildError, UnsupportedError, WrongError, RefusedError, Failure) as error:
            raise UserError(f"{variant.label}, {problem.name}: {error}") from error
    console.print(f"{variant.label}, {problem.name} {case.case_id}, on {device.name}")
    console.print(
        f"{typical * 1e3:.4g} ms {'end to end' if end_to_end else 'resident'} "
        f"(median of {len(samples)}, {min(samples) * 1e3:.4g} to {max(samples) * 1e3:.4g}); "
        f"{case.work / typical / 1e9:.4g} G {problem.work_unit}/s; "
        f"{case.bytes / typical / 1e9:.4g} GB/s; "
        + ("correct" if ser_db is None else f"{ser_db:.1f} dB")
    )
