// The host side of the kernels, with the launch geometry of the CUDA baseline on every device.
#include <algorithm>

#include "runtime.hpp"

using runtime::empty;
using runtime::Kernel;
using runtime::Range;
using runtime::temporary;
using sarbench::Dtype;
using sarbench::Parameters;
using sarbench::Shapes;
using Function = sarbench::Function<Array>;
using Inputs = std::vector<Array>;

constexpr size_t GROUP = 256, SUM_GROUPS = 1024;

static size_t groups(size_t items) { return (items + GROUP - 1) / GROUP; }
static Range line(size_t items) { return {1, {groups(items) * GROUP}, {GROUP}}; }

extern "C" Function prepare_beamform(const Shapes& shapes, const Parameters& parameters) {
  const int cells = shapes[0][0], looks = shapes[0][1], channels = shapes[0][2];
  const size_t elements = size_t(cells) * channels * channels;
  const float loading = parameters.real("loading");
  const Kernel covariance("beamform", "beamform_covariance"), solve("beamform", "beamform_solve");
  return [=](const Inputs& in) {
    const auto matrices = temporary<cl_float2>(elements);
    Array weights = empty({Dtype::complex64, {cells, channels}});
    covariance(line(elements), in[0], matrices, cells, looks, channels);
    solve(line(cells), matrices, in[1], weights, cells, channels, loading);
    return weights;
  };
}

extern "C" Function prepare_unwrap(const Shapes& shapes, const Parameters& parameters) {
  const int pixels = shapes[3][0], iterations = parameters.integer("iterations");
  const int sums = std::min(groups(pixels), SUM_GROUPS);
  const Range all = line(sums * GROUP), one = line(GROUP);
  const Kernel start("unwrap", "unwrap_start"), total("unwrap", "unwrap_total");
  const Kernel multiply("unwrap", "unwrap_product"), step("unwrap", "unwrap_step");
  const Kernel turn("unwrap", "unwrap_turn");
  return [=](const Inputs& in) {
    const auto residual = temporary<float>(pixels), direction = temporary<float>(pixels);
    const auto product = temporary<float>(pixels), partials = temporary<float>(sums);
    const auto dots = temporary<float>(2 * iterations + 1);
    Array phase = empty({Dtype::float32, {pixels}});
    start(all, in[3], phase, residual, direction, partials, pixels);
    total(one, partials, dots, 0, sums);
    for (int i = 0; i < iterations; ++i) {
      multiply(all, in[0], in[1], in[2], direction, product, partials, pixels);
      total(one, partials, dots, 2 * i + 1, sums);
      step(all, direction, product, dots, phase, residual, partials, i, pixels);
      total(one, partials, dots, 2 * i + 2, sums);
      turn(all, residual, dots, direction, i, pixels);
    }
    return phase;
  };
}

extern "C" Function prepare_diffuse(const Shapes& shapes, const Parameters& parameters) {
  const int arcs = shapes[1][0], nodes = shapes[3][0], steps = parameters.integer("steps");
  const Kernel weigh("diffuse", "diffuse_weights"), advance("diffuse", "diffuse_step");
  return [=](const Inputs& in) {
    const auto weights = temporary<float>(arcs);
    weigh(line(nodes), in[0], in[1], in[2], weights, nodes);
    Array phase = in[3];
    for (int step = 0; step < steps; ++step) {
      Array updated = empty(phase.layout);
      advance(line(nodes), in[0], in[1], weights, phase, updated, nodes);
      phase = updated;
    }
    return phase;
  };
}

extern "C" Function prepare_flood(const Shapes& shapes, const Parameters&) {
  const int nodes = shapes[0][0] - 1, seeds = shapes[2][0];
  const Kernel clear("flood", "flood_clear"), seed("flood", "flood_seed");
  const Kernel advance("flood", "flood_level");
  return [=](const Inputs& in) {
    const auto deepest = temporary<int>(1);
    Array hops = empty({Dtype::int32, {nodes}});
    clear(line(nodes), hops, deepest, nodes);
    seed(line(seeds), in[2], hops, seeds);
    for (int level = 0, reached = 0; level == reached; ++level) {
      advance(line(nodes), in[0], in[1], hops, deepest, level, nodes);
      runtime::read(runtime::handle(deepest), 0, sizeof reached, &reached);
    }
    return hops;
  };
}

extern "C" Function prepare_track(const Shapes& shapes, const Parameters& parameters) {
  const int beams = shapes[0][0], frames = shapes[0][1], bins = shapes[0][2];
  const int move = parameters.integer("move"), penalty = parameters.integer("penalty");
  const size_t width = size_t(beams) * bins;
  const Kernel advance("track", "track_frame"), follow("track", "track_path");
  return [=](const Inputs& in) {
    auto earlier = temporary<int>(width), scores = temporary<int>(width);
    const auto moves = temporary<cl_char>(width * frames);
    Array path = empty({Dtype::int32, {beams, frames}});
    for (int frame = 0; frame < frames; ++frame) {
      std::swap(earlier, scores);
      advance(line(width), in[0], earlier, scores, moves, frame, beams, frames, bins, move, penalty);
    }
    follow(line(beams * GROUP), scores, moves, path, frames, bins);
    return path;
  };
}

extern "C" Function prepare_change(const Shapes& shapes, const Parameters& parameters) {
  const int dates = shapes[0][0], pixels = shapes[0][1], states = shapes[1][0];
  const size_t messages = size_t(states) * pixels;
  const float spread = parameters.real("spread");
  const Kernel change("change", "change");
  return [=](const Inputs& in) {
    const auto forward = temporary<float>(dates * messages), backward = temporary<float>(2 * messages);
    Array smoothed = empty(in[0].layout);
    change(line(pixels), in[0], in[1], in[2], forward, backward, smoothed, dates, pixels, states,
           spread);
    return smoothed;
  };
}

extern "C" Function prepare_verify(const Shapes& shapes, const Parameters&) {
  const int packets = shapes[0][0], length = shapes[0][1];
  const Kernel verify("verify", "verify");
  return [=](const Inputs& in) {
    Array checksums = empty({Dtype::uint32, {packets}});
    verify(line(packets), in[0], in[1], checksums, packets, length);
    return checksums;
  };
}

extern "C" Function prepare_decode(const Shapes& shapes, const Parameters& parameters) {
  const int blocks = shapes[1][0], length = parameters.integer("length");
  const Kernel decode("decode", "decode");
  return [=](const Inputs& in) {
    Array levels = empty({Dtype::uint8, {blocks, length}});
    decode(line(blocks), in[0], in[1], in[2], levels, blocks, length);
    return levels;
  };
}

extern "C" Function prepare_codes(const Shapes& shapes, const Parameters& parameters) {
  const int searches = shapes[0][0], fixed = shapes[0][1], length = parameters.integer("length");
  constexpr int BRANCHES = 32;
  const Kernel codes("codes", "codes");
  return [=](const Inputs& in) {
    Array best = empty({Dtype::int32, {searches, 2}});
    codes(line(size_t(searches) * BRANCHES), in[0], best, searches, fixed, length);
    return best;
  };
}
