// Enough of CUDA for the baseline's kernels to compile as C++. A block is one thread, so a barrier
// has nothing to wait for, and the shared memory of the threads that are not there stays zero.
#include <math.h>

#include <algorithm>
#include <cstring>
#include <utility>

#define __global__
#define __device__
#define __shared__ static thread_local

using std::max;
using std::min;

struct float2 {
  float x, y;
};
struct float4 {
  float x, y, z, w;
};
struct Index {
  unsigned x, y;
};

constexpr Index threadIdx = {0, 0}, blockDim = {1, 1};
static Index gridDim;
static thread_local Index blockIdx;

inline void __syncthreads() {}
inline float2 make_float2(float x, float y) { return {x, y}; }

template <class T>
T argument(const char* slots, size_t index) {
  T value;
  std::memcpy(&value, slots + 8 * index, sizeof value);
  return value;
}

template <auto kernel, class... T>
void run_grid(T... arguments) {
  const unsigned columns = gridDim.x, rows = gridDim.y;
#pragma omp parallel for collapse(2) schedule(static)
  for (unsigned y = 0; y < rows; ++y)
    for (unsigned x = 0; x < columns; ++x) {
      blockIdx = {x, y};
      kernel(arguments...);
    }
}

template <auto kernel, class... T, size_t... index>
void unpack(const char* slots, std::index_sequence<index...>) {
  run_grid<kernel>(argument<T>(slots, index)...);
}

template <auto kernel, class... T>
void launch(void (*)(T...), const char* slots) {
  unpack<kernel, T...>(slots, std::index_sequence_for<T...>());
}

#define LAUNCHER(kernel)                                                  \
  extern "C" __attribute__((visibility("default"))) void launch_##kernel( \
      unsigned columns, unsigned rows, const char* slots) {               \
    gridDim = {columns, rows};                                            \
    launch<kernel>(kernel, slots);                                        \
  }
