"""`sarbench apply`: one problem on the user's files."""

import os
import signal
import threading
from argparse import ArgumentParser
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, BinaryIO

import numpy as np
from rich.console import Console
from typer import Argument, Option

from sarbench.application.tasks import check_values, opened
from sarbench.base.errors import UserError
from sarbench.base.exit_status import SIGNALLED
from sarbench.base.files import atomic
from sarbench.cli.options import ConfigFile, DeviceName, Implementations, Workloads
from sarbench.problem.catalogue import find_workloads
from sarbench.problem.task import Task, TaskOption
from sarbench.problem.workload import Application, Writer
from sarbench.study.config import load_config

STOPPING = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
GRACE_SECONDS = 3
NO_DATA_COLOUR = "#56b4e9"  # shows through where a picture is NaN. White would look bright.


def _write_npy(file: BinaryIO, problem: str, task: Task, output: np.ndarray) -> None:
    np.save(file, output)


def _writers(application: Application | None) -> dict[str, Writer]:
    """By the suffix of the file."""
    writers = {".npy": Writer(_write_npy), **(application.writers if application else {})}
    if not (picture := application and application.picture):
        return writers

    def write_png(file: BinaryIO, problem: str, task: Task, output: np.ndarray) -> None:
        from sarbench.analysis.figures import draw_picture

        figure = draw_picture(picture(problem, task, output))
        figure.axes[0].set_facecolor(NO_DATA_COLOUR)
        figure.savefig(file, format="png", dpi=200)

    return writers | {".png": Writer(write_png)}


def _writer_for(out: Path, writers: Mapping[str, Writer], problem: str, task: Task) -> Writer:
    """Refuses, before any work is done, a file that could not be written after it."""
    if (writer := writers.get(out.suffix.lower())) is None:
        raise UserError(f"--out {out}: the name must end in one of {', '.join(writers)}")
    if out.is_dir():
        raise UserError(f"--out {out}: is a folder")
    if out.exists() and any(path.exists() and out.samefile(path) for path in task.files):
        raise UserError(f"--out {out}: is one of the inputs, and would be overwritten")
    folder = next(filter(Path.exists, out.absolute().parents))
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise UserError(f"--out {out}: {folder} is not a folder that you may write to")
    if writer.require:
        writer.require(out, problem)
    return writer


@contextmanager
def _refusing(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"--out {out}: cannot be written: {error.strerror or error}") from error


@contextmanager
def _progress(task: Task, console: Console) -> Iterator[Callable[[int], None]]:
    """A bar for a streamed task. It and the notes appear once there is nothing left to refuse."""
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    unit = task.stream.unit if task.stream else ""
    columns = (
        BarColumn(),
        MofNCompleteColumn(),
        unit,
        TimeRemainingColumn(elapsed_when_finished=True),
    )
    bar, notes = Progress(*columns, console=console), list(task.notes)
    line = bar.add_task("", total=task.rows)

    def report(done: int) -> None:
        while notes:
            console.print(notes.pop(0))
        if task.stream:
            bar.start()
            bar.update(line, completed=done)

    try:
        yield report
    finally:
        if bar.live.is_started:
            bar.stop()


@contextmanager
def _stoppable(console: Console) -> Iterator[None]:
    """Python acts on a signal only between native calls. If one goes on, a thread ends the run."""
    ended, (listening, telling) = threading.Event(), os.pipe()

    def watch() -> None:
        with os.fdopen(listening, "rb", buffering=0) as signals:
            while received := signals.read(1):
                if received[0] in STOPPING and not ended.wait(GRACE_SECONDS):
                    console.show_cursor()
                    os._exit(SIGNALLED + received[0])

    os.set_blocking(telling, False)
    earlier = signal.set_wakeup_fd(telling)
    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
        signal.set_wakeup_fd(earlier)
        os.close(telling)


def _parameter(option: TaskOption) -> Parameter:
    flag = Option(f"--{option.name.replace('_', '-')}", metavar=option.metavar, help=option.help)
    annotation = Annotated[option.type | None, flag]  # type: ignore[name-defined]
    return Parameter(option.name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _extra_workloads(workloads: Path | None, configfile: Path | None) -> Path | None:
    return load_config({"workloads": workloads}, configfile).workloads


def command_for(arguments: Sequence[str]) -> Callable[..., None]:
    """`command`, with the options of the workloads that these arguments bring in."""
    early = ArgumentParser(add_help=False, allow_abbrev=False)
    for name in "--workloads", "--configfile":
        early.add_argument(name, type=Path, nargs="?")
    extra = _extra_workloads(**vars(early.parse_known_args(arguments)[0]))
    workloads = find_workloads(extra).workloads.values()
    options = {o.name: o for w in workloads if w.application for o in w.application.options}
    *common, _ = signature(command).parameters.values()
    declared: Any = wraps(command)(lambda **given: command(**given))
    declared.__signature__ = Signature([*common, *map(_parameter, options.values())])
    return declared


def command(
    name: Annotated[str, Argument(metavar="PROBLEM", help="The problem to run.")],
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Its inputs, in order.")],
    out: Annotated[
        Path,
        Option(
            metavar="FILE",
            help="Where to write the result: as .npy, as .tif, or as a .png picture.",
        ),
    ],
    label: Annotated[
        str | None,
        Option(
            "--with",
            metavar="FRAMEWORK[/VARIANT]",
            help="The variant that does the work. Default: the fastest that works here.",
        ),
    ] = None,
    implementations: Implementations = None,
    workloads: Workloads = None,
    device: DeviceName = None,
    configfile: ConfigFile = None,
    **options: Any,
) -> None:
    """Run one problem on your own files.

    docs/your-data.md says which files each problem takes, and what it writes.
    """
    # The inputs are checked before the machine is looked at, which takes longer.
    workloads = _extra_workloads(workloads, configfile)
    problem, task = opened(name, files, options, workloads)
    with _refusing(out):
        writers = _writers(find_workloads(workloads).workload_of(problem).application)
        writer = _writer_for(out, writers, problem.name, task)
    with Console(stderr=True).status("Checking the samples"):
        check_values(task)
    from sarbench.application.blocks import apply_task, block_rows
    from sarbench.application.engine import Engine
    from sarbench.application.engine_choice import Chooser
    from sarbench.cli.console import console
    from sarbench.runner.environment import THREAD_WAITING
    from sarbench.study.context import Context

    if not os.environ.keys() & THREAD_WAITING.keys():
        os.environ.update(THREAD_WAITING)  # as a worker has it, since the kernels may run here
    context = Context.here(implementations, device, configfile, workloads).solving(problem)

    def work(engine: Engine) -> tuple[np.ndarray, str]:
        rows = block_rows(problem, task, engine.device, context.machine.devices["cpu"])
        output = apply_task(engine, problem, task, rows, report)
        return output, f"{engine.variant.label} on {engine.device.name}"

    with _stoppable(console), _progress(task, console) as report:
        output, means = Chooser(context, problem, label).run(task, work, console.print)
    with _refusing(out), atomic(out) as partial, partial.open("wb") as file:
        writer.write(file, problem.name, task, output)
    size = " x ".join(map(str, output.shape)) or "one number"
    console.print(f"Wrote {out} ({size}), through {means}")
