"""The report: one HTML file that works offline."""

import base64
import io
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from sarbench.analysis import figures, views
from sarbench.analysis.intervals import CONFIDENCE
from sarbench.files import write_atomically
from sarbench.models import MODES
from sarbench.records import Study
from sarbench.workload import Picture

TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@dataclass(frozen=True)
class _Gallery:
    """Saves each figure as a file, and gives it back for embedding."""

    folder: Path

    def add(self, name: str, figure: Figure) -> str:
        buffer = io.BytesIO()
        figure.savefig(buffer, format="png")
        write_atomically(self.folder / f"{name}.png", buffer.getvalue())
        return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()


def _picture(study: Study, folder: Path, gallery: _Gallery) -> dict[str, str] | None:
    paths = [folder / run.picture for run in study.runs if run.picture]
    if (path := next(filter(Path.exists, paths), None)) is None:
        return None
    with np.load(path) as stored:
        picture = Picture(**{field.name: stored[field.name][()] for field in fields(Picture)})
        maker = f"{stored['variant']} on {stored['device']}"
    figure = figures.draw_picture(replace(picture, title=f"{picture.title}\n{maker}"))
    return {"source": gallery.add("image", figure), "title": picture.title, "maker": maker}


def _devices(table: pd.DataFrame, gallery: _Gallery) -> Iterator[dict[str, Any]]:
    present = table.groupby(["device", "label"])["status"].transform(
        lambda s: (s != "unavailable").any()
    )
    by_framework = figures.styles(table[present]["framework"].unique())
    for number, (name, rows) in enumerate(table[present].groupby("device", sort=False), 1):
        kind = rows["device_kind"].iloc[0]
        drawn = {}
        for along in "size", "intensity":
            if not (swept := views.sweep(rows, along)).empty:
                figure = figures.draw_sweep(swept, along, by_framework)
                drawn[along] = gallery.add(f"{number}-{kind}-{along}", figure)
        ratios = {mode: views.ratios(rows, mode).to_dict("index") for mode in MODES}
        yield {
            "name": name,
            "baseline": rows[rows["parent"] == ""]["label"].iloc[0],
            "problems": list(rows["problem"].unique()),
            "variants": rows.drop_duplicates("label").to_dict("records"),
            "correctness": views.correctness(rows).to_dict("index"),
            "ratios": {mode: cells for mode, cells in ratios.items() if cells},
            "figures": drawn,
            "real": sorted(set(rows["dataset"]) - {"simulated"}),
        }


def write_report(study: Study, table: pd.DataFrame, notes: list[str], folder: Path) -> None:
    table, gallery = views.labelled(table), _Gallery(folder / "figures")
    page = TEMPLATES.get_template("report.html").render(
        runs=study.runs,
        picture=_picture(study, folder, gallery),
        devices=list(_devices(table, gallery)),
        setbacks=views.setbacks(table).to_dict("records"),
        failures=views.FAILURES,
        notes=notes,
        confidence=CONFIDENCE,
    )
    write_atomically(folder / "report.html", page)
