"""A new process's time from import to its first result, as every figure and sentence gives it."""

import pandas as pd

from sarbench.analysis.tables import regimes, views
from sarbench.analysis.tables.measurements import PHASES
from sarbench.records.modes import STARTS

NAMES = {"cold": "Cold start", "warm_start": "Warm start"}


def _of_regime(planned: pd.DataFrame) -> pd.DataFrame:
    """On the cases of the table of styles, so that both give the same times."""
    rows = views.on_one_set(regimes.usable(planned))
    if (rows := views.released(rows[rows["complete"]])).empty:
        return rows
    means = pd.DataFrame(
        {name: views.geometric_means(rows, ["label"], name) for name in ("seconds", "ratio")}
    )
    parts = rows[[f"{phase}_seconds" for phase in PHASES]].set_axis(PHASES, axis="columns")
    parts = parts.astype(float).fillna(0)
    shares = parts.div(parts.sum(axis=1), axis="index").groupby(rows["label"]).mean().fillna(0)
    problems = ", ".join(rows["problem"].unique())
    return means.join(shares, validate="one_to_one").assign(problems=problems)


def starts(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """For each mode of starting that has quiet cases, a row for each label of one device.

    `seconds` and `ratio` are geometric means over the `problems`. Each phase has its mean share.
    """
    planned = regimes.planned(table[table["mode"].isin(STARTS)])
    found = {mode: _of_regime(planned[mode]) for mode in STARTS if mode in planned}
    return {mode: rows for mode, rows in found.items() if not rows.empty}
