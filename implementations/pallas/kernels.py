"""The plain algorithms as Pallas kernels. A program computes one tile of an output.

Sizes and parameters are fixed when `jax.jit` traces a function, so a kernel closes over them.
"""

import math

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.experimental import pallas as pl

from .runtime import Complex
from .tiles import Ref, grid, launch, load, plane, positions, store, total

LIGHT_SPEED = 299_792_458.0  # m/s
POWER_FLOOR = 1e-30


def _power(z: Complex) -> Array:
    return z.real * z.real + z.imag * z.imag


def _rotated(z: Complex, turns: Array) -> Complex:
    cos, sin = jnp.cos(math.tau * turns), jnp.sin(math.tau * turns)
    return Complex(z.real * cos - z.imag * sin, z.real * sin + z.imag * cos)


@jax.jit
def calibrate(slc: Complex, gain: Array) -> Array:
    shape = slc.real.shape

    def to_decibels(slc: Ref, gain: Ref, decibels: Ref) -> None:
        row, column = positions(shape)
        power = _power(load(slc, row, column)) * load(gain, column)
        store(decibels, 10 * jnp.log10(jnp.maximum(power, POWER_FLOOR)), row, column)

    return launch(to_decibels, shape, plane(shape), slc, gain)


@jax.jit(static_argnames="looks")
def multilook(slc: Complex, looks: tuple[int, int]) -> Array:
    height, width = looks
    shape = slc.real.shape[0] // height, slc.real.shape[1] // width

    def average(slc: Ref, mean_power: Ref) -> None:
        row, column = positions(shape)

        def along_row(r: Array) -> Array:
            top, left = row * height, column * width
            return total(0, width, lambda c: _power(load(slc, top + r, left + c)))

        store(mean_power, total(0, height, along_row) / (height * width), row, column)

    return launch(average, shape, plane(shape), slc)


@jax.jit(static_argnames="window")
def coherence(a: Complex, b: Complex, window: tuple[int, int]) -> Array:
    shape, down, across = a.real.shape, window[0] // 2, window[1] // 2

    def along_rows(a: Ref, b: Ref, sums: Ref) -> None:
        row, column = positions(shape)

        def products(c: Array) -> tuple[Array, ...]:
            p, q = load((a, b), row, column + c)
            real, imag = p.real * q.real + p.imag * q.imag, p.imag * q.real - p.real * q.imag
            return real, imag, _power(p), _power(q)

        store(sums, total(-across, across + 1, products), row, column)

    def along_columns(sums: Ref, result: Ref) -> None:
        row, column = positions(shape)
        real, imag, power_a, power_b = total(-down, down + 1, lambda r: load(sums, row + r, column))
        # Squaring a sum, or multiplying two, would overflow float32 at amplitudes of 1e9.
        norm = jnp.sqrt(power_a) * jnp.sqrt(power_b)
        magnitude = jnp.sqrt(_power(Complex(real / norm, imag / norm)))
        store(result, jnp.where(norm > 0, jnp.minimum(magnitude, 1), 0), row, column)

    sums = launch(along_rows, shape, (plane(shape),) * 4, a, b)
    return launch(along_columns, shape, plane(shape), sums)


def _speckle_level(image: Array) -> Array:
    shape = image.shape[0], pl.cdiv(image.shape[1], 2)

    def sum_pairs(image: Ref, partials: Ref) -> None:
        row, pair = positions(shape)
        a, b = load(image, row, 2 * pair), load(image, row, 2 * pair + 1)
        valid = jnp.minimum(a, b) > 0
        terms = jnp.where(valid, ((a - b) / (a + b)) ** 2, 0), valid
        for partial, term in zip(partials, terms, strict=True):
            partial[pl.program_id(0), pl.program_id(1)] = term.astype(jnp.float64).sum()

    contrast, pairs = launch(sum_pairs, shape, (plane(grid(shape), jnp.float64),) * 2, image)
    e = jnp.minimum(contrast.sum() / jnp.maximum(pairs.sum(), 1), 1 / 3)
    return (2 * e / (1 - e)).astype(jnp.float32).reshape(1)


