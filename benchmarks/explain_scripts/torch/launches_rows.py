"""Find the peak of each pulse, one pulse at a time."""

import torch

pulses = torch.linspace(0, 1, 50_000 * 256, device="cuda").reshape(-1, 256)
peaks = torch.empty(len(pulses), device="cuda")
for n in range(len(pulses)):
    peaks[n] = pulses[n].max()  # fault
print(f"{peaks.mean().item():.3f}")
