"""The ranks that share one case, and the device and cores that each of them gets."""

import os
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from sarbench.contract import DeviceKind
from sarbench.machine import VISIBLE_GPUS, installed_gpus
from sarbench.models import Model


class Team(Model):
    ranks: PositiveInt = 1
    cpus: NonNegativeInt = 0
    """How many of them, the last ones, use the CPU beside the others' GPUs."""
    cpu_share: Annotated[float, Field(ge=0, lt=1)] = 0
    """The part of the work that those get together."""

    @model_validator(mode="after")
    def _a_mix_has_both_kinds(self) -> Self:
        if self.cpus >= self.ranks or bool(self.cpus) != bool(self.cpu_share):
            raise ValueError("a mix needs more `ranks` than `cpus`, and a `cpu_share` above 0")
        return self

    @property
    def suffix(self) -> str:
        """What it adds to a `case_id`. One rank adds nothing."""
        return "".join(f"/{k}={v:g}" for k, v in self.model_dump(exclude_defaults=True).items())

    @property
    def shares(self) -> list[float]:
        others = self.ranks - self.cpus
        on_cpus = [self.cpu_share / self.cpus for _ in range(self.cpus)]
        return [(1 - self.cpu_share) / others] * others + on_cpus


ALONE = Team()


@dataclass(frozen=True)
class Seat:
    device: DeviceKind
    place: str
    """As the records name it. Ranks with the same place share a GPU or a core."""
    cores: list[int]
    variables: dict[str, str]


def visible_gpus() -> list[str]:
    """As CUDA_VISIBLE_DEVICES would name each."""
    if chosen := os.environ.get(VISIBLE_GPUS):
        return chosen.split(",")
    return [str(number) for number in range(len(installed_gpus()) or 1)]


def _on_gpu(rank: int, cores: list[int]) -> Seat:
    gpus = visible_gpus()
    number = rank % len(gpus)
    return Seat("cuda", f"GPU {number}", cores, {VISIBLE_GPUS: gpus[number]})


def _on_cpu(cores: list[int]) -> Seat:
    place = f"CPU cores {cores[0]}-{cores[-1]}" if cores[1:] else f"CPU core {cores[0]}"
    return Seat("cpu", place, cores, {"OMP_NUM_THREADS": str(len(cores))})


def seats(team: Team, kind: DeviceKind) -> list[Seat]:
    """GPUs go by local rank. CPU ranks divide the cores, less one for each GPU's rank."""
    cores = sorted(os.sched_getaffinity(0))
    gpus = team.ranks - team.cpus if kind == "cuda" else 0
    cpus, free = team.ranks - gpus, cores[gpus:] or cores
    parts = np.array_split(np.resize(free, max(len(free), cpus)), cpus) if cpus else []
    hosts = cores[:gpus] if cpus else cores
    return [_on_gpu(rank, hosts) for rank in range(gpus)] + [_on_cpu(p.tolist()) for p in parts]


def devices_used(team: Team, kind: DeviceKind) -> int:
    """How many of this kind the ranks spread over. All the cores are one CPU."""
    gpus = team.ranks - team.cpus
    return min(gpus, len(visible_gpus())) if kind == "cuda" and gpus > 1 else 1
