"""Which samples, rounds and traces count, on made-up records, and where a disturbed case goes."""

import math

import pandas as pd
import pytest
from made_up import BASELINE, QUIET, gated, made_up, stored, tables, unfilled
from pypdf import PdfReader

from sarbench.analysis.csv_files import read_table
from sarbench.analysis.publication import publish, summarise
from sarbench.analysis.results import Results
from sarbench.analysis.tables import disturbance, tree, views
from sarbench.analysis.tables.gating import RunGate
from sarbench.analysis.tables.intervals import geometric_interval
from sarbench.analysis.tables.rounds import as_ratios, estimate
from sarbench.analysis.tables.summary import summary
from sarbench.records.study import Study
from sarbench.records.traces import Timeline, Trace

TOY = "toy/array"


def study(is_slow, variants=None, **options):
    """Every variant takes three times the baseline's millisecond, on a quiet host."""

    def time(label, *_):
        return 1e-3 if label == BASELINE else 3e-3

    run, records = made_up(variants or {TOY: {}}, time, **options)
    for cases in run.cases.values():
        swept = {"sweeps": ("size", "intensity")}
        cases |= {key: case.model_copy(update=swept) for key, case in cases.items()}
    return gated((run, records), is_slow)


def toy_row(made):
    return tables(made).measurements.set_index("framework").loc["toy"]


def test_a_slow_spell_that_only_later_rounds_reveal_is_dropped():
    run, records = study(lambda label, problem, number: number == 1)
    for job in run.jobs:  # the first round took its own speed for the quiet one
        first = records[job.record(1)]
        records[job.record(1)] = first.model_copy(update={"quiet": {"loop": 2 * QUIET}})
    row = toy_row((run, records))
    assert (row["rounds"], row["disturbed"], row["quiet_share"]) == (4, False, 0.8)
    assert row["seconds"] == pytest.approx(3e-3)


@pytest.mark.parametrize(("slow", "disturbed", "rounds"), [(3, False, 2), (4, True, 5)])
def test_a_case_needs_two_quiet_rounds(slow, disturbed, rounds):
    row = toy_row(study(lambda label, problem, number: label == TOY and number <= slow))
    assert (row["disturbed"], row["rounds"]) == (disturbed, rounds)
    assert row["ratio"] == pytest.approx(3 * 2 ** (0.8 * disturbed))


def test_a_round_needs_its_least_number_of_quiet_samples():
    run, records = study(lambda *_: False)
    record = records[run.jobs[1].record(1)]
    canaries = {"loop": [(QUIET, QUIET), (QUIET, 2 * QUIET), (2 * QUIET, QUIET)]}
    update = {"samples": [9.0] * 3, "canaries": canaries, "least": 2}
    record.outcomes[1] = record.outcomes[1].model_copy(update=update)
    assert toy_row((run, records))[["rounds", "ratio"]].tolist() == [4, pytest.approx(3)]


@pytest.mark.parametrize(("slow", "disturbed"), [(1, False), (4, True)])
def test_the_baselines_other_rounds_stand_in_for_one_that_is_dropped(slow, disturbed):
    row = toy_row(study(lambda label, problem, number: label == BASELINE and number <= slow))
    assert (row["rounds"], row["disturbed"]) == (5, disturbed)
    assert (row["ratio"] == pytest.approx(3)) != disturbed


@pytest.mark.parametrize("slow", [TOY, BASELINE])
def test_the_baselines_time_is_of_the_rounds_that_the_ratio_is(slow):
    def time(label, problem, job, number):
        return 2.0**number * (1 if label == BASELINE else 3)

    row = toy_row(gated(made_up({TOY: {}}, time), lambda label, _, n: label == slow and n > 3))
    assert row["baseline_seconds"] == pytest.approx(4)
    assert row["seconds"] / row["baseline_seconds"] == pytest.approx(row["ratio"])


def test_a_ratio_is_no_surer_than_the_two_rounds_that_its_baseline_kept():
    def time(label, problem, job, number):
        return 1.1**number if label == BASELINE else 3

    row = toy_row(gated(made_up({TOY: {}}, time), lambda label, _, n: label == BASELINE and n > 2))
    centre, low, high = geometric_interval([1.1, 1.1**2])
    found = row[["ratio", "ratio_low", "ratio_high"]].tolist()
    assert found == pytest.approx([3 / centre, 3 / high, 3 / low])


@pytest.mark.parametrize(
    ("slow", "lossy", "chosen"),
    [((), (), 3), ((1, 2), (), 4), ((1, 2), (3,), 4), ((3, 4, 5), (1, 2), 4)],
)
def test_the_trace_is_the_median_of_those_that_are_whole_and_quiet(slow, lossy, chosen):
    run, records = study(lambda *_: False)
    job, names = run.jobs[1], {"variant": TOY, "case": "echo/one", "mode": "resident"}
    events = {name: [] for name in ("kind", "name", "step", "length", "by", "stream", "bytes")}
    for number in range(1, 6):
        timeline = Timeline(seconds=number, dropped=int(number in lossy), **events)
        canaries = {"loop": [(QUIET, QUIET * (1 + (number in slow)))]}
        records[job.record(number)].traces.append(
            Trace(timeline=timeline, canaries=canaries, **names)
        )
    (trace,) = RunGate(run, records).traces(job, [Trace(peak_bytes=7, **names)])
    assert (trace.timeline.seconds, trace.peak_bytes) == (chosen, 7)


def test_without_the_gate_nothing_is_called_quiet():
    table = tables(made_up({TOY: {}}, lambda *_: 1e-3)).measurements
    assert table["quiet_share"].isna().all()
    assert "disturbed" not in " ".join(summary(table))


