"""`sarbench telescope`: predicted times on mixes of GPUs and CPUs that were not measured."""

import math
from pathlib import Path
from typing import Annotated

import pandas as pd
from rich.table import Table
from typer import Argument, Exit, Option

from sarbench.analysis.model.dwarf_mixes import best_mixes, speeds_of, weights_in
from sarbench.analysis.model.ranks import check_of_predictions, named
from sarbench.analysis.model.telescoping import (
    TOLERANCE,
    Subject,
    as_table,
    chosen_subjects,
    furthest,
)
from sarbench.analysis.results import Results
from sarbench.analysis.tables.dwarfs import by_device
from sarbench.analysis.wording import TIMES, listed, percent, quantity, seconds, times
from sarbench.base.errors import UserError
from sarbench.cli.advise import elements_in
from sarbench.cli.console import PlainConsole
from sarbench.records.traces import Link


def _label(subject: Subject) -> str:
    return f"{subject.names['framework']}/{subject.names['variant']}"


def _stated(option: str, value: float | None, unit: float, measured: float) -> float:
    if value is not None and not 0 < value * unit < math.inf:
        raise UserError(f"{option} must be above 0, not {value}")
    return measured if value is None else value * unit


def _show_predictions(console: PlainConsole, subject: Subject, rows: pd.DataFrame) -> None:
    table = Table("mix", "predicted", "of which messages", "", box=None, pad_edge=False)
    for row in rows.itertuples():
        spent = (f"~{seconds(each)}" for each in (row.predicted, row.predicted_communication))
        table.add_row(named(row.gpus, row.cpus, row.cpu_share), *spent, "best" * row.best)
    console.print(table)
    if rows["cpus"].any():
        console.print(f"A CPU is modelled by {subject.names['cpu_model']}")


def _console() -> PlainConsole:
    return PlainConsole(width=200)


def _check_predictions(folder: Path, problem: str | None) -> bool:
    """Whether every measured mix was predicted well enough."""
    rows = as_table(
        [row for subject in chosen_subjects(Results(folder), problem) for row in subject.checks()]
    )
    if rows.empty:
        raise UserError(f"{folder} has no case in which each rank had a device of its own")
    headings = "variant", "problem", "size", "ranks", "predicted", "measured", "error"
    table, console = Table(*headings, box=None, pad_edge=False), _console()
    for row in rows.itertuples():
        case = f"{row.framework}/{row.variant}", row.problem, f"{row.size:,}"
        measured = seconds(row.measured) + " (disturbed)" * row.disturbed
        figures = f"~{seconds(row.predicted)}", measured, percent(row.error)
        table.add_row(*case, named(row.gpus, row.cpus, row.cpu_share, "CPU rank"), *figures)
    console.print(", ".join(rows["device"].unique()), style="bold")
    console.print(table)
    console.print(*check_of_predictions(rows))
    return bool((rows["error"].abs() <= TOLERANCE).all())


def _show_dwarf_mixes(folder: Path, text: str, gpus: int, cpus: int) -> None:
    if (best := by_device(Results(folder).dwarfs)).empty:
        raise UserError(f"{folder} has no quiet time of a problem that names its dwarf")
    weights = weights_in(text, best)
    speeds, kinds = speeds_of(best, weights), best.groupby("device")["device_kind"].first()
    most = {device: cpus if kind == "cpu" else gpus for device, kind in kinds.items()}
    if not (mixes := best_mixes(speeds, weights, most)):
        raise UserError(f"{folder} has no device for all of these in {gpus} GPUs and {cpus} CPUs")
    console, reference = _console(), best["reference"].iloc[0]
    parts = listed(f"{percent(weight)} {dwarf}" for dwarf, weight in weights.items())
    console.print(f"Predictions, not measurements: {parts}, by time on {reference}", style="bold")
    console.print("Calls are taken to be independent, so no time goes on messages")
    if not (kinds != "cpu").any():
        console.print("No GPU was measured, so none is predicted", style="yellow")
    table = Table("best mix of its size", "speed-up", "division", box=None, pad_edge=False)
    for mix in mixes:
        devices = " + ".join(f"{count} {TIMES} {device}" for device, count in mix.counts.items())
        work = [
            f"{device}: "
            + listed(f"{percent(s)} of {dwarf}" for dwarf, s in own.items() if s > 1e-9)
            for device, own in mix.shares.items()
        ]
        table.add_row(devices, f"~{times(mix.speed_up)}", "\n".join(work) * (len(work) > 1))
    console.print(table)


def command(
    problem: Annotated[
        str | None,
        Argument(
            metavar="[PROBLEM|MIX]",
            help="The problem to predict, or a mix of dwarfs such as flood=3,spectral=1, whose "
            "weights are shares of the time on one CPU. The default is every problem that ran on "
            "several ranks.",
        ),
    ] = None,
    gpus: Annotated[
        int, Option(min=0, max=1 << 16, help="Predict mixes of up to this many GPUs.")
    ] = 8,
    cpus: Annotated[
        int, Option(min=0, max=1 << 16, help="Predict mixes of up to this many CPUs.")
    ] = 2,
    size: Annotated[
        str | None,
        Option(
            metavar="N|ROWSxCOLUMNS",
            help="The number of elements in one call, such as 4e6 or 2048x2048. The default is "
            "the largest size that was measured.",
        ),
    ] = None,
    microseconds: Annotated[
        float | None,
        Option(
            "--latency",
            metavar="MICROSECONDS",
            help="The latency of the link between ranks. The default is the one measured.",
        ),
    ] = None,
    gigabytes: Annotated[
        float | None,
        Option(
            "--bandwidth",
            metavar="GB/S",
            help="The bandwidth of the link between ranks. The default is the one measured.",
        ),
    ] = None,
    folder: Annotated[
        Path,
        Option(
            "--results",
            metavar="DIR",
            help="The result folder of a study in which a distributed variant was traced, or for a "
            "mix of dwarfs, in which they were timed.",
        ),
    ] = Path("results/local"),
    check: Annotated[
        bool,
        Option(
            "--check",
            help="Predict the mixes that were measured, and exit with status 1 if a prediction "
            "is more than 20% off.",
        ),
    ] = False,
) -> None:
    """Predict a problem's time on mixes of GPUs and CPUs that were not measured.

    It names the fastest mix, and the share of the work that its CPUs should get.
    """
    if check:
        raise Exit(0 if _check_predictions(folder, problem) else 1)
    if problem and "=" in problem:
        if (size, microseconds, gigabytes) != (None, None, None):
            raise UserError("a mix of dwarfs takes no --size, --latency or --bandwidth")
        _show_dwarf_mixes(folder, problem, gpus, cpus)
        return
    console, elements = _console(), size and elements_in(size)
    for subject in furthest(chosen_subjects(Results(folder), problem)):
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
