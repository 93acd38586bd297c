"""Make what the checks need: datasets with their references, and native libraries."""

from contextlib import suppress
from typing import cast

from sarbench import dataset
from sarbench.cases import Case
from sarbench.ceilings import build_ceilings
from sarbench.contract import DeviceKind
from sarbench.jobs.progress import Progress
from sarbench.jobs.revision import require_planned
from sarbench.plan import Plan
from sarbench.sweeps import GENERATOR_ROOTS
from sarbench.team import ALONE
from sarbench.toolchain import BuildError, build
from sarbench.tracing.libraries import build_tracers
from sarbench.workloads import PROBLEMS, real_trials


def store_datasets(plan: Plan, device: str, problem_name: str) -> None:
    problem = PROBLEMS[problem_name]
    require_planned(plan, GENERATOR_ROOTS)
    cases = [c for c in plan.run.cases[cast(DeviceKind, device)].values() if c.team == ALONE]
    missing = [c for c in cases if c.problem == problem_name and not plan.dataset(c).exists()]
    real = {
        Case.of(problem, trial.name, trial).key: trial
        for name, trial in (real_trials(plan.data) if plan.data else ())
        if name == problem_name
    }
    progress = Progress(f"datasets of {problem_name} for {device}", len(missing))
    for case in missing:
        if case.side is None:
            trial = real[case.key]
        else:
            trial = problem.simulated(*problem.layout(case.side, case.intensity))
        dataset.store(plan.dataset(case), problem, trial)
        progress.advance()
    progress.finish()


def build_library(plan: Plan, device: str, label: str) -> None:
    variant = plan.variant(label, cast(DeviceKind, device))
    progress = Progress(f"build {label}", 1)
    with suppress(BuildError):  # the check meets it again, and records it
        architecture = plan.run.machine.devices[variant.device].architecture
        build(variant, architecture, plan.workspace.libraries)
    progress.finish()


def build_tools(plan: Plan, device: str) -> None:
    described = plan.run.machine.devices[cast(DeviceKind, device)]
    build_ceilings(described, plan.workspace)
    with suppress(BuildError):  # the traces meet it again, and record it
        build_tracers(described, plan.workspace.libraries)
