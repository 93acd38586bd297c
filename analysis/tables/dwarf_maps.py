"""The two maps of dwarfs as text, which the report and the paper both print."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from sarbench.analysis import wording
from sarbench.analysis.attribution.largest import NOT_TRACED
from sarbench.analysis.tables import dwarfs, views
from sarbench.analysis.tables.regimes import NEAR
from sarbench.analysis.tables.variants import FRAMEWORK, STYLE_ORDER

DEPARTS = "*"


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""
    ratio: float | None = None


@dataclass(frozen=True)
class Map:
    title: str
    caption: str
    findings: list[str]
    columns: list[str]
    rows: dict[str, list[Cell]]
    """By dwarf."""
    notes: list[str]


def _in_words(outcome: str) -> str:
    return "cannot express it" if outcome == dwarfs.INEXPRESSIBLE else wording.spaced(outcome)


def _cause(row: pd.Series) -> str:
    """A cause is named only where a tracer saw it, and where there is an overhead to explain."""
    is_seen = isinstance(row["cause"], str) and row["cause"] not in (NOT_TRACED, "unexplained")
    return wording.CAUSES[row["cause"]] if is_seen and row["ratio_low"] > NEAR else ""


def _style_cell(row: pd.Series) -> Cell:
    if pd.isna(row["ratio"]):
        outcome = "no ratio" if row["outcome"] == dwarfs.MEASURED else row["outcome"]
        return Cell(_in_words(outcome))
    low, high = row["ratio_low"], row["ratio_high"]
    interval = f" ({wording.interval(low, high)})" if pd.notna(low) else ""
    text = wording.times(row["ratio"]) + DEPARTS * isinstance(row["algorithm"], str) + interval
    return Cell(text, ", ".join(filter(None, [row["label"], _cause(row)])), float(row["ratio"]))


def _style_findings(best: pd.DataFrame, styles: list[str]) -> Iterator[str]:
    """For each style, its best and its worst dwarf, unless their intervals overlap."""
    for style in styles:
        own = best[best["style"] == style].dropna(subset="ratio").sort_values("ratio")
        if (
            len(own) > 1
            and (first := own.iloc[0])["ratio_high"] < (last := own.iloc[-1])["ratio_low"]
        ):
            why = f", mostly through {cause}" if (cause := _cause(last)) else ""
            yield (
                f"The {style} style takes from {wording.times(first['ratio'])} the baseline's time "
                f"on {first['dwarf']} to {wording.times(last['ratio'])} on {last['dwarf']}{why}."
            )


def _notes(rows: pd.DataFrame, best: pd.DataFrame) -> list[str]:
    stated = rows[rows["outcome"].isin([dwarfs.INEXPRESSIBLE, *views.FAILURES])]
    departing = best.dropna(subset=["ratio", "algorithm"]).groupby(
        ["dwarf", "algorithm"], sort=False
    )
    notes = [
        f"{row.label} on {row.dwarf}: {_in_words(row.outcome)}. {row.reason}"
        for row in stated.itertuples()
    ]
    notes += [
        f"{wording.listed(own['label'])} on {dwarf}: {algorithm}"
        for (dwarf, algorithm), own in departing
    ]
    written = rows[rows["outcome"] != dwarfs.NOT_WRITTEN]
    counts = written.groupby(written["label"].str.partition("/")[0])["dwarf"].nunique()
    if partial := list(counts.index[counts < rows["dwarf"].nunique()]):
        notes.append(
            f"Some dwarfs are not written in {wording.listed(partial)}, which says nothing of "
            "whether they could be"
        )
    return [note.rstrip(".") + "." for note in notes]


def _style_map(device: str, rows: pd.DataFrame) -> Map:
    best = dwarfs.by_style(rows)
    columns = [style for style in STYLE_ORDER if style in set(best["style"])]
    cells = {(row["dwarf"], row["style"]): _style_cell(row) for _, row in best.iterrows()}
    absent = Cell(_in_words(dwarfs.NOT_WRITTEN))
    return Map(
        title=f"Dwarf by style, on {device}",
        caption="Each style's fastest variant at the largest size: its time over the baseline's, "
        "with the 95% interval, and the largest cause where a tracer saw one. A star marks "
        "another algorithm than the baseline's.",
        findings=list(_style_findings(best, columns)),
        columns=columns,
        rows={d: [cells.get((d, s), absent) for s in columns] for d in rows["dwarf"].unique()},
        notes=_notes(rows, best),
    )


def _device_cell(row: pd.Series) -> Cell:
    bound = (
        f", bound by {row['bottleneck']}"
        if isinstance(row["bottleneck"], str) and row["bottleneck"]
        else ""
    )
    return Cell(wording.times(row["speed"]), row["label"] + bound)


def _device_map(best: pd.DataFrame, order: list[str]) -> Map:
    reference, columns = best["reference"].iloc[0], list(best["device"].unique())
    cells = {(row["dwarf"], row["device"]): _device_cell(row) for _, row in best.iterrows()}
    findings = []
    for device, own in best[best["device"] != reference].groupby("device", sort=False):
        if len(own) > 1:
            least, most = (own.loc[end] for end in (own["speed"].idxmin(), own["speed"].idxmax()))
            findings.append(
                f"{device} has {wording.times(most['speed'])} the speed of {reference} on "
                f"{most['dwarf']}, but {wording.times(least['speed'])} on {least['dwarf']}."
            )
    absent = Cell("not measured")
    return Map(
        title="Dwarf by device",
        caption="The work per second of each device's fastest variant, at that device's largest "
        f"size, over that on {reference}.",
        findings=findings,
        columns=columns,
        rows={
            dwarf: [cells.get((dwarf, name), absent) for name in columns]
            for dwarf in sorted(set(best["dwarf"]), key=order.index)
        },
        notes=[],
    )


def dwarf_maps(table: pd.DataFrame) -> list[Map]:
    """Those that the table `dwarfs` allows. One dwarf, style or device makes no map."""
    maps = [
        _style_map(str(device), rows)
        for device, rows in table.groupby("device", sort=False)
        if (rows["role"] == FRAMEWORK).any() and rows["dwarf"].nunique() > 1
    ]
    best = dwarfs.by_device(table).dropna(subset="speed")
    is_comparable = best["device"].nunique() > 1 and best["dwarf"].nunique() > 1
    return [*maps, _device_map(best, list(table["dwarf"]))] if is_comparable else maps
