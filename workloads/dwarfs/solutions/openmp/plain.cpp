// The plain algorithms, with their outer loops in parallel.
#include <algorithm>
#include <climits>
#include <cmath>
#include <complex>

#include "runtime.hpp"

using runtime::empty;
using runtime::temporary;
using sarbench::Dtype;
using sarbench::Parameters;
using sarbench::Shapes;
using Complex = std::complex<float>;
using Function = sarbench::Function<Array>;
using Inputs = std::vector<Array>;

namespace {

constexpr float RATE = 1.0f / 16.0f;
constexpr int UNREACHED = -1;

// The operator would test each product for NaN.
Complex times(Complex a, Complex b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

// Replaces the lower triangle with its Cholesky factor, and writes Capon's weights.
void solve(Complex* matrix, const Complex* steering, Complex* w, int channels) {
  const auto at = [=](int i, int j) -> Complex& { return matrix[i * channels + j]; };
  float gain = 0;
  for (int i = 0; i < channels; ++i) {
    Complex rest = steering[i];
    for (int j = 0; j <= i; ++j) {
      Complex value = at(i, j);
      for (int k = 0; k < j; ++k) value -= times(at(i, k), conj(at(j, k)));
      at(i, j) = value = j < i ? value / at(j, j).real() : Complex(std::sqrt(value.real()));
      rest = j < i ? rest - times(value, w[j]) : rest / value.real();
    }
    w[i] = rest;
    gain += times(rest, conj(rest)).real();
  }
  for (int i = channels - 1; i >= 0; --i) {
    Complex rest = w[i] / gain;
    for (int k = i + 1; k < channels; ++k) rest -= times(w[k], conj(at(k, i)));
    w[i] = rest / at(i, i).real();
  }
}

// Runs `term` for each index, and returns the float64 sum of what it gives.
template <class Term>
double sum_of(int count, Term term) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < count; ++i) sum += term(i);
  return sum;
}

float ratio(double above, double below) { return below > 0 ? above / below : 0; }

// No code that starts with these chips has less energy: each product that is still open moves its
// sidelobe by 1, and a sidelobe of an odd number of products is never 0. It is exact at the end.
#if defined(__x86_64__) && defined(__GLIBC__)
__attribute__((target_clones("popcnt", "default")))  // or each count of bits is a library call
#endif
int least_energy(uint64_t code, int placed, int length) {
  int energy = 0;
  for (int lag = 1; lag < length; ++lag) {
    const int known = std::max(placed - lag, 0), open = length - lag - known;
    const int sum = known - 2 * __builtin_popcountll((code ^ code >> lag) & ((1ull << known) - 1));
    const int least = std::max(std::abs(sum) - open, (length - lag) % 2);
    energy += least * least;
  }
  return energy;
}

}  // namespace

extern "C" Function prepare_beamform(const Shapes& shapes, const Parameters& parameters) {
  const int cells = shapes[0][0], looks = shapes[0][1], channels = shapes[0][2];
  const float loading = parameters.real("loading");
  return [=](const Inputs& in) {
    Array weights = empty({Dtype::complex64, {cells, channels}});
#pragma omp parallel
    {
      std::vector<Complex> matrix(channels * channels);
#pragma omp for
      for (long cell = 0; cell < cells; ++cell) {
        const Complex* x = in[0].as<Complex>() + cell * looks * channels;
        float power = 0;
        for (int i = 0; i < channels; ++i) {
          for (int j = 0; j <= i; ++j) {
            Complex sum = 0;
            for (int look = 0; look < looks; ++look)
              sum += times(x[look * channels + i], conj(x[look * channels + j]));
            matrix[i * channels + j] = sum / float(looks);
          }
          power += matrix[i * channels + i].real() / channels;
        }
        for (int i = 0; i < channels; ++i) matrix[i * channels + i] += power > 0 ? loading * power : 1;
        solve(matrix.data(), in[1].as<Complex>(), weights.as<Complex>() + cell * channels, channels);
      }
    }
    return weights;
  };
}

extern "C" Function prepare_unwrap(const Shapes& shapes, const Parameters& parameters) {
  const int pixels = shapes[3][0], iterations = parameters.integer("iterations");
  return [=](const Inputs& in) {
    const int *starts = in[0].as<int>(), *columns = in[1].as<int>();
    const float *values = in[2].as<float>(), *right = in[3].as<float>();
    const auto residual = temporary<float>(pixels), direction = temporary<float>(pixels);
    const auto product = temporary<float>(pixels);
    Array output = empty({Dtype::float32, {pixels}});
    float* phase = output.as<float>();
    double norm = sum_of(pixels, [&](int i) {
      phase[i] = 0, residual[i] = direction[i] = right[i];
      return right[i] * right[i];
    });
    for (int iteration = 0; iteration < iterations; ++iteration) {
      const float step = ratio(norm, sum_of(pixels, [&](int i) {
        float sum = 0;
        for (int entry = starts[i]; entry < starts[i + 1]; ++entry)
          sum += values[entry] * direction[columns[entry]];
        return (product[i] = sum) * direction[i];
      }));
      const double earlier = norm;
      norm = sum_of(pixels, [&](int i) {
        phase[i] += step * direction[i];
        residual[i] -= step * product[i];
        return residual[i] * residual[i];
      });
      const float kept = ratio(norm, earlier);
#pragma omp parallel for
      for (int i = 0; i < pixels; ++i) direction[i] = residual[i] + kept * direction[i];
    }
    return output;
  };
}

