"""`sarbench advise`: which framework would finish a job of work soonest."""

import math
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import get_args

import pandas as pd
from rich.console import Console
from rich.table import Table

from sarbench.analysis.advice import Evidence, Place, Question, rank, reasons
from sarbench.analysis.csv_files import read_table
from sarbench.analysis.measurements import KEY
from sarbench.analysis.wording import listed, plural, seconds
from sarbench.contract import DeviceKind
from sarbench.errors import UserError, choose
from sarbench.paths import STUDY
from sarbench.workload import Cost, Problem
from sarbench.workloads import PROBLEMS

LOCAL = Path("results/local")
REFERENCE = STUDY / "results" / "reference"
NEEDED = {
    "measurements": [*KEY, "status", "seconds", "work", "headline", "sweep", "device_kind"],
    "tracing": [*KEY, "status", "kernels", "kernel_seconds", "dropped"],
    "ceilings": ["device", "bytes_per_second"],
    "attribution": [*KEY, "cause", "seconds"],
}


def _counted(option: str, value: float) -> int:
    if not 1 <= value <= 1e15 or value != round(value):
        raise UserError(f"{option} must be a whole number from 1 to 1e15, not {value}")
    return round(value)


def elements_in(size: str) -> int:
    try:
        factors = [
            float(part) for part in re.split("[xX\N{MULTIPLICATION SIGN}]", size, maxsplit=1)
        ]
    except ValueError:
        raise UserError(f"--size {size}: give a count, such as 4e6, or 2048x2048") from None
    return _counted("--size", math.prod(_counted("--size", factor) for factor in factors))


def _cost(problem: Problem, size: int, intensity: int) -> Cost:
    """The counts of the nearest square case, scaled to `size`."""
    shapes, parameters = problem.layout(round(math.sqrt(size)), intensity)
    square = problem.cost(shapes, **parameters)
    counts = {
        name: getattr(square, name) * size / square.size for name in ("work", "flops", "bytes")
    }
    return replace(square, size=size, **{name: math.ceil(n) for name, n in counts.items()})


def _table(folder: Path, name: str) -> pd.DataFrame:
    path = folder / f"{name}.csv"
    if not path.is_file() and (packed := path.with_suffix(".csv.gz")).is_file():
        path = packed  # as the reference run stores its longest tables
    if not path.is_file():
        if name == "measurements":
            raise UserError(f"{folder} is not a result folder: it has no {path.name}")
        return pd.DataFrame()
    try:
        table = read_table(path)
    except (OSError, EOFError, ValueError, KeyError) as error:
        raise UserError(f"{path} is damaged: {error!r}") from error
    if missing := [column for column in NEEDED[name] if column not in table]:
        raise UserError(f"{path} is damaged: it has no column {listed(missing)}")
    return table


def _rows(folder: Path, problem: str, kind: str | None) -> pd.DataFrame:
    """Of each kind of device wanted, the one on which most frameworks ran the problem."""
    table = _table(folder, "measurements")
    ran = table[(table["status"] == "ok") & (table["problem"] == problem)]
    ran = ran[(ran["mode"] == "resident") & (ran["device_kind"] == (kind or ran["device_kind"]))]
    counts = ran.groupby(["device_kind", "device"])["framework"].nunique().sort_values()
    return table[table["device"].isin(dict(counts.index).values())]


def _source(results: Path | None, problem: str, kind: str | None) -> tuple[Path, pd.DataFrame]:
    """The user's folder if it has the problem, else the reference that has most frameworks."""
    if results or (LOCAL / "measurements.csv").is_file():
        rows = _rows(results or LOCAL, problem, kind)
        if results or not rows.empty:
            return results or LOCAL, rows
    folders = sorted(path.parent for path in REFERENCE.glob("*/measurements.csv"))
    if not folders:
        raise UserError("there are no reference results here: give a folder with --results")
    found = [(folder, _rows(folder, problem, kind)) for folder in folders]
    return max(found, key=lambda pair: pair[1].query("status == 'ok'")["framework"].nunique())


def _anchor_size(rows: pd.DataFrame, problem: str) -> int:
    """The size at which most cases of the problem were timed."""
    return int(
        rows.loc[(rows["problem"] == problem) & (rows["status"] == "ok"), "size"].mode().max()
    )


def _ranking(places: list[Place]) -> Table:
    table = Table(box=None, pad_edge=False)
    for name in "", "framework", "on", "total", "start-up", "a call":
        numeric = name not in ("framework", "on")
        table.add_column(name, justify="right" if numeric else "left", overflow="fold")
    table.add_column("why", overflow="fold")
    for number, (place, reason) in enumerate(zip(places, reasons(places), strict=True), 1):
        call = ("" if place.measured else "~") + seconds(place.call)
        spent = seconds(place.total), seconds(place.start_up), call
        table.add_row(str(number), place.label, place.device_kind, *spent, reason)
    return table


def _warnings(places: list[Place], rows: pd.DataFrame, problem: str) -> list[str]:
    labels = defaultdict(list)
    for place in places:
        for doubt in place.doubts:
            labels[doubt].append(place.label)
    ranked = {place.label for place in places}
    failed = rows[rows["headline"] & (rows["problem"] == problem) & (rows["status"] != "ok")]
    for row in failed.drop_duplicates(["framework", "variant"]).itertuples():
        if (label := f"{row.framework}/{row.variant}") not in ranked:
            labels[f"not ranked, being {row.status}"].append(label)
    return [
        f"Warning: {doubt}" + ("" if set(whom) == ranked else f": {', '.join(whom)}")
        for doubt, whom in labels.items()
    ]


def advise(
    name: str,
    size: str | None,
    calls: int,
    intensity: int | None,
    on_host: bool,
    device: str | None,
    results: Path | None,
) -> None:
    problem = PROBLEMS[choose("problem", name, PROBLEMS)]
    kind = device and choose("device", device, get_args(DeviceKind))
    elements, calls = None if size is None else elements_in(size), _counted("--calls", calls)
    if intensity is not None and not problem.knob:
        raise UserError(f"--intensity: {problem.name} has no intensity to set")
    intensity = problem.intensity if intensity is None else _counted("--intensity", intensity)

    folder, rows = _source(results, problem.name, kind)
    places = []
    if not rows.empty:
        cost = _cost(problem, elements or _anchor_size(rows, problem.name), intensity)
        others = (_table(folder, table) for table in ("tracing", "ceilings", "attribution"))
        places = rank(Evidence(rows, *others), Question(problem.name, cost, calls, on_host))
    if not places:
        where = f" on {kind}" if kind else ""
        raise UserError(f"{folder} has no resident times for {problem.name}{where}")

    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200
    knob = f", {problem.knob} {intensity:,}" if problem.knob else ""
    data = "on the host" if on_host else "resident"
    title = f"{problem.name}, size {cost.size:,}{knob}, {plural(calls, 'call')}, data {data}"
    console.print(title, style="bold")
    whose = "the reference run" if folder.is_relative_to(REFERENCE) else "your results"
    devices = listed(sorted({f"{place.device} as {place.device_kind}" for place in places}))
    console.print(f"From {whose} in {folder}: {devices}", soft_wrap=True)
    console.print(_ranking(places))
    if not all(place.measured for place in places):
        console.print("~ from the cost model")
    for warning in _warnings(places, rows, problem.name):
        console.print(warning, style="yellow", soft_wrap=True)
