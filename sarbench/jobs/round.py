"""Run one round of one framework: time its calls, trace them, and time its starts.

A case that finds no quiet host is put off, and taken up again after the others.
"""

import random
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, nullcontext
from datetime import UTC, datetime

from sarbench.devices.load import OtherLoad
from sarbench.devices.readings import read_conditions
from sarbench.jobs.admission import Admission
from sarbench.jobs.baseline import require_sound_baseline
from sarbench.jobs.examiner import Examiner
from sarbench.jobs.journal import Journal
from sarbench.jobs.progress import Progress
from sarbench.jobs.quiet_host import QuietHost
from sarbench.jobs.revision import require_same_versions
from sarbench.jobs.revisits import Revisits
from sarbench.jobs.timing import Timer
from sarbench.jobs.tracing import TRACED_MODES, Tracer
from sarbench.records.case import StudyCase
from sarbench.records.modes import MODES, STARTS, Mode
from sarbench.records.record import Outcome, Record
from sarbench.records.status import Failure
from sarbench.records.study import Job
from sarbench.records.traces import Trace
from sarbench.runner.supervisor import Worker
from sarbench.study.plan import Plan

REVISITS = 3  # at most, of a case that is disturbed

Key = tuple[str, str, Mode | None]  # a variant, a case and a mode
Schedule = list[tuple[StudyCase, Mode]]


def _joined(earlier: Outcome | None, later: Outcome) -> Outcome:
    """A second visit to a case adds its samples to those of the first."""
    if not (earlier and earlier.samples and later.samples):
        return later
    canaries = {name: earlier.canaries[name] + pairs for name, pairs in later.canaries.items()}
    samples = earlier.samples + later.samples
    return later.model_copy(update={"samples": samples, "canaries": canaries})


