"""From a tracer's text to causes, on traces whose right answer is known."""

from dataclasses import astuple
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import BASELINE, made_up, tables

from sarbench.analysis.attribution import attribute
from sarbench.analysis.attribution.call import Call
from sarbench.analysis.attribution.causes import causes, spent
from sarbench.analysis.attribution.distortion import Distortion, fit
from sarbench.records.study import Study
from sarbench.records.traces import Timeline, Trace, Traces
from sarbench.worker import events

US = 1e-6
OPENING = 7.0  # s on the monotonic clock
CORRELATIONS = count(1)


def line(kind, start, end, name="", correlation=0, stream=0):
    """As a tracer writes it, from microseconds after the call's start."""
    times = (round((OPENING + time * US) * 1e9) for time in (start, end))
    return "\t".join(map(str, [kind, *times, correlation, stream, 0, name]))


def work(asked, start, end, name="k", kind="kernel", stream=0, asking=2):
    request, correlation = "submit" if kind == "transfer" else "launch", next(CORRELATIONS)
    return "\n".join(
        [
            line(request, asked, asked + asking, "request", correlation),
            line(kind, start, end, name, correlation, stream),
        ]
    )


def timeline(microseconds, *lines, dropped=0):
    recorded = events.parse("\n".join([str(dropped), *lines]))
    return Timeline(**events.timeline(*recorded, OPENING, microseconds * US))


def in_microseconds(seconds):
    return {name: round(value / US, 1) for name, value in seconds.items() if abs(value) > US / 20}


def partition(*arguments):
    return in_microseconds(Call.of(timeline(*arguments)).partition)


def trace(seen, variant="toy/one", mode="resident", case="", tracer="cupti", **fields):
    return Trace(variant=variant, case=case, mode=mode, tracer=tracer, timeline=seen, **fields)


def seen_in(trace, distortion=None, is_baseline=False):
    return spent(trace, Call.of(trace.timeline), distortion or Distortion(), is_baseline)


def one_kernel(delay=0, length=100, before=(), after=(), later=0):
    """The kernel starts 5 us after its launch, and the wait returns 3 us after the last work."""
    end = delay + 5 + length + later
    kernel = work(delay, delay + 5, delay + 5 + length)
    return timeline(end + 3, *before, kernel, *after, line("wait", end - 1, end + 3))


PLANTED = {
    "a delay": (one_kernel(delay=40), {"host": 40}),
    "an allocation": (one_kernel(60, before=[line("allocate", 0, 60)]), {"allocation": 60}),
    "a copy": (
        one_kernel(after=[work(3, 105, 175, kind="transfer")], later=70),
        {"transfer": 70},
    ),
    "a pass": (one_kernel(after=[work(3, 105, 135, "pass")], later=30), {"extra_kernels": 30}),
    "a slower kernel": (one_kernel(length=250), {"kernel_quality": 150}),
    "a quicker kernel": (one_kernel(length=80), {"kernel_quality": -20}),
    "a slow return": (
        timeline(128, work(0, 5, 105), line("wait", 2, 128)),
        {"synchronisation": 20},
    ),
    "an allocation behind the kernel": (one_kernel(after=[line("allocate", 10, 90)]), {}),
}


@pytest.mark.parametrize(("planted", "expected"), PLANTED.values(), ids=PLANTED)
def test_each_overhead_lands_on_its_own_cause(planted, expected):
    found = causes(seen_in(trace(planted)), seen_in(trace(one_kernel())))
    assert in_microseconds(found) == expected


def test_fusing_two_passes_is_a_saving_in_extra_kernels():
    two = timeline(160, work(0, 5, 105, "sum"), work(3, 105, 155, "scale"))
    fused = timeline(120, work(0, 5, 115, "sum_and_scale"))
    found = causes(seen_in(trace(fused)), seen_in(trace(two)))
    assert in_microseconds(found) == {"extra_kernels": -50, "kernel_quality": 10}


def test_overlapping_streams_count_each_instant_once():
    lines = (
        work(0, 10, 70, "a", stream=7),
        work(3, 40, 100, "b", stream=9),
        work(6, 80, 130, kind="transfer", stream=11),
        line("wait", 9, 135),
    )
    assert partition(135, *lines) == {
        "host": 10,
        "kernel": 90,
        "transfer": 30,
        "synchronisation": 5,
    }
    names, seconds = Call.of(timeline(135, *lines)).passes
    assert in_microseconds(dict(zip(names, seconds, strict=True))) == {"a": 45, "b": 45}


