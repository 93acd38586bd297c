"""`apply` in the caller's process: first and warm calls, threads, forks and signals."""

import logging
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cuda_emulator
import numpy as np
import psutil
import pytest
import radar_files as radar
from apply_support import applied, saved, speckle
from cuda_toolkit import needing_toolkit
from in_process_support import (
    CASES,
    ECHO,
    HISTORY,
    POWER,
    A,
    B,
    Borrowed,
    assert_same,
    converted,
    run,
    spoiled,
)

from sarbench import UserError, apply
from sarbench.application import calls, in_process
from sarbench.application.api import release
from sarbench.base.paths import STUDY
from sarbench.frameworks.discovery import discover
from sarbench.frameworks.in_process_build import build_in_process
from sarbench.problem.catalogue import find_workloads
from sarbench.records.status import Failure
from sarbench.runner.supervisor import Worker
from sarbench.workloads.sar import PROBLEMS

pytestmark = pytest.mark.xdist_group("in_process")  # which compiles the library once


@pytest.mark.parametrize(("name", "inputs", "options"), CASES)
def test_numpy_arrays_give_the_reference_at_first_and_again(name, inputs, options):
    expected = applied(name, *inputs, **options)
    for _ in range(2):
        assert_same(run(name, *inputs, **options), expected)


WIDE = speckle(128, 128)


@pytest.mark.parametrize(
    ("name", "good", "bad", "rest", "options"),
    [
        ("multilook", A, spoiled(A, np.inf), [], {}),
        ("multilook", A, A * np.nan, [], {}),
        ("multilook", A, spoiled(A, -9999), [], {}),
        ("despeckle", POWER, np.log(POWER), [], {}),
        ("despeckle", np.abs(WIDE) ** 2, np.abs(WIDE), [], {}),
        ("detect", np.abs(WIDE) ** 2, 99 + np.log(np.abs(WIDE)), [], {}),
        ("detect", np.abs(WIDE) ** 2, np.ceil(500 * np.abs(WIDE) ** 2), [], {}),
        ("image", HISTORY[0], spoiled(HISTORY[0], np.nan), HISTORY[1:], radar.GRID),
        ("compress", A, np.full_like(A, 3e38), [], {}),
        ("echo", ECHO[0], 1e6 * ECHO[0], ECHO[1:], {}),
    ],
)
def test_a_warm_call_refuses_what_a_first_call_does(name, good, bad, rest, options):
    release()
    with pytest.raises(UserError) as first:
        run(name, bad, *rest, **options)
    for make in Borrowed, np.asarray:
        before = run(name, make(good), *rest, **options)
        with pytest.raises(UserError) as later:
            run(name, make(bad), *rest, **options)
        assert str(later.value) == str(first.value)
        assert np.array_equal(run(name, make(good), *rest, **options), before)


def test_a_warm_call_opens_nothing_and_still_sees_every_input(monkeypatch):
    gains = np.ones(48)
    assert run("coherence", A, A).min() > 0.99
    plain = run("calibrate", Borrowed(A), gains)
    gains *= 10
    assert run("calibrate", Borrowed(A), gains) == pytest.approx(plain + 10, abs=1e-4)
    monkeypatch.setattr(calls, "opened", None)
    assert_same(run("coherence", A, B), applied("coherence", A, B))
    assert_same(run("calibrate", Borrowed(B), gains), applied("calibrate", B, gains))


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_warm_call_on_pulses_in_the_hosts_memory_gives_the_same_bits(monkeypatch, order):
    monkeypatch.setattr(calls, "block_rows", lambda *_: 7)
    release()
    samples, options = np.array(HISTORY[0], order=order), radar.GRID | {"taper": "taylor"}
    first = run("image", samples, *HISTORY[1:], **options)
    monkeypatch.setattr(calls, "opened", None)
    assert np.array_equal(run("image", samples, *HISTORY[1:], **options), first)
    assert np.array_equal(run("image", 2 * samples, *HISTORY[1:], **options), 2 * first)
    release()


def test_threads_get_their_own_results():
    def work(n):
        name, inputs, options = CASES[n % len(CASES)]
        inputs, options = converted(Borrowed if n % 3 else np.asarray, inputs, options)
        return run(name, *inputs, **options)

    with ThreadPoolExecutor(4) as threads:
        outputs = list(threads.map(work, range(3 * len(CASES))))
    for n, (name, inputs, options) in enumerate(CASES):
        for output in outputs[n :: len(CASES)]:
            assert_same(output, applied(name, *inputs, **options))


