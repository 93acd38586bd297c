"""`sarbench explain` and `sarbench.explain` for real, on OpenCL."""

import json
import os
import re
import signal
import subprocess
import sys
from textwrap import dedent

import pytest
from support import refused, sarbench, succeeded

from sarbench.base.paths import STUDY

DEVICE = """\
import numpy as np, pyopencl as cl, pyopencl.array as cla
queue = cl.CommandQueue(cl.create_some_context(interactive=False))
program = cl.Program(queue.context, '''kernel void inc(global float *x) { x[0] += 1; }''').build()
inc, x = program.inc, cla.to_device(queue, np.zeros(4, np.float32))
"""
LAUNCH = "inc(queue, (1,), None, x.data)"


def write(path, source):
    path.write_text(dedent(source).replace("LAUNCH", LAUNCH))
    return path


def command(script, *arguments, options=()):
    own = "-m", "sarbench", "explain", "--json", script.with_name("account.json"), *options
    return [sys.executable, "-P", *map(str, [*own, script, *arguments])]


def explained(script, *arguments, options=(), **settings):
    words = command(script, *arguments, options=options)
    result = subprocess.run(words, capture_output=True, text=True, timeout=200, **settings)
    assert script.with_name("account.json").exists(), result.stderr
    return result, json.loads(script.with_name("account.json").read_text())


def by_mark(account, count):
    """The count of each line that has one, under the comment that ends the line."""
    return {n["source"].rpartition("# ")[2]: n[count] for n in account["lines"] if n[count]}


def test_a_script_runs_unchanged_and_each_line_has_its_own_work(working_pyopencl, tmp_path):
    write(tmp_path / "device.py", DEVICE)
    write(
        tmp_path / "stages.py",
        """\
        from device import *
        class Stage:
            def __call__(self):
                LAUNCH  # method
        """,
    )
    script = write(
        tmp_path / "main.py",
        """\
        # coding: latin-1
        import sys, threading, time
        from device import *
        from stages import Stage
        def work():
            for _ in range(5):
                LAUNCH  # thread
        Stage()()
        events = [LAUNCH for _ in range(3)]  # comprehension
        threading.Thread(target=work).start()
        [each.join() for each in threading.enumerate()[1:]]
        queue.finish()
        time.sleep(0.4)  # <b>idle
        made = cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.ones(10))  # buffer
        print(sys.argv[1:], input(), __name__, x.get()[0], ascii("ACCENT"))  # get
        sys.exit(3)
        """,
    )
    script.write_bytes(script.read_bytes().replace(b"ACCENT", b"\xe9"))
    options = "--html", tmp_path / "page.html", "--trace", tmp_path / "trace.json"
    result, account = explained(script, "--json", "a b", "--", "-h", options=options, input="typed")

    assert result.stdout == "['--json', 'a b', '--', '-h'] typed __main__ 9.0 '\\xe9'\n"
    assert result.returncode == account["exit_status"] == 3
    assert by_mark(account, "launches") == {"method": 1, "comprehension": 3, "thread": 5}
    assert by_mark(account, "waits")["get"] == 1
    assert {"get": 16, "buffer": 80}.items() <= by_mark(account, "transfer_bytes").items()
    assert {line["file"] for line in account["lines"]} == set(map(str, tmp_path.glob("*.py")))
    assert by_mark(account, "idle_seconds")["<b>idle"] > 0.2
    assert sum(account["causes"].values()) == pytest.approx(account["seconds"])
    assert re.search(r"main.py:13 .* host .*time.sleep", result.stderr)
    page = (tmp_path / "page.html").read_text()
    assert "&lt;b&gt;idle" in page and "<b>" not in page and "\xe9" in page
    trace = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert [event["name"] for event in trace if event.get("cat") == "kernel"] == ["inc"] * 9


def test_a_script_with_no_device_work_raises_as_it_would_alone(tmp_path):
    write(tmp_path / "ctypes.py", "value = 0")
    script = write(tmp_path / "main.py", "import ctypes\ndef ratio(): 1 / ctypes.value\nratio()")
    alone = subprocess.run([sys.executable, script], capture_output=True, text=True)
    result, account = explained(script)
    assert result.returncode == alone.returncode == 1
    assert result.stderr.startswith(alone.stderr) and "ZeroDivisionError" in alone.stderr
    assert "No device work was seen" in result.stderr and account["remedies"] == []


def test_bad_input_is_refused_before_the_script_runs(tmp_path):
    script = write(tmp_path / "main.py", "print('it ran')")
    assert "no such file" in refused(sarbench("explain", tmp_path / "absent.py"))
    assert "source code" in refused(sarbench("explain", "--json", script, script))
    assert "not a writable" in refused(sarbench("explain", "--html", script / "page", script))


