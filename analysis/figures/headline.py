"""The study's answer at a glance."""

import matplotlib as mpl
import numpy as np
import seaborn as sns
from matplotlib.figure import Figure

from sarbench.analysis import views, wording
from sarbench.analysis.choice import Recommendation
from sarbench.analysis.figures import style
from sarbench.analysis.figures.style import Styles

OWN_SCALE = 30
"""The panels share a scale, but for one whose bars are this many times the usual length."""


@mpl.rc_context(style.THEME)
def draw_headline(choice: Recommendation, by_framework: Styles) -> Figure:
    """A panel for each kind of work, with a bar from the baseline to each headline variant."""
    rows = choice.rows
    ratios = choice.scores.pivot(index="label", columns="work", values="ratio")
    ratios = ratios.loc[np.log(ratios).median(axis=1).sort_values().index]
    frameworks = rows.groupby("label")["framework"].first()
    title = f"Time over that of hand-written {choice.baseline}: lower is better"
    figure = style.canvas(1.3 + 0.21 * len(ratios), title, rows)
    figure.set_layout_engine("constrained", w_pad=0.03, wspace=0.02)
    grid = figure.subplots(1, len(choice.advice), squeeze=False)[0]
    low, peaks = min(ratios.min().min(), 1) / 1.2, ratios.max().fillna(1).clip(lower=1.5)
    highs = peaks.clip(lower=peaks[peaks <= OWN_SCALE * peaks.median()].max())
    highs *= (highs / low) ** (0.08 + 0.09 * len(grid))  # room for the numbers
    palette = {label: by_framework[name]["color"] for label, name in frameworks.items()}
    for axes, work in zip(grid, choice.advice.itertuples(), strict=True):
        excess = ratios[work.work] - 1
        sns.barplot(
            x=excess, y=ratios.index, hue=ratios.index, palette=palette, ax=axes, legend=False,
            left=1, width=0.72, linewidth=0, saturation=1, errorbar=None,
        )  # fmt: skip
        for y, (label, ratio) in enumerate(ratios[work.work].items()):
            if np.isnan(ratio):
                style.write_beside(axes, "not compared", 1, y, 2.5, size=6, color=style.FAINT)
            else:
                weight = "bold" if label == work.fastest else "normal"
                text = wording.times(ratio)
                style.write_beside(axes, text, max(ratio, 1), y, 2.5, size=7, weight=weight)
        axes.axvline(1, color=style.INK, linewidth=0.7, zorder=0.9)
        high = highs[work.work]
        narrow = 3 if high < 1e4 else 2  # ticks: three would touch if one had five digits
        style.log_axis(axes.xaxis, low, high, wording.TIMES, narrow if len(grid) > 2 else 7)
        style.name_rows(axes, views.marked(rows, ratios.index), named=axes is grid[0])
        axes.set_title(work.work, size=8)
        axes.set_xlabel(f"1{wording.TIMES} is {wording.seconds(work.baseline_seconds)}", size=6.5)
    return figure
