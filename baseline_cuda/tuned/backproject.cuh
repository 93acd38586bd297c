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
// A pulse takes the plain float64 path in any tile where the first may pass MAX_PHASE_ERROR, where
// the phase may pass MAX_PHASE, or where the tile reaches an end of the profile.
#pragma once

#include "common.cuh"

namespace tuned {

// A warp covers 8 x 4 pixels at a time, and steps down the tile. WINDOW is the number of lines that
// one pulse gets, BATCH the pulses in shared memory at once, and RESIDENT the blocks that should fit
// a multiprocessor's registers.
template <int WIDTH_, int HEIGHT_, int WINDOW_, int BATCH_, int RESIDENT_>
struct Tiling {
  static constexpr int WIDTH = WIDTH_, HEIGHT = HEIGHT_, WINDOW = WINDOW_, BATCH = BATCH_;
  static constexpr int RESIDENT = RESIDENT_, THREADS = WIDTH / 8 * WARP;
  static constexpr int ROW_STEP = 4, PIXELS_PER_THREAD = HEIGHT / ROW_STEP;
  // From the centre to the outermost pixel.
  static constexpr double HALF_WIDTH = (WIDTH - 1) / 2.0, HALF_HEIGHT = (HEIGHT - 1) / 2.0;
  static constexpr double HALF_DIAGONAL_SQUARED = HALF_WIDTH * HALF_WIDTH + HALF_HEIGHT * HALF_HEIGHT;
};

constexpr double TWO_PI = 6.283185307179586;
constexpr double MAX_PHASE_ERROR = 1e-4;  // rad, at a corner, and far less over the tile
constexpr double MAX_PHASE = 1800;        // rad, from the centre to a corner

// `reach` of a pulse that the expansion does not serve.
constexpr int EXACT = -1, MISSES = -2;

// A pulse as one tile sees it. The pixel (u, v) from the centre lies t bins past the centre's bin, at
// a phase of phase0 + t radians_per_bin, where t = t0 + L + Q (1 - nearness L),
// L = du u + dv v, and Q = duu u^2 + duv u v + dvv v^2.
struct alignas(16) Expansion {
  float t0, du, dv, duu;
  float duv, dvv, phase0;
  float nearness;  // 1 over the range in bins
};

// The tile touches the bins from centre - reach to centre + reach + 1.
struct alignas(8) Window {
  int centre, reach;
};

struct Scene {
  int pulses, bins, rows, columns;
  double spacing, bins_per_metre, turns_per_metre;
};

template <class Tile>
__device__ inline Window expand(const Scene& scene, const double* antenna, double reference_range,
                                double x, double y, Expansion& e) {
  const double dx = x - antenna[0], dy = y - antenna[1], dz = antenna[2];
  const double range = sqrt(dx * dx + dy * dy + dz * dz), inverse = 1.0 / range;
  const double t = (range - reference_range) * scene.bins_per_metre + scene.bins / 2;
  const double whole = floor(t);
  const double cx = dx * inverse, cy = dy * inverse;  // direction cosines
  const double slope = scene.spacing * scene.bins_per_metre;
  const double bend = 0.5 * slope * scene.spacing * inverse;
  const double radians_per_metre = TWO_PI * scene.turns_per_metre;

  const double corner = sqrt(Tile::HALF_DIAGONAL_SQUARED) * scene.spacing;  // m
  const double spread = slope * (Tile::HALF_WIDTH * fabs(cx) + Tile::HALF_HEIGHT * fabs(cy)) +
                        2 * Tile::HALF_DIAGONAL_SQUARED * bend;  // bins
  const double reach = ceil(spread) + 1, nearest = range - corner;
  const bool accurate = corner * corner * corner * corner * radians_per_metre <
                            8 * MAX_PHASE_ERROR * nearest * nearest * nearest &&
                        spread * radians_per_metre < MAX_PHASE * scene.bins_per_metre;
  const bool inside = whole - reach >= 0 && whole + reach + 1 < scene.bins;
  if (!(accurate && inside && reach < Tile::WINDOW / 2)) {
    const double farthest = corner * scene.bins_per_metre + 1;  // bins, at any range
    return {0, t + farthest < 0 || t - farthest > scene.bins ? MISSES : EXACT};
  }
  const double turns = (whole - scene.bins / 2) * (scene.turns_per_metre / scene.bins_per_metre);
  e = {float(t - whole),
       float(slope * cx),
       float(slope * cy),
       float(bend * (1 - cx * cx)),
       float(-2 * bend * cx * cy),
       float(bend * (1 - cy * cy)),
       float(TWO_PI * (turns - rint(turns))),
       float(inverse / scene.bins_per_metre)};
  return {int(whole), int(reach)};
}

// LANES threads turn a window of a profile into lines, (x, y) + t (z, w). Both pointers are to its
// centre. Lines out of reach are never read.
template <int LANES>
__device__ inline void load_lines(const float2* __restrict__ profile, int reach, float4* lines) {
  constexpr int IN_FLIGHT = 4;
  if (reach < 0 && threadIdx.x % LANES == 0) *lines = {};  // all that an expansion of zeros reads
  for (int first = int(threadIdx.x % LANES) - reach; first <= reach; first += IN_FLIGHT * LANES) {
    float2 near[IN_FLIGHT], far[IN_FLIGHT];
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; ++i) {
      const int bin = min(first + i * LANES, reach);
      near[i] = profile[bin], far[i] = profile[bin + 1];
    }
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; ++i) {
      const int bin = first + i * LANES;
      const float re = far[i].x - near[i].x, im = far[i].y - near[i].y;
      if (bin <= reach) lines[bin] = make_float4(near[i].x - bin * re, near[i].y - bin * im, re, im);
    }
  }
}

