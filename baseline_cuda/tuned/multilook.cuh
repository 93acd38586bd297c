// Multilooking with every load coalesced, however many the looks.
//
// A thread sums two neighbouring columns down one block of looks, and the lanes that share the
// block add their sums by shuffles. The loads are marked as streaming, since nothing is read twice.
// It serves square blocks whose side is a power of two, in images of even width.
//
// Error bound. As the plain kernel's, with shorter chains of additions.
#pragma once

#include "common.cuh"

namespace tuned {

// `columns` is the output's, and `pairs` is half the input's.
template <int LOOKS>
__global__ void multilook_pairs(const float4* __restrict__ slc, float* __restrict__ mean_power,
                                int columns, int pairs) {
  constexpr int LANES = LOOKS / 2;  // to a block of looks
  const int pair = blockIdx.x * blockDim.x + threadIdx.x, column = pair / LANES;
  const size_t row = blockIdx.y;
  float sum = 0.0f;
  if (column < columns) {
    float4 z[LOOKS];
#pragma unroll
    for (int r = 0; r < LOOKS; ++r) z[r] = __ldcs(slc + (row * LOOKS + r) * pairs + pair);
#pragma unroll
    for (const float4 v : z) sum += v.x * v.x + v.y * v.y + v.z * v.z + v.w * v.w;
  }
  sum = sum_over_lanes<LANES>(sum);
  if (column < columns && pair % LANES == 0) mean_power[row * columns + column] = sum / (LOOKS * LOOKS);
}

template <int LOOKS, int THREADS = 256>
Function paired_multilook(int slc_rows, int slc_columns) {
  const int rows = slc_rows / LOOKS, columns = slc_columns / LOOKS;
  const dim3 grid(blocks(columns * LOOKS / 2, THREADS), rows);
  return [=](const Inputs& in) {
    Array mean_power = empty({Dtype::float32, {rows, columns}});
    multilook_pairs<LOOKS><<<grid, THREADS>>>(in[0].as<float4>(), mean_power.as<float>(), columns,
                                              slc_columns / 2);
    return mean_power;
  };
}

}  // namespace tuned

extern "C" Function prepare_multilook(const Shapes& shapes, const Parameters& parameters) {
  const int rows = shapes[0][0], columns = shapes[0][1], looks = parameters.integer("looks", 0);
  if (looks == parameters.integer("looks", 1) && columns % 2 == 0 && rows <= tuned::MAX_GRID_Y) {
    switch (looks) {
      case 2: return tuned::paired_multilook<2>(rows, columns);
      case 4: return tuned::paired_multilook<4>(rows, columns);
      case 8: return tuned::paired_multilook<8>(rows, columns);
      case 16: return tuned::paired_multilook<16>(rows, columns);
      case 32: return tuned::paired_multilook<32>(rows, columns);
    }
  }
  return plain_multilook(shapes, parameters);
}
