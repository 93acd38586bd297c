"""`sarbench merge`: join the result folders of several shards or machines into one."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sarbench.analysis.caveats import join_caveats
from sarbench.analysis.publication import publish, summarise
from sarbench.analysis.shards import copied, gathered
from sarbench.base.errors import UserError
from sarbench.base.files import atomic
from sarbench.cli.current_sources import installed_digests
from sarbench.cli.options import Implementations, Workloads
from sarbench.records.ladder import copy_study
from sarbench.records.study import Study
from sarbench.study.provenance import notes_on_merging, told_apart


def command(
    folders: Annotated[
        list[Path],
        Argument(metavar="FOLDER...", help="The result folders to join. They are not changed."),
    ],
    out: Annotated[
        Path, Option(metavar="DIR", help="The folder to write. It must be new or empty.")
    ],
    apart: Annotated[
        bool,
        Option(
            "--apart",
            help="Show each host as a device of its own, even where two hosts have the same "
            "model of device.",
        ),
    ] = False,
    implementations: Implementations = None,
    workloads: Workloads = None,
) -> None:
    """Join several result folders into one, with one set of tables, one report and one paper.

    Each ratio stays over the baseline that was timed beside it. Folders that measured different
    definitions of a problem are refused.
    """
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise UserError(f"{out} exists already: merge into a new folder")
    shards, ladder = gathered(folders)
    digests = installed_digests(implementations, workloads)
    with atomic(out.absolute()) as partial:
        runs = told_apart([copied(run, folder, partial) for run, folder in shards], apart)
        Study(runs=runs).write(partial)
        if ladder:
            copy_study(ladder, partial)
        join_caveats(folders, partial)
        publish(partial, digests)
    for note in notes_on_merging(runs):
        print(f"Note: {note}")
    print(summarise(out))
