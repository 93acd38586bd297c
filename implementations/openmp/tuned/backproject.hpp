// Backprojection in blocks of pixels. A pulse takes three loops over a block, so that the one step
// that vectors do badly, fetching each pixel's two bins, does not hold the other two back.
//
// Error bound. This is the plain algorithm, with its float64 range, so it holds for any geometry.
// Sine and cosine add 2e-6 of a term.
#pragma once

#include "maths.hpp"

namespace tuned {

constexpr long PIXEL_BLOCK = 128;

struct Scene {
  long pulses, bins, rows, columns;
  double spacing, bins_per_metre, turns_per_metre;
};

// The pixels from `first` on, in the image's order. Those past its end are worked out and dropped.
EVERY_WIDTH static void backproject_block(const Complex* profiles, const double* antenna,
                                          const double* reference_range, Complex* image,
                                          const Scene scene, long first) {
  alignas(64) double x[PIXEL_BLOCK], y[PIXEL_BLOCK];
  alignas(64) float re[PIXEL_BLOCK] = {}, im[PIXEL_BLOCK] = {};
  for (long i = 0, row = first / scene.columns, column = first % scene.columns; i < PIXEL_BLOCK; ++i) {
    x[i] = (column - scene.columns / 2) * scene.spacing;
    y[i] = (row - scene.rows / 2) * scene.spacing;
    if (++column == scene.columns) column = 0, ++row;
  }
  const double middle = scene.bins / 2, last = scene.bins - 1;
  for (long pulse = 0; pulse < scene.pulses; ++pulse, profiles += scene.bins, antenna += 3) {
    alignas(64) int bin[PIXEL_BLOCK];
    alignas(64) float fraction[PIXEL_BLOCK], turns[PIXEL_BLOCK], pairs[PIXEL_BLOCK][4];
    const double ax = antenna[0], ay = antenna[1], az = antenna[2], centre = reference_range[pulse];
#pragma omp simd
    for (long i = 0; i < PIXEL_BLOCK; ++i) {
      const double dx = x[i] - ax, dy = y[i] - ay;
      const double d = root(az * az + dx * dx + dy * dy) - centre;
      const double t = d * scene.bins_per_metre + middle;
      const double kept = either((t >= 0) & (t < last), t, -1.0);
      bin[i] = int(kept);
      fraction[i] = float(kept - bin[i]);
      turns[i] = float(within_a_turn(d * scene.turns_per_metre));
    }
    static constexpr Complex OUTSIDE[2] = {};
#pragma GCC unroll 8
    for (long i = 0; i < PIXEL_BLOCK; ++i)
      std::memcpy(pairs[i], bin[i] < 0 ? OUTSIDE : profiles + bin[i], sizeof pairs[i]);
#pragma omp simd
    for (long i = 0; i < PIXEL_BLOCK; ++i) {
      const float z_re = pairs[i][0] + fraction[i] * (pairs[i][2] - pairs[i][0]);
      const float z_im = pairs[i][1] + fraction[i] * (pairs[i][3] - pairs[i][1]);
      const float c = cosine(turns[i]), s = sine(turns[i]);
      re[i] = re[i] + z_re * c - z_im * s;
      im[i] = im[i] + z_re * s + z_im * c;
    }
  }
  interleave(re, im, image + first, std::min(PIXEL_BLOCK, scene.rows * scene.columns - first));
}

}  // namespace tuned

extern "C" Function prepare_backproject(const Shapes& shapes, const Parameters& parameters) {
  using namespace tuned;
  const Scene scene{shapes[0][0],
                    shapes[0][1],
                    parameters.integer("shape", 0),
                    parameters.integer("shape", 1),
                    parameters.real("spacing"),
                    1 / parameters.real("dr"),
                    2 * parameters.real("f_ref") / LIGHT_SPEED};
  const long pixels = scene.rows * scene.columns;
  return [=](const Inputs& in) {
    Array result = empty({Dtype::complex64, {scene.rows, scene.columns}});
#pragma omp parallel for if (pixels * scene.pulses >= WORTH_THREADS)
    for (long first = 0; first < pixels; first += PIXEL_BLOCK)
      backproject_block(in[0].as<Complex>(), in[1].as<double>(), in[2].as<double>(),
                        result.as<Complex>(), scene, first);
    return result;
  };
}
