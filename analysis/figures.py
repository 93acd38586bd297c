"""Drawing. Every figure names its device, and a framework keeps its colour in all of them."""

import math
from collections.abc import Iterable
from itertools import cycle

import matplotlib as mpl
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, NullFormatter, NullLocator

from sarbench.workload import Picture

Style = dict[str, object]
# Names are users' text, so a dollar sign in one must not start mathematics.
THEME = {**sns.axes_style("whitegrid"), "text.parse_math": False, "figure.dpi": 110}
MARKERS = "osD^vPX<>hp"  # a prime number of them, so that colour and marker repeat out of step
LINES = ("-", "--", ":")
BASELINE: Style = {"color": "black", "marker": ".", "zorder": 3}  # on top: many lines hug it
PANEL_INCHES = 3.7, 3.0
COLUMNS = 3
ELONGATED = 6  # a picture this many times longer than wide is stretched to fit


def styles(frameworks: Iterable[str]) -> dict[str, Style]:
    """Past the ten colours that stay distinct for colour-blind readers, the line changes."""
    palette = sns.color_palette("colorblind")
    return {
        name: {
            "color": palette[index % len(palette)],
            "marker": marker,
            "linestyle": LINES[index // len(palette) % len(LINES)],
        }
        for (index, name), marker in zip(enumerate(frameworks), cycle(MARKERS), strict=False)
    }


@mpl.rc_context(THEME)
def draw_sweep(rows: pd.DataFrame, along: str, by_framework: dict[str, Style]) -> Figure:
    """A panel for each problem: time against `size` or `intensity`, with intervals as bands."""
    looks = {
        row.label: by_framework[row.framework] if row.parent else BASELINE
        for row in rows.drop_duplicates("label").itertuples()
    }
    problems = rows.groupby("problem", sort=False)
    columns = min(COLUMNS, len(problems))
    panel_rows = math.ceil(len(problems) / columns)
    size = PANEL_INCHES[0] * columns + 2.2, PANEL_INCHES[1] * panel_rows + 0.6
    figure = Figure(figsize=size, layout="constrained")
    for index, (problem, panel) in enumerate(problems, 1):
        axes = figure.add_subplot(panel_rows, columns, index)
        for label, line in panel.sort_values(along).groupby("label"):
            look = looks[label]
            sns.lineplot(
                x=line[along], y=line["seconds"], ax=axes, markersize=6, errorbar=None, **look
            )
            axes.fill_between(
                line[along],
                line["ci_low"],
                line["ci_high"],
                color=look["color"],
                alpha=0.15,
                linewidth=0,
            )
        name = "size (elements)" if along == "size" else panel["knob"].iloc[0]
        axes.set(xscale="log", yscale="log", title=problem, xlabel=name, ylabel="time for one call")
        axes.set_ylim(panel["seconds"].min() / 2, panel["seconds"].max() * 2)
        ticks = sorted(panel[along].unique())
        axes.set_xticks(ticks[:: math.ceil(len(ticks) / 6)])
        axes.xaxis.set_major_formatter(
            lambda x, _: EngFormatter(places=0)(x) if x > 1e4 else f"{x:g}"
        )
        axes.xaxis.set_minor_locator(NullLocator())
        axes.yaxis.set_major_formatter(EngFormatter("s"))
        few_decades = panel["seconds"].max() < 30 * panel["seconds"].min()
        axes.yaxis.set_minor_formatter(EngFormatter("s") if few_decades else NullFormatter())
        axes.yaxis.set_minor_locator(mpl.ticker.LogLocator(subs=(2, 5)))
    handles = [Line2D([], [], **look) for look in looks.values()]  # type: ignore[arg-type]
    figure.legend(handles, list(looks), loc="outside right center", frameon=False)
    figure.suptitle(f"Resident time against {along}\n{rows['device'].iloc[0]}")
    return figure


@mpl.rc_context({**THEME, "axes.grid": False})
def draw_picture(picture: Picture) -> Figure:
    rows, columns = picture.values.shape
    stretched = max(rows / columns, columns / rows) > ELONGATED
    height = 5.0 if stretched else min(6.4 * rows / columns, 8.0) + 0.9
    figure = Figure(figsize=(8, max(height, 3)), layout="compressed")
    axes = figure.add_subplot()
    low, high = picture.limits
    shown = axes.imshow(
        picture.values,
        cmap="gray",
        vmin=low,
        vmax=high,
        extent=picture.extent,
        aspect="auto" if stretched else "equal",
    )
    x, y = picture.marks.T
    axes.scatter(x, y, s=60, facecolors="none", edgecolors="#e69f00")
    axes.set(title=picture.title, xlabel=picture.axes[0], ylabel=picture.axes[1])
    figure.colorbar(shown, label=picture.unit)
    return figure
