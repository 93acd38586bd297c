"""Gathers what the report shows of one device: its rows of each table, and its figures."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd
from matplotlib.figure import Figure

from sarbench.analysis import figures
from sarbench.analysis.figures.style import Styles
from sarbench.analysis.report.gallery import Gallery
from sarbench.analysis.results import Results
from sarbench.analysis.tables import starts, views
from sarbench.analysis.tables.overview import Overview, overview
from sarbench.analysis.tables.regimes import REGIMES
from sarbench.analysis.tables.variants import FRAMEWORK, TUNED
from sarbench.records.machine import Device
from sarbench.records.modes import STARTS

SWEEPS = ("size", "intensity")


@dataclass(frozen=True)
class Chapter:
    device: Device
    rows: pd.DataFrame
    described: pd.DataFrame
    """The table `variants`, by label."""
    scores: pd.DataFrame
    styles: pd.DataFrame
    steps: pd.DataFrame
    all_factors: pd.DataFrame
    regime_rows: pd.DataFrame
    abstractions: pd.DataFrame
    break_even: pd.DataFrame
    ceilings: pd.DataFrame
    distortion: pd.DataFrame
    effort: pd.DataFrame
    model: pd.DataFrame
    tracing: pd.DataFrame
    resources: pd.DataFrame
    figures: dict[str, str] = field(default_factory=dict)
    """The key in the gallery of each figure that its records allow."""

    @property
    def name(self) -> str:
        return self.device.name

    @property
    def baseline(self) -> str:
        return views.baseline(self.rows)

    @property
    def tuned(self) -> str:
        """Empty if the baseline has no tuned form."""
        return next(iter(self.scores.loc[self.scores["role"] == TUNED, "label"]), "")

    @cached_property
    def overview(self) -> Overview:
        return overview(self.styles)

    @cached_property
    def factors(self) -> pd.DataFrame:
        """Of each framework's best variants. A start has its phases instead."""
        best = self.styles[~self.styles["regime"].isin(STARTS)]
        chosen = (
            best[["label", "role"]]
            .assign(work=[REGIMES[name].title for name in best["regime"]])
            .astype(str)
        )
        return chosen.merge(self.all_factors, on=["work", "label"], validate="one_to_many")

    @property
    def prototypes(self) -> list[str]:
        return list(self.rows.loc[self.rows["prototype"], "label"].unique())

    @property
    def unswept(self) -> pd.Series:
        """For each variant that was not asked to run every size, the modes that it did run."""
        sized = views.in_sweep(self.rows.query("mode == 'resident'"), "size")
        sizes = sized.groupby(["label", "problem"])["size"].nunique().groupby("label").max()
        rows = self.rows[~self.rows["label"].isin(sizes.index[sizes == sizes.max()])]
        return (
            rows[~views.is_distributed(rows) & (not sizes.empty)].groupby("label")["mode"].unique()
        )

    @property
    def without_starts(self) -> dict[str, list[str]]:
        """For each kind of start that was timed, the overview's variants that were not given it."""
        shown = self.overview.rows["label"].unique()
        given = self.rows[self.rows["mode"].isin(STARTS)].groupby("mode")["label"].agg(set)
        missing = {
            mode: [label for label in shown if label not in given[mode]] for mode in given.index
        }
        return {mode: labels for mode, labels in missing.items() if labels}

    @property
    def has_rivals(self) -> bool:
        """Whether the overview sets any framework against the baseline."""
        return bool((self.overview.rows["role"] == FRAMEWORK).any())

    @property
    def problems(self) -> list[str]:
        return list(self.rows["problem"].unique())

    @property
    def stale(self) -> list[str]:
        return views.stale(self.rows)

    @property
    def variants(self) -> pd.DataFrame:
        return self.rows.drop_duplicates("label").fillna({"parent": ""})


def chapter(results: Results, name: str) -> Chapter:
    def share(table: pd.DataFrame) -> pd.DataFrame:
        return views.labelled(views.on(table, name))

    rows, tracing = share(results.measurements), share(results.tracing)
    rows = rows[rows["status"] != "unavailable"]
    return Chapter(
        device=results.devices[name],
        rows=rows,
        described=views.on(results.variants, name).set_index("label", drop=False),
        scores=views.on(results.scores, name),
        styles=views.on(results.styles, name),
        steps=views.on(results.steps, name),
        all_factors=views.on(results.factors, name),
        regime_rows=views.on(results.regime_rows, name),
        abstractions=share(results.abstractions).dropna(subset="ratio"),
        break_even=share(results.break_even).drop_duplicates(["label", "problem"]),
        ceilings=views.on(results.ceilings, name),
        distortion=share(results.distortion).drop_duplicates("label"),
        effort=results.effort,
        model=share(results.model).dropna(subset=["measured", "predicted"]),
        tracing=tracing,
        resources=views.released(views.resources(rows, tracing)),
    )


def _drawings(part: Chapter, looks: Styles) -> Iterator[tuple[str, Figure]]:
    rows = part.rows
    for mode in "resident", "end_to_end":
        if not views.released(views.anchored(rows, mode)).empty:
            yield f"map-{mode}", figures.draw_overhead_map(rows, mode)
    for along in SWEEPS:
        swept = views.sweep(rows, along)
        if views.varies(views.rivals(swept), along):
            yield f"map-{along}", figures.draw_overhead_sweep(rows, along)
        if views.varies(swept := views.leading(swept), along):
            evens = part.break_even if along == "size" else None
            yield f"time-{along}", figures.draw_sweep(swept, along, looks, evens)
    if not part.factors.empty:
        yield "causes", figures.draw_causes(part.factors)
    if not part.ceilings.empty and not views.heaviest(rows).empty:
        yield "roofline", figures.draw_roofline(rows, part.ceilings, looks)
    if not part.model.empty:
        yield "model", figures.draw_model(part.model)
    if starts.starts(rows):
        yield "cold", figures.draw_starts(rows)
    if not part.resources.empty:
        yield "resources", figures.draw_memory_and_energy(part.resources, looks)
    if len(views.speed_and_effort(rows, part.effort)) > 1:
        yield "effort", figures.draw_effort(rows, part.effort, looks)
    if not part.abstractions.empty:
        yield "abstractions", figures.draw_abstractions(part.abstractions, looks)


def illustrate(part: Chapter, number: int, looks: Styles, gallery: Gallery) -> None:
    """The folder's headline is the first device's table of styles, or else its first figure."""
    if number == 1 and part.has_rivals:
        gallery.add_headline(figures.draw_styles(part.styles, looks, part.stale))
    for name, figure in _drawings(part, looks):
        first = number == 1 and not part.has_rivals and not part.figures
        part.figures[name] = gallery.add_drawing(f"{number}-{part.device.kind}-{name}", figure)
        if first:
            gallery.add_headline(figure)
