// One iteration is six launches. The first four find the image's mean and then its variance about
// that mean, in float64: each is a sum in up to 1,024 groups of 256 work-items, finished by one
// group. The last two run in groups of 32 x 8, one work-item a pixel.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define GROUP 256

// The sum over a group. Only work-item 0's result is meaningful.
double group_sum(double value, local double* parts) {
  const int item = get_local_id(0);
  parts[item] = value;
  for (int step = GROUP / 2; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < step) parts[item] += parts[item + step];
  }
  return parts[item];
}

double sum_of_partials(global const double* partials, int count, local double* parts) {
  double sum = 0.0;
  for (int i = get_local_id(0); i < count; i += GROUP) sum += partials[i];
  return group_sum(sum, parts);
}

kernel void despeckle_sum(global const float* image, global double* partials, long pixels) {
  local double parts[GROUP];
  double sum = 0.0;
  for (long i = get_global_id(0); i < pixels; i += get_global_size(0)) sum += image[i];
  sum = group_sum(sum, parts);
  if (get_local_id(0) == 0) partials[get_group_id(0)] = sum;
}

kernel void despeckle_mean(global const double* partials, global double* mean, int count,
                           long pixels) {
  local double parts[GROUP];
  const double sum = sum_of_partials(partials, count, parts);
  if (get_local_id(0) == 0) *mean = sum / pixels;
}

kernel void despeckle_deviations(global const float* image, global const double* mean,
                                 global double* partials, long pixels) {
  local double parts[GROUP];
  const double centre = *mean;
  double sum = 0.0;
  for (long i = get_global_id(0); i < pixels; i += get_global_size(0))
    sum += (image[i] - centre) * (image[i] - centre);
  sum = group_sum(sum, parts);
  if (get_local_id(0) == 0) partials[get_group_id(0)] = sum;
}

// The speckle level s: variance over squared mean.
kernel void despeckle_level(global const double* partials, global const double* mean,
                            global float* level, int count, long pixels) {
  local double parts[GROUP];
  const double variance = sum_of_partials(partials, count, parts) / pixels;
  if (get_local_id(0) == 0) *level = *mean > 0.0 ? (float)(variance / (*mean * *mean)) : 0.0f;
}

// Where a pixel and its four neighbours are, with the edges replicated.
typedef struct {
  long centre, north, south, west, east;
} Cross;

Cross cross_at(int row, int column, int rows, int columns) {
  Cross at;
  at.centre = (long)row * columns + column;
  at.north = row > 0 ? at.centre - columns : at.centre;
  at.south = row < rows - 1 ? at.centre + columns : at.centre;
  at.west = column > 0 ? at.centre - 1 : at.centre;
  at.east = column < columns - 1 ? at.centre + 1 : at.centre;
  return at;
}

kernel void despeckle_coefficient(global const float* image, global const float* level,
                                  global float* coefficient, int rows, int columns) {
  const int column = get_global_id(0), row = get_global_id(1);
  if (row >= rows || column >= columns) return;
  const Cross at = cross_at(row, column, rows, columns);
  const float s = *level, here = image[at.centre];
  const float m = (image[at.north] + image[at.south] + image[at.west] + image[at.east]) / 4.0f;
  const float north = image[at.north] - here, south = image[at.south] - here;
  const float west = image[at.west] - here, east = image[at.east] - here;
  const float sum = north + south + west + east;
  const float squares = north * north + south * south + west * west + east * east;
  const float a = s * (1.0f + s) * m * m;
  const float b = s * s * m * m + squares / 2.0f - sum * sum / 16.0f;
  coefficient[at.centre] = a < b ? a / b : 1.0f;
}

kernel void despeckle_update(global const float* image, global const float* coefficient,
                             global float* updated, int rows, int columns) {
  const int column = get_global_id(0), row = get_global_id(1);
  if (row >= rows || column >= columns) return;
  const Cross at = cross_at(row, column, rows, columns);
  const float here = image[at.centre], c = coefficient[at.centre];
  const float flow =
      c * (image[at.north] - here) + coefficient[at.south] * (image[at.south] - here) +
      c * (image[at.west] - here) + coefficient[at.east] * (image[at.east] - here);
  updated[at.centre] = here + flow / 8.0f;
}
