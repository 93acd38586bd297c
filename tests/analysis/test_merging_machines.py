"""Result folders from several machines make one report, in which no ratio mixes them."""

import pandas as pd
import pytest
from made_up import BASELINE, made_up, stored, tables

from sarbench.analysis.model.surroundings import start_ups
from sarbench.analysis.report.neighbours import with_neighbours
from sarbench.analysis.results import Results
from sarbench.analysis.tables import views
from sarbench.base.errors import UserError
from sarbench.cli.merge import command as merge
from sarbench.study.provenance import notes_on_merging, told_apart


def measured_on(host, device, baseline, ratio, label="toy/array"):
    def time(who, *_):
        return baseline * (1 if who == BASELINE else ratio)

    run, records = made_up({label: {}}, time, run_id=host, device=device)
    machine = run.machine.model_copy(update={"host": host})
    return run.model_copy(update={"machine": machine}), records


def shown(table):
    """The ratios that the report has for each device."""
    return {
        device: views.rivals(views.timed(views.on(table, device), "resident"))["ratio"].tolist()
        for device in views.devices(table)
    }


@pytest.mark.parametrize("second", ["other chip", "chip"])
def test_each_machine_keeps_its_own_ratios_in_one_report(tmp_path, second):
    shards = measured_on("a", "chip", 1, 2), measured_on("b", second, 10, 3)
    merge([stored(tmp_path / shard[0].run_id, shard) for shard in shards], tmp_path / "both")
    results = Results(tmp_path / "both")
    (first, ratios), (other, others) = shown(results.measurements).items()
    assert (first, ratios, others) == ("chip", [pytest.approx(2)], [pytest.approx(3)])
    assert other.startswith("chip (host " if second == "chip" else second)
    assert results.abstractions["ratio"].tolist() == pytest.approx([2, 3])
    assert f"On {other}" in (tmp_path / "both" / "report.html").read_text()


def test_hosts_that_divide_a_study_are_one_device_unless_they_are_asked_apart():
    shards = measured_on("a", "chip", 1, 2), measured_on("b", "chip", 10, 3, "other/array")
    runs = [run for run, _ in shards]
    assert told_apart(runs) == runs
    assert shown(tables(*shards).measurements) == {"chip": pytest.approx([2, 3])}
    assert "--apart separates them" in " ".join(notes_on_merging(runs))
    apart = told_apart(runs, always=True)
    assert len({run.machine.devices["cpu"].name for run in apart}) == 2
    assert told_apart(apart, always=True) == apart
    assert "--apart" not in " ".join(notes_on_merging(apart))


def test_a_cold_start_is_set_beside_the_warm_call_of_its_own_machine():
    times = [("a", "cold", 5), ("a", "resident", 1), ("b", "cold", 50), ("b", "resident", 10)]
    names = dict.fromkeys(["device", "framework", "variant", "problem", "case_id"], "same")
    phases = {f"{phase}_seconds": 0 for phase in ("import", "open", "prepare", "first_call")}
    cases = pd.DataFrame(times, columns=["run_id", "mode", "seconds"]).assign(**names, **phases)
    assert start_ups(cases)["start_up"].tolist() == [4, 40]


def test_shards_with_two_definitions_of_a_problem_are_refused(tmp_path):
    folders = [
        stored(tmp_path / name, made_up({}, lambda *_: 1, run_id=name, revisions={"echo": number}))
        for name, number in (("old", 1), ("new", 2))
    ]
    with pytest.raises(UserError, match=r"old and .*new measured different definitions of echo"):
        merge(folders, tmp_path / "both")
    assert not (tmp_path / "both").exists()


def test_portability_leaves_out_a_neighbours_other_definition(tmp_path):
    for name, number in ("old", 1), ("new", 2):
        keys = {"run_id": name, "device": name, "revisions": {"echo": number}}
        made = made_up({}, lambda *_: 1, problems=("echo", "detect"), **keys)
        stored(tmp_path / "reference" / name, made)
    table = with_neighbours(Results(tmp_path / "reference/old"))
    assert table.groupby("device")["problem"].agg(set).to_dict() == {
        "old": {"echo", "detect"},
        "new": {"detect"},
    }


def test_portability_leaves_out_the_problems_that_only_a_neighbour_has(tmp_path):
    for name, problems in ("own", ("echo",)), ("other", ("echo", "beamform")):
        made = made_up({}, lambda *_: 1, problems=problems, run_id=name, device=name)
        stored(tmp_path / "reference" / name, made)
    table = with_neighbours(Results(tmp_path / "reference/own"))
    assert set(zip(table["device"], table["problem"], strict=True)) == {
        ("own", "echo"),
        ("other", "echo"),
    }


def two_shards(tmp_path):
    return [
        stored(tmp_path / name, made_up({}, lambda *_: 1, problems=(name,), run_id=name))
        for name in ("echo", "detect")
    ]


def test_the_merged_folder_has_every_shards_caveats_once(tmp_path):
    first, second = two_shards(tmp_path)
    (first / "caveats.txt").write_text("A shared host.\n\nBuilt at -O0.\n")
    (second / "caveats.txt").write_bytes(b"\xef\xbb\xbfA shared\r\nhost.\r\n \r\nNo fan.")
    merge([first, second], tmp_path / "both")
    assert Results(tmp_path / "both").caveats == ["A shared host.", "Built at -O0.", "No fan."]
    assert "No fan." in (tmp_path / "both/report.html").read_text()


def test_each_test_of_the_method_comes_from_the_first_shard_that_has_it(tmp_path):
    first, second = two_shards(tmp_path)
    for shard, name in (first, "twin"), (second, "twin"), (second, "mixes"):
        stored(shard / "validation" / name, made_up({}, lambda *_: 1, run_id=shard.name))
    merge([first, second], tmp_path / "both")
    studies = map(Results(tmp_path / "both").method_study, ["twin", "mixes"])
    assert [each.study.runs[0].run_id for each in studies] == ["echo", "detect"]
