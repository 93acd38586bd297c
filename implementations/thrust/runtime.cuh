// One stream, and a cache over cudaMalloc. Arrays are not device_vectors, which would fill each
// new output with zeros and wait for that.
#pragma once

#include <cuda_runtime.h>
#include <cufft.h>
#include <thrust/version.h>

#include <sarbench.hpp>

using Array = sarbench::Block;

namespace runtime {

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // CUB would report an error left standing as its next launch's
  if (status == cudaErrorMemoryAllocation) throw std::bad_alloc();
  throw std::runtime_error(cudaGetErrorString(status));
}

inline void check(cufftResult status) {
  if (status == CUFFT_ALLOC_FAILED) throw std::bad_alloc();
  if (status != CUFFT_SUCCESS) throw std::runtime_error("cuFFT error " + std::to_string(status));
}

static sarbench::Pool pool(
    [](size_t bytes) {
      void* memory;
      check(cudaMalloc(&memory, bytes));
      return memory;
    },
    [](void* memory) { check(cudaFree(memory)); });

inline Array empty(const sarbench::Layout& layout) { return {pool.take(layout.bytes()), layout}; }

template <class T>
std::shared_ptr<T> temporary(size_t count) {
  return std::static_pointer_cast<T>(pool.take(count * sizeof(T)));
}

inline void open_device(const std::string&, const sarbench::Strings&) { check(cudaSetDevice(0)); }

inline sarbench::Strings describe() {
  cudaDeviceProp properties;
  check(cudaGetDeviceProperties(&properties, 0));
  int fft;
  check(cufftGetVersion(&fft));
  return {{"device", properties.name},
          {"thrust", std::to_string(THRUST_VERSION)},
          {"cuda", std::to_string(CUDART_VERSION)},
          {"cufft", std::to_string(fft)}};
}

inline Array upload(const void* host, const sarbench::Layout& layout) {
  Array array = empty(layout);
  check(cudaMemcpy(array.memory.get(), host, layout.bytes(), cudaMemcpyHostToDevice));
  return array;
}

inline sarbench::Layout layout(const Array& array) { return array.layout; }

inline void download(const Array& array, void* host) {
  check(cudaMemcpy(host, array.memory.get(), array.layout.bytes(), cudaMemcpyDeviceToHost));
}

inline void wait(const Array&) { check(cudaStreamSynchronize(0)); }

inline void evict(Array& scratch) {
  check(cudaMemsetAsync(scratch.memory.get(), 1, scratch.layout.bytes()));
}

inline void release() { pool.release(); }

}  // namespace runtime
