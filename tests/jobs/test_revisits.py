"""The order in which a round returns to its disturbed cases."""

from obedient import SIDES, obedient_study

from sarbench.jobs.check import check
from sarbench.jobs.prepare import store_datasets
from sarbench.jobs.quiet_host import QuietHost
from sarbench.jobs.round import REVISITS, Round
from sarbench.records.record import Record
from sarbench.study.config import load_config
from sarbench.study.planning import make_plan


def test_the_case_with_the_fewest_quiet_rounds_is_repeated_first(tmp_path, machine, monkeypatch):
    plan = make_plan(load_config({}, obedient_study(tmp_path, machine)))
    job, needy = plan.run.jobs[-1], 24
    store_datasets(plan, "cpu", "calibrate")
    check(plan, job, 1, awkward=False)
    Round(plan, job, 1).run()
    first = Record.read(plan.out / job.record(1))
    outcomes = [
        each if f"/{needy}x" in each.case else each.model_copy(update={"canaries": {"quiet": []}})
        for each in first.outcomes
    ]
    first.model_copy(update={"outcomes": outcomes}).write(plan.out / job.record(1))
    monkeypatch.setattr(QuietHost, "kept", lambda _, samples, seen: samples * ("quiet" in seen))
    monkeypatch.setattr(QuietHost, "patience", 60)
    (tmp_path / "prepared").write_text("")
    Round(plan, job, 2).run()
    repeated = list(map(int, (tmp_path / "prepared").read_text().split()))[len(SIDES) :]
    assert repeated[:REVISITS] == [needy] * REVISITS
    assert sorted(repeated) == sorted(SIDES * REVISITS)
