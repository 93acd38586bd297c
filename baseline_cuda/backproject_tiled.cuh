// Backprojection with the float64 work done once a tile instead of once a pixel.
//
// A block owns 32 x 32 pixels. For each pulse it finds the range to the tile's centre in float64,
// and reaches the pixels by a second-order expansion in float32. The range bins that the tile
// touches sit in shared memory as straight lines, so interpolation is one load and two
// multiply-adds. Sine and cosine are the hardware's.
//
// Error bound. At a distance q from a centre at range R, the expansion drops at most
// 0.2 q^3 / (R - q)^2 metres, and float32 rounding adds about 6e-8 of the phase across the tile.
// A pulse takes the plain float64 path in any tile where the first may pass MAX_PHASE_ERROR, where
// the phase may pass MAX_PHASE, or where the tile reaches an end of the profile.
//
// It needs kernels/backproject.cu, for that path.
#pragma once

namespace tiled {

constexpr int SIDE = 32, THREADS = 128, PIXELS_PER_THREAD = SIDE * SIDE / THREADS;
constexpr int ROW_STEP = SIDE / PIXELS_PER_THREAD;  // between the pixels of one thread
constexpr double HALF_SIDE = (SIDE - 1) / 2.0;      // from the centre to the outermost pixel
constexpr double HALF_DIAGONAL = HALF_SIDE * 1.4142135623730951;
constexpr double TWO_PI = 6.283185307179586;
constexpr int LINES = 1024;               // in shared memory, shared out among a batch of pulses
constexpr double MAX_PHASE_ERROR = 1e-4;  // rad, at a corner; over a tile, a sixth of it
constexpr double MAX_PHASE = 1600;        // rad, from the centre to a corner

// `reach` of a pulse that the expansion does not serve.
constexpr int EXACT = -1, MISSES = -2;

// A pulse as one tile sees it. The pixel (u, v) from the centre lies t bins past `bin`, with
// t = t0 + u (du + duu u) + v (dv + duv u + dvv v), at a phase of phase0 + t radians_per_bin.
struct alignas(16) Expansion {
  float t0, du, duu, dv;
  float duv, dvv, phase0;
  int reach;  // the tile touches the bins from bin - reach to bin + reach + 1
};

struct Scene {
  int pulses, bins, rows, columns;
  double spacing, bins_per_metre, turns_per_metre;
};

__device__ inline Expansion expand(const Scene& scene, const double* antenna, double reference_range,
                                   double x, double y, int max_reach, int& bin) {
  const double dx = x - antenna[0], dy = y - antenna[1], dz = antenna[2];
  const double range = sqrt(dx * dx + dy * dy + dz * dz), inverse = 1.0 / range;
  const double t = (range - reference_range) * scene.bins_per_metre + scene.bins / 2;
  const double whole = floor(t);
  const double cx = dx * inverse, cy = dy * inverse;  // direction cosines
  const double slope = scene.spacing * scene.bins_per_metre;
  const double bend = 0.5 * slope * scene.spacing * inverse;
  const double radians_per_metre = TWO_PI * scene.turns_per_metre;

  const double corner = HALF_DIAGONAL * scene.spacing;  // m
  const double spread =
      HALF_SIDE * slope * (fabs(cx) + fabs(cy)) + HALF_DIAGONAL * HALF_DIAGONAL * bend;  // bins
  const double reach = ceil(spread) + 1;
  const bool accurate = range > corner &&
                        0.2 * corner * corner * corner * radians_per_metre <
                            MAX_PHASE_ERROR * (range - corner) * (range - corner) &&
                        spread * radians_per_metre < MAX_PHASE * scene.bins_per_metre;
  const bool inside = whole - reach >= 0 && whole + reach + 1 < scene.bins;
  const double farthest = corner * scene.bins_per_metre + 1;  // bins, at any range

  Expansion e = {};
  if (accurate && inside && reach <= max_reach) {
    const double turns = (whole - scene.bins / 2) * (scene.turns_per_metre / scene.bins_per_metre);
    e = {float(t - whole),
         float(slope * cx),
         float(bend * (1 - cx * cx)),
         float(slope * cy),
         float(-2 * bend * cx * cy),
         float(bend * (1 - cy * cy)),
         float(TWO_PI * (turns - rint(turns))),
         int(reach)};
    bin = int(whole);
  } else {
    e.reach = t + farthest < 0 || t - farthest > scene.bins ? MISSES : EXACT;
  }
  return e;
}

// Out of line, so that its float64 registers do not count against the main loop's.
__device__ __noinline__ float2 exact_term(const float2* profile, int bins, const double* antenna,
                                          double reference_range, double x, double y,
                                          double bins_per_metre, double turns_per_metre) {
  return pulse_at_pixel(profile, bins, antenna, reference_range, x, y, bins_per_metre,
                        turns_per_metre);
}

// WINDOW is the number of lines that one pulse gets.
template <int WINDOW>
__global__ void __launch_bounds__(THREADS, 6)
    backproject(const float2* __restrict__ profiles, const double* __restrict__ antenna,
                const double* __restrict__ reference_range, float2* __restrict__ image,
                const Scene scene) {
  constexpr int BATCH = LINES / WINDOW;
  // Adding this, rounding down, leaves floor(t) in the low bits: a conversion to int would
  // compete with sine and cosine for the special-function unit.
  constexpr float FLOOR_BIAS = 12582912.0f;  // 1.5 * 2^23
  constexpr int FLOOR_BIAS_BITS = 0x4B400000;
  __shared__ Expansion expansions[THREADS];
  __shared__ int centre_bins[THREADS];
  __shared__ float4 lines[BATCH][WINDOW];  // the profile is (x, y) + t (z, w)

  // Shared memory serves 16-byte loads to eight lanes at a time. As a 4 x 2 patch they span few
  // bins, and so rarely meet in a bank, whichever way the radar looks.
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const int tile_column = 8 * warp + 4 * (lane / 8 % 2) + lane % 4;
  const int tile_row = 2 * (lane / 16) + lane / 4 % 2;
  const int column = blockIdx.x * SIDE + tile_column, row = blockIdx.y * SIDE + tile_row;
  // The middle of this thread's column of pixels, from the tile's centre.
  const float u = tile_column - float(HALF_SIDE), v = tile_row - (ROW_STEP - 1) / 2.0f;
  const float radians_per_bin = float(TWO_PI * scene.turns_per_metre / scene.bins_per_metre);

  float2 sums[PIXELS_PER_THREAD] = {};
  for (int first = 0; first < scene.pulses; first += THREADS) {
    const int count = min(THREADS, scene.pulses - first);
    Expansion own = {};
    own.reach = MISSES;
    int own_bin = 0;
    if (threadIdx.x < count) {
      const int pulse = first + threadIdx.x;
      const double x = (int(blockIdx.x) * SIDE + HALF_SIDE - scene.columns / 2) * scene.spacing;
      const double y = (int(blockIdx.y) * SIDE + HALF_SIDE - scene.rows / 2) * scene.spacing;
      own = expand(scene, antenna + 3 * pulse, reference_range[pulse], x, y, WINDOW / 2 - 1, own_bin);
    }
    expansions[threadIdx.x] = own;
    centre_bins[threadIdx.x] = own_bin;

    if (__syncthreads_or(own.reach == EXACT)) {
      for (int p = 0; p < count; ++p) {
        if (expansions[p].reach != EXACT) continue;
        const int pulse = first + p;
#pragma unroll
        for (int k = 0; k < PIXELS_PER_THREAD; ++k) {
          const float2 term = exact_term(
              profiles + size_t(pulse) * scene.bins, scene.bins, antenna + 3 * pulse,
              reference_range[pulse], (column - scene.columns / 2) * scene.spacing,
              (row + ROW_STEP * k - scene.rows / 2) * scene.spacing, scene.bins_per_metre,
              scene.turns_per_metre);
          sums[k].x += term.x;
          sums[k].y += term.y;
        }
      }
    }

    for (int batch = 0; batch < count; batch += BATCH) {
      // All the loads are issued before the first is used. Lines out of reach are never read.
      float2 near[LINES / THREADS] = {}, far[LINES / THREADS] = {};
#pragma unroll
      for (int i = 0; i < LINES / THREADS; ++i) {
        const int p = batch + i * THREADS / WINDOW;
        const int offset = i * THREADS % WINDOW + int(threadIdx.x) - WINDOW / 2;
        if (abs(offset) <= expansions[p].reach) {
          const float2* at = profiles + size_t(first + p) * scene.bins + (centre_bins[p] + offset);
          near[i] = at[0];
          far[i] = at[1];
        }
      }
#pragma unroll
      for (int i = 0; i < LINES / THREADS; ++i) {
        const int slot = i * THREADS % WINDOW + threadIdx.x;
        const float offset = slot - WINDOW / 2;
        const float re = far[i].x - near[i].x, im = far[i].y - near[i].y;
        lines[i * THREADS / WINDOW][slot] =
            make_float4(near[i].x - offset * re, near[i].y - offset * im, re, im);
      }
      __syncthreads();

#pragma unroll 2
      for (int b = 0; b < BATCH; ++b) {
        const Expansion e = expansions[batch + b];
        if (e.reach < 0) continue;
        const float along_v = e.dv + e.duv * u;
        const float middle = e.t0 + v * (along_v + e.dvv * v) + u * (e.du + e.duu * u);
        const float slope = along_v + e.dvv * (2.0f * v);
#pragma unroll
        for (int k = 0; k < PIXELS_PER_THREAD; ++k) {
          const float step = ROW_STEP * (k - (PIXELS_PER_THREAD - 1) / 2.0f);
          const float t = middle + step * (slope + e.dvv * step);
          const int offset = __float_as_int(__fadd_rd(t, FLOOR_BIAS)) - FLOOR_BIAS_BITS;
          const float4 line = lines[b][WINDOW / 2 + offset];
          const float re = line.x + t * line.z, im = line.y + t * line.w;
          float sine, cosine;
          __sincosf(e.phase0 + t * radians_per_bin, &sine, &cosine);
          sums[k].x = fmaf(re, cosine, fmaf(-im, sine, sums[k].x));
          sums[k].y = fmaf(re, sine, fmaf(im, cosine, sums[k].y));
        }
      }
      __syncthreads();
    }
  }

#pragma unroll
  for (int k = 0; k < PIXELS_PER_THREAD; ++k) {
    const int r = row + ROW_STEP * k;
    if (r < scene.rows && column < scene.columns) image[size_t(r) * scene.columns + column] = sums[k];
  }
}

}  // namespace tiled
