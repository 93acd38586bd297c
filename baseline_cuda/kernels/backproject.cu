// Range, bin and phase are float64 until the phase is within one turn: from 10 km, float32 resolves
// a millimetre, which is a fifteenth of a turn at X-band. Interpolation and the sum are float32.

// What one pulse adds to the pixel at (x, y, 0).
__device__ inline float2 pulse_at_pixel(const float2* profile, int bins, const double* antenna,
                                        double reference_range, double x, double y,
                                        double bins_per_metre, double turns_per_metre) {
  const float two_pi = 6.283185307179586f;
  const double dx = x - antenna[0], dy = y - antenna[1], dz = antenna[2];
  const double d = sqrt(dx * dx + dy * dy + dz * dz) - reference_range;
  const double t = d * bins_per_metre + bins / 2;
  if (!(t >= 0.0 && t < bins - 1)) return make_float2(0.0f, 0.0f);
  const int bin = int(t);
  const float fraction = float(t - bin);
  const float2 near = profile[bin], far = profile[bin + 1];
  const float re = near.x + fraction * (far.x - near.x), im = near.y + fraction * (far.y - near.y);
  const double turns = d * turns_per_metre;
  float sine, cosine;
  sincosf(two_pi * float(turns - rint(turns)), &sine, &cosine);
  return make_float2(re * cosine - im * sine, re * sine + im * cosine);
}

// Blocks of 32 x 8 threads, one thread a pixel. turns_per_metre is 2 f_ref / c.
extern "C" __global__ void backproject(const float2* profiles, const double* antenna,
                                       const double* reference_range, float2* image, int pulses,
                                       int bins, int rows, int columns, double spacing,
                                       double bins_per_metre, double turns_per_metre) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row >= rows || column >= columns) return;
  const double x = (column - columns / 2) * spacing, y = (row - rows / 2) * spacing;
  float2 sum = {0.0f, 0.0f};
  for (int pulse = 0; pulse < pulses; ++pulse) {
    const float2 term =
        pulse_at_pixel(profiles + size_t(pulse) * bins, bins, antenna + 3 * pulse,
                       reference_range[pulse], x, y, bins_per_metre, turns_per_metre);
    sum.x += term.x;
    sum.y += term.y;
  }
  image[size_t(row) * columns + column] = sum;
}
