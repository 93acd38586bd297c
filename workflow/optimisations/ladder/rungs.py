"""Launch the kernels. Every variant runs this module, and differs only in its setting."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyopencl as cl

from sarbench.contract import Shape, Shapes

from . import runtime
from .runtime import Array
from .settings import Setting

LIGHT_SPEED = 299_792_458.0  # m/s
COMPLEX = np.dtype(np.complex64)


@dataclass(frozen=True)
class Sum:
    """A kernel that takes three arrays, its output, the two counts, and then `more`."""

    problem: str
    shape: Shape
    terms: int
    more: tuple[np.generic, ...] = ()

    @property
    def outputs(self) -> int:
        return math.prod(self.shape)

    @property
    def scalars(self) -> list[np.generic]:
        return [np.int32(self.outputs), np.int32(self.terms), *self.more]

    def build(self, setting: Setting | None = None) -> Callable[..., Array]:
        setting = setting or runtime.setting(self.problem, self.outputs, self.terms)
        queue, shape, scalars = runtime.queue, self.shape, self.scalars
        program = cl.Program(queue.context, setting.source(self.problem)).build()
        kernel = cl.Kernel(program, self.problem)
        for place, scalar in enumerate(scalars, start=4):
            kernel.set_arg(place, scalar)
        items = (setting.work_items(self.outputs, queue.device.max_compute_units),)
        group = (setting.group,)

        def launch(*inputs: Array) -> Array:
            output = runtime.empty(shape, COMPLEX)
            for place, array in enumerate((*inputs, output)):
                kernel.set_arg(place, array.buffer)
            cl.enqueue_nd_range_kernel(queue, kernel, items, group)
            return output

        return launch


def _echo(shapes: Shapes) -> Sum:
    return Sum("echo", shapes[0][:1], shapes[1][0])


def _backproject(shapes: Shapes, shape: Shape, spacing: float, dr: float, f_ref: float) -> Sum:
    pulses, bins = shapes[0]
    scales = map(np.float64, (spacing, 1 / dr, 2 * f_ref / LIGHT_SPEED))
    return Sum("backproject", shape, pulses, (np.int32(bins), np.int32(shape[1]), *scales))


SUMS: dict[str, Callable[..., Sum]] = {"echo": _echo, "backproject": _backproject}


def prepare_echo(shapes: Shapes) -> Callable[..., Array]:
    return _echo(shapes).build()


def prepare_backproject(shapes: Shapes, shape: Shape, **grid: float) -> Callable[..., Array]:
    return _backproject(shapes, shape, **grid).build()
