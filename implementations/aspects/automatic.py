"""The same core programs, with no aspects."""

from . import runtime
from .core import PROGRAMS
from .problems import *  # noqa: F403

runtime.declare(PROGRAMS)
