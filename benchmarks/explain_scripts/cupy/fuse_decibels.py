"""Turn the two channels of a large image into decibels, frame after frame."""

import cupy as cp

i, q = (cp.linspace(1, top, 64_000_000, dtype=cp.float32) for top in (2, 3))
for _ in range(500):
    decibels = 10 * cp.log10(cp.maximum(i * i + q * q, 1e-30))  # fault
print(f"{float(decibels[-1]):.2f}")
