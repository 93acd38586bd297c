"""The study's configuration. These models are the schema of `config.yaml`."""

import shutil
from collections.abc import Iterable, Mapping
from functools import reduce
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import yaml
from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
)

from sarbench.base.errors import UserError, choose
from sarbench.base.models import Model, explain
from sarbench.base.paths import STUDY
from sarbench.contract import DeviceKind
from sarbench.problem.catalogue import workload_folders
from sarbench.records.limits import Limits
from sarbench.records.modes import MODES, Mode
from sarbench.records.team import ALONE, Team

PRESETS_NAME = "presets.yaml"
DeviceChoice = Literal["auto", "cuda", "opencl", "cpu"]


def names(value: Any) -> list[Any]:
    """A list, from a list or from text such as `a, b`."""
    if value is None or isinstance(value, list | tuple):
        return list(value or ())
    return [name.strip() for name in str(value).split(",") if name.strip()]


def _device(value: Any) -> str:
    return choose("device", str(value), get_args(DeviceChoice))


def _path(value: Any) -> Any:
    # Snakemake turns `out=2026` into a number.
    return value if value is None else str(Path(str(value)).expanduser().absolute())


def _interpreter(value: str) -> str:
    # Not resolved: a virtual environment's python is a link, and only the link finds its packages.
    return _path(shutil.which(value) or value)


Names = Annotated[list[str], BeforeValidator(names)]
Numbers = Annotated[list[PositiveInt], BeforeValidator(names)]
Folder = Annotated[Path, BeforeValidator(_path)]


class ExtraCase(Model):
    problem: str
    side: PositiveInt
    intensity: PositiveInt


class Sweep(Model):
    """The simulated cases on one kind of device. A case of side n has about n x n elements."""

    sides: Numbers
    """Each problem runs at each of these, at its default intensity."""
    anchor: PositiveInt
    """The side at which intensities are swept, and other variants and modes are timed."""
    queued: Numbers = Field(default_factory=list)
    """Those of `sides` at which the mode `queued` is timed. Empty means the anchor."""
    intensities: dict[str, Numbers] = Field(default_factory=dict)
    extra: list[ExtraCase] = Field(default_factory=list)
    """Further cases, on which every variant is timed."""
    ranks: Numbers = Field(default_factory=list)
    """Distributed variants also run the anchor and the largest side on each number of ranks."""
    mixes: list[Team] = Field(default_factory=list)
    """And on each of these teams of GPUs and CPUs."""

    @property
    def teams(self) -> list[Team]:
        every = [*(Team(ranks=ranks) for ranks in self.ranks), *self.mixes]
        return [team for team in dict.fromkeys(every) if team != ALONE]


class Preset(Model):
    rounds: Annotated[int, Field(ge=2)]
    cold_rounds: Annotated[int, Field(ge=2)] | None = None
    """In how many of the rounds the two kinds of start are timed. None means all of them."""
    cold_problems: Names | None = None
    """A workload of which none is named gives its first problem. An empty list means none."""
    everything: bool = False
    """Time every variant in every mode, and not the headline variants alone, on all cases."""
    swept_in_every_mode: bool = False
    """Time the `swept` variants as the headline ones are timed, and not only in `resident`."""
    brief_beside_gpu: bool = False
    """Beside a GPU, the CPU has only starts, and `resident` calls at each side and on real data."""
    traces: bool = False
    """Trace every case in each round, and measure each device's ceilings."""
    limits: Limits
    sweeps: dict[DeviceKind, Sweep]
    """That of `opencl` is that of `cuda`, but for the keys that it gives."""

    def sweep_on(self, kind: DeviceKind) -> Sweep | None:
        return self.sweeps.get(kind) or (self.sweeps.get("cuda") if kind == "opencl" else None)

    @field_validator("sweeps", mode="before")
    @classmethod
    def _opencl_follows_cuda(cls, sweeps: Any) -> Any:
        tables = (
            [sweeps.get(kind) for kind in ("cuda", "opencl")] if isinstance(sweeps, dict) else []
        )
        if tables and all(isinstance(table, dict) for table in tables):
            return sweeps | {"opencl": _merged(sweeps["cuda"], sweeps["opencl"])}
        return sweeps

    @field_validator("sweeps")
    @classmethod
    def _mixes_have_a_gpu(cls, sweeps: dict[DeviceKind, Sweep]) -> dict[DeviceKind, Sweep]:
        if "cpu" in sweeps and sweeps["cpu"].mixes:
            raise ValueError("`mixes` put CPUs beside GPUs, so they belong under `cuda`")
        return sweeps


