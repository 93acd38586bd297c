// Backprojection with the float64 work done once a tile instead of once a pixel.
//
// A block owns a tile of pixels. For each pulse it finds the range to the tile's centre in float64,
// and reaches the pixels by float32 polynomials: one for the bin, and one for the phase. The range
// bins that the tile touches sit in shared memory as straight lines, so interpolation is one load and
// two multiply-adds. Sine and cosine are the hardware's. Where the tiles are too few to fill the GPU,
// the pulses are shared out too, and the partial images added up.
//
// Error bound. In each tile, a pulse takes the cheapest path that drops under MAX_DROPPED at a corner:
//   far     the wavefront is a paraboloid across the tile;
//   near    it is exact at each thread's middle pixel, and of fifth order down the thread's column;
//   exact   each pixel's range is float64. This also serves a tile that reaches an end of the profile,
//           or spans more bins than its window holds.
// Float32 adds up to 1e-4 rad at a corner, and about 1e-5 over a tile.
#pragma once

#include "pulses.cuh"

namespace tuned {

// Each layer of the grid takes its share of the pulses, and writes an image of its own.
template <class Tile>
__global__ void __launch_bounds__(Tile::THREADS, Tile::RESIDENT)
    backproject_tiles(const float2* __restrict__ profiles, const double* __restrict__ antenna,
                      const double* __restrict__ reference_range, float2* __restrict__ images,
                      const Scene scene, const Plan plan) {
  constexpr int THREADS = Tile::THREADS, BATCH = Tile::BATCH, PIXELS = Tile::PIXELS;
  __shared__ Expansion expansions[THREADS];
  __shared__ Window windows[THREADS];
  extern __shared__ float4 lines[];  // a window for each pulse of a batch
  const auto centre_line = [&](int b) { return lines + b * plan.room + plan.room / 2; };

  // Shared memory serves 16-byte loads to eight lanes at a time. As a 4 x 2 patch they span few
  // bins, and so rarely meet in a bank, whichever way the radar looks.
  const int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
  const int tile_column = 16 * (warp % 2) + 4 * (lane / 8) + lane % 4;
  const int tile_row = Tile::HEIGHT / 2 * (warp / 2) + lane / 4 % 2;
  const int left = blockIdx.x * Tile::WIDTH, top = blockIdx.y * Tile::HEIGHT;
  const int column = left + tile_column, row = top + tile_row;
  const auto x_of = [&](int at) { return (at - scene.columns / 2) * scene.spacing; };
  const auto y_of = [&](int at) { return (at - scene.rows / 2) * scene.spacing; };
  Column<PIXELS> own{float(tile_column - Tile::WIDTH / 2), float(tile_row + PIXELS - 1 - Tile::HEIGHT / 2),
                     plan.pixel_squared, plan.radians_per_bin};

  const int start = blockIdx.z * plan.share, end = start + min(plan.share, scene.pulses - start);
  // Each thread expands one of the next pulses, and returns its path.
  const auto expand_from = [&](int first) {
    const int pulse = first + threadIdx.x;
    Expansion expansion;
    Window window;
    if (pulse < end)
      window = expand<Tile>(scene, plan, antenna + size_t(3) * pulse, reference_range[pulse],
                            x_of(left + Tile::WIDTH / 2), y_of(top + Tile::HEIGHT / 2), expansion);
    expansions[threadIdx.x] = expansion;
    windows[threadIdx.x] = window;
    return window.path;
  };

  bool any_exact = false;
  for (int first = start; first < end; first += THREADS) {
    const Path path = expand_from(first);
    any_exact |= __syncthreads_or(path == Path::exact);
    const bool any_near = __syncthreads_or(path == Path::near);  // whose arithmetic serves the far too
    for (int batch = 0; batch < min(THREADS, end - first); batch += BATCH) {
      const int loaded = threadIdx.x / (THREADS / BATCH);
      const Window window = windows[batch + loaded];
      load_lines<THREADS / BATCH>(profiles + size_t(first + batch + loaded) * scene.bins + window.centre,
                                  window.reach, centre_line(loaded));
      if (!__syncthreads_or(window.reach >= 0)) continue;
      if (any_near) {
#pragma unroll 1
        for (int b = 0; b < BATCH; ++b) own.add_near(expansions[batch + b], centre_line(b));
      } else {
        // With no branch between them, one pulse's loads overlap the last one's arithmetic.
#pragma unroll 2
        for (int b = 0; b < BATCH; ++b) own.add_far(expansions[batch + b], centre_line(b));
      }
      __syncthreads();
    }
  }

  float2* pixels = images + (size_t(blockIdx.z) * scene.rows + row) * scene.columns + column;
  const int owned = column < scene.columns ? min((scene.rows - row + 1) / 2, PIXELS) : 0;
#pragma unroll
  for (int k = 0; k < PIXELS; ++k)
    if (k < owned) pixels[size_t(2 * k) * scene.columns] = own.sums[k];

  // The exact path comes last, so that its float64 does not compete with the sums for registers.
  for (int first = start; any_exact && first < end; first += THREADS) {
    if (!__syncthreads_or(expand_from(first) == Path::exact)) continue;
    constexpr int TOGETHER = 8;  // pixels, whose loads and square roots overlap
    for (int k = 0; k < owned; k += TOGETHER) {
      float2 parts[TOGETHER] = {};
      for (int pulse = first; pulse < first + min(THREADS, end - first); ++pulse)
        if (windows[pulse - first].path == Path::exact)
          add_exactly(scene, profiles + size_t(pulse) * scene.bins, antenna + size_t(3) * pulse,
                      reference_range[pulse], x_of(column), y_of(row + 2 * k), parts);
#pragma unroll
      for (int i = 0; i < TOGETHER; ++i) {
        if (k + i >= owned) continue;
        float2& pixel = pixels[size_t(2 * (k + i)) * scene.columns];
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

// The lines that hold a tile's window, whichever way the radar looks.
template <class Tile>
double room_for(const Scene& scene) {
  return 2 * std::ceil(Tile::corner(scene.spacing) * scene.bins_per_metre + 4);
}

// The pulses to a layer. Layers fill the GPU once. If they stay long enough to repay the adding of their
// images, they fill it several times, so that its last, part-empty filling counts for little.
inline int share_of(int pulses, size_t tiles, size_t resident) {
  constexpr size_t SMALLEST_SHARE = 8, LONG_SHARE = 256, FILLINGS = 8;
  const size_t several = std::min(FILLINGS * resident / tiles, pulses / LONG_SHARE);
  return std::max<size_t>(blocks(pulses, std::max({size_t(1), resident / tiles, several})), SMALLEST_SHARE);
}

template <class Tile>
Function tiled_backproject(const Scene& scene, int room) {
  dim3 grid(blocks(scene.columns, Tile::WIDTH), blocks(scene.rows, Tile::HEIGHT));
  const int share = share_of(scene.pulses, size_t(grid.x) * grid.y, Tile::RESIDENT * multiprocessors());
  const int layers = grid.z = blocks(scene.pulses, share);
  const size_t pixels = size_t(scene.rows) * scene.columns;
  const Plan plan = plan_for<Tile>(scene, room, share);
  return [=](const Inputs& in) {
    Array image = empty({Dtype::complex64, {scene.rows, scene.columns}});
    const auto parts = layers > 1 ? temporary<float2>(layers * pixels) : nullptr;
    backproject_tiles<Tile><<<grid, Tile::THREADS, Tile::BATCH * room * sizeof(float4)>>>(
        in[0].as<float2>(), in[1].as<double>(), in[2].as<double>(),
        parts ? parts.get() : image.as<float2>(), scene, plan);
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
  using Fine = Tiling<64, 8, 6>;
  using Oversampled = Tiling<64, 4, 4>;
  using Sparse = Tiling<32, 2, 5>;
  // These hold 3.4, 8.8 and 22 bins to a pixel's side, and the last more where the radar looks down.
  const double room = room_for<Fine>(scene);
  if (room <= 256) return tiled_backproject<Fine>(scene, room);
  if (room <= 640) return tiled_backproject<Oversampled>(scene, room);
  return tiled_backproject<Sparse>(scene, std::min(room_for<Sparse>(scene), 1024.0));
}
