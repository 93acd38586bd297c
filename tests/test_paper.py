"""The paper of a stored GPU study, and of smaller, larger and stranger studies cut from it."""

import re
from functools import cache
from types import SimpleNamespace

import pandas as pd
import pytest
from pypdf import PdfReader

from sarbench.analysis import views, wording
from sarbench.analysis.paper import write_paper
from sarbench.analysis.results import Results
from sarbench.errors import UserError
from sarbench.paths import STUDY

pytestmark = pytest.mark.xdist_group("paper")

TRACED = "attribution", "tracing", "distortion"
TABLES = (
    *("measurements", "rounds", "edges", "abstractions", "effort", *TRACED),
    *("ceilings", "model", "break_even", "validation", "ranks", "telescoping"),
)
AWKWARD = "<b>x", "#x", "$x$", "*x*", "_x", "NA", "=1+1", "[x", "x\\", '"x'
ON_A_CPU = pytest.mark.parametrize("results", ["cpu"], indirect=True)


@cache
def reference(name):
    return Results(STUDY / "results/reference" / name)


@pytest.fixture
def results(request, tmp_path):
    """A stored study's tables, for a test to edit."""
    stored = reference(getattr(request, "param", "h200"))
    tables = {name: getattr(stored, name) for name in TABLES}
    tables["measurements"] = stored.measurements.assign(stale=False)
    kept = {name: getattr(stored, name) for name in ("study", "records", "notes")}
    return SimpleNamespace(folder=tmp_path, ladder=None, **kept, **tables)


def keep(results, *frameworks):
    for name in TABLES:
        if "framework" in (table := getattr(results, name)):
            setattr(results, name, table[table["framework"].isin(frameworks)])


def clone(results, framework, names):
    """Enters a framework again under other names."""
    for name in TABLES:
        if "framework" in (table := getattr(results, name)):
            copies = [table[table["framework"] == framework].assign(framework=new) for new in names]
            setattr(results, name, pd.concat([table, *copies], ignore_index=True))
    results.study = results.study.model_copy(deep=True)
    for run in results.study.runs:
        for job in [job for job in run.jobs if job.framework == framework]:
            for new in names:
                variants = {new + k.removeprefix(framework): v for k, v in job.variants.items()}
                run.jobs.append(job.model_copy(update={"framework": new, "variants": variants}))


def squeezed(text):
    """Without what the breaking of lines adds or takes away."""
    return re.sub(r"[\s\N{SOFT HYPHEN}-]", "", text)


class Paper:
    def __init__(self, results):
        write_paper(results)
        self.path = results.folder / "paper.pdf"
        self.pdf = PdfReader(self.path)
        self.text = squeezed("".join(page.extract_text() for page in self.pdf.pages))
        self.verdicts = pd.read_csv(results.folder / "verdicts.csv", keep_default_na=False)

    def __contains__(self, phrase):
        return squeezed(phrase) in self.text

    def pooled(self):
        rows = self.verdicts[self.verdicts["role"] == "pooled"]
        return rows[rows["device"] == rows["device"].iloc[0]].set_index("finding")


def test_a_gpu_study_gives_a_whole_paper_that_agrees_with_its_tables(results):
    paper = Paper(results)
    assert 6 <= len(paper.pdf.pages) <= 10
    assert paper.path.stat().st_size <= 450_000
    for phrase in "Only its abstract", "problems here are our own", "model-written", "References":
        assert phrase in paper
    for phrase in "On large arrays, the frameworks take", "falls with size", "Intensity. On":
        assert phrase in paper
    for phrase in "No GPU was measured", "older than the source":
        assert phrase not in paper
    assert not re.search(r"\bnan\b|None|<NA>", paper.text)
    assert list(paper.pooled().index) == [1, 2, 3, 4, 5]
    for number, row in paper.pooled().iterrows():
        assert f"Finding {number} {row.verdict.replace('undecided', 'is undecided')}." in paper
        assert not row.figure or wording.times(float(row.figure)) in paper

    # Finding 4 again, straight from the measurements.
    table = results.measurements.query("mode == 'resident' and headline and device_kind == 'cuda'")
    keys = table["problem"] + "/" + table["case_id"]
    parts = paper.verdicts.query("finding == 4 and role == 'part' and device_kind == 'cuda'")
    rows = views.labelled(table[keys.isin(paper.pooled().case_ids[4].split())])
    rows = rows[rows["label"].isin(parts["subject"])]
    small = rows["size"] == rows.groupby("problem")["size"].transform("min")
    means = views.geometric_means(rows.assign(small=small), ["small"])
    assert float(paper.pooled().figure[4]) == pytest.approx(means[True] / means[False], rel=1e-4)


def test_many_variants_with_awkward_names_stay_text_within_ten_pages(results):
    clone(results, "arrayfire", AWKWARD)
    results.measurements["stale"] = results.measurements["framework"] == "#x"
    assert views.labelled(results.measurements)["label"].nunique() >= 35
    paper = Paper(results)
    assert len(paper.pdf.pages) <= 10
    for name in AWKWARD:
        assert f"{name}/lazy" in paper
    assert "The records of 2 variants are older than the source" in paper
    assert "The source of #x/lazy and #x/eager has changed" in paper
    assert "'=1+1/lazy" in set(paper.verdicts["subject"])


@pytest.mark.parametrize(
    ("factor", "verdict", "verb"),
    [(3, "holds", "support"), (1 / 3, "does not hold", "contradict")],
)
def test_the_conclusions_follow_the_times(results, factor, verdict, verb):
    keep(results, "cuda", "pycuda")
    bound = results.rounds["framework"] == "pycuda"
    results.rounds = results.rounds.assign(seconds=results.rounds["seconds"] * factor**bound)
    results.ceilings = results.ceilings[:0]
    paper = Paper(results)
    assert paper.pooled().verdict[3] == verdict
    assert f"Finding 3 {verdict}." in paper
    assert f"{verb} the claim of a higher cost through interpreted bindings" in paper


@ON_A_CPU
def test_one_untraced_framework_on_a_cpu_gives_an_honest_paper_and_always_the_same(results):
    keep(results, "openmp", "numpy")
    for name in *TRACED, "validation":
        setattr(results, name, getattr(results, name)[:0])
    paper = Paper(results)
    assert len(paper.pdf.pages) < 7
    for phrase in "No GPU was measured", "holds no traces", "neither confirms nor refutes":
        assert phrase in paper
    for phrase in "H100", "H200", "Where the time goes", "CUPTI":
        assert phrase not in paper
    assert set(paper.pooled().verdict[[3, 5]]) == {"undecided"}

    assert not {"/CreationDate", "/ModDate", "/Author"} & set(paper.pdf.metadata)
    first = paper.path.read_bytes()
    write_paper(results)
    assert paper.path.read_bytes() == first


@ON_A_CPU
def test_the_baseline_alone_compares_nothing_and_a_failed_check_is_said(results):
    keep(results, "openmp")
    check = {"check": "twin", "subject": "#x", "expected": "under 2%", "found": "7%"}
    results.validation = pd.DataFrame(
        [check | {"passed": False, "device": results.measurements["device"].iloc[0]}]
    )
    paper = Paper(results)
    assert "it compares no framework" in paper
    assert "leave undecided all five" in paper
    assert "Guidance" not in paper
    assert "Of 1 test, 1 failed" in paper


def test_a_folder_in_which_nothing_ran_is_refused(results):
    results.measurements = results.measurements.assign(status="unavailable")
    with pytest.raises(UserError, match="no measurement"):
        write_paper(results)
