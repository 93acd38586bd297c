// The host side of the plain kernels.
#include <algorithm>

#include "kernels/beamform.cu"
#include "kernels/change.cu"
#include "kernels/codes.cu"
#include "kernels/decode.cu"
#include "kernels/diffuse.cu"
#include "kernels/flood.cu"
#include "kernels/track.cu"
#include "kernels/unwrap.cu"
#include "kernels/verify.cu"
#include "runtime.cuh"

using runtime::check;
using runtime::empty;
using runtime::temporary;
using sarbench::Dtype;
using sarbench::Parameters;
using sarbench::Shapes;
using Function = sarbench::Function<Array>;
using Inputs = std::vector<Array>;

constexpr unsigned BLOCK = 256, SUM_BLOCKS = 1024;

static unsigned blocks(size_t threads) { return unsigned((threads + BLOCK - 1) / BLOCK); }

extern "C" Function prepare_beamform(const Shapes& shapes, const Parameters& parameters) {
  const int cells = shapes[0][0], looks = shapes[0][1], channels = shapes[0][2];
  const size_t elements = size_t(cells) * channels * channels;
  const float loading = parameters.real("loading");
  return [=](const Inputs& in) {
    const auto matrices = temporary<float2>(elements);
    Array weights = empty({Dtype::complex64, {cells, channels}});
    beamform_covariance<<<blocks(elements), BLOCK>>>(in[0].as<float2>(), matrices.get(), cells, looks,
                                                     channels);
    beamform_solve<<<blocks(cells), BLOCK>>>(matrices.get(), in[1].as<float2>(), weights.as<float2>(),
                                             cells, channels, loading);
    return weights;
  };
}

extern "C" Function prepare_unwrap(const Shapes& shapes, const Parameters& parameters) {
  const int pixels = shapes[3][0], iterations = parameters.integer("iterations");
  const int sums = std::min(blocks(pixels), SUM_BLOCKS);
  return [=](const Inputs& in) {
    const auto residual = temporary<float>(pixels), direction = temporary<float>(pixels);
    const auto product = temporary<float>(pixels), partials = temporary<float>(sums);
    const auto dots = temporary<float>(2 * iterations + 1);
    Array phase = empty({Dtype::float32, {pixels}});
    unwrap_start<<<sums, BLOCK>>>(in[3].as<float>(), phase.as<float>(), residual.get(),
                                  direction.get(), partials.get(), pixels);
    unwrap_total<<<1, BLOCK>>>(partials.get(), dots.get(), 0, sums);
    for (int i = 0; i < iterations; ++i) {
      unwrap_product<<<sums, BLOCK>>>(in[0].as<int>(), in[1].as<int>(), in[2].as<float>(),
                                      direction.get(), product.get(), partials.get(), pixels);
      unwrap_total<<<1, BLOCK>>>(partials.get(), dots.get(), 2 * i + 1, sums);
      unwrap_step<<<sums, BLOCK>>>(direction.get(), product.get(), dots.get(), phase.as<float>(),
                                   residual.get(), partials.get(), i, pixels);
      unwrap_total<<<1, BLOCK>>>(partials.get(), dots.get(), 2 * i + 2, sums);
      unwrap_turn<<<sums, BLOCK>>>(residual.get(), dots.get(), direction.get(), i, pixels);
    }
    return phase;
  };
}

extern "C" Function prepare_diffuse(const Shapes& shapes, const Parameters& parameters) {
  const int arcs = shapes[1][0], nodes = shapes[3][0], steps = parameters.integer("steps");
  return [=](const Inputs& in) {
    const auto weights = temporary<float>(arcs);
    diffuse_weights<<<blocks(nodes), BLOCK>>>(in[0].as<int>(), in[1].as<int>(), in[2].as<float2>(),
                                              weights.get(), nodes);
    Array phase = in[3];
    for (int step = 0; step < steps; ++step) {
      Array updated = empty(phase.layout);
      diffuse_step<<<blocks(nodes), BLOCK>>>(in[0].as<int>(), in[1].as<int>(), weights.get(),
                                             phase.as<float>(), updated.as<float>(), nodes);
      phase = updated;
    }
    return phase;
  };
}