// lines[WINDOW / 2 + floor(t)], in two instructions. A conversion to int would compete with sine and
// cosine for the special-function unit. Instead, a multiply-add that rounds down leaves the index in
// the low bits of a float. Its exponent is one whose bits drop out when the index is scaled to bytes.
template <int WINDOW>
__device__ __forceinline__ float4 line_at(const float4 (&lines)[WINDOW], float t) {
  constexpr float BIAS = 0x1p33f, LAST_PLACE = 0x1p10f;
  const unsigned bits = __float_as_uint(__fmaf_rd(t, LAST_PLACE, BIAS + LAST_PLACE * (WINDOW / 2)));
  const unsigned address = unsigned(__cvta_generic_to_shared(lines)) + bits * unsigned(sizeof(float4));
  return *static_cast<const float4*>(__cvta_shared_to_generic(address));
}

// Adds one pulse to a column of pixels, ROW_STEP apart, whose middle is (u, v) from the centre.
template <int ROW_STEP, int WINDOW, int PIXELS>
__device__ __forceinline__ void add_pulse(const Expansion e, const float4 (&lines)[WINDOW], float u,
                                          float v, float radians_per_bin, float2 (&sums)[PIXELS]) {
  // Q and the factor on it, and then t, as polynomials in the step from the middle.
  const float linear = e.du * u + e.dv * v, mixed = e.duv * u + e.dvv * v;
  const float q0 = e.duu * (u * u) + mixed * v, q1 = mixed + e.dvv * v;
  const float f0 = 1.0f - e.nearness * linear, f1 = -e.nearness * e.dv;
  const float c0 = fmaf(e.du, u, fmaf(e.dv, v, fmaf(q0, f0, e.t0)));
  const float c1 = fmaf(q1, f0, q0 * f1) + e.dv, c2 = e.dvv * f0 + q1 * f1, c3 = e.dvv * f1;
#pragma unroll
  for (int k = 0; k < PIXELS; ++k) {
    // Pixels the same distance above and below the middle share the inner terms.
    const int pixel = k % 2 ? PIXELS - 1 - k / 2 : k / 2;
    const float step = ROW_STEP * (pixel - (PIXELS - 1) / 2.0f);
    const float t = fmaf(step, fmaf(step * step, c3, c1), fmaf(step * step, c2, c0));
    const float4 line = line_at(lines, t);
    const float re = line.x + t * line.z, im = line.y + t * line.w;
    float sine, cosine;
    __sincosf(e.phase0 + t * radians_per_bin, &sine, &cosine);
    sums[pixel].x = fmaf(re, cosine, fmaf(-im, sine, sums[pixel].x));
    sums[pixel].y = fmaf(re, sine, fmaf(im, cosine, sums[pixel].y));
  }
}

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
    for (int k = 0; k < min(owned, PIXELS_PER_THREAD); ++k) {
      const double x = (column - scene.columns / 2) * scene.spacing;
      const double y = (row + ROW_STEP * k - scene.rows / 2) * scene.spacing;
      float2 sum = pixels[size_t(ROW_STEP * k) * scene.columns];
      for (int pulse = first; pulse < min(first + THREADS, end); ++pulse) {
        if (windows[pulse - first].reach != EXACT) continue;
        const float2 term =
            pulse_at_pixel(profiles + size_t(pulse) * scene.bins, scene.bins, antenna + 3 * pulse,
                           reference_range[pulse], x, y, scene.bins_per_metre, scene.turns_per_metre);
        sum = {sum.x + term.x, sum.y + term.y};
      }
      pixels[size_t(ROW_STEP * k) * scene.columns] = sum;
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
