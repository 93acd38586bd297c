"""How a command ends when it fails or is told to stop.

Every error gives exit status 2, because status 1 is an answer: a regression, or a failed check.
"""

import os
import select
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from sarbench.base.disk import FULL
from sarbench.base.errors import UserError
from sarbench.base.files import PARTIAL

ERROR = 2
STANDARD_OUTPUT = 1
SIGNALLED = 128  # is added to the signal's number, as a shell does


def _refuse(complaint: object) -> NoReturn:
    print(f"sarbench: {complaint}", file=sys.stderr)
    sys.exit(ERROR)


def _complaint(error: Exception) -> str | None:
    """One line, if the user can mend the cause."""
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, OSError) and error.errno in FULL:
        return f"{error.strerror}: make room, then run the same command again"
    if isinstance(error, OSError) and isinstance(error.filename, str | bytes | os.PathLike):
        path, scratch, _ = os.fsdecode(error.filename).partition(PARTIAL)
        return f"cannot {'write to' if scratch else 'use'} {path or '.'}: {error.strerror}"
    return None


def _end_if_output_is_closed() -> None:
    """As any command does whose reader has left, such as `head`: with no message."""
    output = select.poll()
    output.register(STANDARD_OUTPUT, select.POLLERR)
    if output.poll(0):
        os.dup2(os.open(os.devnull, os.O_WRONLY), STANDARD_OUTPUT)  # for Python's last flush
        sys.exit(SIGNALLED + signal.SIGPIPE)


@contextmanager
def exit_on_error() -> Iterator[None]:
    """An error that the user can mend gets one line. Any other is a bug, and gets a traceback."""
    try:
        yield
    except Exception as error:
        if isinstance(error, BrokenPipeError):
            _end_if_output_is_closed()
        if (complaint := _complaint(error)) is None:
            traceback.print_exc()
        _refuse(complaint or f"unexpected {type(error).__name__}: {error}")


def unwind_on_termination() -> None:
    """Make SIGTERM and SIGHUP end the program as Ctrl-C does, so that temporary files go."""

    def unwind(number: int, _frame: object) -> None:
        signal.signal(number, lambda *_: None)  # `timeout` sends it twice
        sys.exit(SIGNALLED + number)

    for number in signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, unwind)
