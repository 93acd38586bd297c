"""Probe the machine and plan the study, before any rule is read."""

import sys

from sarbench.config import load_config
from sarbench.files import source_files
from sarbench.opening import open_study
from sarbench.paths import LAUNCHER, PACKAGE, STUDY
from sarbench.plan import Plan
from sarbench.refusing import refusing
from sarbench.schedule import CHECKS_AT_ONCE, READY, Schedule
from sarbench.slurm import resources

JOB = [sys.executable, "-P", str(LAUNCHER), "sarbench.jobs"]

with refusing():
    if workflow.remote_exec:  # one job of a study, on a cluster's node
        plan = Plan.read(load_config(config).out)
    else:
        plan, lock = open_study(load_config(config))
for note in plan.notes:
    print(f"sarbench: {note}", file=sys.stderr)
schedule = Schedule(plan)
# What each kind of job asks of Slurm. Elsewhere these are empty.
ON_CPU, ON_GPU, ALONE = resources(plan, gpus=False), resources(plan), resources(plan, timed=True)
