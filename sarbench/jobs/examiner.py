"""Check one case of a study: against its reference, the baseline's output and the awkward cases."""

import tempfile
from pathlib import Path
from threading import Lock
from time import monotonic

from sarbench.base.files import PARTIAL, atomic, locked
from sarbench.frameworks.sources import variant_digest
from sarbench.jobs.baseline import require_sound_baseline
from sarbench.problem import dataset
from sarbench.records.case import StudyCase
from sarbench.records.record import Outcome
from sarbench.records.status import Failure
from sarbench.records.study import Job
from sarbench.runner.conformance import awkward_trials
from sarbench.runner.supervisor import Worker
from sarbench.study.plan import Plan
from sarbench.worker.session import Verdict

# A framework may compile for seconds for each new shape. Once it has had this many shapes and this
# long on a problem, it gets only the awkward cases that need no new one.
LEAST_SHAPES = 2
AWKWARD_SECONDS = 1.5
# The first awkward case is also repeated, since it is small enough to call many times.
AWKWARD_REPEATS, AWKWARD_REPEAT_SECONDS = 128, 0.1
REPEATS, REPEAT_SECONDS = 32, 0.02  # further calls of a timed case whose outputs are verified


class Examiner:
    """Threads may share one, so long as a variant's cases of one problem stay on one thread."""

    def __init__(self, plan: Plan, job: Job, awkward: bool = True) -> None:
        self._plan, self._job, self._awkward = plan, job, awkward
        self.passed: set[tuple[str, str]] = set()
        """Each variant and problem that has passed the awkward cases."""
        self.failed: dict[tuple[str, str], Failure] = {}
        """Why the others failed them, which holds for all their cases."""
        self._baseline_name = variant_digest(plan.variant(job.baseline, job))
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        self._stored: dict[str, list[tuple[str, Path]]] = {}
        self._storing = Lock()

    def close(self) -> None:
        if self._scratch:
            self._scratch.cleanup()

    def check(self, worker: Worker, case: StudyCase) -> Verdict:
        """The case's accuracy and a rough time, or Failure."""
        label = worker.variant.label
        if reason := worker.variant.declines(case.steps):
            raise Failure("unsupported", reason)
        if failure := self.failed.get((label, case.problem)):
            raise failure
        worker.assemble(case.team)
        try:
            verdict = self._check_whole(worker, case)
            if not case.is_small:  # a small one is repeated in the first round
                worker.session.repeat(REPEATS, REPEAT_SECONDS)
            if self._awkward and (label, case.problem) not in self.passed:
                self._check_awkward(worker, case.problem)
        finally:
            worker.unload()
        return verdict

    def _check_whole(self, worker: Worker, case: StudyCase) -> Verdict:
        """Where the reference is sampled, the baseline's output stands in for the rest of it."""
        folder = self._plan.dataset(case)
        if not dataset.Dataset(folder).is_sampled:
            return _check(worker, folder)
        output = folder / f"baseline-{self._baseline_name}.npy"
        with locked(output):
            if worker.variant.label == self._job.baseline:
                return _check_and_save(worker, folder, output)
            if not output.exists():
                self._run_baseline(case, output)
        return _check(worker, folder, output if output.exists() else None)

    def _run_baseline(self, case: StudyCase, output: Path) -> None:
        """Its own check has not come to this case yet."""
        with self._plan.worker(self._job.baseline, self._job) as worker:
            if worker.variant.declines(case.steps):
                return
            try:
                _check_and_save(worker, output.parent, output)
            except Failure as failure:
                outcome = Outcome.failed(self._job.baseline, case.key, None, failure)
                require_sound_baseline(self._job, outcome)
                if failure.status != "unsupported":
                    reason = f"the baseline's output is needed to check it: {failure.reason}"
                    raise Failure(failure.status, reason) from failure

    def _awkward_cases(self, name: str) -> list[tuple[str, Path]]:
        with self._storing:
            if self._scratch is None:
                self._scratch = tempfile.TemporaryDirectory(prefix=PARTIAL, dir=self._plan.work)
            if name not in self._stored:
                problem, stored = self._plan.catalogue.problems[name], []
                for number, trial in enumerate(awkward_trials(problem)):
                    folder = Path(self._scratch.name) / f"{name}-{number}"
                    dataset.store(folder, problem, trial)
                    stored.append((trial.name, folder))
                self._stored[name] = stored
        return self._stored[name]

    def _check_awkward(self, worker: Worker, problem: str) -> None:
        key, config = (worker.variant.label, problem), self._plan.config
        cases, shapes = self._awkward_cases(problem), set[str]()
        everything = config.presets[config.preset_name].everything
        deadline = monotonic() + AWKWARD_SECONDS
        for number, (name, folder) in enumerate(cases):
            shape = repr(dataset.Dataset(folder).steps())
            is_late = len(shapes) >= LEAST_SHAPES and monotonic() > deadline
            if is_late and shape not in shapes and not everything:
                continue
            shapes.add(shape)
            try:
                _check(worker, folder)
                if number == 0:
                    worker.session.repeat(AWKWARD_REPEATS, AWKWARD_REPEAT_SECONDS)
            except Failure as failure:
                if failure.status == "out_of_memory":  # other checks share the machine
                    raise
                if failure.status != "unsupported":
                    reason = f"it fails the awkward case '{name}' of {problem}: {failure.reason}"
                    self.failed[key] = Failure("wrong", reason, None, failure.refused, failure.log)
                    raise self.failed[key] from failure
        self.passed.add(key)


def _check(worker: Worker, folder: Path, baseline_output: Path | None = None) -> Verdict:
    worker.session.load(folder)
    return worker.session.check(baseline_output)


def _check_and_save(worker: Worker, folder: Path, output: Path) -> Verdict:
    verdict = _check(worker, folder)
    if not output.exists():
        with atomic(output) as partial:
            worker.session.save(partial, dataset.Dataset(folder).expectation().rank)
    return verdict
