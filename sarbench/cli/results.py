"""The commands that work on result folders."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option


def merge(
    folders: Annotated[list[Path], Argument(metavar="FOLDER...")],
    out: Annotated[Path, Option(metavar="DIR", help="A new folder.")],
    apart: Annotated[
        bool, Option("--apart", help="Show each host by itself, even with the same devices.")
    ] = False,
) -> None:
    """Join result folders into one, with one table and one report."""
    from sarbench.commands.merge import merge

    merge(folders, out, apart)


def report(folder: Annotated[Path, Argument(metavar="FOLDER")]) -> None:
    """Redraw a result folder's table and report from its records, on any machine."""
    from sarbench.analysis.publish import publish, summarise

    publish(folder)
    print(summarise(folder))


def compare(
    a: Annotated[Path, Argument(metavar="A", help="The earlier result folder.")],
    b: Annotated[Path, Argument(metavar="B", help="The later one.")],
    markdown: Annotated[bool, Option("--markdown", help="Print Markdown.")] = False,
    every_case: Annotated[bool, Option("--all", help="List undecided cases too.")] = False,
) -> None:
    """Say what is faster or slower in B than in A, and why. Exits with 1 on a regression."""
    from sarbench.commands.compare import compare

    if compare(a, b, markdown, every_case):
        raise Exit(1)


COMMANDS: list[Callable[..., None]] = [merge, report, compare]
