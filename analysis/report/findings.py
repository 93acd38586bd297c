"""The sentences that open each section of the report, computed from one device's tables."""

from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from sarbench.analysis import wording
from sarbench.analysis.attribution.largest import NOT_TRACED, largest_cause, weights
from sarbench.analysis.report.chapters import Chapter
from sarbench.analysis.tables import disturbance, starts, views
from sarbench.analysis.tables.measurements import PHASES
from sarbench.analysis.tables.regimes import NEAR, REGIMES
from sarbench.analysis.tables.variants import FRAMEWORK

NOISY = 1.25
BOUNDS = (0.05, 0.25)
PHRASES = {regime.title: regime.phrase for regime in REGIMES.values()}


def _range(values: pd.Series, write: Callable[[float], str] = wording.times) -> str:
    """Its least and greatest value, each with its name."""
    low, high = values.idxmin(), values.idxmax()
    if low == high:
        return f"{write(values[low])} ({low})"
    return f"from {write(values[low])} ({low}) to {write(values[high])} ({high})"


def absent(part: Chapter) -> Iterator[str]:
    """On the frameworks that ran, and have no line in the overview."""
    rows = part.rows[~part.rows["framework"].isin(part.overview.rows["framework"])]
    prototype = rows["label"].isin(part.prototypes)
    reasons = {
        "this project's own prototypes are shown apart": prototype,
        "distributed code is shown apart": ~prototype & views.is_distributed(rows),
        "no undisturbed time on these cases": ~prototype & ~views.is_distributed(rows),
    }
    parts = [
        f"{wording.listed(rows.loc[own, 'framework'].unique())} ({reason})"
        for reason, own in reasons.items()
        if own.any()
    ]
    if parts:
        yield f"Not in the table: {'; '.join(parts)}."


def overhead(part: Chapter) -> Iterator[str]:
    for mode, words in ("resident", "With the data on the device"), ("end_to_end", "Host to host"):
        rows = views.anchored(part.rows, mode)
        if not (means := views.comparable_means(rows)).empty:
            near = (means <= NEAR).sum()
            shared = views.comparable(rows)["problem"].nunique()
            words += f", over {wording.plural(shared, 'problem')}"
            yield f"{words}, the mean time over the baseline's is {_range(means)}."
            if len(means) > 1:
                verb = wording.agree(near, "adds", "add")
                yield f"{near} of {len(means)} variants {verb} at most {NEAR - 1:.0%}."


def causes(part: Chapter) -> Iterator[str]:
    """As in the paper, a cause counts by what it adds less what it saves, over the frameworks."""
    leading, untraced = defaultdict(list), []
    for work, rows in part.factors[part.factors["role"] == FRAMEWORK].groupby("work", sort=False):
        logs = rows.set_index("cause")["log"]
        if (cause := largest_cause(logs)) == NOT_TRACED:
            untraced.append(PHRASES[work])
        elif cause:
            added = weights(logs).clip(lower=0)
            share = wording.percent(added[cause] / added.sum())
            leading[wording.CAUSES[cause]].append(f"{PHRASES[work]} ({share})")
    if leading:
        parts = (f"{cause} {wording.listed(works)}" for cause, works in leading.items())
        yield f"The largest part of what the frameworks add is {'; it is '.join(parts)}."
    if untraced:
        yield (
            f"No largest cause can be named {wording.listed(untraced)}: "
            "a larger part of the difference is not traced."
        )


def break_even(part: Chapter) -> Iterator[str]:
    rows = part.break_even[~part.break_even["label"].isin([part.baseline, *part.prototypes])]
    for column, verbs, outcome in (
        ("near_baseline_size", ("comes", "come"), f"within {NEAR - 1:.0%} of the baseline"),
        ("ahead_of_cpu_size", ("overtakes", "overtake"), "the CPU, transfers included"),
    ):
        if not (sizes := rows[column].dropna()).empty:
            yield (
                f"{len(sizes)} of {wording.plural(len(rows), 'pair')} of variant and problem "
                f"{wording.agree(len(sizes), *verbs)} {outcome}, "
                f"at a median of {wording.count(sizes.median())} elements or fewer."
            )


def roofline(part: Chapter) -> Iterator[str]:
    if part.ceilings.empty or (rows := views.heaviest(part.rows)).empty:
        return
    rates = part.ceilings[["bytes_per_second", "float32_per_second"]].median()
    moving, computing = rows["bytes"] / rates.iloc[0], rows["flops"] / rates.iloc[1]
    rows = rows.assign(share=np.maximum(moving, computing) / rows["seconds"])
    own = disturbance.quiet(rows[rows["label"] == part.baseline]).set_index("problem")["share"]
    if not own.empty:
        yield f"Of the float32 roof, the baseline reaches {_range(own, wording.percent)}."


def start_up(part: Chapter) -> Iterator[str]:
    found = starts.starts(part.rows)
    for mode, name in starts.NAMES.items():
        if mode not in found and disturbance.is_disturbed(views.timed(part.rows, mode)).any():
            yield f"The {name.lower()}s were too disturbed for a mean."
    for mode, rows in found.items():
        slowest = rows["seconds"].idxmax()
        shares = rows.loc[slowest, PHASES].astype(float)
        yield f"A {starts.NAMES[mode].lower()} takes {_range(rows['seconds'], wording.seconds)}."
        yield f"Of {slowest}'s time, {shares.max():.0%} is “{wording.spaced(shares.idxmax())}”."


def queued(part: Chapter) -> Iterator[str]:
    if not (means := views.queued_and_single(part.rows)).empty:
        yield (
            f"With calls queued, the mean time over the baseline's is {_range(means['queued'])}. "
            f"With a wait after each call, on the same cases, it is {_range(means['resident'])}."
        )


def disturbed(part: Chapter) -> Iterator[str]:
    if disturbance.is_disturbed(part.rows).any():
        yield f"On {part.name}, {disturbance.tally(part.rows)}: the host was not quiet enough."
        yield "Such a case is marked where it is shown, and is in no headline, mean or model fit."
        yield from filter(None, [disturbance.remedy(part.rows)])


def resources(part: Chapter) -> Iterator[str]:
    means = views.resource_means(part.resources)
    for name, words in ("peak_bytes", "Peak memory"), ("joules", "Energy"):
        if name in means.index:
            scope = wording.plural(means.loc[name, "problems"].iloc[0], "problem")
            yield f"{words} over the baseline's, on {scope}, is {_range(means.loc[name, 'ratio'])}."
        else:
            yield f"{words} has no mean on this device."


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
    rows = rows[~rows["label"].isin(part.prototypes)]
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
    calm = disturbance.quiet(traced)
    slowed = (calm["traced_seconds"] / calm["seconds"]).astype(float).dropna()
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
    rows = disturbance.quiet(views.rivals(views.timed(part.rows, "resident")))
    return (rows["ratio_high"] / rows["ratio"]).dropna()


def noise(part: Chapter) -> Iterator[str]:
    if not (widths := _uncertainties(part)).empty and widths.median() > NOISY:
        yield (
            f"The times on {part.name} are noisy: most ratios are uncertain by more than "
            f"{NOISY - 1:.0%}. Small differences between frameworks mean nothing here."
        )


def precision(part: Chapter) -> Iterator[str]:
    if not (widths := _uncertainties(part)).empty:
        shares = [f"±{bound:.0%} for {(widths <= 1 + bound).mean():.0%}" for bound in BOUNDS]
        yield (
            f"On {part.name}, the 95% interval is narrower than {wording.listed(shares)} of the "
            "resident ratios."
        )