class Round:
    def __init__(
        self,
        plan: Plan,
        job: Job,
        number: int,
        workers: dict[str, Worker] | None = None,
        awkward: bool = True,
    ) -> None:
        """It starts its own workers and stops them, unless it is lent some for an untraced job."""
        self.plan, self.job, self.number = plan, job, number
        self._admission, self._host = Admission(plan, job, number), QuietHost(plan)
        self._revisits = Revisits(plan, job, number, self._host)
        self._examiner = Examiner(plan, job, awkward)
        self._examiner.passed |= self._admission.passed
        self._random = random.Random(f"{plan.run.seed} {job.framework} {number}")
        self._owns_workers = not workers
        workers = workers or {n: plan.worker(n, job) for n in [job.baseline, *job.variants]}
        self._timer = Timer(plan, job, number, workers, self._admission, self._examiner, self._host)
        self._outcomes: dict[Key, Outcome] = {}
        self._traces: dict[Key, Trace] = {}
        self._descriptions: dict[str, dict[str, str]] = {}
        self.journal = Journal(plan, job, job.record(number), Record)

    def run(self) -> None:
        run, device = self.plan.run, self.plan.run.machine.devices[self.job.device]
        self._started, self._conditions = datetime.now(UTC), [read_conditions(device)]
        calls = self._schedule(mode for mode in MODES if mode not in STARTS)
        traced = [entry for entry in calls if self.job.traces and entry[1] in TRACED_MODES]
        starts = self._schedule(STARTS) if self.number <= run.cold_rounds else []
        title = f"round {self.number} of {run.rounds}, {self.job.framework}"
        self._progress = Progress(title, len(calls) + len(traced) + len(starts))
        load, crew = OtherLoad(), self._timer.crew
        host = self._host.prepared_for(self.job.device)
        with host, closing(self._examiner), closing(self._timer.starters):
            with crew.stopped_afterwards() if self._owns_workers else nullcontext():
                crew.start(self._expected() if calls else [])
                self._visit_all("calls", calls, self._timer, self._entrants)
                self._conditions.append(read_conditions(device))
                if traced:
                    tracer = Tracer(self.plan, self.job, crew.workers, self._outcomes, self._host)
                    self._visit_all("traces", traced, tracer, tracer.entrants)
            self._visit_all("starts", starts, self._timer, self._entrants)
        self._spread_wrong_answers()
        self.journal.replace_with(self._whole(load.cores() if self._owns_workers else None))
        self._progress.finish(o for o in self._outcomes.values() if o.variant in self.job.variants)

    def _expected(self) -> set[str]:
        """The variants that have passed a check. Ranks wait, because a case says how many run."""
        passed = {label for label, _ in self._admission.passed}
        return set() if self.job.distributed or not passed else passed | {self.job.baseline}

    def _schedule(self, modes: Iterable[Mode]) -> Schedule:
        """The first round goes from small to large, for the budget. The others are shuffled."""
        entries = self.job.variants.values()
        schedule = [
            (case, mode)
            for mode in modes
            for key, case in self.plan.run.cases[self.job.device].items()
            if any(key in entry.cases.get(mode, ()) for entry in entries)
        ]
        if self.number > 1:
            self._random.shuffle(schedule)
        # Other ranks mean another mpirun, so the cases of one team stay together.
        return sorted(schedule, key=lambda entry: entry[0].team.suffix)

    def _entrants(self, case: StudyCase, mode: Mode) -> list[str]:
        """The variants that run the case, and with them the baseline, in a seeded order."""
        labels = []
        for label, entry in self.job.variants.items():
            is_planned = case.key in entry.cases.get(mode, ())
            try:
                if is_planned and self._admission.admits(label, case, mode):
                    labels.append(label)
            except Failure as failure:
                self._keep(Outcome.failed(label, case.key, mode, failure))
        # A start is too dear to repeat beside every framework, so the baseline's own job has it.
        if labels and self.job.baseline not in self.job.variants and mode not in STARTS:
            labels.append(self.job.baseline)
        self._random.shuffle(labels)
        return labels

    def _visit_all(
        self,
        name: str,
        schedule: Schedule,
        stage: Timer | Tracer,
        entrants: Callable[[StudyCase, Mode], list[str]],
    ) -> None:
        for case, mode in schedule:
            labels = entrants(case, mode)  # even if it is done, or the seeded orders would change
            if part := self.journal.earlier.get(self._line(stage, case, mode)):
                for finished in part.outcomes or part.traces:
                    self._keep(finished)
            elif labels:
                self._visit(stage, labels, case, mode, again=False)
            self._progress.advance()
        self._host.update()
        self._revisit(stage, schedule)
        if schedule:
            self._progress.lap(name)

    def _revisit(self, stage: Timer | Tracer, schedule: Schedule) -> None:
        ranks = [self._revisits.rank(self._of_case(stage, *entry)) for entry in schedule]
        for rank in sorted(set(ranks)):
            equals = [entry for entry, own in zip(schedule, ranks, strict=True) if own == rank]
            for case, mode in equals * REVISITS:
                if labels := self._revisits.labels(self._of_case(stage, case, mode)):
                    with self._host.repeating():
                        self._visit(stage, labels, case, mode, again=True)

    @staticmethod
    def _line(stage: Timer | Tracer, case: StudyCase, mode: Mode) -> tuple[str, ...]:
        """What the journal files a visit under."""
        return case.key, mode, type(stage).__name__

    def _of_case(self, stage: Timer | Tracer, case: StudyCase, mode: Mode) -> list[Outcome | Trace]:
        found = self._outcomes if isinstance(stage, Timer) else self._traces
        keys = ((label, case.key, mode) for label in stage.crew.workers)
        return [found[key] for key in keys if key in found]

    def _visit(
        self, stage: Timer | Tracer, labels: list[str], case: StudyCase, mode: Mode, again: bool
    ) -> None:
        for finished in stage.measure(labels, case, mode, again):
            if isinstance(finished, Outcome):
                finished = _joined(self._outcomes.get((finished.variant, case.key, mode)), finished)
            self._keep(finished)
        described = {n: w.description for n, w in stage.crew.workers.items() if w.description}
        require_same_versions(self.plan, self.job, self._admission.descriptions, described)
        self._descriptions |= described
        own = self._of_case(stage, case, mode)
        statuses = [each.status for each in own]
        self.journal.keep(self._line(stage, case, mode), self._record(own), statuses)

    def _keep(self, finished: Outcome | Trace) -> None:
        key = finished.variant, finished.case, finished.mode
        if isinstance(finished, Trace):
            self._traces[key] = finished
            return
        require_sound_baseline(self.job, finished)
        self._admission.learn(finished)
        self._outcomes[key] = finished

    def _spread_wrong_answers(self) -> None:
        """A case that passed its check and then gave a wrong answer is right only some of the time.

        The variant's other cases of that problem may have been lucky, so none of them is ranked.
        """
        cases = self.plan.run.cases[self.job.device]
        faults = {
            (outcome.variant, cases[outcome.case].problem): outcome
            for outcome in reversed(self._outcomes.values())
            if outcome.status == "wrong" and not outcome.refused
        }
        for (label, problem), fault in faults.items():
            failure = Failure("wrong", f"it was wrong on {fault.case}: {fault.reason}")
            for mode, keys in self.job.variants[label].cases.items():
                for key in keys:
                    own = self._outcomes.get((label, key, mode))
                    if cases[key].problem == problem and (not own or own.status == "ok"):
                        self._outcomes[label, key, mode] = Outcome.failed(label, key, mode, failure)

    def _record(self, finished: Sequence[Outcome | Trace]) -> Record:
        return Record(
            started=self._started,
            finished=datetime.now(UTC),
            descriptions=self._descriptions,
            conditions=self._conditions,
            outcomes=[each for each in finished if isinstance(each, Outcome)],
            traces=[each for each in finished if isinstance(each, Trace)],
        )

    def _whole(self, other_load: float | None) -> Record:
        """With the conditions at every start, if the round was interrupted."""
        whole = self._record([*self._outcomes.values(), *self._traces.values()])
        parts = [*self.journal.earlier.values(), whole]
        starts = {part.started: part.conditions for part in parts}
        joined = {
            "started": parts[0].started,
            "descriptions": {k: v for part in parts for k, v in part.descriptions.items()},
            "conditions": [reading for readings in starts.values() for reading in readings],
            "quiet": self._host.speeds,
            "other_load": other_load,
        }
        return whole.model_copy(update=joined)
