"""Views of one device's measurements, for the report and the summary."""

import numpy as np
import pandas as pd

FAILURES = ("wrong", "crashed", "timeout", "out_of_memory")
# When a variant's cases differ, the matrix shows the first of these that occurs.
PRECEDENCE = (*FAILURES, "unavailable", "ok", "unsupported", "over_budget")


def labelled(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(label=table["framework"] + "/" + table["variant"])


def timed(table: pd.DataFrame, mode: str) -> pd.DataFrame:
    """Rows with a time. Each shard times the baseline again; the first shard's rows stand."""
    rows = table[(table["mode"] == mode) & (table["status"] == "ok")]
    return rows.drop_duplicates(["label", "problem", "case_id"])


def sweep(table: pd.DataFrame, along: str) -> pd.DataFrame:
    """Resident times of the headline variants and the baseline, over `size` or `intensity`."""
    rows = timed(table, "resident")
    leading = rows["headline"] | (rows["parent"] == "")
    rows = rows[leading & rows["sweep"].str.contains(along)]
    if along == "size":
        return rows
    return rows[rows.groupby("problem")["intensity"].transform("nunique") > 1]


def correctness(table: pd.DataFrame) -> pd.DataFrame:
    """For each variant and problem: its status, its cases that are ok, and its worst accuracy."""
    return table.groupby(["label", "problem"], sort=False).agg(
        status=("status", lambda statuses: min(statuses, key=PRECEDENCE.index)),
        ok=("status", lambda statuses: (statuses == "ok").sum()),
        cases=("status", "size"),
        ser_db=("ser_db", "min"),
    )


def ratios(table: pd.DataFrame, mode: str) -> pd.DataFrame:
    """Geometric mean ratios, over the simulated cases that all of a problem's variants ran."""
    rows = timed(table, mode).dropna(subset="ratio").query("dataset == 'simulated'")
    variants = rows.groupby("problem")["label"].transform("nunique")
    common = rows[rows.groupby(["problem", "case_id"])["label"].transform("nunique") == variants]
    return common.groupby(["label", "problem"], sort=False).agg(
        ratio=("ratio", lambda values: np.exp(np.log(values).mean())),
        algorithm=("algorithm", "first"),
        cases=("case_id", "size"),
    )


def setbacks(table: pd.DataFrame) -> pd.DataFrame:
    """All that is not ok: one row for each variant and status, with its first reason."""
    rows = table[table["status"] != "ok"]
    grouped = rows.groupby(["label", "status"], sort=False).agg(
        framework=("framework", "first"),
        cases=("case_id", "size"),
        problems=("problem", lambda names: ", ".join(names.unique())),
        reason=("reason", "first"),
    )
    return grouped.reset_index().sort_values(
        "status", key=lambda statuses: statuses.map(PRECEDENCE.index), kind="stable"
    )
