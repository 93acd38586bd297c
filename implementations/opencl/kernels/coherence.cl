// Two passes, each in groups of 32 x 8 work-items with one work-item a pixel. Between them a pixel
// holds four sums: the real and imaginary parts of a conj(b), the power of a, and the power of b.

kernel void coherence_along_rows(global const float2* a, global const float2* b,
                                 global float4* sums, int rows, int columns, int half_width) {
  const int column = get_global_id(0), row = get_global_id(1);
  if (row >= rows || column >= columns) return;
  const size_t start = (size_t)row * columns;
  const int first = max(column - half_width, 0), last = min(column + half_width, columns - 1);
  float4 sum = 0.0f;
  for (int c = first; c <= last; ++c) {
    const float2 p = a[start + c], q = b[start + c];
    sum += (float4)(p.x * q.x + p.y * q.y, p.y * q.x - p.x * q.y,
                    p.x * p.x + p.y * p.y, q.x * q.x + q.y * q.y);
  }
  sums[start + column] = sum;
}

kernel void coherence_along_columns(global const float4* sums, global float* coherence, int rows,
                                    int columns, int half_height) {
  const int column = get_global_id(0), row = get_global_id(1);
  if (row >= rows || column >= columns) return;
  const int first = max(row - half_height, 0), last = min(row + half_height, rows - 1);
  float4 sum = 0.0f;
  for (int r = first; r <= last; ++r) sum += sums[(size_t)r * columns + column];
  // Squaring a sum, or multiplying two, would overflow float32 at amplitudes of 1e9.
  const float norm = sqrt(sum.z) * sqrt(sum.w);
  coherence[(size_t)row * columns + column] =
      norm > 0.0f ? fmin(hypot(sum.x, sum.y) / norm, 1.0f) : 0.0f;
}
