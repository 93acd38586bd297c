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
Label = Annotated[str, Argument(metavar="FRAMEWORK[/VARIANT]")]


def _context(implementations: Path | None, device: str | None, config: Path | None) -> "Context":
    from sarbench.commands.context import Context

    return Context.here(implementations, device, config)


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


def main() -> None:
    try:
        app(prog_name="sarbench")
    except UserError as error:
        print(f"sarbench: {error}", file=sys.stderr)
        sys.exit(2)
