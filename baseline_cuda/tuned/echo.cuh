// The echo at the speed of memory for few scatterers, and of the special-function unit for many.
//
// Sine and cosine are the hardware's, which leaves eight other instructions to a term: fewer than
// can be issued while those two run. With few scatterers a thread owns several samples, and has all
// their wavenumbers in flight together. With many, they pass through shared memory, and a thread takes
// four at a time into separate sums, as the best kernel of the OpenCL optimisation study does. If the
// samples are too few to fill the GPU, the warps of a block share the same ones, and divide the
// scatterers.
//
// Error bound. The hardware takes off whole turns exactly, so a term's error is the float32 rounding
// of its phase: at most 4e-7 of sum |wavenumber position|, or 1.6e-4 rad at 64 turns, and typically a
// tenth of that.
#pragma once

#include "common.cuh"

namespace tuned {

constexpr float RADIANS_PER_TURN = -6.283185307179586f;

__device__ __forceinline__ void add_echo(float3 k, float x, float y, float z, float2 a, float2& sum) {
  float sine, cosine;
  __sincosf(k.x * x + k.y * y + k.z * z, &sine, &cosine);
  sum = {fmaf(a.x, cosine, fmaf(-a.y, sine, sum.x)), fmaf(a.x, sine, fmaf(a.y, cosine, sum.y))};
}

// In rad/m. A thread past the end takes the last sample's.
__device__ __forceinline__ float3 wavenumber_of(const float* wavenumber, size_t sample, size_t samples) {
  const float* own = wavenumber + 3 * min(sample, samples - 1);
  return {RADIANS_PER_TURN * own[0], RADIANS_PER_TURN * own[1], RADIANS_PER_TURN * own[2]};
}

template <int EACH, int THREADS>
__global__ void __launch_bounds__(THREADS)
    echo_samples(const float* __restrict__ wavenumber, const float* __restrict__ position,
                 const float2* __restrict__ amplitude, float2* __restrict__ history, size_t samples,
                 int scatterers) {
  const size_t first = size_t(blockIdx.x) * THREADS * EACH + threadIdx.x;
  float3 k[EACH];
#pragma unroll
  for (int i = 0; i < EACH; ++i) k[i] = wavenumber_of(wavenumber, first + i * THREADS, samples);
  float2 sums[EACH] = {};
#pragma unroll 4
  for (int scatterer = 0; scatterer < scatterers; ++scatterer, position += 3) {
    const float x = position[0], y = position[1], z = position[2];
    const float2 a = amplitude[scatterer];
#pragma unroll
    for (int i = 0; i < EACH; ++i) add_echo(k[i], x, y, z, a, sums[i]);
  }
#pragma unroll
  for (int i = 0; i < EACH; ++i)
    if (first + i * THREADS < samples) history[first + i * THREADS] = sums[i];
}

// A thread takes EACH samples, and SHARES threads of a block, in different warps, take the same ones.
// STEP scatterers are unrolled.
template <int SHARES, int EACH, int THREADS, int TILE, int STEP>
__global__ void __launch_bounds__(THREADS)
    echo_tiles(const float* __restrict__ wavenumber, const float* __restrict__ position,
               const float2* __restrict__ amplitude, float2* __restrict__ history, size_t samples,
               int scatterers) {
  constexpr int ABREAST = THREADS / SHARES, SUMS = 4 / EACH;  // four sums in all, to hide their latency
  __shared__ float4 tile[5][TILE / 4];                        // x, y, z and the amplitude's parts
  __shared__ float2 parts[THREADS];
  const size_t sample = size_t(blockIdx.x) * ABREAST * EACH + threadIdx.x % ABREAST;
  const int share = SHARES > 1 ? threadIdx.x / ABREAST : 0;
  float3 k[EACH];
#pragma unroll
  for (int i = 0; i < EACH; ++i) k[i] = wavenumber_of(wavenumber, sample + i * ABREAST, samples);
  float2 sums[EACH][SUMS] = {};
  for (int start = 0; start < scatterers; start += TILE) {
    __syncthreads();
#pragma unroll
    for (int round = 0; round < TILE / THREADS; ++round) {
      const int slot = round * THREADS + threadIdx.x, scatterer = min(start + slot, scatterers - 1);
      const float2 a = start + slot < scatterers ? amplitude[scatterer] : float2{};
      const float* at = position + 3 * size_t(scatterer);
      const float numbers[] = {at[0], at[1], at[2], a.x, a.y};
      for (int i = 0; i < 5; ++i) reinterpret_cast<float*>(tile[i])[slot] = numbers[i];
    }
    __syncthreads();
    const int count = min(TILE, scatterers - start);
#pragma unroll 1
    for (int first = share * STEP; first < count; first += SHARES * STEP) {
#pragma unroll
      for (int step = 0; step < STEP / 4; ++step) {
        const int four = first / 4 + step;
        const float4 x = tile[0][four], y = tile[1][four], z = tile[2][four];
        const float4 re = tile[3][four], im = tile[4][four];
#pragma unroll
        for (int i = 0; i < EACH; ++i) {
          add_echo(k[i], x.x, y.x, z.x, {re.x, im.x}, sums[i][0]);
          add_echo(k[i], x.y, y.y, z.y, {re.y, im.y}, sums[i][1 % SUMS]);
          add_echo(k[i], x.z, y.z, z.z, {re.z, im.z}, sums[i][2 % SUMS]);
          add_echo(k[i], x.w, y.w, z.w, {re.w, im.w}, sums[i][3 % SUMS]);
        }
      }
    }
  }
#pragma unroll
  for (int i = 0; i < EACH; ++i) {
    float2 sum = sums[i][0];
#pragma unroll
    for (int j = 1; j < SUMS; ++j) sum = {sum.x + sums[i][j].x, sum.y + sums[i][j].y};
    if constexpr (SHARES > 1) {
      __syncthreads();
      parts[threadIdx.x] = sum;
      __syncthreads();
      for (int j = threadIdx.x + ABREAST; j < THREADS; j += ABREAST)
        sum = {sum.x + parts[j].x, sum.y + parts[j].y};
    }
    if (share == 0 && sample + i * ABREAST < samples) history[sample + i * ABREAST] = sum;
  }
}

// A block of `threads` takes `share` samples.
template <class Kernel>
Function launched_echo(Kernel kernel, int threads, int share, int64_t samples, int scatterers) {
  return [=](const Inputs& in) {
    Array history = empty({Dtype::complex64, {samples}});
    kernel<<<blocks(samples, share), threads>>>(
        in[0].as<float>(), in[1].as<float>(), in[2].as<float2>(), history.as<float2>(), samples,
        scatterers);
    return history;
  };
}

template <int SHARES, int EACH, int THREADS, int TILE, int STEP>
Function tiled_echo(int64_t samples, int scatterers) {
  return launched_echo(echo_tiles<SHARES, EACH, THREADS, TILE, STEP>, THREADS, THREADS / SHARES * EACH,
                       samples, scatterers);
}

}  // namespace tuned

extern "C" Function prepare_echo(const Shapes& shapes, const Parameters&) {
  using namespace tuned;
  const int64_t samples = shapes[0][0], scatterers = shapes[1][0];
  const int64_t load = samples / multiprocessors();  // of each
  if (scatterers >= 64) {
    // The fastest settings on an H200.
    if (load < 1024) return tiled_echo<4, 2, 128, 512, 8>(samples, scatterers);
    if (load < 4096) return tiled_echo<4, 2, 128, 512, 8>(samples, scatterers);
    return tiled_echo<1, 4, 128, 512, 16>(samples, scatterers);
  }
  if (load < 4096) return launched_echo(echo_samples<1, 128>, 128, 128, samples, scatterers);
  return launched_echo(echo_samples<4, 256>, 256, 4 * 256, samples, scatterers);
}
