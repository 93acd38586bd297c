"""The maps of dwarfs, their place beside the main study, and the devices for a mix of them."""

from types import SimpleNamespace

import pandas as pd
import pytest
from made_up import made_up, unfilled
from pypdf import PdfReader
from typer.testing import CliRunner

from sarbench.analysis.advice.sources import Source
from sarbench.analysis.csv_files import write_table
from sarbench.analysis.model.dwarf_mixes import assigned, best_mixes, weights_in
from sarbench.analysis.publication import TABLES, publish
from sarbench.analysis.results import Results
from sarbench.analysis.side_study import side_study
from sarbench.analysis.tables.dwarf_maps import dwarf_maps
from sarbench.analysis.tables.dwarfs import by_device, dwarfs
from sarbench.analysis.tables.summary import summary
from sarbench.base.errors import UserError
from sarbench.cli.app import app
from sarbench.records.layout import REPORT_FILES
from sarbench.records.study import Study

DWARFS = {"echo": "n-body", "flood": "graph traversal", "codes": "branch and bound"}
STYLES = {"eager/a": "array", "other/a": "array", "lazy/a": "fused", "loops/a": "kernel"}
# Seconds on the GPU. The CPU takes 20 times as long on `echo` and `codes`, and half on `flood`.
TIMES = {
    "echo": {"eager/a": 3, "other/a": 2, "lazy/a": 1.5, "loops/a": 1.2},
    "flood": {"eager/a": 40, "other/a": "wrong", "lazy/a": "unsupported"},
    "codes": {"eager/a": 9, "other/a": 8, "lazy/a": "unsupported"},
}


def shard(workload, problems, kind):
    def time(label, problem, *_):
        seconds = TIMES[problem].get(label, 1)
        slower = {"cuda": 1, "cpu": 0.5 if problem == "flood" else 20}[kind]
        return seconds if isinstance(seconds, str) else 1e-3 * seconds * slower

    labels = [label for label in STYLES if label in TIMES[problems[0]] and kind == "cuda"]
    names = {"run_id": workload + kind, "device": kind, "kind": kind, "workload": workload}
    variants = {label: {"style": STYLES[label]} for label in labels}
    run, records = made_up(variants, time, problems, sizes=(10, 100), **names)
    host = run.machine.devices[kind].model_copy(update={"kind": "cpu", "name": "cpu"})
    run.machine.devices["cpu"] = host
    for key, case in run.cases[kind].items():
        run.cases[kind][key] = case.model_copy(update={"dwarf": DWARFS[case.problem]})
    for job in run.jobs:
        if entry := job.variants.get("lazy/a"):
            entry.manifest.unsupported["codes"] = "it cannot <b>backtrack</b> #set"
    solutions = {"solutions": workload if workload == "dwarfs" else None}
    return run.model_copy(
        update={"jobs": [j.model_copy(update=solutions) for j in run.jobs]}
    ), records


def folder_of(path, workloads):
    shards = [shard(*each, kind) for each in workloads.items() for kind in ("cuda", "cpu")]
    Study(runs=[run for run, _ in shards]).write(path)
    for name, record in (pair for _, records in shards for pair in records.items()):
        record.write(path / name)
    return Results(path)


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    workloads = {"sar": ["echo"], "dwarfs": ["flood", "codes"]}
    return folder_of(tmp_path_factory.mktemp("both"), workloads)


def test_the_dwarfs_leave_the_main_studys_means_as_they_were(both, tmp_path):
    alone = folder_of(tmp_path, {"sar": ["echo"]})
    pd.testing.assert_frame_equal(both.styles, alone.styles)
    assert set(both.measurements["problem"]) == set(DWARFS)
    with_dwarfs, without = (
        [line for line in summary(each.measurements) if ", over " in line] for each in (both, alone)
    )
    assert with_dwarfs == without != []


def test_a_folder_of_one_workload_has_no_side_study(tmp_path):
    assert side_study(folder_of(tmp_path, {"dwarfs": ["flood", "codes"]})) is None


def test_advice_knows_the_style_of_a_variant_that_only_the_side_study_ran(tmp_path):
    results = folder_of(tmp_path, {"dwarfs": ["flood"]})
    write_table(results.measurements, tmp_path / "measurements.csv")
    write_table(results.variants.query("label != 'eager/a'"), tmp_path / "variants.csv")
    source = Source(tmp_path, SimpleNamespace(name="flood"), ("cuda",))
    assert source.variants.set_index("label").loc["eager/a", "style"] == "array"


