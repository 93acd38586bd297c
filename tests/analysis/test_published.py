"""What the README and the manual say of the reference run is what its records say."""

import re
from functools import cache
from itertools import combinations
from statistics import geometric_mean

import pandas as pd
import pytest

from sarbench.analysis import wording
from sarbench.analysis.attribution.largest import largest_cause
from sarbench.analysis.csv_files import read_table
from sarbench.analysis.results import Results
from sarbench.analysis.tables import views
from sarbench.analysis.tables.regimes import REGIMES
from sarbench.analysis.tables.styles import with_values
from sarbench.base.errors import UserError
from sarbench.base.paths import STUDY

pytestmark = pytest.mark.xdist_group("published")

REFERENCE, BENCHMARKS = STUDY / "results/reference", STUDY / "results/benchmarks"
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
    """On one line, and without the marks of code."""
    text = (STUDY / MANUAL).read_text().split(f"## {title}\n")[1].split("\n## ")[0]
    return " ".join(text.replace("`", "").split())


def quoted_means(page):
    """A column is named for a regime, and may be `over tuned`. An empty cell quotes nothing."""
    for folder, row in rows_of(page):
        for name, regime in REGIMES.items():
            for heading, column in (
                (regime.title, "value"),
                (f"{regime.title}, over tuned", "tuned_ratio"),
            ):
                if row.get(heading):
                    yield folder, row["Variant"], name, column, row[heading]


def as_typed(number, typed):
    return f"{number:,.{len(typed.partition('.')[2])}f}"


@cache
def scores(name):
    return with_values(stored(name).scores).set_index(["label", "regime"])


def test_each_quoted_mean_is_the_records():
    quoted = [*quoted_means("README.md"), *quoted_means(MANUAL)]
    assert quoted
    for folder, label, regime, column, cell in quoted:
        score, typed = scores(folder).loc[label, regime], cell.split()[0]
        assert as_typed(score[column], typed) == typed, (label, regime)
        if column == "value":
            assert (f"({score['cases']} of " in cell) != score["complete"], (label, regime)


def test_the_manuals_tuned_figures_follow_from_the_stored_times(monkeypatch):
    monkeypatch.syspath_prepend(STUDY / "benchmarks")
    from tuned_tables import judged, scene_table

    times = read_table(BENCHMARKS / "tuned_times.csv")
    quoted = [row for _, row in rows_of(MANUAL) if "Measure" in row]
    for row, found in zip(quoted, judged(times, times.iloc[0]).itertuples(), strict=True):
        assert (row["Measure"], row["Target"]) == (
            found.measure,
            f"{found.bound} {found.target:,g}",
        )
        assert row["Found"] == as_typed(found.found, row["Found"])
        assert row["Outcome"] == ("met" if found.met else "missed")
    columns = {"Gbp/s": "gbps", "dB": "ser_db", "Lead": "lead"}
    columns |= {"MatX, Gbp/s": "peer_gbps", "MatX, dB": "peer_ser_db"}
    scenes = [row for _, row in rows_of(MANUAL) if "Scene" in row]
    for row, (_, found) in zip(scenes, scene_table(times).iterrows(), strict=True):
        for heading, column in columns.items():
            assert row[heading] == as_typed(found[column], row[heading]), row["Scene"]


def test_the_manuals_counts_of_explained_scripts_are_the_tables(monkeypatch):
    monkeypatch.syspath_prepend(STUDY / "benchmarks")
    from explain_accuracy import summary

    quoted = [row for _, row in rows_of("docs/explain.md") if "Claim" in row]
    for name, column in (
        ("h200", "CuPy, PyTorch, JAX and Numba on an H200"),
        ("pocl", "PyOpenCL on PoCL"),
    ):
        claims = [f"{row['Claim']}: {row[column]}" for row in quoted if row[column]]
        assert claims == summary(pd.read_csv(BENCHMARKS / f"explain_{name}.csv"))


def test_the_manuals_twins_are_the_tables():
    twins = dict(list(read_table(BENCHMARKS / "twins.csv").groupby("framework")))
    for row in (row for _, row in rows_of("docs/method.md") if "Twin" in row):
        own = twins.pop(row["Twin"].replace("/", "@"))
        apart = (own["ratio"] - 1).abs()
        covering = (own["ratio_low"] <= 1) & (own["ratio_high"] >= 1)
        assert row["Cases under 3% apart"] == f"{(apart < 0.03).sum()} of {len(own)}"
        assert row["Furthest apart"] == f"{apart.max():.1%}"
        assert row["Intervals that cover 1"] == f"{covering.sum()} of {len(own)}"
        assert row["Disturbed cases"] == str(own["disturbed"].sum())
    assert not twins


