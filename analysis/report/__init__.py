"""Writes the report, which is one HTML file that works offline. See docs/report.md."""

from pathlib import Path

from sarbench.analysis import figures
from sarbench.analysis.report import chapters, explorer, ladder, listings, pictures, rendering
from sarbench.analysis.report.gallery import Gallery
from sarbench.analysis.report.neighbours import with_neighbours
from sarbench.analysis.results import Results
from sarbench.analysis.side_study import side_study
from sarbench.analysis.tables import portability, views
from sarbench.analysis.tables.dwarf_maps import dwarf_maps
from sarbench.analysis.tables.intervals import CONFIDENCE
from sarbench.analysis.tables.programs import programs
from sarbench.base.files import write_atomically


def write_report(results: Results, target: Path) -> None:
    """Writes `report.html` and `figures/` into `target`."""
    maps, side = dwarf_maps(results.dwarfs), side_study(results)
    runs, results = results.study.runs, results.parts[0]
    table, gallery = views.labelled(results.measurements), Gallery(target / "figures")
    everywhere = with_neighbours(results)
    looks = figures.styles_of(table)
    devices = [chapters.chapter(results, name) for name in views.devices(table)]
    for number, device in enumerate(devices, 1):
        chapters.illustrate(device, number, looks, gallery)
    shown = pictures.pictures(results, gallery)
    optimisations = ladder.section(results.ladder, gallery)
    data = {
        "figures": gallery.drawings,
        "explorer": explorer.explorer(results, devices),
        "sources": listings.listings(results),
    }
    page = rendering.render(
        results=results,
        table=table,
        devices=devices,
        pictures=shown,
        optimisations=optimisations,
        programs=programs(results),
        dwarf_maps=maps,
        side=side,
        runs=runs,
        looks=looks,
        stale=views.stale(table),
        setbacks=views.setbacks(table),
        neighbours=[name for name in views.devices(everywhere) if name not in results.devices],
        efficiency=portability.efficiency(everywhere),
        portability=portability.portability(everywhere),
        confidence=CONFIDENCE,
        data=rendering.packed(data),
    )
    write_atomically(target / "report.html", page)
