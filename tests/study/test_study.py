"""Whole studies through Snakemake, with toy frameworks beside the real baseline."""

import itertools
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from support import (
    TOY_MANIFEST,
    copy_of_study,
    refused,
    run,
    sarbench,
    snakemake,
    succeeded,
    tiny_config,
    toy,
)

from sarbench.analysis.csv_files import read_table
from sarbench.analysis.publication import write_tables
from sarbench.analysis.results import Results
from sarbench.analysis.tables.summary import summary
from sarbench.records.record import Record
from sarbench.records.study import Study

TROUBLES = {
    "wrong": {"functions": "def calibrate(*inputs): return honest_calibrate(*inputs) + 1"},
    "crashes": {"functions": "def calibrate(*inputs): import os; os.abort()"},
    "hangs": {"functions": "def calibrate(*inputs): import time; time.sleep(1000)"},
    "missing": {"manifest": TOY_MANIFEST.replace("requires = []", 'requires = ["not_a_module"]')},
    "lazy": {
        "functions": "def calibrate(*inputs): return lambda: honest_calibrate(*inputs)",
        "runtime": """
            import time
            def download(array):
                return time.sleep(0.05) or array() if callable(array) else array.copy()
        """,
    },
    "compiles": {
        "functions": """
            import functools, time
            compile_once = functools.cache(lambda: time.sleep(1))
            def calibrate(*inputs): return compile_once() or honest_calibrate(*inputs)
        """
    },
    "<b>$x": {},
    "=1+1": {"functions": "del calibrate"},
}


def stamps(out):
    return {path: path.stat().st_mtime_ns for path in out.glob("records/*/*/*.gz")}


def table_of(out):
    return read_table(out / "measurements.csv")


@pytest.fixture(scope="module")
def troubled(tmp_path_factory):
    root = tmp_path_factory.mktemp("a folder with spaces é")
    for name, parts in TROUBLES.items():
        toy(root / "mine", name, **parts)
    config = tiny_config(
        root / "config.json",
        sides=(32, 64),
        limits={"timeout_seconds": 10},
        implementations=root / "mine",
        frameworks=list(TROUBLES),
        modes="resident, end_to_end, cold",
    )
    return root / "out", succeeded(snakemake(config))


shares_the_study = pytest.mark.xdist_group("troubled")


@shares_the_study
def test_each_trouble_becomes_a_record_and_the_study_finishes(troubled):
    out, printed = troubled
    table = table_of(out)
    assert table.groupby("framework")["status"].agg(set).to_dict() == {
        "openmp": {"ok"},
        "wrong": {"wrong"},
        "crashes": {"crashed"},
        "hangs": {"timeout", "over_budget"},
        "missing": {"unavailable"},
        "lazy": {"wrong"},
        "compiles": {"ok"},
        "<b>$x": {"ok"},
        "=1+1": {"unsupported"},
    }
    ok = table["status"] == "ok"
    assert table[["seconds", "ratio"]].notna().eq(ok, axis=0).all(axis=None)
    assert (table["reason"] == "").eq(ok).all()
    for line in "wrong/array is wrong", "crashes/array is crashed", "hangs/array is timeout":
        assert f"FAILED: {line}" in printed
    assert "unavailable: missing: not_a_module is not installed" in printed


@shares_the_study
def test_a_slow_first_call_moves_cold_and_not_resident(troubled):
    rows = table_of(troubled[0]).query("framework == 'compiles'").groupby("mode")
    assert rows["first_call_seconds"].min()["cold"] >= 1
    assert rows["seconds"].max()["resident"] < 0.5


@shares_the_study
def test_timed_jobs_run_alone_and_after_the_checks(troubled):
    out = troubled[0]
    records = {path: Record.read(out / path) for path in Study.read(out).runs[0].record_paths}
    rounds = sorted((r for path, r in records.items() if "round-" in path), key=lambda r: r.started)
    checks = [record for path, record in records.items() if "round-" not in path]
    assert len(rounds) == 2 * len(checks) == 16
    assert max(record.finished for record in checks) < rounds[0].started
    assert all(a.finished < b.started for a, b in itertools.pairwise(rounds))


@shares_the_study
def test_names_stay_text(troubled):
    out = troubled[0]
    page = (out / "report.html").read_text()
    assert "&lt;b&gt;$x/array" in page
    assert "<b>$x" not in page
    assert ",'=1+1," in (out / "measurements.csv").read_text()


@shares_the_study
@pytest.mark.long
def test_shards_merge_and_redraw(troubled, tmp_path):
    first = troubled[0]
    succeeded(snakemake(tiny_config(tmp_path / "config.json", frameworks="numpy"), "records"))
    write_tables(Results(tmp_path / "out"))
    succeeded(sarbench("merge", first, tmp_path / "out", "--out", tmp_path / "both"))
    shards, merged = [table_of(first), table_of(tmp_path / "out")], table_of(tmp_path / "both")
    assert len(merged) == sum(map(len, shards))
    assert merged.query("framework == 'openmp'")["run_id"].nunique() == 2
    assert np.array_equal(
        merged["ratio"], [*shards[0]["ratio"], *shards[1]["ratio"]], equal_nan=True
    )
    assert "exists already" in refused(sarbench("merge", first, "--out", tmp_path / "both"))
    overwrite = snakemake(tiny_config(tmp_path / "config.json", out=tmp_path / "both"))
    assert overwrite.returncode != 0
    assert "holds merged results" in overwrite.stdout


