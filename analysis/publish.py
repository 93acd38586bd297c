"""From a result folder's records to the files that people read."""

from pathlib import Path

from sarbench.analysis.csv_files import read_table, write_table
from sarbench.analysis.results import Results
from sarbench.analysis.summary import summary

TABLE_NAME = "measurements.csv"
TABLES = (
    *("tracing", "distortion", "abstractions", "effort", "portability"),
    *("ceilings", "model", "break_even", "validation"),
    *("ranks", "telescoping"),
)
DERIVED_DIGITS = 4


def write_tables(results: Results) -> None:
    write_table(results.measurements, results.folder / TABLE_NAME)
    causes = results.attribution.query("seconds != 0 or cause == 'unexplained'")
    write_table(causes, results.folder / "attribution.csv")
    for name in TABLES:
        write_table(getattr(results, name), results.folder / f"{name}.csv", DERIVED_DIGITS)
    if results.ladder:
        results.ladder.write_tables(results.folder)


def publish(folder: Path) -> None:
    # seaborn takes a second to import, and a machine that only measures need not have Typst.
    from sarbench.analysis.paper import write_paper
    from sarbench.analysis.report import write_report

    results = Results(folder)
    write_tables(results)
    write_report(results)
    write_paper(results)


def summarise(folder: Path) -> str:
    lines = [*summary(read_table(folder / TABLE_NAME)), *Results(folder).notes]
    return "\n".join([*lines, f"Report: {folder.absolute() / 'report.html'}, and paper.pdf"])
