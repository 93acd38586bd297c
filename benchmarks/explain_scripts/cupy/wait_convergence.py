"""Find square roots by a damped iteration, and test for convergence after each step."""

import cupy as cp

step = cp.ElementwiseKernel(
    "float64 square", "float64 root", "root += 1e-4 * (square / root - root)", "step"
)
squares, roots = cp.linspace(4, 1, 4096), cp.ones(4096)
for _ in range(100_000):
    step(squares, roots)
    if abs(roots[0].item() - 2) < 1e-4:  # fault
        break
print(f"{float(roots.mean()):.2f}")
