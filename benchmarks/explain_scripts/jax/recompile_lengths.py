"""Add up the energy of signals whose lengths all differ."""

import jax
import jax.numpy as jnp
import numpy as np

energy = jax.jit(lambda signal: jnp.sum(signal**2))
energies = []
for length in range(1000, 1025):
    signal = np.ones(length, np.float32)
    energies.append(energy(signal))  # fault
print(f"{np.sum(energies):.0f}")
