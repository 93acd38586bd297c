"""The paper of a stored GPU study, and of smaller, larger and stranger made-up ones."""

import math
import re

import pandas as pd
import pytest
from made_up import BASELINE, gated, made_up, stored, unfilled
from pypdf import PdfReader

from sarbench.analysis import wording
from sarbench.analysis.paper import write_paper
from sarbench.analysis.paper.causes import main_causes
from sarbench.analysis.results import Results
from sarbench.analysis.tables import views
from sarbench.analysis.tables.checks import CHECKS
from sarbench.base.errors import UserError
from sarbench.base.paths import STUDY
from sarbench.records.study import Study

pytestmark = pytest.mark.xdist_group("paper")

AWKWARD = "<b>x", "#x", "$x$", "*x*", "_x", "NA", "=1+1", "[x", "x\\", '"x'
STYLES = "array", "fused", "kernel", "binding"
SWEPT = {"problems": ("echo", "detect"), "sizes": (10, 100, 1000)}


def study(ratios, settings=None, **options):
    """A made-up study, in which each label takes so many times the baseline's time."""

    def time(label, _problem, _job, number):
        return 1e-3 if label == BASELINE else 1e-3 * ratios[label] * (1 + (number - 3) / 1000)

    variants = {label: (settings or {}).get(label, {}) for label in ratios if label != BASELINE}
    run, records = made_up(variants, time, **SWEPT | options)
    (device,) = run.machine.devices.values()
    run.machine.devices.setdefault("cpu", device.model_copy(update={"kind": "cpu", "name": "host"}))
    return run, records


def squeezed(text):
    """Without what the breaking of lines adds or takes away."""
    return re.sub(r"[\s\N{SOFT HYPHEN}-]", "", text)


class Paper:
    def __init__(self, results, target=None):
        target = target or results.folder
        write_paper(results, target)
        self.path = target / "paper.pdf"
        self.pdf = PdfReader(self.path)
        printed = "\n".join(page.extract_text() for page in self.pdf.pages)
        assert not unfilled(printed.replace("\N{SOFT HYPHEN}", "-"))
        self.text = squeezed(printed)
        self.verdicts = pd.read_csv(target / "verdicts.csv", keep_default_na=False)

    def __contains__(self, phrase):
        return squeezed(phrase) in self.text

    def has_across_pages(self, phrase):
        """A page's end may put its number and a table into the middle of a sentence."""
        whole = squeezed(phrase)
        cuts = range(len(whole))
        return any(whole[:cut] in self.text and whole[cut:] in self.text for cut in cuts)

    @property
    def main_text(self):
        return self.text.partition("References[1]")[0]

    @property
    def main_pages(self):
        """Up to the first appendix, which starts a page."""
        texts = (squeezed(page.extract_text()) for page in self.pdf.pages)
        return [text.startswith("AThetreeofvariants") for text in texts].index(True)

    def judged(self, role="pooled"):
        rows = self.verdicts[self.verdicts["role"] == role]
        return rows[rows["device"] == rows["device"].iloc[0]].set_index("finding")


@pytest.mark.parametrize("text", ["is nan\N{MULTIPLICATION SIGN} of", "nan%", "inf s", "by None."])
def test_a_missing_value_would_be_noticed(text):
    assert unfilled(text)


def test_a_gpu_study_gives_a_whole_paper_that_agrees_with_its_tables(tmp_path):
    results = Results(STUDY / "results/reference/h200")
    paper = Paper(results, tmp_path)
    assert 6 <= paper.main_pages <= 10
    assert paper.path.stat().st_size <= 600_000
    for phrase in "abstract alone", "problems here are our own", "model-written", "Side studies":
        assert phrase in paper
    for phrase in "synthetic-aperture radar", "Mean power over blocks", "Against it, the overhead":
        assert phrase in paper
    for cited in (
        "jax-ml/jax",
        "NVIDIA/cccl",
        "arrayfire/arrayfire",
        "ddemidov/vexcl",
        "NVIDIA/warp",
    ):
        assert cited in paper
    assert re.search(r"frameworksarrayfire,[^.]*vexclranthroughOpenCL", paper.text)
    assert "No GPU was measured" not in paper
    abstract = paper.text.partition("1Introduction")[0]
    assert all(squeezed(f"On {size} arrays, of about") in abstract for size in ("small", "large"))
    assert "is work on the host on small arrays and extra kernels on large arrays" in paper
    prototypes = results.variants.query("role == 'prototype'")["label"]
    assert len(prototypes)
    for label in prototypes:
        assert squeezed(label) not in paper.main_text
        assert label not in "".join(paper.verdicts["subject"] + paper.verdicts["variants"])
    for row in results.validation.query("not passed").itertuples():
        assert paper.has_across_pages(CHECKS[row.check].if_missed)
    styles = views.on(results.styles, "NVIDIA H200")
    for row in styles.query("regime == 'large' and complete").itertuples():
        if row.role == "framework":
            cell = rf"{wording.times(row.ratio)}±(\d+%|\?)\w*{wording.times(row.tuned_ratio)}"
            assert re.search(cell, paper.text)
    for role in "tutorial", "pooled", "best":
        assert list(paper.judged(role).index) == [1, 2, 3, 4, 5]
        for row in paper.judged(role).itertuples():
            assert f"{row.verdict} {wording.times(float(row.figure))}" in paper

    # Finding 4 again, straight from the measurements.
    table, judged = results.measurements.query("mode == 'resident'"), paper.judged().loc[4]
    keys = table["problem"] + "/" + table["case_id"]
    rows = views.labelled(table[keys.isin(judged["case_ids"].split())])
    rows = rows[rows["label"].isin(judged["variants"].split(", "))]
    small = rows["size"] == rows.groupby("problem")["size"].transform("min")
    means = views.geometric_means(rows.assign(small=small), ["small"])
    assert float(judged["figure"]) == pytest.approx(means[True] / means[False], rel=1e-4)


