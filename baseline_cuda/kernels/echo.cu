// Blocks of 256 threads, one thread a sample.
extern "C" __global__ void echo(const float* wavenumber, const float* position,
                                const float2* amplitude, float2* history, int samples,
                                int scatterers) {
  const float two_pi = 6.283185307179586f;
  const size_t sample = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (sample >= samples) return;
  const float kx = wavenumber[3 * sample], ky = wavenumber[3 * sample + 1],
              kz = wavenumber[3 * sample + 2];
  float2 sum = {0.0f, 0.0f};
  for (int k = 0; k < scatterers; ++k) {
    const float turns = kx * position[3 * k] + ky * position[3 * k + 1] + kz * position[3 * k + 2];
    float sine, cosine;
    sincosf(-two_pi * turns, &sine, &cosine);
    const float2 a = amplitude[k];
    sum.x += a.x * cosine - a.y * sine;
    sum.y += a.x * sine + a.y * cosine;
  }
  history[sample] = sum;
}