def test_the_manuals_slow_spell_is_the_tables():
    cases = read_table(BENCHMARKS / "slow_spell.csv").query("device == 'NVIDIA H200'")
    cases = views.labelled(cases).query("label != 'cuda/plain'")
    is_native = cases["framework"].isin(["cuda", "thrust", "opencl", "vexcl", "arrayfire_cpp"])
    is_jax = cases["framework"].isin(["jax", "pallas"])
    columns = {
        "At a side of 256": "mode == 'resident' and size == 256**2",
        "At a side of 4096": "mode == 'resident' and size == 4096**2",
        "Of a cold start": "mode == 'cold'",
    }
    quoted = [row for _, row in rows_of("docs/method.md") if "Ratios of" in row]
    for row, own in zip(quoted, (is_native, is_jax, ~is_native & ~is_jax), strict=True):
        for heading, chosen in columns.items():
            factors = cases[own].query(chosen).eval("ratio_busy / ratio_quiet")
            assert row[heading] == f"{geometric_mean(factors):.2f}"


def test_the_manuals_agreement_of_three_studies_is_the_stored_comparison():
    cases = read_table(BENCHMARKS / "repeat.csv").query("scope == 'case'")
    key = ["device_kind", "framework", "variant", "problem", "case_id"]
    cases = cases.merge(read_table(BENCHMARKS / "repeat_third.csv"), on=key, validate="one_to_one")
    pairs = (cases[list(names)] for names in combinations(["ratio_a", "ratio_b", "ratio"], 2))
    apart = [ratios.max(axis=1) / ratios.min(axis=1) - 1 for ratios in pairs]
    on_gpu, is_native = cases["device_kind"] == "cuda", cases["framework"].isin(["cuda", "thrust"])
    quoted = [row for _, row in rows_of("docs/comparing.md") if "Ratios of" in row]
    groups = on_gpu & is_native, on_gpu & ~is_native, ~on_gpu
    for row, own in zip(quoted, groups, strict=True):
        assert row["Ratios"] == str(own.sum())
        for limit in 0.05, 0.1:
            counts = (str((pair[own] <= limit).sum()) for pair in apart)
            assert row[f"Within {limit:.0%}"] == ", ".join(counts)
    assert not cases[["disturbed_share", "disturbed"]].any(axis=None)


def test_the_manuals_remainders_of_those_studies_are_their_checks():
    checks = read_table(BENCHMARKS / "repeat_checks.csv").query("check in ('unexplained', 'noise')")
    quoted = [row for _, row in rows_of("docs/attribution.md") if "Share of" in row]
    studies = checks.groupby("run_id", sort=False)["found"]
    for place, (_, found) in zip(["First", "Second", "Third"], studies, strict=True):
        assert [row[f"{place} study"] for row in quoted] == percentages(" ".join(found))


def test_the_manuals_costs_of_a_call_are_the_tables():
    rows = [row for _, row in rows_of("docs/calling.md")]
    speed = read_table(BENCHMARKS / "apply_speed.csv")
    for line in speed.itertuples():
        (row,) = (row for row in rows if row.get("Scene") == line.scene)
        (cell,) = (text for heading, text in row.items() if heading.startswith(line.former))
        assert cell == f"{as_typed(line.seconds, cell.split()[0])} s ({line.ser_db:.0f} dB)"
    calls = read_table(BENCHMARKS / "apply_device_arrays.csv")
    presumes, states = calls["problem"].isin(["despeckle", "detect"]), calls["options"] == "samples"
    columns = {
        "despeckle and detect": presumes & ~states,
        "The same, with samples": presumes & states,
        "The other problems": ~presumes,
    }
    for name, arrays in ("CuPy", "cupy"), ("PyTorch", "torch"), ("JAX", "jax"):
        (row,) = (row for row in rows if row.get("Arrays") == name)
        for heading, chosen in columns.items():
            beyond = calls.loc[chosen & (calls["arrays"] == arrays), "beyond_ms"]
            ends = dict.fromkeys(f"{end:.2f}" for end in (beyond.min(), beyond.max()))
            assert row[heading] == " to ".join(ends), (name, heading)


