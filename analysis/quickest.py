"""Which variant would finish one call soonest, going by stored measurements."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from sarbench.analysis.csv_files import read_table


def _estimates(rows: pd.DataFrame, problem: str, work: int) -> pd.Series:
    """Seconds by label: its framework's cold start, and `work` at its largest case's rate."""
    cold = rows[rows["mode"] == "cold"].groupby("framework")["seconds"].median()
    warm = rows[(rows["mode"] == "resident") & (rows["problem"] == problem)]
    warm = warm[~warm["case_id"].str.contains("/ranks=", regex=False)]  # `apply` runs on one
    largest = warm.sort_values("work").drop_duplicates(["framework", "variant"], keep="last")
    seconds = largest["framework"].map(cold) + work * largest["seconds"] / largest["work"]
    return seconds.set_axis(largest["framework"] + "/" + largest["variant"]).dropna()


def quickest_variants(
    folders: Iterable[Path], device_kind: str, device: str, problem: str, work: int
) -> list[str]:
    """Labels, by the result folders that lie in `folders`.

    Times from two machines do not compare. So they are those of the one study and device that
    covers most variants: this device if it has been measured, and else any of its kind. What
    that study lacks follows, in the order of the next.
    """
    rankings = []
    for path in (path for folder in folders for path in sorted(folder.glob("*/measurements.csv"))):
        try:
            table = read_table(path).query("status == 'ok' and device_kind == @device_kind")
            for name, rows in table.groupby("device"):
                labels = list(_estimates(rows, problem, work).sort_values(kind="stable").index)
                rankings.append((name == device, len(labels), labels))
        except (OSError, ValueError, KeyError, NameError):
            continue  # another program's table, or a damaged one
    return list(dict.fromkeys(label for *_, labels in sorted(rankings)[::-1] for label in labels))
