// Every iteration of despeckling in one launch, reading and writing each pixel once an iteration.
//
// The blocks stay resident, and meet at a barrier across the grid between iterations. A warp takes
// a patch of the image into registers, four columns to a lane, and gets its neighbours by shuffles,
// so the coefficients never reach memory. A lane's columns are two of the pairs that give the speckle
// level, so it sums their contrast as it writes them: the next level needs no pass of its own. No-data
// never moves, so the pairs are counted once, and only a patch that holds no-data tests for it.
//
// Error bound. Contrasts are float32 sums of up to 16 squares, added in float64: within 2e-6 of s.
// The reciprocal is the hardware's, within a unit in the last place, and takes a denominator under
// 1e-38 for 0. The four steps' sum is taken from the neighbours' sum, which moves a flow by a few
// units in the last place of their mean. The rest rounds as the plain kernels do.
#pragma once

#include <cooperative_groups.h>

#include <climits>

#include "common.cuh"

namespace tuned {

// The first and last lanes hold only the halo.
constexpr int QUAD = 4, PATCH_COLUMNS = (WARP - 2) * QUAD;
constexpr int DESPECKLE_THREADS = 256;
// A pixel at most halves in an iteration, so above this the sum of a pair has a reciprocal.
constexpr float FAINTEST = 1e-37f;

struct alignas(16) Quad {
  float at[QUAD];
};

// Four pixels of a row, with its ends replicated. ALIGNED says that `columns` is a multiple of four.
template <bool ALIGNED>
__device__ inline Quad load_quad(const float* row, int column, int columns) {
  Quad quad;
  if (ALIGNED) {
    quad = *reinterpret_cast<const Quad*>(row + min(max(column, 0), columns - QUAD));
    // Of a quad outside the image, only the pixel next to the edge matters.
    if (column < 0) quad.at[QUAD - 1] = quad.at[0];
    if (column >= columns) quad.at[0] = quad.at[QUAD - 1];
  } else {
#pragma unroll
    for (int i = 0; i < QUAD; ++i) quad.at[i] = row[min(max(column + i, 0), columns - 1)];
  }
  return quad;
}

// Stores the quads of a warp's inner lanes one pixel to a lane, which is coalesced at any alignment.
// `out` and `column` are this lane's quad's.
__device__ inline void store_unaligned(Quad quad, float* out, int column, int columns) {
  __shared__ Quad quads[DESPECKLE_THREADS];
  const int lane = threadIdx.x % WARP;
  __syncwarp();  // the last row may still be being read
  quads[threadIdx.x] = quad;
  __syncwarp();
#pragma unroll
  for (int i = 0; i < QUAD; ++i) {
    const int from = QUAD + lane + i * WARP, offset = from - lane * QUAD;
    if (from < QUAD + PATCH_COLUMNS && column + offset < columns)
      out[offset] = quads[threadIdx.x - lane + from / QUAD].at[lane % QUAD];
  }
}

// Below, GAPS says that a pixel may be no-data, or fainter than FAINTEST.
template <bool GAPS>
__device__ inline float seen_from(float here, float neighbour) {
  return GAPS ? or_here(neighbour, here) : neighbour;
}

template <bool GAPS>
__device__ inline float contrast_of(float a, float b) {
  const float ratio = GAPS ? __fdividef(a - b, a + b) : (a - b) * reciprocal(a + b);
  return !GAPS || fminf(a, b) > 0.0f ? ratio * ratio : 0.0f;
}

// A quad's coefficients, and its steps to the neighbours that it shares a flow with.
struct Row {
  Quad c, down;
  float across[QUAD + 1];  // each pixel less its western neighbour, and then the next lane's first
};

// `up` is `here` less `north`.
template <bool GAPS>
__device__ __forceinline__ Row make_row(Quad north, Quad here, Quad south, Quad up, float s) {
  const float line[] = {__shfl_up_sync(ALL_LANES, here.at[QUAD - 1], 1), here.at[0], here.at[1],
                        here.at[2], here.at[3], __shfl_down_sync(ALL_LANES, here.at[0], 1)};
  Row row;
#pragma unroll
  for (int i = 0; i <= QUAD; ++i) row.across[i] = seen_from<GAPS>(line[i], line[i + 1]) - line[i];
#pragma unroll
  for (int i = 0; i < QUAD; ++i) {
    const auto seen = [&](float neighbour) { return seen_from<GAPS>(here.at[i], neighbour); };
    const float dn = -up.at[i], ds = row.down.at[i] = seen(south.at[i]) - here.at[i];
    const float dw = -row.across[i], de = row.across[i + 1];
    const float around = seen(north.at[i]) + seen(south.at[i]) + seen(line[i]) + seen(line[i + 2]);
    const float sum = fmaf(-4.0f, here.at[i], around);
    const float squares = dn * dn + ds * ds + dw * dw + de * de;
    // `around` is 4 m, so these are 16 A and 16 B. Where both are 0 their ratio is NaN, and gives 1.
    const float a = s * (1.0f + s) * (around * around);
    const float b = fmaf(s * s, around * around, fmaf(-sum, sum, 8.0f * squares));
    row.c.at[i] = fminf(a * reciprocal(fabsf(b)), 1.0f);  // steps in the last place can take b under 0
  }
  return row;
}

// One iteration on ROWS rows from `top`, given with one row above and two below. A lane that `owns`
// its columns writes them, and returns the sum of their pairs' contrasts.
template <int ROWS, bool ALIGNED, bool GAPS>
__device__ __forceinline__ float diffuse_rows(const Quad (&patch)[ROWS + 3], float* updated, int rows,
                                              int columns, int top, int column, bool owns, float s) {
  Quad up;
#pragma unroll
  for (int i = 0; i < QUAD; ++i)
    up.at[i] = patch[1].at[i] - seen_from<GAPS>(patch[1].at[i], patch[0].at[i]);
  Row here = make_row<GAPS>(patch[0], patch[1], patch[2], up, s);
  float contrast = 0.0f, *out = updated + size_t(top) * columns + column;
#pragma unroll
  for (int r = 0; r < ROWS; ++r, out += columns) {
    const Row south = make_row<GAPS>(patch[r + 1], patch[r + 2], patch[r + 3], here.down, s);
    const float beyond = __shfl_down_sync(ALL_LANES, here.c.at[0], 1);
    Quad next;
#pragma unroll
    for (int i = 0; i < QUAD; ++i) {
      const float c_east = i + 1 < QUAD ? here.c.at[(i + 1) % QUAD] : beyond;
      const float flow = south.c.at[i] * here.down.at[i] + c_east * here.across[i + 1] -
                         here.c.at[i] * (up.at[i] + here.across[i]);
      next.at[i] = patch[r + 1].at[i] + flow / 8.0f;
    }
    up = here.down, here = south;
    if (!ALIGNED && top + r < rows) store_unaligned(next, out, column, columns);
    if (!owns || top + r >= rows) continue;
    if (ALIGNED) *reinterpret_cast<Quad*>(out) = next;
#pragma unroll
    for (int i = 0; i < QUAD; ++i) {
      if (!ALIGNED && column + i >= columns) continue;
      if (i % 2) contrast += contrast_of<GAPS>(next.at[i - 1], next.at[i]);
    }
  }
  return contrast;
}

template <int ROWS, bool ALIGNED>
__device__ inline float diffuse_patch(const float* image, float* updated, int rows, int columns,
                                      int top, int column, bool owns, float s) {
  Quad patch[ROWS + 3];
  // Floats that are not negative are ordered as their bits are, and Hopper takes the least of three
  // integers in one instruction.
  int least = INT_MAX;
#pragma unroll
  for (int r = 0; r < ROWS + 3; ++r) {
    const size_t row = min(max(top + r - 1, 0), rows - 1);
    patch[r] = load_quad<ALIGNED>(image + row * columns, column, columns);
    for (const float pixel : patch[r].at) least = min(least, __float_as_int(pixel));
  }
  if (__any_sync(ALL_LANES, least < __float_as_int(FAINTEST)))
    return diffuse_rows<ROWS, ALIGNED, true>(patch, updated, rows, columns, top, column, owns, s);
  return diffuse_rows<ROWS, ALIGNED, false>(patch, updated, rows, columns, top, column, owns, s);
}

// This thread's share of the image's pairs. A pair of zeros fills each place past the end.
template <bool ALIGNED>
__device__ inline Tally tally_of(const float* image, int rows, int columns) {
  const size_t thread = blockIdx.x * blockDim.x + threadIdx.x, threads = gridDim.x * blockDim.x;
  constexpr int IN_FLIGHT = 8, WIDTH = ALIGNED ? QUAD : 2;
  const size_t across = columns / WIDTH, count = rows * across;
  Tally tally = {};
  for (size_t first = thread; first < count; first += IN_FLIGHT * threads) {
    Quad quads[IN_FLIGHT] = {};
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; ++i) {
      const size_t at = first + i * threads;
      if (at >= count) continue;
      if (ALIGNED) {
        quads[i] = reinterpret_cast<const Quad*>(image)[at];
      } else {
        const float* pair = image + 2 * at + (columns % 2 ? at / across : 0);
        quads[i] = {pair[0], pair[1]};
      }
    }
    float contrast = 0.0f, pairs = 0.0f;
#pragma unroll
    for (const Quad quad : quads)
      for (int i = 0; i < WIDTH; i += 2) {
        contrast += contrast_of<true>(quad.at[i], quad.at[i + 1]);
        pairs += fminf(quad.at[i], quad.at[i + 1]) > 0.0f;
      }
    tally += {contrast, pairs};
  }
  return tally;
}

