"""The plain algorithms as Quadrants kernels. Each outermost loop of a kernel is a parallel pass.

A complex number is a `vec2`. Literals are 32-bit, and a new ndarray is filled with zeros.
`+=` is not atomic, so it is only for a thread's own values.
"""

# The number of axes in `NDArray[qd.f32, 2]` is not a type, as mypy would have it.
# mypy: disable-error-code="valid-type"

import math
from collections.abc import Callable

import numpy as np
import quadrants as qd
from quadrants.math import cconj, cmul, vec2, vec3, vec4
from quadrants.types import NDArray

from sarbench.contract import Shapes

from .runtime import plan_inverse_fft

LIGHT_SPEED = 299_792_458.0  # m/s
POWER_FLOOR = 1e-30
SEGMENT = 64  # pixels of a row whose detections one thread lists
# Quadrants' own float64 reduction has every thread of a full grid add to one address.
BAND_ROWS, PARTIAL_SUMS = 32, 32

# With `fastcache`, a later process loads a kernel without parsing it. It may read no global number.
kernel = qd.kernel(fastcache=True)


@qd.func
def _phasor(turns: float) -> vec2:
    return vec2(qd.cos(math.tau * turns), qd.sin(math.tau * turns))


@qd.func
def _span(at: int, reach: int, length: int) -> qd.math.ivec2:
    """The start and end of the positions within `reach` of `at` that lie inside [0, length)."""
    return qd.math.ivec2(max(at - reach, 0), min(at + reach + 1, length))


@kernel
def _calibrate(
    slc: NDArray[vec2, 2], gain: NDArray[qd.f32, 1], floor: float, decibels: NDArray[qd.f32, 2]
) -> None:
    for row, column in slc:
        power = max(slc[row, column].norm_sqr() * gain[column], floor)
        decibels[row, column] = 10 / qd.log(10.0) * qd.log(power)


def calibrate(slc: qd.Ndarray, gain: qd.Ndarray) -> qd.Ndarray:
    decibels = qd.ndarray(qd.f32, slc.shape)
    _calibrate(slc, gain, POWER_FLOOR, decibels)
    return decibels


@kernel
def _multilook(
    slc: NDArray[vec2, 2], height: int, width: int, mean_power: NDArray[qd.f32, 2]
) -> None:
    for row, column in mean_power:
        total = 0.0
        for r in range(height):
            for c in range(width):
                total += slc[row * height + r, column * width + c].norm_sqr()
        mean_power[row, column] = total / (height * width)


