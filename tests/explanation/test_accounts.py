"""What `explain` makes of CUDA's events: recorded ones, and those of made-up programs."""

import json
from pathlib import Path

import numpy as np
import pytest
from made_up_recordings import Program
from pytest import approx

from sarbench.analysis.attribution.call import Call
from sarbench.analysis.attribution.distortion import Distortion
from sarbench.explanation import chrome_trace, remedies, spool, survey, text
from sarbench.explanation.account import account
from sarbench.explanation.difference import difference
from sarbench.explanation.idioms import IDIOMS, is_elementwise, wording
from sarbench.explanation.remedies import TITLES
from sarbench.explanation.spool import FOREIGN_THREAD, PAGEABLE
from sarbench.records.events import ON_DEVICE
from sarbench.records.traces import Timeline
from sarbench.worker import events

US, MB = 1e-6, 10**6
ADD = "cupy_add__float32_float32_float32"


@pytest.fixture(autouse=True)
def driver_adds_nothing(monkeypatch):
    monkeypatch.setitem(survey.DRIVER_DISTORTION, "cuda", Distortion())


def started(*frameworks):
    program = Program(*frameworks or ["cupy"])
    program.host(1, 50_000)  # line 1 imports
    program.call("allocate", 2, 20_000, "cudaMalloc")
    return program


def tiny_launches(fixed):
    program = started()
    for _ in range(10 if fixed else 2000):
        program.host(9, 0.5)
        program.launch(10, *[2] * (200 if fixed else 1))
    program.wait(11)
    return program


def hidden_wait(fixed, kernel=30, **copy):
    program = started()
    for _ in range(500):
        program.launch(9, kernel, dispatch=23)
        if not fixed:
            program.copy(10, "download", 4, **copy)
    program.wait(11)
    return program


def wait_on_a_frameworks_thread(fixed):
    return hidden_wait(fixed, marks=FOREIGN_THREAD, blocks=False)


def copy_in_a_loop(fixed, rate=8000):
    program = started()
    for n in range(100):
        if not (fixed and n):
            program.copy(10, "upload", 8 * MB, rate, PAGEABLE)
        program.launch(11, 300)
    program.wait(12)
    return program


def temporaries(fixed):
    program = started()
    for _ in range(50):
        for instruction in range(1 if fixed else 6):
            program.launch(10 + instruction / 10, 200, name=ADD)
    program.wait(11)
    return program


def recompilation(fixed):
    program = started()
    for n in range(10):
        if not (fixed and n):
            program.host(10, 30_000)  # in NVRTC, which no tracer sees
            program.call("compile", 10, 500, "cuModuleLoadData")
        program.launch(10, 100)
    program.wait(11)
    return program


@pytest.mark.parametrize(
    ("make", "kind"),
    [
        (tiny_launches, "launches"),
        (hidden_wait, "wait"),
        (wait_on_a_frameworks_thread, "wait"),
        (copy_in_a_loop, "transfer"),
        (temporaries, "fuse"),
        (recompilation, "recompile"),
    ],
)
def test_a_fault_is_found_and_its_remedy_gains_what_was_predicted(make, kind, tmp_path):
    slow, fixed = make(False), make(True)
    found = slow.account(tmp_path)
    assert found.seconds == approx(slow.now * US) == sum(found.causes.values())
    assert (found.lines[0].line, found.lines[0].cause) == (10, TITLES[kind][0])
    remedy = found.remedies[0]
    assert (remedy.kind, remedy.places[0].line) == (kind, 10)
    assert remedy.gain_seconds == approx((slow.now - fixed.now) * US, rel=0.1)
    assert remedy.advice == wording(kind, "cuda", ["cupy"], [])
    assert fixed.account(tmp_path).remedies == []