def test_the_manuals_losses_are_the_guidelines():
    quoted = {
        row["Optimisation"].lower(): row for _, row in rows_of(MANUAL) if "Optimisation" in row
    }
    for line in read_table(REFERENCE / "h200/guideline.csv").itertuples():
        column = f"{line.problem}, {'GPU' if line.device_kind == 'cuda' else 'CPU'}"
        bold = "**" * (line.verdict in ("pays", "loses"))
        assert quoted[line.optimisation][column] == f"{bold}{line.loss:.2f}{bold}"


def largest_dwarfs():
    rows = stored("h200").measurements.query("workload == 'dwarfs' and device_kind == 'cuda'")
    rows = views.labelled(rows[rows["sweep"].str.contains("size")])
    return rows[rows["size"] == rows.groupby("problem")["size"].transform("max")]


def test_the_manuals_dwarfs_are_the_records():
    quoted = {row["Problem"]: row for _, row in rows_of(MANUAL) if "jax/eager" in row}
    for line in largest_dwarfs().itertuples():
        row = quoted[line.problem]
        if line.label == "cuda/plain":
            assert row["cuda/plain, µs"] == f"{line.seconds * 1e6:,.0f}"
        elif line.status == "ok":
            assert row[line.label] == ("disturbed" if line.disturbed else wording.ratio(line.ratio))
        else:
            assert not row[line.label]
    assert f"Nothing takes under {largest_dwarfs()['ratio'].min():.2f} of" in section("The dwarfs")
    assert len(quoted) == 9


def test_all_thirteen_dwarfs_are_ok_on_the_gpu_in_the_five_frameworks_that_have_them_all():
    rows = stored("h200").dwarfs.query("device_kind == 'cuda' and outcome == 'measured'")
    solved = rows.groupby(rows["label"].str.partition("/")[0])["dwarf"].nunique()
    assert (solved[["cuda", "opencl", "pyopencl", "cupy", "numba"]] == 13).all()


def test_the_readmes_reasons_are_the_traces():
    logs = stored("h200").factors.query("label == 'cupy/array'").set_index(["work", "cause"])["log"]
    named = (largest_cause(logs[work]) for work in ("Small arrays", "Large arrays"))
    assert list(named) == ["host", "extra_kernels"]
    raw, array = (scores("h200").loc[(f"cupy/{v}", "large"), "value"] for v in ("raw", "array"))
    readme = (STUDY / "README.md").read_text()
    assert f"{array:.2f} times as long as plain CUDA with array operations, and {raw:.2f}" in readme


def test_the_readmes_verdicts_are_the_papers():
    verdicts = read_table(REFERENCE / "h200/verdicts.csv").query("device_kind == 'cuda'")
    assert list(verdicts.query("role == 'tutorial'")["verdict"]) == ["holds"] * 5
    best = verdicts.query("role == 'best'").groupby("verdict")["finding"].agg(list)
    assert best.to_dict() == {"holds": [1, 3], "does not hold": [2, 4, 5]}


def test_the_manuals_shards_are_the_records():
    timed = stored("h200").measurements.query("device_kind == 'cuda' and status == 'ok'")
    found = {
        (str(own["rounds"].max()), f"{own['disturbed'].sum()} of {len(own):,}")
        for _, own in timed.groupby("run_id")
    }
    rows = (row for _, row in rows_of(MANUAL) if "Shard" in row)
    assert {(row["Rounds"], row["Disturbed cases on the GPU"]) for row in rows} == found


def percentages(text):
    return re.findall(r"[\d.]+%", text)


def test_each_row_of_the_manuals_checks_is_that_stored_check():
    checks = read_table(REFERENCE / "h200/validation.csv").query("device == 'NVIDIA H200'")

    def lines(check, subject=""):
        return checks[(checks["check"] == check) & checks["subject"].str.contains(subject)]

    def planted(framework):
        own = lines("planted", framework)
        errors = [percentages(found)[0] for found in own["found"]]
        return [max(errors, key=lambda error: float(error[:-1]))], own

    def figures(check, subject=""):
        own = lines(check, subject)
        return percentages(" ".join(own["found"])), own

    expected = [
        *map(planted, ["planted_cuda", "planted_opencl"]),
        *(
            figures(check, mode)
            for mode in ("resident", "end to end")
            for check in ("unexplained", "noise")
        ),
        figures("twin", "apart"),
        figures("twin", "cover 1"),
        figures("model", "median"),
        figures("model", "percentile"),
        *map(figures, ["edges", "tuned"]),
    ]
    quoted = [row for _, row in rows_of(MANUAL) if "Check" in row]
    for row, (found, own) in zip(quoted, expected, strict=True):
        assert percentages(row["Found"]) == found, row["Check"]
        assert row["Outcome"] == ("met" if own["passed"].all() else "missed"), row["Check"]