class Slurm(Model):
    """The node that a study under the Slurm profile asks for."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    partition: str | None = None
    account: str | None = None
    constraint: str | None = None
    node: str | None = None
    gpus: NonNegativeInt = 1
    minutes: PositiveInt = 60
    """The time limit of each job."""


class Config(Model):
    preset: str = "standard"
    frameworks: Names = Field(default_factory=list)
    """Empty means all. A device's baseline always runs."""
    leave_out: Names = Field(default_factory=list)
    """Variants that are not run, such as one that another shard has."""
    problems: Names = Field(default_factory=list)
    modes: list[Mode] = Field(default=list(MODES), min_length=1)
    device: Annotated[DeviceChoice, BeforeValidator(_device)] = "auto"
    """`auto` runs each framework on the GPU if it can, and otherwise on the CPU."""
    memory_gib: PositiveFloat | None = None
    """The memory that sweeps are fitted to, in place of the device's."""
    data: Folder | None = None
    implementations: Folder | None = None
    workloads: Folder | None = None
    baseline: str | None = None
    """The FRAMEWORK/VARIANT that ratios are taken against, on the devices where it runs."""
    out: Folder = Field(default=Path("results/local"), validate_default=True)
    seed: int = 0
    """Orders the jobs, cases and variants of each round."""
    interpreters: dict[str, Annotated[str, AfterValidator(_interpreter)]] = Field(
        default_factory=dict
    )
    """A Python for a framework. The key `name@label` adds a second copy of the framework."""
    twins: Names = Field(default_factory=list)
    """The variants that `validate` enters twice. Empty means the baseline."""
    slurm: Slurm | None = None
    presets: dict[str, Preset]

    @field_validator("modes", mode="before")
    @classmethod
    def _modes(cls, value: Any) -> list[str]:
        return [choose("mode", str(name), MODES) for name in names(value)]

    @property
    def wanted(self) -> DeviceKind | None:
        return None if self.device == "auto" else self.device

    @property
    def preset_name(self) -> str:
        return choose("preset", self.preset, self.presets)


def _lowered(value: Any) -> Any:
    """With every key in lower case, but for those of `interpreters`, which name frameworks."""
    if isinstance(value, list):
        return [_lowered(item) for item in value]
    if not isinstance(value, Mapping):
        return value
    table = {str(key).lower(): item for key, item in value.items()}
    return {key: item if key == "interpreters" else _lowered(item) for key, item in table.items()}


def _merged(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    result = dict(base)
    for key, value in overrides.items():
        if isinstance(value, Mapping) and isinstance(result.get(key), Mapping):
            result[key] = _merged(result[key], value)
        elif value is not None:
            result[key] = value
    return result


def _read(path: Path) -> dict[str, Any]:
    try:
        table = yaml.safe_load(path.read_bytes()) or {}
    except (OSError, yaml.YAMLError) as error:
        raise UserError(f"{path}: {' '.join(str(error).split())}") from error
    if not isinstance(table, dict):
        raise UserError(f"{path}: expected lines of `key: value`")
    return _lowered(table)


def _joined(first: Any, second: Any) -> Any:
    """What two workloads add to a preset: their tables are merged, and their lists are joined."""
    if isinstance(first, Mapping) and isinstance(second, Mapping):
        return {**first} | {key: _joined(first.get(key), item) for key, item in second.items()}
    return first + second if isinstance(first, list) and isinstance(second, list) else second


def _workload_presets(folders: Iterable[Path], presets: Any) -> dict[str, Any]:
    tables = [_read(path) for folder in folders if (path := folder / PRESETS_NAME).is_file()]
    added: dict[str, Any] = reduce(_joined, tables, {})
    return {name: added[name] for name in added if isinstance(presets, Mapping) and name in presets}


def load_config(overrides: Mapping[str, Any], file: Path | None = None) -> Config:
    """The workloads' presets, under `config.yaml`, under the user's `file`, under `overrides`."""
    table = _merged(_read(STUDY / "config.yaml"), _read(file) if file else {})
    table = _merged(table, _lowered(overrides))
    extra = Path(_path(table["workloads"])) if table.get("workloads") else None
    added = _workload_presets(workload_folders(extra).values(), table.get("presets"))
    try:
        return Config.model_validate(_merged({"presets": added}, table))
    except ValidationError as error:
        raise UserError(f"config: {explain(error, Config)}") from error
