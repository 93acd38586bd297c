"""What a framework that finds parallelism by itself may tell of its programs, for the report."""

from typing import Any, Literal

from pydantic import Field, ValidationError

from sarbench.models import Model, explain
from sarbench.supervisor import Failure, Worker


class OutlineLoop(Model):
    name: str
    line: int
    depth: int = Field(ge=0)
    """How many loops are around it."""
    verdict: Literal["parallel", "reduction", "sequential"]
    reason: str = ""


class OutlineStep(Model):
    name: str
    reads: list[str]
    writes: list[str]
    loops: list[OutlineLoop]


class Outline(Model):
    name: str
    file: str
    grids: dict[str, str]
    """Each grid's type and shape, in words."""
    steps: list[OutlineStep]


def ask_for_outlines(worker: Worker) -> list[Outline]:
    given: list[Any] = worker.request("outlines")
    try:
        return list(map(Outline.model_validate, given))
    except ValidationError as error:
        raise Failure("crashed", f"`outlines` is wrong: {explain(error, Outline)}") from error
