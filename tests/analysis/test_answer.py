"""Each sentence on the report's first screen says what the measurements say, and nothing else."""

import re
from functools import cache

import numpy as np
import pytest
from made_up import BASELINE, gated, made_up, stored

from sarbench.analysis import wording
from sarbench.analysis.report import answer
from sarbench.analysis.results import Results
from sarbench.analysis.tables import views
from sarbench.base.paths import STUDY

X = wording.TIMES
LABEL = re.compile(r"\w+/\w+")
PYTHON, WITH_C, NATIVE = {"t/a.py": "x = 1"}, {"t/b.py": 'K = "y = x;"'}, {"t/a.cpp": "int x;"}


def on_first_device(results, name):
    return views.on(getattr(results, name), views.devices(results.measurements)[0])


def said(results):
    tables = (on_first_device(results, name) for name in ("scores", "steps", "variants"))
    found = answer.sentences(*tables, views.baseline(on_first_device(results, "measurements")))
    return [sentence.replace("\N{NO-BREAK SPACE}", " ") for sentence in found]


def study(folder, variants, lacks=(), is_slow=None, **options):
    """Each variant has its ratio, its style, its files and further settings."""

    def time(label, problem, _, number):
        if (label, problem) in lacks:
            return "unsupported"
        return 1 if label == BASELINE else variants[label][0] * (1 + (number - 3) / 1000)

    settings = {
        label: {"style": style, "files": files} | dict(*more)
        for label, (_, style, files, *more) in variants.items()
    }
    made = made_up(settings, time, "abcd", **{"sizes": (1, 2, 3)} | options)
    return Results(stored(folder, gated(made, is_slow) if is_slow else made))


def test_a_whole_study_has_four_sentences(tmp_path):
    variants = {
        "cpp/x": (0.5, "fused", NATIVE),
        "ours/x": (0.5, "array", PYTHON, {"prototype": True}),
        "py/eager": (8, "array", PYTHON),
        "py/jit": (4, "fused", PYTHON, {"parent": "py/eager", "adds": "fusion"}),
        "snip/x": (3, "fused", WITH_C),
        "one/x": (2, "kernel", PYTHON),
        "two/x": (2.02, "kernel", PYTHON),
    }

    def scale(label, size, mode):
        return 10 if mode == "cold" else 0.125 if (label, size) == ("py/jit", 1) else 1

    modes = "resident", "cold", "warm_start"
    assert said(study(tmp_path, variants, scale=scale, modes=modes)) == [
        "On large arrays, one/x and two/x tie as the fastest of the 5 Python variants compared, at "
        f"2.00{X} to 2.02{X} the time of base/plain; without kernels or C, py/jit is the fastest, "
        f"at 4.00{X}.",
        "On small arrays, py/jit is the fastest of the 5 Python variants compared, at "
        f"0.50{X} the time of base/plain.",
        f"Going from py/eager to py/jit, which adds fusion, makes calls 16.0{X} as fast on small "
        "arrays.",
        "From import to the first result in a new process, the Python variants compared need "
        "2.00 s to 8.00 s with filled disk caches, and 20.0 s to 80.0 s with empty disk caches, "
        "where py/eager is the slowest.",
    ]


def test_one_framework_is_not_called_the_fastest(tmp_path):
    assert said(study(tmp_path, {"one/x": (3, "native", NATIVE)}, sizes=(1,))) == [
        f"On repeated calls, one/x takes 3.00{X} the time of base/plain."
    ]


def test_a_partial_framework_wins_nothing_but_alone_it_is_measured(tmp_path):
    few, lacks = {"few/x": (1, "array", PYTHON)}, [("few/x", name) for name in "abc"]
    both = said(study(tmp_path / "both", few | {"one/x": (3, "array", PYTHON)}, lacks))
    assert both[0] == f"On large arrays, one/x takes 3.00{X} the time of base/plain."
    assert "few/x" not in " ".join(both)
    alone = said(study(tmp_path / "alone", few, lacks))
    assert alone[0] == f"On large arrays, few/x takes 1.00{X} the time of base/plain."


def test_a_step_on_some_problems_names_them(tmp_path):
    variants = {"t/x": (4, "kernel", PYTHON), "t/y": (1, "kernel", PYTHON, {"parent": "t/x"})}
    step = said(study(tmp_path, variants, [("t/y", "a"), ("t/y", "b"), ("t/y", "c")]))[-1]
    assert f"makes calls 4.00{X} as fast" in step and step.endswith(", for d.")


