"""A framework as found on disk, and its variants."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from string import Template

from pydantic import Field

from sarbench.contract import DeviceKind
from sarbench.files import source_digest
from sarbench.manifest import MANIFEST_NAME, Manifest, VariantManifest
from sarbench.models import Model

SOURCE_SUFFIXES = (".py", ".cu", ".cpp")


class Framework(Model):
    name: str
    folder: Path
    manifest: Manifest
    kernel_folder: Path
    python: str = sys.executable
    used: dict[str, Path] = Field(default_factory=dict)
    """The folders of the frameworks that it `uses`."""

    @property
    def manifest_path(self) -> Path:
        return self.folder / MANIFEST_NAME

    def variants(self, device: DeviceKind) -> list["Variant"]:
        return [
            Variant(framework=self, name=name, device=device)
            for name in self.manifest.variants_on(device)
        ]

    def headline(self, device: DeviceKind) -> "Variant":
        return Variant(framework=self, name=self.manifest.headline_on(device), device=device)

    @property
    def roots(self) -> tuple[Path, ...]:
        return self.folder, self.kernel_folder, *self.used.values()

    def source_digest(self) -> str:
        return source_digest(*self.roots)

    def expand(self, text: str, **values: str) -> str:
        """Fill in `${NAME}` from `values` and from the manifest's `variables`."""
        known = {name: os.environ[name] for name in self.manifest.variables if name in os.environ}
        return Template(text).safe_substitute(known | values)


class Variant(Model):
    """One variant of a framework, on one kind of device."""

    framework: Framework
    name: str
    device: DeviceKind

    @property
    def label(self) -> str:
        return f"{self.framework.name}/{self.name}"

    @property
    def manifest(self) -> VariantManifest:
        return self.framework.manifest.variants[self.name]

    @property
    def is_baseline(self) -> bool:
        return self.manifest.parent is None

    @property
    def is_headline(self) -> bool:
        return self.name == self.framework.manifest.headline_on(self.device)

    @property
    def source(self) -> Path:
        """The file with the variant's functions. Raises FileNotFoundError if there is none."""
        stem = self.manifest.module or self.name
        for suffix in SOURCE_SUFFIXES:
            if (path := self.framework.folder / f"{stem}{suffix}").is_file():
                return path
        raise FileNotFoundError(f"there is no {stem}.py, {stem}.cu or {stem}.cpp")

    @property
    def is_native(self) -> bool:
        return self.source.suffix != ".py"

    def algorithms(self) -> dict[str, str]:
        """For each problem on which the variant departs from the plain algorithm, how."""
        return self.framework.manifest.algorithm | self.manifest.algorithm

    def declines(self, steps: Iterable[str]) -> str | None:
        """The manifest's reason why one of these problems cannot be expressed, if it gives one."""
        return next(filter(None, map(self.manifest.unsupported.get, steps)), None)
