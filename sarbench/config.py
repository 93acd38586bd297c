"""The study's configuration. These models are the schema of `config.yaml`."""

import shutil
from collections.abc import Mapping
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

from sarbench.contract import DeviceKind
from sarbench.errors import UserError, choose
from sarbench.models import MODES, Mode, Model, explain
from sarbench.paths import STUDY
from sarbench.team import ALONE, Team

DeviceChoice = Literal["auto", "cuda", "cpu"]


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


class Limits(Model):
    sample_seconds: PositiveFloat
    """The budget for warming a case up, and again for sampling it, in each round."""
    call_seconds: PositiveFloat
    """A case whose one call is predicted to take longer is `over_budget`."""
    timeout_seconds: PositiveFloat
    """A worker that is silent for this long, compiling included, is killed."""
    retained_share: Annotated[float, Field(gt=0, le=1)] = 0.1
    """A worker that keeps more of the device's memory than this between cases is replaced."""
    sustain_seconds: Annotated[float, Field(ge=0)] = 0.35
    """How long a case is repeated for the GPU's energy counter, which ticks every 0.1 s."""


class Preset(Model):
    rounds: Annotated[int, Field(ge=2)]
    cold_rounds: Annotated[int, Field(ge=2)]
    """In how many of the rounds cold starts are timed."""
    cold_problems: Names
    everything: bool = False
    """Time every variant in every mode, and not the headline variants alone, on all cases."""
    traces: bool = False
    """Trace every case once, and measure each device's ceilings."""
    limits: Limits
    sweeps: dict[DeviceKind, Sweep]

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


def load_config(overrides: Mapping[str, Any], file: Path | None = None) -> Config:
    """The study's `config.yaml`, under the user's `file`, under `overrides`."""
    table = _merged(_read(STUDY / "config.yaml"), _read(file) if file else {})
    try:
        return Config.model_validate(_merged(table, _lowered(overrides)))
    except ValidationError as error:
        raise UserError(f"config: {explain(error, Config)}") from error
