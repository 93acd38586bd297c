// Coherence in one launch, with the sums between the two passes kept on the chip.
//
// A block owns a tile of ROWS rows. First each thread takes a column, and leaves its window sums in
// shared memory. Then each takes a run of 8 pixels along a row, and sums those sums. Both passes are
// `window_sums`, so a wide window costs only its wider halo. The swept square windows are compiled one
// by one, for widths that are whole runs. One more kernel takes any other window as an argument.
//
// Error bound. The sums round as the plain kernel's do. Two hardware reciprocal square roots, of 2
// units in the last place each, add under 1e-6.
#pragma once

#include "common.cuh"

namespace tuned {

constexpr int COHERENCE_RUN = 8;

template <int WINDOW, int ROWS, int THREADS>
struct CoherenceTile {
  static constexpr int RUN = COHERENCE_RUN, HALO = WINDOW / 2;
  static constexpr int COLUMNS = (THREADS - 2 * HALO) / RUN * RUN;
};

__device__ inline float4 products(float2 p, float2 q) {
  return make_float4(p.x * q.x + p.y * q.y, p.y * q.x - p.x * q.y, p.x * p.x + p.y * p.y,
                     q.x * q.x + q.y * q.y);
}

// From the sums of a conj(b), of the power of a, and of the power of b.
__device__ inline float coherence_of(float4 sum) {
  // Scaled before it is squared, which would overflow float32 at amplitudes of 1e9.
  const float scale = rsqrtf(sum.z) * rsqrtf(sum.w), re = sum.x * scale, im = sum.y * scale;
  const float square = re * re + im * im;  // not a number where either power is 0
  return square > 0.0f && fminf(sum.z, sum.w) > 0.0f ? fminf(square * rsqrtf(square), 1.0f) : 0.0f;
}

template <int WINDOW, int ROWS, int THREADS, int RESIDENT>
__global__ void __launch_bounds__(THREADS, RESIDENT)
    coherence_tiles(const float2* __restrict__ a, const float2* __restrict__ b,
                    float* __restrict__ coherence, int rows, int columns) {
  using Tile = CoherenceTile<WINDOW, ROWS, THREADS>;
  constexpr int RUN = Tile::RUN, RUNS = THREADS / RUN;
  // A gap after each run puts neighbouring runs in different banks.
  __shared__ float4 column_sums[ROWS][RUNS * (RUN + 1)];
  const int top = blockIdx.y * ROWS, left = blockIdx.x * Tile::COLUMNS;

  const int own_column = left - Tile::HALO + int(threadIdx.x);
  const bool wanted = own_column >= 0 && own_column < columns && threadIdx.x < Tile::COLUMNS + WINDOW - 1;
  const long long own_top = (long long)(top - Tile::HALO) * columns + own_column;
  window_sums<WINDOW, ROWS>(
      [&](int r) {
        const bool inside = wanted && unsigned(top - Tile::HALO + r) < unsigned(rows);
        const long long pixel = own_top + (long long)r * columns;
        return products(inside ? a[pixel] : float2{}, inside ? b[pixel] : float2{});
      },
      [&](int r, float4 sum) { column_sums[r][threadIdx.x + threadIdx.x / RUN] = sum; });
  __syncthreads();

  const int run = threadIdx.x % RUNS, column = left + run * RUN;
  if (run * RUN >= Tile::COLUMNS || column >= columns) return;
  for (int r = threadIdx.x / RUNS; r < ROWS && top + r < rows; r += THREADS / RUNS) {
    const float4* cells = &column_sums[r][run * (RUN + 1)];
    float found[RUN];
    window_sums<WINDOW, RUN>([&](int c) { return cells[c + c / RUN]; },
                             [&](int c, float4 sum) { found[c] = coherence_of(sum); });
    float* out = coherence + size_t(top + r) * columns + column;
#pragma unroll
    for (int c = 0; c < RUN; c += 4)
      __stwb(reinterpret_cast<float4*>(out + c),
             make_float4(found[c], found[c + 1], found[c + 2], found[c + 3]));
  }
}

// The window is at least SHORTEST rows high. Results go back through shared memory to a thread for each
// column, so that their stores are coalesced however the rows are aligned.
template <int SHORTEST, int ROWS, int THREADS, int RESIDENT>
__global__ void __launch_bounds__(THREADS, RESIDENT)
    coherence_any_tiles(const float2* __restrict__ a, const float2* __restrict__ b,
                        float* __restrict__ coherence, int rows, int columns, int height, int width,
                        int tile_columns) {
  constexpr int RUN = COHERENCE_RUN, RUNS = THREADS / RUN;
  __shared__ float4 column_sums[ROWS][RUNS * (RUN + 1)];
  __shared__ float found[ROWS][RUNS * (RUN + 1)];
  const int top = blockIdx.y * ROWS, left = blockIdx.x * tile_columns, own = threadIdx.x + threadIdx.x / RUN;

  const int own_column = left - width / 2 + int(threadIdx.x);
  const ColumnFrom p(a, top - height / 2, own_column, rows, columns);
  const ColumnFrom q(b, top - height / 2, own_column, rows, columns);
  any_window_sums<ROWS, SHORTEST, 2>(height, [&](int r) { return products(p(r), q(r)); },
                                     [&](int r, float4 sum) { column_sums[r][own] = sum; });
  __syncthreads();

  const int run = threadIdx.x % RUNS, start = run * (RUN + 1);
#pragma unroll 1
  for (int r = threadIdx.x / RUNS; r < ROWS && run * RUN < tile_columns; r += THREADS / RUNS)
    any_window_sums<RUN, 1, 2>(width, [&](unsigned c) { return column_sums[r][start + c + c / RUN]; },
                               [&](int c, float4 sum) { found[r][start + c] = coherence_of(sum); });
  __syncthreads();

  if (threadIdx.x >= tile_columns || left + threadIdx.x >= columns) return;
  float* out = coherence + size_t(top) * columns + left + threadIdx.x;
#pragma unroll
  for (int r = 0; r < ROWS; ++r, out += columns)
    if (top + r < rows) *out = found[r][own];
}

// RESIDENT is the number of blocks that should fit a multiprocessor's registers.
template <int WINDOW, int ROWS, int THREADS, int RESIDENT>
Function tiled_coherence(int rows, int columns) {
  const dim3 grid(blocks(columns, CoherenceTile<WINDOW, ROWS, THREADS>::COLUMNS), blocks(rows, ROWS));
  return [=](const Inputs& in) {
    Array coherence = empty({Dtype::float32, {rows, columns}});
    coherence_tiles<WINDOW, ROWS, THREADS, RESIDENT><<<grid, THREADS>>>(
        in[0].as<float2>(), in[1].as<float2>(), coherence.as<float>(), rows, columns);
    return coherence;
  };
}

template <int SHORTEST, int ROWS, int THREADS, int RESIDENT>
Function any_tiled_coherence(int rows, int columns, int height, int width) {
  const int tile_columns = (THREADS - (width - 1)) / COHERENCE_RUN * COHERENCE_RUN;
  const dim3 grid(blocks(columns, tile_columns), blocks(rows, ROWS));
  return [=](const Inputs& in) {
    Array coherence = empty({Dtype::float32, {rows, columns}});
    coherence_any_tiles<SHORTEST, ROWS, THREADS, RESIDENT><<<grid, THREADS>>>(
        in[0].as<float2>(), in[1].as<float2>(), coherence.as<float>(), rows, columns, height, width,
        tile_columns);
    return coherence;
  };
}

}  // namespace tuned

