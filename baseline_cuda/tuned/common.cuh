// What the tuned kernels share: sums over windows, warps and blocks, and the size of the GPU.
#pragma once

#include "../problems.cuh"

namespace tuned {

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffff;
constexpr int MAX_GRID_Y = 65535;  // blocks

inline int multiprocessors() {
  int count;
  check(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, 0));
  return count;
}

// One instruction each. The first two are within 2 units in the last place, and the third within 1e-6.
__device__ inline float reciprocal(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
__device__ inline float reciprocal_root(float x) {
  asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
__device__ inline double rough_reciprocal_root(double x) {
  asm("rsqrt.approx.ftz.f64 %0, %0;" : "+d"(x));
  return x;
}

// Asks for a line to be brought into the last-level cache.
__device__ inline void prefetch(const void* address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }

__device__ inline float4 operator+(float4 a, float4 b) {
  return make_float4(a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w);
}

// A column of an image from the row `top` down, which is 0 outside the image. An address takes one
// multiply-add, as the bytes of a row fit 32 bits up to MAX_COLUMNS. EDGE says that a cell may be outside.
constexpr int MAX_COLUMNS = (1 << 29) - 1;

template <class T, bool EDGE = true>
struct ColumnFrom {
  const char* start;
  unsigned pitch, top, rows;

  __device__ ColumnFrom(const T* image, int top, int column, int rows, int columns)
      : start(reinterpret_cast<const char*>(image + ((long long)top * columns + column))),
        pitch(columns * sizeof(T)), top(top), rows(column >= 0 && column < columns ? rows : 0) {}

  __device__ T operator()(unsigned down) const {
    const T* cell = reinterpret_cast<const T*>(start + size_t(down) * pitch);
    return !EDGE || top + down < rows ? __ldg(cell) : T{};
  }
};

// Calls emit(i, cell(i) + ... + cell(i + WIDTH - 1)) for each i below COUNT, in registers.
//
// This is van Herk's method. Cut into segments of WIDTH cells, every window is the tail of one
// segment and the head of the next, so it costs under three additions at any width. Nothing is
// subtracted: a sum holds only the rounding of its own cells, and is exactly 0 over no-data.
template <int WIDTH, int COUNT, class Cell, class Emit>
__device__ __forceinline__ void window_sums(Cell cell, Emit emit) {
  decltype(cell(0)) segment[WIDTH], head = {};
#pragma unroll
  for (int i = 0; i < WIDTH; ++i) segment[i] = cell(i);
#pragma unroll
  for (int first = 0; first < COUNT; first += WIDTH) {
#pragma unroll
    for (int i = WIDTH - 2; i >= 0; --i) segment[i] = segment[i] + segment[i + 1];  // now tails
    emit(first, segment[0]);
#pragma unroll
    for (int i = 1; i <= WIDTH; ++i) {
      if (first + i >= COUNT) continue;
      segment[i - 1] = cell(first + WIDTH + i - 1);  // the next segment moves in behind
      head = i == 1 ? segment[0] : head + segment[i - 1];
      if (i < WIDTH) emit(first + i, segment[i] + head);
    }
  }
}

// The same for a width that is known only at run time. COUNT windows of COUNT - 1 cells or more all
// share a core, with a tail before it and a head after it. Narrower ones, from NARROWEST up in steps of
// STEP, are compiled one by one.
template <int COUNT, int NARROWEST, int STEP, class Cell, class Emit>
__device__ __forceinline__ void any_window_sums(int width, Cell cell, Emit emit) {
  if constexpr (NARROWEST < COUNT - 1) {
    if (width == NARROWEST) window_sums<NARROWEST, COUNT>(cell, emit);
    else any_window_sums<COUNT, NARROWEST + STEP, STEP>(width, cell, emit);
  } else {
    decltype(cell(0)) tails[COUNT] = {}, core = {};
#pragma unroll
    for (int i = COUNT - 2; i >= 0; --i) tails[i] = i == COUNT - 2 ? cell(i) : cell(i) + tails[i + 1];
#pragma unroll 4
    for (int i = COUNT - 1; i < width; ++i) core = core + cell(i);
#pragma unroll
    for (int i = 0; i < COUNT; ++i) {
      if (i > 0) core = core + cell(width + i - 1);  // with the head
      emit(i, i < COUNT - 1 ? tails[i] + core : core);
    }
  }
}

// The sum over each group of LANES neighbouring lanes, in every one of them.
template <int LANES = WARP, class T>
__device__ inline T sum_over_lanes(T value) {
#pragma unroll
  for (int step = LANES / 2; step > 0; step /= 2) value += __shfl_xor_sync(ALL_LANES, value, step);
  return value;
}

// The sum over a block, in every one of its threads.
template <int THREADS, class T>
__device__ inline T sum_over_block(T value) {
  constexpr int WARPS = THREADS / WARP;
  __shared__ T parts[WARPS];
  value = sum_over_lanes(value);
  __syncthreads();  // an earlier sum may still be being read
  if (threadIdx.x % WARP == 0) parts[threadIdx.x / WARP] = value;
  __syncthreads();
  return sum_over_lanes<WARPS>(parts[threadIdx.x % WARPS]);
}

}  // namespace tuned
