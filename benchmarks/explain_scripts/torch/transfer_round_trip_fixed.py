"""The image is clipped on the device."""

import torch

image = torch.linspace(0, 1, 4_000_000, device="cuda")
for _ in range(200):
    image *= 1.001
    image = image.clip(0, 1)
print(f"{image.mean().item():.3f}")
