// The first two launches mark the detections, in blocks of 32 x 8 threads with one thread a pixel.
// The other three list them in order: count in blocks of 1,024 threads over the flat image, scan
// the counts in one such block, and, once the host has read the total and allocated the list, write.

// Each pixel's two sums along its row: the ring's whole width, and its two sides alone.
extern "C" __global__ void detect_along_rows(const float* image, float2* sums, int rows,
                                             int columns, int guard, int reach) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row >= rows || column >= columns) return;
  const size_t start = size_t(row) * columns;
  float middle = 0.0f, sides = 0.0f;
  for (int c = max(column - reach, 0); c <= min(column + reach, columns - 1); ++c) {
    const float cell = image[start + c];
    if (abs(c - column) > guard) sides += cell;
    else middle += cell;
  }
  sums[start + column] = make_float2(middle + sides, sides);
}

// How many of the positions within `reach` of `at` lie inside [0, length).
__device__ inline int clipped_span(int at, int reach, int length) {
  return min(at + reach, length - 1) - max(at - reach, 0) + 1;
}

extern "C" __global__ void detect_along_columns(const float* image, const float2* sums,
                                                unsigned char* marks, int rows, int columns,
                                                int guard, int reach, float factor) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row >= rows || column >= columns) return;
  float ring = 0.0f;
  for (int r = max(row - reach, 0); r <= min(row + reach, rows - 1); ++r) {
    const float2 sum = sums[size_t(r) * columns + column];
    ring += abs(r - row) > guard ? sum.x : sum.y;
  }
  const int cells = clipped_span(row, reach, rows) * clipped_span(column, reach, columns) -
                    clipped_span(row, guard, rows) * clipped_span(column, guard, columns);
  const size_t pixel = size_t(row) * columns + column;
  marks[pixel] = cells > 0 && image[pixel] > factor * (ring / cells);
}

extern "C" __global__ void detect_count(const unsigned char* marks, long long* counts,
                                        long long pixels) {
  const long long pixel = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  const int count = __syncthreads_count(pixel < pixels && marks[pixel]);
  if (threadIdx.x == 0) counts[blockIdx.x] = count;
}

// The sum of `value` over the threads before this one, in a block of 1,024.
__device__ inline long long sum_before(long long value) {
  __shared__ long long running[1024];
  running[threadIdx.x] = value;
  for (int step = 1; step < 1024; step *= 2) {
    __syncthreads();
    const long long earlier = threadIdx.x >= step ? running[threadIdx.x - step] : 0;
    __syncthreads();
    running[threadIdx.x] += earlier;
  }
  return running[threadIdx.x] - value;
}

// `starts` has one more element than `counts`; the last is the total.
extern "C" __global__ void detect_scan(const long long* counts, long long* starts, int blocks) {
  const int share = (blocks + blockDim.x - 1) / blockDim.x;
  const int first = min(int(threadIdx.x) * share, blocks), end = min(first + share, blocks);
  long long own = 0;
  for (int i = first; i < end; ++i) own += counts[i];
  long long start = sum_before(own);
  for (int i = first; i < end; ++i) {
    starts[i] = start;
    start += counts[i];
  }
  if (threadIdx.x == blockDim.x - 1) starts[blocks] = start;
}

extern "C" __global__ void detect_write(const unsigned char* marks, const long long* starts,
                                        long long* indices, long long pixels) {
  if (starts[blockIdx.x] == starts[blockIdx.x + 1]) return;
  const long long pixel = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  const bool marked = pixel < pixels && marks[pixel];
  const long long position = starts[blockIdx.x] + sum_before(marked);
  if (marked) indices[position] = pixel;
}
