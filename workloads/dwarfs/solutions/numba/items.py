"""The work on one item of each problem, which the CPU's loops and the GPU's kernels both call.

A Python float is float64, and so is a float32 combined with an integer: hence `float32(...)`
around every constant and count.
"""

import math
from typing import Any

from numba import njit
from numba.extending import intrinsic
from numpy import complex64, float32, int64

Array = Any  # NumPy's, or Numba's on a GPU

RATE, ZERO, ONE = float32(1 / 16), float32(0), float32(1)
UNREACHED = -1
NO_ENERGY = 1 << 30  # more than any code has

# Numba compiles such a function for the GPU too, when a kernel calls it.
item = njit(error_model="numpy")


@item
def _over(z: complex64, divisor: float32) -> complex64:
    return complex64(complex(z.real / divisor, z.imag / divisor))


@item
def covariance(x: Array, i: int, j: int) -> complex64:
    total = complex64(0)
    for look in range(len(x)):
        total += x[look, i] * x[look, j].conjugate()
    return _over(total, float32(len(x)))


@item
def solve(matrix: Array, steering: Array, w: Array, loading: float32) -> None:
    """Cholesky's factor replaces the lower triangle, and the two substitutions work in `w`."""
    channels = len(steering)
    power = gain = ZERO
    for i in range(channels):
        power += matrix[i, i].real / float32(channels)
    for i in range(channels):
        matrix[i, i] += loading * power if power > 0 else ONE
        rest = steering[i]
        for j in range(i + 1):
            value = matrix[i, j]
            for k in range(j):
                value -= matrix[i, k] * matrix[j, k].conjugate()
            if j < i:
                matrix[i, j] = _over(value, matrix[j, j].real)
                rest -= matrix[i, j] * w[j]
            else:
                matrix[i, i] = math.sqrt(value.real)
        w[i] = rest = _over(rest, matrix[i, i].real)
        gain += rest.real * rest.real + rest.imag * rest.imag
    for i in range(channels - 1, -1, -1):
        rest = _over(w[i], gain)
        for k in range(i + 1, channels):
            rest -= w[k] * matrix[k, i].conjugate()
        w[i] = _over(rest, matrix[i, i].real)


@item
def row_product(starts: Array, columns: Array, values: Array, vector: Array, row: int) -> float32:
    total = ZERO
    for entry in range(starts[row], starts[row + 1]):
        total += values[entry] * vector[columns[entry]]
    return total


@item
def ratio(above: float, below: float) -> float32:
    return float32(above / below) if below > 0 else ZERO


@item
def weigh(starts: Array, neighbours: Array, position: Array, weights: Array, node: int) -> None:
    for arc in range(starts[node], starts[node + 1]):
        x = position[neighbours[arc], 0] - position[node, 0]
        y = position[neighbours[arc], 1] - position[node, 1]
        weights[arc] = RATE / (ONE + x * x + y * y)


@item
def diffused(starts: Array, neighbours: Array, weights: Array, phase: Array, node: int) -> float32:
    here, flow = phase[node], ZERO
    for arc in range(starts[node], starts[node + 1]):
        flow += weights[arc] * (phase[neighbours[arc]] - here)
    return here + flow


@item
def spread_from(starts: Array, neighbours: Array, hops: Array, level: int, node: int) -> bool:
    """Whether it reached a new pixel. Threads that race all write the same value."""
    reached = False
    if hops[node] == level:
        for arc in range(starts[node], starts[node + 1]):
            if hops[neighbours[arc]] == UNREACHED:
                hops[neighbours[arc]], reached = level + 1, True
    return reached


@item
def best_move(earlier: Array, at: int, move: int, penalty: int) -> tuple[int, int]:
    """The best score that reaches this bin, and the move back to the bin that it comes from."""
    best, chosen = -(1 << 30), 0
    for step in range(max(-move, -at), min(move, len(earlier) - 1 - at) + 1):
        score = earlier[at + step] - penalty * abs(step)
        chosen, best = step if score > best else chosen, max(score, best)
    return best, chosen


