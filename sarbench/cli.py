"""The command line. Each command imports its own module, so that `--help` stays quick."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from sarbench.errors import UserError

if TYPE_CHECKING:
    from sarbench.commands.context import Context

app = typer.Typer(
    help="What GPU programming frameworks cost against hand-written CUDA, on radar problems.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Implementations = Annotated[
    Path | None, Option(metavar="DIR", help="An extra folder of frameworks.")
]
DeviceName = Annotated[str | None, Option(metavar="auto|cuda|cpu", help="Where to run.")]
ConfigFile = Annotated[
    Path | None, Option(metavar="FILE", help="YAML with keys that override config.yaml.")
]
Problems = Annotated[str | None, Option(metavar="A,B", help="Only these problems.")]
Pair = tuple[int, int] | None
Label = Annotated[str, Argument(metavar="FRAMEWORK[/VARIANT]")]


def _context(implementations: Path | None, device: str | None, config: Path | None) -> "Context":
    from sarbench.commands.context import Context

    return Context.here(implementations, device, config)


@app.command()
def run(
    preset: Annotated[str | None, Option(metavar="smoke|standard|full")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Default: results/local.")] = None,
    frameworks: Annotated[str | None, Option(metavar="A,B", help="Only these frameworks.")] = None,
    problems: Problems = None,
    modes: Annotated[str | None, Option(metavar="A,B", help="Only these timing modes.")] = None,
    data: Annotated[Path | None, Option(metavar="DIR", help="Real data to add.")] = None,
    implementations: Implementations = None,
    device: DeviceName = None,
    seed: Annotated[int | None, Option(help="Orders the jobs and cases.")] = None,
    configfile: ConfigFile = None,
    cores: Annotated[str, Option(metavar="N|all", help="For building and checking.")] = "all",
) -> None:
    """Run the study, or the part of it that is not yet recorded, and write the report."""
    from sarbench.commands.run import run

    overrides = {
        "preset": preset,
        "out": out,
        "frameworks": frameworks,
        "problems": problems,
        "modes": modes,
        "data": data,
        "implementations": implementations,
        "device": device,
        "seed": seed,
    }
    raise typer.Exit(run(overrides, configfile, cores))


@app.command()
def doctor(
    implementations: Implementations = None,
    device: DeviceName = None,
    configfile: ConfigFile = None,
) -> None:
    """Say what can run here, what cannot, and how to mend it."""
    from sarbench.commands.doctor import doctor

    doctor(_context(implementations, device, configfile))


@app.command()
def new(
    name: Annotated[str, Argument(metavar="NAME")],
    into: Annotated[Path, Option(metavar="DIR", help="Where to put it.")] = Path("implementations"),
) -> None:
    """Write a working framework folder, built on NumPy, to edit."""
    from sarbench.commands.new import new

    new(name, into)


@app.command()
def check(
    name: Label,
    implementations: Implementations = None,
    problems: Problems = None,
    device: DeviceName = None,
    seed: Annotated[int, Option(min=0, help="Seeds the random trials.")] = 0,
    trials: Annotated[int, Option(min=0, help="Random trials of each problem.")] = 2,
    timeout: Annotated[float, Option(min=0.1, help="Seconds that one step may take.")] = 300,
    configfile: ConfigFile = None,
) -> None:
    """Run the conformance suite on one framework. Exits with 1 on any failure."""
    from sarbench.commands.check import check

    context = _context(implementations, device, configfile)
    raise typer.Exit(0 if check(context, name, problems, seed, trials, timeout) else 1)


@app.command()
def time(
    name: Label,
    problem: Annotated[str, Argument(metavar="PROBLEM")],
    side: Annotated[int | None, Option(min=1, help="About side x side elements.")] = None,
    intensity: Annotated[int | None, Option(min=1, help="The problem's knob.")] = None,
    end_to_end: Annotated[bool, Option("--end-to-end", help="Include the transfers.")] = False,
    seconds: Annotated[float, Option(min=0, help="The budget for sampling.")] = 1.0,
    implementations: Implementations = None,
    device: DeviceName = None,
    configfile: ConfigFile = None,
) -> None:
    """Check and time one case in this process, for tuning and for profilers."""
    from sarbench.commands.time import time

    context = _context(implementations, device, configfile)
    time(context, name, problem, side, intensity, end_to_end, seconds)


@app.command()
def apply(
    problem: Annotated[str, Argument(metavar="PROBLEM")],
    files: Annotated[list[Path], Argument(metavar="FILE...")],
    out: Annotated[Path, Option(metavar="FILE", help=".npy for the array, .png for a picture.")],
    label: Annotated[
        str | None, Option("--with", metavar="FRAMEWORK[/VARIANT]", help="Default: the fastest.")
    ] = None,
    shape: Annotated[Pair, Option(metavar="ROWS COLUMNS", help="image, backproject.")] = None,
    spacing: Annotated[float | None, Option(metavar="METRES", help="image, backproject.")] = None,
    bins: Annotated[int | None, Option(help="image, compress: range bins.")] = None,
    dr: Annotated[float | None, Option(metavar="METRES", help="backproject: of a bin.")] = None,
    f_ref: Annotated[float | None, Option(metavar="HZ", help="backproject.")] = None,
    window: Annotated[Pair, Option(metavar="HEIGHT WIDTH", help="coherence: 5 5.")] = None,
    looks: Annotated[Pair, Option(metavar="ROWS COLUMNS", help="multilook: 4 4.")] = None,
    iterations: Annotated[int | None, Option(help="despeckle: 8.")] = None,
    guard: Annotated[int | None, Option(help="detect: 2.")] = None,
    training: Annotated[int | None, Option(help="detect: 4.")] = None,
    factor: Annotated[float | None, Option(help="detect: 9.5.")] = None,
    implementations: Implementations = None,
    device: DeviceName = None,
    configfile: ConfigFile = None,
) -> None:
    """Run one problem on your own files."""
    from sarbench.commands.apply import apply

    options = {
        "shape": shape,
        "spacing": spacing,
        "bins": bins,
        "dr": dr,
        "f_ref": f_ref,
        "window": window,
        "looks": looks,
        "iterations": iterations,
        "guard": guard,
        "training": training,
        "factor": factor,
    }
    given = {name: value for name, value in options.items() if value is not None}
    apply(_context(implementations, device, configfile), problem, files, given, label, out)


@app.command()
def merge(
    folders: Annotated[list[Path], Argument(metavar="FOLDER...")],
    out: Annotated[Path, Option(metavar="DIR", help="A new folder.")],
) -> None:
    """Join result folders into one, with one table and one report."""
    from sarbench.commands.merge import merge

    merge(folders, out)


@app.command()
def report(folder: Annotated[Path, Argument(metavar="FOLDER")]) -> None:
    """Redraw a result folder's table and report from its records, on any machine."""
    from sarbench.analysis.publish import publish, summarise

    publish(folder)
    print(summarise(folder))


def main() -> None:
    try:
        app(prog_name="sarbench")
    except UserError as error:
        print(f"sarbench: {error}", file=sys.stderr)
        sys.exit(2)