KINDS = ["kernel", "copy", "transfer", "launch", "submit", "wait", "allocate", "compile"]


@given(st.lists(st.tuples(st.sampled_from(KINDS), st.integers(0, 99), st.integers(0, 50))))
def test_any_timeline_is_partitioned_with_nothing_over(spans):
    lines = (line(kind, start, start + length) for kind, start, length in spans)
    call = Call.of(timeline(150, *lines))
    assert min(call.partition.values()) >= 0
    assert sum(call.partition.values()) == pytest.approx(150 * US)
    assert call.passes[1].sum() == pytest.approx(call.partition["kernel"])


def test_work_belongs_to_the_call_that_asked_for_it_whatever_the_devices_clock_says():
    evicting, early = work(-90, -20, 4, "evict"), work(10, -6, 44)
    assert timeline(70, evicting, early).name == ["request", "k"]
    assert partition(70, evicting, early)["kernel"] == 50


def test_a_driver_call_inside_a_runtime_call_is_one_allocation():
    nested = line("allocate", 5, 50, "cudaMalloc"), line("allocate", 10, 45, "cuMemAlloc")
    assert timeline(60, *nested).name == ["cudaMalloc"]


def launched(number, each, length, host=0, device=0, in_passes=False):
    """A loop of launches, as a tracer with these costs would have recorded it."""
    lines, busy = [], 0
    for launch in range(number):
        asked = launch * (each + host)
        start = max(asked + each + host + 3, busy + 1 + device * (not in_passes))
        busy = start + length + device * in_passes
        lines.append(work(asked, start, busy, asking=each + host))
    return timeline(busy + 2, *lines, line("wait", number * (each + host), busy + 2))


@pytest.mark.parametrize("in_passes", [False, True])
def test_the_tracers_own_cost_is_measured_and_taken_out(in_passes):
    # Bound by the host, and then by the device.
    loops = [(40, 10, 2), (10, 10, 3), (40, 3, 30), (20, 3, 60)]
    pairs = [(Call.of(launched(*loop, 5, 3, in_passes)), launched(*loop).seconds) for loop in loops]
    fitted = fit(pairs, in_passes)
    assert (fitted.host, fitted.device) == pytest.approx((5 * US, 3 * US), rel=0.1)
    for (call, untraced), (number, _, length) in zip(pairs, loops, strict=True):
        activities = spent(trace(None), call, fitted, False).activities
        assert sum(activities.values()) == pytest.approx(untraced, rel=0.03)
        assert activities["kernel"] == pytest.approx(number * length * US, rel=0.1)


def replayed(nodes, length, host=0, device=0, node=0):
    """A copy in, a graph and a copy out, as a tracer with these costs would have recorded them."""
    asked, correlation = 4 + host, next(CORRELATIONS)
    returned = asked + 6 + host + node * nodes
    lines = [
        work(0, asked + 3, asked + 5, "copy", "copy", asking=asked),
        line("launch", asked, returned, "cudaGraphLaunch", correlation),
        line("launch", asked + 1, returned - 1, "cuGraphLaunch", correlation),
    ]
    busy = returned + 3 - device
    for _ in range(nodes):
        busy += device + length
        lines.append(line("kernel", busy - length, busy, "k", correlation))
    start = max(returned + 7 + host, busy + 1 + device)
    lines.append(work(returned, start, start + 2, "copy", "copy", asking=4 + host))
    return timeline(start + 4, *lines, line("wait", returned + 4 + host, start + 4))


def test_a_graph_is_one_launch_of_many_kernels():
    split, described = attributed(replayed(10, 10), one_kernel(), seconds=118 * US)
    assert (described["kernels"], described["launches"]) == (12, 3)
    assert described["kernel_seconds"] == pytest.approx(104 * US)
    assert split == {"host": 7, "synchronisation": -1, "kernel_quality": -90, "extra_kernels": 94}


def test_a_graph_whose_nodes_were_not_recorded_is_incomplete():
    unseen = line("launch", 110, 115, "cuGraphLaunch", next(CORRELATIONS))
    split, described = attributed(one_kernel(after=[unseen], later=40), one_kernel())
    assert split == {"unexplained": 40}
    assert described["status"] == "incomplete"


