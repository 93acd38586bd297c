// One pulse on one tile of a backprojection: which path it takes, and the arithmetic of each.
#pragma once

#include "common.cuh"

namespace tuned {

// A warp covers 16 x 2 pixels at a time, and steps down a quarter of the tile. BATCH is the number of
// pulses in shared memory at once, and RESIDENT that of the blocks that should fit the registers.
template <int HEIGHT_, int BATCH_, int RESIDENT_>
struct Tiling {
  static constexpr int WIDTH = 32, HEIGHT = HEIGHT_, BATCH = BATCH_;
  static constexpr int THREADS = 4 * WARP, RESIDENT = RESIDENT_;
  static constexpr int PIXELS = WIDTH * HEIGHT / THREADS;  // to a thread, in every other row

  static double corner(double spacing) { return std::hypot(WIDTH / 2, HEIGHT / 2) * spacing; }
};

constexpr double TWO_PI = 6.283185307179586;
// At a tile's corner. Float32 rounds a bend to about 2e-7 of itself.
constexpr double MAX_DROPPED = 5e-5;  // rad, and bins
constexpr double MAX_BEND = 400;      // rad
// In a smaller image, all the pixels could lie where an expansion is weakest.
constexpr int FEWEST_PIXELS = 256;

struct Scene {
  int pulses, bins, rows, columns;
  double spacing, bins_per_metre, turns_per_metre;
};

// What follows from a scene and a tiling. Worked out in the kernel, it would take registers from the sums.
struct Plan {
  int room;   // the lines of shared memory to a pulse
  int share;  // the pulses to a layer of the grid
  float pixel_squared, radians_per_bin;  // a pixel's side is in bins
  double corner, run;                    // from a tile's centre and a thread's middle to their ends
  double farthest;                       // the bins from a tile's centre that it may touch, at any range
  double max_dropped, max_bend;          // as lengths, which are in metres
};

template <class Tile>
Plan plan_for(const Scene& scene, int room, int share) {
  const double radians_per_metre = TWO_PI * scene.turns_per_metre, corner = Tile::corner(scene.spacing);
  const double finest = std::max(radians_per_metre, scene.bins_per_metre);
  const bool expands = int64_t(scene.rows) * scene.columns >= FEWEST_PIXELS;
  return {room,
          share,
          float(std::pow(scene.spacing * scene.bins_per_metre, 2)),
          float(radians_per_metre / scene.bins_per_metre),
          corner,
          (Tile::PIXELS - 1) * scene.spacing,
          corner * scene.bins_per_metre + 1,
          expands ? MAX_DROPPED / finest : 0,
          MAX_BEND / finest};
}

enum class Path : short { none, far, near, exact };

// On the far and near paths, the tile touches the bins from centre - reach to centre + reach + 1.
struct alignas(8) Window {
  int centre = 0;
  short reach = -1;
  Path path = Path::none;
};

// A pulse as one tile sees it, with lengths in bins. The pixel (u, v) from the tile's centre lies
// t0 + L + N past the window's centre, at a phase of phase0 + phase_u u + phase_v v + N radians_per_bin.
// L = t_u u + t_v v is its offset along the line of sight, and Q the square of its offset across.
// N = sqrt((range + L)^2 + Q) - (range + L) is the wavefront's bend, which from afar is curvature Q.
struct alignas(16) Expansion {
  // By default every pixel falls on the window's central line, by either path.
  float t0 = 0.5f, t_u = 0, t_v = 0, curvature = 0;
  float phase0 = 0, phase_u = 0, phase_v = 0, range = 1e15f;
};

__device__ inline float radians_within_a_turn(double turns) { return float(TWO_PI * (turns - rint(turns))); }

// For the tile whose centre is (x, y, 0).
template <class Tile>
__device__ inline Window expand(const Scene& scene, const Plan& plan, const double* antenna,
                                double reference_range, double x, double y, Expansion& e) {
  const double dx = x - antenna[0], dy = y - antenna[1], dz = antenna[2];
  const double range = sqrt(dx * dx + dy * dy + dz * dz), inverse = 1.0 / range;
  const double d = range - reference_range, t = d * scene.bins_per_metre + scene.bins / 2;
  if (!(t + plan.farthest > 0 && t - plan.farthest < scene.bins)) return {};

  // While `angle` is under a fifth, `nearness` is at least 1 over the least range.
  const double angle = plan.corner * inverse, nearness = inverse * (1 + 1.25 * angle);
  const double along_u = dx * inverse * scene.spacing, along_v = dy * inverse * scene.spacing;
  const double bend = 0.5 * (plan.corner * nearness) * plan.corner;
  const double spread = Tile::WIDTH / 2 * fabs(along_u) + Tile::HEIGHT / 2 * fabs(along_v) + bend;
  const double whole = floor(t), reach = ceil(fmin(spread, plan.corner) * scene.bins_per_metre) + 1;

  // Bounds on the terms that each path drops: from the third, and from the fifth.
  const double far_drops = 0.4 * bend * (plan.corner * nearness), a = plan.run * nearness;
  const double near_drops = (0.006 + 0.07 * a) * plan.run * (a * a) * (a * a);
  const bool accurate = angle < 0.2 && near_drops < plan.max_dropped && bend < plan.max_bend;
  const bool fits = whole - reach >= 0 && whole + reach + 1 < scene.bins && 2 * reach < plan.room;
  if (!(accurate && fits)) return {0, -1, Path::exact};

  // Pixels are whole steps from the centre, so whole turns drop out of the phase's slopes too. That
  // keeps the phase small enough for float32 however coarse the pixels are.
  const float range_in_bins = range * scene.bins_per_metre;
  e = {float(t - whole),
       float(along_u * scene.bins_per_metre),
       float(along_v * scene.bins_per_metre),
       __fdividef(0.5f, range_in_bins),
       radians_within_a_turn(d * scene.turns_per_metre),
       radians_within_a_turn(along_u * scene.turns_per_metre),
       radians_within_a_turn(along_v * scene.turns_per_metre),
       range_in_bins};
  return {int(whole), short(reach), far_drops < plan.max_dropped ? Path::far : Path::near};
}

// LANES threads turn a window of a profile into lines, (x, y) + t (z, w). Both pointers are to its
// centre. Lines out of reach are never read.
template <int LANES>
__device__ inline void load_lines(const float2* __restrict__ profile, int reach, float4* lines) {
  constexpr int IN_FLIGHT = 8;
  if (reach < 0 && threadIdx.x % LANES == 0) *lines = {};  // all that a default expansion reads
  for (int first = int(threadIdx.x % LANES) - reach; first <= reach; first += IN_FLIGHT * LANES) {
    const float2* own = profile + first;
    float2 near[IN_FLIGHT] = {}, far[IN_FLIGHT] = {};
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; ++i)
      if (i * LANES <= reach - first) near[i] = own[i * LANES], far[i] = own[i * LANES + 1];
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; ++i) {
      if (i * LANES > reach - first) continue;
      const float bin = float(first) + i * LANES, re = far[i].x - near[i].x, im = far[i].y - near[i].y;
      lines[first + i * LANES] = make_float4(near[i].x - bin * re, near[i].y - bin * im, re, im);
    }
  }
}

