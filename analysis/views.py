"""Views of one device's measurements, for the report and the summary."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

FAILURES = ("wrong", "crashed", "timeout", "out_of_memory")
# When a variant's cases differ, the matrix shows the first of these that occurs.
PRECEDENCE = (*FAILURES, "unavailable", "ok", "unsupported", "over_budget")
CASE = ["problem", "case_id"]
STALE = " \N{DAGGER}"


def labelled(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(label=table["framework"].astype(str) + "/" + table["variant"].astype(str))


def on(table: pd.DataFrame, device: str) -> pd.DataFrame:
    return table[table["device"] == device]


def devices(table: pd.DataFrame) -> list[str]:
    """The devices on which anything ran: GPUs first, and then by their number of variants."""
    rows = labelled(table[table["status"] != "unavailable"])
    found = rows.groupby("device").agg(kind=("device_kind", "first"), n=("label", "nunique"))
    found = found.assign(gpu=found["kind"] != "cpu")
    return list(found.sort_values(["gpu", "n"], ascending=False, kind="stable").index)


def is_baseline(table: pd.DataFrame) -> pd.Series:
    return table["parent"].fillna("") == ""


def is_distributed(table: pd.DataFrame) -> pd.Series:
    """A table that was stored before format 3 has no `ranks`."""
    return table.reindex(columns=["ranks"])["ranks"].notna()


def baseline(table: pd.DataFrame) -> str:
    return next(iter(labelled(table[is_baseline(table)])["label"]), "the baseline")


def rivals(table: pd.DataFrame) -> pd.DataFrame:
    """Rows that have a ratio to the baseline, and are not its own."""
    return table[~is_baseline(table)].dropna(subset="ratio")


def stale(table: pd.DataFrame) -> list[str]:
    """The variants whose source has changed since they were measured."""
    return list(labelled(table[table["stale"].astype(bool)])["label"].unique())


def marked(table: pd.DataFrame, labels: Iterable[str]) -> list[str]:
    outdated = stale(table)
    return [label + STALE * (label in outdated) for label in labels]


def timed(table: pd.DataFrame, mode: str) -> pd.DataFrame:
    """Rows with a time. Each shard times the baseline again; the first shard's rows stand.

    Distributed variants are left to a section of their own, since they have few of the problems.
    """
    rows = labelled(table[(table["mode"] == mode) & (table["status"] == "ok")])
    return rows[~is_distributed(rows)].drop_duplicates(["label", *CASE])


def leading(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["headline"].astype(bool) | is_baseline(table)]


def in_sweep(table: pd.DataFrame, along: str) -> pd.DataFrame:
    return table[table["sweep"].str.contains(along, na=False)]


def sweep(table: pd.DataFrame, along: str) -> pd.DataFrame:
    """Resident times of the headline variants and the baseline, over `size` or `intensity`."""
    rows = in_sweep(leading(timed(table, "resident")), along)
    if along == "size":
        return rows
    return rows[rows.groupby("problem")["intensity"].transform("nunique") > 1]


def varies(rows: pd.DataFrame, along: str) -> bool:
    return bool((rows.groupby("problem")[along].nunique() > 1).any())


def anchored(table: pd.DataFrame, mode: str) -> pd.DataFrame:
    """Ratios on the case of each problem that every variant runs: where its two sweeps cross."""
    return rivals(in_sweep(in_sweep(timed(table, mode), "size"), "intensity"))


def comparable(rows: pd.DataFrame) -> pd.DataFrame:
    """The cases that all the variants ran.

    A variant with no more than half as many cases as the fullest is left out, so that it does not
    take the others' cases away.
    """
    cases = rows.groupby("label")["case_id"].transform("size")
    rows = rows[cases > cases.max() / 2]
    return rows[rows.groupby(CASE)["label"].transform("size") == rows["label"].nunique()]


def geometric_means(rows: pd.DataFrame, by: list[str], column: str = "ratio") -> pd.Series:
    logs = np.log(rows[column].astype(float))
    return np.exp(logs.groupby([rows[name] for name in by]).mean())


def comparable_means(rows: pd.DataFrame) -> pd.Series:
    return geometric_means(comparable(rows), ["label"])


def heaviest(table: pd.DataFrame) -> pd.DataFrame:
    """For each problem, the case with most operations among those that most variants ran."""
    rows = leading(timed(table, "resident")).query("dataset == 'simulated' and flops > 0")
    rows = rows.assign(ran=rows.groupby(CASE)["label"].transform("size"))
    return rows.merge(rows.sort_values(["ran", "flops"]).groupby("problem").tail(1)[CASE])


def resources(table: pd.DataFrame, tracing: pd.DataFrame) -> pd.DataFrame:
    """Peak memory and energy over the baseline's in the same run, on the anchored cases."""
    used = labelled(tracing[tracing["mode"] == "resident"]).melt(
        ["run_id", "label", *CASE], ["peak_bytes", "joules"], "resource", "amount"
    )
    used = used[used["amount"].astype(float) > 0]
    shared = ["run_id", *CASE, "resource"]
    theirs = used[used["label"] == baseline(table)].drop_duplicates(shared)
    rows = anchored(table, "resident")[["run_id", "device", "framework", "label", *CASE]]
    rows = rows.merge(used).merge(theirs[[*shared, "amount"]], on=shared, suffixes=("", "_base"))
    return rows.assign(ratio=(rows["amount"] / rows["amount_base"]).astype(float))


def speed_and_effort(table: pd.DataFrame, effort: pd.DataFrame) -> pd.DataFrame:
    """Each variant's mean ratio on the anchored cases, beside the size of its code."""
    ratios = comparable_means(anchored(table, "resident"))
    rows = timed(table, "resident").drop_duplicates("label")
    rows = rows.assign(ratio=rows["label"].map(ratios).mask(is_baseline(rows), 1.0))
    sizes = labelled(effort)[["label", "lines", "tokens", "complexity", "glue_lines"]]
    rows = rows[["label", "framework", "parent", "headline", "ratio"]].fillna({"parent": ""})
    return rows.merge(sizes.drop_duplicates("label")).dropna(subset=["ratio", "tokens"])


def frontier(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows of `speed_and_effort` than which nothing is both shorter and faster."""
    rows = rows.sort_values(["tokens", "ratio"])
    return rows[rows["ratio"] == rows["ratio"].cummin()]


def correctness(table: pd.DataFrame) -> pd.DataFrame:
    """For each variant and problem: its status, its cases that are ok, and its worst accuracy."""
    return table.groupby(["label", "problem"], sort=False).agg(
        status=("status", lambda statuses: min(statuses, key=PRECEDENCE.index)),
        ok=("status", lambda statuses: (statuses == "ok").sum()),
        cases=("status", "size"),
        ser_db=("ser_db", "min"),
    )


def matrix(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    """A row for each variant and a column for each problem, without the empty ones."""
    rows = rows.dropna(subset=column).drop_duplicates(["label", "problem"])
    cells = rows.pivot(index="label", columns="problem", values=column)
    return cells[rows["problem"].unique()]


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
