"""The problems as array operations. Each `@jit` is compiled whole, or else run as written."""

from collections.abc import Callable

import jax.numpy as jnp
from jax import Array, lax

from . import runtime
from .runtime import jit, loop

LIGHT_SPEED = 299_792_458.0  # m/s
POWER_FLOOR = 1e-30
RUN = 16  # pixels whose detections are counted together
PIXELS_TO_A_DETECTION = 512  # the guess that sets the length of the list of detections
BAND_BYTES = {"cuda": 1 << 29, "cpu": 1 << 23}  # bounds each temporary of the all-pairs problems


def _power(slc: Array) -> Array:
    return slc.real**2 + slc.imag**2


def _sum_along(image: Array, axis: int, first: int, last: int) -> Array:
    """Each pixel's sum over the offsets `first` to `last` along one axis, clipped at the edges."""
    window, padding = [1, 1], [(0, 0), (0, 0)]
    window[axis], padding[axis] = last - first + 1, (-first, last)
    return lax.reduce_window(image, image.dtype.type(0), lax.add, window, (1, 1), padding)


def _phasor(turns: Array) -> Array:
    angle = 2 * jnp.pi * turns
    return lax.complex(jnp.cos(angle), jnp.sin(angle))


def _in_bands(
    function: Callable[[Array], Array], rows: Array, row_bytes: int, shape: tuple[int, ...]
) -> Array:
    """`function(rows)`, where each row takes `row_bytes` of each temporary."""
    bands = min(len(rows), -(-len(rows) * row_bytes // BAND_BYTES[runtime.platform]))
    if bands == 1:
        return function(rows)
    step = -(-len(rows) // bands)

    def fill(band: Array, output: Array) -> Array:
        # Both ends clamp their start, so a short last band overlaps the one before it.
        values = function(lax.dynamic_slice_in_dim(rows, band * step, step))
        return lax.dynamic_update_slice_in_dim(output, values, band * step, 0)

    return loop(-(-len(rows) // step), fill, jnp.zeros(shape, jnp.complex64))


@jit()
def calibrate(slc: Array, gain: Array) -> Array:
    return 10 * jnp.log10(jnp.maximum(_power(slc) * gain, POWER_FLOOR))


@jit("looks")
def multilook(slc: Array, looks: tuple[int, int]) -> Array:
    rows, columns = slc.shape[0] // looks[0], slc.shape[1] // looks[1]
    power = _power(slc[: rows * looks[0], : columns * looks[1]])
    return power.reshape(rows, looks[0], columns, looks[1]).mean(axis=(1, 3))


@jit("window")
def coherence(a: Array, b: Array, window: tuple[int, int]) -> Array:
    down, across = window[0] // 2, window[1] // 2

    def total(image: Array) -> Array:
        return _sum_along(_sum_along(image, 1, -across, across), 0, -down, down)

    cross = jnp.abs(total(a * b.conj()))
    norm = jnp.sqrt(total(_power(a))) * jnp.sqrt(total(_power(b)))
    return jnp.where(norm > 0, jnp.minimum(cross / norm, 1), 0)


def _speckle_level(image: Array) -> Array:
    left, right = image[:, :-1:2], image[:, 1::2]
    valid = jnp.minimum(left, right) > 0
    contrast = jnp.where(valid, ((left - right) / (left + right)) ** 2, 0).sum()
    e = jnp.minimum(contrast / jnp.maximum(valid.sum(), 1), 1 / 3)
    return 2 * e / (1 - e)


def _diffuse(image: Array) -> Array:
    s = _speckle_level(image)
    edged = jnp.pad(image, 1, mode="edge")
    shifted = edged[:-2, 1:-1], edged[2:, 1:-1], edged[1:-1, :-2], edged[1:-1, 2:]
    valid = image > 0  # 0 is no-data, and nothing flows to it or from it
    neighbours = [jnp.where(valid & (other > 0), other, image) for other in shifted]
    north, south, west, east = (neighbour - image for neighbour in neighbours)
    m_squared = ((neighbours[0] + neighbours[1] + neighbours[2] + neighbours[3]) / 4) ** 2
    squares = north**2 + south**2 + west**2 + east**2
    a = s * (1 + s) * m_squared
    b = s * s * m_squared + squares / 2 - (north + south + west + east) ** 2 / 16
    c = jnp.where(a < b, a / b, 1)
    beyond = jnp.pad(c, ((0, 1), (0, 1)), mode="edge")
    return image + (c * (north + west) + beyond[1:, :-1] * south + beyond[:-1, 1:] * east) / 8


@jit("iterations")
def despeckle(image: Array, iterations: int) -> Array:
    return loop(iterations, lambda _, image: _diffuse(image), image)


def _exceeds(image: Array, guard: int, training: int, factor: float) -> Array:
    reach = guard + training

    def outer(image: Array, axis: int) -> Array:
        before = _sum_along(image, axis, -reach, -guard - 1)
        return before + _sum_along(image, axis, guard + 1, reach)

    def square(reach: int) -> Array:
        places = (jnp.arange(n, dtype=jnp.int32) for n in image.shape)
        spans = (jnp.minimum(i, reach) + 1 + jnp.minimum(len(i) - 1 - i, reach) for i in places)
        return jnp.outer(*spans)

    sides = outer(image, 1)
    whole = sides + _sum_along(image, 1, -guard, guard)
    ring = outer(whole, 0) + _sum_along(sides, 0, -guard, guard)
    # Multiplied out, an empty ring gives 0 > 0 and needs no special case.
    return image * (square(reach) - square(guard)) > factor * ring


@jit("guard", "training", "factor", "capacity")
def _detections(
    image: Array, guard: int, training: int, factor: float, capacity: int
) -> tuple[Array, Array]:
    """The first `capacity` of them, and their number. The nth is where the running count first
    reaches n, which is sought among runs of pixels and then within one.
    """
    detected = _exceeds(image, guard, training, factor).ravel()
    runs = jnp.pad(detected, (0, -len(detected) % RUN)).reshape(-1, RUN)
    counts = runs.sum(axis=1, dtype=jnp.int32)
    ends = jnp.cumsum(counts, dtype=jnp.int32)
    wanted = jnp.arange(1, capacity + 1, dtype=jnp.int32)
    run = jnp.minimum(jnp.searchsorted(ends, wanted, method="scan_unrolled"), len(runs) - 1)
    rank = wanted - (ends - counts)[run]
    within = (jnp.cumsum(runs[run], axis=1, dtype=jnp.int32) < rank[:, None]).sum(axis=1)
    return RUN * run.astype(jnp.int64) + within, ends[-1]


@jit("count")
def _first(indices: Array, count: int) -> Array:
    """Outside a graph, indexing costs the host several times what this call does."""
    return lax.slice_in_dim(indices, 0, count)


def detect(image: Array, guard: int, training: int, factor: float) -> Array:
    # A graph's shapes are fixed, so the list has a guessed length, and the count goes through the
    # host. After a short guess, a power of two spares a new graph for each new count.
    capacity = image.size // PIXELS_TO_A_DETECTION + RUN
    indices, total = _detections(image, guard, training, factor, capacity)
    if (count := int(total)) > capacity:
        indices, _ = _detections(image, guard, training, factor, 1 << count.bit_length())
    return _first(indices, count)


@jit("bins")
def compress(history: Array, bins: int) -> Array:
    pulses, samples = history.shape
    gap = jnp.zeros((pulses, bins - samples), jnp.complex64)
    spectrum = jnp.concatenate([history[:, samples // 2 :], gap, history[:, : samples // 2]], 1)
    return jnp.fft.fftshift(jnp.fft.ifft(spectrum, norm="forward"), axes=1)


@jit()
def echo(wavenumber: Array, position: Array, amplitude: Array) -> Array:
    x, y, z = jnp.unstack(-position, axis=1)

    def band(wavenumber: Array) -> Array:
        kx, ky, kz = jnp.split(wavenumber, 3, axis=1)
        return (amplitude * _phasor(kx * x + ky * y + kz * z)).sum(axis=1)

    return _in_bands(band, wavenumber, 8 * len(position), (len(wavenumber),))


@jit("shape", "spacing", "dr", "f_ref")
def backproject(
    profiles: Array,
    antenna: Array,
    reference_range: Array,
    shape: tuple[int, int],
    spacing: float,
    dr: float,
    f_ref: float,
) -> Array:
    pulses, bins = profiles.shape
    y, x = ((jnp.arange(n, dtype=jnp.float64) - n // 2) * spacing for n in shape)
    samples = profiles.ravel()

    def term(pulse: Array, y: Array) -> Array:
        """What one pulse adds to these rows, or else each of an array [pulse, 1, 1] of them."""
        ax, ay, az = jnp.unstack(antenna[pulse], axis=-1)
        d = jnp.sqrt((x - ax) ** 2 + ((y[:, None] - ay) ** 2 + az**2)) - reference_range[pulse]
        t = d * (1 / dr) + bins // 2
        index = t.astype(jnp.int32)
        at = index + (pulse * bins).astype(jnp.int32)
        near, far = (
            samples.at[i].get(mode="clip", wrap_negative_indices=False) for i in (at, at + 1)
        )
        sample = near + (t - index).astype(jnp.float32) * (far - near)
        turns = d * (2 * f_ref / LIGHT_SPEED)
        phasor = _phasor((turns - jnp.rint(turns)).astype(jnp.float32))
        return jnp.where((t >= 0) & (t < bins - 1), sample * phasor, 0)

    if runtime.compiles:
        # XLA fuses the gathers into a sum of a few terms, but not into a reduction over an axis.
        image = jnp.zeros(shape, jnp.complex64)
        return lax.fori_loop(0, pulses, lambda p, image: image + term(p, y), image, unroll=4)
    every = jnp.arange(pulses, dtype=jnp.int32)[:, None, None]
    return _in_bands(lambda y: term(every, y).sum(axis=0), y, 8 * pulses * shape[1], shape)
