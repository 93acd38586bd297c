"""What each section shows, in sentences computed from one device's tables."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from sarbench.analysis import choice, views, wording
from sarbench.analysis.measurements import PHASES
from sarbench.analysis.report.chapters import Chapter

NOISY = 1.25
BOUNDS = (0.05, 0.25)


def _range(values: pd.Series, write: Callable[[float], str] = wording.times) -> str:
    """Its least and greatest value, each with its name."""
    low, high = values.idxmin(), values.idxmax()
    if low == high:
        return f"{write(values[low])} ({low})"
    return f"from {write(values[low])} ({low}) to {write(values[high])} ({high})"


def answer(part: Chapter) -> Iterator[str]:
    scores = part.choice.scores
    frameworks = scores[~scores["reference"].astype(bool)]
    medians = frameworks.groupby("work")["ratio"].median()
    costs = [
        f"{wording.times(medians[work])} {choice.PHRASES[work]}"
        for work in part.choice.advice.get("work", ())
        if work in medians
    ]
    if costs:
        labels = frameworks["label"].unique()
        subject = labels[0] if len(labels) == 1 else "the median framework"
        yield f"Against hand-written {part.baseline}, {subject} costs {wording.listed(costs)}."


def overhead(part: Chapter) -> Iterator[str]:
    for mode, words in ("resident", "With the data on the device"), ("end_to_end", "Host to host"):
        if not (means := views.comparable_means(views.anchored(part.rows, mode))).empty:
            near = (means <= choice.NEAR).sum()
            yield f"{words}, the mean time over the baseline's is {_range(means)}."
            if len(means) > 1:
                verb = wording.agree(near, "adds", "add")
                yield f"{near} of {len(means)} variants {verb} at most {choice.NEAR - 1:.0%}."


def causes(part: Chapter) -> Iterator[str]:
    leading = []
    for work, rows in part.choice.factors.groupby("work", sort=False):
        added = rows["log"].clip(lower=0).groupby(rows["cause"]).sum()
        if added.sum() > 0:
            cause, share = wording.CAUSES[added.idxmax()], added.max() / added.sum()
            leading.append(f"{cause} {choice.PHRASES[work]} ({wording.percent(share)})")
    if leading:
        yield f"The largest part of what the headline variants add is {wording.listed(leading)}."


def break_even(part: Chapter) -> Iterator[str]:
    rows = part.break_even[part.break_even["label"] != part.baseline]
    for column, verbs, outcome in (
        ("near_baseline_size", ("comes", "come"), f"within {choice.NEAR - 1:.0%} of the baseline"),
        ("ahead_of_cpu_size", ("overtakes", "overtake"), "the CPU, transfers included"),
    ):
        if not (sizes := rows[column].dropna()).empty:
            yield (
                f"{len(sizes)} of {wording.plural(len(rows), 'pair')} of variant and problem "
                f"{wording.agree(len(sizes), *verbs)} {outcome}, "
                f"at a median of {wording.count(sizes.median())} elements."
            )


def roofline(part: Chapter) -> Iterator[str]:
    if part.ceilings.empty or (rows := views.heaviest(part.rows)).empty:
        return
    rates = part.ceilings[["bytes_per_second", "float32_per_second"]].median()
    moving, computing = rows["bytes"] / rates.iloc[0], rows["flops"] / rates.iloc[1]
    rows = rows.assign(share=np.maximum(moving, computing) / rows["seconds"])
    own = rows[rows["label"] == part.baseline].set_index("problem")["share"]
    if not own.empty:
        yield f"Of the float32 roof, the baseline reaches {_range(own, wording.percent)}."


def cold_start(part: Chapter) -> Iterator[str]:
    rows = views.comparable(views.timed(part.rows, "cold"))
    parts = rows.groupby("label")[[f"{phase}_seconds" for phase in PHASES]].mean()
    if not parts.empty:
        totals = parts.sum(axis=1)
        longest = parts.loc[totals.idxmax()].fillna(0)
        phase = wording.spaced(longest.idxmax().removesuffix("_seconds"))
        yield f"The first result takes {_range(totals, wording.seconds)}."
        yield f"Of {totals.idxmax()}'s time, {longest.max() / longest.sum():.0%} is “{phase}”."


def resources(part: Chapter) -> Iterator[str]:
    for name, words in ("peak_bytes", "Peak memory"), ("joules", "Energy"):
        rows = part.resources[part.resources["resource"] == name]
        if rows.empty:
            yield f"{words} was not measured on this device."
        else:
            means = views.geometric_means(rows, ["label"])
            scope = wording.plural(rows["problem"].nunique(), "problem")
            yield f"{words} over the baseline's, on {scope}, is {_range(means)}."


def effort(part: Chapter) -> Iterator[str]:
    rows = views.speed_and_effort(part.rows, part.effort)
    if len(rows) > 1:
        frontier = views.frontier(rows)
        named = [
            f"{row.label} ({row.tokens:,.0f} tokens, {wording.times(row.ratio)})"
            for row in frontier.itertuples()
        ]
        yield f"Nothing is both shorter and faster than {wording.listed(named)}."


def abstractions(part: Chapter) -> Iterator[str]:
    rows = part.abstractions.query("mode == 'resident'")
    controlled = rows[rows["controlled"].astype(bool)]
    if not controlled.empty:
        share = f"{len(controlled)} of {wording.plural(len(rows), 'resident edge')}"
        yield f"{share} {wording.agree(len(controlled), 'is', 'are')} controlled."
    for edges, verb, end in (
        (controlled[controlled["ratio_low"] > 1], "costs", "idxmax"),
        (controlled[controlled["ratio_high"] < 1], "saves", "idxmin"),
    ):
        if not edges.empty:
            row = edges.loc[edges["ratio"].agg(end)]
            yield (
                f"The controlled edge that {verb} most is “{row['adds']}”: {row['label']} takes "
                f"{wording.times(row['ratio'])} the time of {row['parent']}."
            )


def distortion(part: Chapter) -> Iterator[str]:
    traced = part.tracing[part.tracing["status"] == "ok"]
    slowed = (traced["traced_seconds"] / traced["seconds"]).astype(float).dropna()
    if not slowed.empty:
        yield (
            f"Over {wording.plural(len(slowed), 'traced case')}, a traced call takes a median of "
            f"{wording.times(slowed.median())} the time of an untraced one, and at most "
            f"{wording.times(slowed.max())}."
        )
    if missing := len(part.tracing) - len(traced):
        yield f"There is no trace of {wording.plural(missing, 'case')}."


def _uncertainties(part: Chapter) -> pd.Series:
    """The factor between each resident ratio and the ends of its interval."""
    rows = views.rivals(views.timed(part.rows, "resident"))
    return (rows["ratio_high"] / rows["ratio"]).dropna()


def noise(part: Chapter) -> Iterator[str]:
    if not (widths := _uncertainties(part)).empty and widths.median() > NOISY:
        yield (
            f"The times on {part.name} are noisy: most ratios are uncertain by more than "
            f"{NOISY - 1:.0%}. Small differences between frameworks mean nothing here."
        )


def precision(part: Chapter) -> Iterator[str]:
    if not (widths := _uncertainties(part)).empty:
        shares = [f"{(widths <= 1 + bound).mean():.0%} to within {bound:.0%}" for bound in BOUNDS]
        yield f"Of the resident ratios on {part.name}, the intervals fix {wording.listed(shares)}."
