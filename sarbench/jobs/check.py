"""Check a framework on each case that it will be timed on, which also fills its caches.

Checks share the machine, so they decide nothing that depends on having it alone. A case that
seems too slow, or runs out of memory, gets no outcome here: the first round takes it up.
"""

from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from itertools import groupby

from sarbench.base.models import Model
from sarbench.frameworks.sources import read_source, variant_files
from sarbench.jobs.baseline import require_sound_baseline
from sarbench.jobs.budget import Budget
from sarbench.jobs.examiner import Examiner
from sarbench.jobs.journal import Journal
from sarbench.jobs.lanes import Lanes
from sarbench.jobs.progress import Progress
from sarbench.jobs.quiet_host import survey_host
from sarbench.jobs.revision import require_same_versions
from sarbench.records.case import StudyCase
from sarbench.records.outlines import Outline
from sarbench.records.record import Outcome, Record
from sarbench.records.status import Failure
from sarbench.records.study import Entry, Job
from sarbench.runner.outlines import ask_for_outlines
from sarbench.runner.supervisor import Worker
from sarbench.study.plan import Plan

LENIENCY = 4  # times the budget


class Checked(Model):
    outcome: Outcome
    seconds: float | None = None
    description: dict[str, str]
    outlines: list[Outline] | None = None
    """With the first of a variant's cases to pass."""
    failed_problem: str | None = None
    """The problem, if the variant failed its awkward cases."""


def _recall(examiner: Examiner, earlier: Iterable[Checked], cases: Mapping[str, StudyCase]) -> None:
    for checked in earlier:
        outcome = checked.outcome
        if checked.failed_problem:
            failure = Failure("wrong", outcome.reason, refused=outcome.refused)
            examiner.failed[outcome.variant, checked.failed_problem] = failure
        elif outcome.status == "ok":
            examiner.passed.add((outcome.variant, cases[outcome.case].problem))


def _chains(entry: Entry, cases: Mapping[str, StudyCase]) -> list[list[StudyCase]]:
    """A chain is one variant's cases of one problem, smallest first."""
    own = (case for key, case in cases.items() if key in entry.all_cases)
    return [list(chain) for _, chain in groupby(own, lambda case: case.problem)]


def check(plan: Plan, job: Job, lanes: int, awkward: bool = True) -> None:
    started, cases = datetime.now(UTC), plan.run.cases[job.device]
    chains = Lanes({label: _chains(entry, cases) for label, entry in job.variants.items()})
    total = sum(len(entry.all_cases) for entry in job.variants.values())
    progress = Progress(f"check {job.framework}", total)
    budget = Budget(LENIENCY * plan.run.limits.call_seconds, exempt=job.baseline)
    outcomes: list[Outcome] = []
    journal = Journal(plan, job, job.record(0), Checked)
    described = {
        c.outcome.variant: c.description for c in journal.earlier.values() if c.description
    }
    descriptions = dict(described)
    outlines = {c.outcome.variant: c.outlines for c in journal.earlier.values() if c.outlines}
    examiner = Examiner(plan, job, awkward)
    _recall(examiner, journal.earlier.values(), cases)

    def try_case(worker: Worker, case: StudyCase) -> Checked | None:
        label, seconds, outlined = worker.variant.label, None, None
        try:
            budget.require(label, case)
            verdict = examiner.check(worker, case)
            ser_db, seconds = verdict["ser_db"], verdict["seconds"]
            if label not in outlines:
                outlines[label] = outlined = ask_for_outlines(worker)
            outcome = Outcome(variant=label, case=case.key, ser_db=ser_db)
        except Failure as failure:
            if failure.status in ("over_budget", "out_of_memory"):
                return None
            outcome = Outcome.failed(label, case.key, None, failure)
            require_sound_baseline(job, outcome)
        require_same_versions(plan, job, described, {label: worker.description})
        checked = Checked(
            outcome=outcome,
            seconds=seconds,
            description=worker.description,
            outlines=outlined,
            failed_problem=case.problem if (label, case.problem) in examiner.failed else None,
        )
        journal.keep((label, case.key), checked, [outcome.status])
        return checked

    def take_case(worker: Worker, case: StudyCase) -> None:
        label = worker.variant.label
        if checked := journal.earlier.get((label, case.key)) or try_case(worker, case):
            outcomes.append(checked.outcome)
            if checked.seconds is not None:
                budget.took(label, case, checked.seconds)
            elif checked.outcome.status == "timeout":
                budget.timed_out(label, case)
        if worker.description:
            descriptions[label] = worker.description
        progress.advance()

    def lane() -> None:
        for label, own in groupby(chains.lane(), lambda chain: chain[0]):
            with plan.worker(label, job) as worker:
                for _, chain in own:
                    for case in chain:
                        take_case(worker, case)
                worker.finish()

    with closing(examiner), ThreadPoolExecutor(lanes) as pool:
        for future in [pool.submit(lane) for _ in range(lanes)]:
            future.result()
    survey_host(plan)
    record = Record(
        started=started,
        finished=datetime.now(UTC),
        descriptions=descriptions,
        outcomes=outcomes,
        outlines={label: found for label, found in outlines.items() if found},
        sources={
            name: read_source(path)
            for label in job.variants
            for name, path in variant_files(plan.variant(label, job)).items()
        },
    )
    journal.replace_with(record)
    progress.finish(outcomes)
