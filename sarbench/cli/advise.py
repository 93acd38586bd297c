"""The commands that turn results into a choice."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option


def advise(
    problem: Annotated[str, Argument(metavar="PROBLEM")],
    size: Annotated[
        str | None,
        Option(metavar="N|ROWSxCOLUMNS", help="Elements in one call. [default: a measured size]"),
    ] = None,
    calls: Annotated[int, Option(metavar="N", help="Calls in one process.")] = 1,
    intensity: Annotated[
        int | None, Option(metavar="N", help="The problem's knob, such as a window or pulses.")
    ] = None,
    host: Annotated[
        bool, Option("--host/--resident", help="Where the data are before and after each call.")
    ] = False,
    device: Annotated[
        str | None, Option(metavar="cuda|cpu", help="Only this kind of device.")
    ] = None,
    results: Annotated[
        Path | None,
        Option(metavar="DIR", help="A result folder. [default: results/local, else the reference]"),
    ] = None,
) -> None:
    """Rank frameworks for a problem, a size and a number of calls."""
    from sarbench.commands.advise import advise

    advise(problem, size, calls, intensity, host, device, results)


def telescope(
    problem: Annotated[str | None, Argument(metavar="[PROBLEM]")] = None,
    gpus: Annotated[int, Option(min=0, max=1 << 16, help="At most this many GPUs.")] = 8,
    cpus: Annotated[int, Option(min=0, max=1 << 16, help="At most this many CPUs.")] = 2,
    size: Annotated[
        str | None, Option(metavar="N|ROWSxCOLUMNS", help="[default: the largest measured]")
    ] = None,
    latency: Annotated[
        float | None, Option(metavar="MICROSECONDS", help="Of the link. [default: as measured]")
    ] = None,
    bandwidth: Annotated[
        float | None, Option(metavar="GB/S", help="Of the link. [default: as measured]")
    ] = None,
    results: Annotated[Path, Option(metavar="DIR", help="A result folder.")] = Path(
        "results/local"
    ),
    check: Annotated[
        bool, Option("--check", help="Predict the measured mixes. Exits with 1 if one is 20% off.")
    ] = False,
) -> None:
    """Predict a problem's time on mixes of GPUs and CPUs, with the best mix and split."""
    from sarbench.commands import telescope as command

    if check:
        raise Exit(0 if command.check(results, problem) else 1)
    command.telescope(results, problem, gpus, cpus, size, latency, bandwidth)


COMMANDS: list[Callable[..., None]] = [advise, telescope]
