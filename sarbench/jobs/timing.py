"""Time one case in one mode, for a job's variants and for the baseline beside them."""

from collections.abc import Mapping
from functools import partial
from statistics import median
from typing import Any

from sarbench.jobs.admission import Admission
from sarbench.jobs.crew import Crew, attempt
from sarbench.jobs.examiner import REPEAT_SECONDS, REPEATS, Examiner
from sarbench.jobs.quiet_host import QuietHost
from sarbench.jobs.starts import Starters
from sarbench.records.case import StudyCase
from sarbench.records.modes import STARTS, Mode
from sarbench.records.record import Outcome
from sarbench.records.status import Failure
from sarbench.records.study import Job
from sarbench.runner.floor import require_possible
from sarbench.runner.supervisor import Worker
from sarbench.study.plan import Plan
from sarbench.worker.sampling import Sampled
from sarbench.worker.session import Verdict

# The outputs of queued calls take at most this fraction of the memory, and this many bytes.
QUEUE_MEMORY_SHARE, QUEUE_BYTES = 16, 2 << 30

Fields = dict[str, Any]  # of an Outcome


class Timer:
    def __init__(
        self,
        plan: Plan,
        job: Job,
        number: int,
        workers: Mapping[str, Worker],
        admission: Admission,
        examiner: Examiner,
        host: QuietHost,
    ) -> None:
        self._plan, self._job, self._is_first_round = plan, job, number == 1
        self._admission, self._examiner, self._host = admission, examiner, host
        self._device = plan.run.machine.devices[job.device]
        self._late_checks: dict[tuple[str, str], Verdict | Failure] = {}
        self.crew, self.starters = Crew(plan, job, workers), Starters(plan, job)

    def measure(self, labels: list[str], case: StudyCase, mode: Mode, again: bool) -> list[Outcome]:
        """`again` is for a case that was disturbed, whose checks have been made."""
        if mode in STARTS:
            start = partial(self._time_start, case=case, mode=mode, again=again)
            results = {label: attempt(start, label) for label in labels}
        else:
            results = self._time_calls(labels, case, mode, again)
        return [
            Outcome.failed(label, case.key, mode, result)
            if isinstance(result, Failure)
            else Outcome(variant=label, case=case.key, mode=mode, **result)
            for label, result in results.items()
        ]

    def _is_judged(self, label: str) -> bool:
        """The baseline is judged in its own job, and only timed in the others."""
        return label in self._job.variants

    def _check_late(self, label: str, case: StudyCase) -> Fields:
        """Make a check that was left to this round, once for all modes. Raises its Failure."""
        if not (self._is_judged(label) and self._admission.is_unchecked(label, case)):
            return {}
        if (label, case.key) not in self._late_checks:
            worker = self.crew.workers[label]
            worker.stop()  # it may have kept something from inputs that this case shares
            verdict = attempt(lambda _: self._examiner.check(worker, case), label)
            self._late_checks[label, case.key] = verdict
        if isinstance(verdict := self._late_checks[label, case.key], Failure):
            raise verdict
        return {"ser_db": verdict["ser_db"]}

    def _fields(self, worker: Worker, sampled: Sampled) -> Fields:
        self._host.learn(sampled["series"]["canaries"], sampled["waited"])
        return {**sampled["series"], "places": [seat.place for seat in worker.seats]}

    def _time_calls(
        self, labels: list[str], case: StudyCase, mode: Mode, again: bool
    ) -> dict[str, Fields | Failure]:
        fields: dict[str, Fields] = {}
        workers, budget = self.crew.workers, self._plan.run.limits.sample_seconds
        room = min(self._device.memory_bytes // QUEUE_MEMORY_SHARE, QUEUE_BYTES)

        def is_judged_now(label: str) -> bool:
            return self._is_judged(label) and self._is_first_round and not again

        def is_thorough(label: str) -> bool:
            """Fetching a large output costs more than timing it, so the check has repeated that."""
            return is_judged_now(label) and (case.is_small or mode == "end_to_end")

        def load(label: str) -> None:
            workers[label].assemble(case.team)
            fields[label] = self._check_late(label, case)
            workers[label].session.load(self._plan.dataset(case), from_host=mode == "end_to_end")
            # A first call may load compiled code for seconds, which all can do side by side.
            if mode == "resident" and self._admission.may_warm_together(label, case, len(labels)):
                workers[label].session.warm()

        def time(label: str) -> None:
            session, gate = workers[label].session, self._host.settings(again)
            if mode == "queued":
                sampled = session.time_queued(budget, room, gate)
            else:
                if is_thorough(label) and mode == "resident":
                    session.audit()
                sampled = session.time(budget, gate, verified=is_thorough(label))
            require_possible(median(sampled["series"]["samples"]), case, self._device)
            fields[label] |= self._fields(workers[label], sampled)

        def verify(label: str) -> None:
            if is_thorough(label) and mode != "queued":
                workers[label].session.repeat(REPEATS, REPEAT_SECONDS)
            elif is_judged_now(label) or (self._is_judged(label) and case.is_small):
                workers[label].session.verify()

        failures = self.crew.take_case(labels, load, time, verify)
        return {label: failures.get(label) or fields[label] for label in labels}

    def _time_start(self, label: str, case: StudyCase, mode: Mode, again: bool) -> Fields:
        checked = self._check_late(label, case)
        self.crew.workers[label].stop()
        with self.starters.next(label, mode, again) as worker:
            worker.gate = self._host.settings(again)
            worker.session.load(self._plan.dataset(case), from_host=True)
            phases, sampled = worker.session.time_start()
            worker.session.verify()
            if mode == "warm_start" and self._is_first_round:
                worker.finish()  # the check's process may have been killed before it could save
        return checked | self._fields(worker, sampled) | {"phases": phases}
