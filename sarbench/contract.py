"""All that a framework's Python code may import from sarbench. See docs/frameworks.md."""

import os
from pathlib import Path
from typing import Literal

DeviceKind = Literal["cuda", "cpu"]
Shape = tuple[int, ...]
Shapes = tuple[Shape, ...]

KERNELS_VARIABLE = "SARBENCH_KERNELS"


def kernel_folder() -> Path:
    """The `kernels` folder of the framework that the manifest's `kernels` key names, or its own."""
    return Path(os.environ[KERNELS_VARIABLE])
