"""Decide, from a job's earlier records, whether a round runs a case."""

from statistics import median

from sarbench.jobs.budget import Budget
from sarbench.records.case import StudyCase
from sarbench.records.modes import Mode
from sarbench.records.record import Outcome, Record
from sarbench.records.study import Job
from sarbench.study.plan import Plan

# What a call of whole-array operations may take: this many times its arrays, or else these bytes,
# for the blocks in which it works through a long sum.
TEMPORARIES, BLOCK_BYTES = 32, 8 << 30


class Admission:
    """The first round settles which cases run. Later rounds repeat those that it found `ok`."""

    def __init__(self, plan: Plan, job: Job, number: int) -> None:
        self._cases, self._first = plan.run.cases[job.device], number == 1
        self._budget = Budget(plan.run.limits.call_seconds, exempt=job.baseline)
        self._status: dict[tuple[str, str, Mode | None], str] = {}
        self._refused: set[str] = set()
        self._brief: set[tuple[str, str]] = set()
        self._on_gpu = job.device != "cpu"
        self._memory_bytes = plan.run.machine.devices[job.device].memory_bytes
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

    def may_warm_together(self, label: str, case: StudyCase, variants: int) -> bool:
        """Whether one more call, made beside the other variants', costs little time and memory.

        The first round knows no times, but a GPU's calls are short beside loading their code.
        """
        is_brief = (label, case.key) in self._brief
        temporaries = max(TEMPORARIES * case.footprint, BLOCK_BYTES)
        if not self._on_gpu or variants * temporaries > self._memory_bytes:
            return is_brief and case.is_small
        return is_brief or (self._first and self._status.get((label, case.key, None)) == "ok")

    def is_unchecked(self, label: str, case: StudyCase) -> bool:
        return self._first and (label, case.key, None) not in self._status
