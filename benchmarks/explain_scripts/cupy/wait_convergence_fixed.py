"""Convergence is tested after every 500 steps."""

import cupy as cp

step = cp.ElementwiseKernel(
    "float64 square", "float64 root", "root += 1e-4 * (square / root - root)", "step"
)
squares, roots = cp.linspace(4, 1, 4096), cp.ones(4096)
for n in range(100_000):
    step(squares, roots)
    if n % 500 == 0 and abs(roots[0].item() - 2) < 1e-4:
        break
print(f"{float(roots.mean()):.2f}")
