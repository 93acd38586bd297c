"""A partitioned global address space over MPI ranks and their devices. See docs/pgas.md.

It knows nothing of sarbench or of SAR.
"""

from . import ranks
from .distribution import EVERYWHERE, TILED, Distribution
from .loops import forall
from .shared import Shared

__all__ = ["EVERYWHERE", "TILED", "Distribution", "Shared", "forall", "ranks"]
