"""Take a result folder for a study, and clear away what an interrupted one left in it."""

import shutil
from pathlib import Path
from typing import TextIO

from sarbench.config import Config
from sarbench.disk import FULL
from sarbench.errors import UserError
from sarbench.files import PARTIAL
from sarbench.jobs.journal import SUFFIX
from sarbench.lock import hold
from sarbench.plan import WORK_FOLDER, Plan
from sarbench.planning import draft_plan, forget_mended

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


def open_study(config: Config) -> tuple[Plan, TextIO]:
    """The plan, and the lock to keep open for as long as the study runs."""
    plan = draft_plan(config)
    try:
        lock = hold(plan.work)
    except OSError as error:
        if error.errno in FULL:
            raise
        raise UserError(f"out: cannot write to {plan.out}: {error.strerror}") from error
    _clear_leftovers(plan.out)
    forget_mended(plan)
    return plan, lock
