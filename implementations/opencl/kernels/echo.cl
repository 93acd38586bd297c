// Groups of 256 work-items, one work-item a sample.
kernel void echo(global const float* wavenumber, global const float* position,
                 global const float2* amplitude, global float2* history, int samples,
                 int scatterers) {
  const size_t sample = get_global_id(0);
  if (sample >= samples) return;
  const float kx = wavenumber[3 * sample], ky = wavenumber[3 * sample + 1],
              kz = wavenumber[3 * sample + 2];
  float2 sum = 0.0f;
  for (int k = 0; k < scatterers; ++k) {
    const float turns = kx * position[3 * k] + ky * position[3 * k + 1] + kz * position[3 * k + 2];
    float cosine;
    const float sine = sincos(-2.0f * M_PI_F * turns, &cosine);
    const float2 a = amplitude[k];
    sum += (float2)(a.x * cosine - a.y * sine, a.x * sine + a.y * cosine);
  }
  history[sample] = sum;
}