extern "C" Function prepare_diffuse(const Shapes& shapes, const Parameters& parameters) {
  const int arcs = shapes[1][0], nodes = shapes[3][0], steps = parameters.integer("steps");
  return [=](const Inputs& in) {
    const int *starts = in[0].as<int>(), *neighbours = in[1].as<int>();
    const Complex* position = in[2].as<Complex>();
    const auto weights = temporary<float>(arcs);
#pragma omp parallel for
    for (int node = 0; node < nodes; ++node)
      for (int arc = starts[node]; arc < starts[node + 1]; ++arc) {
        const Complex offset = position[neighbours[arc]] - position[node];
        weights[arc] = RATE / (1 + times(offset, conj(offset)).real());
      }
    Array current = in[3];
    for (int step = 0; step < steps; ++step) {
      Array updated = empty(current.layout);
      const float* phase = current.as<float>();
#pragma omp parallel for
      for (int node = 0; node < nodes; ++node) {
        float flow = 0;
        for (int arc = starts[node]; arc < starts[node + 1]; ++arc)
          flow += weights[arc] * (phase[neighbours[arc]] - phase[node]);
        updated.as<float>()[node] = phase[node] + flow;
      }
      current = updated;
    }
    return current;
  };
}

extern "C" Function prepare_flood(const Shapes& shapes, const Parameters&) {
  const int nodes = shapes[0][0] - 1, seeds = shapes[2][0];
  return [=](const Inputs& in) {
    const int *starts = in[0].as<int>(), *neighbours = in[1].as<int>();
    Array output = empty({Dtype::int32, {nodes}});
    int* hops = output.as<int>();
    // Threads that race all write the same value.
    const auto hops_to = [=](int node) { return __atomic_load_n(hops + node, __ATOMIC_RELAXED); };
    std::fill_n(hops, nodes, UNREACHED);
    for (int seed = 0; seed < seeds; ++seed) hops[in[2].as<int>()[seed]] = 0;
    bool reached = true;
    for (int level = 0; reached; ++level) {
      reached = false;
#pragma omp parallel for reduction(|| : reached)
      for (int node = 0; node < nodes; ++node) {
        if (hops_to(node) != level) continue;
        for (int arc = starts[node]; arc < starts[node + 1]; ++arc)
          if (hops_to(neighbours[arc]) == UNREACHED) {
            __atomic_store_n(hops + neighbours[arc], level + 1, __ATOMIC_RELAXED);
            reached = true;
          }
      }
    }
    return output;
  };
}

extern "C" Function prepare_track(const Shapes& shapes, const Parameters& parameters) {
  const int beams = shapes[0][0], frames = shapes[0][1], bins = shapes[0][2];
  const int move = parameters.integer("move"), penalty = parameters.integer("penalty");
  return [=](const Inputs& in) {
    Array path = empty({Dtype::int32, {beams, frames}});
#pragma omp parallel
    {
      std::vector<int> earlier(bins), scores(bins);
      std::vector<int8_t> moves(size_t(frames) * bins);
#pragma omp for
      for (long beam = 0; beam < beams; ++beam) {
        const uint8_t* power = in[0].as<uint8_t>() + beam * frames * bins;
        std::copy_n(power, bins, scores.begin());
        for (long frame = 1; frame < frames; ++frame) {
          std::swap(earlier, scores);
          for (int bin = 0; bin < bins; ++bin) {
            int best = INT_MIN, best_move = 0;
            for (int step = std::max(-move, -bin); step <= std::min(move, bins - 1 - bin); ++step) {
              const int score = earlier[bin + step] - penalty * std::abs(step);
              best_move = score > best ? step : best_move;
              best = std::max(score, best);
            }
            scores[bin] = best + power[frame * bins + bin];
            moves[frame * bins + bin] = best_move;
          }
        }
        int at = std::max_element(scores.begin(), scores.end()) - scores.begin();
        for (long frame = frames - 1; frame >= 0; --frame) {
          path.as<int>()[beam * frames + frame] = at;
          at += moves[frame * bins + at];
        }
      }
    }
    return path;
  };
}

