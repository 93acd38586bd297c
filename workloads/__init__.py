"""The problems of the study, as the harness sees them."""

from sarbench.workloads.sar import PROBLEMS
from sarbench.workloads.sar.inputs import read_trial
from sarbench.workloads.sar.pictures import PICTURED, picture, showcase
from sarbench.workloads.sar.real import real_trials

__all__ = ["PICTURED", "PROBLEMS", "picture", "read_trial", "real_trials", "showcase"]
