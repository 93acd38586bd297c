"""From a result folder's records to the files that people read."""

from pathlib import Path

from sarbench.analysis.csv_files import read_table, write_table
from sarbench.analysis.measurements import measurements
from sarbench.analysis.summary import disturbances, summary
from sarbench.records import Record, Study

TABLE_NAME = "measurements.csv"


def _records(study: Study, folder: Path) -> dict[str, Record]:
    return {path: Record.read(folder / path) for run in study.runs for path in run.record_paths}


def publish(folder: Path) -> None:
    from sarbench.analysis.report import write_report  # seaborn takes a second to import

    study = Study.read(folder)
    records = _records(study, folder)
    write_table(measurements(study, records), folder / TABLE_NAME)
    write_report(study, read_table(folder / TABLE_NAME), disturbances(records), folder)


def summarise(folder: Path) -> str:
    lines = summary(read_table(folder / TABLE_NAME))
    lines += disturbances(_records(Study.read(folder), folder))
    return "\n".join([*lines, f"Report: {folder.absolute() / 'report.html'}"])
