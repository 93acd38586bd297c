// Marks detections in registers alone.
//
// A warp walks down a strip of the image, four or eight columns to a lane. Each lane keeps its last
// rows and their band sums, loads some rows ahead, and gets its neighbours' sums by shuffles. So a row
// is read and summed once, and there is no barrier.
#pragma once

#include "marks.cuh"
#include "rings.cuh"

namespace tuned {

constexpr int STRIP_HALO = 8, STRIP_WARPS = 2;  // columns on each side, and warps to a block

// A lane's part of a row.
template <int WIDTH>
struct Cells {
  float at[WIDTH];

  __device__ __forceinline__ Cells operator+(const Cells& other) const {
    Cells sum;
#pragma unroll
    for (int i = 0; i < WIDTH; ++i) sum.at[i] = at[i] + other.at[i];
    return sum;
  }

  // The cell `i` places after this lane's first, which may be another lane's.
  __device__ __forceinline__ float operator()(int i) const {
    const float cell = at[i & (WIDTH - 1)];
    return i < 0        ? __shfl_up_sync(ALL_LANES, cell, (WIDTH - 1 - i) / WIDTH)
           : i >= WIDTH ? __shfl_down_sync(ALL_LANES, cell, i / WIDTH)
                        : cell;
  }
};

// The rows that a lane keeps lie in a cycle of PERIOD places. Loops over it are unrolled, so that each
// place is a register. ALIGNED says that the image's width is a multiple of four. FETCH is how many
// rows before its load a row is asked into the cache, and RESIDENT the blocks that should fit the registers.
template <int GUARD, int TRAINING, bool ALIGNED, int WIDTH, int PERIOD, int FETCH, int RESIDENT_>
struct Strip {
  using Row = Cells<WIDTH>;
  static constexpr int REACH = GUARD + TRAINING, GAP = 2 * GUARD + 1, RESIDENT = RESIDENT_;
  static constexpr int HALO_LANES = STRIP_HALO / WIDTH, COLUMNS = WARP * WIDTH - 2 * STRIP_HALO;
  static constexpr int AHEAD = PERIOD - 1 - REACH;
  static_assert(REACH <= STRIP_HALO && GAP % TRAINING <= GUARD + 1 && TRAINING + GAP < PERIOD);

  const Marks marks;
  int columns, top, bottom;
  int column, last;   // this lane's first, and the row after the last that the strip's rings reach
  const float* next;  // this lane's cells in the row to be loaded
  Row cells[PERIOD], bands[PERIOD];  // a band is the sum of TRAINING rows, down to this one

  __device__ Strip(const float* image, Marks marks, int columns, int left, int top, int height)
      : marks(marks), columns(columns), top(top), bottom(min(top + height, marks.rows)),
        column(left + WIDTH * int(threadIdx.x % WARP) - STRIP_HALO), last(min(bottom + REACH, marks.rows)),
        next(image + ((long long)(top - REACH) * columns + column)) {}

  // Below, `n` counts rows from the one at place 0, which lies REACH rows under `top`.
  static __device__ constexpr int place(int n) { return (n + 3 * PERIOD) % PERIOD; }
  __device__ bool has_column(int i) const { return unsigned(column + i) < unsigned(columns); }

  __device__ __forceinline__ void load(int n) {
    const int row = top + REACH + n;
    const auto inside = [&](int i) { return unsigned(row) < unsigned(last) && has_column(i); };
    float* to = cells[place(n)].at;
#pragma unroll
    for (int i = 0; i < WIDTH; i += ALIGNED ? 4 : 1) {
      if constexpr (ALIGNED) {
        const float4 four = inside(i) ? __ldg(reinterpret_cast<const float4*>(next + i)) : float4{};
        to[i] = four.x, to[i + 1] = four.y, to[i + 2] = four.z, to[i + 3] = four.w;
      } else {
        to[i] = inside(i) ? __ldg(next + i) : 0.0f;
      }
    }
    if (FETCH && n >= AHEAD - FETCH && unsigned(row + FETCH) < unsigned(last) && has_column(0))
      prefetch(next + (long long)FETCH * columns);
    next += columns;
  }

  // By halves, which neighbouring bands share.
  template <int COUNT>
  __device__ __forceinline__ Row down_to(int n) const {
    if constexpr (COUNT == 1) return cells[place(n)];
    else return down_to<COUNT / 2>(n - (COUNT + 1) / 2) + down_to<(COUNT + 1) / 2>(n);
  }