def test_the_tracers_cost_for_each_node_of_a_graph_is_fitted_and_taken_off():
    """On an H200 it doubles the time of a graph of 166 short kernels."""

    def traced(nodes, length):
        return replayed(nodes, length, host=5, device=0.4, node=0.9)

    shapes = [(5, 2), (30, 10), (100, 1), (60, 3)]
    fitted = fit([(Call.of(traced(*shape)), replayed(*shape).seconds) for shape in shapes])
    untraced = replayed(200, 1).seconds
    assert traced(200, 1).seconds > 2 * untraced
    corrected = traced(200, 1).seconds - seen_in(trace(traced(200, 1)), fitted).distortion
    assert corrected == pytest.approx(untraced, rel=0.02)


def recorded(name):
    """CUPTI's records from an H200. The first line has the start and length of the second call."""
    bounds, text = (Path(__file__).with_name("recorded") / name).read_text().split("\n", 1)
    return Timeline(**events.timeline(*events.parse(text), *map(float, bounds.split())))


def test_recorded_streams_that_overlap_share_their_time():
    # A kernel of 2 ms on one stream, and one of 1 ms beside it on another.
    seen = recorded("cupti-overlap.txt")
    assert seen.stream[-2:] == [0, 1]
    call = Call.of(seen)
    assert call.partition["kernel"] == pytest.approx(2000 * US, abs=US)
    assert sum(call.partition.values()) == pytest.approx(seen.seconds)
    assert in_microseconds(dict(zip(*call.passes, strict=True))) == pytest.approx(
        {"first": 1500, "second": 500}, abs=1
    )


def test_a_recorded_trace_that_lost_a_kernel_is_incomplete():
    # The tracer was stopped while the second kernel ran.
    seen = recorded("cupti-dropped.txt")
    assert (seen.kind.count("launch"), seen.kind.count("kernel")) == (2, 1)
    split, described = attributed(seen, one_kernel())
    assert split == {"unexplained": 40}
    assert described["status"] == "incomplete"


def test_a_cold_start_counts_as_compilation_what_the_second_call_does_not_repeat():
    phases = {"import": 900 * US, "open": 100 * US, "prepare": 50 * US}
    first = one_kernel(delay=700, before=[line("compile", 400, 600)])
    found = seen_in(trace(first, mode="cold", second=one_kernel(delay=20), phases=phases))
    expected = {"host": 1025, "compilation": 730, "kernel": 100, "synchronisation": 3}
    assert in_microseconds(found.activities) == expected


def attributed(ours, baselines, seconds=148 * US, **fields):
    run, records = made_up(
        {"toy/one": {}}, lambda label, *_: 108 * US if label == BASELINE else seconds
    )
    (case,) = run.cases["cpu"]
    jobs = [job.model_copy(update={"traces": job.framework}) for job in run.jobs]
    stored = {
        name: Traces(traces=[trace(seen, label, case=case, **fields)])
        for name, label, seen in [("base", BASELINE, baselines), ("toy", "toy/one", ours)]
    }
    study = Study(runs=[run.model_copy(update={"jobs": jobs})])
    found = attribute(study, stored, tables((run, records)).measurements)
    split = in_microseconds(found.attribution.set_index("cause")["seconds"])
    return split, found.tracing.set_index("framework").loc["toy"]


def test_what_the_trace_does_not_show_is_unexplained():
    split, _ = attributed(one_kernel(delay=30), one_kernel())
    assert split == {"host": 30, "unexplained": 10}


@pytest.mark.parametrize("whose", [0, 1], ids=["ours", "the baseline's"])
def test_a_trace_with_no_wait_gives_no_figure_for_synchronisation(whose):
    both = [one_kernel(delay=30), one_kernel()]
    kinds = ["launch" if kind == "wait" else kind for kind in both[whose].kind]
    both[whose] = both[whose].model_copy(update={"kind": kinds})
    split, described = attributed(*both)
    assert split == {"host": 30, "unexplained": 10}
    assert described["unseen"] == "synchronisation"


def with_traces(run, records, traces):
    jobs = [job.model_copy(update={"traces": "all"}) for job in run.jobs]
    study = Study(runs=[run.model_copy(update={"jobs": jobs})])
    return attribute(study, {"all": Traces(traces=traces)}, tables((run, records)).measurements)


