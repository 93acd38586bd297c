"""What a variant's process is started with: its compiled code, its caches and its variables."""

import os
import site
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from sarbench.base.files import digest
from sarbench.base.paths import PACKAGE
from sarbench.contract import KERNELS_VARIABLE
from sarbench.devices.kinds import KINDS
from sarbench.frameworks.framework import Variant
from sarbench.frameworks.toolchain import BuildError, build, build_tool
from sarbench.records.machine import Device
from sarbench.records.team import ALONE, Team
from sarbench.runner.peaks import peaks
from sarbench.runner.seats import devices_used
from sarbench.worker.driver import LONG_WRITE_SECONDS, Launch

FLUSHER = PACKAGE / "worker" / "host_cache" / "flush.cpp"
LONG_WRITE_SHARE = 32  # the long write takes at most this fraction of a device's memory
THREAD_WAITING = {"OMP_WAIT_POLICY": "passive", "GOMP_SPINCOUNT": "1000"}
BLAS_WAITING = {"OPENBLAS_THREAD_TIMEOUT": "16"}  # 2 ** 16 cycles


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
        """It follows the source, since Numba's cache does not notice an edit to another file."""
        framework = variant.framework
        key = digest(framework.name, framework.python, variant.device, framework.source_digest())
        return self.root / "caches" / key


def _long_write_bytes(device: Device) -> int:
    """More than the device can write in LONG_WRITE_SECONDS, for the audit of a variant's `wait`."""
    if not KINDS[device.kind].IS_ACCELERATOR:
        return 0
    # Too short a write would accuse an honest variant, so the higher of the two rates counts.
    rate = max(peaks(device).bytes_per_second, device.peak_bytes_per_second)
    size = device.cache_bytes + LONG_WRITE_SECONDS * rate
    return device.allocatable(min(size, device.memory_bytes / LONG_WRITE_SHARE))


def _flusher(device: Device, workspace: Workspace) -> str | None:
    """Eviction on a CPU needs none. With no compiler, `apply` and `check` must still run."""
    if KINDS[device.kind].IS_ACCELERATOR:
        with suppress(BuildError):
            return str(build_tool(FLUSHER, "", workspace.libraries))
    return None


def launch(variant: Variant, device: Device, workspace: Workspace, team: Team = ALONE) -> Launch:
    """Raises BuildError if the variant is native and does not compile."""
    source = variant.source
    if variant.is_native:
        source = build(variant, device.architecture, workspace.libraries)
    framework, devices = variant.framework, devices_used(team, device.kind)
    return Launch(
        source=str(source),
        device=device.kind,
        options=variant.manifest.options,
        eviction_bytes=device.eviction_bytes * devices,
        drops_unit_axes=framework.manifest.drops_unit_axes,
        long_write_bytes=_long_write_bytes(device) * devices,
        flusher=_flusher(device, workspace),
        uses={name: str(folder) for name, folder in framework.used.items()},
        hides=framework.manifest.hides,
        runtime_folder=str(framework.folder) if framework.solutions else None,
        shares=team.shares if framework.manifest.distributed else [],
    )


def _thread_settings() -> dict[str, str]:
    """Unless the user has chosen, an idle thread spins for some microseconds, and then sleeps.

    OpenMP's long spin can make a call a thousand times slower beside other load. With no spin,
    each parallel loop waits for the threads to wake, which takes far longer than a small loop.
    OpenBLAS's threads would take all cores but one for 0.1 s after NumPy's import and each product.
    """
    pools = (pool for pool in (THREAD_WAITING, BLAS_WAITING) if os.environ.keys().isdisjoint(pool))
    return {name: value for pool in pools for name, value in pool.items()}


def variables(variant: Variant, cache: Path) -> dict[str, str]:
    """Frameworks cache compiled code under the home, cache or temporary folder. Moving all
    three gives a cold start empty caches, and keeps a study's writes inside its own folder.
    """
    cache.mkdir(parents=True, exist_ok=True)
    framework = variant.framework
    # Shown several GPUs, OpenCL may take another than CUDA does, and JAX takes them all.
    first = KINDS[variant.device].selections()[0]
    own = first | _thread_settings() | framework.manifest.environment | variant.manifest.environment
    return {
        "HOME": str(cache),
        "XDG_CACHE_HOME": str(cache),
        "TMPDIR": str(cache),
        "CUDA_CACHE_PATH": str(cache / "cuda"),
        "PYTHONUSERBASE": site.getuserbase(),
        KERNELS_VARIABLE: str(framework.kernel_folder),
    } | {name: framework.expand(value, CACHE=str(cache)) for name, value in own.items()}
