// The FFT, which OpenCL lacks, from VkFFT.
#pragma once

#include "runtime.hpp"

#define VKFFT_BACKEND 3  // OpenCL
// The header is 30,000 lines that print kernel source: slow to optimise, and for no gain.
#pragma GCC push_options
#pragma GCC optimize("O0")
#include <vkFFT.h>
#pragma GCC pop_options

// The unscaled inverse transform of each row, in place.
class InverseFft {
 public:
  InverseFft(int rows, int length) : bytes_(sizeof(cl_float2) * rows * length) {
    if (length == 1) return;  // the identity, which VkFFT refuses to plan
    VkFFTConfiguration configuration = {};
    configuration.FFTdim = 1;
    configuration.size[0] = length;
    configuration.numberBatches = rows;
    configuration.makeInversePlanOnly = 1;
    configuration.useLUT = 1;  // or twiddle factors come from native_sin, of no stated accuracy
    configuration.device = &runtime::device;
    configuration.context = &runtime::context;
    configuration.buffer = &buffer_;
    configuration.bufferSize = &bytes_;
    check(initializeVkFFT(&application_, configuration));
    planned_ = true;
  }
  InverseFft(const InverseFft&) = delete;
  InverseFft& operator=(const InverseFft&) = delete;
  ~InverseFft() {
    if (planned_) deleteVkFFT(&application_);
  }

  void operator()(const runtime::Buffer& data) {
    if (!planned_) return;
    buffer_ = runtime::handle(data);
    VkFFTLaunchParams launch = {};
    launch.commandQueue = &runtime::queue;
    check(VkFFTAppend(&application_, /*inverse=*/1, &launch));
  }

 private:
  static void check(VkFFTResult status) {
    if (status == VKFFT_ERROR_FAILED_TO_ALLOCATE) throw std::bad_alloc();
    if (status != VKFFT_SUCCESS) throw std::runtime_error("VkFFT error " + std::to_string(status));
  }

  // VkFFT keeps the addresses of these two, and reads the buffer's at each launch.
  uint64_t bytes_;
  cl_mem buffer_ = nullptr;
  VkFFTApplication application_ = {};
  bool planned_ = false;
};
