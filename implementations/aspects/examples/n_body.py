from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from ..weaver.language import Program

Vectors = Annotated[NDArray[np.float32], "bodies", 3]
Masses = Annotated[NDArray[np.float32], "bodies"]

SOFTENING = 0.01  # keeps a close pair's force finite, and a body's on itself zero


class NBody(Program):
    """All-pairs gravity with G = 1, stepped by the semi-implicit Euler method."""

    position: Vectors
    velocity: Vectors
    mass: Masses

    def __init__(self, position: Vectors, velocity: Vectors, mass: Masses) -> None:
        self.position, self.velocity = self.array(position), self.array(velocity)
        self.mass = self.array(mass)

    def run(self, steps: int, dt: float) -> Vectors:
        for _ in range(steps):
            self.kick(dt)
            self.drift(dt)
        return self.position

    def kick(self, dt: float) -> None:
        position = self.position
        for body in range(len(position)):
            ax = ay = az = 0.0
            for other in range(len(position)):
                dx = position[other, 0] - position[body, 0]
                dy = position[other, 1] - position[body, 1]
                dz = position[other, 2] - position[body, 2]
                pull = self.mass[other] / np.sqrt(dx**2 + dy**2 + dz**2 + SOFTENING) ** 3
                ax, ay, az = ax + pull * dx, ay + pull * dy, az + pull * dz
            self.velocity[body, 0] += dt * ax
            self.velocity[body, 1] += dt * ay
            self.velocity[body, 2] += dt * az

    def drift(self, dt: float) -> None:
        for body in range(len(self.position)):
            for axis in range(3):
                self.position[body, axis] += dt * self.velocity[body, axis]
