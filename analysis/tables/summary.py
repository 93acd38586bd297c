"""The few lines that a study prints at its end: what ran, what failed, what was disturbed."""

from collections.abc import Mapping

import pandas as pd

from sarbench.analysis import wording
from sarbench.analysis.tables import disturbance, views
from sarbench.analysis.tables.workload_notes import side_studies
from sarbench.records.modes import MODES
from sarbench.records.record import Record


def disturbances(records: Mapping[str, Record]) -> list[str]:
    """Plain words on whatever may have held the GPU back while it was timed."""
    rounds = [record.conditions for record in records.values() if record.conditions]
    notes = []
    if shared := sum(bool(readings[0].gpu_processes) for readings in rounds):
        notes.append(f"Other processes were on the GPU in {shared} of {len(rounds)} timed jobs.")
    causes = [{cause for c in readings for cause in c.throttled_by} for readings in rounds]
    if throttled := sum(map(bool, causes)):
        named = ", ".join(sorted(set().union(*causes)))
        notes.append(f"The GPU was throttled ({named}) in {throttled} of {len(rounds)} timed jobs.")
    if unknown := sorted({name for readings in rounds for c in readings for name in c.unknown}):
        notes.append(f"These readings of the GPU are unknown: {', '.join(unknown)}.")
    return notes


def _disturbed(device: str, rows: pd.DataFrame) -> list[str]:
    if not (tally := disturbance.tally(rows)):
        return []
    counts = rows.loc[disturbance.is_disturbed(rows), "label"].value_counts()
    where = ", ".join(f"{count} of {label}" for label, count in counts.items())
    return [f"{device}: {tally}" + (where and f", and no mean or verdict uses them: {where}")]


def _modes(rows: pd.DataFrame) -> list[str]:
    """The span of the headline variants' mean ratios in each mode, with the disturbed share.

    As in the report, a side study is in no mean with other problems.
    """
    is_side = rows["workload"].isin(side_studies())
    if not is_side.all():
        rows = rows[~is_side]
    lines = []
    for mode in MODES:
        candidates = views.headline_cases(rows, mode)
        if not (means := views.comparable_means(candidates)).empty:
            ends = dict.fromkeys([means.idxmin(), means.idxmax()])
            span = " to ".join(f"{wording.times(means[label])} ({label})" for label in ends)
            share = disturbance.disturbed_share(candidates, rows)
            left_out = "" if pd.isna(share) else f"; {wording.percent(share)} disturbed"
            lines.append(f"  {mode}, over {views.baseline(rows)}: {span}{left_out}")
    return lines


def summary(table: pd.DataFrame) -> list[str]:
    table = views.labelled(table)
    lines = []
    for device, rows in table[table["status"] != "unavailable"].groupby("device", sort=False):
        counts = ", ".join(f"{n} {status}" for status, n in rows["status"].value_counts().items())
        lines.append(f"{device}: {wording.plural(rows['label'].nunique(), 'variant')}; {counts}")
        lines += [*_disturbed(str(device), rows), *_modes(rows)]
    lines += filter(None, [disturbance.remedy(table)])
    setbacks = views.setbacks(table)
    absent = setbacks[setbacks["status"] == "unavailable"]
    # A framework is named as a whole only if none of its variants ran.
    ran = table.loc[table["status"] != "unavailable", "framework"]
    names = absent["label"].where(absent["framework"].isin(ran), absent["framework"])
    for reason, own in names.groupby(absent["reason"], sort=False):
        lines.append(f"unavailable: {', '.join(own.unique())}: {reason}")
    for row in setbacks[setbacks["status"].isin(views.FAILURES)].itertuples():
        lines.append(f"FAILED: {row.label} is {row.status} on {row.problems}: {row.reason}")
    return lines