def test_a_sibling_of_a_baseline_that_is_not_hand_written_is_a_candidate(tmp_path):
    results = study(tmp_path, {"base/einsum": (0.5, "array", PYTHON)}, workload="own")
    assert said(results)[0].startswith(f"On large arrays, base/einsum takes 0.50{X}")


def test_a_noisy_variant_does_not_lead_those_whose_means_are_lower(tmp_path):
    def time(label, problem, _, number):
        steady = {BASELINE: 1, "one/x": 2, "two/x": 3}.get(label)
        return steady * (1 + (number - 3) / 1000) if steady else 5 * 3 ** (number - 3)

    kernels = {f"{name}/x": {"style": "kernel", "files": PYTHON} for name in ("one", "two", "wild")}
    results = Results(stored(tmp_path, made_up(kernels, time, "a", sizes=(1, 2, 3))))
    large = results.styles.query("regime == 'large' and style == 'kernel'").set_index("label")
    assert large.loc["wild/x", "ratio_low"] < large.loc["one/x", "ratio"]
    assert large["rank"].to_dict() == {"one/x": 1, "two/x": 2, "wild/x": 2}
    assert said(results)[0].startswith("On large arrays, one/x is the fastest of the 3 ")


def test_a_single_round_names_no_winner_and_no_gain(tmp_path):
    variants = {f"t/v{n}": (n, "array", PYTHON, {"parent": "t/v1"}) for n in (2, 3, 4, 5)}
    large, _ = said(study(tmp_path, {"t/v1": (9, "array", PYTHON)} | variants, rounds=1))
    assert "t/v2, t/v3 and 3 others tie as the fastest" in large


def test_nothing_is_said_of_disturbed_times_or_of_a_prototype_alone(tmp_path):
    one = {"one/x": (3, "array", PYTHON)}
    assert said(study(tmp_path / "a", one, is_slow=lambda label, *_: label != BASELINE)) == []
    assert said(study(tmp_path / "b", {"one/x": (*one["one/x"], {"prototype": True})})) == []


@cache
def reference(name):
    """The part that the first screen speaks of, which leaves out the dwarfs."""
    return Results(STUDY / "results/reference" / name).parts[0]


def from_the_rows(results, regime, column="ratio"):
    """Each Python framework variant's mean, from the plain rows of the problems that are stated."""
    scores = on_first_device(results, "scores").query("regime == @regime and complete")
    problems = scores["problems"].iloc[0].split(", ")
    rows = views.labelled(on_first_device(results, "measurements"))
    rows = rows.query("problem in @problems and not prototype")
    mode = "resident" if regime in ("small", "medium", "large") else regime
    rows = rows[(rows["mode"] == mode) & rows["sweep"].str.contains("size") & rows["ranks"].isna()]
    if end := {"small": "min", "large": "max"}.get(regime):
        rows = rows[rows["size"] == rows.groupby("problem")["size"].transform(end)]
    else:
        rows = rows[rows["sweep"].str.contains("intensity")]
    values = rows.query("status == 'ok' and not disturbed").groupby("label")[column]
    means = values.agg(lambda own: np.exp(np.log(own).mean()))[values.size() == len(problems)]
    return means[[next(iter(results.sources[label])).endswith(".py") for label in means.index]]


@pytest.mark.long
@pytest.mark.xdist_group("published")
@pytest.mark.parametrize("name", ["h200", "cpu"])
def test_the_reference_runs_sentences_follow_from_its_measurements(name):
    results = reference(name)
    large, small, step, start = said(results)
    for regime, sentence in ("large", large), ("small", small):
        means, (lead, _, simple) = from_the_rows(results, regime), sentence.partition(";")
        assert f"of the {len(means)} Python variants" in lead
        assert means.idxmin() in lead and wording.times(means.min()) in lead
        if simple:
            plain = results.variants.query("style in ('array', 'fused') and language == 'Python'")
            means = means[means.index.isin(plain["label"])]
            assert means.idxmin() in simple and wording.times(means.min()) in simple
    for clause in step.split(";"):
        means = from_the_rows(results, re.search(r"on (\w+) arrays", clause)[1])
        before, after = LABEL.findall(clause)
        assert wording.times(means[before] / means[after]) in clause
    seconds = from_the_rows(results, "cold", "seconds")
    span, _, slowest = start.partition(", where ")
    assert f"{' '.join(wording.span(seconds, wording.seconds).split())} with empty" in span
    assert seconds.idxmax() in slowest or not slowest
