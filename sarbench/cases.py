"""A case: one problem on one dataset, with its shapes and parameters."""

import math
from dataclasses import asdict
from typing import Self

from sarbench.contract import Shapes
from sarbench.machine import Device
from sarbench.models import Model
from sarbench.supervisor import Failure
from sarbench.team import ALONE, Team, devices_used
from sarbench.workload import Parameters, Problem, Trial, label

WIDEST_ELEMENT = 8  # bytes
SMALL_FOOTPRINT = 40 << 20


class Case(Model):
    problem: str
    case_id: str
    dataset: str
    steps: tuple[str, ...]
    shapes: Shapes
    size: int
    intensity: int
    work: int
    flops: int
    bytes: int
    team: Team = ALONE

    @classmethod
    def laid_out(
        cls, problem: Problem, dataset: str, shapes: Shapes, parameters: Parameters
    ) -> Self:
        return cls(
            problem=problem.name,
            case_id=label(dataset, shapes, parameters),
            dataset=dataset,
            steps=tuple(step.problem for step in problem.steps(shapes, parameters)),
            shapes=shapes,
            **asdict(problem.cost(shapes, **parameters)),
        )

    @classmethod
    def of(cls, problem: Problem, dataset: str, trial: Trial) -> Self:
        return cls.laid_out(problem, dataset, trial.shapes, trial.parameters)

    @property
    def key(self) -> str:
        return f"{self.problem}/{self.case_id}"

    @property
    def undivided_key(self) -> str:
        """The key of the same case on one rank."""
        return self.key.removesuffix(self.team.suffix)

    @property
    def footprint(self) -> int:
        """An upper bound on the bytes of the inputs and the output."""
        return WIDEST_ELEMENT * (self.size + sum(map(math.prod, self.shapes)))

    @property
    def is_small(self) -> bool:
        """Whether transfers are quick enough to repeat, and steady enough to audit a clock by."""
        return self.footprint <= SMALL_FOOTPRINT


def require_possible(seconds: float, case: Case, device: Device) -> None:
    """Refuse a time that the hardware cannot have achieved."""
    # `bytes` counts every iteration, but several can be done in one visit to memory. What no
    # variant avoids is each element once, at four bytes or more.
    traffic = min(case.bytes, case.footprint // 2)
    part = (1 - case.team.cpu_share) / devices_used(case.team, device.kind)
    floor = device.floor_seconds(round(part * case.flops), round(part * traffic))
    if seconds < floor:
        raise Failure(
            "wrong",
            f"{seconds * 1e6:.3g} us is under this device's floor of {floor * 1e6:.3g} us",
            refused=True,
        )