// lines[floor(t)], in two instructions. A conversion to int would compete with sine and cosine for the
// special-function unit. Instead, a multiply-add that rounds down leaves the index in the low bits of
// a float. Its exponent is one whose bits drop out when the index is scaled to bytes.
__device__ __forceinline__ float4 line_at(const float4* lines, float t) {
  constexpr float BIAS = 0x1p33f, LAST_PLACE = 0x1p10f;
  constexpr unsigned BEFORE = 1024, BYTES = sizeof(float4);  // more lines than lie before a centre
  const unsigned bits = __float_as_uint(__fmaf_rd(t, LAST_PLACE, BIAS + LAST_PLACE * BEFORE));
  const unsigned address = (unsigned(__cvta_generic_to_shared(lines)) - BEFORE * BYTES) + bits * BYTES;
  return *static_cast<const float4*>(__cvta_shared_to_generic(address));
}

__device__ __forceinline__ void add_turned(float re, float im, float phase, float2& sum) {
  float sine, cosine;
  __sincosf(phase, &sine, &cosine);
  sum = {fmaf(re, cosine, fmaf(-im, sine, sum.x)), fmaf(re, sine, fmaf(im, cosine, sum.y))};
}

// By even and odd powers, which x and -x then share.
__device__ __forceinline__ float polynomial(const float (&c)[3], float x) {
  return fmaf(x, c[1], fmaf(x * x, c[2], c[0]));
}
__device__ __forceinline__ float polynomial(const float (&c)[5], float x) {
  return fmaf(x, fmaf(x * x, c[3], c[1]), fmaf(x * x, fmaf(x * x, c[4], c[2]), c[0]));
}

// A thread's pixels, in every other row of one column. Their middle is (u, v) from the tile's centre.
template <int PIXELS>
struct Column {
  float u, v;
  float pixel_squared, radians_per_bin;
  float2 sums[PIXELS];

  // From polynomials in the rows from the middle.
  template <int TERMS>
  __device__ __forceinline__ void add(const float (&walk)[TERMS], const float (&phase)[TERMS],
                                      const float4* lines) {
#pragma unroll
    for (int k = 0; k < PIXELS; ++k) {
      const int pixel = k % 2 ? PIXELS - 1 - k / 2 : k / 2;  // above and below the middle by turns
      const float step = 2 * pixel - (PIXELS - 1), t = polynomial(walk, step);
      const float4 line = line_at(lines, t);
      add_turned(line.x + t * line.z, line.y + t * line.w, polynomial(phase, step), sums[pixel]);
    }
  }

