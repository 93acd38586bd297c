"""Each problem's parameters, as its program takes them. Every variant has these functions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sarbench.contract import Shapes

from . import core
from .runtime import made

Function = Callable[..., Any]

LIGHT_SPEED = 299_792_458.0  # m/s


def prepare_calibrate(shapes: Shapes) -> Function:
    return made(core.Calibrate)().run


def prepare_multilook(shapes: Shapes, looks: tuple[int, int]) -> Function:
    return made(core.Multilook)(*looks).run


def prepare_coherence(shapes: Shapes, window: tuple[int, int]) -> Function:
    return made(core.Coherence)(window[0] // 2, window[1] // 2).run


def prepare_despeckle(shapes: Shapes, iterations: int) -> Function:
    return made(core.Despeckle)(iterations).run


def prepare_detect(shapes: Shapes, guard: int, training: int, factor: float) -> Function:
    return made(core.Detect)(guard, guard + training, np.float32(factor)).run


def prepare_compress(shapes: Shapes, bins: int) -> Function:
    return made(core.Compress)(bins).run


def prepare_echo(shapes: Shapes) -> Function:
    return made(core.Echo)().run


def prepare_backproject(
    shapes: Shapes, shape: tuple[int, int], spacing: float, dr: float, f_ref: float
) -> Function:
    return made(core.Backproject)(shape, spacing, 1 / dr, 2 * f_ref / LIGHT_SPEED).run