@item
def follow(moves: Array, at: int, path: Array) -> None:
    for frame in range(len(path) - 1, -1, -1):
        path[frame] = at
        at += int(moves[frame, at])


@item
def _likelihood(coherence: float32, level: float32, spread: float32) -> float32:
    z = (coherence - level) / spread
    return float32(math.exp(float32(-0.5) * z * z))


@item
def smooth(
    series: Array,
    levels: Array,
    transition: Array,
    spread: float32,
    forward: Array,
    backward: Array,
    smoothed: Array,
) -> None:
    """Each date's messages are scaled by the sum of the last date's, to keep them in float32."""
    dates, states, scale = len(series), len(levels), ONE
    for date in range(dates):
        total = ZERO
        for state in range(states):
            prior = ZERO if date else ONE
            for source in range(states if date else 0):
                prior += forward[date - 1, source] * transition[source, state]
            forward[date, state] = scale * prior * _likelihood(series[date], levels[state], spread)
            total += forward[date, state]
        scale = ONE / total
    scale = ONE
    for date in range(dates - 1, -1, -1):
        total = weight = level = ZERO
        for state in range(states):
            later = ZERO if date < dates - 1 else ONE
            for target in range(states if date < dates - 1 else 0):
                later += transition[state, target] * backward[1 - date % 2, target]
            later *= scale
            weight += forward[date, state] * later
            level += forward[date, state] * later * levels[state]
            backward[date % 2, state] = later * _likelihood(series[date], levels[state], spread)
            total += backward[date % 2, state]
        smoothed[date], scale = level / weight, ONE / total


@item
def checksum(packet: Array, table: Array) -> int64:
    remainder = int64(0xFFFFFFFF)
    for byte in packet:
        remainder = int64(table[(remainder ^ int64(byte)) & 0xFF]) ^ (remainder >> 8)
    return remainder ^ 0xFFFFFFFF


@item
def decode_block(stream: Array, start: int, tree: Array, levels: Array) -> None:
    bit = node = count = 0
    while count < len(levels):
        node = tree[node, int64(stream[start + (bit >> 3)]) >> (7 - (bit & 7)) & 1]
        bit += 1
        if node < 0:
            levels[count], node, count = ~node, 0, count + 1


@intrinsic
def _count_bits(typing_context: Any, word: Any) -> Any:
    """One instruction on both devices, which Numba has no function for on a CPU."""
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@item
def _least_energy(code: int, placed: int, length: int) -> int:
    """No code that starts with these chips has less. Each open product moves its sidelobe by 1."""
    energy = 0
    for lag in range(1, length):
        known = max(placed - lag, 0)
        sidelobe = known - 2 * _count_bits((code ^ code >> lag) & ((1 << known) - 1))
        least = max(abs(sidelobe) - (length - lag - known), (length - lag) & 1)
        energy += least * least
    return energy


@item
def search(prefix: Array, branch: int, chips: int, length: int) -> tuple[int, int]:
    """The least energy and its end, among codes whose next `chips` are the bits of `branch`.

    The search is depth first, and the code's own bits are the stack.
    """
    code = 0
    for chip in prefix:
        code = code << 1 | int(chip)
    code, fixed = code << chips | branch, len(prefix) + chips
    placed, lowest, end = fixed, NO_ENERGY, 0
    while True:
        # A bound costs as much as a code, so it is taken only where it may rule out several.
        is_judged = placed == length or (placed + 1 < length and lowest < NO_ENERGY)
        energy = _least_energy(code, placed, length) if is_judged else 0
        if energy < lowest and placed < length:
            code, placed = code << 1, placed + 1
            continue
        if energy < lowest:
            lowest, end = energy, code & ((1 << (length - len(prefix))) - 1)
        while placed > fixed and code & 1:
            code, placed = code >> 1, placed - 1
        if placed == fixed:
            return lowest, end
        code |= 1