@pytest.mark.long
@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("pass", 0),
        ("raise ValueError", 1),
        ("queue.finish(); os._exit(7)", 7),
        ("os.fork() or sys.exit(5); os.wait()", 0),
        ("queue.finish(); time.sleep(2); os.kill(os.getpid(), 9)", 128 + 9),
    ],
)
def test_the_account_is_whole_however_the_script_ends(working_pyopencl, tmp_path, ending, status):
    source = f"import os, sys, time\n{DEVICE}for _ in range(300): LAUNCH  # loop\n{ending}"
    result, account = explained(write(tmp_path / "main.py", source))
    assert (result.returncode, by_mark(account, "launches")) == (status, {"loop": 300})
    assert ("ended abruptly" in result.stderr) == (status > 128)


@pytest.mark.long
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_reaches_the_script_and_leaves_no_files(tmp_path, number):
    script = write(tmp_path / "main.py", "import time\nprint(flush=True)\ntime.sleep(100)")
    (scratch := tmp_path / "tmp").mkdir()
    settings = {"env": os.environ | {"TMPDIR": str(scratch)}, "start_new_session": True}
    settings["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command(script), stdout=subprocess.PIPE, **settings) as process:
        process.stdout.readline()
        process.send_signal(number)
        assert process.wait(50) == 128 + number
    assert (tmp_path / "account.json").exists() and not list(scratch.iterdir())


@pytest.mark.long
@pytest.mark.parametrize("name", ["launches", "wait", "transfer", "fuse", "recompile", "healthy"])
def test_the_known_fault_of_each_example_is_found(working_pyopencl, name, monkeypatch):
    """Which line is costliest depends on the machine's load, so the benchmark reports that."""
    monkeypatch.syspath_prepend(STUDY / "benchmarks")
    import explain_accuracy

    script = explain_accuracy.SCRIPTS / "pyopencl" / f"{name}.py"
    lines = enumerate(script.read_text().splitlines(), 1)
    faults = [(name, n) for n, line in lines if line.endswith("# fault")]
    remedies = explain_accuracy.explained(script)["remedies"]
    found = [(remedy["kind"], remedy["places"][0]["line"]) for remedy in remedies]
    assert set(faults) <= set(found) and bool(found) == bool(faults)


@pytest.mark.long
def test_a_function_is_explained_on_a_queue_that_was_made_before(working_pyopencl, tmp_path):
    source = """\
    import sarbench, time
    calls = 0
    def slow(x):
        global calls
        calls += 1
        time.sleep(0.05)  # sleep
        for _ in range(4):
            LAUNCH  # loop
        cl.enqueue_marker(queue).wait()
        assert x.get()[0] == 4 * calls  # get
    def quick(x):
        inc(queue, (1,), None, spare.data)
    def failing(x):
        raise KeyError
    spare = cla.empty_like(x)
    try:
        sarbench.explain(failing, x)
    except KeyError:
        found = sarbench.explain(slow, x, against=quick)
    found.write_json("account.json"), found.write_html("page.html"), found.write_trace("trace.json")
    slow(x)
    print(found, queue.properties, cl.CommandQueue(queue.context).properties)
    """
    script = write(tmp_path / "notebook.py", DEVICE + dedent(source))
    result = subprocess.run([sys.executable, script], capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert "of quick. The difference" in result.stdout and result.stdout.endswith(" 0 0\n")
    account = json.loads((tmp_path / "account.json").read_text())
    assert by_mark(account, "launches") == by_mark(account["first_call"], "launches") == {"loop": 4}
    assert by_mark(account, "transfer_bytes") == {"get": 16}
    assert by_mark(account, "idle_seconds")["sleep"] > 0.025
    assert account["against"]["lines"][0]["launches"] == 1
    gap = account["seconds"] - account["against"]["seconds"]
    assert sum(account["difference"].values()) == pytest.approx(gap)
    assert account["difference"]["host"] > 0.025
    assert "of quick. The difference" in (tmp_path / "page.html").read_text()


@pytest.mark.long
def test_time_gives_the_ratio_to_the_baseline_and_its_causes(working_pyopencl):
    options = "--side", 64, "--seconds", 0.01, "--device", "cpu", "--baseline", "pyopencl/raw"
    printed = succeeded(sarbench("time", "pyopencl/array", "calibrate", *options))
    pattern = r"([\d.]+) ms resident .*\n([\d.]+) times the ([\d.]+) ms of pyopencl/raw\n(.*)"
    *figures, causes = re.search(pattern, printed).groups()
    ours, ratio, theirs = map(float, figures)
    assert ratio == pytest.approx(ours / theirs, rel=0.01)
    assert causes.startswith("The difference of") and "not_traced" not in causes


def test_a_package_that_pip_put_on_the_path_is_not_the_users(working_pyopencl, tmp_path):
    (tmp_path / "target/library-1.dist-info").mkdir(parents=True)
    (tmp_path / "target/library-1.dist-info/RECORD").write_text("library.py,,\n")
    write(tmp_path / "device.py", DEVICE)
    for name in "library", "own":
        source = f"from device import *\ndef step():\n    LAUNCH  # {name}\n"
        write(tmp_path / f"target/{name}.py", source)
    script = write(tmp_path / "main.py", "import library, own\nlibrary.step()  # main\nown.step()")
    _, account = explained(script, env=os.environ | {"PYTHONPATH": str(tmp_path / "target")})
    assert by_mark(account, "launches") == {"main": 1, "own": 1}
