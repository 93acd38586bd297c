"""What a variant's process is started with: its compiled code, its caches and its variables."""

import os
import site
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from sarbench.contract import KERNELS_VARIABLE
from sarbench.files import digest
from sarbench.frameworks import Variant
from sarbench.machine import VISIBLE_GPUS, Device
from sarbench.team import ALONE, Team, devices_used
from sarbench.toolchain import build
from sarbench.worker.driver import LONG_WRITE_SECONDS, Launch


@dataclass(frozen=True)
class Workspace:
    """A folder for all that can be made again: datasets, libraries, caches and logs."""

    root: Path

    @classmethod
    def of_user(cls) -> "Workspace":
        return cls(platformdirs.user_cache_path("sarbench"))

    @property
    def libraries(self) -> Path:
        return self.root / "libraries"

    @property
    def datasets(self) -> Path:
        return self.root / "datasets"

    def cache(self, variant: Variant) -> Path:
        framework = variant.framework
        return self.root / "caches" / digest(framework.name, framework.python, variant.device)


def launch(variant: Variant, device: Device, workspace: Workspace, team: Team = ALONE) -> Launch:
    """Raises BuildError if the variant is native and does not compile."""
    source = variant.source
    if variant.is_native:
        source = build(variant, device.architecture, workspace.libraries)
    long_write = device.cache_bytes + round(LONG_WRITE_SECONDS * device.peak_bytes_per_second)
    framework, devices = variant.framework, devices_used(team, device.kind)
    return Launch(
        source=str(source),
        device=device.kind,
        options=variant.manifest.options,
        eviction_bytes=device.eviction_bytes * devices,
        drops_unit_axes=framework.manifest.drops_unit_axes,
        long_write_bytes=long_write * devices if device.kind == "cuda" else 0,
        uses={name: str(folder) for name, folder in framework.used.items()},
        shares=team.shares if framework.manifest.distributed else [],
    )


def variables(variant: Variant, cache: Path) -> dict[str, str]:
    """Frameworks cache compiled code under the home, cache or temporary folder. Moving all
    three gives a cold start empty caches, and keeps a study's writes inside its own folder.
    """
    cache.mkdir(parents=True, exist_ok=True)
    framework = variant.framework
    own = framework.manifest.environment | variant.manifest.environment
    if variant.device == "cuda":
        # Shown several, OpenCL may take another than CUDA does, and JAX takes them all.
        own = {VISIBLE_GPUS: os.environ.get(VISIBLE_GPUS, "0").partition(",")[0]} | own
    return {
        "HOME": str(cache),
        "XDG_CACHE_HOME": str(cache),
        "TMPDIR": str(cache),
        "CUDA_CACHE_PATH": str(cache / "cuda"),
        "PYTHONUSERBASE": site.getuserbase(),
        KERNELS_VARIABLE: str(framework.kernel_folder),
    } | {name: framework.expand(value, CACHE=str(cache)) for name, value in own.items()}