  __device__ __forceinline__ void add_far(const Expansion e, const float4* lines) {
    const float along = e.t_u * u + e.t_v * v, turning = e.curvature * radians_per_bin;
    // Q is q0 + 2 q1 step + q2 step^2.
    const float q0 = fmaf(-along, along, pixel_squared * (u * u + v * v));
    const float q1 = 2 * fmaf(-along, e.t_v, pixel_squared * v), q2 = fmaf(-e.t_v, e.t_v, pixel_squared);
    add({fmaf(e.curvature, q0, e.t0) + along, fmaf(e.curvature, q1, e.t_v), e.curvature * q2},
        {fmaf(e.phase_v, v, fmaf(e.phase_u, u, fmaf(turning, q0, e.phase0))), fmaf(turning, q1, e.phase_v),
         turning * q2},
        lines);
  }

  // N is exact at the middle, in a form that subtracts no ranges. Its series down the column follows
  // from squaring the range, which leaves a quadratic.
  __device__ __forceinline__ void add_near(const Expansion e, const float4* lines) {
    const float along = e.t_u * u + e.t_v * v, depth = e.range + along;
    const float across = fmaf(-along, along, pixel_squared * (u * u + v * v));
    const float square = fmaf(depth, depth, across), nearness = reciprocal_root(square);
    const float n0 = across * reciprocal(fmaf(square, nearness, depth));
    float n1 = nearness * fmaf(-e.t_v, along + n0, pixel_squared * v);
    const float slope = e.t_v + n1, n2 = 0.5f * nearness * fmaf(-slope, slope, pixel_squared);
    const float a = -nearness * slope, b = -nearness * n2;
    float n3 = a * n2;
    const float n4 = a * n3 + 0.5f * b * n2, n5 = a * n4 + b * n3;
    // Chebyshev's polynomial folds all but a sixteenth of the fifth term into the first and third.
    constexpr float END_SQUARED = (PIXELS - 1) * (PIXELS - 1);
    n1 -= 5 / 16.0f * END_SQUARED * END_SQUARED * n5, n3 += 5 / 4.0f * END_SQUARED * n5;
    const float k = radians_per_bin;
    add({e.t0 + n0 + along, e.t_v + n1, n2, n3, n4},
        {fmaf(k, n0, fmaf(e.phase_v, v, fmaf(e.phase_u, u, e.phase0))), fmaf(k, n1, e.phase_v),
         k * n2, k * n3, k * n4},
        lines);
  }
};

// Adds one pulse in float64 to every other row from (x, y, 0). A conversion to or from float64 is as
// slow as a sine. Instead, a sum between 2^32 and 2^33 holds a whole number and 20 bits of fraction.
template <int PIXELS>
__device__ __forceinline__ void add_exactly(const Scene& scene, const float2* __restrict__ profile,
                                            const double* antenna, double reference_range, double x,
                                            double y, float2 (&sums)[PIXELS]) {
  constexpr double BIAS = 0x1p32;
  const auto one_and_fraction = [](double sum) {
    return __uint_as_float((unsigned(__double_as_longlong(sum)) << 3 & 0x7fffff) | __float_as_uint(1.0f));
  };
  const double dx = x - antenna[0], dz = antenna[2];
  const double level = dx * dx + (dz * dz + 1e-60);  // never 0, which has no reciprocal root
  const double centre = BIAS + scene.bins / 2, last = BIAS + (scene.bins - 1);
  double dy = y - antenna[1];
#pragma unroll
  for (int pixel = 0; pixel < PIXELS; ++pixel, dy += 2 * scene.spacing) {
    // Each of Newton's steps multiplies the error by that of the seed.
    const double square = fma(dy, dy, level), seed = rough_reciprocal_root(square);
    double range = square * seed;
    for (int step = 0; step < 2; ++step) range += 0.5 * seed * fma(-range, range, square);
    const double d = range - reference_range, t = __fma_rd(d, scene.bins_per_metre, centre);
    const bool inside = t >= BIAS && t < last;
    const float2* pair = profile + (inside ? unsigned(__double_as_longlong(t) >> 20) : 0);
    const float2 near = pair[0], far = pair[1];
    const float fraction = one_and_fraction(t) - 1.0f;
    float2 sum = sums[pixel];
    add_turned(near.x + fraction * (far.x - near.x), near.y + fraction * (far.y - near.y),
               float(TWO_PI) * one_and_fraction(fma(d, scene.turns_per_metre, 1.5 * BIAS)), sum);
    if (inside) sums[pixel] = sum;
  }
}

}  // namespace tuned
