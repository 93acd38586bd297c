// Groups of 32 x 8 work-items, one work-item an output pixel. `rows` and `columns` are the
// output's.
kernel void multilook(global const float2* slc, global float* mean_power, int rows, int columns,
                      int slc_columns, int row_looks, int column_looks) {
  const int column = get_global_id(0), row = get_global_id(1);
  if (row >= rows || column >= columns) return;
  global const float2* block = slc + (size_t)row * row_looks * slc_columns + column * column_looks;
  float sum = 0.0f;
  for (int r = 0; r < row_looks; ++r) {
    for (int c = 0; c < column_looks; ++c) {
      const float2 z = block[(size_t)r * slc_columns + c];
      sum += z.x * z.x + z.y * z.y;
    }
  }
  mean_power[(size_t)row * columns + column] = sum / (row_looks * column_looks);
}