def test_the_maps_keep_what_cannot_be_written_apart_from_what_was_not(both):
    styles, devices = dwarf_maps(both.dwarfs)
    assert styles.columns == ["array", "fused", "kernel"]
    cells = {
        dwarf: [cell.text.split(" (")[0] for cell in row] for dwarf, row in styles.rows.items()
    }
    assert cells == {
        "n-body": ["2.00×", "1.50×", "1.20×"],  # noqa: RUF001
        "graph traversal": ["40.0×", "not written", "not written"],  # noqa: RUF001
        "branch and bound": ["8.00×", "cannot express it", "not written"],  # noqa: RUF001
    }
    assert "other/a on graph traversal: wrong. it broke." in styles.notes
    assert "on n-body to 40.0" in styles.findings[0]
    assert [row[0].text[:4] for row in devices.rows.values()] == ["20.0", "0.50", "20.0"]


@pytest.mark.long
def test_the_report_and_the_paper_print_the_maps(both):
    publish(both.folder)
    page = (both.folder / "report.html").read_text().partition('id="dwarfs"')[2]
    paper = " ".join(each.extract_text() for each in PdfReader(both.folder / "paper.pdf").pages)
    for text in page.partition("</section>")[0], paper:
        assert "Dwarf by style, on cuda" in text and "Dwarf by device" in text
        assert not unfilled(text)
        assert "Run dwarfscuda of sarbench 0 measured flood and codes on cuda" in " ".join(
            text.split()
        )
    assert "dwarfscpu" in (both.folder / "report.html").read_text().partition('id="method"')[2]
    assert "&lt;b&gt;backtrack" in page and "#set" in paper


def test_a_report_overwrites_no_table_that_it_has_not_declared():
    assert {f"{name}.csv" for name in TABLES} - set(REPORT_FILES) == {"validation.csv"}


def test_each_device_takes_the_dwarf_that_suits_it():
    speeds = pd.DataFrame({"cpu": [1, 1], "gpu": [10, 0.25]}, ["regular", "irregular"])
    weights = pd.Series([10 / 11, 1 / 11], speeds.index)
    pair = assigned(speeds, weights, {"cpu": 1, "gpu": 1})
    assert pair.speed_up == pytest.approx(11)
    assert pair.shares.to_numpy().ravel() == pytest.approx([0, 1, 1, 0], abs=1e-9)
    found = best_mixes(speeds, weights, {"cpu": 2, "gpu": 2})
    assert [each.counts for each in found[:2]] == [{"gpu": 1}, {"cpu": 1, "gpu": 1}]
    assert [found[0].speed_up, found[-1].speed_up] == pytest.approx([2.2, 22])
    assert assigned(speeds.where(speeds > 0.5), weights, {"gpu": 4}) is None


def test_a_mix_is_read_as_users_type_it(both):
    best = by_device(both.dwarfs)
    weights = weights_in(" Flood = 25%, n-body=50 ,echo=25,", best)
    assert weights.to_dict() == {"graph traversal": 0.25, "n-body": 0.75}
    for text, complaint in (
        ("flod=1", "'flood'"),
        ("flood=0", "above 0"),
        ("flood=1,echo", "'echo'"),
    ):
        with pytest.raises(UserError, match=complaint):
            weights_in(text, best)


def test_telescope_names_the_best_mix_of_each_size(both):
    arguments = "telescope", "echo=20,flood=1", "--gpus", "1", "--cpus", "1", "--results"
    lines = CliRunner().invoke(app, [*arguments, str(both.folder)]).output.splitlines()
    assert lines[0].startswith("Predictions, not measurements: 95% n-body and 4.8% graph")
    assert "~7.00" in lines[3] and "cuda" in lines[3]
    assert "~21.0" in lines[4] and "cpu: 100% of graph traversal" in lines[4]


@pytest.mark.parametrize(
    ("change", "has_rates"), [({"disturbed": True}, False), ({"ratio": float("nan")}, True)]
)
def test_a_study_with_no_usable_ratio_keeps_its_rows(both, change, has_rates):
    tables = both.measurements.assign(**change), both.rounds, both.variants, both.attribution
    table = dwarfs(both.study, *tables, both.model)
    assert table["label"].tolist() == both.dwarfs["label"].tolist()
    assert table["ratio"].isna().all()
    assert table["work_per_second"].notna().any() == has_rates
