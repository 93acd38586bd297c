"""Probe the machine and plan the study, before any rule is read."""

import sys

from sarbench.study.config import load_config
from sarbench.base.files import source_files
from sarbench.study.result_folder import open_study
from sarbench.base.paths import LAUNCHER, PACKAGE, STUDY
from sarbench.study.plan import READY, Plan
from sarbench.base.exit_status import exit_on_error
from sarbench.study.schedule import Schedule
from sarbench.study.slurm import resources

JOB = [sys.executable, "-P", str(LAUNCHER), "sarbench.cli.job"]

with exit_on_error():
    if workflow.remote_exec:  # one job of a study, on a cluster's node
        plan = Plan.read(load_config(config).out)
    else:
        plan, lock = open_study(load_config(config))
for note in plan.notes:
    print(f"sarbench: {note}", file=sys.stderr)
schedule = Schedule(plan)
# What each kind of job asks of Slurm. Elsewhere these are empty.
ON_CPU, ON_GPU, ALONE = resources(plan, gpus=False), resources(plan), resources(plan, timed=True)
