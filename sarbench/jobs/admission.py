"""Decide, from a job's earlier records, whether a round runs a case."""

from statistics import median

from sarbench.jobs.budget import Budget
from sarbench.records.case import StudyCase
from sarbench.records.modes import Mode
from sarbench.records.record import Outcome, Record
from sarbench.records.study import Job
from sarbench.study.plan import Plan


class Admission:
    """The first round settles which cases run. Later rounds repeat those that it found `ok`."""

    def __init__(self, plan: Plan, job: Job, number: int) -> None:
        self._cases, self._first = plan.run.cases[job.device], number == 1
        self._budget = Budget(plan.run.limits.call_seconds, exempt=job.baseline)
        self._status: dict[tuple[str, str, Mode | None], str] = {}
        self._refused: set[str] = set()
        self._brief: set[tuple[str, str]] = set()
        self._sample_seconds = plan.run.limits.sample_seconds
        self.passed: set[tuple[str, str]] = set()
        """Each variant and problem that has passed a check, and so the awkward cases too."""
        self.descriptions: dict[str, dict[str, str]] = {}
        for earlier in range(min(number, 2)):
            record = Record.read(plan.out / job.record(earlier))
            self.descriptions |= record.descriptions
            for outcome in record.outcomes:
                self.learn(outcome)

    def learn(self, outcome: Outcome) -> None:
        case = self._cases[outcome.case]
        self._status[outcome.variant, outcome.case, outcome.mode] = outcome.status
        if outcome.mode is None and outcome.status == "ok":
            self.passed.add((outcome.variant, case.problem))
        if outcome.refused:
            self._refused.add(outcome.variant)
        if outcome.status == "timeout":
            self._budget.timed_out(outcome.variant, case)
        elif outcome.samples and outcome.mode in ("resident", "end_to_end"):
            self._budget.took(outcome.variant, case, median(outcome.samples))
            if median(outcome.samples) < self._sample_seconds:
                self._brief.add((outcome.variant, outcome.case))

    def admits(self, label: str, case: StudyCase, mode: Mode) -> bool:
        """False if the records already tell the case's fate. Raises Failure if it is too slow."""
        if label in self._refused:
            return False
        if not self._first:
            return self._status.get((label, case.key, mode)) == "ok"
        if self._status.get((label, case.key, None), "ok") != "ok":
            return False
        self._budget.require(label, case)
        return True

    def is_brief(self, label: str, case: StudyCase) -> bool:
        """Whether one more call is known to cost little time and little memory."""
        return case.is_small and (label, case.key) in self._brief

    def is_unchecked(self, label: str, case: StudyCase) -> bool:
        return self._first and (label, case.key, None) not in self._status
