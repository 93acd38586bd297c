"""The sentences on the report's first screen, for a reader who writes Python."""

from collections.abc import Iterator

import pandas as pd

from sarbench.analysis import wording
from sarbench.analysis.tables.regimes import REGIMES
from sarbench.analysis.tables.styles import ranked
from sarbench.analysis.tables.variants import FRAMEWORK

WITHOUT_KERNELS = ("array", "fused")
MOST_NAMES, MOST_STEPS = 3, 2
CACHES = {"warm_start": "filled", "cold": "empty"}


def _candidates(scores: pd.DataFrame, regime: str) -> tuple[pd.DataFrame, str]:
    """The Python variants that have every case, or else those of any language, and their noun."""
    rows = scores[(scores["regime"] == regime) & (scores["role"] == FRAMEWORK) & scores["complete"]]
    return (rows[rows["python"]], "Python variant") if rows["python"].any() else (rows, "variant")


def _leaders(rows: pd.DataFrame) -> pd.DataFrame:
    rows = ranked(rows, ["regime"])
    return rows[rows["rank"] == 1].sort_values("value")


def _names(leaders: pd.DataFrame) -> str:
    names = list(leaders["label"])
    if len(names) > MOST_NAMES:
        names[MOST_NAMES - 1 :] = [f"{len(names) - MOST_NAMES + 1} others"]
    return wording.listed(names)


def _lead(leaders: pd.DataFrame, end: str = "fastest") -> str:
    return f"{_names(leaders)} {wording.agree(len(leaders), 'is', 'tie as')} the {end}"


def _slowest(starts: pd.DataFrame) -> pd.DataFrame:
    """They lead in starts a second."""
    ends = starts[["seconds", "seconds_high", "seconds_low"]]
    rates = 1 / ends.set_axis(["seconds", "seconds_low", "seconds_high"], axis="columns")
    return _leaders(starts.assign(**rates))


def _on_size(scores: pd.DataFrame, regime: str, baseline: str) -> Iterator[str]:
    rows, noun = _candidates(scores, regime)
    if rows.empty:
        return
    leaders, opening = _leaders(rows), REGIMES[regime].phrase.capitalize()
    cost = f"{wording.span(leaders['ratio'], wording.times)} the time of {baseline}"
    if len(rows) == 1:
        yield f"{opening}, {_names(leaders)} takes {cost}."
        return
    sentence = f"{opening}, {_lead(leaders)} of the {len(rows)} {noun}s compared, at {cost}"
    simple = rows[rows["style"].isin(WITHOUT_KERNELS) & (rows["language"] == "Python")]
    if not simple.empty and not leaders["label"].isin(simple["label"]).any():
        best = _leaders(simple)
        who = f"{_lead(best)}, at" if len(simple) > 1 else f"{_names(best)} takes"
        sentence += f"; without kernels or C, {who} {wording.span(best['ratio'], wording.times)}"
    yield sentence + "."


def _on_steps(steps: pd.DataFrame, variants: pd.DataFrame) -> Iterator[str]:
    """The surest large gains from a tutorial variant. Those that stay in Python come first."""
    after = variants.set_index("label").reindex(steps["after"]).set_axis(steps.index)
    steps = steps[(after["role"] == FRAMEWORK) & (steps["depth"] == 0) & (steps["gain_low"] > 1)]
    for preferred in (
        after["language"] == "Python",
        steps["complete"].astype(bool),
        steps["regime"] != "medium",
    ):
        if (chosen := preferred.reindex(steps.index)).any():
            steps = steps[chosen]
    steps = steps.sort_values("gain_low", ascending=False).drop_duplicates("change")
    parts = [
        f"from {step.before} to {step.after}, which {step.change}, makes calls "
        f"{wording.times(step.gain)} as fast {REGIMES[step.regime].phrase}"
        + ("" if step.complete else f", for {wording.listed(step.problems.split(', '))}")
        for step in steps.head(MOST_STEPS).itertuples()
    ]
    if parts:
        yield f"Going {'; going '.join(parts)}."


def _on_starts(scores: pd.DataFrame) -> Iterator[str]:
    found = {mode: _candidates(scores, mode) for mode in CACHES}
    found = {mode: own for mode, own in found.items() if not own[0].empty}
    if not found:
        return
    last, noun = found[[*found][-1]]
    found = {mode: own for mode, own in found.items() if own[1] == noun}
    labels = {label for rows, _ in found.values() for label in rows["label"]}
    who = f"{min(labels)} needs" if len(labels) == 1 else f"the {noun}s compared need"
    spans = ", and ".join(
        f"{wording.span(rows['seconds'], wording.seconds)} with {CACHES[mode]} disk caches"
        for mode, (rows, _) in found.items()
    )
    slowest = _slowest(last)
    tail = f", where {_lead(slowest, 'slowest')}" if len(slowest) < len(last) else ""
    yield f"From import to the first result in a new process, {who} {spans}{tail}."


def sentences(
    scores: pd.DataFrame, steps: pd.DataFrame, variants: pd.DataFrame, baseline: str
) -> list[str]:
    """At most four, from one device's rows of those three tables."""
    sizes = [text for name in ("large", "small") for text in _on_size(scores, name, baseline)]
    others = (text for name in ("medium", "single") for text in _on_size(scores, name, baseline))
    return [*(sizes or [*others][:1]), *_on_steps(steps, variants), *_on_starts(scores)]
