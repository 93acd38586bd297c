// The two passes around the inverse FFT, in groups of 256 with one work-item a range bin.

kernel void compress_pad(global const float2* history, global float2* spectrum, int pulses,
                         int samples, int bins) {
  const size_t element = get_global_id(0);
  if (element >= (size_t)pulses * bins) return;
  const size_t pulse = element / bins;
  int sample = (int)(element - pulse * bins) + samples / 2;
  if (sample >= bins) sample -= bins;
  spectrum[element] = sample < samples ? history[pulse * samples + sample] : (float2)(0.0f);
}

kernel void compress_shift(global const float2* transformed, global float2* profiles, int pulses,
                           int bins) {
  const size_t element = get_global_id(0);
  if (element >= (size_t)pulses * bins) return;
  const size_t pulse = element / bins;
  int source = (int)(element - pulse * bins) - bins / 2;
  if (source < 0) source += bins;
  profiles[element] = transformed[pulse * bins + source];
}
