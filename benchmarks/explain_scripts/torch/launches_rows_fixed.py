"""All the pulses are searched at once."""

import torch

pulses = torch.linspace(0, 1, 50_000 * 256, device="cuda").reshape(-1, 256)
peaks = pulses.amax(dim=1)
print(f"{peaks.mean().item():.3f}")
