"""The arithmetic of the tables, and that stored results still open."""

import shutil
from datetime import UTC, datetime

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import refused, sarbench, tiny_config

from sarbench.analysis.csv_files import TEXT_COLUMNS, read_table, write_table
from sarbench.analysis.intervals import geometric_interval
from sarbench.analysis.measurements import COLUMNS, measurements
from sarbench.analysis.publish import write_tables
from sarbench.analysis.results import Results
from sarbench.config import load_config
from sarbench.paths import STUDY
from sarbench.planning import make_plan
from sarbench.records import FORMAT, Outcome, Record, Study

STORED = sorted(path.parent for path in STUDY.glob("results/reference/*/study.json"))


def test_the_interval_is_students_on_the_logarithms():
    # Two rounds a factor of 4 apart: the standard error is ln 2, and t is 12.706.
    assert geometric_interval([1, 4]) == pytest.approx(
        (2, 2 / 2**12.7062, 2 * 2**12.7062), rel=1e-4
    )


def test_ratios_pair_each_round_with_the_baseline_of_its_own_job(tmp_path):
    run = make_plan(load_config({}, tiny_config(tmp_path / "c.json", frameworks="numpy"))).run
    (case,), now = run.cases["cpu"], datetime.now(UTC)
    # The machine is ten times slower in the second round, and in the baseline's own job.
    times = {
        "openmp": [{}, {"openmp/plain": [50]}, {"openmp/plain": [50]}],
        "numpy": [
            {},
            {"openmp/plain": [1, 1, 9], "numpy/array": [3]},
            {"openmp/plain": [10], "numpy/array": [30]},
        ],
    }
    records = {
        job.record(number): Record(
            started=now,
            finished=now,
            descriptions={},
            outcomes=[
                Outcome(variant=v, case=case, mode="resident", samples=s)
                for v, s in samples.items()
            ],
        )
        for job in run.jobs
        for number, samples in enumerate(times[job.framework])
    }
    table = measurements(Study(runs=[run]), records)
    assert " ".join(table.columns[:20]) == (
        "run_id device framework variant problem case_id size intensity mode "
        "status reason seconds ci_low ci_high ratio ser_db algorithm work flops bytes"
    )
    row = table.set_index("framework").loc["numpy"]
    assert list(row[["ratio", "ratio_low", "ratio_high"]]) == pytest.approx([3, 3, 3])
    assert row["seconds"] == pytest.approx(90**0.5)


@given(
    st.sampled_from(["=1+1", "'a", "-x", "@x", "NA", "007", ""])
    | st.text(st.characters(exclude_categories=["C"]))
)
def test_text_survives_the_csv(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("table") / "table.csv"
    write_table(pd.DataFrame([dict.fromkeys(TEXT_COLUMNS, text)], columns=COLUMNS), path)
    assert read_table(path)["framework"][0] == text
    assert not path.read_text().splitlines()[1].lstrip('"').startswith(("=", "+", "-", "@"))


@pytest.mark.xdist_group("redrawn")
@pytest.mark.parametrize(
    "folder",
    [pytest.param(f, id=f.name, marks=[pytest.mark.long] * (f.name == "cpu")) for f in STORED],
)
def test_stored_records_give_the_stored_table(redrawn, folder):
    copy = redrawn(folder.name).folder
    stored = read_table(folder / "measurements.csv")
    pd.testing.assert_frame_equal(
        read_table(copy / "measurements.csv")[stored.columns], stored, rtol=1e-4
    )
    page = (copy / "report.html").read_text()
    assert all(device in page for device in stored.query("status == 'ok'")["device"].unique())


@pytest.mark.parametrize("version", range(1, FORMAT))
def test_a_folder_of_each_earlier_format_opens_whole(tmp_path, version):
    """Each archive is part of a GPU run, with the table that its own sarbench wrote."""
    shutil.unpack_archive(
        STUDY / f"tests/recorded/format-{version}.tar.xz", tmp_path, filter="data"
    )
    stored = read_table(tmp_path / "measurements.csv").drop(columns="stale", errors="ignore")
    results = Results(tmp_path)
    assert results.study.format == version
    write_tables(results)
    pd.testing.assert_frame_equal(
        read_table(tmp_path / "measurements.csv")[stored.columns], stored, rtol=1e-4
    )
    assert (results.attribution["cause"] == "host").any() == (version > 1)


@pytest.mark.parametrize(
    ("index", "complaint"),
    [(None, "not a result folder"), ('{"format": 99}', "newer sarbench"), ('{"form', "damaged")],
)
def test_a_folder_that_cannot_be_read_says_why(tmp_path, index, complaint):
    if index:
        (tmp_path / "study.json").write_text(index)
    assert complaint in refused(sarbench("report", tmp_path))