def test_a_wait_comes_before_the_graph_that_it_stands_in_the_way_of(tmp_path):
    def steps(waits, per_launch):
        program = started()
        for _ in range(1000 // per_launch):
            program.launch(9, *[2] * per_launch, dispatch=20)
            if waits:
                program.wait(10)
        program.wait(11)
        return program

    found = steps(True, 1).account(tmp_path)
    assert (found.lines[0].line, found.lines[0].cause) == (10, "synchronisation")
    wait, graph = found.remedies
    assert (wait.kind, graph.title) == ("wait", "Then launch less often")
    assert wait.predicted_seconds == approx(steps(False, 1).now * US, abs=1e-3)
    assert graph.predicted_seconds == approx(steps(False, 100).now * US, abs=1e-3)


@pytest.mark.parametrize(("handling", "is_gained"), [(4, True), (100, False)])
def test_a_wait_takes_the_launchs_latency_and_its_lines_light_work_with_it(
    handling, is_gained, tmp_path, monkeypatch
):
    monkeypatch.setattr("made_up_recordings.LATENCY", 8)

    def steps(waits):
        program = started()
        for _ in range(5000):
            program.launch(9, 1.5)
            if waits:
                program.copy(10.1, "download", 4)
            program.host(10.2, handling * (waits or not is_gained))
        program.wait(11)
        return program

    slow, fixed = steps(True), steps(False)
    ledger = slow.ledger(tmp_path)
    (wait,) = (each for each in remedies._findings(ledger) if each.kind == "wait" and each.gains)
    assert wait.gain == approx((slow.now - fixed.now) * US, rel=0.1)


def test_pinning_is_offered_for_pageable_copies_in_a_loop(tmp_path):
    slow, pinned = copy_in_a_loop(False), copy_in_a_loop(False, rate=28_000)
    (pin,) = (remedy for remedy in slow.account(tmp_path).remedies if remedy.kind == "pin")
    assert pin.predicted_seconds == approx(pinned.now * US, rel=0.05)


def test_a_wait_after_each_long_kernel_is_no_fault(tmp_path):
    found = hidden_wait(False, kernel=2000).account(tmp_path)
    assert found.remedies == [] and "bound by its kernels" in found.verdict
    launching, waiting = found.lines[:2]
    assert (launching.line, launching.launches, launching.waits) == (9, 500, 0)
    assert launching.device_seconds == approx(1)
    assert (waiting.line, waiting.launches, waiting.waits) == (10, 0, 500)
    assert waiting.transfer_bytes == 2000


def test_the_hosts_own_work_belongs_to_its_line_and_is_free_behind_a_kernel(tmp_path):
    program = started()
    program.launch(5, 30_000)
    program.host(6, 25_000)
    program.wait(7)
    for _ in range(1000):
        program.host(9, 200)  # far shorter than the period of sampling
        program.launch(10, 2)
    program.host(12, 80_000)
    found = program.account(tmp_path)
    lines = {line.line: line for line in found.lines}
    assert (found.lines[0].line, found.lines[0].cause) == (9, "host")
    assert lines[9].idle_seconds == approx(0.2, rel=0.05)
    assert 6 not in lines or lines[6].seconds == 0
    assert found.causes["wind_down"] == approx(0.08, rel=0.01)
    assert found.causes["start_up"] == approx(0.07, rel=0.01)
    assert found.remedies == []


def test_kernels_that_are_loaded_once_each_are_not_recompiled(tmp_path):
    program = started("torch")
    for step in range(5):
        for name in "abcdef":
            if not step:  # lazy loading, within one line such as `model(x)`
                program.call("compile", 10, 20_000, "cuLibraryLoadData")
            program.launch(10, 1000, name=name)
    program.wait(11)
    found = program.account(tmp_path)
    assert found.remedies == [] and found.steady_causes["compilation"] == 0
    assert found.lines[0].start_up_seconds == approx(found.causes["compilation"], rel=0.01)
    assert found.lines[0].compilations == 6


def test_a_helper_that_follows_each_load_of_a_library_is_not_recompiled(tmp_path):
    program = started("torch")
    for step in range(5):
        for layer in "abcdef":
            if not step:
                program.call("compile", 10, 20_000, "cuLibraryLoadData")
            program.launch(10, 1000, name="nchwToNhwcKernel")
            program.launch(10, 1000, name=layer)
    program.wait(11)
    assert program.account(tmp_path).steady_causes["compilation"] == 0


@pytest.mark.parametrize(("tuning_steps", "kinds"), [((0, 9), []), (range(10), ["recompile"])])
def test_a_library_that_tunes_itself_in_a_first_call_is_not_recompiling(
    tmp_path, tuning_steps, kinds
):
    program = started("torch")
    for step in range(10):  # the last batch has another size
        for _ in range(5 * (step in tuning_steps)):
            program.call("compile", 10, 20_000, "cuLibraryLoadData")
            program.launch(10, 1000, name="convolution")
        program.launch(10, 1000, name="convolution")
        program.launch(11, 1000, name="loss")
    program.wait(12)
    assert [remedy.kind for remedy in program.account(tmp_path).remedies] == kinds


def test_a_kernel_is_recompiled_though_numba_numbers_each_version(tmp_path):
    program = started("numba")
    for version in range(1, 11):
        program.host(10, 30_000)
        program.call("compile", 10, 500, "cuLibraryLoadData")
        program.launch(10, 100, name=f"scale[abi:v{version}][abi:cw51cXTL](Array<float, 1>)")
    program.wait(11)
    found = program.account(tmp_path)
    assert [remedy.kind for remedy in found.remedies] == ["recompile"]
    assert found.steady_causes["compilation"] == approx(9 * 30.5e-3, rel=0.05)


def test_small_copies_within_the_device_are_launches(tmp_path):
    program = started()
    program.launch(9, 2)
    for _ in range(1000):
        program.host(10, 8)
        asked = program.call("submit", 10, 3, "cudaMemcpyAsync")
        program.add("copy", program.now + 1, program.now + 3, 10, "copy", 64, asked)
    program.host(11, 5)
    found = program.account(tmp_path)
    assert (found.lines[0].cause, found.lines[0].launches) == ("host", 1000)
    assert found.lines[0].transfer_bytes == 0 and found.remedies[0].kind == "launches"


def test_a_graph_is_one_launch(tmp_path):
    line = tiny_launches(True).account(tmp_path).lines[0]
    assert (line.line, line.launches, line.device_seconds) == (10, 10, approx(4000 * US))


def test_a_copy_and_the_wait_that_completes_it_are_one_wait(tmp_path):
    program = started("torch")
    for _ in range(5):
        program.launch(9, 10)
        program.copy(10, "download", 4)
        program.wait(10)
    assert {line.line: line.waits for line in program.account(tmp_path).lines}[10] == 5


def test_the_tracers_own_time_is_taken_off_only_where_the_device_waited_for_it(tmp_path):
    for kernel, saved in (2, 4000), (50, 0):
        program = started()
        for _ in range(1000):
            program.launch(10, kernel, dispatch=10)
        program.wait(11)
        program.add("cost", 0, 0, size=4000 * 1000)
        found = program.account(tmp_path)
        assert found.tracing_seconds == approx(saved * US, abs=10 * US)
        assert found.seconds + found.tracing_seconds == approx(program.now * US)


@pytest.mark.parametrize("make", [tiny_launches, hidden_wait, copy_in_a_loop, recompilation])
def test_reading_in_parts_and_in_any_order_gives_the_same(make, tmp_path, monkeypatch):
    whole = make(False).account(tmp_path)
    for name, value in ("BLOCK", 128), ("WINDOW", 512), ("STRIDE", 4):
        monkeypatch.setattr(spool, name, value)
    program = make(False)
    program.rows[1:] = [
        program.rows[n + 1] for n in np.random.default_rng(0).permutation(len(program.rows) - 1)
    ]
    parts = program.account(tmp_path)
    assert parts.seconds == approx(whole.seconds)
    assert parts.causes == approx(whole.causes, rel=0.1, abs=1e-3)
    counts = [{(n.line, n.launches, n.transfer_bytes) for n in a.lines[:2]} for a in (whole, parts)]
    assert counts[0] == counts[1]


def recorded(name):
    """A CUPTI trace as a program with one line for each kernel's name, and as the study's call."""
    span, lines = (
        (Path(__file__).parents[1] / "analysis/recorded" / name).read_text().split("\n", 1)
    )
    (start, seconds), (seen, dropped) = map(float, span.split()), events.parse(lines)
    line = events.timeline(seen, dropped, start, seconds)
    call, program = Call.of(Timeline(**line)), Program()
    for n, kind in enumerate(call.kind):
        asked = [times[call.request[n]] / US for times in (call.start, call.end)]
        place = {"first": 3, "second": 4}.get(call.name[n], 5)
        times = call.start[n] / US, call.end[n] / US
        program.add(kind, *times, place, call.name[n], asked=asked if kind in ON_DEVICE else None)
    program.add("lost", 0, 0, size=dropped)
    program.now = seconds / US
    return program, call


def test_recorded_streams_that_overlap_are_split_as_the_study_splits_them(tmp_path):
    program, call = recorded("cupti-overlap.txt")
    found = program.account(tmp_path, calls=1)
    expected = {cause: call.partition.get(cause, 0) for cause in found.causes}
    assert found.causes["kernel"] == approx(expected["kernel"], abs=1e-8)
    assert found.seconds == approx(call.seconds, abs=1e-8)
    shares = {line.kernels[0]: line.device_seconds for line in found.lines if line.kernels}
    assert shares == approx(dict(zip(*call.passes, strict=True)), abs=1e-8)
    assert shares == approx({"first": 1.5e-3, "second": 0.5e-3}, rel=0.01)


def test_a_recording_that_lost_events_says_so(tmp_path):
    found = recorded("cupti-dropped.txt")[0].account(tmp_path, calls=1)
    assert "The tracer lost 1 of the events" in text.table(found)
    program = tiny_launches(False)
    program.add("lost", 0, 0, size=5)
    assert program.account(tmp_path).remedies == []


def test_a_difference_is_split_into_the_studys_causes(tmp_path):
    def side(name, kernels, host):
        program, folder = Program(), tmp_path / name
        for _ in range(2):
            program.host(9, host)
            for kernel, length in kernels:
                program.launch(10, length, name=kernel)
            program.wait(0)
        folder.mkdir()
        ledger = program.ledger(folder, calls=2)
        return account(name, ledger), ledger

    for repeats in 1, 1500:
        ours = side(f"ours{repeats}", [("main", 130), ("extra", 40)] * repeats, host=500)
        theirs = side(f"theirs{repeats}", [("main", 100)] * repeats, host=0)
        found = difference(ours, theirs)
        assert found["kernel_quality"] == approx(30 * US * repeats)
        assert found["extra_kernels"] == approx(40 * US * repeats)
        assert found["host"] == approx((500 + 0.2 * repeats) * US)
        assert found["unexplained"] == approx(0, abs=1e-9)


def test_the_chrome_trace_has_each_event_with_its_line(tmp_path):
    chrome_trace.write(copy_in_a_loop(False).ledger(tmp_path), tmp_path / "trace.json")
    found = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    kernels = [event for event in found if event.get("cat") == "kernel"]
    assert [(event["dur"], event["args"]["line"]) for event in kernels] == [(300, 11)] * 100
    assert next(event for event in found if event.get("cat") == "source")["name"] == "up.py:1"


def test_each_framework_is_known_by_its_kernels():
    known = {  # as they were traced in the reference run
        "cupy": ("cupy_true_divide__float32_float_float32", "cupy_sum"),
        "jax": ("wrapped_add", "loop_reduce_window_fusion_1"),
        "torch": (
            "void at::native::vectorized_elementwise_kernel<4, at::native::CUDAFunctor_add<float>>",
            "void at::native::index_elementwise_kernel<128, 4>",
        ),
        "numba": ("__vectorized_add[abi:v2]", "_calibrate[abi:v1]"),
    }
    for module, (elementwise, other) in known.items():
        assert is_elementwise(elementwise) and not is_elementwise(other)
        (idiom,) = (idiom for idiom in IDIOMS if idiom.module == module)
        assert idiom.remedies.keys() == TITLES.keys()
        assert wording("fuse", "cuda", known, [other]) == idiom.remedies["fuse"]


@pytest.mark.parametrize(
    ("seconds", "shown"),
    [
        (0.9996, "1.00 s"),
        (0.09996, "100 ms"),
        (-2.5e-6, "-2.50 us"),
        (4321, "4321 s"),
        (1e-12, "0"),
    ],
)
def test_durations_have_three_digits(seconds, shown):
    assert text.duration(seconds) == shown