# A claim in the manual, and the report's sentence that it rests on. Each # is one figure.
AUTOMATIC = "aspects/automatic has # of the speed of {0}/plain and # of the speed of {0}/tuned"
WOVEN = AUTOMATIC.replace("automatic", "woven")
PGAS = "pgas/arrays has # of the speed of mpi_cuda/explicit (# to # by case)"
CLAIMS = {
    ("h200", "Woven programs and global arrays"): {
        "woven | # of cuda/plain's, and # of cuda/tuned's": WOVEN.format("cuda"),
        "automatic | # of cuda/plain's, and # of cuda/tuned's": AUTOMATIC.format("cuda"),
        "# of mpi_cuda's, and # to # by case": PGAS,
        "its transfer aspect, woven takes # as long": "# with no transfer aspect",
        "its memory aspect # as long": "# with no memory aspect",
        "its granularity aspect it takes #": "# with no granularity aspect",
        "# of mpi_cuda's tokens": "with # of its tokens",
        "at most # off": "% and at most #",
    },
    ("cpu", "On the CPU"): {
        "automatic has # of the speed of openmp/plain and # of": AUTOMATIC.format("openmp"),
        "woven has # and #": WOVEN.format("openmp"),
        "# of the speed of mpi_cuda on the largest cases, and # to # by case": PGAS,
        "within # on # of # cases": "within # on # of # cases",
        "at most # off": "% and at most #",
        "nothing has more than # of": "fastest rival: #",
        "has # to # on echo, and # on backproject": "is # to # on echo and # on backproject",
    },
}


def figures_in(text, sentence):
    """Those at the places of the signs, in the one part of the text that reads like this."""
    figure = r"(?<![\d.])(\d+(?:\.\d+)?[%\N{MULTIPLICATION SIGN}]?)"
    (found,) = re.findall(figure.join(map(re.escape, sentence.split("#"))), text)
    return found


@pytest.mark.parametrize(("name", "title"), CLAIMS)
def test_each_claim_of_the_manual_is_the_reports_on_the_same_subject(name, title):
    page = (REFERENCE / name / "report.html").read_text()
    findings = " ".join(re.findall(r'<p class="finding">(.*?)</p>', page, re.DOTALL))
    device = views.devices(stored(name).measurements)[0]
    checks = views.on(read_table(REFERENCE / name / "validation.csv"), device)
    (rival,) = checks.query("check == 'tuned'")["found"]
    report = f"{findings} fastest rival: {rival}"
    for claim, source in CLAIMS[name, title].items():
        assert figures_in(section(title), claim) == figures_in(report, source), claim


@pytest.mark.parametrize("name", ["cpu", "h200"])
def test_the_compressed_tables_are_the_records(name):
    for table in "attribution", "tracing":
        written = read_table(REFERENCE / name / f"{table}.csv.gz")
        total = getattr(stored(name), table)["seconds"].sum()
        assert written["seconds"].sum() == pytest.approx(total, rel=1e-3)


def test_the_manuals_plot_is_drawn(tmp_path, monkeypatch):
    (code,) = re.findall(r"```python\n(.*?)```", (STUDY / "docs/results.md").read_text(), re.DOTALL)
    (tmp_path / "results").symlink_to(STUDY / "results")
    monkeypatch.chdir(tmp_path)
    exec(code, names := {})
    assert max(len(line.get_xdata()) for line in names["axes"].lines) > 2
    assert (tmp_path / "coherence.png").stat().st_size > 1000


def test_a_folder_of_tables_alone_opens_and_says_what_it_lacks(tmp_path):
    for path in (REFERENCE / "h200").glob("*.csv*"):
        (tmp_path / path.name).symlink_to(path)
    installed = Results(str(tmp_path))
    for name in "measurements", "tracing":
        assert len(getattr(installed, name)) == len(getattr(stored("h200"), name))
    with pytest.raises(UserError, match=r"no records, and so only these tables: .*measurements"):
        _ = installed.rounds


def test_each_link_in_the_docs_leads_to_a_file():
    for page in STUDY / "README.md", *STUDY.glob("docs/*.md"):
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)