@pytest.mark.long
def test_a_cause_that_leads_at_both_sizes_is_named_once(tmp_path):
    results = Results(STUDY / "results/reference/h200")
    factors = results.parts[0].factors
    factors.loc[factors["cause"] == "host", ["log", "factor"]] = 3, math.exp(3)
    assert "is work on the host on small arrays and on large arrays." in Paper(results, tmp_path)


@pytest.mark.long
def test_twenty_frameworks_with_awkward_names_stay_text_within_ten_pages(tmp_path):
    names = [*AWKWARD, *(f"framework{number}" for number in range(10))]
    settings = {
        f"{name}/{style}": {"style": style, "headline": style == "array", "files": {"a.py": "x"}}
        | (
            {}
            if style == "array"
            else {"parent": f"{name}/array", "adds": name, "controlled": True}
        )
        for n, name in enumerate(names)
        for style in ("array", STYLES[1 + n % 3])
    }
    ratios = {label: 1 + number / 4 for number, label in enumerate(settings)}
    results = Results(stored(tmp_path, study(ratios, settings, kind="cuda")))
    table = results.measurements
    table["stale"] = table["framework"] == "#x"
    paper = Paper(results)
    assert paper.main_pages <= 10
    assert "We measure 20 frameworks" in paper
    for name in AWKWARD:
        assert squeezed(f"{name}/array") in paper.main_text
    assert "The records of 2 variants are older than the source" in paper
    assert "The source of #x/array and #x/kernel has changed" in paper


@pytest.mark.long
def test_shards_partial_variants_starts_and_a_second_device(tmp_path):
    ratios = {"base/tuned": 0.25, "toy/a": 2, "toy/b": 2, "toy/few": 0.5, "rival/a": 3}
    settings = {label: {"style": "kernel", "headline": "/a" in label} for label in ratios}
    modes = "resident", "queued", "end_to_end", "cold", "warm_start"

    def scale(label, size, _):
        return 1.5 if (label, size) in [("toy/a", 10), ("toy/b", 1000)] else 1

    def shard(problem, labels):
        options = {"problems": [problem], "run_id": problem, "modes": modes, "scale": scale}
        return study({label: ratios[label] for label in labels}, settings, kind="cuda", **options)

    whole = [label for label in ratios if label != "toy/few"]
    shards = shard("echo", ratios), shard("detect", whole), shard("compress", whole)
    runs, records = zip(*shards, study({"loops/a": 7}, device="other"), strict=True)
    stored(tmp_path, (runs[0], {path: each for own in records for path, each in own.items()}))
    Study(runs=list(runs)).write(tmp_path)
    results = Results(tmp_path)
    yardsticks = {"hand_written": {BASELINE: "plain code"}, "unbeaten": {"base/tuned": []}}
    results.workload = results.workload.model_copy(update=yardsticks)
    paper = Paper(results)
    assert "We measure 2 frameworks against plain code on 3 problems" in paper
    assert (
        "2.00\N{MULTIPLICATION SIGN} to 3.00\N{MULTIPLICATION SIGN} with a kernel language" in paper
    )
    assert "Against it, the overhead is from 8.00\N{MULTIPLICATION SIGN} (toy/a)" in paper
    assert "take 2.00\N{MULTIPLICATION SIGN} (toy/few, 1 problem) its time" in paper
    assert "baseline base/plain, the overhead on large arrays is 7.00" in paper


