"""Which framework would finish one call soonest, going by stored measurements."""

from pathlib import Path

import pandas as pd

from sarbench.analysis.csv_files import read_table


def quickest_first(results: Path, device_kind: str, problem: str, work: int) -> list[str]:
    """Frameworks by their headline variant's cold start, plus `work` at its largest case's rate.

    Times from two devices do not compare, so they come from the one that ran most frameworks.
    """
    tables = [read_table(path) for path in sorted(results.glob("*/measurements.csv"))]
    if not tables:
        return []
    table = pd.concat(tables).query("status == 'ok' and headline and device_kind == @device_kind")
    if table.empty:
        return []
    table = table[table["device"] == table.groupby("device")["framework"].nunique().idxmax()]
    cold = table[table["mode"] == "cold"].groupby("framework")["seconds"].median()
    warm = table[(table["mode"] == "resident") & (table["problem"] == problem)]
    largest = warm.sort_values("work").groupby("framework").last()
    estimate = cold + work * largest["seconds"] / largest["work"]
    return list(estimate.dropna().sort_values().index)
