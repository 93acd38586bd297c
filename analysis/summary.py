"""What a study found, in a few lines for the terminal."""

from collections.abc import Mapping

import pandas as pd

from sarbench.analysis import views
from sarbench.records import Record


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
    return notes


def summary(table: pd.DataFrame) -> list[str]:
    table = views.labelled(table)
    lines = []
    for device, rows in table[table["status"] != "unavailable"].groupby("device", sort=False):
        counts = ", ".join(f"{n} {status}" for status, n in rows["status"].value_counts().items())
        lines.append(f"{device}: {rows['label'].nunique()} variants; {counts}")
    setbacks = views.setbacks(table)
    absent = setbacks[setbacks["status"] == "unavailable"].drop_duplicates(["framework", "reason"])
    for reason, frameworks in absent.groupby("reason", sort=False)["framework"]:
        lines.append(f"unavailable: {', '.join(frameworks)}: {reason}")
    for row in setbacks[setbacks["status"].isin(views.FAILURES)].itertuples():
        lines.append(f"FAILED: {row.label} is {row.status} on {row.problems}: {row.reason}")
    return lines
