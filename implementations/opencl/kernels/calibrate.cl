// Groups of 32 x 8 work-items, one work-item a pixel.
kernel void calibrate(global const float2* slc, global const float* gain, global float* decibels,
                      int rows, int columns) {
  const float power_floor = 1e-30f;
  const int column = get_global_id(0), row = get_global_id(1);
  if (row >= rows || column >= columns) return;
  const size_t pixel = (size_t)row * columns + column;
  const float2 z = slc[pixel];
  decibels[pixel] = 10.0f * log10(fmax((z.x * z.x + z.y * z.y) * gain[column], power_floor));
}
