"""The suite that every variant inherits: awkward cases, seeded random ones, and an honest clock."""

import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

import numpy as np

from sarbench import dataset
from sarbench.cases import Case, require_possible
from sarbench.supervisor import Failure, Worker
from sarbench.workload import Problem, Trial

RANDOM_TRIALS = 2
# Large enough for a call to outlast a launch, so that work outside the clock shows.
CLOCK_SIDE = {"cpu": 256, "cuda": 1024}
CLOCK_BUDGET = 0.01  # s


@dataclass(frozen=True)
class Finding:
    problem: str
    trial: str
    ser_db: float | None = None
    failure: Failure | None = None


def trials(problem: Problem, seed: int = 0, count: int = RANDOM_TRIALS) -> Iterator[Trial]:
    yield from problem.awkward(np.random.default_rng(0))
    rng = np.random.default_rng([seed, *problem.name.encode()])
    for _ in range(count):
        trial = problem.simulated(*problem.random_layout(rng))
        yield replace(trial, name=trial.name.replace("simulated", "random", 1))


def try_one(worker: Worker, problem: Problem, trial: Trial, clocked: bool = False) -> Finding:
    """Check one trial. A `clocked` one is also audited, timed, and run from host memory."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "case"
        dataset.store(folder, problem, trial)
        try:
            worker.request("load", folder=folder)
            ser_db = worker.request("check")["ser_db"]
            if clocked:
                worker.request("audit")
                seconds = median(worker.request("time", budget=CLOCK_BUDGET))
                case = Case.of(problem, "simulated", trial).model_copy(update={"team": worker.team})
                require_possible(seconds, case, worker.device)
                worker.request("verify")
                worker.request("load", folder=folder, from_host=True)
                worker.request("first_call")
                worker.request("verify")
        except Failure as failure:
            return Finding(problem.name, trial.name, failure.ser_db, failure)
        finally:
            worker.unload()
    return Finding(problem.name, trial.name, ser_db)


def examine(
    worker: Worker, problems: Iterable[Problem], seed: int = 0, count: int = RANDOM_TRIALS
) -> Iterator[Finding]:
    """Run the suite on the worker's variant. Raises Failure if the variant cannot start."""
    worker.start()
    for problem in problems:
        layout = problem.layout(CLOCK_SIDE[worker.device.kind], problem.intensity)
        if reason := worker.variant.declines(step.problem for step in problem.steps(*layout)):
            yield Finding(problem.name, "all", failure=Failure("unsupported", reason))
            continue
        for trial in trials(problem, seed, count):
            finding = try_one(worker, problem, trial)
            yield finding
            if finding.failure and finding.failure.status == "timeout":
                break
        else:
            yield try_one(worker, problem, problem.simulated(*layout), clocked=True)
