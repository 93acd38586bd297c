// Marks detections by way of shared memory, for rings that are too wide for strips.
//
// A block owns a tile of ROWS rows. First each thread takes a column, and leaves two sums for each
// pixel in shared memory: the ring's whole height, and its top and bottom alone. Then each takes a
// run of 16 pixels along a row, and adds those sums into rings.
#pragma once

#include "marks.cuh"
#include "rings.cuh"

namespace tuned {

template <int REACH, int THREADS>
constexpr int DETECT_COLUMNS = (THREADS - 2 * REACH) / DETECT_RUN * DETECT_RUN;

// From shared memory to registers, 16 bytes at a time.
template <int COUNT>
__device__ __forceinline__ void load_run(const float* from, float (&to)[COUNT]) {
#pragma unroll
  for (int i = 0; i < COUNT; i += 4) {
    const float4 four = *reinterpret_cast<const float4*>(from + i);
    to[i] = four.x, to[i + 1] = four.y, to[i + 2] = four.z, to[i + 3] = four.w;
  }
}

template <int GUARD, int TRAINING, int ROWS, int THREADS>
__global__ void __launch_bounds__(THREADS)
    detect_tiles(const float* __restrict__ image, const Marks marks, int columns, float factor) {
  constexpr int REACH = GUARD + TRAINING, RUN = DETECT_RUN, COLUMNS = DETECT_COLUMNS<REACH, THREADS>;
  // Neighbouring lanes read neighbouring rows, which the padding puts in different banks.
  __shared__ __align__(16) float whole[ROWS][THREADS + 4], ends[ROWS][THREADS + 4],
      centres[ROWS][THREADS + 4];
  const int rows = marks.rows, top = blockIdx.y * ROWS, left = blockIdx.x * COLUMNS;

  const int own_column = left - REACH + int(threadIdx.x);
  const bool wanted = own_column >= 0 && own_column < columns && threadIdx.x < COLUMNS + 2 * REACH;
  const long long own_top = (long long)(top - REACH) * columns + own_column;
  float cells[ROWS + 2 * REACH];
#pragma unroll
  for (int r = 0; r < ROWS + 2 * REACH; ++r) {
    const bool inside = wanted && unsigned(top - REACH + r) < unsigned(rows);
    cells[r] = inside ? image[own_top + (long long)r * columns] : 0.0f;
  }
  band_sums<GUARD, TRAINING, ROWS>(cells, cells, [&](int r, float bands, float between) {
    whole[r][threadIdx.x] = bands + between;
    ends[r][threadIdx.x] = bands;
    centres[r][threadIdx.x] = cells[r + REACH];
  });
  __syncthreads();

  for (int item = threadIdx.x; item < ROWS * (COLUMNS / RUN); item += THREADS) {
    const int r = item % ROWS, c = item / ROWS * RUN, row = top + r, column = left + c;
    if (row >= rows || column >= marks.words_per_row * WORD) continue;
    constexpr int SPAN = (RUN + 2 * REACH + 3) / 4 * 4;
    float outer[SPAN], inner[SPAN], pixels[SPAN], rings[RUN];
    load_run(&whole[r][c], outer);
    load_run(&ends[r][c], inner);
    load_run(&centres[r][c], pixels);
    band_sums<GUARD, TRAINING, RUN>(
        outer, inner, [&](int i, float bands, float between) { rings[i] = bands + between; });

    unsigned found = 0;
    if (column >= REACH && column + RUN + REACH <= columns) {
      const float scale = factor / ring_cells<GUARD, REACH>(row, column, rows, columns);
#pragma unroll
      for (int i = 0; i < RUN; ++i)
        if (pixels[REACH + i] > scale * rings[i]) found |= 1 << i;
    } else {
#pragma unroll
      for (int i = 0; i < RUN; ++i) {
        const int count = ring_cells<GUARD, REACH>(row, column + i, rows, columns);
        if (column + i < columns && count > 0 && pixels[REACH + i] * count > factor * rings[i])
          found |= 1 << i;
      }
    }
    reinterpret_cast<RunMarks*>(marks.words + size_t(row) * marks.words_per_row)[column / RUN] = found;
  }
}

template <int GUARD, int TRAINING, int ROWS = 16, int THREADS = 128>
Function tiled_detect(int rows, int columns, float factor) {
  const dim3 tile(DETECT_COLUMNS<GUARD + TRAINING, THREADS>, ROWS);
  return listed(detect_tiles<GUARD, TRAINING, ROWS, THREADS>, THREADS, tile, rows, columns, factor);
}

}  // namespace tuned
