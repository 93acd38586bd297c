// One pulse on one tile of a backprojection: by an expansion of its range, or exactly.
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

// One pulse at the pixel (x, y, 0), in float64 as in the plain kernel, but with no branch.
__device__ __forceinline__ void add_exactly(const Scene& scene, const float2* profile,
                                            const double* antenna, double reference_range, double x,
                                            double y, float2& sum) {
  const double dx = x - antenna[0], dy = y - antenna[1], dz = antenna[2];
  const double square = dx * dx + dz * dz + dy * dy;
  // Each of Newton's steps multiplies the error by that of the seed, which is 2e-7.
  const double seed = rsqrtf(fmaxf(float(square), 1e-30f));
  double range = square * seed;
  for (int step = 0; step < 2; ++step) range += 0.5 * seed * fma(-range, range, square);
  const double d = range - reference_range, t = d * scene.bins_per_metre + scene.bins / 2;
  const bool inside = t >= 0.0 && t < scene.bins - 1;
  const int bin = inside ? int(t) : 0;
  const float fraction = float(t - bin);
  const float2 near = profile[bin], far = profile[bin + 1];
  const float re = near.x + fraction * (far.x - near.x), im = near.y + fraction * (far.y - near.y);
  const double turns = d * scene.turns_per_metre;
  float sine, cosine;
  __sincosf(float(TWO_PI) * float(turns - rint(turns)), &sine, &cosine);
  if (inside) sum = {sum.x + re * cosine - im * sine, sum.y + re * sine + im * cosine};
}

}  // namespace tuned
