// The two passes around the inverse FFT, in blocks of 256 threads with one thread a range bin.

extern "C" __global__ void compress_pad(const float2* history, float2* spectrum, int pulses,
                                        int samples, int bins) {
  const size_t element = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (element >= size_t(pulses) * bins) return;
  const size_t pulse = element / bins;
  int sample = int(element - pulse * bins) + samples / 2;
  if (sample >= bins) sample -= bins;
  spectrum[element] = sample < samples ? history[pulse * samples + sample] : make_float2(0.0f, 0.0f);
}

extern "C" __global__ void compress_shift(const float2* transformed, float2* profiles, int pulses,
                                          int bins) {
  const size_t element = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (element >= size_t(pulses) * bins) return;
  const size_t pulse = element / bins;
  int source = int(element - pulse * bins) - bins / 2;
  if (source < 0) source += bins;
  profiles[element] = transformed[pulse * bins + source];
}
