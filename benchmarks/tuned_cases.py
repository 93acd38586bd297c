"""The cases that `tuned_targets.py` times: the `full` preset's largest, and other geometries."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from sarbench import dataset
from sarbench.cases import Case
from sarbench.workload import Trial
from sarbench.workloads import PROBLEMS
from sarbench.workloads.sar import backproject, compress

SIDE = 8192
LOOK_DIRECTIONS = (30, 45, 60, 90, 135, 200)  # degrees from the x axis; the study's is 3


@dataclass(frozen=True)
class Simulated:
    problem: str
    side: int
    intensity: int

    def trial(self) -> Trial:
        problem = PROBLEMS[self.problem]
        return problem.simulated(*problem.layout(self.side, self.intensity))


@dataclass(frozen=True)
class Flight:
    """A backprojection. `track` holds the arguments of `collection.track` that differ."""

    side: int = 4096
    pulses: int = 2048
    spacing: float = backproject.PIXEL_SPACING
    track: dict[str, float] = field(default_factory=dict)
    problem: str = "backproject"

    def trial(self) -> Trial:
        grid = backproject.grid((self.side, self.side), self.spacing)
        depth = int(self.side * self.spacing / grid["dr"])  # bins, along the diagonal at 45 degrees
        bins = 1 << depth.bit_length()
        history, *geometry = backproject.collect(
            np.random.default_rng(0),
            *(self.pulses, bins // compress.OVERSAMPLING, bins, grid),
            **self.track,
        )
        profiles = compress.reference(history, bins).astype(np.complex64)
        return Trial("simulated", (profiles, *geometry), grid)


CASES: dict[str, Simulated | Flight] = {
    "despeckle": Simulated("despeckle", SIDE, 4),
    "coherence 5": Simulated("coherence", SIDE, 5),
    "coherence 21": Simulated("coherence", SIDE, 21),
    "detect": Simulated("detect", SIDE, 4),
    "calibrate": Simulated("calibrate", SIDE, 1),
    "multilook": Simulated("multilook", SIDE, 4),
    "compress": Simulated("compress", SIDE, 1024),
    "echo 1": Simulated("echo", SIDE, 1),
    "echo 4096": Simulated("echo", SIDE, 4096),
    "small despeckle": Simulated("despeckle", 32, 16),
    "backproject": Flight(),
    **{
        f"look at {degrees}": Flight(pulses=512, track={"azimuth_degrees": degrees})
        for degrees in LOOK_DIRECTIONS
    },
    "drone at 100 m": Flight(1024, 256, track={"slant_range": 100}),
    "aircraft at 1 km": Flight(pulses=256, track={"slant_range": 1e3}),
    "satellite at 700 km": Flight(pulses=256, track={"slant_range": 7e5}),
    "grid of 0.25 m": Flight(2048, 256, spacing=0.25),
    "grid of 2 m": Flight(512, 256, spacing=2.0),
    # Exact in float32, in which a peer may hold the pixels' positions.
    "beside a peer": Flight(spacing=3 / 32),
}


def store(name: str, folder: Path) -> Case:
    """Simulates the case and its reference into `folder / name`, unless it is there."""
    problem, description = PROBLEMS[CASES[name].problem], folder / name / "case.json"
    if not description.exists():
        trial = CASES[name].trial()
        dataset.store(folder / name, problem, trial)
        description.write_text(Case.of(problem, "simulated", trial).model_dump_json())
    return Case.model_validate_json(description.read_bytes())
