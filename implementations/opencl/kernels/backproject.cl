// Range, bin and phase are float64 until the phase is within one turn: from 10 km, float32 resolves
// a millimetre, which is a fifteenth of a turn at X-band. Interpolation and the sum are float32.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// What one pulse adds to the pixel at (x, y, 0).
float2 pulse_at_pixel(global const float2* profile, int bins, global const double* antenna,
                      double reference_range, double x, double y, double bins_per_metre,
                      double turns_per_metre) {
  const double dx = x - antenna[0], dy = y - antenna[1], dz = antenna[2];
  const double d = sqrt(dx * dx + dy * dy + dz * dz) - reference_range;
  const double t = d * bins_per_metre + bins / 2;
  if (!(t >= 0.0 && t < bins - 1)) return (float2)(0.0f);
  const int bin = (int)t;
  const float2 near = profile[bin], far = profile[bin + 1];
  const float2 z = near + (float)(t - bin) * (far - near);
  const double turns = d * turns_per_metre;
  float cosine;
  const float sine = sincos(2.0f * M_PI_F * (float)(turns - rint(turns)), &cosine);
  return (float2)(z.x * cosine - z.y * sine, z.x * sine + z.y * cosine);
}

// Groups of 32 x 8 work-items, one work-item a pixel. turns_per_metre is 2 f_ref / c.
kernel void backproject(global const float2* profiles, global const double* antenna,
                        global const double* reference_range, global float2* image, int pulses,
                        int bins, int rows, int columns, double spacing, double bins_per_metre,
                        double turns_per_metre) {
  const int column = get_global_id(0), row = get_global_id(1);
  if (row >= rows || column >= columns) return;
  const double x = (column - columns / 2) * spacing, y = (row - rows / 2) * spacing;
  float2 sum = 0.0f;
  for (int pulse = 0; pulse < pulses; ++pulse)
    sum += pulse_at_pixel(profiles + (size_t)pulse * bins, bins, antenna + 3 * pulse,
                          reference_range[pulse], x, y, bins_per_metre, turns_per_metre);
  image[(size_t)row * columns + column] = sum;
}
