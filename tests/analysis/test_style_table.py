"""Each framework's best variant in each style: like sets of cases, intervals and ties."""

import numpy as np
import pandas as pd
import pytest
from made_up import BASELINE, gated, made_up, stored
from scipy import stats

from sarbench.analysis.results import Results
from sarbench.analysis.tables import styles, views
from sarbench.analysis.tables.overview import overview
from sarbench.analysis.tables.variants import HAND_WRITTEN, TUNED, language

PROBLEMS = "a", "b", "c", "d"
SIZES = 10, 100, 1000
JITTER = [None, 1.0, 1.02, 0.98, 1.01, 0.99]  # by round


def study(ratios, variants=None, lacks=(), **options):
    """`lacks` has the pairs of label and problem that are unsupported."""

    def time(label, problem, _, number):
        if (label, problem) in lacks:
            return "unsupported"
        return 1e-3 * (1 if label == BASELINE else ratios[label] * JITTER[number])

    variants = {label: {"style": "array"} | (variants or {}).get(label, {}) for label in ratios}
    return made_up(variants, time, PROBLEMS, sizes=SIZES, **options)


def best(tmp_path, made, regime="large"):
    table = Results(stored(tmp_path, made)).styles
    return table[table["regime"] == regime].set_index("label")


def test_the_best_variant_is_the_measured_one_in_each_regime_and_style(tmp_path):
    def scale(label, size, _):
        return 0.1 if (label, size) == ("toy/replay", 10) else 1

    ratios = {"toy/eager": 5, "toy/replay": 6, "toy/raw": 1.2}
    made = study(ratios, {"toy/raw": {"style": "binding"}}, scale=scale)
    assert set(best(tmp_path, made).index) == {BASELINE, "toy/eager", "toy/raw"}
    assert set(best(tmp_path, made, "small").index) == {BASELINE, "toy/replay", "toy/raw"}


@pytest.mark.parametrize(("framework", "has_medium"), [("toy", False), ("other", True)])
def test_medium_arrays_widen_the_first_screen_only_for_a_framework_with_no_other_size(
    tmp_path, framework, has_medium
):
    """The baseline's graph variant is a line of its own, and runs only at the anchor."""
    table = Results(stored(tmp_path, study({"toy/eager": 5}))).styles
    line = table.query("framework == 'toy' and regime == 'large'")
    unswept = line.assign(regime="medium", framework=framework, role=HAND_WRITTEN)
    shown = overview(pd.concat([table, unswept], ignore_index=True))
    assert ("medium" in shown.regimes) == has_medium


def test_the_interval_is_students_over_the_rounds(tmp_path):
    row = best(tmp_path, study({"toy/eager": 5})).loc["toy/eager"]
    logs = np.log(5 * np.array(JITTER[1:]))
    expected = np.exp(stats.t.interval(0.95, 4, logs.mean(), stats.sem(logs)))
    assert [row["ratio_low"], row["ratio_high"]] == pytest.approx(expected)
    assert row["seconds"] == pytest.approx(1e-3 * row["ratio"])


def test_overlapping_intervals_tie_and_a_single_round_orders_nothing(tmp_path):
    ratios = {"one/x": 2, "two/x": 2.02, "three/x": 3}
    table = best(tmp_path, study(ratios)).loc[list(ratios)]
    assert (list(table["rank"]), list(table["tied"])) == ([1, 1, 3], [True, True, False])
    assert list(best(tmp_path, study(ratios, rounds=1)).loc[list(ratios), "rank"]) == [1, 1, 1]


def test_a_difference_that_the_same_code_may_show_is_a_tie(tmp_path):
    ratios = {"one/x": 2, "two/x": 2.04, "three/x": 2.12}
    made = made_up({key: {} for key in ratios}, lambda label, *_: ratios.get(label, 1), sizes=SIZES)
    assert list(best(tmp_path, made).loc[list(ratios), "rank"]) == [1, 1, 3]


def test_steps_lead_from_the_tutorial_along_the_tree_to_each_clear_gain(tmp_path):
    ratios = {"t/raw": 1, "t/fused": 4, "t/array": 8, "t/unpooled": 16, "t/bridge": 8, "t/graph": 2}
    variants = {
        "t/raw": {"style": "binding"},
        "t/fused": {"style": "fused", "parent": "t/raw", "adds": "generation"},
        "t/array": {"parent": "t/fused", "adds": "eagerness"},
        "t/unpooled": {"parent": "t/array", "options": {"pool": False}},
        "t/bridge": {"parent": "t/array", "options": {"stream": True}, "adds": "a stream"},
        "t/graph": {"parent": "t/bridge", "options": {"graph": True}, "adds": "replay"},
        "t/wrapped": {"parent": "t/array"},
        "t/tuned": {"style": "kernel", "adds": "tuning"},
    }
    made = study({"t/wrapped": 9} | ratios | {"t/tuned": 0.5}, variants, [("t/tuned", "a")])
    steps = Results(stored(tmp_path, made)).steps.query("regime == 'large'")
    assert steps[["before", "after", "change", "cases"]].to_numpy().tolist() == [
        ["t/array", "t/fused", "gives up eagerness", 4],
        ["t/fused", "t/raw", "gives up generation", 4],
        ["t/array", "t/bridge", "adds a stream", 4],
        ["t/bridge", "t/graph", "adds replay", 4],
        ["t/array", "t/tuned", "is written anew, with tuning", 3],
    ]
    # The two sides share their rounds, and so their jitter cancels.
    assert list(steps["gain_low"]) == pytest.approx([2, 4, 1, 4, 16])


