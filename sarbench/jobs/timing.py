"""One round of one framework, with its baseline timed beside it. It has the machine to itself."""

import random
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import partial
from statistics import median
from typing import Any

from sarbench.cases import require_possible
from sarbench.conditions import gpu_memory_used, read_conditions
from sarbench.jobs.admission import Admission
from sarbench.jobs.baseline import require_sound_baseline
from sarbench.jobs.check import check_case
from sarbench.jobs.journal import Journal
from sarbench.jobs.progress import Progress
from sarbench.jobs.revision import require_same_versions
from sarbench.models import MODES, Mode
from sarbench.plan import Plan
from sarbench.records import Job, Outcome, Record, StudyCase
from sarbench.supervisor import Failure, Worker

DIGITS = 4  # of a sample, which is finer than any median is steady

Measure = Callable[[list[str], StudyCase, Mode], None]


def _attempt(step: Callable[[str], Any], label: str) -> Any:
    try:
        return step(label)
    except Failure as failure:
        return failure


class Round:
    def __init__(
        self, plan: Plan, job: Job, number: int, workers: dict[str, Worker] | None = None
    ) -> None:
        """It starts its own workers and stops them, unless it is lent some."""
        self.plan, self.job, self.number = plan, job, number
        self.device = plan.run.machine.devices[job.device]
        self.admission = Admission(plan, job, number)
        self.random = random.Random(f"{plan.run.seed} {job.framework} {number}")
        self._owns_workers = not workers
        self.workers = workers or {
            name: plan.worker(name, job.device) for name in [job.baseline, *job.variants]
        }
        self.pool = ThreadPoolExecutor(len(self.workers))
        self.outcomes: list[Outcome] = []
        self.journal = Journal(plan, job, job.record(number), Record)

    def run(self) -> None:
        self.started, self.conditions = datetime.now(UTC), [read_conditions(self.device)]
        warm = self._schedule(mode for mode in MODES if mode != "cold")
        cold = self._schedule(["cold"]) if self.number <= self.plan.run.cold_rounds else []
        title = f"round {self.number} of {self.plan.run.rounds}, {self.job.framework}"
        progress = Progress(title, len(warm) + len(cold))
        with self.pool, ExitStack() as stack:
            for worker in self.workers.values() if self._owns_workers else ():
                stack.enter_context(worker)
            allowance = self._memory_in_use() + self._retained_limit
            for case, mode in warm:
                if self._take(case, mode, self._time_warm):
                    self._bound_memory(allowance)
                progress.advance()
            self.conditions.append(read_conditions(self.device))
        for case, mode in cold:
            self._take(case, mode, self._time_each_cold)
            progress.advance()
        self.journal.replace_with(self._whole())
        progress.finish(
            [outcome for outcome in self.outcomes if outcome.variant in self.job.variants]
        )

    def _take(self, case: StudyCase, mode: Mode, measure: Measure) -> bool:
        """Measure a case, unless the journal has it. Returns whether any variant ran."""
        before = len(self.outcomes)
        labels = self._entrants(case, mode)  # even so, or the seeded orders after it would change
        if part := self.journal.earlier.get((case.key, mode)):
            self.outcomes[before:] = part.outcomes
            for outcome in part.outcomes:
                self.admission.learn(outcome)
            return False
        if labels:
            measure(labels, case, mode)
            part = self._record(self.outcomes[before:])
            require_same_versions(
                self.plan, self.job, self.admission.descriptions, part.descriptions
            )
            self.journal.keep((case.key, mode), part, [outcome.status for outcome in part.outcomes])
        return bool(labels)

    def _record(self, outcomes: list[Outcome]) -> Record:
        return Record(
            started=self.started,
            finished=datetime.now(UTC),
            descriptions={name: w.description for name, w in self.workers.items() if w.description},
            conditions=self.conditions,
            outcomes=outcomes,
        )

    def _whole(self) -> Record:
        """With the conditions at every start, if the round was interrupted."""
        parts = [*self.journal.earlier.values(), self._record(self.outcomes)]
        starts = {part.started: part.conditions for part in parts}
        joined = {
            "started": parts[0].started,
            "descriptions": {k: v for part in parts for k, v in part.descriptions.items()},
            "conditions": [reading for readings in starts.values() for reading in readings],
        }
        return parts[-1].model_copy(update=joined)

    def _schedule(self, modes: Iterable[Mode]) -> list[tuple[StudyCase, Mode]]:
        """The first round goes from small to large, for the budget. The others are shuffled."""
        entries = self.job.variants.values()
        schedule = [
            (case, mode)
            for mode in modes
            for key, case in self.plan.run.cases[self.job.device].items()
            if any(key in entry.cases.get(mode, ()) for entry in entries)
        ]
        if self.number > 1:
            self.random.shuffle(schedule)
        # Other ranks mean another mpirun, so the cases of one team stay together.
        return sorted(schedule, key=lambda entry: entry[0].team.suffix)

    def _entrants(self, case: StudyCase, mode: Mode) -> list[str]:
        """The variants that run the case, and with them the baseline, in a seeded order."""
        labels = []
        for label, entry in self.job.variants.items():
            try:
                if case.key in entry.cases.get(mode, ()) and self.admission.admits(
                    label, case, mode
                ):
                    labels.append(label)
            except Failure as failure:
                self._keep(label, case, mode, failure)
        if labels and self.job.baseline not in self.job.variants:
            labels.append(self.job.baseline)
        self.random.shuffle(labels)
        return labels

    def _keep(self, label: str, case: StudyCase, mode: Mode, result: Any) -> None:
        if isinstance(result, Failure):
            outcome = Outcome.failed(label, case.key, mode, result)
        else:
            outcome = Outcome(variant=label, case=case.key, mode=mode, **result)
        require_sound_baseline(self.job, outcome)
        self.admission.learn(outcome)
        self.outcomes.append(outcome)

    def _time_warm(self, labels: list[str], case: StudyCase, mode: Mode) -> None:
        """Load together, time one at a time while the others sleep, and verify together."""
        fields: dict[str, dict[str, Any]] = {label: {} for label in labels}

        def load(label: str) -> None:
            worker = self.workers[label]
            worker.assemble(case.team)
            fields[label]["places"] = [seat.place for seat in worker.seats]
            if label in self.job.variants and self.admission.is_unchecked(label, case):
                fields[label]["ser_db"], _ = check_case(self.plan, worker, case)
                worker.unload()
            worker.request("load", folder=self.plan.dataset(case), from_host=mode == "end_to_end")

        def time(label: str) -> None:
            worker = self.workers[label]
            if self._is_judged(label) and self.number == 1 and mode == "resident" and case.is_small:
                worker.request("audit")
            samples = worker.request("time", budget=self.plan.run.limits.sample_seconds)
            require_possible(median(samples), case, self.device)
            fields[label]["samples"] = [float(f"{sample:.{DIGITS}g}") for sample in samples]

        def verify(label: str) -> None:
            # Fetching a large output costs more than timing it, so that is done in one round.
            if self._is_judged(label) and (self.number == 1 or case.is_small):
                self.workers[label].request("verify")

        for step, each in (load, self.pool.map), (time, map), (verify, self.pool.map):
            standing = list(fields)
            failures = list(each(_attempt, [step] * len(standing), standing))
            for label, failure in zip(standing, failures, strict=True):
                if failure:
                    del fields[label]
                    self._keep(label, case, mode, failure)
        list(self.pool.map(Worker.unload, [self.workers[label] for label in labels]))
        for label, result in fields.items():
            self._keep(label, case, mode, result)

    def _is_judged(self, label: str) -> bool:
        """The baseline is judged in its own job, and only timed in the others."""
        return label in self.job.variants

    def _time_each_cold(self, labels: list[str], case: StudyCase, mode: Mode) -> None:
        for label in labels:
            self._keep(label, case, mode, _attempt(partial(self._time_cold, case=case), label))

    def _time_cold(self, label: str, case: StudyCase) -> dict[str, Any]:
        with self.plan.cold_worker(label, self.job.device) as worker:
            worker.request("load", folder=self.plan.dataset(case), from_host=True)
            phases = worker.request("first_call")
            worker.request("verify")
        places = [seat.place for seat in worker.seats]
        return {"phases": phases, "samples": [sum(phases.values())], "places": places}

    @property
    def _retained_limit(self) -> float:
        return self.plan.run.limits.retained_share * self.device.memory_bytes

    def _memory_in_use(self) -> int:
        if self.device.kind == "cuda":
            return gpu_memory_used(self.device)
        return sum(worker.host_bytes() for worker in self.workers.values())

    def _bound_memory(self, allowance: float) -> None:
        """Replace workers whose pools and plans would crowd the cases after this one."""
        if self._memory_in_use() > allowance:
            for label in self.job.variants:
                self.workers[label].stop()