// Waits for the whole grid, and gives every thread the sum of all their values. The order of the
// additions is fixed, so all blocks agree, and so do all calls.
template <int THREADS>
__device__ inline double sum_over_grid(double own, double* of_blocks) {
  own = sum_over_block<THREADS>(own);
  if (gridDim.x == 1) return own;
  if (threadIdx.x == 0) of_blocks[blockIdx.x] = own;
  cooperative_groups::this_grid().sync();
  double all = 0.0;
  for (int block = threadIdx.x; block < gridDim.x; block += THREADS) all += of_blocks[block];
  return sum_over_block<THREADS>(all);
}

// Iterations write `result` and `spare` by turns, and sums use the halves of `of_blocks` by turns.
template <int ROWS, int THREADS, int RESIDENT, bool ALIGNED>
__global__ void __launch_bounds__(THREADS, RESIDENT)
    despeckle_resident(const float* image, float* result, float* spare, double* of_blocks, int rows,
                       int columns, int iterations) {
  const int across = (columns + PATCH_COLUMNS - 1) / PATCH_COLUMNS;
  const int patches = across * ((rows + ROWS - 1) / ROWS);
  const int lane = threadIdx.x % WARP, warps = gridDim.x * (THREADS / WARP);
  // By way of a shuffle, so that the compiler knows that the lanes stay together.
  const int warp = __shfl_sync(ALL_LANES, (blockIdx.x * THREADS + threadIdx.x) / WARP, 0);
  const Tally own = tally_of<ALIGNED>(image, rows, columns);
  double contrast = sum_over_grid<THREADS>(own.contrast, of_blocks);
  const double pairs = sum_over_grid<THREADS>(own.pairs, of_blocks + gridDim.x);
  for (int iteration = 0;; ++iteration) {
    float* updated = (iterations - iteration) % 2 ? result : spare;
    const float s = speckle_level({contrast, pairs});
    contrast = 0.0;
    for (int i = warp; i < patches; i += warps) {
      // Each pass starts where the last one ended, on pixels that are still in the cache.
      const int patch = iteration % 2 ? i : patches - 1 - i;
      const int column = patch % across * PATCH_COLUMNS + (lane - 1) * QUAD;
      const bool owns = lane > 0 && lane < WARP - 1 && column < columns;
      contrast += diffuse_patch<ROWS, ALIGNED>(image, updated, rows, columns, patch / across * ROWS,
                                               column, owns, s);
    }
    if (iteration + 1 == iterations) return;
    contrast = sum_over_grid<THREADS>(contrast, of_blocks + iteration % 2 * gridDim.x);
    image = updated;
  }
}