extern "C" Function prepare_coherence(const Shapes& shapes, const Parameters& parameters) {
  const int rows = shapes[0][0], columns = shapes[0][1];
  const int height = parameters.integer("window", 0), width = parameters.integer("window", 1);
  if (height == width && columns % tuned::COHERENCE_RUN == 0) {
    switch (width) {
      case 3: return tuned::tiled_coherence<3, 8, 128, 8>(rows, columns);
      case 5: return tuned::tiled_coherence<5, 8, 128, 8>(rows, columns);
      case 7: return tuned::tiled_coherence<7, 16, 128, 4>(rows, columns);
      case 11: return tuned::tiled_coherence<11, 16, 128, 4>(rows, columns);
      case 15: return tuned::tiled_coherence<15, 16, 128, 4>(rows, columns);
      case 21: return tuned::tiled_coherence<21, 16, 128, 4>(rows, columns);
    }
  }
  // A window is clipped at the edges, so beyond this it takes in no more. The widest leave a tile no room.
  const int high = std::min<int64_t>(height, 2LL * rows - 1);
  const int wide = std::min<int64_t>(width, 2LL * columns - 1);
  if (wide > 201 || columns > tuned::MAX_COLUMNS) return plain_coherence(shapes, parameters);
  if (wide <= 33 && high < 9) return tuned::any_tiled_coherence<1, 8, 128, 6>(rows, columns, high, wide);
  if (wide <= 33) return tuned::any_tiled_coherence<9, 16, 128, 4>(rows, columns, high, wide);
  return tuned::any_tiled_coherence<1, 8, 256, 3>(rows, columns, high, wide);
}
