"""Figures of the costs other than a warm call's time: start-up, memory, energy and code."""

import matplotlib as mpl
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import EngFormatter

from sarbench.analysis import wording
from sarbench.analysis.figures import style
from sarbench.analysis.figures.labels import place_labels
from sarbench.analysis.figures.style import Styles
from sarbench.analysis.tables import starts, views

PHASE_COLOURS = {
    "import": "#d3d7dc",
    "open": "#8b939c",
    "prepare": "#e69f00",
    "first_call": "#d55e00",
}
RESOURCES = {"peak_bytes": "peak memory", "joules": "energy for one call"}


@mpl.rc_context(style.THEME)
def draw_starts(measurements: pd.DataFrame) -> Figure:
    """A panel for each kind of start, with the times of the table `scores` split by phase."""
    found = starts.starts(measurements)
    order = pd.concat([rows["seconds"].sort_values() for rows in found.values()]).index.unique()
    title = "From import to the first result in a new process"
    figure = style.canvas(1.5 + style.ROW_INCHES * len(order), title, measurements)
    grid = figure.subplots(1, len(found), squeeze=False)[0]
    for axes, (mode, rows) in zip(grid, found.items(), strict=True):
        problems = rows["problems"].iloc[0].split(", ")
        subject = wording.listed(problems) if len(problems) <= 3 else f"{len(problems)} problems"
        axes.set_title(f"{starts.NAMES[mode]}: {subject}", size=7.5)
        rows = rows.reindex(order)
        parts = rows[list(PHASE_COLOURS)].mul(rows["seconds"], axis="index").fillna(0)
        lefts = parts.cumsum(axis=1) - parts
        for phase, colour in PHASE_COLOURS.items():
            axes.barh(range(len(rows)), parts[phase], 0.72, lefts[phase], color=colour, linewidth=0)
        for y, row in enumerate(rows.itertuples()):
            if pd.notna(row.seconds):
                style.write_beside(axes, wording.seconds(row.seconds), row.seconds, y, 2.5)
        style.name_rows(axes, views.marked(measurements, order), named=axes is grid[0])
        axes.set(xlim=(0, rows["seconds"].max() * (1.05 + 0.1 * len(grid))), xlabel="time")
        axes.xaxis.set_major_formatter(EngFormatter("s"))
        axes.locator_params("x", nbins=5)
    handles = {wording.spaced(name): Patch(color=colour) for name, colour in PHASE_COLOURS.items()}
    style.legend_below(figure, handles)
    return figure


@mpl.rc_context(style.THEME)
def draw_memory_and_energy(resources: pd.DataFrame, by_framework: Styles) -> Figure:
    """`views.resources`: a faint dot for each problem, and a marker at `views.resource_means`."""
    means = views.resource_means(resources)
    rows = views.counted_once(views.released(resources))
    present = [name for name in RESOURCES if name in set(rows["resource"])]
    ratios = means["ratio"].unstack("resource").reindex(rows["label"].unique())
    order = ratios.reindex(columns=present).sort_values(present).index
    rows = rows.assign(y=order.get_indexer(rows["label"]))
    frameworks = rows.groupby("label")["framework"].first()
    title = " and ".join(RESOURCES[name] for name in present).capitalize()
    figure = style.canvas(1.0 + style.ROW_INCHES * len(order), title, rows)
    grid = figure.subplots(1, len(present), sharey=True, squeeze=False)[0]
    palette = {name: look["color"] for name, look in by_framework.items()}
    for axes, name in zip(grid, present, strict=True):
        panel = rows[rows["resource"] == name]
        sns.scatterplot(
            panel, x="ratio", y="y", hue="framework", palette=palette, ax=axes, legend=False,
            s=7, alpha=0.45, linewidth=0,
        )  # fmt: skip
        low, high = min(panel["ratio"].min(), 1) / 1.3, max(panel["ratio"].max(), 1) * 1.3
        high *= (high / low) ** 0.16  # room for the means
        own = means[means.index.get_level_values("resource") == name]
        for (_, label), mean in own["ratio"].items():
            y = order.get_loc(label)
            axes.plot(mean, y, markersize=5, mew=0, **by_framework[frameworks[label]])
            style.write_beside(axes, wording.times(mean), high, y, -2)
        axes.axvline(1, color=style.INK, linewidth=0.7, zorder=1)
        style.log_axis(axes.xaxis, low, high, wording.TIMES)
        scope = "".join(
            f"\nmeans of {wording.plural(n, 'problem')}" for n in own["problems"].unique()
        )
        axes.set_xlabel(f"{RESOURCES[name]} over the baseline's{scope}")
        style.name_rows(axes, order)
    return figure


@mpl.rc_context(style.THEME)
def draw_effort(measurements: pd.DataFrame, effort: pd.DataFrame, by_framework: Styles) -> Figure:
    """Each variant's overhead against the length of its code, with the frontier of the two."""
    rows = views.speed_and_effort(measurements, effort)
    rows = rows.assign(x=rows["tokens"], y=rows["ratio"]).sort_values(["x", "y"])
    looks = style.looks_of(rows, by_framework)
    height = 2.8 + 0.075 * len(rows)
    figure = style.canvas(height, "Speed against the length of the code", measurements)
    axes = figure.add_subplot()
    left, right = rows["x"].min() / 1.5, rows["x"].max() * 1.5
    frontier = views.frontier(rows)
    x, y = [*frontier["x"], right], [*frontier["y"], frontier["y"].iloc[-1]]
    (steps,) = axes.step(x, y, where="post", color="#b4b9bf", linewidth=0.9, zorder=1)
    for row in rows.itertuples():
        look = looks[row.label]
        fill = look["color"] if row.headline or not row.parent else "white"
        axes.plot(row.x, row.y, markersize=5.5, mfc=fill, mew=0.9, **look)
    style.log_axis(axes.xaxis, left, right, "", 9)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.set_xlabel("tokens of source, shared kernels included")
    axes.set_ylabel("resident time over the baseline's")
    style.log_axis(axes.yaxis, rows["y"].min() / 1.4, rows["y"].max() * 1.5, wording.TIMES)
    dot = {"marker": "o", "linestyle": "", "color": style.FAINT, "mew": 0.9}
    handles = {
        "headline variant": style.swatch(dot),
        "other variant": style.swatch(dot, mfc="white"),
        "nothing is both shorter and faster": steps,
    }
    style.legend_below(figure, handles)
    place_labels(axes, rows.set_index("label").sort_values("y"), rows)
    return figure
