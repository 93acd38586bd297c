"""What a bundled workload says of itself, for the report and the paper. See docs/paper.md."""

import tomllib
from pathlib import Path

from pydantic import Field

from sarbench.analysis.tables.measurements import cases_of
from sarbench.base.models import Model
from sarbench.base.paths import STUDY
from sarbench.records.study import Study

NOTES_NAME = "report.toml"


class WorkloadNotes(Model):
    """The defaults are true of any workload."""

    folder: Path | None = None
    """Where the notes lie, with the workload's text for the paper."""
    problem_noun: str = "problem"
    reference: str = "the problem's reference"
    """What each output is checked against."""
    limits: str = ""
    """Sentences on the kinds of work that the problems do not stand for."""
    hand_written: dict[str, str] = Field(default_factory=dict)
    """The baselines that use no framework, each with its description."""
    unbeaten: dict[str, list[str]] = Field(default_factory=dict)
    """The variants that no framework should beat, on these problems or, if empty, on any."""
    side_study: bool = False
    """Beside another workload, it is analysed apart, and is in none of that one's means."""


def _bundled() -> dict[str, WorkloadNotes]:
    return {
        path.parent.name: WorkloadNotes(
            folder=path.parent, **tomllib.loads(path.read_text("utf-8"))
        )
        for path in (STUDY / "workloads").glob(f"*/{NOTES_NAME}")
    }


def workload_notes(study: Study) -> WorkloadNotes:
    """Those of the study's workload, if it has only one and that comes with sarbench."""
    names = {case.workload for case in cases_of(study)}
    return next((own for name, own in _bundled().items() if names == {name}), WorkloadNotes())


def side_studies() -> set[str]:
    return {name for name, own in _bundled().items() if own.side_study}


def _part(study: Study, side: set[str], is_side: bool) -> Study:
    runs = []
    for run in study.runs:
        jobs = [job for job in run.jobs if (job.solutions in side) == is_side]
        cases = {
            kind: {key: case for key, case in own.items() if (case.workload in side) == is_side}
            for kind, own in run.cases.items()
        }
        if jobs:
            runs.append(run.model_copy(update={"jobs": jobs, "cases": cases}))
    return Study(runs=runs)


def parts_of(study: Study) -> list[Study]:
    """Its main workloads and then its side studies, or the study itself if it has not both."""
    names = {case.workload for case in cases_of(study)}
    side = side_studies()
    if names <= side or names.isdisjoint(side):
        return [study]
    return [_part(study, side, is_side) for is_side in (False, True)]
