"""Speckle-reducing anisotropic diffusion: many short launches, and a reduction in a loop.

The coefficient is in a form with no singularity. The textbook one divides by the pixel, which
gives NaN on no-data and loses accuracy beside bright targets.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from sarbench.contract import Shapes
from sarbench.errors import UserError
from sarbench.expectation import Values
from sarbench.workload import Arrays, Cost, Parameters, Problem, Trial
from sarbench.workloads.sar import scenes, windows


def _diffuse(image: np.ndarray, s: float) -> np.ndarray:
    edged = np.pad(image, 1, mode="edge")
    neighbours = edged[:-2, 1:-1], edged[2:, 1:-1], edged[1:-1, :-2], edged[1:-1, 2:]
    north, south, west, east = (neighbour - image for neighbour in neighbours)
    m = sum(neighbours) / 4
    a = s * (1 + s) * m**2
    b = (
        s**2 * m**2
        + (north**2 + south**2 + west**2 + east**2) / 2
        - (north + south + west + east) ** 2 / 16
    )
    c = np.divide(a, b, out=np.ones_like(a), where=a < b)
    beyond = np.pad(c, ((0, 1), (0, 1)), mode="edge")
    return image + (c * north + beyond[1:, :-1] * south + c * west + beyond[:-1, 1:] * east) / 8


def reference(intensity: np.ndarray, iterations: int) -> np.ndarray:
    image = intensity.astype(np.float64)
    for _ in range(iterations):
        mean = image.mean()
        s = image.var() / mean**2 if mean > 0 else 0.0
        image = windows.by_bands(partial(_diffuse, s=s), 2, image)
    return image


def expect(intensity: np.ndarray, iterations: int) -> Values:
    return Values(reference(intensity, iterations), intensity.shape, "float32", relative=3e-5)


def cost(shapes: Shapes, iterations: int) -> Cost:
    if iterations < 1:
        raise UserError(f"iterations must be 1 or more, not {iterations}")
    pixels = shapes[0][0] * shapes[0][1]
    updates = pixels * iterations
    # 4 for the two moments, 27 for the coefficient, 9 for the update.
    return Cost(pixels, iterations, updates, flops=40 * updates, bytes=8 * updates)


def layout(side: int, intensity: int) -> tuple[Shapes, Parameters]:
    return ((side, side),), {"iterations": intensity}


def simulate(rng: np.random.Generator, shapes: Shapes, **_: object) -> Arrays:
    return (scenes.power(scenes.slc(rng, shapes[0])),)


def awkward(rng: np.random.Generator) -> Iterator[Trial]:
    few = {"iterations": 3}
    for shape in scenes.AWKWARD_SHAPES:
        yield Trial(f"shape {shape}", simulate(rng, (shape,)), few)
    (image,) = simulate(rng, (scenes.AWKWARD_SHAPES[0],))
    yield Trial("zero border", (scenes.with_zero_border(image),), few)
    yield Trial("all no-data", (np.zeros_like(image),), few)
    yield Trial("faint texture on a high mean", (1000 + image / 10,), few)
    bright = image.copy()
    bright[30, 60] = bright[-1, -1] = 1e6
    yield Trial("targets 60 dB over the clutter", (bright,), few)
    yield Trial("20 iterations", (image,), {"iterations": 20})


def random_layout(rng: np.random.Generator) -> tuple[Shapes, Parameters]:
    return (scenes.random_shape(rng),), {"iterations": int(rng.integers(1, 6))}


PROBLEM = Problem(
    name="despeckle",
    knob="iterations",
    intensity=2,
    work_unit="pixel updates",
    layout=layout,
    simulate=simulate,
    expect=expect,
    cost=cost,
    awkward=awkward,
    random_layout=random_layout,
)