def multilook(slc: qd.Ndarray, looks: tuple[int, int]) -> qd.Ndarray:
    mean_power = qd.ndarray(qd.f32, (slc.shape[0] // looks[0], slc.shape[1] // looks[1]))
    _multilook(slc, *looks, mean_power)
    return mean_power


@kernel
def _coherence(
    a: NDArray[vec2, 2],
    b: NDArray[vec2, 2],
    height: int,
    width: int,
    sums: NDArray[vec4, 2],
    result: NDArray[qd.f32, 2],
) -> None:
    for row, column in a:
        left, right = _span(column, width // 2, a.shape[1])
        total = vec4(0)
        for c in range(left, right):
            p, q = a[row, c], b[row, c]
            total += vec4(cmul(p, cconj(q)), p.norm_sqr(), q.norm_sqr())
        sums[row, column] = total
    for row, column in a:
        top, bottom = _span(row, height // 2, a.shape[0])
        total = vec4(0)
        for r in range(top, bottom):
            total += sums[r, column]
        # Squaring a sum, or multiplying two, would overflow float32 at amplitudes of 1e9.
        norm = qd.sqrt(total.z) * qd.sqrt(total.w)
        result[row, column] = min((total.xy / norm).norm(), 1) if norm > 0 else 0.0


def coherence(a: qd.Ndarray, b: qd.Ndarray, window: tuple[int, int]) -> qd.Ndarray:
    result = qd.ndarray(qd.f32, a.shape)
    _coherence(a, b, *window, qd.ndarray(vec4, a.shape), result)
    return result


@qd.func
def _neighbours(image: NDArray[qd.f32, 2], row: int, column: int) -> vec4:
    """North, south, west and east. A pixel stands in for one past the edge, or if either is 0."""
    here = image[row, column]
    around = vec4(
        image[max(row - 1, 0), column],
        image[min(row + 1, image.shape[0] - 1), column],
        image[row, max(column - 1, 0)],
        image[row, min(column + 1, image.shape[1] - 1)],
    )
    return qd.select(qd.min(around, here) > 0, around, here)


@kernel
def _despeckle(
    image: NDArray[qd.f32, 2],
    band_rows: int,
    sums: NDArray[qd.f64, 2],
    coefficient: NDArray[qd.f32, 2],
    updated: NDArray[qd.f32, 2],
) -> None:
    """`sums` has partial sums of the contrast and of the pairs. They start and end as zeros."""
    for band, pair in qd.ndrange((image.shape[0] - 1) // band_rows + 1, image.shape[1] // 2):
        own = vec2(0)
        for row in range(band * band_rows, min((band + 1) * band_rows, image.shape[0])):
            left, right = image[row, 2 * pair], image[row, 2 * pair + 1]
            if min(left, right) > 0:
                own += vec2(((left - right) / (left + right)) ** 2, 1)
        qd.atomic_add(sums[0, pair % sums.shape[1]], qd.f64(own.x))
        qd.atomic_add(sums[1, pair % sums.shape[1]], qd.f64(own.y))
    contrast, pairs = qd.f64(0.0), qd.f64(0.0)
    qd.loop_config(serialize=True)
    for part in range(sums.shape[1]):
        contrast, pairs = contrast + sums[0, part], pairs + sums[1, part]
        sums[0, part], sums[1, part] = 0, 0
    e = min(qd.f32(contrast / max(pairs, 1)), 1 / 3)
    s = 2 * e / (1 - e)
    for row, column in image:
        around = _neighbours(image, row, column)
        m, d = around.sum() / 4, around - image[row, column]
        a = s * (1 + s) * m * m
        b = s * s * m * m + d.norm_sqr() / 2 - d.sum() ** 2 / 16
        coefficient[row, column] = a / b if a < b else 1.0
    for row, column in image:
        here, c = image[row, column], coefficient[row, column]
        c_south = coefficient[min(row + 1, image.shape[0] - 1), column]
        c_east = coefficient[row, min(column + 1, image.shape[1] - 1)]
        d = _neighbours(image, row, column) - here
        updated[row, column] = here + vec4(c, c_south, c, c_east).dot(d) / 8


def despeckle(image: qd.Ndarray, iterations: int) -> qd.Ndarray:
    sums, coefficient = qd.ndarray(qd.f64, (2, PARTIAL_SUMS)), qd.ndarray(qd.f32, image.shape)
    for _ in range(iterations):
        updated = qd.ndarray(qd.f32, image.shape)
        _despeckle(image, BAND_ROWS, sums, coefficient, updated)
        image = updated
    return image


@qd.func
def _cells(image: NDArray[qd.f32, 2], row: int, column: int, reach: int) -> int:
    top, bottom = _span(row, reach, image.shape[0])
    left, right = _span(column, reach, image.shape[1])
    return (bottom - top) * (right - left)


@kernel
def _detect_mark(
    image: NDArray[qd.f32, 2],
    guard: int,
    reach: int,
    factor: float,
    sums: NDArray[vec2, 2],
    marks: NDArray[qd.u8, 2],
) -> None:
    for row, column in image:
        left, right = _span(column, reach, image.shape[1])
        middle, sides = 0.0, 0.0
        for c in range(left, right):
            if abs(c - column) > guard:
                sides += image[row, c]
            else:
                middle += image[row, c]
        sums[row, column] = vec2(middle + sides, sides)  # the ring's whole width, and its sides
    for row, column in image:
        top, bottom = _span(row, reach, image.shape[0])
        ring = 0.0
        for r in range(top, bottom):
            ring += sums[r, column].x if abs(r - row) > guard else sums[r, column].y
        cells = _cells(image, row, column, reach) - _cells(image, row, column, guard)
        marks[row, column] = qd.u8(cells > 0 and image[row, column] > factor * (ring / cells))


@kernel
def _detect_count(
    marks: NDArray[qd.u8, 2], width: int, counts: NDArray[qd.i32, 2], starts: NDArray[qd.i32, 1]
) -> int:
    """Counts the marks in each segment, finds where each row's list starts, and gives the total."""
    for row, column in marks:
        if marks[row, column]:
            qd.atomic_add(counts[row, column // width], 1)
            qd.atomic_add(starts[row], 1)
    total = 0
    qd.loop_config(serialize=True)
    for row in range(starts.shape[0]):
        in_row = starts[row]
        starts[row] = total
        total = total + in_row
    return total


@kernel
def _detect_write(
    marks: NDArray[qd.u8, 2],
    width: int,
    counts: NDArray[qd.i32, 2],
    starts: NDArray[qd.i32, 1],
    indices: NDArray[qd.i64, 1],
) -> None:
    for row, segment in counts:
        if counts[row, segment] > 0:
            position = starts[row]
            for earlier in range(segment):
                position += counts[row, earlier]
            for column in range(segment * width, min((segment + 1) * width, marks.shape[1])):
                if marks[row, column]:
                    indices[position] = qd.i64(row) * marks.shape[1] + column
                    position += 1


def detect(image: qd.Ndarray, guard: int, training: int, factor: float) -> qd.Ndarray | np.ndarray:
    rows, columns = image.shape
    sums, marks = qd.ndarray(vec2, image.shape), qd.ndarray(qd.u8, image.shape)
    counts, starts = qd.ndarray(qd.i32, (rows, -(-columns // SEGMENT))), qd.ndarray(qd.i32, rows)
    _detect_mark(image, guard, guard + training, factor, sums, marks)
    if not (total := _detect_count(marks, SEGMENT, counts, starts)):
        return np.empty(0, np.int64)  # an ndarray cannot be empty
    indices = qd.ndarray(qd.i64, total)
    _detect_write(marks, SEGMENT, counts, starts, indices)
    return indices


@kernel
def _compress_pad(history: NDArray[vec2, 2], spectrum: NDArray[vec2, 2]) -> None:
    for pulse, sample in history:
        column = (sample - history.shape[1] // 2) % spectrum.shape[1]
        spectrum[pulse, column] = history[pulse, sample]


@kernel
def _compress_shift(transformed: NDArray[vec2, 2], profiles: NDArray[vec2, 2]) -> None:
    for pulse, column in profiles:
        bins = profiles.shape[1]
        profiles[pulse, column] = transformed[pulse, (column - bins // 2) % bins]


def prepare_compress(shapes: Shapes, bins: int) -> Callable[[qd.Ndarray], qd.Ndarray]:
    shape = shapes[0][0], bins
    inverse_fft = plan_inverse_fft(*shape)

    def compress(history: qd.Ndarray) -> qd.Ndarray:
        spectrum, profiles = qd.ndarray(vec2, shape), qd.ndarray(vec2, shape)
        _compress_pad(history, spectrum)
        inverse_fft(spectrum)
        _compress_shift(spectrum, profiles)
        return profiles

    return compress


@kernel
def _echo(
    wavenumber: NDArray[qd.f32, 2],
    position: NDArray[qd.f32, 2],
    amplitude: NDArray[vec2, 1],
    history: NDArray[vec2, 1],
) -> None:
    for m in history:
        wave, total = vec3(wavenumber[m, 0], wavenumber[m, 1], wavenumber[m, 2]), vec2(0)
        for k in range(amplitude.shape[0]):
            turns = wave.dot(vec3(position[k, 0], position[k, 1], position[k, 2]))
            total += cmul(amplitude[k], _phasor(-turns))
        history[m] = total


def echo(wavenumber: qd.Ndarray, position: qd.Ndarray, amplitude: qd.Ndarray) -> qd.Ndarray:
    history = qd.ndarray(vec2, wavenumber.shape[0])
    _echo(wavenumber, position, amplitude, history)
    return history


@kernel
def _backproject(
    profiles: NDArray[vec2, 2],
    antenna: NDArray[qd.f64, 2],
    reference_range: NDArray[qd.f64, 1],
    spacing: qd.f64,
    bins_per_metre: qd.f64,
    turns_per_metre: qd.f64,
    image: NDArray[vec2, 2],
) -> None:
    """Range, bin and phase are float64 until the phase is within one turn."""
    for row, column in image:
        x, y = (column - image.shape[1] // 2) * spacing, (row - image.shape[0] // 2) * spacing
        bins, total = profiles.shape[1], vec2(0)
        for pulse in range(profiles.shape[0]):
            dx, dy, dz = x - antenna[pulse, 0], y - antenna[pulse, 1], antenna[pulse, 2]
            d = qd.sqrt(dx * dx + dy * dy + dz * dz) - reference_range[pulse]
            t, turns = d * bins_per_metre + bins // 2, d * turns_per_metre
            if 0 <= t < bins - 1:
                index = int(t)
                near, far = profiles[pulse, index], profiles[pulse, index + 1]
                sample = near + qd.f32(t - index) * (far - near)
                total += cmul(sample, _phasor(qd.f32(turns - qd.round(turns))))
        image[row, column] = total


def backproject(
    profiles: qd.Ndarray,
    antenna: qd.Ndarray,
    reference_range: qd.Ndarray,
    shape: tuple[int, int],
    spacing: float,
    dr: float,
    f_ref: float,
) -> qd.Ndarray:
    image = qd.ndarray(vec2, shape)
    scales = spacing, 1 / dr, 2 * f_ref / LIGHT_SPEED
    _backproject(profiles, antenna, reference_range, *scales, image)
    return image
