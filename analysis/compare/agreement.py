"""How many of the resident ratios of two runs agree, which says whether a study repeats."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from sarbench.analysis import wording
from sarbench.analysis.compare.comparison import host_slowdown
from sarbench.analysis.compare.verdicts import LOG_THRESHOLD, THRESHOLD
from sarbench.analysis.tables.disturbance import quiet
from sarbench.records.record import Record

LEAST_HOST_CHANGE = 0.03
CASE = ["device_kind", "framework", "variant", "problem", "case_id"]
COLUMNS = [
    *("scope", *CASE, "ratios", "agreeing_share", "disturbed_share", "quiet_agreeing_share"),
    *("ratio_a", "ratio_b", "run_id_a", "run_id_b", "hardware_a", "hardware_b"),
]


def _shares(rows: pd.DataFrame) -> dict[str, Any]:
    """No share is called quiet unless both runs had the gate on."""
    is_gated = rows[["quiet_share_a", "quiet_share_b"]].notna().all(axis=None)
    return {
        "ratios": len(rows),
        "agreeing_share": rows["agrees"].mean(),
        "disturbed_share": rows["disturbed"].mean()
        if is_gated or rows["disturbed"].any()
        else math.nan,
        "quiet_agreeing_share": quiet(rows)["agrees"].mean() if is_gated else math.nan,
    } | {name: "; ".join(rows[name].unique()) for name in COLUMNS[-4:]}


def agreement(cases: pd.DataFrame) -> pd.DataFrame:
    """From `compare`'s cases: a row for them all, one for each variant, and one for each case.

    Where they ran on several kinds of device, each kind has a row too.
    Disturbed cases count too. The baseline's own ratios do not, since they are always 1.
    """
    if cases.empty:
        return pd.DataFrame(columns=COLUMNS)
    rows = cases[(cases["mode"] == "resident") & ~cases["is_baseline"]]
    rows = rows.dropna(subset=["ratio_a", "ratio_b"])
    rows = rows.assign(agrees=np.log(rows["ratio_b"] / rows["ratio_a"]).abs() <= LOG_THRESHOLD)
    lines = [{"scope": "all"} | _shares(rows)] if len(rows) else []
    scopes = {"device": CASE[:1]} if rows["device_kind"].nunique() > 1 else {}
    scopes |= {"variant": CASE[:3], "case": [*CASE, "ratio_a", "ratio_b"]}
    for scope, names in scopes.items():
        lines += [
            {"scope": scope} | dict(zip(names, key, strict=True)) | _shares(own)
            for key, own in rows.groupby(names, sort=False)
        ]
    return pd.DataFrame(lines, columns=COLUMNS)


def _sentence(line: pd.Series) -> str:
    subject = f"On {line['device_kind']}, they" if line["scope"] == "device" else "The two runs"
    told = (
        f"{subject} agree within {THRESHOLD:.0%} on {line['agreeing_share']:.1%} of "
        f"{wording.plural(line['ratios'], 'resident ratio')}."
    )
    if pd.isna(line["disturbed_share"]):
        return f"{told} A run was measured without the gate, so its host may not have been quiet."
    told += f" Of those ratios, {line['disturbed_share']:.1%} are disturbed in either run."
    if line["disturbed_share"] and pd.notna(line["quiet_agreeing_share"]):
        told += f" Of the others, {line['quiet_agreeing_share']:.1%} agree."
    return told


def sentences(table: pd.DataFrame) -> list[str]:
    """On the rows of `agreement` for all the ratios, and for those of each kind of device."""
    return [_sentence(line) for _, line in table[table["scope"].isin(["all", "device"])].iterrows()]


def host_speeds(a: Mapping[str, Record], b: Mapping[str, Record]) -> list[str]:
    """A sentence if the two runs' hosts differ in speed even when quiet, which no gate removes."""
    change = host_slowdown(a, b) - 1
    if abs(change) < LEAST_HOST_CHANGE:
        return []
    amount = f"{abs(change):.0%} {'more' if change > 0 else 'less'}"
    return [
        f"When quiet, the second run's host took {amount} time for the same loop of Python. "
        "That moves the ratios of variants that the host limits."
    ]