def edges_of(is_slow, **options):
    family = {TOY: {}, "toy/child": {"parent": TOY, "controlled": True}}
    results = tables(study(is_slow, family, **options))
    edges = tree.edges(results.measurements, results.rounds, results.attribution, results.tracing)
    return edges, tree.abstractions(edges, results.rounds).set_index("variant")


def test_an_edge_is_right_when_its_two_ends_keep_different_rounds():
    edges, _ = edges_of(
        lambda label, problem, n: n in {TOY: (1, 2), "toy/child": (3,)}.get(label, ())
    )
    child = edges.set_index("variant").loc["child", ["ratio_low", "ratio", "ratio_high"]]
    assert child.tolist() == pytest.approx([1, 1, 1])


def test_a_disturbed_parent_keeps_a_case_out_of_its_childs_edge():
    both = ("echo", "detect")
    _, means = edges_of(lambda label, problem, _: (label, problem) == (TOY, "echo"), problems=both)
    found = means.loc["child", ["ratio", "cases", "disturbed_cases"]]
    assert found.tolist() == pytest.approx([1, 1, 1])


def test_a_case_with_few_rounds_is_not_made_surer_by_the_rounds_of_another():
    logs = {"short": [-0.1, 0.1], "long": [0] * 5}
    terms = pd.DataFrame(
        {"group": 0, "job": "job", "case": case, "round": number, "log": log}
        for case, own in logs.items()
        for number, log in enumerate(own)
    )
    assert estimate(terms, ["group"])["error"][0] == pytest.approx(0.1 / 2)
    alone = as_ratios(estimate(terms.query("case == 'short'"), ["group"])).iloc[0]
    assert alone.tolist() == pytest.approx(geometric_interval([math.exp(-0.1), math.exp(0.1)]))


@pytest.mark.parametrize(
    ("disturbed", "labels", "cases"),
    [("a1", "abc", "234"), ("a1 a2 a3", "bc", "1234"), ("a1 a2 a3 b1 b2 b3 c1 c2 c3", "abc", "4")],
)
def test_a_mean_is_over_one_set_of_quiet_cases(disturbed, labels, cases):
    rows = pd.DataFrame(
        {"label": label, "problem": "p", "case_id": case, "disturbed": label + case in disturbed}
        for label in "abc"
        for case in "1234"
    )
    kept = views.comparable(rows)
    assert list(kept["label"] + kept["case_id"]) == [a + b for a in labels for b in cases]


@pytest.mark.parametrize(("load", "is_named"), [(0.24, False), (0.25, True)])
def test_other_load_is_named_from_a_quarter_of_a_core(load, is_named):
    run, records = study(lambda *_: False)
    loaded = {path: each.model_copy(update={"other_load": load}) for path, each in records.items()}
    notes = disturbance.other_load(tables((run, loaded)).study, loaded)
    assert (
        notes
        == ["Other programs used 0.25 cores' worth of CPU time in 10 of 10 timed jobs."] * is_named
    )


@pytest.mark.parametrize(("slow", "tally"), [(("echo",), "2 of 4"), (("echo", "detect"), "4 of 4")])
def test_a_disturbed_study_is_published_with_marks_and_no_disturbed_headline(tmp_path, slow, tally):
    def is_slow(label, problem, _):
        return problem in slow

    folder = stored(tmp_path, study(is_slow, problems=("echo", "detect")))
    publish(folder)
    page, printed = (folder / "report.html").read_text(), summarise(folder)
    paper = " ".join(each.extract_text() for each in PdfReader(folder / "paper.pdf").pages)
    assert not unfilled(paper.replace("\N{SOFT HYPHEN}", "-"))
    for text in page, printed, " ".join(paper.split()):
        assert f"{tally} timed cases" in text
        assert "Stop other programs" in text
    assert ("toy/array takes 3.00" in page) == (len(slow) == 1)
    assert ("because none has a quiet time" in page) == (len(slow) == 2)
    assert read_table(folder / "measurements.csv")["disturbed"].sum() == 2 * len(slow)
    assert Results(folder).abstractions["cases"].sum() == 2 - len(slow)


@pytest.mark.parametrize(
    ("quiet", "device", "told"),
    [
        ({"loop": 1.3 * QUIET}, "chip", True),
        ({"loop": 1.1 * QUIET}, "chip", False),
        ({"loop": 1.3 * QUIET}, "another chip", False),
        ({"another python": 1.3 * QUIET}, "chip", False),
        ({}, "chip", False),
    ],
)
def test_a_shard_that_was_slow_from_start_to_end_is_named(tmp_path, quiet, device, told):
    run, records = study(lambda *_: False, problems=("detect",), run_id="late", device=device)
    slow = run, {path: each.model_copy(update={"quiet": quiet}) for path, each in records.items()}
    fast = study(lambda *_: False)
    for shard in slow, fast:
        stored(tmp_path, shard)
    Study(runs=[slow[0], fast[0]]).write(tmp_path)
    notes = Results(tmp_path).notes
    assert ["the shard with detect took 30% longer" in note for note in notes] == [True] * told


def test_a_check_of_the_method_keeps_its_disturbed_cases(tmp_path):
    twins = {"toy/first": {}, "toy/second": {"parent": "toy/first", "controlled": True}}
    problems = [f"p{number}" for number in range(5)]
    made = study(lambda *case: case[:2] == ("toy/second", "p0"), twins, problems=problems)
    stored(tmp_path / "validation" / "twin", made)
    apart, _ = Results(stored(tmp_path, made)).validation.itertuples()
    assert (apart.found, apart.passed, apart.disturbed_share) == ("80.0% (4 of 5)", False, 0.2)
