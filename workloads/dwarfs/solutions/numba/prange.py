"""The plain algorithms as compiled Python loops, with the outer loop in parallel."""

import numpy as np
from numba import njit, prange
from numpy import complex64, float32, int32, ndarray

from . import items

PIXELS_AT_ONCE = 256  # which share one allocation of their messages

parallel = njit(parallel=True, cache=True, error_model="numpy")


@parallel
def beamform(snapshots: ndarray, steering: ndarray, loading: float) -> ndarray:
    cells, _, channels = snapshots.shape
    weights = np.empty((cells, channels), complex64)
    for cell in prange(cells):
        matrix = np.empty((channels, channels), complex64)
        for i in range(channels):
            for j in range(i + 1):
                matrix[i, j] = items.covariance(snapshots[cell], i, j)
        items.solve(matrix, steering, weights[cell], float32(loading))
    return weights


@parallel
def unwrap(
    starts: ndarray, columns: ndarray, values: ndarray, right: ndarray, iterations: int
) -> ndarray:
    phase, product = np.zeros_like(right), np.empty_like(right)
    residual, direction, norm = right.copy(), right.copy(), 0.0
    for i in prange(len(right)):
        norm += right[i] * right[i]
    for _ in range(iterations):
        curvature = left = 0.0
        for i in prange(len(right)):
            product[i] = items.row_product(starts, columns, values, direction, np.int64(i))
            curvature += product[i] * direction[i]
        step = items.ratio(norm, curvature)
        for i in prange(len(right)):
            phase[i] += step * direction[i]
            residual[i] -= step * product[i]
            left += residual[i] * residual[i]
        kept, norm = items.ratio(left, norm), left
        for i in prange(len(right)):
            direction[i] = residual[i] + kept * direction[i]
    return phase


@parallel
def diffuse(
    starts: ndarray, neighbours: ndarray, position: ndarray, phase: ndarray, steps: int
) -> ndarray:
    weights = np.empty(len(neighbours), float32)
    for node in prange(len(phase)):
        items.weigh(starts, neighbours, position, weights, np.int64(node))
    for _ in range(steps):
        updated = np.empty_like(phase)
        for node in prange(len(phase)):
            updated[node] = items.diffused(starts, neighbours, weights, phase, np.int64(node))
        phase = updated
    return phase


@parallel
def flood(starts: ndarray, neighbours: ndarray, seeds: ndarray) -> ndarray:
    hops = np.full(len(starts) - 1, items.UNREACHED, int32)
    for seed in seeds:
        hops[seed] = 0
    for level in range(len(hops)):
        reached = 0
        for node in prange(len(hops)):
            reached += items.spread_from(starts, neighbours, hops, level, np.int64(node))
        if not reached:
            break
    return hops


@njit
def _track_beam(power: ndarray, move: int, penalty: int, path: ndarray) -> None:
    frames, bins = power.shape
    earlier, scores = np.empty(bins, int32), power[0].astype(int32)
    moves = np.zeros((frames, bins), np.int8)
    for frame in range(1, frames):
        earlier, scores = scores, earlier
        for at in range(bins):
            best, moves[frame, at] = items.best_move(earlier, at, move, penalty)
            scores[at] = best + power[frame, at]
    items.follow(moves, int(scores.argmax()), path)


@parallel
def track(power: ndarray, move: int, penalty: int) -> ndarray:
    path = np.empty(power.shape[:2], int32)
    for beam in prange(len(power)):
        _track_beam(power[beam], move, penalty, path[beam])
    return path


@parallel
def change(coherence: ndarray, levels: ndarray, transition: ndarray, spread: float) -> ndarray:
    dates, pixels = coherence.shape
    smoothed = np.empty_like(coherence)
    for band in prange(-(-pixels // PIXELS_AT_ONCE)):
        forward = np.empty((dates, len(levels)), float32)
        backward = np.empty((2, len(levels)), float32)
        for pixel in range(band * PIXELS_AT_ONCE, min((band + 1) * PIXELS_AT_ONCE, pixels)):
            series, out = coherence[:, pixel], smoothed[:, pixel]
            items.smooth(series, levels, transition, float32(spread), forward, backward, out)
    return smoothed


@parallel
def verify(packets: ndarray, table: ndarray) -> ndarray:
    checksums = np.empty(len(packets), np.uint32)
    for packet in prange(len(packets)):
        checksums[packet] = items.checksum(packets[packet], table)
    return checksums


@parallel
def decode(stream: ndarray, starts: ndarray, tree: ndarray, length: int) -> ndarray:
    levels = np.empty((len(starts), length), np.uint8)
    for block in prange(len(starts)):
        items.decode_block(stream, starts[block], tree, levels[block])
    return levels


@parallel
def codes(prefixes: ndarray, length: int) -> ndarray:
    best = np.empty((len(prefixes), 2), int32)
    for search in prange(len(prefixes)):
        best[search, 0], best[search, 1] = items.search(prefixes[search], 0, 0, length)
    return best
