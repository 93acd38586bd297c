"""A warm start finds what a framework saves only when its process exits."""

import json

import pytest
from obedient import obedient_study

from sarbench.jobs.check import check
from sarbench.jobs.prepare import store_datasets
from sarbench.jobs.round import Round
from sarbench.study.config import load_config
from sarbench.study.planning import make_plan

# As in Quadrants, it is the destructor of an object in a cycle that saves.
SAVES_AT_EXIT = """
import json, pathlib
kernels = pathlib.Path.home() / "kernels"
with open(pathlib.Path(__file__).parents[2] / "found", "a") as log:
    print(json.dumps(kernels.exists()), file=log)
class Program:
    def __del__(self, save=open, path=str(kernels)):
        save(path, "w").close()
program = Program()
program.itself = program
"""


def study(tmp_path, machine, mode):
    config = obedient_study(tmp_path, machine, (32,), modes=mode)
    with (tmp_path / "mine/toy/runtime.py").open("a") as source:
        source.write(SAVES_AT_EXIT)
    plan = make_plan(load_config({}, config))
    store_datasets(plan, "cpu", "calibrate")
    check(plan, plan.run.jobs[-1], 1, awkward=False)
    return plan, plan.run.jobs[-1]


def last_process_found_kernels(tmp_path):
    return json.loads((tmp_path / "found").read_text().split()[-1])


@pytest.mark.parametrize(("mode", "found"), [("warm_start", True), ("cold", False)])
def test_only_a_warm_start_finds_what_the_check_saved_at_exit(tmp_path, machine, mode, found):
    plan, job = study(tmp_path, machine, mode)
    Round(plan, job, 1).run()
    assert last_process_found_kernels(tmp_path) == found


def test_the_first_round_fills_a_cache_that_the_check_could_not(tmp_path, machine):
    plan, job = study(tmp_path, machine, "warm_start")
    (plan.workspace.cache(plan.variant(*job.variants, job)) / "kernels").unlink()
    for number in 1, 2:
        Round(plan, job, number).run()
    assert last_process_found_kernels(tmp_path)
