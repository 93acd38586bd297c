"""What a worker leaves behind: no process, and no text that a record cannot hold."""

import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest
from support import TOY_MANIFEST, skip_unless_required, toy

from sarbench.frameworks.availability import assess
from sarbench.frameworks.discovery import discover
from sarbench.records.record import Outcome
from sarbench.records.status import Failure

# A daemon with a child of its own. Both keep the worker's sockets open.
DAEMONS = """
    import os, time
    def open_device(*_, **__): pass
    def detach():
        reading, writing = os.pipe()
        if not os.fork():
            os.setsid()
            if os.fork():
                os._exit(0)
            if child := os.fork():
                os.write(writing, f"{os.getpid()} {child}".encode())
            time.sleep(300)
            os._exit(0)
        return os.read(reading, 99).decode()
    def describe():
        with open(os.path.dirname(__file__) + "/.pids", "w") as file:
            file.write(detach())
        return {"device": "CPU"}
"""
SUPERVISOR = """
import os, sys
from pathlib import Path
from sarbench.study.context import Context
context = Context.here(Path(sys.argv[1]), "cpu", None)
worker = context.worker(context.variants("toy")[0], 60)
worker.start()
os.kill(os.getpid(), 9)
"""


@pytest.fixture(params=["single", "ranks"])
def detaching(request, tmp_path, machine):
    ranks = 'distributed = true\nrequires = ["mpi4py"]'
    manifest = TOY_MANIFEST
    if request.param == "ranks":
        manifest = manifest.replace("requires = []", ranks)
    folder = toy(tmp_path, runtime=DAEMONS, manifest=manifest)
    if obstacle := assess(discover(tmp_path)["toy"], "cpu", machine).obstacle:
        skip_unless_required(obstacle)
    return folder


def survivors(folder, patience=0):
    pids, found = (folder / ".pids").read_text().split(), []
    assert len(pids) == 2
    for pid in pids:
        with suppress(psutil.NoSuchProcess):
            found.append(psutil.Process(int(pid)))
    return psutil.wait_procs(found, patience)[1]


def test_detached_processes_end_when_the_worker_is_stopped(detaching, open_toy):
    worker = open_toy(detaching)
    worker.start()
    assert len(survivors(detaching)) == 2
    worker.stop()
    assert survivors(detaching) == []


def test_detached_processes_end_when_the_worker_crashes(detaching, open_toy):
    with (detaching / "runtime.py").open("a") as runtime:
        runtime.write("whole = describe\ndef describe(): whole(); os.kill(os.getpid(), 11)")
    with pytest.raises(Failure, match=r"SIGSEGV|Segmentation fault"):
        open_toy(detaching).start()
    assert survivors(detaching) == []


def test_detached_processes_end_when_the_supervisor_is_killed(detaching):
    ended = subprocess.run([sys.executable, "-c", SUPERVISOR, detaching.parent])
    assert ended.returncode == -signal.SIGKILL
    assert survivors(detaching, patience=60) == []


def test_a_description_that_is_not_utf8_is_mended(tmp_path, open_toy):
    runtime = r"describe = lambda: {'device': 'CPU', 'é\udcff': '1\udce9'}"
    worker = open_toy(toy(tmp_path, runtime=runtime))
    worker.start()
    assert worker.description["é?"] == "1?"


def test_an_exception_and_a_log_that_are_not_utf8_can_be_recorded(tmp_path, open_toy):
    runtime = r"import os; os.write(1, b'said \xff'); raise OSError(os.fsdecode(b'caf\xe9'))"
    with pytest.raises(Failure) as raised:
        open_toy(toy(tmp_path, runtime=runtime)).start()
    stored = Outcome.failed("toy/array", "case", None, raised.value).model_dump_json()
    assert "OSError: caf?" in stored
    assert "said \ufffd" in stored


def test_a_process_that_is_started_early_loads_its_variant_only_in_its_turn(tmp_path, open_toy):
    marker = tmp_path / "imported by"
    runtime = f"import os, pathlib; pathlib.Path({str(marker)!r}).write_text(str(os.getpid()))"
    worker = open_toy(toy(tmp_path / "frameworks", runtime=runtime))
    worker.start_python()
    waiting = [child.pid for child in psutil.Process().children(recursive=True)]
    assert not worker.running and not marker.exists()
    worker.start()
    assert worker.running and int(marker.read_text()) in waiting


@pytest.mark.parametrize("hangs", [False, True])
def test_a_finished_worker_runs_its_exit_handlers_and_leaves_no_process(
    detaching, open_toy, monkeypatch, hangs
):
    saved = detaching / ".saved"
    with (detaching / "runtime.py").open("a") as runtime:
        runtime.write(f"import atexit\natexit.register(time.sleep, {300 * hangs})\n")
        runtime.write(f"atexit.register(open, {str(saved)!r}, 'w')\n")
    monkeypatch.setattr("sarbench.runner.processes.EXIT_SECONDS", 2)
    worker = open_toy(detaching)
    worker.start()
    worker.finish()
    assert saved.exists()
    assert survivors(detaching) == []
