"""Take a result folder for a study, and clear away what an interrupted one left in it."""

import os
import shutil
from pathlib import Path
from typing import TextIO

from sarbench.config import Config
from sarbench.discovery import discover
from sarbench.disk import FULL
from sarbench.errors import UserError
from sarbench.files import PARTIAL
from sarbench.jobs.journal import SUFFIX
from sarbench.lock import HOLDER_VARIABLE, hold
from sarbench.plan import WORK_FOLDER, Plan
from sarbench.planning import draft_plan, forget_mended, require_known_names
from sarbench.slurm import plan_on_node

# Named one by one: the rest of the folder may be the user's, or another study's.
WRITTEN_TO = (
    *(".", "figures", "pictures", "records/**", "validation/**", "optimisations/**", WORK_FOLDER),
    *(f"{WORK_FOLDER}/datasets", f"{WORK_FOLDER}/libraries/**"),
)


def _clear_leftovers(out: Path) -> None:
    patterns = [f"{folder}/{PARTIAL}*" for folder in WRITTEN_TO]
    for scratch in [path for pattern in patterns for path in out.glob(pattern)]:
        shutil.rmtree(scratch)
    for folder in "records", "validation", "optimisations":
        for journal in list((out / folder).rglob(f"*{SUFFIX}")):
            if journal.with_suffix("").exists():
                journal.unlink()


def _take(out: Path) -> TextIO:
    try:
        lock = hold(out / WORK_FOLDER)
    except OSError as error:
        if error.errno in FULL:
            raise
        raise UserError(f"out: cannot write to {out}: {error.strerror}") from error
    _clear_leftovers(out)
    return lock


def open_study(config: Config) -> tuple[Plan, TextIO]:
    """The plan, and the lock to keep open for as long as the study runs."""
    if config.slurm:
        require_known_names(config, discover(config.implementations, config.interpreters))
        lock = _take(config.out)
        del os.environ[HOLDER_VARIABLE]  # a node may not see the lock, so jobs do not watch it
        return plan_on_node(config, config.slurm), lock
    plan = draft_plan(config)
    lock = _take(plan.out)
    forget_mended(plan)
    return plan, lock
