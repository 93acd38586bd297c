"""The problems of the study, as the harness sees them."""

from sarbench.workloads.sar import PROBLEMS
from sarbench.workloads.sar.real import real_trials

__all__ = ["PROBLEMS", "real_trials"]
