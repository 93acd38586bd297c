"""`framework.toml` and `solutions.toml`: what is known of a framework without importing it."""

import tomllib
from pathlib import Path
from typing import Self, TypeVar

from pydantic import Field, ValidationError, model_validator

from sarbench.base.errors import UserError, unknown
from sarbench.base.models import Model, explain
from sarbench.contract import DeviceKind
from sarbench.records.variant import Family, VariantManifest

MANIFEST_NAME = "framework.toml"
SOLUTIONS_NAME = "solutions.toml"


class Build(Model):
    flags: list[str] = Field(default_factory=list)
    libraries: list[str] = Field(default_factory=list)


class Manifest(Model):
    kind: str
    family: Family | None = None
    prototype: bool = False
    requires: list[str] = Field(default_factory=list)
    hides: list[str] = Field(default_factory=list)
    variables: list[str] = Field(default_factory=list)
    settings: list[str] = Field(default_factory=list)
    install: str
    devices: list[DeviceKind] = Field(min_length=1)
    headline: str | dict[DeviceKind, str]
    kernels: str | None = None
    uses: list[str] = Field(default_factory=list)
    distributed: bool = False
    drops_unit_axes: bool = False
    environment: dict[str, str] = Field(default_factory=dict)
    algorithm: dict[str, str] = Field(default_factory=dict)
    build: Build = Build()
    variants: dict[str, VariantManifest] = Field(min_length=1)

    @model_validator(mode="after")
    def _variants_suit_their_devices(self) -> Self:
        for name, variant in self.variants.items():
            if not set(variant.devices or ()) <= set(self.devices):
                raise ValueError(f"variants.{name} names a device that the framework does not")
            for device in variant.devices or self.devices:
                if not variant.is_root_on(device) and not variant.adds_on(device):
                    raise ValueError(f"variants.{name} must say what it `adds` on {device}")
        return self

    @model_validator(mode="after")
    def _has_a_headline_on_each_device(self) -> Self:
        for device in self.devices:
            headline, variants = self.headline_on(device), self.variants_on(device)
            if headline not in variants:
                raise ValueError(f"headline on {device}: {unknown('variant', headline, variants)}")
        return self

    def headline_on(self, device: DeviceKind) -> str:
        return self.headline if isinstance(self.headline, str) else self.headline.get(device, "")

    def variants_on(self, device: DeviceKind) -> list[str]:
        return [
            name
            for name, variant in self.variants.items()
            if device in (variant.devices or self.devices)
        ]


class SolvedVariant(Model):
    module: str | None = None
    controlled: bool = False
    algorithm: dict[str, str] = Field(default_factory=dict)
    unsupported: dict[str, str] = Field(default_factory=dict)


class SolutionsManifest(Model):
    """What a workload says of its solutions in one framework, in place of the framework's words."""

    algorithm: dict[str, str] = Field(default_factory=dict)
    build: Build | None = None
    variants: dict[str, SolvedVariant] = Field(default_factory=dict)


Table = TypeVar("Table", bound=Model)


def read_table(path: Path, kind: type[Table]) -> Table:
    try:
        return kind.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except ValidationError as error:
        raise UserError(f"{path}: {explain(error, kind)}") from error
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise UserError(f"{path}: not valid TOML in UTF-8: {error}") from error


def read_manifest(path: Path) -> Manifest:
    return read_table(path, Manifest)
