"""Where a side study was measured, and how far it holds, since the main checks leave it out."""

from dataclasses import dataclass

from sarbench.analysis import wording
from sarbench.analysis.results import Results
from sarbench.analysis.tables.checks import CHECKS
from sarbench.analysis.tables.disturbance import tally
from sarbench.records.study import Run


@dataclass(frozen=True)
class SideStudy:
    sentences: list[str]
    checks: list[list[str]]
    """A row for each, under `columns`."""
    columns: tuple[str, ...] = ("Subject", "Device", "Expected", "Found", "Outcome")


def _described(run: Run) -> str:
    devices = dict.fromkeys(run.machine.devices[job.device].name for job in run.runnable)
    return (
        f"Run {run.run_id} of sarbench {run.sarbench} measured {wording.listed(run.problems)} "
        f"on {wording.listed(devices)}, in {wording.plural(run.rounds, 'round')}."
    )


def side_study(results: Results) -> SideStudy | None:
    """None unless the folder has both a main study and a side study."""
    if len(results.parts) == 1:
        return None
    side = results.parts[-1]
    sentences, checks = list(map(_described, side.study.runs)), side.record_checks
    if disturbed := tally(side.measurements):
        sentences.append(f"On these problems, {disturbed}.")
    if not checks.empty:
        made = wording.plural(len(checks), "check")
        sentences.append(f"They have {made} of their own, and met {checks['passed'].sum()}.")
    if doubts := [CHECKS[name].doubt for name in checks.loc[~checks["passed"], "check"].unique()]:
        sentences.append(f"So take care with {wording.listed(doubts)}.")
    rows = [
        [line.subject, line.device, line.expected, line.found, "met" if line.passed else "missed"]
        for line in checks.itertuples()
    ]
    return SideStudy(sentences, rows)
