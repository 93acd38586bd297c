"""Run one problem once on given inputs, and bring its output back."""

import tempfile
from pathlib import Path

import numpy as np

from sarbench import dataset
from sarbench.supervisor import Failure, Worker
from sarbench.workload import Problem, Trial


def apply_once(
    worker: Worker, problem: Problem, trial: Trial, scratch: Path | None = None
) -> np.ndarray:
    """Raises Failure if the variant cannot."""
    steps = problem.steps(trial.shapes, trial.parameters)
    if reason := worker.variant.declines(step.problem for step in steps):
        raise Failure("unsupported", reason)
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        case, output = Path(folder) / "case", Path(folder) / "output.npy"
        dataset.store(case, problem, trial, with_reference=False)
        worker.request("load", folder=case, from_host=True)
        worker.request("first_call")
        worker.request("save", path=output, rank=problem.rank)
        return np.load(output)
