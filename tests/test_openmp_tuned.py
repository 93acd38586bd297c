"""The hand-written maths of openmp/tuned is as accurate as its files say."""

import os

from support import run, succeeded

from sarbench.paths import STUDY

PROGRAM = r"""
#include <algorithm>
#include <cmath>
#include <cstdio>

#include "maths.hpp"

int main() {
  double phasor = 0, root = tuned::root(0.0);
  for (float turns = -64; turns <= 64; turns += 1 / 8191.0f) {
    const float part = tuned::within_a_turn(turns);
    phasor = std::max({phasor, std::abs(tuned::sine(part) - std::sin(2 * M_PI * turns)),
                       std::abs(tuned::cosine(part) - std::cos(2 * M_PI * turns))});
  }
  for (double metres = 1e-6; metres < 1e9; metres *= 1.0001)
    root = std::max(root, std::abs(tuned::root(metres * metres) / metres - 1));
  std::printf("%g %g", phasor, root);
}
"""


def test_sine_cosine_and_root_hold_their_bounds_without_fused_arithmetic(tmp_path):
    """The conformance suite runs only the widest copy that this CPU has."""
    (tmp_path / "main.cpp").write_text(PROGRAM)
    flags = "-std=c++17", "-O2", "-ffp-contract=off", f"-I{STUDY}/implementations/openmp/tuned"
    succeeded(run(os.environ.get("CXX", "c++"), *flags, "main.cpp", "-o", "main", cwd=tmp_path))
    phasor, root = map(float, succeeded(run(tmp_path / "main")).split())
    assert 0 < phasor < 2e-6
    assert root <= 2**-51
