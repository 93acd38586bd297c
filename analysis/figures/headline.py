"""The headline figure: each framework's best variant in each style, by size and at start-up."""

from collections.abc import Collection

import matplotlib as mpl
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from sarbench.analysis import wording
from sarbench.analysis.figures import style
from sarbench.analysis.figures.style import Styles
from sarbench.analysis.tables.overview import Line, overview
from sarbench.analysis.tables.regimes import REGIMES
from sarbench.analysis.tables.variants import BASELINE, TUNED
from sarbench.analysis.tables.views import STALE
from sarbench.records.modes import STARTS


def _panel(axes: Axes, regime: str, lines: list[Line | str], looks: Styles, panels: int) -> None:
    cells = pd.DataFrame.from_dict(
        {
            y: line.cells.loc[regime].to_dict() | {"marks": line.marks}
            for y, line in enumerate(lines)
            if isinstance(line, Line) and regime in line.cells.index
        },
        "index",
    )
    start = regime in STARTS
    low, high = cells["value"].min() / 1.5, cells["value"].max() * 1.5
    colours = [looks[name]["color"] for name in cells["framework"]]
    ends = cells["value_low"].clip(low, high), cells["value_high"].clip(low, high)
    axes.hlines(cells.index, *ends, colors=colours, linewidth=1.1)
    fills = [
        colour if whole else "white"
        for colour, whole in zip(colours, cells["complete"], strict=True)
    ]
    axes.scatter(
        cells["value"], cells.index, 15, fills, edgecolors=colours, linewidths=0.8, zorder=3
    )
    for role, dashes in (BASELINE, "-"), (TUNED, ":"):
        for value in cells.loc[(cells["role"] == role) & cells["complete"], "value"]:
            axes.axvline(value, color=style.INK, linewidth=0.6, linestyle=dashes, zorder=1)
    high *= (high / low) ** (0.1 + 0.1 * panels)  # room for the numbers
    peers = cells["rank"].notna().groupby(cells["style"]).transform("sum")
    leads = cells["rank"].eq(1).fillna(False) & (peers > 1)
    for y, cell in cells.iterrows():
        mark = cell["marks"].get(cell["variant"], "")
        text = mark + (wording.seconds if start else wording.times)(cell["value"])
        style.write_beside(axes, text, high, y, -1.5, weight="bold" if leads[y] else "normal")
    style.log_axis(axes.xaxis, low, high, "s" if start else wording.TIMES, 3 if panels > 2 else 6)
    axes.set_title(REGIMES[regime].title, size=8)
    problems = cells.loc[cells["complete"], "problems"].iloc[0].split(", ")
    axes.set_xlabel(wording.plural(len(problems), "problem"), size=6.5)


def _name(line: Line | str, stale: Collection[str]) -> str:
    if isinstance(line, str):
        return f"{line.upper()} STYLE"
    names = line.name, *(mark + variant for variant, mark in line.marks.items())
    return ", ".join(names) + STALE * bool(line.variants["label"].isin(stale).any())


@mpl.rc_context(style.THEME)
def draw_styles(best: pd.DataFrame, by_framework: Styles, stale: Collection[str] = ()) -> Figure:
    """One device's rows of the table `styles`: a dot for each mean, and a line for its interval."""
    shown = overview(best)
    lines: list[Line | str] = []
    for line in shown.lines:
        lines += [line] if line.style in lines else [line.style, line]
    baseline = next(iter(best.loc[best["role"] == BASELINE, "label"]), "the baseline")
    title = f"Each framework's best variant in each style: time over that of {baseline}"
    title += ", and time to start" * bool(set(shown.regimes) & set(STARTS))
    figure = style.canvas(1.45 + 0.15 * len(lines), title, best)
    figure.set_layout_engine("constrained", w_pad=0.03, wspace=0.02)
    grid = figure.subplots(1, len(shown.regimes), squeeze=False)[0]
    names = [_name(line, stale) for line in lines]
    headings = [y for y, line in enumerate(lines) if isinstance(line, str)]
    for axes, regime in zip(grid, shown.regimes, strict=True):
        _panel(axes, regime, lines, by_framework, len(grid))
        style.name_rows(axes, names, named=axes is grid[0])
        for y in headings:
            axes.axhspan(y - 0.5, y + 0.5, color="#e8e8e8", linewidth=0, zorder=2)
    for y in headings:
        grid[0].get_yticklabels()[y].set(weight="bold", size=6, color=style.FAINT)
    dot = {"marker": "o", "color": style.FAINT, "mew": 0.8}
    handles: dict[str, object] = {
        "mean, with its 95% interval; bold if it ranks first in its style": style.swatch(dot)
    }
    if not shown.rows["complete"].all():
        handles["on fewer problems"] = style.swatch(dot, mfc="white")
    for label in shown.rows.loc[shown.rows["role"] == TUNED, "label"].unique():
        handles[label] = style.swatch({"color": style.INK, "linestyle": ":", "linewidth": 0.8})
    if shown.rows["label"].isin(stale).any():
        handles[f"{STALE} its source has changed since"] = Patch(visible=False)
    if any(line.marks for line in shown.lines):
        handles["a letter marks another variant"] = Patch(visible=False)
    style.legend_below(figure, handles, 3 if len(handles) < 4 else 2)
    return figure
