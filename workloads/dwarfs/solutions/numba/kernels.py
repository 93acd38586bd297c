"""The baseline's kernels in CUDA Python, with its passes and launch geometry."""

from typing import Any

import numpy as np
from numba import cuda
from numpy import complex64, float32, int32

from . import items
from .items import UNREACHED, ZERO, Array
from .runtime import empty

BLOCK, SUM_BLOCKS = 256, 1024
BRANCH_CHIPS = 5
BRANCHES = 1 << BRANCH_CHIPS  # threads for each prefix of `codes`

kernel = cuda.jit(cache=True)
device_function = cuda.jit(device=True)


def _line(threads: int) -> tuple[int, int]:
    return -(-threads // BLOCK), BLOCK


@kernel
def _covariance(snapshots: Array, matrices: Array) -> None:
    channels, thread = len(matrices), cuda.grid(1)
    cell, i, j = thread // (channels * channels), thread // channels % channels, thread % channels
    if cell < len(snapshots) and j <= i:
        matrices[i, j, cell] = items.covariance(snapshots[cell], i, j)


@kernel
def _solve(matrices: Array, steering: Array, weights: Array, loading: float32) -> None:
    cell = cuda.grid(1)
    if cell < len(weights):
        items.solve(matrices[:, :, cell], steering, weights[cell], loading)


def beamform(snapshots: Array, steering: Array, loading: float) -> Array:
    cells, _, channels = snapshots.shape
    matrices = empty((channels, channels, cells), complex64)
    weights = empty((cells, channels), complex64)
    _covariance[_line(matrices.size)](snapshots, matrices)
    _solve[_line(cells)](matrices, steering, weights, float32(loading))
    return weights


@device_function
def _store_sum(value: float32, sums: Array, index: int) -> None:
    parts, thread, half = cuda.shared.array(BLOCK, float32), cuda.threadIdx.x, BLOCK // 2
    parts[thread] = value
    while half:
        cuda.syncthreads()
        if thread < half:
            parts[thread] += parts[thread + half]
        half //= 2
    if thread == 0:
        sums[index] = parts[0]


@kernel
def _total(partials: Array, dots: Array, index: int) -> None:
    total = ZERO
    for i in range(cuda.threadIdx.x, len(partials), BLOCK):
        total += partials[i]
    _store_sum(total, dots, index)


@kernel
def _start(right: Array, phase: Array, residual: Array, direction: Array, partials: Array) -> None:
    norm = ZERO
    for i in range(cuda.grid(1), len(right), cuda.gridsize(1)):
        phase[i], residual[i], direction[i] = ZERO, right[i], right[i]
        norm += right[i] * right[i]
    _store_sum(norm, partials, cuda.blockIdx.x)


@kernel
def _product(
    starts: Array, columns: Array, values: Array, direction: Array, product: Array, partials: Array
) -> None:
    curvature = ZERO
    for i in range(cuda.grid(1), len(product), cuda.gridsize(1)):
        product[i] = total = items.row_product(starts, columns, values, direction, i)
        curvature += total * direction[i]
    _store_sum(curvature, partials, cuda.blockIdx.x)


@kernel
def _step(
    direction: Array,
    product: Array,
    dots: Array,
    phase: Array,
    residual: Array,
    partials: Array,
    iteration: int,
) -> None:
    step, norm = items.ratio(dots[2 * iteration], dots[2 * iteration + 1]), ZERO
    for i in range(cuda.grid(1), len(phase), cuda.gridsize(1)):
        phase[i] += step * direction[i]
        residual[i] = left = residual[i] - step * product[i]
        norm += left * left
    _store_sum(norm, partials, cuda.blockIdx.x)


@kernel
def _turn(residual: Array, dots: Array, direction: Array, iteration: int) -> None:
    kept = items.ratio(dots[2 * iteration + 2], dots[2 * iteration])
    for i in range(cuda.grid(1), len(direction), cuda.gridsize(1)):
        direction[i] = residual[i] + kept * direction[i]


def unwrap(starts: Array, columns: Array, values: Array, right: Array, iterations: int) -> Array:
    every = min(_line(right.size), (SUM_BLOCKS, BLOCK))
    phase, residual, direction, product = (empty(right.size, float32) for _ in range(4))
    partials, dots = empty(every[0], float32), empty(2 * iterations + 1, float32)
    total = _total[1, BLOCK]
    _start[every](right, phase, residual, direction, partials)
    total(partials, dots, 0)
    for i in range(iterations):
        _product[every](starts, columns, values, direction, product, partials)
        total(partials, dots, 2 * i + 1)
        _step[every](direction, product, dots, phase, residual, partials, i)
        total(partials, dots, 2 * i + 2)
        _turn[every](residual, dots, direction, i)
    return phase


@kernel
def _weigh(starts: Array, neighbours: Array, position: Array, weights: Array) -> None:
    node = cuda.grid(1)
    if node < len(position):
        items.weigh(starts, neighbours, position, weights, node)


@kernel
def _diffuse(starts: Array, neighbours: Array, weights: Array, phase: Array, new: Array) -> None:
    node = cuda.grid(1)
    if node < len(phase):
        new[node] = items.diffused(starts, neighbours, weights, phase, node)


def diffuse(starts: Array, neighbours: Array, position: Array, phase: Array, steps: int) -> Array:
    every, weights = _line(phase.size), empty(neighbours.size, float32)
    _weigh[every](starts, neighbours, position, weights)
    for _ in range(steps):
        updated = empty(phase.size, float32)
        _diffuse[every](starts, neighbours, weights, phase, updated)
        phase = updated
    return phase


@kernel
def _clear(hops: Array, deepest: Array) -> None:
    node = cuda.grid(1)
    if node < len(hops):
        hops[node] = UNREACHED
    if node == 0:
        deepest[0] = 0


@kernel
def _seed(seeds: Array, hops: Array) -> None:
    seed = cuda.grid(1)
    if seed < len(seeds):
        hops[seeds[seed]] = 0


@kernel
def _level(starts: Array, neighbours: Array, hops: Array, deepest: Array, level: int) -> None:
    node = cuda.grid(1)
    reached = node < len(hops) and items.spread_from(starts, neighbours, hops, level, node)
    if reached and deepest[0] == level:
        deepest[0] = level + 1


def flood(starts: Array, neighbours: Array, seeds: Array) -> Array:
    hops, deepest = empty(starts.size - 1, int32), empty(1, int32)
    every, level, reached = _line(hops.size), 0, 0
    _clear[every](hops, deepest)
    _seed[_line(seeds.size)](seeds, hops)
    while level == reached:
        _level[every](starts, neighbours, hops, deepest, level)
        level, reached = level + 1, deepest[0]
    return hops


@kernel
def _frame(
    power: Array, earlier: Array, scores: Array, moves: Array, frame: int, move: int, penalty: int
) -> None:
    beam, at = divmod(cuda.grid(1), power.shape[2])
    if beam < len(power):
        best, step = items.best_move(earlier[beam], at, move, penalty) if frame else (0, 0)
        scores[beam, at], moves[beam, frame, at] = best + int32(power[beam, frame, at]), step


@device_function
def _better(scores: Array, a: int, b: int) -> int:
    return a if scores[a] > scores[b] or (scores[a] == scores[b] and a < b) else b


@kernel
def _path(scores: Array, moves: Array, path: Array) -> None:
    best: Any = cuda.shared.array(BLOCK, int32)
    beam, thread, half, at = cuda.blockIdx.x, cuda.threadIdx.x, BLOCK // 2, 0
    for other in range(thread, scores.shape[1], BLOCK):
        at = _better(scores[beam], at, other)
    best[thread] = at
    while half:
        cuda.syncthreads()
        if thread < half:
            best[thread] = at = _better(scores[beam], at, best[thread + half])
        half //= 2
    if thread == 0:
        items.follow(moves[beam], at, path[beam])


def track(power: Array, move: int, penalty: int) -> Array:
    beams, frames, bins = power.shape
    earlier, scores = empty((beams, bins), int32), empty((beams, bins), int32)
    moves, path = empty(power.shape, np.int8), empty((beams, frames), int32)
    advance = _frame[_line(beams * bins)]
    for frame in range(frames):
        earlier, scores = scores, earlier
        advance(power, earlier, scores, moves, frame, move, penalty)
    _path[beams, BLOCK](scores, moves, path)
    return path


@kernel
def _change(
    coherence: Array,
    levels: Array,
    transition: Array,
    spread: float32,
    forward: Array,
    backward: Array,
    smoothed: Array,
) -> None:
    pixel = cuda.grid(1)
    if pixel < coherence.shape[1]:
        ahead, back, out = forward[:, :, pixel], backward[:, :, pixel], smoothed[:, pixel]
        items.smooth(coherence[:, pixel], levels, transition, spread, ahead, back, out)


def change(coherence: Array, levels: Array, transition: Array, spread: float) -> Array:
    dates, pixels = coherence.shape
    forward, backward = (empty((count, levels.size, pixels), float32) for count in (dates, 2))
    smoothed = empty(coherence.shape, float32)
    launch = _change[_line(pixels)]
    launch(coherence, levels, transition, float32(spread), forward, backward, smoothed)
    return smoothed


@kernel
def _verify(packets: Array, table: Array, checksums: Array) -> None:
    packet = cuda.grid(1)
    if packet < len(packets):
        checksums[packet] = items.checksum(packets[packet], table)


def verify(packets: Array, table: Array) -> Array:
    checksums = empty(packets.shape[0], np.uint32)
    _verify[_line(checksums.size)](packets, table, checksums)
    return checksums


@kernel
def _decode(stream: Array, starts: Array, tree: Array, levels: Array) -> None:
    block = cuda.grid(1)
    if block < len(starts):
        items.decode_block(stream, starts[block], tree, levels[block])


def decode(stream: Array, starts: Array, tree: Array, length: int) -> Array:
    levels = empty((starts.size, length), np.uint8)
    _decode[_line(starts.size)](stream, starts, tree, levels)
    return levels


@kernel
def _codes(prefixes: Array, length: int, best: Array) -> None:
    energies: Any = cuda.shared.array(BLOCK, int32)
    ends: Any = cuda.shared.array(BLOCK, int32)
    search, thread = cuda.grid(1) // BRANCHES, cuda.threadIdx.x
    branch, chips = thread % BRANCHES, min(length - prefixes.shape[1], BRANCH_CHIPS)
    energies[thread] = items.NO_ENERGY
    if search < len(prefixes) and branch < 1 << chips:
        energies[thread], ends[thread] = items.search(prefixes[search], branch, chips, length)
    cuda.syncthreads()
    if search < len(prefixes) and branch == 0:
        first = thread
        for other in range(thread + 1, thread + BRANCHES):
            if energies[other] < energies[first]:
                first = other
        best[search, 0], best[search, 1] = energies[first], ends[first]


def codes(prefixes: Array, length: int) -> Array:
    best = empty((prefixes.shape[0], 2), int32)
    _codes[_line(prefixes.shape[0] * BRANCHES)](prefixes, length, best)
    return best