def _neighbours(image: Ref, row: Array, column: Array, here: Array) -> list[Array]:
    """North, south, west and east. A pixel stands in for one past the edge, or if either is 0."""
    around = [load(image, row + r, column + c) for r, c in ((-1, 0), (1, 0), (0, -1), (0, 1))]
    return [jnp.where(jnp.minimum(other, here) > 0, other, here) for other in around]


def _despeckle_coefficient(image: Ref, level: Ref, coefficient: Ref) -> None:
    row, column = positions(image.shape)
    s, here = level[0], load(image, row, column)
    around = _neighbours(image, row, column, here)
    m, d = sum(around) / 4, [other - here for other in around]
    a = s * (1 + s) * m * m
    b = s * s * m * m + sum(each * each for each in d) / 2 - sum(d) ** 2 / 16
    store(coefficient, jnp.where(a < b, a / b, 1), row, column)


def _despeckle_update(image: Ref, coefficient: Ref, updated: Ref) -> None:
    row, column = positions(image.shape)
    here, c = load((image, coefficient), row, column)
    north, south, west, east = _neighbours(image, row, column, here)
    c_south, c_east = load(coefficient, row + 1, column), load(coefficient, row, column + 1)
    flow = c * (north - here) + c_south * (south - here)
    flow += c * (west - here) + c_east * (east - here)
    store(updated, here + flow / 8, row, column)


@jax.jit(static_argnames="iterations")
def despeckle(image: Array, iterations: int) -> Array:
    shape = image.shape

    def iteration(_: Array, image: Array) -> Array:
        level = _speckle_level(image)
        coefficient = launch(_despeckle_coefficient, shape, plane(shape), image, level)
        return launch(_despeckle_update, shape, plane(shape), image, coefficient)

    # With one iteration to a pass of the loop, XLA would copy the whole image after each.
    return lax.fori_loop(0, iterations, iteration, image, unroll=4)


@jax.jit(static_argnames=("guard", "reach", "factor"))
def _running_count(image: Array, guard: int, reach: int, factor: float) -> tuple[Array, Array]:
    """The number of detections up to each pixel, and in all."""
    shape = image.shape

    def along_rows(image: Ref, sums: Ref) -> None:
        row, column = positions(shape)
        middle = total(-guard, guard + 1, lambda c: load(image, row, column + c))
        sides = total(
            guard + 1,
            reach + 1,
            lambda c: load(image, row, column - c) + load(image, row, column + c),
        )
        store(sums, (middle + sides, sides), row, column)

    def along_columns(image: Ref, sums: Ref, marks: Ref) -> None:
        (row, column), (whole, sides) = positions(shape), sums

        def cells(within: int) -> Array:
            height, width = (
                jnp.minimum(at + within + 1, length) - jnp.maximum(at - within, 0)
                for at, length in zip((row, column), shape, strict=True)
            )
            return height * width

        ring = total(-guard, guard + 1, lambda r: load(sides, row + r, column))
        ring += total(
            guard + 1,
            reach + 1,
            lambda r: load(whole, row - r, column) + load(whole, row + r, column),
        )
        count = (cells(reach) - cells(guard)).astype(jnp.float32)
        marked = (count > 0) & (load(image, row, column) > factor * (ring / count))
        store(marks, marked.astype(jnp.int32), row, column)

    sums = launch(along_rows, shape, (plane(shape),) * 2, image)
    counts = jnp.cumsum(launch(along_columns, shape, plane(shape, jnp.int32), image, sums))
    return counts, counts[-1]


