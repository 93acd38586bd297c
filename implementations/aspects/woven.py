"""The core programs, with three aspects woven in."""

from . import runtime
from .advice import granularity, memory, transfers
from .core import PROGRAMS
from .problems import *  # noqa: F403

runtime.declare(
    PROGRAMS, granularity=granularity.ASPECT, memory=memory.ASPECT, transfers=transfers.ASPECT
)
