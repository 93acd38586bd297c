"""Brighten an image step by step, and clip it with NumPy."""

import torch

image = torch.linspace(0, 1, 4_000_000, device="cuda")
for _ in range(200):
    image *= 1.001
    image = torch.from_numpy(image.cpu().numpy().clip(0, 1)).cuda()  # fault
print(f"{image.mean().item():.3f}")
