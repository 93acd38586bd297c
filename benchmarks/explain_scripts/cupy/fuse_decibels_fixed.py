"""The conversion is one kernel."""

import cupy as cp

i, q = (cp.linspace(1, top, 64_000_000, dtype=cp.float32) for top in (2, 3))


@cp.fuse
def to_decibels(i, q):
    return 10 * cp.log10(cp.maximum(i * i + q * q, 1e-30))


for _ in range(500):
    decibels = to_decibels(i, q)
print(f"{float(decibels[-1]):.2f}")
