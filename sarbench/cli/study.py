"""The commands that run the study, or one framework of it."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from sarbench.cli.options import (
    ConfigFile,
    DeviceName,
    Implementations,
    Label,
    Problems,
    context_of,
)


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
    run(overrides, configfile, cores)


def doctor(
    implementations: Implementations = None,
    device: DeviceName = None,
    configfile: ConfigFile = None,
) -> None:
    """Say what can run here, what cannot, and how to mend it."""
    from sarbench.commands.doctor import doctor

    doctor(context_of(implementations, device, configfile))


def new(
    name: Annotated[str, Argument(metavar="NAME")],
    into: Annotated[Path, Option(metavar="DIR", help="Where to put it.")] = Path("implementations"),
) -> None:
    """Write a working framework folder, built on NumPy, to edit."""
    from sarbench.commands.new import new

    new(name, into)


def check(
    name: Label,
    implementations: Implementations = None,
    problems: Problems = None,
    device: DeviceName = None,
    seed: Annotated[int, Option(min=0, help="Seeds the random trials.")] = 0,
    trials: Annotated[int, Option(min=0, help="Random trials of each problem.")] = 2,
    timeout: Annotated[float, Option(min=0.1, help="Seconds that one step may take.")] = 300,
    configfile: ConfigFile = None,
    ranks: Annotated[
        str | None, Option(metavar="N,M", help="For a distributed framework. [default: 1,2,3,4]")
    ] = None,
) -> None:
    """Run the conformance suite on one framework. Exits with 1 on any failure."""
    from sarbench.commands.check import check

    context = context_of(implementations, device, configfile)
    raise typer.Exit(0 if check(context, name, problems, seed, trials, timeout, ranks) else 1)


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

    context = context_of(implementations, device, configfile)
    time(context, name, problem, side, intensity, end_to_end, seconds)


COMMANDS: list[Callable[..., None]] = [run, doctor, new, check, time]
