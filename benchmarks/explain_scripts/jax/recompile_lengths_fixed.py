"""The signals are padded to one length."""

import jax
import jax.numpy as jnp
import numpy as np

energy = jax.jit(lambda signal: jnp.sum(signal**2))
energies = []
for length in range(1000, 1025):
    signal = np.pad(np.ones(length, np.float32), (0, 1024 - length))
    energies.append(energy(signal))
print(f"{np.sum(energies):.0f}")