extern "C" Function prepare_flood(const Shapes& shapes, const Parameters&) {
  const int nodes = shapes[0][0] - 1, seeds = shapes[2][0];
  return [=](const Inputs& in) {
    const auto deepest = temporary<int>(1);
    Array hops = empty({Dtype::int32, {nodes}});
    flood_clear<<<blocks(nodes), BLOCK>>>(hops.as<int>(), deepest.get(), nodes);
    flood_seed<<<blocks(seeds), BLOCK>>>(in[2].as<int>(), hops.as<int>(), seeds);
    for (int level = 0, reached = 0; level == reached; ++level) {
      flood_level<<<blocks(nodes), BLOCK>>>(in[0].as<int>(), in[1].as<int>(), hops.as<int>(),
                                            deepest.get(), level, nodes);
      check(cudaMemcpy(&reached, deepest.get(), sizeof reached, cudaMemcpyDeviceToHost));
    }
    return hops;
  };
}

extern "C" Function prepare_track(const Shapes& shapes, const Parameters& parameters) {
  const int beams = shapes[0][0], frames = shapes[0][1], bins = shapes[0][2];
  const int move = parameters.integer("move"), penalty = parameters.integer("penalty");
  const size_t width = size_t(beams) * bins;
  return [=](const Inputs& in) {
    auto earlier = temporary<int>(width), scores = temporary<int>(width);
    const auto moves = temporary<signed char>(width * frames);
    Array path = empty({Dtype::int32, {beams, frames}});
    for (int frame = 0; frame < frames; ++frame) {
      std::swap(earlier, scores);
      track_frame<<<blocks(width), BLOCK>>>(in[0].as<unsigned char>(), earlier.get(), scores.get(),
                                            moves.get(), frame, beams, frames, bins, move, penalty);
    }
    track_path<<<beams, BLOCK>>>(scores.get(), moves.get(), path.as<int>(), frames, bins);
    return path;
  };
}

extern "C" Function prepare_change(const Shapes& shapes, const Parameters& parameters) {
  const int dates = shapes[0][0], pixels = shapes[0][1], states = shapes[1][0];
  const size_t messages = size_t(states) * pixels;
  const float spread = parameters.real("spread");
  return [=](const Inputs& in) {
    const auto forward = temporary<float>(dates * messages), backward = temporary<float>(2 * messages);
    Array smoothed = empty(in[0].layout);
    change<<<blocks(pixels), BLOCK>>>(in[0].as<float>(), in[1].as<float>(), in[2].as<float>(),
                                      forward.get(), backward.get(), smoothed.as<float>(), dates,
                                      pixels, states, spread);
    return smoothed;
  };
}

extern "C" Function prepare_verify(const Shapes& shapes, const Parameters&) {
  const int packets = shapes[0][0], length = shapes[0][1];
  return [=](const Inputs& in) {
    Array checksums = empty({Dtype::uint32, {packets}});
    verify<<<blocks(packets), BLOCK>>>(in[0].as<unsigned char>(), in[1].as<unsigned>(),
                                       checksums.as<unsigned>(), packets, length);
    return checksums;
  };
}

extern "C" Function prepare_decode(const Shapes& shapes, const Parameters& parameters) {
  const int count = shapes[1][0], length = parameters.integer("length");
  return [=](const Inputs& in) {
    Array levels = empty({Dtype::uint8, {count, length}});
    decode<<<blocks(count), BLOCK>>>(in[0].as<unsigned char>(), in[1].as<int>(), in[2].as<int>(),
                                     levels.as<unsigned char>(), count, length);
    return levels;
  };
}

extern "C" Function prepare_codes(const Shapes& shapes, const Parameters& parameters) {
  const int searches = shapes[0][0], fixed = shapes[0][1], length = parameters.integer("length");
  return [=](const Inputs& in) {
    Array best = empty({Dtype::int32, {searches, 2}});
    codes<<<blocks(size_t(searches) * BRANCHES), BLOCK>>>(in[0].as<unsigned char>(), best.as<int2>(),
                                                          searches, fixed, length);
    return best;
  };
}
