"""The kernels of ../opencl, launched from Python with the same geometry."""

from collections.abc import Callable

import numpy as np
from pyopencl.array import Array, empty_like

from sarbench.contract import Shapes

from . import runtime
from .launching import BUFFER, FLOAT, GROUP, INT, build, groups, line
from .runtime import empty

SUM_GROUPS = 1024
BRANCHES = 32  # work-items for each prefix of `codes`

Function = Callable[..., Array]


def prepare_beamform(shapes: Shapes, loading: float) -> Function:
    cells, looks, channels = shapes[0]
    covariance = build("beamform_covariance", *[BUFFER] * 2, INT, INT, INT)
    solve = build("beamform_solve", *[BUFFER] * 3, INT, INT, FLOAT)
    queue, elements = runtime.queue, cells * channels * channels

    def beamform(snapshots: Array, steering: Array) -> Array:
        matrices, weights = empty((elements,), np.complex64), empty((cells, channels), np.complex64)
        covariance(queue, *line(elements), snapshots.data, matrices.data, cells, looks, channels)
        solve(
            queue,
            *line(cells),
            matrices.data,
            steering.data,
            weights.data,
            cells,
            channels,
            loading,
        )
        return weights

    return beamform


def prepare_unwrap(shapes: Shapes, iterations: int) -> Function:
    (pixels,) = shapes[3]
    start = build("unwrap_start", *[BUFFER] * 5, INT)
    total = build("unwrap_total", *[BUFFER] * 2, INT, INT)
    multiply = build("unwrap_product", *[BUFFER] * 6, INT)
    step = build("unwrap_step", *[BUFFER] * 6, INT, INT)
    turn = build("unwrap_turn", *[BUFFER] * 3, INT, INT)
    sums = min(groups(pixels, GROUP), SUM_GROUPS)
    every, one = (runtime.queue, *line(sums * GROUP)), (runtime.queue, *line(GROUP))

    def unwrap(starts: Array, columns: Array, values: Array, right: Array) -> Array:
        phase = empty_like(right)
        residual, direction, product = (empty_like(right).data for _ in range(3))
        partials, dots = (empty((count,), np.float32).data for count in (sums, 2 * iterations + 1))
        start(*every, right.data, phase.data, residual, direction, partials, pixels)
        total(*one, partials, dots, 0, sums)
        for i in range(iterations):
            multiply(
                *every, starts.data, columns.data, values.data, direction, product, partials, pixels
            )
            total(*one, partials, dots, 2 * i + 1, sums)
            step(*every, direction, product, dots, phase.data, residual, partials, i, pixels)
            total(*one, partials, dots, 2 * i + 2, sums)
            turn(*every, residual, dots, direction, i, pixels)
        return phase

    return unwrap


def prepare_diffuse(shapes: Shapes, steps: int) -> Function:
    (nodes,) = shapes[3]
    weigh = build("diffuse_weights", *[BUFFER] * 4, INT)
    advance = build("diffuse_step", *[BUFFER] * 5, INT)
    every = runtime.queue, *line(nodes)

    def diffuse(starts: Array, neighbours: Array, position: Array, phase: Array) -> Array:
        weights = empty(shapes[1], np.float32).data
        weigh(*every, starts.data, neighbours.data, position.data, weights, nodes)
        for _ in range(steps):
            updated = empty_like(phase)
            advance(*every, starts.data, neighbours.data, weights, phase.data, updated.data, nodes)
            phase = updated
        return phase

    return diffuse


def prepare_flood(shapes: Shapes) -> Function:
    nodes, (count,) = shapes[0][0] - 1, shapes[2]
    clear, seed = (build(name, BUFFER, BUFFER, INT) for name in ("flood_clear", "flood_seed"))
    advance = build("flood_level", *[BUFFER] * 4, INT, INT)
    every = runtime.queue, *line(nodes)

    def flood(starts: Array, neighbours: Array, seeds: Array) -> Array:
        hops, deepest = empty((nodes,), np.int32), empty((1,), np.int32)
        clear(*every, hops.data, deepest.data, nodes)
        seed(runtime.queue, *line(count), seeds.data, hops.data, count)
        level = reached = 0
        while level == reached:
            advance(*every, starts.data, neighbours.data, hops.data, deepest.data, level, nodes)
            level, reached = level + 1, deepest.get()[0]
        return hops

    return flood


def prepare_track(shapes: Shapes, move: int, penalty: int) -> Function:
    beams, frames, bins = shapes[0]
    advance = build("track_frame", *[BUFFER] * 4, *[INT] * 6)
    follow = build("track_path", *[BUFFER] * 3, INT, INT)
    every = runtime.queue, *line(beams * bins)

    def track(power: Array) -> Array:
        earlier, scores = (empty((beams, bins), np.int32).data for _ in range(2))
        moves, path = empty(power.shape, np.int8).data, empty((beams, frames), np.int32)
        for frame in range(frames):
            earlier, scores = scores, earlier
            advance(*every, power.data, earlier, scores, moves, frame, *shapes[0], move, penalty)
        follow(runtime.queue, *line(beams * GROUP), scores, moves, path.data, frames, bins)
        return path

    return track


def prepare_change(shapes: Shapes, spread: float) -> Function:
    (dates, pixels), (states,) = shapes[:2]
    smooth = build("change", *[BUFFER] * 6, INT, INT, INT, FLOAT)
    every = runtime.queue, *line(pixels)

    def change(coherence: Array, levels: Array, transition: Array) -> Array:
        forward, backward = (empty((count, states, pixels), np.float32) for count in (dates, 2))
        smoothed = empty_like(coherence)
        arrays = coherence, levels, transition, forward, backward, smoothed
        smooth(*every, *(array.data for array in arrays), dates, pixels, states, spread)
        return smoothed

    return change


def prepare_verify(shapes: Shapes) -> Function:
    count, length = shapes[0]
    divide, every = build("verify", *[BUFFER] * 3, INT, INT), (runtime.queue, *line(count))

    def verify(packets: Array, table: Array) -> Array:
        checksums = empty((count,), np.uint32)
        divide(*every, packets.data, table.data, checksums.data, count, length)
        return checksums

    return verify


def prepare_decode(shapes: Shapes, length: int) -> Function:
    (blocks,) = shapes[1]
    walk, every = build("decode", *[BUFFER] * 4, INT, INT), (runtime.queue, *line(blocks))

    def decode(stream: Array, starts: Array, tree: Array) -> Array:
        levels = empty((blocks, length), np.uint8)
        walk(*every, stream.data, starts.data, tree.data, levels.data, blocks, length)
        return levels

    return decode


def prepare_codes(shapes: Shapes, length: int) -> Function:
    searches, fixed = shapes[0]
    search = build("codes", BUFFER, BUFFER, INT, INT, INT)
    every = runtime.queue, *line(searches * BRANCHES)

    def codes(prefixes: Array) -> Array:
        best = empty((searches, 2), np.int32)
        search(*every, prefixes.data, best.data, searches, fixed, length)
        return best

    return codes
