"""The arithmetic of the tables, and that stored results still open."""

from datetime import UTC, datetime

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import refused, sarbench, tiny_config

from sarbench.analysis.csv_files import TEXT_COLUMNS, read_table, write_table
from sarbench.analysis.tables.intervals import geometric_interval
from sarbench.analysis.tables.measurements import COLUMNS, measurements
from sarbench.base.errors import UserError
from sarbench.base.paths import STUDY
from sarbench.cli import report
from sarbench.records.record import Outcome, Record
from sarbench.records.study import Study
from sarbench.study.config import load_config
from sarbench.study.planning import make_plan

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


@pytest.mark.long
@pytest.mark.xdist_group("redrawn")
@pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)
def test_the_stored_records_give_every_table_that_is_stored_with_them(redrawn, folder):
    copy = redrawn(folder.name).folder
    paths = sorted(folder.glob("*.csv*"))
    assert len(paths) == 20
    for path in paths:
        # Whether a record is stale depends on today's source, and not on the records.
        released = read_table(path).drop(columns="stale", errors="ignore")
        drawn = read_table(copy / path.name.removesuffix(".gz"))
        drawn = drawn[released.columns]
        pd.testing.assert_frame_equal(drawn, released, rtol=2e-3, atol=1e-9, obj=path.name)
    stored = read_table(folder / "measurements.csv")
    page = (copy / "report.html").read_text()
    assert all(device in page for device in stored.query("status == 'ok'")["device"].unique())


@pytest.mark.parametrize(
    ("index", "complaint"),
    [
        (None, "not a result folder"),
        ('{"format": 99}', "newer sarbench"),
        ('{"format": 2}', "never released"),
        ('{"form', "damaged"),
    ],
)
def test_a_folder_that_cannot_be_read_says_why(tmp_path, index, complaint):
    if index:
        (tmp_path / "study.json").write_text(index)
    with pytest.raises(UserError, match=complaint):
        report.command(tmp_path)


def test_the_command_says_that_in_one_line(tmp_path):
    assert "not a result folder" in refused(sarbench("report", tmp_path))


@pytest.mark.parametrize("column", ["reason", "found", "workload"])
def test_text_in_any_column_is_read_as_it_was_written(tmp_path, column):
    texts = ["-5.9 µs", "=1+1", "'quoted", "plain"]
    write_table(pd.DataFrame({column: texts, "seconds": -1.5}), tmp_path / "table.csv")
    assert read_table(tmp_path / "table.csv").to_dict("list") == {
        column: texts,
        "seconds": [-1.5] * 4,
    }