// Each date's messages are scaled by the sum of the last date's, which keeps them within float32.
extern "C" Function prepare_change(const Shapes& shapes, const Parameters& parameters) {
  const long dates = shapes[0][0], pixels = shapes[0][1], states = shapes[1][0];
  const float spread = parameters.real("spread");
  return [=](const Inputs& in) {
    const float *coherence = in[0].as<float>(), *levels = in[1].as<float>();
    const float* transition = in[2].as<float>();
    Array smoothed = empty(in[0].layout);
#pragma omp parallel
    {
      std::vector<float> forward(dates * states), after(states), backward(states);
#pragma omp for
      for (long pixel = 0; pixel < pixels; ++pixel) {
        const auto likelihood = [&](long date, long state) {
          const float z = (coherence[date * pixels + pixel] - levels[state]) / spread;
          return std::exp(-0.5f * z * z);
        };
        float scale = 1;
        for (long date = 0; date < dates; ++date) {
          float total = 0;
          for (long state = 0; state < states; ++state) {
            float prior = date == 0;
            for (long from = 0; date > 0 && from < states; ++from)
              prior += forward[(date - 1) * states + from] * transition[from * states + state];
            total += forward[date * states + state] = scale * prior * likelihood(date, state);
          }
          scale = 1 / total;
        }
        scale = 1;
        for (long date = dates - 1; date >= 0; --date) {
          std::swap(after, backward);
          float total = 0, weight = 0, level = 0;
          for (long state = 0; state < states; ++state) {
            float later = date == dates - 1;
            for (long to = 0; date < dates - 1 && to < states; ++to)
              later += transition[state * states + to] * after[to];
            later *= scale;
            const float posterior = forward[date * states + state] * later;
            weight += posterior, level += posterior * levels[state];
            total += backward[state] = later * likelihood(date, state);
          }
          smoothed.as<float>()[date * pixels + pixel] = level / weight;
          scale = 1 / total;
        }
      }
    }
    return smoothed;
  };
}

extern "C" Function prepare_verify(const Shapes& shapes, const Parameters&) {
  const long packets = shapes[0][0], length = shapes[0][1];
  return [=](const Inputs& in) {
    const uint32_t* table = in[1].as<uint32_t>();
    Array checksums = empty({Dtype::uint32, {packets}});
#pragma omp parallel for
    for (long packet = 0; packet < packets; ++packet) {
      const uint8_t* bytes = in[0].as<uint8_t>() + packet * length;
      uint32_t remainder = ~0u;
      for (long i = 0; i < length; ++i)
        remainder = table[(remainder ^ bytes[i]) & 0xFF] ^ (remainder >> 8);
      checksums.as<uint32_t>()[packet] = ~remainder;
    }
    return checksums;
  };
}

extern "C" Function prepare_decode(const Shapes& shapes, const Parameters& parameters) {
  const long blocks = shapes[1][0], length = parameters.integer("length");
  return [=](const Inputs& in) {
    const int* tree = in[2].as<int>();
    Array output = empty({Dtype::uint8, {blocks, length}});
#pragma omp parallel for
    for (long block = 0; block < blocks; ++block) {
      const uint8_t* bytes = in[0].as<uint8_t>() + in[1].as<int>()[block];
      uint8_t* levels = output.as<uint8_t>() + block * length;
      for (int bit = 0, node = 0, count = 0; count < length; ++bit) {
        node = tree[2 * node + (bytes[bit / 8] >> (7 - bit % 8) & 1)];
        if (node < 0) levels[count++] = ~node, node = 0;
      }
    }
    return output;
  };
}

// Each prefix is searched depth first. The code's own bits are the stack.
extern "C" Function prepare_codes(const Shapes& shapes, const Parameters& parameters) {
  const int searches = shapes[0][0], fixed = shapes[0][1], length = parameters.integer("length");
  return [=](const Inputs& in) {
    Array best = empty({Dtype::int32, {searches, 2}});
#pragma omp parallel for
    for (long search = 0; search < searches; ++search) {
      uint64_t code = 0;
      for (int i = 0; i < fixed; ++i) code = code << 1 | in[0].as<uint8_t>()[search * fixed + i];
      int lowest = INT_MAX, end = 0, placed = fixed;
      while (true) {
        // A bound costs as much as a code, so it is taken only where it may rule out several.
        const bool is_judged = placed == length || (placed + 1 < length && lowest < INT_MAX);
        const int energy = is_judged ? least_energy(code, placed, length) : 0;
        if (energy < lowest && placed < length) {
          code <<= 1, ++placed;
          continue;
        }
        if (energy < lowest) lowest = energy, end = code & ((1ull << (length - fixed)) - 1);
        while (placed > fixed && code % 2) code >>= 1, --placed;
        if (placed == fixed) break;
        code |= 1;
      }
      best.as<int>()[2 * search] = lowest, best.as<int>()[2 * search + 1] = end;
    }
    return best;
  };
}
