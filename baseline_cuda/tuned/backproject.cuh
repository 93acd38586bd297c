// Backprojection with the float64 work done once a tile instead of once a pixel.
//
// A block owns a tile of pixels. For each pulse it finds the range to the tile's centre in float64,
// and reaches the pixels by a third-order expansion in float32. The range bins that the tile
// touches sit in shared memory as straight lines, so interpolation is one load and two
// multiply-adds. Sine and cosine are the hardware's. Where the tiles are too few to fill the GPU,
// the pulses are shared out too, and the partial images added up.
//
// Error bound. At a distance q from a centre at range R, the expansion drops at most
// q^4 / (8 (R - q)^3) metres, and float32 rounding adds about 6e-8 of the phase across the tile.
// A pulse takes an exact float64 path in any tile where the first may pass MAX_PHASE_ERROR, where
// the phase may pass MAX_PHASE, or where the tile reaches an end of the profile.
#pragma once

#include "pulses.cuh"

namespace tuned {

// Each layer of the grid takes `share` pulses, and writes an image of its own.
template <class Tile>
__global__ void __launch_bounds__(Tile::THREADS, Tile::RESIDENT)
    backproject_tiles(const float2* __restrict__ profiles, const double* __restrict__ antenna,
                      const double* __restrict__ reference_range, float2* __restrict__ images,
                      const Scene scene, int share) {
  constexpr int THREADS = Tile::THREADS, WINDOW = Tile::WINDOW, BATCH = Tile::BATCH;
  constexpr int PIXELS_PER_THREAD = Tile::PIXELS_PER_THREAD, ROW_STEP = Tile::ROW_STEP;
  static_assert(THREADS % BATCH == 0);
  __shared__ Expansion expansions[THREADS];
  __shared__ Window windows[THREADS];
  __shared__ float4 lines[BATCH][WINDOW];

  // Shared memory serves 16-byte loads to eight lanes at a time. As a 4 x 2 patch they span few
  // bins, and so rarely meet in a bank, whichever way the radar looks.
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const int tile_column = 8 * warp + 4 * (lane / 8 % 2) + lane % 4;
  const int tile_row = 2 * (lane / 16) + lane / 4 % 2;
  const int left = blockIdx.x * Tile::WIDTH, top = blockIdx.y * Tile::HEIGHT;
  const int column = left + tile_column, row = top + tile_row;
  // The middle of this thread's column of pixels, from the tile's centre.
  const float u = tile_column - float(Tile::HALF_WIDTH), v = tile_row - (ROW_STEP - 1) / 2.0f;
  const float radians_per_bin = float(TWO_PI * scene.turns_per_metre / scene.bins_per_metre);

  const int start = blockIdx.z * share, end = min(start + share, scene.pulses);
  // Each thread expands one of the next pulses. Returns whether any of them needs the exact path.
  const auto expand_from = [&](int first) {
    const int pulse = first + threadIdx.x;
    const double x = (left + Tile::HALF_WIDTH - scene.columns / 2) * scene.spacing;
    const double y = (top + Tile::HALF_HEIGHT - scene.rows / 2) * scene.spacing;
    Expansion expansion = {};
    Window own = {0, MISSES};
    if (pulse < end) own = expand<Tile>(scene, antenna + 3 * pulse, reference_range[pulse], x, y, expansion);
    expansions[threadIdx.x] = expansion;
    windows[threadIdx.x] = own;
    return __syncthreads_or(own.reach == EXACT);
  };

  float2 sums[PIXELS_PER_THREAD] = {};
  bool any_exact = false;
  for (int first = start; first < end; first += THREADS) {
    any_exact |= expand_from(first);
    for (int batch = 0; batch < min(THREADS, end - first); batch += BATCH) {
      const int loaded = threadIdx.x / (THREADS / BATCH);
      const Window window = windows[batch + loaded];
      load_lines<THREADS / BATCH>(profiles + size_t(first + batch + loaded) * scene.bins + window.centre,
                                  window.reach, &lines[loaded][WINDOW / 2]);
      if (!__syncthreads_or(window.reach >= 0)) continue;
      // With no branch between them, one pulse's loads overlap the last one's arithmetic.
#pragma unroll(32 / PIXELS_PER_THREAD)
      for (int b = 0; b < BATCH; ++b)
        add_pulse<ROW_STEP>(expansions[batch + b], lines[b], u, v, radians_per_bin, sums);
      __syncthreads();
    }
  }

  float2* pixels = images + (size_t(blockIdx.z) * scene.rows + row) * scene.columns + column;
  const int owned = column < scene.columns ? (scene.rows - row + ROW_STEP - 1) / ROW_STEP : 0;
#pragma unroll
  for (int k = 0; k < PIXELS_PER_THREAD; ++k)
    if (k < owned) pixels[size_t(ROW_STEP * k) * scene.columns] = sums[k];

  // The exact path comes last, so that its float64 does not compete with the sums for registers.
  for (int first = start; any_exact && first < end; first += THREADS) {
    if (!expand_from(first)) continue;
    constexpr int TOGETHER = 4;  // pixels, whose loads and square roots overlap
    for (int k = 0; k < min(owned, PIXELS_PER_THREAD); k += TOGETHER) {
      const double x = (column - scene.columns / 2) * scene.spacing;
      double y[TOGETHER];
      for (int i = 0; i < TOGETHER; ++i) y[i] = (row + ROW_STEP * (k + i) - scene.rows / 2) * scene.spacing;
      float2 parts[TOGETHER] = {};
      for (int pulse = first; pulse < min(first + THREADS, end); ++pulse) {
        if (windows[pulse - first].reach != EXACT) continue;
#pragma unroll
        for (int i = 0; i < TOGETHER; ++i)
          add_exactly(scene, profiles + size_t(pulse) * scene.bins, antenna + 3 * pulse,
                      reference_range[pulse], x, y[i], parts[i]);
      }
#pragma unroll
      for (int i = 0; i < TOGETHER; ++i) {
        if (k + i >= owned) continue;
        float2& pixel = pixels[size_t(ROW_STEP * (k + i)) * scene.columns];
        pixel = {pixel.x + parts[i].x, pixel.y + parts[i].y};
      }
    }
    __syncthreads();
  }
}

__global__ void backproject_add(const float2* __restrict__ images, float2* __restrict__ image,
                                size_t pixels, int layers) {
  const size_t pixel = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (pixel >= pixels) return;
  float2 sum = {};
#pragma unroll 8
  for (int layer = 0; layer < layers; ++layer) {
    const float2 part = images[layer * pixels + pixel];
    sum = {sum.x + part.x, sum.y + part.y};
  }
  image[pixel] = sum;
}

// Whether the window holds the bins that a tile spans, whichever way the radar looks. In less than a
// tile, the few pixels could all lie where the expansion is weakest.
template <class Tile>
bool suits(const Scene& scene) {
  const double reach = std::sqrt(Tile::HALF_DIAGONAL_SQUARED) * scene.spacing * scene.bins_per_metre;
  return 2 * (reach + 4) <= Tile::WINDOW && scene.rows >= Tile::HEIGHT && scene.columns >= Tile::WIDTH;
}

// Whether such tiles fill the GPU, and hold their phase at any grazing angle.
template <class Tile>
bool pays(const Scene& scene) {
  const double corner = std::sqrt(Tile::HALF_DIAGONAL_SQUARED) * scene.spacing;
  const size_t tiles = size_t(blocks(scene.columns, Tile::WIDTH)) * blocks(scene.rows, Tile::HEIGHT);
  return TWO_PI * scene.turns_per_metre * corner < MAX_PHASE &&
         tiles >= size_t(Tile::RESIDENT) * multiprocessors();
}

template <class Tile>
Function tiled_backproject(const Scene& scene) {
  constexpr int SMALLEST_SHARE = 8;  // pulses
  dim3 grid(blocks(scene.columns, Tile::WIDTH), blocks(scene.rows, Tile::HEIGHT));
  const int room = std::max(1u, Tile::RESIDENT * multiprocessors() / (grid.x * grid.y));
  const int share = std::max<int>(blocks(scene.pulses, room), SMALLEST_SHARE);
  const int layers = grid.z = blocks(scene.pulses, share);
  const size_t pixels = size_t(scene.rows) * scene.columns;
  return [=](const Inputs& in) {
    Array image = empty({Dtype::complex64, {scene.rows, scene.columns}});
    const auto parts = layers > 1 ? temporary<float2>(layers * pixels) : nullptr;
    backproject_tiles<Tile><<<grid, Tile::THREADS>>>(
        in[0].as<float2>(), in[1].as<double>(), in[2].as<double>(),
        parts ? parts.get() : image.as<float2>(), scene, share);
    if (parts)
      backproject_add<<<blocks(pixels, BLOCK), BLOCK>>>(parts.get(), image.as<float2>(), pixels, layers);
    return image;
  };
}

}  // namespace tuned

extern "C" Function prepare_backproject(const Shapes& shapes, const Parameters& parameters) {
  using namespace tuned;
  const Scene scene{int(shapes[0][0]),
                    int(shapes[0][1]),
                    parameters.integer("shape", 0),
                    parameters.integer("shape", 1),
                    parameters.real("spacing"),
                    1 / parameters.real("dr"),
                    2 * parameters.real("f_ref") / LIGHT_SPEED};
  using Tall = Tiling<32, 64, 192, 8, 5>;
  using Fine = Tiling<32, 32, 128, 8, 6>;
  using Medium = Tiling<32, 32, 256, 4, 6>;
  using Coarse = Tiling<32, 32, 512, 2, 6>;
  if (suits<Tall>(scene) && pays<Tall>(scene)) return tiled_backproject<Tall>(scene);
  if (suits<Fine>(scene)) return tiled_backproject<Fine>(scene);
  if (suits<Medium>(scene)) return tiled_backproject<Medium>(scene);
  if (suits<Coarse>(scene)) return tiled_backproject<Coarse>(scene);
  return plain_backproject(shapes, parameters);
}
