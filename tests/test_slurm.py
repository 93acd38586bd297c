"""What jobs ask of Slurm. profiles/slurm/one-node.sh runs a study through a real one."""

import shutil
import sys

import pytest
from support import run

from sarbench import slurm
from sarbench.config import load_config
from sarbench.errors import UserError
from sarbench.paths import STUDY
from sarbench.plan import Node
from sarbench.planning import draft_plan


@pytest.fixture
def plan(tmp_path):
    keys = {"out": tmp_path, "preset": "smoke", "device": "cpu", "frameworks": "numpy"}
    plan = draft_plan(load_config(keys | {"slurm": {"partition": "gpu", "account": 7, "gpus": 2}}))
    return plan.model_copy(update={"node": Node(name="n1", memory_mb=8000)})


def test_a_timed_job_has_all_of_the_node_that_was_planned_on(plan):
    assert slurm.resources(plan, timed=True) == {
        "slurm_partition": "gpu",
        "slurm_account": "7",
        "slurm_extra": "--nodelist=n1 --exclusive",
        "gpu": 2,
        "cpus_per_task": plan.run.machine.cores,
        "mem_mb": 8000,
        "runtime": 60,
    }
    building = slurm.resources(plan, gpus=False)
    assert (building["slurm_extra"], "gpu" in building) == ("--nodelist=n1", False)
    assert slurm.resources(plan.model_copy(update={"node": None}), timed=True) == {}


def test_a_timed_job_refuses_another_node_or_a_part_of_its_own(plan, monkeypatch):
    monkeypatch.setenv(slurm.NODE_VARIABLE, "n1")
    slurm.require_planned_machine(plan)
    larger = plan.run.machine.model_copy(update={"cores": plan.run.machine.cores + 1})
    with pytest.raises(UserError, match="does not have all of n1"):
        slurm.require_planned_machine(
            plan.model_copy(update={"run": plan.run.model_copy(update={"machine": larger})})
        )
    monkeypatch.setenv(slurm.NODE_VARIABLE, "n2")
    with pytest.raises(UserError, match="does not have all of n1"):
        slurm.require_planned_machine(plan)


def test_with_no_slurm_the_study_says_so(tmp_path, monkeypatch):
    for tool in "bash", "which":  # for Snakemake and its plug-ins
        (tmp_path / tool).symlink_to(shutil.which(tool))
    monkeypatch.setenv("PATH", str(tmp_path))
    command = sys.executable, "-m", "snakemake", "--snakefile", "workflow/slurm.smk", "--cores", "1"
    result = run(*command, "--config", f"out={tmp_path}", cwd=STUDY)
    assert result.returncode
    assert "the Slurm profile needs srun, which was not found" in result.stdout
