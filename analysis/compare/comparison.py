"""Tests which cases are faster or slower in one run than in another. See docs/comparing.md."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np
import pandas as pd

from sarbench.analysis.compare.verdicts import BOTH, CONTROL, NOTHING, RATIO, TIME, verdicts
from sarbench.analysis.tables.gating import python_speeds
from sarbench.analysis.tables.rounds import ROW
from sarbench.records.canaries import QUIET_MARGIN
from sarbench.records.machine import Machine
from sarbench.records.record import Record
from sarbench.records.study import Study

# What names a row in both runs.
VARIANT = ["device_kind", "framework", "variant", "mode"]
CASE = [*VARIANT, "problem", "case_id"]
SIDES = ("_a", "_b")


class Measured(Protocol):
    """The part of `Results` that verdicts need."""

    @property
    def study(self) -> Study: ...
    @property
    def records(self) -> Mapping[str, Record]: ...
    @property
    def measurements(self) -> pd.DataFrame: ...
    @property
    def rounds(self) -> pd.DataFrame: ...


def hardware(machine: Machine) -> str:
    return " with ".join(
        f"{device.name} {device.uuid or ''}".strip() for device in machine.devices.values()
    )


def software(machine: Machine) -> str:
    return machine.system + (f", driver {machine.driver}" if machine.driver else "")


def host_slowdown(a: Mapping[str, Record], b: Mapping[str, Record]) -> float:
    """B's quiet time for a loop of Python over A's, or 1 if they share no interpreter."""
    before, after = python_speeds(a.values()), python_speeds(b.values())
    shared = sorted(before.keys() & after.keys())
    return after[shared[0]] / before[shared[0]] if shared else 1


def described(results: Measured) -> pd.DataFrame:
    """One row for each case, with its machine and its baseline's code.

    Where shards repeat a case, the first that timed it stands.
    """
    table = results.measurements.fillna({"source": "", "versions": "", "parent": ""})
    machines = {run.run_id: run.machine for run in results.study.runs}
    table = table.assign(
        hardware=table["run_id"].map({run: hardware(m) for run, m in machines.items()}),
        software=table["run_id"].map({run: software(m) for run, m in machines.items()}),
    )
    job = ["run_id", "device_kind", "workload"]  # a workload may hold its own baseline
    baselines = table.loc[table["parent"] == "", [*job, "source", "versions"]].drop_duplicates(job)
    table = table.join(
        baselines.set_index(job).add_suffix("_of_baseline"), on=job, validate="many_to_one"
    )
    first = table.sort_values("status", key=lambda status: status != "ok", kind="stable")
    return first.drop_duplicates(CASE).sort_index()


def _same(pairs: pd.DataFrame, name: str) -> pd.Series:
    return pairs[f"{name}_a"] == pairs[f"{name}_b"]


def _changed(pairs: pd.DataFrame, name: str) -> pd.Series:
    """Whether both runs recorded it, and differently."""
    return (pairs[f"{name}_a"] != "") & (pairs[f"{name}_b"] != "") & ~_same(pairs, name)


def _basis(pairs: pd.DataFrame, slowdown: float) -> np.ndarray:
    """Virtual machines on different hardware can report the same CPU, so speed counts too."""
    is_one_machine = _same(pairs, "hardware") & (max(slowdown, 1 / slowdown) <= 1 + QUIET_MARGIN)
    unedited = _same(pairs, "source_of_baseline")
    edited, is_baseline = _changed(pairs, "source_of_baseline"), pairs["is_baseline"]
    steady = unedited & _same(pairs, "versions_of_baseline") & _same(pairs, "software")
    here = np.select([~steady, is_baseline], [TIME, CONTROL], BOTH)
    return np.where(is_one_machine, here, np.where(is_baseline | edited, NOTHING, RATIO))


def rows_of(pairs: pd.DataFrame, side: str, table: pd.DataFrame) -> pd.DataFrame:
    """The rows of one run's `table` that belong to the pairs, with their pair's index as `case`."""
    keys = pairs.assign(run_id=pairs[f"run_id{side}"], case=pairs.index)
    return keys[["case", *ROW]].merge(table, on=ROW, validate="one_to_many")


def _baseline_rounds(rounds: pd.DataFrame) -> pd.DataFrame:
    """The baseline's real rounds. A mean that stands in for one would understate its noise."""
    is_paired = rounds["baseline_rounds"].isna()
    columns = ["case", "run_id", "round", "baseline_seconds"]
    unpaired = [
        (row.case, row.run_id, number, seconds)
        for row in rounds[~is_paired].drop_duplicates("case").itertuples()
        for number, seconds in row.baseline_rounds.items()
    ]
    paired = rounds.loc[is_paired, columns].dropna().itertuples(index=False, name=None)
    return pd.DataFrame([*paired, *unpaired], columns=columns).astype({columns[-1]: float})


def _terms(pairs: pd.DataFrame, a: Measured, b: Measured) -> pd.DataFrame:
    """Each round's logarithms of time, baseline and ratio, whose sums are those of B over A."""
    parts, beside = [], pairs.index
    for sign, side, results in zip((-1, 1), SIDES, (a, b), strict=True):
        rounds = rows_of(pairs, side, results.rounds)
        theirs = _baseline_rounds(rounds)
        beside = beside[beside.isin(theirs["case"])]
        for name, rows, column in (
            ("time", rounds, "seconds"),
            ("baseline", theirs, "baseline_seconds"),
        ):
            logs = {
                "job": rows["run_id"] + side,
                "series": name,
                "log": sign * np.log(rows[column]),
            }
            parts.append(rows[["case", "round"]].assign(**logs))
    terms = pd.concat([part for part in parts if not part.empty], ignore_index=True)
    is_own = terms["series"] == "time"
    # A baseline that only one run timed says nothing.
    logs = terms["log"].where(terms["case"].isin(beside))
    return terms.assign(
        time=terms["log"].where(is_own), baseline=logs.mask(is_own), ratio=logs.where(is_own, -logs)
    )


def compare(a: Measured, b: Measured) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Verdicts on each case that both runs timed, and on each variant over those cases.

    `time` and `ratio` are B's over A's. `drifted` marks a time that moved, but is undecided since
    the machine may have moved it. `detectable` is the smallest slowdown that could have been found.
    A case that is `disturbed` in either run is undecided, and is not among its variant's `cases`.
    """
    timed = [table[table["status"] == "ok"] for table in map(described, (a, b))]
    pairs = timed[0].merge(timed[1], on=CASE, suffixes=SIDES, validate="one_to_one")
    if pairs.empty:
        return pairs, pairs
    pairs["is_baseline"] = pairs["parent_b"] == ""
    pairs["basis"] = _basis(pairs, host_slowdown(a.records, b.records))
    pairs["new_code"] = _changed(pairs, "source") | _changed(pairs, "versions")
    pairs["disturbed"] = pairs["disturbed_a"] | pairs["disturbed_b"]
    grouped = pairs.groupby([*VARIANT, "is_baseline", "basis", "new_code"], sort=False)
    variants = grouped["disturbed"].agg(cases="size", left_out="sum", disturbed="all").reset_index()
    variants["cases"] -= variants["left_out"]
    pairs["group"] = grouped.ngroup()
    terms = _terms(pairs, a, b)
    pooled = terms.assign(group=terms["case"].map(pairs["group"]))
    pooled = pooled[~pooled["case"].map(pairs["disturbed"])]
    return verdicts(terms.assign(group=terms["case"]), pairs), verdicts(pooled, variants)