template <int ROWS, int RESIDENT, bool ALIGNED, int THREADS = DESPECKLE_THREADS>
Function resident_despeckle(int rows, int columns, int iterations) {
  const auto kernel = despeckle_resident<ROWS, THREADS, RESIDENT, ALIGNED>;
  int resident;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, kernel, THREADS, 0));
  const size_t patches = size_t(blocks(columns, PATCH_COLUMNS)) * blocks(rows, ROWS);
  const int grid = std::min<int>(blocks(patches, THREADS / WARP), resident * multiprocessors());
  return [=](const Inputs& in) mutable {
    Array result = empty(in[0].layout);
    const auto spare = temporary<float>(iterations > 1 ? result.layout.size() : 0);
    const auto of_blocks = temporary<double>(2 * grid);
    void* arrays[] = {in[0].as<float>(), result.as<float>(), spare.get(), of_blocks.get()};
    void* arguments[] = {arrays, arrays + 1, arrays + 2, arrays + 3, &rows, &columns, &iterations};
    check(cudaLaunchCooperativeKernel(kernel, grid, THREADS, arguments));
    return result;
  };
}

}  // namespace tuned

extern "C" Function prepare_despeckle(const Shapes& shapes, const Parameters& parameters) {
  const int rows = shapes[0][0], columns = shapes[0][1], iterations = parameters.integer("iterations");
  if (columns % tuned::QUAD) return tuned::resident_despeckle<8, 2, false>(rows, columns, iterations);
  return tuned::resident_despeckle<8, 2, true>(rows, columns, iterations);
}
