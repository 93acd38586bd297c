"""Which cases found no quiet host, and the sentences that say so. See docs/report.md."""

import math
from collections import defaultdict
from collections.abc import Mapping

import pandas as pd

from sarbench.analysis import wording
from sarbench.analysis.tables.gating import python_speeds
from sarbench.analysis.tables.rounds import ROW
from sarbench.records.canaries import QUIET_MARGIN
from sarbench.records.record import Record
from sarbench.records.study import Study

MARK = "\N{DOUBLE DAGGER}"
MANY = 0.1  # the share of disturbed cases from which the reader is told what to do
REMEDY = (
    "Stop other programs, raise the preset's 'rounds' and run the same command again, which "
    "measures only the new rounds. If the host stays busy, raise the limit 'patience' or use a "
    "quieter machine."
)
NOTABLE_LOAD = 0.25  # of one core where the CPU does the work, and of all the cores beside a GPU


def is_disturbed(rows: pd.DataFrame) -> pd.Series:
    """The tables that were written in format 3 have no such column."""
    return rows.get("disturbed", pd.Series(False, rows.index)).eq(True)


def quiet(rows: pd.DataFrame) -> pd.DataFrame:
    """Those that a headline, a mean, a verdict or a fit may use."""
    return rows[~is_disturbed(rows)]


def gated(measurements: pd.DataFrame) -> pd.DataFrame:
    """The rows whose samples were judged by their canaries. Of the others, nothing is known."""
    return measurements[measurements["quiet_share"].notna()]


def disturbed_share(rows: pd.DataFrame, measurements: pd.DataFrame) -> float:
    """Of `rows`, which come from `measurements`. It is NaN if the gate was off."""
    return math.nan if gated(measurements).empty else float(is_disturbed(rows).mean())


def with_marks(rows: pd.DataFrame, measurements: pd.DataFrame) -> pd.DataFrame:
    """A table whose rows are cases, with the column `disturbed` of the measurements."""
    disturbed = pd.MultiIndex.from_frame(measurements.loc[is_disturbed(measurements), ROW])
    return rows.assign(disturbed=pd.MultiIndex.from_frame(rows[ROW]).isin(disturbed))


def tally(measurements: pd.DataFrame) -> str:
    """Such as `3 of 40 timed cases (7.5%) were disturbed`. It is empty if the gate was off."""
    if (rows := gated(measurements)).empty:
        return ""
    count = int(is_disturbed(rows).sum())
    cases = f"{count:,} of {wording.plural(len(rows), 'timed case')}"
    verb = wording.agree(count, "was", "were")
    return f"{cases} ({wording.percent(count / len(rows))}) {verb} disturbed"


def remedy(measurements: pd.DataFrame) -> str:
    """What to do, if many cases were disturbed."""
    return REMEDY if disturbed_share(gated(measurements), measurements) >= MANY else ""


def margins(study: Study, measurements: pd.DataFrame) -> str:
    """How much slower than its quiet time a canary was allowed to be. Empty if the gate was off."""
    runs = set(gated(measurements)["run_id"])
    found = sorted({run.limits.quiet_margin for run in study.runs if run.run_id in runs})
    return " or ".join(f"{margin:.0%}" for margin in found)


def other_load(study: Study, records: Mapping[str, Record]) -> list[str]:
    """A sentence on other programs, if they took enough of the CPU to change a time."""
    loads = [
        (load, NOTABLE_LOAD * (1 if job.device == "cpu" else run.machine.cores))
        for run in study.runs
        for job in run.runnable
        for number in range(1, run.rounds + 1)
        if (load := records[job.record(number)].other_load) is not None
    ]
    if not (notable := [load for load, least in loads if load >= least]):
        return []
    span = " to ".join(dict.fromkeys(f"{load:.2f}" for load in (min(notable), max(notable))))
    jobs = f"{len(notable)} of {wording.plural(len(loads), 'timed job')}"
    return [f"Other programs used {span} cores' worth of CPU time in {jobs}."]


def slow_shards(study: Study, records: Mapping[str, Record]) -> list[str]:
    """A sentence on each shard whose host was much slower than another with the same device.

    A load that lasts for a whole shard passes for quiet there, and shows only beside the others.
    """
    speeds: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    for run in (run for run in study.runs if run.runnable):
        device = run.machine.devices[run.runnable[0].device].name
        for python, speed in python_speeds(records[path] for path in run.record_paths).items():
            speeds[device, python][run.run_id] = speed
    slowdowns = {
        run_id: slowdown
        for own in speeds.values()
        for run_id, speed in own.items()
        if (slowdown := speed / min(own.values()) - 1) > QUIET_MARGIN
    }
    return [
        f"Even when quiet, the host of the shard with {wording.listed(run.problems)} took "
        f"{slowdowns[run.run_id]:.0%} longer over a loop of Python than the fastest shard's host. "
        "That raises the ratios of Python variants there, most of all on small arrays."
        for run in study.runs
        if run.run_id in slowdowns
    ]
