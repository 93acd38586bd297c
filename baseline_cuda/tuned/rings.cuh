// A ring is two sums along one axis, summed again along the other.
#pragma once

#include "common.cuh"

namespace tuned {

// For each of COUNT positions along a line of cells, calls emit(i, the sum of the `outer` cells in
// the training bands on its two sides, the sum of the `inner` cells between those bands).
template <int GUARD, int TRAINING, int COUNT, class Cell, class Emit>
__device__ __forceinline__ void band_sums(const Cell* outer, const Cell* inner, Emit emit) {
  constexpr int GAP = 2 * GUARD + 1, ACROSS = TRAINING + GAP;
  Cell bands[COUNT + ACROSS];
  window_sums<TRAINING, COUNT + ACROSS>([&](int i) { return outer[i]; },
                                        [&](int i, Cell sum) { bands[i] = sum; });
  window_sums<GAP, COUNT>([&](int i) { return inner[TRAINING + i]; },
                          [&](int i, Cell sum) { emit(i, bands[i] + bands[i + ACROSS], sum); });
}

template <int GUARD, int REACH>
__device__ inline int ring_cells(int row, int column, int rows, int columns) {
  return clipped_span(row, REACH, rows) * clipped_span(column, REACH, columns) -
         clipped_span(row, GUARD, rows) * clipped_span(column, GUARD, columns);
}

}  // namespace tuned
