// One iteration is six launches. The first four find the image's mean and then its variance about
// that mean, in float64: each is a sum in up to 1,024 blocks of 256 threads, finished by one block.
// The last two run in blocks of 32 x 8 threads, one thread a pixel.

// The sum over a block of 256 threads. Only thread 0's result is meaningful.
__device__ inline double block_sum(double value) {
  __shared__ double parts[256];
  parts[threadIdx.x] = value;
  for (int half = 128; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) parts[threadIdx.x] += parts[threadIdx.x + half];
  }
  return parts[threadIdx.x];
}

__device__ inline double sum_of_partials(const double* partials, int count) {
  double sum = 0.0;
  for (int i = threadIdx.x; i < count; i += blockDim.x) sum += partials[i];
  return block_sum(sum);
}

extern "C" __global__ void despeckle_sum(const float* image, double* partials, long long pixels) {
  double sum = 0.0;
  for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < pixels; i += gridDim.x * blockDim.x)
    sum += image[i];
  sum = block_sum(sum);
  if (threadIdx.x == 0) partials[blockIdx.x] = sum;
}

extern "C" __global__ void despeckle_mean(const double* partials, double* mean, int count,
                                          long long pixels) {
  const double sum = sum_of_partials(partials, count);
  if (threadIdx.x == 0) *mean = sum / pixels;
}

extern "C" __global__ void despeckle_deviations(const float* image, const double* mean,
                                                double* partials, long long pixels) {
  const double centre = *mean;
  double sum = 0.0;
  for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < pixels; i += gridDim.x * blockDim.x)
    sum += (image[i] - centre) * (image[i] - centre);
  sum = block_sum(sum);
  if (threadIdx.x == 0) partials[blockIdx.x] = sum;
}

// The speckle level s: variance over squared mean.
extern "C" __global__ void despeckle_level(const double* partials, const double* mean, float* level,
                                           int count, long long pixels) {
  const double variance = sum_of_partials(partials, count) / pixels;
  if (threadIdx.x == 0) *level = *mean > 0.0 ? float(variance / (*mean * *mean)) : 0.0f;
}

// Where a pixel and its four neighbours are, with the edges replicated.
struct Cross {
  size_t centre, north, south, west, east;

  __device__ Cross(int row, int column, int rows, int columns)
      : centre(size_t(row) * columns + column),
        north(row > 0 ? centre - columns : centre),
        south(row < rows - 1 ? centre + columns : centre),
        west(column > 0 ? centre - 1 : centre),
        east(column < columns - 1 ? centre + 1 : centre) {}
};

extern "C" __global__ void despeckle_coefficient(const float* image, const float* level,
                                                 float* coefficient, int rows, int columns) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row >= rows || column >= columns) return;
  const Cross at(row, column, rows, columns);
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

extern "C" __global__ void despeckle_update(const float* image, const float* coefficient,
                                            float* updated, int rows, int columns) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row >= rows || column >= columns) return;
  const Cross at(row, column, rows, columns);
  const float here = image[at.centre], c = coefficient[at.centre];
  const float flow = c * (image[at.north] - here) + coefficient[at.south] * (image[at.south] - here) +
                     c * (image[at.west] - here) + coefficient[at.east] * (image[at.east] - here);
  updated[at.centre] = here + flow / 8.0f;
}
