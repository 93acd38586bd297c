"""Sequential Python to CUDA, OpenCL and C with OpenMP, through loopy. See docs/aspects.md.

It knows nothing of sarbench or of SAR.
"""

from .devices import Device, open_device
from .grids import Grid
from .outline import outline
from .parallelising import parallelise
from .refusal import RefusedError
from .weaving import kernel, sources, weave

__all__ = [
    "Device",
    "Grid",
    "RefusedError",
    "kernel",
    "open_device",
    "outline",
    "parallelise",
    "sources",
    "weave",
]
