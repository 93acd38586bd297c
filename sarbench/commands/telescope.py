"""`sarbench telescope`: predicted times on mixes of GPUs and CPUs that were not measured."""

import math
from pathlib import Path

import pandas as pd
from rich.console import Console
from rich.table import Table

from sarbench.analysis.model.telescoping import TOLERANCE, Subject, as_table, furthest, subjects
from sarbench.analysis.ranks import check_of_predictions, named
from sarbench.analysis.results import Results
from sarbench.analysis.wording import percent, quantity, seconds
from sarbench.commands.advise import elements_in
from sarbench.errors import UserError, choose
from sarbench.traces import Link


def _label(subject: Subject) -> str:
    return f"{subject.names['framework']}/{subject.names['variant']}"


def _subjects(folder: Path, problem: str | None) -> list[Subject]:
    """Those on a GPU, if there are any: their mixes take in the CPUs."""
    if not (found := subjects(Results(folder))):
        raise UserError(
            f"{folder} has no distributed variant that was traced on two ranks: "
            "run a study of one, with 2 among the preset's `ranks`"
        )
    found = [each for each in found if each.telescope.gpu] or found
    if problem is None:
        return found
    name = choose("distributed problem", problem, {each.names["problem"] for each in found})
    return [each for each in found if each.names["problem"] == name]


def _stated(option: str, value: float | None, unit: float, measured: float) -> float:
    if value is not None and not 0 < value * unit < math.inf:
        raise UserError(f"{option} must be above 0, not {value}")
    return measured if value is None else value * unit


def _show_predictions(console: Console, subject: Subject, rows: pd.DataFrame) -> None:
    table = Table("mix", "predicted", "of which messages", "", box=None, pad_edge=False)
    for row in rows.itertuples():
        times = (f"~{seconds(each)}" for each in (row.predicted, row.predicted_communication))
        table.add_row(named(row.gpus, row.cpus, row.cpu_share), *times, "best" * row.best)
    console.print(table)
    if rows["cpus"].any():
        console.print(f"A CPU is modelled by {subject.names['cpu_model']}")


def _console() -> Console:
    return Console(markup=False, highlight=False, emoji=False, soft_wrap=True, width=200)


def telescope(
    folder: Path,
    problem: str | None,
    gpus: int,
    cpus: int,
    size: str | None,
    microseconds: float | None,
    gigabytes: float | None,
) -> None:
    console, elements = _console(), size and elements_in(size)
    for subject in furthest(_subjects(folder, problem)):
        latency = _stated("--latency", microseconds, 1e-6, subject.link.latency_seconds)
        rate = _stated("--bandwidth", gigabytes, 1e9, subject.link.bytes_per_second)
        link, count = Link(latency_seconds=latency, bytes_per_second=rate), elements or subject.size
        if not (rows := subject.predictions(gpus, cpus, count, link)):
            raise UserError(f"{folder} has no model of a device in {gpus} GPUs and {cpus} CPUs")
        names = subject.names
        title = f"{names['problem']}, size {count:,}, {_label(subject)}, from {names['device']}"
        console.print(f"Predictions, not measurements: {title}", style="bold")
        source = "as measured within one host" if link == subject.link else "as stated"
        console.print(f"The link, {source}: {seconds(latency)} and {quantity(rate, 'B/s')}")
        if gpus and not subject.telescope.gpu:
            console.print("No GPU was measured, so none is predicted", style="yellow")
        if cpus and not subject.telescope.cpu:
            console.print("No CPU was measured, so none is predicted", style="yellow")
        _show_predictions(console, subject, as_table(rows))


def check(folder: Path, problem: str | None) -> bool:
    """Whether every measured mix was predicted well enough."""
    rows = as_table([row for subject in _subjects(folder, problem) for row in subject.checks()])
    if rows.empty:
        raise UserError(f"{folder} has no case in which each rank had a device of its own")
    headings = "variant", "problem", "size", "ranks", "predicted", "measured", "error"
    table, console = Table(*headings, box=None, pad_edge=False), _console()
    for row in rows.itertuples():
        case = f"{row.framework}/{row.variant}", row.problem, f"{row.size:,}"
        times = f"~{seconds(row.predicted)}", seconds(row.measured), percent(row.error)
        table.add_row(*case, named(row.gpus, row.cpus, row.cpu_share, "CPU rank"), *times)
    console.print(", ".join(rows["device"].unique()), style="bold")
    console.print(table)
    console.print(*check_of_predictions(rows))
    return bool((rows["error"].abs() <= TOLERANCE).all())
