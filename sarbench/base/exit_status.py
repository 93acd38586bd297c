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
INSIST_SECONDS = 0.2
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


def _is_unwinding() -> bool:
    """Whether the code that a signal has interrupted is clearing up for an exit."""
    error = sys.exception()
    while error is not None and not isinstance(error, SystemExit):
        error = error.__context__
    return error is not None


@contextmanager
def unwind_on_termination() -> Iterator[None]:
    """Make SIGTERM and SIGHUP end the program as Ctrl-C does, so that temporary files go.

    A finaliser or a bare `except` can swallow the exit, so a timer repeats it until it gets out.
    """
    status, has_left = 0, False

    def insist(_number: int, _frame: object) -> None:
        if not has_left and not _is_unwinding():  # `timeout` sends its signal twice
            sys.exit(status)

    def unwind(number: int, _frame: object) -> None:
        nonlocal status
        status = SIGNALLED + number
        for later in (*fatal, signal.SIGALRM):
            signal.signal(later, insist)
        signal.setitimer(signal.ITIMER_REAL, INSIST_SECONDS, INSIST_SECONDS)
        sys.exit(status)

    # One that is ignored, as SIGHUP is under nohup, stays so.
    fatal = [n for n in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) is signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, unwind)
    try:
        yield
    finally:
        has_left = True
        if status:
            signal.setitimer(signal.ITIMER_REAL, 0)
        else:
            for number in fatal:
                signal.signal(number, signal.SIG_DFL)
