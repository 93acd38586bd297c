"""`framework.toml`: what the study knows of a framework without importing it."""

import tomllib
from pathlib import Path
from typing import Self

from pydantic import Field, ValidationError, model_validator

from sarbench.contract import DeviceKind
from sarbench.errors import UserError, unknown
from sarbench.models import MODES, Mode, Model, explain

MANIFEST_NAME = "framework.toml"


class VariantManifest(Model):
    parent: str | dict[str, str] | None = None
    adds: str | dict[DeviceKind, str] | None = None
    controlled: bool = False
    swept: bool = False
    module: str | None = None
    devices: list[DeviceKind] | None = None
    modes: list[Mode] = Field(default=list(MODES), min_length=1)
    options: dict[str, bool | int | float | str] = Field(default_factory=dict)
    environment: dict[str, str] = Field(default_factory=dict)
    algorithm: dict[str, str] = Field(default_factory=dict)
    unsupported: dict[str, str] = Field(default_factory=dict)

    def parent_on(self, device: DeviceKind, backend: str | None = None) -> str | None:
        if isinstance(self.parent, dict):
            return self.parent.get(backend or device, self.parent.get(device))
        return self.parent

    def adds_on(self, device: DeviceKind) -> str | None:
        return self.adds.get(device) if isinstance(self.adds, dict) else self.adds


class Build(Model):
    flags: list[str] = Field(default_factory=list)
    libraries: list[str] = Field(default_factory=list)


class Manifest(Model):
    kind: str
    requires: list[str] = Field(default_factory=list)
    variables: list[str] = Field(default_factory=list)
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
                if variant.parent is not None and not variant.adds_on(device):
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


def read_manifest(path: Path) -> Manifest:
    try:
        return Manifest.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except ValidationError as error:
        raise UserError(f"{path}: {explain(error, Manifest)}") from error
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise UserError(f"{path}: not valid TOML in UTF-8: {error}") from error
