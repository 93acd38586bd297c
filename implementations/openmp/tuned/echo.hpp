// The echo in blocks of samples, which fill the lanes of the vectors and stay in the nearest cache.
//
// Error bound. The phase is rounded as in the plain algorithm. Sine and cosine add 2e-6 of a term.
#pragma once

#include "maths.hpp"

namespace tuned {

constexpr long ECHO_BLOCK = 64;

EVERY_WIDTH static void echo_block(const float* wavenumber, const float* position,
                                   const Complex* amplitude, Complex* history, long samples,
                                   long scatterers) {
  alignas(64) float kx[ECHO_BLOCK] = {}, ky[ECHO_BLOCK] = {}, kz[ECHO_BLOCK] = {};
  alignas(64) float re[ECHO_BLOCK] = {}, im[ECHO_BLOCK] = {};
#pragma omp simd
  for (long i = 0; i < samples; ++i) {
    kx[i] = wavenumber[3 * i];
    ky[i] = wavenumber[3 * i + 1];
    kz[i] = wavenumber[3 * i + 2];
  }
  for (long scatterer = 0; scatterer < scatterers; ++scatterer, position += 3) {
    const float x = position[0], y = position[1], z = position[2];
    const float a_re = amplitude[scatterer].real(), a_im = amplitude[scatterer].imag();
#pragma omp simd
    for (long i = 0; i < ECHO_BLOCK; ++i) {
      const float turns = within_a_turn(kx[i] * x + ky[i] * y + kz[i] * z);
      const float c = cosine(turns), s = sine(turns);
      re[i] = re[i] + a_re * c + a_im * s;
      im[i] = im[i] + a_im * c - a_re * s;
    }
  }
  interleave(re, im, history, samples);
}

}  // namespace tuned

extern "C" Function prepare_echo(const Shapes& shapes, const Parameters&) {
  using namespace tuned;
  const long samples = shapes[0][0], scatterers = shapes[1][0];
  return [=](const Inputs& in) {
    Array result = empty({Dtype::complex64, {samples}});
#pragma omp parallel for if (samples * scatterers >= WORTH_THREADS)
    for (long first = 0; first < samples; first += ECHO_BLOCK)
      echo_block(in[0].as<float>() + 3 * first, in[1].as<float>(), in[2].as<Complex>(),
                 result.as<Complex>() + first, std::min(ECHO_BLOCK, samples - first), scatterers);
    return result;
  };
}
