"""The baseline's kernels and launches, from Python."""

from collections.abc import Callable

import cupy as cp
import numpy as np
from cupy import ndarray

from sarbench.contract import Shapes

from .loading import ints, kernels, module

Function = Callable[..., ndarray]

THREADS, SUM_BLOCKS = 256, 1024
BLOCK = (THREADS,)
BRANCHES = 32  # threads for each prefix of `codes`


def _grid(threads: int) -> tuple[int]:
    return (-(-threads // THREADS),)


def prepare_beamform(shapes: Shapes, loading: float) -> Function:
    covariance, solve = kernels("beamform", "covariance", "solve")
    cells, looks, channels = shapes[0]
    elements, sizes = cells * channels * channels, ints(cells, looks, channels)
    settings = *ints(cells, channels), np.float32(loading)

    def beamform(snapshots: ndarray, steering: ndarray) -> ndarray:
        matrices = cp.empty(elements, cp.complex64)
        weights = cp.empty((cells, channels), cp.complex64)
        covariance(_grid(elements), BLOCK, (snapshots, matrices, *sizes))
        solve(_grid(cells), BLOCK, (matrices, steering, weights, *settings))
        return weights

    return beamform


def prepare_unwrap(shapes: Shapes, iterations: int) -> Function:
    start, total, multiply, step, turn = kernels(
        "unwrap", "start", "total", "product", "step", "turn"
    )
    (count,) = shapes[3]
    grid = min(_grid(count), (SUM_BLOCKS,))
    pixels, sums, *numbers = ints(count, *grid, *range(2 * iterations + 1))

    def unwrap(starts: ndarray, columns: ndarray, values: ndarray, right: ndarray) -> ndarray:
        phase, residual, direction, product = (cp.empty_like(right) for _ in range(4))
        partials, dots = cp.empty(grid, cp.float32), cp.empty(len(numbers), cp.float32)
        start(grid, BLOCK, (right, phase, residual, direction, partials, pixels))
        total((1,), BLOCK, (partials, dots, numbers[0], sums))
        for i in range(iterations):
            multiply(grid, BLOCK, (starts, columns, values, direction, product, partials, pixels))
            total((1,), BLOCK, (partials, dots, numbers[2 * i + 1], sums))
            step(
                grid,
                BLOCK,
                (direction, product, dots, phase, residual, partials, numbers[i], pixels),
            )
            total((1,), BLOCK, (partials, dots, numbers[2 * i + 2], sums))
            turn(grid, BLOCK, (residual, dots, direction, numbers[i], pixels))
        return phase

    return unwrap


def prepare_diffuse(shapes: Shapes, steps: int) -> Function:
    weigh, advance = kernels("diffuse", "weights", "step")
    grid, (nodes,) = _grid(*shapes[3]), ints(*shapes[3])

    def diffuse(starts: ndarray, neighbours: ndarray, position: ndarray, phase: ndarray) -> ndarray:
        weights = cp.empty(shapes[1], cp.float32)
        weigh(grid, BLOCK, (starts, neighbours, position, weights, nodes))
        for _ in range(steps):
            updated = cp.empty_like(phase)
            advance(grid, BLOCK, (starts, neighbours, weights, phase, updated, nodes))
            phase = updated
        return phase

    return diffuse


def prepare_flood(shapes: Shapes) -> Function:
    clear, seed, advance = kernels("flood", "clear", "seed", "level")
    count = shapes[0][0] - 1
    grid, (nodes, seed_count) = _grid(count), ints(count, *shapes[2])

    def flood(starts: ndarray, neighbours: ndarray, seeds: ndarray) -> ndarray:
        hops, deepest = cp.empty(count, cp.int32), cp.empty((), cp.int32)
        clear(grid, BLOCK, (hops, deepest, nodes))
        seed(_grid(len(seeds)), BLOCK, (seeds, hops, seed_count))
        level = reached = 0
        while level == reached:
            advance(grid, BLOCK, (starts, neighbours, hops, deepest, np.int32(level), nodes))
            level, reached = level + 1, int(deepest)
        return hops

    return flood


def prepare_track(shapes: Shapes, move: int, penalty: int) -> Function:
    advance, follow = kernels("track", "frame", "path")
    beams, frames, bins = shapes[0]
    grid, settings = _grid(beams * bins), ints(beams, frames, bins, move, penalty)
    numbers = ints(*range(frames))

    def track(power: ndarray) -> ndarray:
        earlier, scores = cp.empty(beams * bins, cp.int32), cp.empty(beams * bins, cp.int32)
        moves, path = cp.empty(power.shape, cp.int8), cp.empty((beams, frames), cp.int32)
        for frame in numbers:
            earlier, scores = scores, earlier
            advance(grid, BLOCK, (power, earlier, scores, moves, frame, *settings))
        follow((beams,), BLOCK, (scores, moves, path, *settings[1:3]))
        return path

    return track


def prepare_change(shapes: Shapes, spread: float) -> Function:
    kernel = module("change").get_function("change")
    (dates, pixels), (states,) = shapes[:2]
    grid, settings = _grid(pixels), (*ints(dates, pixels, states), np.float32(spread))

    def change(coherence: ndarray, levels: ndarray, transition: ndarray) -> ndarray:
        forward = cp.empty((dates, states, pixels), cp.float32)
        backward, smoothed = cp.empty((2, states, pixels), cp.float32), cp.empty_like(coherence)
        kernel(grid, BLOCK, (coherence, levels, transition, forward, backward, smoothed, *settings))
        return smoothed

    return change


def prepare_verify(shapes: Shapes) -> Function:
    kernel = module("verify").get_function("verify")
    grid, sizes = _grid(shapes[0][0]), ints(*shapes[0])

    def verify(packets: ndarray, table: ndarray) -> ndarray:
        checksums = cp.empty(len(packets), cp.uint32)
        kernel(grid, BLOCK, (packets, table, checksums, *sizes))
        return checksums

    return verify


def prepare_decode(shapes: Shapes, length: int) -> Function:
    kernel = module("decode").get_function("decode")
    (blocks,) = shapes[1]
    grid, sizes = _grid(blocks), ints(blocks, length)

    def decode(stream: ndarray, starts: ndarray, tree: ndarray) -> ndarray:
        levels = cp.empty((blocks, length), cp.uint8)
        kernel(grid, BLOCK, (stream, starts, tree, levels, *sizes))
        return levels

    return decode


def prepare_codes(shapes: Shapes, length: int) -> Function:
    kernel = module("codes").get_function("codes")
    grid, sizes = _grid(shapes[0][0] * BRANCHES), ints(*shapes[0], length)

    def codes(prefixes: ndarray) -> ndarray:
        best = cp.empty((len(prefixes), 2), cp.int32)
        kernel(grid, BLOCK, (prefixes, best, *sizes))
        return best

    return codes
