"""The report: one HTML file that works offline. See docs/report.md."""

from sarbench.analysis import figures, portability, views
from sarbench.analysis.intervals import CONFIDENCE
from sarbench.analysis.programs import programs
from sarbench.analysis.report import chapters, explorer, ladder, listings, pictures, rendering
from sarbench.analysis.report.gallery import Gallery
from sarbench.analysis.report.neighbours import with_neighbours
from sarbench.analysis.results import Results
from sarbench.files import write_atomically


def write_report(results: Results) -> None:
    """Writes `report.html` and `figures/` into the result folder."""
    table, gallery = views.labelled(results.measurements), Gallery(results.folder / "figures")
    everywhere = with_neighbours(results)
    looks = figures.styles_of(table)
    devices = [chapters.chapter(results, name) for name in views.devices(table)]
    for number, device in enumerate(devices, 1):
        chapters.illustrate(device, number, looks, gallery)
    shown = pictures.pictures(results, gallery)
    optimisations = ladder.section(results.ladder, gallery)
    gallery.discard_others()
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
        looks=looks,
        stale=views.stale(table),
        setbacks=views.setbacks(table),
        efficiency=portability.efficiency(everywhere),
        portability=portability.portability(everywhere),
        confidence=CONFIDENCE,
        data=rendering.packed(data),
    )
    write_atomically(results.folder / "report.html", page)