@jax.jit(static_argnames="length")
def _first_reaching(counts: Array, length: int) -> Array:
    wanted = jnp.arange(1, length + 1, dtype=counts.dtype)
    return jnp.searchsorted(counts, wanted, method="scan_unrolled").astype(jnp.int64)


@jax.jit(static_argnames="count")
def _first(indices: Array, count: int) -> Array:
    """Outside a graph, indexing costs the host several times what this call does."""
    return indices[:count]


def detect(image: Array, guard: int, training: int, factor: float) -> Array:
    counts, last = _running_count(image, guard, guard + training, factor)
    # Shapes are fixed, so the count goes through the host. Rounding it up to a power of two spares
    # a compilation of the search for each new count.
    count = int(last)
    return _first(_first_reaching(counts, 1 << count.bit_length()), count)


@jax.jit(static_argnames="bins")
def compress(history: Complex, bins: int) -> Complex:
    """Pallas has no FFT. XLA fuses the copies around its own with the change of layout."""
    samples = history.real.shape[1]
    padded = jnp.pad(lax.complex(*history), ((0, 0), (0, bins - samples)))
    spectrum = jnp.roll(padded, -(samples // 2), axis=1)
    profiles = jnp.fft.fftshift(jnp.fft.ifft(spectrum, norm="forward"), axes=1)
    return Complex(profiles.real, profiles.imag)


@jax.jit
def echo(wavenumber: Array, position: Array, amplitude: Complex) -> Complex:
    shape = wavenumber.shape[:1]

    def sum_scatterers(wavenumber: Ref, position: Ref, amplitude: Ref, history: Ref) -> None:
        (sample,) = positions(shape)
        kx, ky, kz = (load(wavenumber, sample, jnp.full_like(sample, axis)) for axis in range(3))

        def scattered(k: Array) -> Complex:
            turns = kx * position[k, 0] + ky * position[k, 1] + kz * position[k, 2]
            return _rotated(Complex(amplitude.real[k], amplitude.imag[k]), -turns)

        store(history, total(0, position.shape[0], scattered), sample)

    outputs = Complex(plane(shape), plane(shape))
    return launch(sum_scatterers, shape, outputs, wavenumber, position, amplitude)


@jax.jit(static_argnames=("shape", "spacing", "dr", "f_ref"))
def backproject(
    profiles: Complex,
    antenna: Array,
    reference_range: Array,
    shape: tuple[int, int],
    spacing: float,
    dr: float,
    f_ref: float,
) -> Complex:
    pulses, bins = profiles.real.shape

    def sum_pulses(profiles: Ref, antenna: Ref, reference_range: Ref, image: Ref) -> None:
        """Range, bin and phase are float64 until the phase is within one turn."""
        row, column = positions(shape)
        x = (column - shape[1] // 2).astype(jnp.float64) * spacing
        y = (row - shape[0] // 2).astype(jnp.float64) * spacing

        def projected(pulse: Array) -> Complex:
            dx, dy, dz = x - antenna[pulse, 0], y - antenna[pulse, 1], antenna[pulse, 2]
            d = jnp.sqrt(dx * dx + dy * dy + dz * dz) - reference_range[pulse]
            t, turns = d * (1 / dr) + bins // 2, d * (2 * f_ref / LIGHT_SPEED)
            # Outside the profile, both of the bins that are read lie past its end, and give 0.
            index = jnp.where((t >= 0) & (t < bins - 1), t, bins).astype(jnp.int32)
            fraction, line = (t - index).astype(jnp.float32), jnp.full_like(index, pulse)
            near, far = load(profiles, line, index), load(profiles, line, index + 1)
            sample = jax.tree.map(lambda a, b: a + fraction * (b - a), near, far)
            return _rotated(sample, (turns - jnp.floor(turns + 0.5)).astype(jnp.float32))

        store(image, total(0, pulses, projected), row, column)

    outputs = Complex(plane(shape), plane(shape))
    return launch(sum_pulses, shape, outputs, profiles, antenna, reference_range)
