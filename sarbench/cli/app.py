"""The `sarbench` program. It imports only the command that is run, so that it starts quickly."""

import io
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Annotated, Any, get_args

import typer
from typer.core import TyperCommand, TyperGroup
from typer.models import ParameterInfo

from sarbench import __version__
from sarbench.base.exit_status import exit_on_error, unwind_on_termination

# Each is the function `command` of the module of that name.
COMMANDS = {
    "run": "Run the study, and write its report and paper.",
    "doctor": "List the frameworks that can run here, and how to install the rest.",
    "new": "Write a working framework or workload folder to edit.",
    "check": "Test that one framework's outputs are right, on edge and random cases.",
    "time": "Check and time one framework on one problem, without a study.",
    "explain": "Say where your own script's time goes, and what would win it back.",
    "apply": "Run one problem on your own files.",
    "merge": "Join several result folders into one.",
    "report": "Write a result folder's tables, report and paper again.",
    "compare": "Say what is faster or slower between two result folders.",
    "advise": "Rank the frameworks for a problem, a size and a number of calls.",
    "edit": "Build a grid program in a visual editor, and run it in parallel.",
    "telescope": "Predict a problem's time on mixes of GPUs and CPUs.",
}
PLAIN: dict[str, Any] = {
    "add_completion": False,
    "pretty_exceptions_enable": False,
    "rich_markup_mode": None,
}


def _skip_permission_checks(command: Callable[..., None]) -> None:
    """Typer answers an unreadable path with the whole usage. Failing to open it gives one line."""
    for annotation in command.__annotations__.values():
        for declared in get_args(annotation):
            if isinstance(declared, ParameterInfo):
                declared.readable = False


class LazyCommands(TyperGroup):
    """Lists the commands from their summaries, and loads the one that the user names."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.commands = {name: TyperCommand(name, short_help=s) for name, s in COMMANDS.items()}

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if (name := args[0]) in COMMANDS:
            loaded = typer.Typer(**PLAIN)
            module = import_module(f"sarbench.cli.{name}")
            # A command's options may depend on its other arguments.
            command_for = getattr(module, "command_for", lambda _: module.command)
            command = command_for(args[1:])
            _skip_permission_checks(command)
            loaded.command(name, context_settings=getattr(module, "SETTINGS", None))(command)
            self.add_command(typer.main.get_command(loaded), name)
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except (EOFError, BrokenPipeError):  # Typer would end with status 1 for these
            with exit_on_error():
                raise


app = typer.Typer(cls=LazyCommands, no_args_is_help=True, **PLAIN)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"sarbench {__version__}")
        raise typer.Exit


VERSION = typer.Option("--version", callback=_print_version, help="Print the version, and exit.")


@app.callback()
def program(version: Annotated[bool, VERSION] = False) -> None:
    """Measure what GPU programming frameworks cost against hand-written CUDA, and why."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a path that is printed may not be UTF-8
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    with unwind_on_termination(), exit_on_error():
        app(prog_name="sarbench")
