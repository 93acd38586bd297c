"""The whole call of `sarbench.apply`, from NumPy arrays to a NumPy image, beside FastSAR's.

    python benchmarks/apply_speed.py [SCENE...] [--device cpu] [--first-call] [--out FOLDER]

Both interpolate linearly in profiles that are oversampled 8 times, with no taper. FastSAR (`pip
install fastsar==0.1.8`) is timed if it is installed: its `ExactFormer` is built outside the clock,
and gets the best of several block lengths. The calls take turns, and each time is a median.
Accuracy is the signal-to-error ratio against the same algorithm in float64, at random pixels.
"""

import argparse
import logging
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import fft

import sarbench
from sarbench.analysis.csv_files import write_table
from sarbench.devices.probing import probe
from sarbench.workloads.sar.formats.reading import spans
from sarbench.workloads.sar.problems import backproject, compress
from sarbench.workloads.sar.simulation import collection

CHECKED_PIXELS, REFERENCE_PULSES = 512, 512
PEER_BLOCKS = 256, 512, 1024, 2048
FIRST_PROBLEMS = "image", "coherence", "detect"  # the last is the slowest to compile
FIRST_CALL = """
import sys, numpy as np, sarbench
from sarbench.workloads.sar.simulation import collection
frequency = collection.frequencies(64, 512, 0.04, collection.X_BAND)
history, antenna = np.ones((64, 64), np.complex64), collection.track(64)[0]
speckle = np.random.default_rng(0).standard_exponential((64, 64), np.float32)
inputs = {"image": (history, frequency, antenna), "coherence": (history,) * 2, "detect": (speckle,)}
sarbench.apply(sys.argv[1], *inputs[sys.argv[1]], device=sys.argv[2])
"""


@dataclass(frozen=True)
class Scene:
    side: int
    spacing: float
    pulses: int
    samples: int
    dr: float
    slant_range: float


SCENES = {
    "small": Scene(1024, 0.1, 1024, 512, 0.04, 1e4),
    "aircraft": Scene(4096, 0.1, 2048, 2048, 0.04, 1e4),
    "satellite": Scene(8192, 0.699, 11_566, 8192, 0.1, 7.7e5),
}
DEFAULT_SCENES = {"cpu": ["small"], "cuda": ["aircraft", "satellite"]}


class Collection:
    """Clutter alone: no bright target flatters the ratio of signal to error."""

    def __init__(self, scene: Scene) -> None:
        rng, self.scene = np.random.default_rng(0), scene
        self.bins = compress.default_bins(scene.samples)
        self.history = rng.standard_normal((scene.pulses, 2 * scene.samples), "f4").view("c8")
        self.frequency = collection.frequencies(
            scene.samples, self.bins, scene.dr, collection.X_BAND
        )
        self.antenna, self.ranges = collection.track(scene.pulses, scene.slant_range)
        self.grid = {"shape": (scene.side, scene.side), "spacing": scene.spacing}
        self.pixels = rng.integers(scene.side**2, size=CHECKED_PIXELS)
        with fft.set_workers(-1):
            self.reference = sum(map(self._part, spans(scene.pulses, REFERENCE_PULSES)))

    def _part(self, pulses: slice) -> np.ndarray:
        profiles = compress.reference(self.history[pulses], self.bins)
        axis = {"dr": self.scene.dr, "f_ref": collection.X_BAND, "indices": self.pixels}
        geometry = self.antenna[pulses], self.ranges[pulses]
        return backproject.reference(profiles, *geometry, **self.grid, **axis)

    def ser_db(self, image: np.ndarray) -> float:
        error = image[np.unravel_index(self.pixels, image.shape)] - self.reference
        return 20 * np.log10(np.linalg.norm(self.reference) / np.linalg.norm(error))

    def formers(self, device: str) -> Iterator[tuple[str, str, Callable[[], np.ndarray]]]:
        inputs = self.history, self.frequency, self.antenna
        yield "sarbench", "", partial(sarbench.apply, "image", *inputs, **self.grid, device=device)
        if not find_spec("fastsar"):
            return
        import fastsar

        scene, step = self.scene, np.ptp(self.frequency) / (self.scene.samples - 1)
        layout = self.frequency[0], step, scene.samples, *[scene.side] * 2, *[scene.spacing] * 2
        for chunk in PEER_BLOCKS:
            options = {"backend": device, "window": False, "interp": "linear", "chunk": chunk}
            former = fastsar.ExactFormer(self.antenna, *layout, **options)
            yield "FastSAR", f"chunk={chunk}", lambda former=former: former(self.history).T


def clocked(form: Callable[[], np.ndarray]) -> tuple[float, float]:
    """Seconds on the wall and of all the host's threads. The image is freed after them."""
    wall, cpu = time.perf_counter(), time.process_time()
    _image = form()
    return time.perf_counter() - wall, time.process_time() - cpu


def measure(name: str, device: str, repeats: int) -> list[dict[str, Any]]:
    data = Collection(scene := SCENES[name])
    formers = list(data.formers(device))
    accuracies = [data.ser_db(form()) for *_, form in formers]
    rounds = np.array([[clocked(form) for *_, form in formers] for _ in range(repeats)])
    return [
        {"scene": name, "former": former, "settings": settings, "seconds": np.median(wall)}
        | {"fastest": wall.min(), "slowest": wall.max(), "cpu_seconds": np.median(cpu)}
        | {"gbp_per_second": scene.side**2 * scene.pulses / np.median(wall) / 1e9, "ser_db": ser_db}
        for (former, settings, _), (wall, cpu), ser_db in zip(
            formers, rounds.transpose(1, 2, 0), accuracies, strict=True
        )
    ]


def first_call(problem: str, device: str) -> dict[str, Any]:
    """A new process with an empty cache, from its start to its end."""
    with tempfile.TemporaryDirectory() as cache:
        command, start = [sys.executable, "-c", FIRST_CALL, problem, device], time.perf_counter()
        subprocess.run(command, check=True, env=os.environ | {"XDG_CACHE_HOME": cache})
        return {"problem": problem, "seconds": time.perf_counter() - start}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scenes", nargs="*", metavar="SCENE", help=f"Of {', '.join(SCENES)}")
    parser.add_argument("--device", choices=list(DEFAULT_SCENES))
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--first-call", action="store_true", help="Also time the first call ever")
    parser.add_argument("--out", type=Path, help="A folder for the tables")
    arguments, devices = parser.parse_args(), probe().devices
    device = arguments.device or ("cuda" if "cuda" in devices else "cpu")
    logging.basicConfig(format="%(message)s")
    scenes = arguments.scenes or DEFAULT_SCENES[device]
    speed = pd.DataFrame(row for name in scenes for row in measure(name, device, arguments.repeats))
    tables = {"apply_speed": speed.loc[speed.groupby(["scene", "former"])["seconds"].idxmin()]}
    if arguments.first_call:
        firsts = (first_call(problem, device) for problem in FIRST_PROBLEMS)
        tables["apply_first_call"] = pd.DataFrame(firsts)
    for name, table in tables.items():
        table = table.assign(device=devices[device].name)
        print(table.to_markdown(index=False, floatfmt=".3g"), end="\n\n")
        if arguments.out:
            write_table(table, arguments.out / f"{name}.csv")


if __name__ == "__main__":
    main()