def test_verdicts_that_differ_between_the_tutorial_and_the_best_variants_are_told_apart(tmp_path):
    settings = {
        "toy/easy": {"style": "array"},
        "toy/graph": {"style": "array", "headline": False, "options": {"graph": True}}
        | {"parent": "toy/easy", "adds": "replay", "controlled": True},
        "ours/x": {"style": "array", "prototype": True},
    }

    def scale(label, size, _):
        return 4 if (label, size) == ("toy/easy", 10) else 1

    ratios = {"toy/easy": 2, "toy/graph": 2, "ours/x": 0.5}
    paper = Paper(Results(stored(tmp_path, study(ratios, settings, kind="cuda", scale=scale))))
    verdicts = [paper.judged(role).verdict[4] for role in ("tutorial", "pooled", "best")]
    assert verdicts == ["holds", "holds", "does not hold"]
    split = "holds for the tutorial and headline variants, but does not hold for the best variants"
    assert f"in array libraries {split}" in paper
    assert f"Finding 4 {split}" in paper
    assert "The best variants differ from the tutorial ones in toy/graph" in paper
    assert "We measure 1 framework against" in paper
    assert "On small arrays, toy/graph takes 2.00" in paper
    assert "largest consistent saving comes with replay, at 0.63" in paper
    assert "ours/x" not in paper.main_text


@pytest.mark.long
def test_one_untraced_framework_on_a_cpu_gives_an_honest_paper_and_always_the_same(tmp_path):
    results = Results(stored(tmp_path, study({"toy/only": 3})))
    paper = Paper(results)
    for phrase in "No GPU was measured", "holds no traces", "neither confirms nor refutes":
        assert phrase in paper
    for phrase in "timed no such edge", "is no evidence for it", "do not say whether the host":
        assert phrase in paper
    for phrase in "H100", "H200", "Where the time goes", "CUPTI", "tuned", "Side studies", "OpenCL":
        assert squeezed(phrase) not in paper.main_text
    assert set(paper.judged().verdict) == {"undecided"}

    assert not {"/CreationDate", "/ModDate", "/Author"} & set(paper.pdf.metadata)
    first = paper.path.read_bytes()
    write_paper(results, results.folder)
    assert paper.path.read_bytes() == first


def test_the_baseline_alone_compares_nothing_and_its_host_and_missed_check_are_said(tmp_path):
    run, records = study({})
    run = run.model_copy(update={"machine": run.machine.model_copy(update={"virtual": True})})
    results = Results(stored(tmp_path, (run, records)))
    (tmp_path / "caveats.txt").write_text("Built at -O0,\nwith #x.\n\n*Borrowed* $host.\n")
    check = {"check": "twin", "subject": "#x", "expected": "under 2%", "found": "7%"}
    results.validation = pd.DataFrame(
        [check | {"disturbed_share": 0.25, "passed": False, "device": "chip"}]
    )
    paper = Paper(results)
    for phrase in "it compares no framework", "leave undecided all five", "7%; 25% disturbed":
        assert phrase in paper
    assert f"Its limit is missed. {CHECKS['twin'].if_missed}" in paper
    assert f"puts in doubt {CHECKS['twin'].doubt}" in paper
    for phrase in "The host is a virtual machine", "Built at -O0, with #x.", "*Borrowed* $host.":
        assert phrase in paper


@pytest.mark.long
def test_what_the_gate_buys_is_taken_from_the_samples_that_it_rejected(tmp_path):
    made = gated(study({"toy/only": 3}), lambda label, problem, number: number == 1)
    paper = Paper(Results(stored(tmp_path, made)))
    assert "The gate rejected 20% of a case's samples".replace("'", "\u2019") in paper
    # One round of five takes twice as long: exp(2.776 * ln(2) / 5) is 1.47.
    assert "If every stored sample counted, those figures would be 47% and 47%" in paper
    assert "no evidence for it" not in paper


@pytest.mark.parametrize(("untraced", "named"), [(0.6, False), (-0.6, False), (0.1, True)])
def test_no_largest_cause_is_named_beside_a_larger_part_that_is_not_traced(untraced, named):
    logs = pd.Series({"transfer": 0.4, "not_traced": untraced}).rename_axis("cause")
    factors = logs.to_frame("log").assign(label="toy/one", factor=logs.map(math.exp))
    largest = main_causes(factors.reset_index())["largest"]
    assert [part["name"] for part in largest[:1]] == ["transfers"] * named


def test_a_folder_in_which_nothing_ran_is_refused(tmp_path):
    results = Results(stored(tmp_path, study({})))
    results.measurements = results.measurements.assign(status="unavailable")
    with pytest.raises(UserError, match="no measurement"):
        write_paper(results, results.folder)