  // Of the pixels that lie REACH rows above row n.
  __device__ __forceinline__ Row rings(int n) const {
    const Row ends = bands[place(n)] + bands[place(n - TRAINING - GAP)];
    Row whole = ends, sides, sums;
#pragma unroll
    for (int i = 0; i < GAP / TRAINING; ++i) whole = whole + bands[place(n - GAP + i * TRAINING)];
    if constexpr (GAP % TRAINING > 0) whole = whole + down_to<GAP % TRAINING>(n - TRAINING);
    window_sums<TRAINING, WIDTH>(whole, [&](int i, float sum) { sides.at[i] = sum; });
    window_sums<GAP, WIDTH>([&](int i) { return ends(i - GUARD); }, [&](int i, float sum) {
      sums.at[i] = sides(i - REACH) + sides(i + GUARD + 1) + sum;
    });
    return sums;
  }

  // What four rings are multiplied by. It is no number for a pixel that cannot be a detection.
  __device__ float4 scales_of(int row, int first, float factor) const {
    const auto scale = [&](int i) {
      const int count = ring_cells<GUARD, REACH>(row, column + first + i, marks.rows, columns);
      return has_column(first + i) && count > 0 ? factor / count : NAN;
    };
    return make_float4(scale(0), scale(1), scale(2), scale(3));
  }

  __device__ __forceinline__ void walk(float factor) {
    // Each lane's own, for the rows of one period. They change only near the image's top and bottom.
    __shared__ float4 scales[WIDTH / 4][PERIOD][STRIP_WARPS * WARP];
    const int lane = threadIdx.x % WARP, pitch = marks.words_per_row * sizeof(WordMarks);
    const bool writes = lane >= HALO_LANES && lane < WARP - HALO_LANES && column % 8 == 0 && column / 8 < pitch;
    unsigned char* out = reinterpret_cast<unsigned char*>(marks.words) + size_t(top) * pitch + column / 8;
#pragma unroll
    for (int n = -2 * REACH - AHEAD; n < 0; ++n) {
      load(n + AHEAD);
      if (n >= -TRAINING - GAP) bands[place(n)] = down_to<TRAINING>(n);
    }
    for (bool is_stale = true;; top += PERIOD) {
      const bool is_clipped = top < REACH || top + PERIOD + REACH > marks.rows;
#pragma unroll 1
      for (int i = 0; (is_stale || is_clipped) && i < WIDTH; i += 4) {
        float4 own;
#pragma unroll 1
        for (int n = 0; n < PERIOD; ++n)
          scales[i / 4][n][threadIdx.x] = own = n == 0 || is_clipped ? scales_of(top + n, i, factor) : own;
      }
      is_stale = is_clipped;
#pragma unroll
      for (int n = 0; n < PERIOD; ++n, out += pitch) {
        // A branch also keeps the compiler from moving the loads down to where they are used.
        if (n % 2 == 0 && top + n >= bottom) return;
        load(n + AHEAD);
        bands[place(n)] = down_to<TRAINING>(n);
        const Row sums = rings(n), pixels = cells[place(n - REACH)];
        unsigned found = 0;
#pragma unroll
        for (int i = 0; i < WIDTH; ++i) {
          const float4 four = scales[i / 4][n][threadIdx.x];
          const float scale[] = {four.x, four.y, four.z, four.w};
          if (pixels.at[i] > scale[i % 4] * sums.at[i]) found |= 1 << i;
        }
        if (WIDTH == 4) found |= __shfl_down_sync(ALL_LANES, found, 1) << 4;
        if (writes && top + n < bottom) *out = found;
      }
    }
  }
};

// The warps of a block lie side by side.
template <class Strip>
__global__ void __launch_bounds__(STRIP_WARPS * WARP, Strip::RESIDENT)
    detect_strips(const float* __restrict__ image, const Marks marks, int columns, float factor, int height) {
  // By way of a shuffle, so that the compiler knows that the lanes stay together.
  const int left = __shfl_sync(ALL_LANES, (blockIdx.x * STRIP_WARPS + threadIdx.x / WARP) * Strip::COLUMNS, 0);
  if (left < marks.words_per_row * WORD) Strip(image, marks, columns, left, blockIdx.y * height, height).walk(factor);
}

// The strips fill the GPU FILLINGS times.
template <class Strip, int FILLINGS>
Function stripped_detect(int rows, int columns, float factor) {
  const int width = STRIP_WARPS * Strip::COLUMNS;
  const int down = std::max<int>(1, FILLINGS * Strip::RESIDENT * multiprocessors() / blocks(columns, width));
  const int height = std::max<int>(blocks(rows, down), 8);
  return listed(detect_strips<Strip>, STRIP_WARPS * WARP, dim3(width, height), rows, columns, factor, height);
}

template <int GUARD, int TRAINING>
Function narrow_detect(int rows, int columns, float factor) {
  if (columns % 4) return stripped_detect<Strip<GUARD, TRAINING, false, 4, 12, 0, 8>, 2>(rows, columns, factor);
  return stripped_detect<Strip<GUARD, TRAINING, true, 8, 10, 4, 4>, 2>(rows, columns, factor);
}

}  // namespace tuned
