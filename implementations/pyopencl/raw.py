"""The kernels of ../opencl, launched from Python with the same geometry."""

from collections.abc import Callable
from functools import cache

import numpy as np
import pyopencl as cl
from pyopencl.array import Array, empty_like

from sarbench.contract import Shapes, kernel_folder

from . import runtime
from .fft import plan_inverse_fft
from .runtime import empty

LIGHT_SPEED = 299_792_458.0  # m/s
GROUP, SUM_GROUPS, LIST_GROUP = 256, 1024, 1024
TILE = (32, 8)  # columns, rows
BUFFER, INT, LONG, FLOAT, DOUBLE = None, np.int32, np.int64, np.float32, np.float64

Function = Callable[..., Array]
Range = tuple[tuple[int, ...], tuple[int, ...]]  # work-items in all, and in one group


@cache
def _program(problem: str) -> cl.Program:
    source = (kernel_folder() / f"{problem}.cl").read_text()
    return cl.Program(runtime.queue.context, source).build()


@cache
def _kernel(name: str, *argument_types: type | None) -> cl.Kernel:
    """With its scalars' types declared, a kernel takes Python numbers, and launches faster."""
    kernel = cl.Kernel(_program(name.partition("_")[0]), name)
    kernel.set_scalar_arg_dtypes(argument_types)
    return kernel


