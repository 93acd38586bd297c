// Two passes, each in blocks of 32 x 8 threads with one thread a pixel. Between them a pixel holds
// four sums: the real and imaginary parts of a conj(b), the power of a, and the power of b.

extern "C" __global__ void coherence_along_rows(const float2* a, const float2* b, float4* sums,
                                                int rows, int columns, int half_width) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row >= rows || column >= columns) return;
  const size_t start = size_t(row) * columns;
  float4 sum = {0.0f, 0.0f, 0.0f, 0.0f};
  for (int c = max(column - half_width, 0); c <= min(column + half_width, columns - 1); ++c) {
    const float2 p = a[start + c], q = b[start + c];
    sum.x += p.x * q.x + p.y * q.y;
    sum.y += p.y * q.x - p.x * q.y;
    sum.z += p.x * p.x + p.y * p.y;
    sum.w += q.x * q.x + q.y * q.y;
  }
  sums[start + column] = sum;
}

extern "C" __global__ void coherence_along_columns(const float4* sums, float* coherence, int rows,
                                                   int columns, int half_height) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row >= rows || column >= columns) return;
  float4 sum = {0.0f, 0.0f, 0.0f, 0.0f};
  for (int r = max(row - half_height, 0); r <= min(row + half_height, rows - 1); ++r) {
    const float4 part = sums[size_t(r) * columns + column];
    sum.x += part.x;
    sum.y += part.y;
    sum.z += part.z;
    sum.w += part.w;
  }
  // Squaring a sum, or multiplying two, would overflow float32 at amplitudes of 1e9.
  const float norm = sqrtf(sum.z) * sqrtf(sum.w);
  coherence[size_t(row) * columns + column] =
      norm > 0.0f ? fminf(hypotf(sum.x, sum.y) / norm, 1.0f) : 0.0f;
}