def test_the_callers_process_is_left_as_it_was_and_no_worker_starts(monkeypatch, caplog):
    def state():
        return dict(os.environ), [signal.getsignal(n) for n in signal.valid_signals()], np.geterr()

    run("multilook", A)
    before = state()
    release()
    monkeypatch.setattr(Worker, "start", None)
    with caplog.at_level(logging.INFO, "sarbench"):
        run("multilook", A)
    assert state() == before
    assert [record.levelname for record in caplog.records] == ["INFO"]


@pytest.mark.long
def test_the_default_on_a_cpu_is_the_tuned_variant_and_it_is_right(caplog):
    for name, inputs, options in CASES:
        with caplog.at_level(logging.INFO, "sarbench"):
            output = apply(name, *converted(Borrowed, inputs, {})[0], **options, device="cpu")
        assert "through openmp/tuned" in caplog.messages[-1]
        assert_same(output, applied(name, *inputs, **options))


@pytest.mark.long
def test_each_tuned_cuda_problem_compiles_without_the_others(tmp_path):
    """As C++, against the emulator's headers, which takes a fraction of nvcc's time."""
    for path in (STUDY / "baseline_cuda").rglob("*.cu*"):
        text, copy = path.read_text(), tmp_path / path.relative_to(STUDY / "baseline_cuda")
        for pattern, replacement in cuda_emulator.REWRITES.items():
            text = re.sub(pattern, replacement, text)
        copy.parent.mkdir(exist_ok=True)
        copy.write_text(text)
    headers = [f"tuned/{name}.cuh" for name in PROBLEMS if name != "image"]
    flags = *cuda_emulator.FLAGS, "-fsyntax-only", "-include", "cuda_runtime.h", "-x", "c++"
    subprocess.run([cuda_emulator.COMPILER, "-w", *flags, *headers], cwd=tmp_path, check=True)


FORKING = """
import multiprocessing, numpy as np, sarbench
def mean(_):
    image = np.ones((512, 512), np.complex64)
    return sarbench.apply("multilook", image, using="openmp/plain", device="cpu").mean()
with_threads = mean(0)
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.map_async(mean, [0]).get(60) == [with_threads] == [1]
"""


@pytest.mark.long
def test_a_first_call_says_that_it_compiles_and_a_forked_child_can_call_too(tmp_path):
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path), "OMP_NUM_THREADS": "2"}
    done = subprocess.run([sys.executable, "-c", FORKING], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count(b"Compiling openmp/plain for multilook") == 1


@pytest.mark.long
def test_the_command_stops_during_a_long_kernel(tmp_path):
    run("despeckle", POWER)  # compiles
    files = *saved(tmp_path, np.ones((999, 999), np.float32)), "--out", tmp_path / "out.npy"
    words = "despeckle", *files, "--iterations", "1000000", "--with", "openmp/plain"
    with psutil.Popen([sys.executable, "-m", "sarbench", "apply", *words]) as process:
        try:
            while not any("/libraries/" in part.path for part in process.memory_maps()):
                with pytest.raises(psutil.TimeoutExpired):
                    process.wait(0.2)
            with pytest.raises(psutil.TimeoutExpired):
                process.wait(1)
            process.terminate()
            assert process.wait(60) == 128 + signal.SIGTERM
        finally:
            if process.poll() is None:
                process.kill()
    assert not (tmp_path / "out.npy").exists()


@pytest.mark.long
def test_the_cuda_library_holds_only_its_problem_and_needs_a_driver(tmp_path, machine):
    catalogue = find_workloads()
    variant = discover(None, {}, catalogue)["cuda"].headline("cuda")
    steps = catalogue.folders["sar"].glob("apply/steps.hpp")
    with needing_toolkit():
        library = build_in_process(variant, "sm_90", tmp_path, ["multilook"], steps, lambda: None)
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True).split()[
        2::3
    ]
    assert {"prepare_multilook", "prepare_weigh", "sarbench_lend"} <= set(symbols)
    assert not [s for s in symbols if s == "prepare_detect" or not s.startswith(("prep", "sarb"))]
    if "cuda" not in machine.devices:
        gpu = machine.devices["cpu"].model_copy(update={"kind": "cuda"})
        with pytest.raises(Failure, match="driver"):
            in_process.InProcess(library, variant, gpu)