@pytest.mark.parametrize(("least", "kept"), [(1 / 4, True), (1 / 5, False)])
def test_one_impossible_peak_of_memory_discredits_all_of_a_variants(least, kept):
    run, records = made_up({}, lambda *_: 1e-3, problems=("echo", "detect"))
    traces = [
        trace(one_kernel(), BASELINE, case=key, peak_bytes=int(share * case.footprint))
        for share, (key, case) in zip((least, 3), run.cases["cpu"].items(), strict=True)
    ]
    found = with_traces(run, records, traces)
    assert found.tracing["peak_bytes"].notna().tolist() == [kept, kept]


def attributed_loops(calls, untraced):
    """Each problem's traced call and untraced seconds, in the baseline's own job."""
    run, records = made_up({}, lambda _, problem, *__: untraced[problem], problems=list(calls))
    traces = [
        trace(calls[case.problem], BASELINE, case=key, untraced_seconds=calls[case.problem].seconds)
        for key, case in run.cases["cpu"].items()
    ]
    return with_traces(run, records, traces)


def test_a_call_is_corrected_by_the_other_cases_rounds_and_never_by_its_own():
    calls = dict.fromkeys("ab", launched(40, 10, 2, host=5))
    true = launched(40, 10, 2).seconds
    found = attributed_loops(calls, {"a": true, "b": 0.8 * true}).tracing.set_index("problem")
    assert list(found["corrected_seconds"]) == pytest.approx([0.8 * true, true], rel=0.02)


def test_each_variant_is_corrected_by_what_tracing_costs_that_variant():
    """On an H200, a launch costs JAX 2 µs more when it is compiled, and 19 when it is eager."""
    costs, true = {"toy/compiled": 2, "toy/eager": 19}, launched(40, 60, 2).seconds
    run, records = made_up({label: {} for label in costs}, lambda *_: true, problems=list("abcd"))
    traces = [
        trace(launched(40, 60, 2, host=cost), label, case=key)
        for label, cost in costs.items()
        for key in run.cases["cpu"]
    ]
    corrected = with_traces(run, records, traces).tracing["corrected_seconds"]
    assert corrected.to_numpy() == pytest.approx(true, rel=0.01)


def test_constants_that_a_variants_calls_leave_open_are_its_frameworks():
    usual = Distortion(host=4 * US, device=US, node=US, resuming=2 * US)
    long = (Call.of(launched(1, 5, 50_000, host=9)), launched(1, 5, 50_000).seconds)
    assert astuple(fit([long], usual=usual)) == pytest.approx(astuple(usual), rel=0.01)
    assert fit([], usual=usual) == usual


def in_bursts(bursts, launches, host=0, resuming=0):
    """Launches of 10 µs and then a wait, several times over, as a tracer would have recorded it."""
    lines, now = [], 0
    for _ in range(bursts):
        now += resuming
        for _ in range(launches):
            lines.append(work(now, now + 13 + host, now + 15 + host, asking=10 + host))
            now += 10 + host
        lines.append(line("wait", now, now + 7))
        now += 7
    return timeline(now, *lines)


def test_what_tracing_adds_after_each_wait_is_not_taken_for_the_cost_of_a_launch():
    shapes = [(1, 1), (8, 1), (1, 6), (3, 2)]
    fitted = fit([(Call.of(in_bursts(*s, 3, 5)), in_bursts(*s).seconds) for s in shapes])
    assert (fitted.host, fitted.resuming) == pytest.approx((3 * US, 5 * US), rel=0.05)


def test_a_kernel_that_stands_for_many_launches_does_not_set_the_cost_of_one():
    calls = {"a": launched(2, 5, 35), "b": launched(1, 5, 2)}
    found = attributed_loops(calls, {"a": 80 * US, "b": 12 * US})
    assert list(found.distortion["launch_seconds"]) == pytest.approx([12 * US])


@pytest.mark.parametrize("whose", [0, 1], ids=["ours", "the baseline's"])
def test_a_trace_that_lost_records_explains_nothing(whose):
    both = [one_kernel(delay=40), one_kernel()]
    both[whose] = timeline(148, line("launch", 0, 2), line("wait", 2, 148), dropped=1)
    split, described = attributed(*both)
    assert split == {"unexplained": 40}
    assert described["status"] == ["incomplete", "ok"][whose]


def test_without_a_tracer_the_causes_that_cannot_be_seen_are_named():
    split, described = attributed(timeline(148), timeline(108), tracer="none")
    assert split == {"not_traced": 40}
    assert described["unseen"] == "host allocation synchronisation extra_kernels kernel_quality"
    assert np.isnan(described["kernels"])