def _groups(count: int, group: int) -> int:
    return -(-count // group)


def _line(count: int, group: int = GROUP) -> Range:
    return (_groups(count, group) * group,), (group,)


def _tiles(rows: int, columns: int) -> Range:
    return (_groups(columns, TILE[0]) * TILE[0], _groups(rows, TILE[1]) * TILE[1]), TILE


def prepare_calibrate(shapes: Shapes) -> Function:
    rows, columns = shapes[0]
    kernel = _kernel("calibrate", BUFFER, BUFFER, BUFFER, INT, INT)
    queue, tiles = runtime.queue, _tiles(rows, columns)

    def calibrate(slc: Array, gain: Array) -> Array:
        decibels = empty((rows, columns), np.float32)
        kernel(queue, *tiles, slc.data, gain.data, decibels.data, rows, columns)
        return decibels

    return calibrate


def prepare_multilook(shapes: Shapes, looks: tuple[int, int]) -> Function:
    slc_rows, slc_columns = shapes[0]
    rows, columns = slc_rows // looks[0], slc_columns // looks[1]
    kernel = _kernel("multilook", BUFFER, BUFFER, INT, INT, INT, INT, INT)
    queue, tiles = runtime.queue, _tiles(rows, columns)

    def multilook(slc: Array) -> Array:
        mean_power = empty((rows, columns), np.float32)
        kernel(queue, *tiles, slc.data, mean_power.data, rows, columns, slc_columns, *looks)
        return mean_power

    return multilook


def prepare_coherence(shapes: Shapes, window: tuple[int, int]) -> Function:
    rows, columns = shapes[0]
    along_rows = _kernel("coherence_along_rows", BUFFER, BUFFER, BUFFER, INT, INT, INT)
    along_columns = _kernel("coherence_along_columns", BUFFER, BUFFER, INT, INT, INT)
    queue, allocate, tiles = runtime.queue, runtime.pool, _tiles(rows, columns)

    def coherence(a: Array, b: Array) -> Array:
        sums = allocate(16 * rows * columns)
        result = empty((rows, columns), np.float32)
        along_rows(queue, *tiles, a.data, b.data, sums, rows, columns, window[1] // 2)
        along_columns(queue, *tiles, sums, result.data, rows, columns, window[0] // 2)
        return result

    return coherence


def prepare_despeckle(shapes: Shapes, iterations: int) -> Function:
    rows, columns = shapes[0]
    pixels = rows * columns
    sums = min(_groups(pixels, GROUP), SUM_GROUPS)
    sum_pixels = _kernel("despeckle_sum", BUFFER, BUFFER, LONG)
    find_mean = _kernel("despeckle_mean", BUFFER, BUFFER, INT, LONG)
    sum_deviations = _kernel("despeckle_deviations", BUFFER, BUFFER, BUFFER, LONG)
    find_level = _kernel("despeckle_level", BUFFER, BUFFER, BUFFER, INT, LONG)
    find_coefficient = _kernel("despeckle_coefficient", BUFFER, BUFFER, BUFFER, INT, INT)
    update = _kernel("despeckle_update", BUFFER, BUFFER, BUFFER, INT, INT)
    queue, allocate = runtime.queue, runtime.pool
    many_groups, one_group, tiles = _line(sums * GROUP), _line(GROUP), _tiles(rows, columns)

    def despeckle(image: Array) -> Array:
        partials, mean = allocate(8 * sums), allocate(8)
        level, coefficient = allocate(4), allocate(4 * pixels)
        for _ in range(iterations):
            now, updated = image.data, empty_like(image)
            sum_pixels(queue, *many_groups, now, partials, pixels)
            find_mean(queue, *one_group, partials, mean, sums, pixels)
            sum_deviations(queue, *many_groups, now, mean, partials, pixels)
            find_level(queue, *one_group, partials, mean, level, sums, pixels)
            find_coefficient(queue, *tiles, now, level, coefficient, rows, columns)
            update(queue, *tiles, now, coefficient, updated.data, rows, columns)
            image = updated
        return image

    return despeckle


def prepare_detect(shapes: Shapes, guard: int, training: int, factor: float) -> Function:
    rows, columns = shapes[0]
    pixels, reach = rows * columns, guard + training
    lists = _groups(pixels, LIST_GROUP)
    along_rows = _kernel("detect_along_rows", BUFFER, BUFFER, *[INT] * 4)
    along_columns = _kernel("detect_along_columns", BUFFER, BUFFER, BUFFER, *[INT] * 4, FLOAT)
    count = _kernel("detect_count", BUFFER, BUFFER, LONG)
    scan = _kernel("detect_scan", BUFFER, BUFFER, INT)
    write = _kernel("detect_write", BUFFER, BUFFER, BUFFER, LONG)
    queue, allocate, tiles = runtime.queue, runtime.pool, _tiles(rows, columns)
    many_groups, one_group = _line(pixels, LIST_GROUP), _line(LIST_GROUP, LIST_GROUP)

    def detect(image: Array) -> Array:
        sums, marks = allocate(8 * pixels), allocate(pixels)
        counts, starts = allocate(8 * lists), allocate(8 * (lists + 1))
        along_rows(queue, *tiles, image.data, sums, rows, columns, guard, reach)
        along_columns(queue, *tiles, image.data, sums, marks, rows, columns, guard, reach, factor)
        count(queue, *many_groups, marks, counts, pixels)
        scan(queue, *one_group, counts, starts, lists)
        total = np.empty(1, np.int64)
        cl.enqueue_copy(queue, total, starts, src_offset=8 * lists)
        indices = empty((total.item(),), np.int64)
        write(queue, *many_groups, marks, starts, indices.data, pixels)
        return indices

    return detect


def prepare_compress(shapes: Shapes, bins: int) -> Function:
    pulses, samples = shapes[0]
    pad = _kernel("compress_pad", BUFFER, BUFFER, INT, INT, INT)
    shift = _kernel("compress_shift", BUFFER, BUFFER, INT, INT)
    inverse_fft = plan_inverse_fft(pulses, bins)
    queue, line = runtime.queue, _line(pulses * bins)

    def compress(history: Array) -> Array:
        spectrum = empty((pulses, bins), np.complex64)
        profiles = empty_like(spectrum)
        pad(queue, *line, history.data, spectrum.data, pulses, samples, bins)
        inverse_fft(spectrum)
        shift(queue, *line, spectrum.data, profiles.data, pulses, bins)
        return profiles

    return compress


def prepare_echo(shapes: Shapes) -> Function:
    samples, scatterers = shapes[0][0], shapes[1][0]
    kernel = _kernel("echo", *[BUFFER] * 4, INT, INT)
    queue, line = runtime.queue, _line(samples)

    def echo(wavenumber: Array, position: Array, amplitude: Array) -> Array:
        history = empty((samples,), np.complex64)
        buffers = wavenumber.data, position.data, amplitude.data, history.data
        kernel(queue, *line, *buffers, samples, scatterers)
        return history

    return echo


def prepare_backproject(
    shapes: Shapes, shape: tuple[int, int], spacing: float, dr: float, f_ref: float
) -> Function:
    pulses, bins = shapes[0]
    bins_per_metre, turns_per_metre = 1 / dr, 2 * f_ref / LIGHT_SPEED
    kernel = _kernel("backproject", *[BUFFER] * 4, *[INT] * 4, *[DOUBLE] * 3)
    queue, tiles = runtime.queue, _tiles(*shape)

    def backproject(profiles: Array, antenna: Array, reference_range: Array) -> Array:
        image = empty(shape, np.complex64)
        buffers = profiles.data, antenna.data, reference_range.data, image.data
        scalars = pulses, bins, *shape, spacing, bins_per_metre, turns_per_metre
        kernel(queue, *tiles, *buffers, *scalars)
        return image

    return backproject