def test_memory_has_one_set_of_problems():
    had = {"all/x": "abc", "also/x": "abc", "few/x": "a"}
    rows = pd.DataFrame(
        {"resource": "peak_bytes", "label": label, "problem": name, "case_id": "", "ratio": 2.0}
        for label, names in had.items()
        for name in names
    )
    means = views.resource_means(rows).loc["peak_bytes"]
    assert means["problems"].to_dict() == {"all/x": 3, "also/x": 3}


def test_a_partial_variant_takes_no_case_from_the_rest_and_displaces_no_whole_one(tmp_path):
    ratios = {"one/x": 2, "one/tuned": 0.5, "two/x": 3, "few/x": 1}
    lacks = [(label, problem) for label in ("one/tuned", "few/x") for problem in "abc"]
    table = best(tmp_path, study(ratios, lacks=lacks))
    assert table["cases"].to_dict() == {BASELINE: 4, "one/x": 4, "two/x": 4, "few/x": 1}
    assert table["rank"].dropna().to_dict() == {"one/x": 1, "two/x": 2}
    assert not table.loc["few/x", "complete"]


def test_a_lone_partial_framework_is_compared_on_its_own_problems(tmp_path):
    table = best(tmp_path, study({"few/x": 2}, lacks=[("few/x", "a"), ("few/x", "b")]))
    assert set(table["problems"]) == {"c, d"} and table["complete"].all()


def test_a_disturbed_case_is_in_no_mean(tmp_path):
    made = gated(
        study({"one/x": 2, "two/x": 3}), lambda label, problem, _: label + problem == "one/xa"
    )
    table = best(tmp_path, made)
    assert set(table["problems"]) == {"b, c, d"}
    assert table.loc["one/x", "ratio"] == pytest.approx(2, rel=1e-3)


@pytest.mark.parametrize(("ratio", "chosen"), [(2, "one/replay"), (7.9, "one/x")])
def test_one_disturbed_case_does_not_hide_a_far_faster_variant(tmp_path, ratio, chosen):
    ratios = {"one/x": 8, "one/replay": ratio} | {f"other{n}/x": 3 for n in range(3)}
    made = gated(study(ratios), lambda label, problem, _: label + problem == "one/replaya")
    (row,) = best(tmp_path, made).query("framework == 'one'").itertuples()
    assert (row.Index, row.complete) == (chosen, chosen == "one/x")


def test_a_prototype_has_no_rank_and_no_say_in_the_cases(tmp_path):
    made = study({"ours/x": 1, "one/x": 2}, {"ours/x": {"prototype": True}}, [("ours/x", "a")])
    table = best(tmp_path, made)
    assert table["rank"].dropna().to_dict() == {"one/x": 1}
    assert table.loc["one/x", "cases"] == 4


def test_the_ratio_over_the_tuned_baseline_has_the_spread_of_both(tmp_path):
    results = Results(stored(tmp_path, study({"base/tuned": 0.5, "one/x": 2})))
    variants = results.variants.copy()
    variants.loc[variants["label"] == "base/tuned", "role"] = TUNED
    table = styles.scores(results.regime_rows, results.rounds, variants)
    row = table.set_index(["regime", "label"]).loc["large", "one/x"]
    assert row["tuned_ratio"] == pytest.approx(4)
    assert row["tuned_ratio_high"] / 4 > row["ratio_high"] / row["ratio"]


def test_a_pipeline_counts_only_if_its_steps_are_absent(tmp_path):
    table = Results(stored(tmp_path, study({"one/x": 2}))).measurements
    table.loc[table["problem"] == "d", "steps"] = "a b"
    assert set(views.counted_once(table)["problem"]) == {"a", "b", "c"}
    assert set(views.counted_once(table.query("problem > 'b'"))["problem"]) == {"c", "d"}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"t/a.py": '"""One; two."""\nx = 1'}, "Python"),
        ({"t/a.py": 'K = "y = x * x;"'}, "Python + C snippets"),
        ({"t/a.py": "", "c/kernels/k.cu": ""}, "Python + CUDA C"),
        ({"t/a.cu": "", "t/k.cu": ""}, "CUDA C++"),
        ({"t/a.cpp": "", "t/k.cl": ""}, "C++ + OpenCL C"),
    ],
)
def test_the_language_follows_from_the_source(files, expected):
    assert language(files) == expected
