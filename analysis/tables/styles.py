"""Each variant's mean in each regime, and each framework's best variant in each style."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from sarbench.analysis.tables import regimes, views
from sarbench.analysis.tables.rounds import ROW, as_ratios, estimate
from sarbench.analysis.tables.variants import FRAMEWORK, TUNED, UNDECLARED
from sarbench.records.modes import STARTS

STYLES = {
    "array": "Array operations, run as written",
    "fused": "Array or element-wise code, fused into kernels",
    "kernel": "Kernels in the framework's own language",
    "binding": "C kernels, launched from another language",
    "native": "Kernels and host code in C++",
    UNDECLARED: "No style declared",
}
TIE = 0.03  # how far apart the same code may be when it is entered twice
ENDS = ("", "_low", "_high")
MEANS = [name + end for name in ("ratio", "tuned_ratio", "seconds") for end in ENDS]
COLUMNS = [
    *("device", "regime", "style", "framework", "variant", "label", "role", "language", "python"),
    *("tutorial", "solved", "lines", "tokens", *MEANS),
    *("baseline_seconds", "size", "cases", "complete", "problems", "standing"),
]


def regime_rows(
    measurements: pd.DataFrame, machine_ratios: Mapping[str, float] | None = None
) -> pd.DataFrame:
    """The measurements behind the means, each with its `regime`, its `label` and `complete`."""
    parts = [
        views.on_one_set(regimes.usable(rows)).assign(regime=name)
        for device, table in measurements.groupby("device", sort=False)
        for name, rows in regimes.planned(
            table, (machine_ratios or {}).get(str(device), math.nan)
        ).items()
    ]
    nothing = views.labelled(measurements.head(0)).assign(complete=False, regime="")
    return pd.concat(parts or [nothing], ignore_index=True)


def _terms(rows: pd.DataFrame, rounds: pd.DataFrame) -> pd.DataFrame:
    """For `estimate`: each round of these rows, with its `score` and its logarithms."""
    terms = rows.filter([*ROW, "score", "series"]).merge(rounds, on=ROW, validate="many_to_many")
    return terms.assign(
        job=terms["run_id"] + " " + terms["framework"],
        case=terms["problem"] + " " + terms["case_id"],
        log=np.log(terms["seconds"] / terms["baseline_seconds"]),
        own=np.log(terms["seconds"]),
    )


def _means(terms: pd.DataFrame, name: str) -> pd.DataFrame:
    columns = [name + end for end in ENDS]
    if terms["log"].isna().all():
        return pd.DataFrame(columns=columns, dtype=float)
    return as_ratios(estimate(terms, ["score"])).set_axis(columns, axis="columns")


def _coverage(rows: pd.DataFrame) -> pd.DataFrame:
    groups = rows.groupby("score")
    problems = groups["problem"].agg(lambda names: ", ".join(names.unique()))
    return pd.DataFrame(
        {"cases": groups.size(), "complete": groups["complete"].all(), "problems": problems}
    )


def compared(rows: pd.DataFrame, rounds: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    """The `ratio` of two variants' times, with its interval, on the cases that both have.

    Each of `pairs` has a `device`, a `regime`, and the labels `above` and `below`. The result has
    their index, and lacks a pair that shares no case.
    """
    pairs, key = pairs.rename_axis("score").reset_index(), ["device", "regime", "label"]
    sides = [
        pairs.assign(label=pairs[side], series=side)[["score", "series", *key]].merge(
            rows[[*key, *ROW, "complete"]], on=key, validate="many_to_many"
        )
        for side in ("above", "below")
    ]
    both = pd.concat(sides, ignore_index=True)
    both = both[both.duplicated(["score", *views.CASE], keep=False)]
    terms = _terms(both, rounds)
    terms["log"] *= np.where(terms["series"] == "above", 1, -1)
    both = both.assign(complete=both.groupby("score")["complete"].transform("all"))
    return _coverage(both.query("series == 'above'")).join(_means(terms, "ratio"), validate="1:1")


def _standing(rows: pd.DataFrame, table: pd.DataFrame) -> pd.Series:
    """By score: the value by which a framework's variants in one style are put in order.

    A variant that lacks under half of the cases is judged on the rest, beside the complete ones,
    and must lead by NEAR. So one gap does not pass off a far slower sibling as the best. A variant
    with more gaps has no standing.
    """
    family = ["device", "regime", "framework", "style"]
    rows = rows.drop(columns="style").join(table["style"], on="score", validate="m:1")
    logs = np.log(rows["seconds"].where(rows["regime"].isin(STARTS), rows["ratio"]).astype(float))
    whole, by_family = logs.where(rows["complete"]), [rows[name] for name in family]
    beside = whole.groupby([*by_family, rows["problem"], rows["case_id"]]).transform("mean")
    value = (logs - beside + whole.groupby(by_family).transform("mean")).groupby(rows["score"])
    eligible = 2 * table["cases"] > table.groupby(family)["cases"].transform("max")
    standing = np.exp(value.mean())
    return standing.where(table["complete"], (regimes.NEAR * standing).where(eligible))


def scores(rows: pd.DataFrame, rounds: pd.DataFrame, variants: pd.DataFrame) -> pd.DataFrame:
    """One row for each device, regime and variant, from the result of `regime_rows`.

    `ratio` is over the baseline and `tuned_ratio` over its tuned form. They and `seconds` are
    geometric means over the `problems`, with 95% intervals. If a variant is not `complete`, it
    lacks some of the regime's cases, and its means are not comparable with the others.
    """
    if rows.empty:
        flags = dict.fromkeys(["python", "tutorial", "complete"], bool)
        return pd.DataFrame(columns=COLUMNS).astype(flags)
    key = ["device", "regime", "label"]
    rows = rows.assign(score=rows.groupby(key, sort=False).ngroup())
    terms, groups = _terms(rows, rounds), rows.groupby("score")
    table = pd.concat(
        [
            groups[key].first(),
            _coverage(rows),
            groups["size"].median(),
            views.geometric_means(rows, ["score"], "baseline_seconds"),
            _means(terms, "ratio"),
            _means(terms.assign(log=terms["own"]), "seconds"),
        ],
        axis="columns",
    )
    table = table.join(
        variants.set_index(["device", "label"]), on=["device", "label"], validate="m:1"
    )
    tuned = table[table["role"] == TUNED].groupby("device")["label"].first()
    pairs = table.assign(
        above=table["label"], below=[tuned.get(name, "") for name in table["device"]]
    )
    over = compared(rows, rounds, pairs)
    over = over[over["cases"] == table["cases"].reindex(over.index)]
    table = table.join(over.filter(like="ratio").add_prefix("tuned_"), validate="one_to_one")
    return table.assign(standing=_standing(rows, table))[COLUMNS].reset_index(drop=True)


def with_values(scores: pd.DataFrame) -> pd.DataFrame:
    """`value`, `value_low` and `value_high`: the seconds of a start, and otherwise the ratio."""
    start = scores["regime"].isin(STARTS)
    values = {
        f"value{end}": scores[f"seconds{end}"].where(start, scores[f"ratio{end}"]) for end in ENDS
    }
    return scores.assign(**values)


def ranked(scores: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Adds a `rank` within each group, for the complete rows whose role is `framework`.

    It is 1 more than the number of rivals that are clearly faster: by more than TIE, and with an
    interval wholly below. No row ranks above one with a lower mean, or a wide interval would earn
    a high rank. A row is `tied` if some rival is neither clearly faster nor slower.
    """
    scores = with_values(scores).reset_index(drop=True)
    rank, tied = pd.Series(pd.NA, scores.index, "Int64"), pd.Series(False, scores.index)
    for _, rivals in scores[scores["complete"] & (scores["role"] == FRAMEWORK)].groupby(by):
        mean, low, high = (rivals[f"value{end}"].to_numpy(float) for end in ENDS)
        # Where a single round gave no interval, this is false.
        behind = (low[:, None] > high) & (mean[:, None] > (1 + TIE) * mean)
        rank[rivals.index] = 1 + (behind.sum(axis=1) * (mean <= mean[:, None])).max(axis=1)
        tied[rivals.index] = (~behind & ~behind.T).sum(axis=1) > 1
    return scores.assign(rank=rank, tied=tied)


def best_in_style(scores: pd.DataFrame) -> pd.DataFrame:
    """For each device, regime and style: each framework's fastest variant, ranked among its peers.

    That is the one with the lowest `standing`, or else with the most cases. The baseline and its
    tuned form keep rows of their own.
    """
    order = with_values(scores).sort_values(
        ["standing", "cases", "value"], ascending=[True, False, True]
    )
    best = order.drop_duplicates(["device", "regime", "style", "framework", "role"])
    best = ranked(best, ["device", "regime", "style"])
    places = best[["device", "value"]].assign(
        regime=best["regime"].map(list(regimes.REGIMES).index),
        style=best["style"].map(list(STYLES).index),
    )
    order = places.sort_values(["device", "regime", "style", "value"])
    return best.loc[order.index].reset_index(drop=True)
