"""What can run here, judged quickly and without importing any framework."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache

from sarbench.contract import DeviceKind
from sarbench.frameworks import Framework
from sarbench.machine import Machine
from sarbench.paths import LAUNCHER
from sarbench.processes import MPIRUN
from sarbench.team import visible_gpus
from sarbench.toolchain import compiler_version, find_compiler, is_too_new


@dataclass(frozen=True)
class Availability:
    obstacle: str | None = None
    installed: tuple[object, ...] = ()
    """Changes when the framework is upgraded or pointed at another library."""


def choose_device(framework: Framework, machine: Machine, wanted: DeviceKind | None) -> DeviceKind:
    """The device asked for, or else the GPU if both the machine and the framework have one."""
    offered = framework.manifest.devices
    if wanted:
        return wanted if wanted in offered else offered[0]
    machine.require_usable_gpu()
    return next((kind for kind in machine.devices if kind in offered), offered[0])


@cache
def _installed(python: str, modules: tuple[str, ...]) -> dict[str, list[str] | None]:
    command = [python, "-P", str(LAUNCHER), "sarbench.worker.installed", *modules]
    return json.loads(subprocess.run(command, capture_output=True, check=True, text=True).stdout)


def driver_obstacle(nvcc: str, machine: Machine) -> str | None:
    if not is_too_new(nvcc, machine.cuda):
        return None
    return (
        f"the driver runs CUDA {machine.cuda} at most, which is too old for {nvcc}; to mend it: "
        "update the driver, or set CUDACXX to an older nvcc"
    )


def assess(
    framework: Framework, kind: DeviceKind, machine: Machine, wanted: DeviceKind | None = None
) -> Availability:
    manifest = framework.manifest

    def lacking(what: str) -> Availability:
        return Availability(f"{what}; to mend it: {manifest.install}")

    if wanted and kind != wanted:
        return Availability(f"it does not run on the device `{wanted}`")
    if kind not in machine.devices:
        return Availability(f"it needs an NVIDIA GPU, and {machine.no_gpu}")
    if unset := [name for name in manifest.variables if not os.environ.get(name)]:
        return lacking(f"{' and '.join(unset)} is not set")
    compilers = set()
    for variant in framework.variants(kind):
        if variant.is_native:
            if (compiler := find_compiler(variant)) is None:
                return lacking(f"no compiler for {variant.source.name} was found")
            if variant.source.suffix == ".cu" and (obstacle := driver_obstacle(compiler, machine)):
                return Availability(obstacle)
            compilers.add(compiler_version(compiler))
    required, gpus = ["numpy", *manifest.requires], []
    if manifest.distributed:
        if (mpirun := shutil.which(MPIRUN)) is None:
            return lacking(f"{MPIRUN} was not found")
        compilers.add(compiler_version(mpirun))
        required.append("mpi4py")
        gpus = [len(visible_gpus())] * (kind == "cuda")
    try:
        modules = _installed(framework.python, tuple(dict.fromkeys(required)))
    except (OSError, subprocess.CalledProcessError):
        return Availability(f"its interpreter {framework.python} is not a working Python 3.11+")
    if missing := [name for name, found in modules.items() if found is None]:
        return lacking(f"{' and '.join(missing)} is not installed")
    variables = [os.environ[name] for name in manifest.variables]
    return Availability(installed=(framework.python, modules, sorted(compilers), variables, *gpus))
