// From one bit a pixel to a list of indices. The list goes into a buffer of a guessed size, so that
// the host waits only once. If the guess was short, the last launch runs again.
#pragma once

#include <cooperative_groups.h>

#include "common.cuh"

namespace tuned {

using RunMarks = unsigned short;        // as a tile writes them
using WordMarks = unsigned long long;  // as read
constexpr int DETECT_RUN = 8 * sizeof(RunMarks), WORD = 8 * sizeof(WordMarks);
constexpr int LIST_THREADS = 512, LIST_RESIDENT = 2;

// Rows of marks are padded to whole words.
struct Marks {
  WordMarks* words;
  int rows, words_per_row;
};

// The sum of the values of this lane and of those before it.
__device__ inline long long sum_up_to_lane(long long value) {
#pragma unroll
  for (int step = 1; step < WARP; step *= 2) {
    const long long earlier = __shfl_up_sync(ALL_LANES, value, step);
    if (threadIdx.x % WARP >= step) value += earlier;
  }
  return value;
}

// Each thread counts the marks of `each` words, and after a barrier across the grid it lists them. It
// writes the first `capacity` indices, and the count of them all.
__global__ void __launch_bounds__(LIST_THREADS, LIST_RESIDENT)
    detect_list(const Marks marks, int columns, int each, long long* of_blocks, long long* indices,
                long long capacity, long long* total) {
  __shared__ long long of_warps[LIST_THREADS / WARP];
  const size_t first = (size_t(blockIdx.x) * LIST_THREADS + threadIdx.x) * each;
  const size_t end = min(first + each, size_t(marks.rows) * marks.words_per_row);
  long long count = 0;
#pragma unroll 4
  for (size_t word = first; word < end; ++word) count += __popcll(marks.words[word]);

  const int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
  long long so_far = sum_up_to_lane(count);
  if (lane == WARP - 1) of_warps[warp] = so_far;
  __syncthreads();
  so_far += sum_over_lanes(lane < warp ? of_warps[lane] : 0);
  if (gridDim.x > 1) {
    if (threadIdx.x == LIST_THREADS - 1) of_blocks[blockIdx.x] = so_far;
    cooperative_groups::this_grid().sync();
    long long earlier = 0;
    for (int block = threadIdx.x; block < blockIdx.x; block += LIST_THREADS) earlier += of_blocks[block];
    so_far += sum_over_block<LIST_THREADS>(earlier);
  }
  if (blockIdx.x == gridDim.x - 1 && threadIdx.x == LIST_THREADS - 1) *total = so_far;

  long long at = so_far - count;
  for (size_t word = first; at < min(so_far, capacity); ++word) {
    WordMarks found = marks.words[word];
    if (!found) continue;
    const long long start = word / marks.words_per_row * columns + word % marks.words_per_row * WORD;
    for (; found && at < capacity; found &= found - 1) indices[at++] = start + __ffsll(found) - 1;
  }
}

// `mark` runs in blocks of `threads`, each on `tile.y` rows of `tile.x` columns.
template <class... Settings>
Function listed(void (*mark)(const float* image, Marks, int columns, Settings...), int threads, dim3 tile,
                int rows, int columns, Settings... settings) {
  const int words_per_row = blocks(columns, WORD);
  const size_t word_count = size_t(rows) * words_per_row;
  const int lists = std::min<int>(blocks(word_count, 4 * LIST_THREADS), LIST_RESIDENT * multiprocessors());
  int each = blocks(word_count, lists * LIST_THREADS);
  const dim3 grid(blocks(words_per_row * WORD, tile.x), blocks(rows, tile.y));
  const int64_t guess = int64_t(rows) * columns / 64 + 1024;
  long long* pinned;  // the GPU writes it directly
  check(cudaMallocHost(&pinned, sizeof *pinned));
  const std::shared_ptr<long long> total(pinned, [](long long* memory) { cudaFreeHost(memory); });
  return [=](const Inputs& in) mutable {
    const auto words = temporary<WordMarks>(word_count);
    Marks marks{words.get(), rows, words_per_row};
    mark<<<grid, threads>>>(in[0].as<float>(), marks, columns, settings...);
    const auto of_blocks = temporary<long long>(lists);
    const auto list = [&](long long capacity) {
      Array indices = empty({Dtype::int64, {capacity}});
      void* arrays[] = {of_blocks.get(), indices.as<long long>(), total.get()};
      void* arguments[] = {&marks, &columns, &each, arrays, arrays + 1, &capacity, arrays + 2};
      check(cudaLaunchCooperativeKernel(detect_list, lists, LIST_THREADS, arguments));
      runtime::wait(indices);
      return indices;
    };
    Array indices = list(guess);
    if (*total > guess) return list(*total);
    indices.layout.shape = {*total};
    return indices;
  };
}

}  // namespace tuned
