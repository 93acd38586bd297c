// Marks detections in registers alone.
//
// A warp takes a patch of the image, four columns to a lane. Each lane sums down its own columns, gets
// its neighbours' sums by shuffles, and adds them into rings. With no shared memory and no barrier,
// it issues about half the instructions of a tile. The width must be a multiple of four.
#pragma once

#include "detect_tiles.cuh"

namespace tuned {

// A lane's four cells, between REACH cells from the lanes on each side.
template <int REACH>
__device__ __forceinline__ void with_neighbours(float4 own, float* line) {
  const float cells[] = {own.x, own.y, own.z, own.w};
#pragma unroll
  for (int i = -REACH; i < 4 + REACH; ++i) {
    const float cell = cells[i & 3];
    line[i] = i < 0    ? __shfl_up_sync(ALL_LANES, cell, (3 - i) / 4)
              : i >= 4 ? __shfl_down_sync(ALL_LANES, cell, i / 4)
                       : cell;
  }
}

constexpr int HALO_LANES = 2, DETECT_PATCH = 4 * (WARP - 2 * HALO_LANES);  // columns

template <int GUARD, int TRAINING, int ROWS, bool EDGE>
__device__ __forceinline__ void detect_patch(const float* __restrict__ image, const Marks& marks,
                                             int columns, float factor, int top, int column) {
  constexpr int REACH = GUARD + TRAINING, CELLS = 4 * TRAINING * (TRAINING + 2 * GUARD + 1);
  const int rows = marks.rows, lane = threadIdx.x % WARP;
  const float* corner = image + (long long)(top - REACH) * columns + column;
  float4 cells[ROWS + 2 * REACH];
#pragma unroll
  for (int r = 0; r < ROWS + 2 * REACH; ++r, corner += columns) {
    const bool inside = unsigned(column) < unsigned(columns) && unsigned(top - REACH + r) < unsigned(rows);
    cells[r] = !EDGE || inside ? *reinterpret_cast<const float4*>(corner) : float4{};
  }
  const bool writes = lane % 4 == HALO_LANES && lane < WARP - HALO_LANES &&
                      column < marks.words_per_row * WORD;
  RunMarks* out = reinterpret_cast<RunMarks*>(marks.words + size_t(top) * marks.words_per_row) +
                  column / DETECT_RUN;
  const float scale = factor / CELLS;
  band_sums<GUARD, TRAINING, ROWS>(cells, cells, [&](int r, float4 ends, float4 between) {
    float outer[4 + 2 * REACH], inner[4 + 2 * REACH];
    with_neighbours<REACH>(ends + between, outer + REACH);
    with_neighbours<GUARD>(ends, inner + REACH);
    const float4 centre = cells[r + REACH];
    const float pixels[] = {centre.x, centre.y, centre.z, centre.w};
    unsigned found = 0;
    band_sums<GUARD, TRAINING, 4>(outer, inner, [&](int i, float sides, float middle) {
      const float ring = sides + middle;
      if (EDGE) {
        const int count = ring_cells<GUARD, REACH>(top + r, column + i, rows, columns);
        if (count > 0 && pixels[i] * count > factor * ring) found |= 1 << i;
      } else if (pixels[i] > scale * ring) {
        found |= 1 << i;
      }
    });
    found |= __shfl_down_sync(ALL_LANES, found, 1) << 4;
    found |= __shfl_down_sync(ALL_LANES, found, 2) << 8;
    if (writes && (!EDGE || top + r < rows)) *out = found;
    out += marks.words_per_row * (WORD / DETECT_RUN);
  });
}

// A warp owns a patch of ROWS rows. Those of a block lie one above another, and share their halos.
template <int GUARD, int TRAINING, int ROWS, int WARPS, int RESIDENT>
__global__ void __launch_bounds__(WARPS * WARP, RESIDENT)
    detect_patches(const float* __restrict__ image, const Marks marks, int columns, float factor) {
  constexpr int REACH = GUARD + TRAINING;
  static_assert(REACH <= 4 * HALO_LANES);
  // By way of a shuffle, so that the compiler knows that the lanes stay together.
  const int top = __shfl_sync(ALL_LANES, (blockIdx.y * WARPS + threadIdx.x / WARP) * ROWS, 0);
  const int left = blockIdx.x * DETECT_PATCH - 4 * HALO_LANES, column = left + 4 * (threadIdx.x % WARP);
  if (top >= REACH && top + ROWS + REACH <= marks.rows && left >= 0 && left + 4 * WARP <= columns)
    detect_patch<GUARD, TRAINING, ROWS, false>(image, marks, columns, factor, top, column);
  else if (top < marks.rows)
    detect_patch<GUARD, TRAINING, ROWS, true>(image, marks, columns, factor, top, column);
}

template <int GUARD, int TRAINING, int ROWS = 16, int WARPS = 4, int RESIDENT = 3>
Function patched_detect(int rows, int columns, float factor) {
  if (columns % 4) return tiled_detect<GUARD, TRAINING>(rows, columns, factor);
  return listed(detect_patches<GUARD, TRAINING, ROWS, WARPS, RESIDENT>, WARPS * WARP,
                dim3(DETECT_PATCH, ROWS * WARPS), rows, columns, factor);
}

}  // namespace tuned