@pytest.mark.long
def test_only_what_changed_is_measured_again(tmp_path):
    out, edited = tmp_path / "out", toy(tmp_path / "mine", "edited")
    config = tiny_config(
        tmp_path / "config.json", implementations=edited.parent, frameworks="numpy,edited"
    )
    succeeded(snakemake(config))
    before, table = stamps(out), table_of(out)
    assert "report.html" in succeeded(snakemake(config))
    assert stamps(out) == before

    shutil.rmtree(out / "work")
    with (edited / "array.py").open("a") as source:
        source.write("edited = True\n")
    succeeded(snakemake(config, "records"))
    write_tables(Results(out))
    added = stamps(out).items() - before.items()
    assert {path.parent.name.partition("-")[0] for path, _ in added} == {"edited"}
    kept = table["framework"] != "edited"
    assert table_of(out)[kept].equals(table[kept])

    succeeded(snakemake(tiny_config(config, frameworks="numpy")))
    assert set(table_of(out)["framework"]) == {"openmp", "numpy"}
    assert len(stamps(out)) == len(before) + len(added)


@pytest.mark.long
def test_a_further_round_is_added_to_a_finished_study_with_its_starts(tmp_path):
    config = tiny_config(tmp_path / "config.json", frameworks="openmp", modes="resident,cold")
    succeeded(snakemake(config, "records"))
    before, settings = stamps(tmp_path / "out"), json.loads(config.read_text())
    settings["presets"]["tiny"]["rounds"] = 3
    config.write_text(json.dumps(settings))
    succeeded(snakemake(config, "records"))
    added = stamps(tmp_path / "out").items() - before.items()
    assert [path.name for path, _ in added] == ["round-3.json.gz"]
    rounds = Results(tmp_path / "out").measurements.set_index("mode")["rounds"]
    assert rounds.to_dict() == {"resident": 3, "cold": 3}


@pytest.mark.long
def test_a_framework_is_measured_once_it_has_been_mended(tmp_path):
    driver = tmp_path / "driver"
    folder = toy(tmp_path / "mine", runtime=f"def open_device(device): open({str(driver)!r})")
    config = tiny_config(tmp_path / "config.json", implementations=folder.parent, frameworks="toy")
    succeeded(snakemake(config, "records"))
    lines = summary(Results(tmp_path / "out").measurements)
    assert "unavailable: toy: cannot start: FileNotFoundError" in "".join(lines)
    driver.touch()
    succeeded(snakemake(config, "records"))
    assert set(Results(tmp_path / "out").measurements["status"]) == {"ok"}


@pytest.mark.long
def test_a_wrong_baseline_fails_the_run(tmp_path):
    checkout = copy_of_study(tmp_path / "checkout")
    source = checkout / "implementations" / "openmp" / "plain.cpp"
    source.write_text(source.read_text().replace("std::log10", "std::log2"))
    result = snakemake(tiny_config(tmp_path / "config.json", frameworks="numpy"), cwd=checkout)
    assert result.returncode != 0
    assert "the baseline openmp/plain is wrong on calibrate" in result.stdout
    assert not list(tmp_path.glob("out/records/*/*/round-*"))
    assert not (tmp_path / "out" / "report.html").exists()


@pytest.mark.long
def test_slow_cases_are_not_launched_and_leaks_do_not_carry_over(tmp_path):
    log = tmp_path / "calls"
    leaky = f"""
        plans = []
        def prepare_calibrate(shapes):
            print(len(plans), file=open({str(log)!r}, "a"))
            plans.append(np.ones(1 << 26))
            return honest_calibrate
    """
    slow = """
        import time
        def calibrate(slc, gain):
            assert slc.size < 1e6, "launched"
            return time.sleep(slc.size * 1e-4) or honest_calibrate(slc, gain)
    """
    toy(tmp_path / "mine", "leaky", leaky)
    toy(tmp_path / "mine", "slow", slow)
    limits = {"call_seconds": 1, "retained_share": 1e-4}
    config = tiny_config(
        tmp_path / "config.json",
        (16, 32, 1024),
        limits,
        implementations=tmp_path / "mine",
        frameworks="leaky,slow",
    )
    succeeded(snakemake(config, "records"))
    statuses = Results(tmp_path / "out").measurements.groupby("framework")["status"].agg(list)
    assert statuses["slow"] == ["ok", "ok", "over_budget"]
    assert statuses["leaky"] == ["ok"] * 3
    assert log.read_text().split()[-6:] == ["0"] * 6  # three cases in each of two rounds


@pytest.mark.long
def test_two_versions_of_a_framework_stand_side_by_side(tmp_path):
    interpreters = {}
    for key, version in ("toy", "1.0"), ("toy@next", "2.0"):
        succeeded(run(sys.executable, "-m", "venv", "--without-pip", tmp_path / version))
        (packages,) = (tmp_path / version).glob("lib/python*/site-packages")
        for part in Path(np.__file__).parents[1].glob("numpy*"):
            (packages / part.name).symlink_to(part)
        (packages / "toylib.py").write_text(f"__version__ = {version!r}")
        interpreters[key] = tmp_path / version / "bin" / "python"
    folder = toy(
        tmp_path / "mine",
        runtime="""
            import toylib
            def describe(): return {"device": "CPU", "toylib": toylib.__version__}
        """,
        manifest=TOY_MANIFEST.replace("requires = []", 'requires = ["toylib"]'),
    )
    config = tiny_config(
        tmp_path / "config.json",
        implementations=folder.parent,
        frameworks=list(interpreters),
        interpreters=interpreters,
    )
    succeeded(snakemake(config, "records"))
    rows = Results(tmp_path / "out").measurements.set_index("framework")
    assert set(rows["status"]) == {"ok"}
    assert rows["versions"]["toy"].startswith("toylib 1.0")
    assert rows["versions"]["toy@next"].startswith("toylib 2.0")
