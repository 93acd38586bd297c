"""How commands end: status 2 for every error, and nothing left behind by SIGTERM."""

import errno
import os
import signal
import subprocess
import sys
import time
import zlib

import pytest
from support import toy

from sarbench.base.files import PARTIAL
from sarbench.base.paths import STUDY
from sarbench.cli import app, report

DENIED = errno.EACCES, "Permission denied"


@pytest.mark.parametrize(
    ("error", "line"),
    [
        (PermissionError(*DENIED, "a/study.json"), "cannot use a/study.json: Permission denied"),
        (PermissionError(*DENIED, f"a/{PARTIAL}x/b"), "cannot write to a/: Permission denied"),
        (zlib.error("bad"), "unexpected error: bad"),
        (EOFError("short"), "unexpected EOFError: short"),
    ],
)
def test_an_error_in_a_command_gives_status_2(monkeypatch, capsys, error, line):
    def command():
        raise error

    monkeypatch.setattr(report, "command", command)
    monkeypatch.setattr(sys, "argv", ["sarbench", "report"])
    with pytest.raises(SystemExit) as ending:
        app.main()
    *before, last = capsys.readouterr().err.splitlines()
    assert (ending.value.code, last) == (2, f"sarbench: {line}")
    assert bool(before) == line.startswith("unexpected")


@pytest.mark.parametrize(
    "command", [("check", "toy", "--problems", "calibrate"), ("time", "toy", "calibrate")]
)
def test_sigterm_leaves_no_temporary_files(tmp_path, command):
    scratch, busy = tmp_path / "tmp", tmp_path / "busy"
    scratch.mkdir()
    # Python acts on a signal that comes just before a sleep only once that sleep is over.
    hang = f"""
def calibrate(*_):
    import time
    open({str(busy)!r}, "w")
    for _ in range(2000):
        time.sleep(0.05)
"""
    options = "--implementations", toy(tmp_path / "mine", functions=hang).parent, "--device", "cpu"
    process = subprocess.Popen(
        [sys.executable, "-m", "sarbench", *command, *options],
        env=os.environ | {"TMPDIR": str(scratch)},
    )
    while not busy.exists():
        assert process.poll() is None
        time.sleep(0.02)
    assert list(scratch.iterdir())
    process.terminate()
    assert process.wait(50) == 128 + signal.SIGTERM
    assert list(scratch.iterdir()) == []


STOPPED = """
import atexit, signal, time
from contextlib import suppress
from sarbench.base.exit_status import INSIST_SECONDS, unwind_on_termination

def stop():
    signal.raise_signal(signal.SIGTERM)

def stop_in_a_finaliser():
    type("Finalised", (), dict(__del__=lambda _: stop()))()

def stop_under_a_bare_except():
    with suppress(BaseException):
        stop()

def clear_up(what):
    try:
        raise OSError
    except OSError:
        stop()
        time.sleep(2 * INSIST_SECONDS)
    print(what)

with unwind_on_termination():
    atexit.register(clear_up, "atexit")
    try:
        {}()
        time.sleep(20)
        print("went on")
    finally:
        clear_up("finally")
"""


@pytest.mark.parametrize("stop", ["stop", "stop_in_a_finaliser", "stop_under_a_bare_except"])
def test_sigterm_always_ends_the_work_and_never_the_clearing_up(stop):
    command = [sys.executable, "-c", STOPPED.format(stop)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (128 + signal.SIGTERM, "finally\natexit\n")


@pytest.mark.parametrize(
    "arguments",
    [["compare", "results/reference/cpu", "results/reference/cpu"], ["advise", "coherence"]],
    ids=lambda arguments: arguments[0],
)
def test_a_command_whose_reader_has_left_ends_silently(arguments):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "sarbench", *arguments]
    result = subprocess.run(command, cwd=STUDY, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (result.returncode, result.stderr) == (128 + signal.SIGPIPE, b"")
