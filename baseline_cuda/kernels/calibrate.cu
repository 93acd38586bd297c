// Blocks of 32 x 8 threads, one thread a pixel.
extern "C" __global__ void calibrate(const float2* slc, const float* gain, float* decibels,
                                     int rows, int columns) {
  const float power_floor = 1e-30f;
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row >= rows || column >= columns) return;
  const size_t pixel = size_t(row) * columns + column;
  const float2 z = slc[pixel];
  decibels[pixel] = 10.0f * log10f(fmaxf((z.x * z.x + z.y * z.y) * gain[column], power_floor));
}
