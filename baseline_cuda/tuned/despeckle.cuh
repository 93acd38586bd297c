// Every iteration of despeckling in one launch, reading and writing each pixel once an iteration.
//
// The blocks stay resident, and meet at a barrier across the grid between iterations. A warp takes
// a patch of the image into registers, four columns to a lane, and gets its neighbours by shuffles,
// so the coefficients never reach memory. Diffusion conserves the mean, so as it writes the new pixels
// it sums their squared deviations from it: the next speckle level needs no pass of its own.
//
// Error bound. The first level s comes from float64 moments about 0, within about 1e-15 (1 + s). Later
// ones are float32 sums of up to 32 squares, added in float64: within 2e-6 of s. The reciprocal is the
// hardware's, within a unit in the last place, and takes a denominator under 1e-38 for 0. The rest
// rounds as the plain kernels do.
#pragma once

#include <cooperative_groups.h>

#include "common.cuh"

namespace tuned {

// The first and last lanes hold only the halo.
constexpr int QUAD = 4, PATCH_COLUMNS = (WARP - 2) * QUAD;

struct alignas(16) Quad {
  float at[QUAD];
};

__device__ inline float reciprocal(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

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

// A quad's coefficients, and its steps to the neighbours that it shares a flow with.
struct Row {
  Quad c, down;
  float across[QUAD + 1];  // each pixel less its western neighbour, and then the next lane's first
};

// `up` is `here` less `north`.
__device__ __forceinline__ Row make_row(Quad north, Quad here, Quad south, Quad up, float s) {
  const float line[] = {__shfl_up_sync(ALL_LANES, here.at[QUAD - 1], 1), here.at[0], here.at[1],
                        here.at[2], here.at[3], __shfl_down_sync(ALL_LANES, here.at[0], 1)};
  Row row;
#pragma unroll
  for (int i = 0; i <= QUAD; ++i) row.across[i] = line[i + 1] - line[i];
#pragma unroll
  for (int i = 0; i < QUAD; ++i) {
    const float dn = -up.at[i], ds = row.down.at[i] = south.at[i] - here.at[i];
    const float dw = -row.across[i], de = row.across[i + 1];
    const float around = north.at[i] + south.at[i] + line[i] + line[i + 2];  // 4 m
    const float sum = dn + ds + dw + de, squares = dn * dn + ds * ds + dw * dw + de * de;
    // 16 times the definition's A and B. Where both are 0 their ratio is not a number, and gives 1.
    const float a = s * (1.0f + s) * (around * around);
    const float b = fmaf(s * s, around * around, fmaf(-sum, sum, 8.0f * squares));
    row.c.at[i] = fminf(a * reciprocal(b), 1.0f);
  }
  return row;
}

// One iteration on ROWS rows from `top`. A lane that `owns` its columns writes them, and returns the
// sum of their squared deviations, as shares of the mean.
template <int ROWS, bool ALIGNED>
__device__ inline float diffuse_patch(const float* image, float* updated, int rows, int columns,
                                      int top, int column, bool owns, float s, float per_mean) {
  Quad patch[ROWS + 3], up;  // with one row above and two below
#pragma unroll
  for (int r = 0; r < ROWS + 3; ++r) {
    const size_t row = min(max(top + r - 1, 0), rows - 1);
    patch[r] = load_quad<ALIGNED>(image + row * columns, column, columns);
  }
#pragma unroll
  for (int i = 0; i < QUAD; ++i) up.at[i] = patch[1].at[i] - patch[0].at[i];
  Row here = make_row(patch[0], patch[1], patch[2], up, s);
  float spread = 0.0f, *out = updated + size_t(top) * columns + column;
#pragma unroll
  for (int r = 0; r < ROWS; ++r, out += columns) {
    const Row south = make_row(patch[r + 1], patch[r + 2], patch[r + 3], here.down, s);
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
    if (!owns || top + r >= rows) continue;
    if (ALIGNED) *reinterpret_cast<Quad*>(out) = next;
#pragma unroll
    for (int i = 0; i < QUAD; ++i) {
      if (!ALIGNED && column + i >= columns) continue;
      if (!ALIGNED) out[i] = next.at[i];
      const float deviation = fmaf(next.at[i], per_mean, -1.0f);
      spread += deviation * deviation;
    }
  }
  return spread;
}

// This thread's share of the sum of the image, and of its squares.
__device__ inline double2 moments_of(const float* image, size_t pixels) {
  const size_t thread = blockIdx.x * blockDim.x + threadIdx.x, threads = gridDim.x * blockDim.x;
  double2 moments = {};
  const auto add = [&](double pixel) { moments = {moments.x + pixel, moments.y + pixel * pixel}; };
  constexpr int IN_FLIGHT = 8;
  for (size_t first = thread; first < pixels / QUAD; first += IN_FLIGHT * threads) {
    Quad quads[IN_FLIGHT] = {};
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; ++i)
      if (first + i * threads < pixels / QUAD)
        quads[i] = reinterpret_cast<const Quad*>(image)[first + i * threads];
    for (const Quad quad : quads)
      for (const float pixel : quad.at) add(pixel);
  }
  if (thread < pixels % QUAD) add(image[pixels - 1 - thread]);
  return moments;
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
  const size_t pixels = size_t(rows) * columns;
  const int across = (columns + PATCH_COLUMNS - 1) / PATCH_COLUMNS;
  const int patches = across * ((rows + ROWS - 1) / ROWS);
  const int lane = threadIdx.x % WARP, warps = gridDim.x * (THREADS / WARP);
  // By way of a shuffle, so that the compiler knows that the lanes stay together.
  const int warp = __shfl_sync(ALL_LANES, (blockIdx.x * THREADS + threadIdx.x) / WARP, 0);
  const double2 moments = moments_of(image, pixels);
  const double mean = sum_over_grid<THREADS>(moments.x, of_blocks) / pixels;
  const double square = sum_over_grid<THREADS>(moments.y, of_blocks + gridDim.x) / pixels;
  const float per_mean = mean > 0.0 ? float(1.0 / mean) : 0.0f;
  float s = mean > 0.0 ? fmaxf(float(square / (mean * mean) - 1.0), 0.0f) : 0.0f;
  for (int iteration = 0;; ++iteration) {
    float* updated = (iterations - iteration) % 2 ? result : spare;
    double spread = 0.0;
    for (int i = warp; i < patches; i += warps) {
      // Each pass starts where the last one ended, on pixels that are still in the cache.
      const int patch = iteration % 2 ? i : patches - 1 - i;
      const int column = patch % across * PATCH_COLUMNS + (lane - 1) * QUAD;
      const bool owns = lane > 0 && lane < WARP - 1 && column < columns;
      spread += diffuse_patch<ROWS, ALIGNED>(image, updated, rows, columns, patch / across * ROWS,
                                             column, owns, s, per_mean);
    }
    if (iteration + 1 == iterations) return;
    s = float(sum_over_grid<THREADS>(spread, of_blocks + iteration % 2 * gridDim.x) / pixels);
    image = updated;
  }
}

template <int ROWS, int THREADS, int RESIDENT, bool ALIGNED>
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
  if (columns % tuned::QUAD) return tuned::resident_despeckle<4, 256, 2, false>(rows, columns, iterations);
  return tuned::resident_despeckle<8, 256, 3, true>(rows, columns, iterations);
}
