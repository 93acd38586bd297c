"""What the README and the manual say of the reference run is what its records say."""

import re
from functools import cache

import pytest

from sarbench.analysis import views
from sarbench.analysis.choice import PHRASES, recommend
from sarbench.analysis.csv_files import read_table
from sarbench.analysis.results import Results
from sarbench.paths import STUDY

pytestmark = pytest.mark.xdist_group("published")

REFERENCE = STUDY / "results/reference"
MANUAL = "docs/reference-run.md"


@cache
def stored(name):
    return Results(REFERENCE / name)


def rows_of(page):
    """The rows of its tables, each with the folder that was last linked to."""
    text = (STUDY / page).read_text()
    for table in re.finditer(r"(^\|.*\n)+", text, re.MULTILINE):
        header, _, *rows = (
            [cell.strip().replace("`", "") for cell in line.split("|")]
            for line in table[0].splitlines()
        )
        *_, folder = None, *re.findall(r"results/reference/(\w+)", text[: table.start()])
        yield from ((folder, dict(zip(header, cells, strict=True))) for cells in rows)


def section(title):
    return (STUDY / MANUAL).read_text().split(f"## {title}\n")[1].split("\n## ")[0]


def quoted_ratios(page):
    for folder, row in rows_of(page):
        for work in PHRASES.keys() & row.keys():
            yield folder, row["Variant"], work, row[work]


def as_typed(number, typed):
    return f"{number:,.{len(typed.partition('.')[2])}f}"


@cache
def scores(name):
    device = views.devices(stored(name).measurements)[0]
    return recommend(stored(name), device).scores.set_index(["label", "work"])


@pytest.mark.parametrize("page", ["README.md", MANUAL])
def test_each_quoted_ratio_is_the_records(page):
    quoted = list(quoted_ratios(page))
    assert quoted
    for folder, label, work, typed in quoted:
        assert as_typed(scores(folder).loc[(label, work), "ratio"], typed) == typed, (label, work)


def test_the_manuals_tuned_figures_follow_from_the_stored_times(monkeypatch):
    monkeypatch.syspath_prepend(STUDY / "benchmarks")
    from tuned_targets import judged

    times = read_table(REFERENCE / "h200/tuned/tuned_times.csv")
    quoted = [row for _, row in rows_of(MANUAL) if "Measure" in row]
    for row, found in zip(quoted, judged(times, times.iloc[0]).itertuples(), strict=True):
        assert (row["Measure"], row["Target"]) == (
            found.measure,
            f"{found.bound} {found.target:,g}",
        )
        assert row["Found"] == as_typed(found.found, row["Found"])


def test_the_manuals_losses_are_the_guidelines():
    quoted = {
        row["Optimisation"].lower(): row for _, row in rows_of(MANUAL) if "Optimisation" in row
    }
    for line in read_table(REFERENCE / "h200/guideline.csv").itertuples():
        column = f"{line.problem}, {'GPU' if line.device_kind == 'cuda' else 'CPU'}"
        bold = "**" * (line.verdict in ("pays", "loses"))
        assert quoted[line.optimisation][column] == f"{bold}{line.loss:.2f}{bold}"


def test_the_readmes_reasons_are_the_traces():
    causes = scores("h200").loc["cupy/array", "cause"]
    named = causes[["Small arrays", "Large arrays", "First call"]]
    assert list(named) == ["host", "extra_kernels", "compilation"]


def test_the_manuals_figures_for_the_checks_are_the_records():
    share = r"\d+\.\d+%"
    found = set(re.findall(share, " ".join(stored("h200").validation["found"])))
    assert set() < set(re.findall(share, section("The tests of the method"))) <= found


@pytest.mark.parametrize(
    ("name", "title", "aims"),
    [("cpu", "On the CPU", set()), ("h200", "Woven programs and global arrays", {"70%", "90%"})],
)
def test_the_manuals_findings_are_the_reports(name, title, aims):
    figure = r"\d+%|\d\.\d\d\N{MULTIPLICATION SIGN}"
    page = (REFERENCE / name / "report.html").read_text()
    findings = " ".join(re.findall(r'<p class="finding">(.*?)</p>', page, re.DOTALL))
    found = set(re.findall(figure, " ".join([findings, *stored(name).validation["found"]])))
    assert set() < set(re.findall(figure, section(title))) - aims <= found


@pytest.mark.parametrize("name", ["cpu", "h200"])
def test_the_compressed_tables_are_the_records(name):
    for table in "attribution", "tracing":
        written = read_table(REFERENCE / name / f"{table}.csv.gz")
        total = getattr(stored(name), table)["seconds"].sum()
        assert written["seconds"].sum() == pytest.approx(total, rel=1e-3)


def test_each_link_in_the_docs_leads_to_a_file():
    for page in STUDY / "README.md", *STUDY.glob("docs/*.md"):
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)
