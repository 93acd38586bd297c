"""Describe this machine and its devices, without importing any framework."""

import ctypes
import os
import platform
import re
import uuid
from pathlib import Path

import psutil
import pynvml

from sarbench.contract import DeviceKind
from sarbench.errors import UserError
from sarbench.models import Model

# Ceilings that no CPU core reaches: two 512-bit fused multiply-adds a cycle at 6 GHz, and twice
# the rate at which the fastest single core streams from memory.
CORE_FLOPS = 64 * 6e9
CORE_BYTES_PER_SECOND = 200e9
CPU_EVICTION_LIMIT = 64 << 20  # of a larger cache, shared with many cores, one core holds less

FLOPS_PER_MULTIPROCESSOR_CYCLE = 256  # 128 fused multiply-adds, the most of any NVIDIA GPU
# CUdevice_attribute, from cuda.h.
CLOCK_KHZ, MULTIPROCESSORS, MEMORY_KHZ, BUS_BITS, L2_BYTES, MAJOR, MINOR = (
    13,
    16,
    36,
    37,
    38,
    75,
    76,
)
CUDA_ERROR_STUB_LIBRARY, CUDA_ERROR_NO_DEVICE = 34, 100


class Device(Model):
    kind: DeviceKind
    name: str
    architecture: str
    memory_bytes: int
    cache_bytes: int
    peak_flops: float
    peak_bytes_per_second: float
    uuid: str | None = None

    @property
    def eviction_bytes(self) -> int:
        """How much to write to push a case's data out of the last-level cache."""
        if self.kind == "cpu":
            return min(self.cache_bytes, CPU_EVICTION_LIMIT)
        return 2 * self.cache_bytes

    def floor_seconds(self, flops: int, traffic_bytes: int) -> float:
        """A time that no honest call can beat, however well it is written.

        A cleverer algorithm may need half the plain one's operations, and a cache's worth of
        bytes may never reach memory.
        """
        return max(
            flops / 2 / self.peak_flops,
            (traffic_bytes - self.cache_bytes) / self.peak_bytes_per_second,
        )


class Machine(Model):
    system: str
    python: str
    cores: int
    devices: dict[DeviceKind, Device]
    driver: str | None = None
    no_gpu: str | None = None
    """Why there is no `cuda` device."""
    gpu_is_broken: bool = False

    def require_usable_gpu(self) -> None:
        """A GPU that is there but does not work is never quietly replaced by the CPU."""
        if self.gpu_is_broken:
            raise UserError(f"{self.no_gpu}. Mend it, or ask for the device `cpu`")


class _NoGpuError(Exception):
    def __init__(self, reason: str, broken: bool = False) -> None:
        super().__init__(reason)
        self.broken = broken


def _cpu(cores: int) -> Device:
    named = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    caches = Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")
    sizes = [int(path.read_text().strip().removesuffix("K")) << 10 for path in caches]
    return Device(
        kind="cpu",
        name=f"{named[1].strip() if named else platform.machine()} ({cores} cores)",
        architecture=platform.machine(),
        memory_bytes=psutil.virtual_memory().total,
        cache_bytes=max(sizes, default=CPU_EVICTION_LIMIT),
        peak_flops=cores * CORE_FLOPS,
        peak_bytes_per_second=cores * CORE_BYTES_PER_SECOND,
    )


def _gpu() -> Device:
    """The first GPU that CUDA_VISIBLE_DEVICES shows. This creates no context on it."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        raise _NoGpuError("no NVIDIA driver is installed") from error

    def call(function: str, *arguments: object) -> None:
        code = getattr(driver, function)(*arguments)
        if code in (CUDA_ERROR_NO_DEVICE, CUDA_ERROR_STUB_LIBRARY):
            raise _NoGpuError("CUDA is installed, but sees no GPU")
        if code:
            reason = f"the NVIDIA driver is unusable: {function} gave CUDA error {code}"
            raise _NoGpuError(reason, broken=True)

    def attribute(number: int) -> int:
        value = ctypes.c_int()
        call("cuDeviceGetAttribute", ctypes.byref(value), number, 0)
        return value.value

    name, identity = ctypes.create_string_buffer(256), ctypes.create_string_buffer(16)
    memory = ctypes.c_size_t()
    call("cuInit", 0)
    call("cuDeviceGetName", name, len(name), 0)
    call("cuDeviceGetUuid", identity, 0)
    call("cuDeviceTotalMem_v2", ctypes.byref(memory), 0)
    multiprocessor_hertz = attribute(MULTIPROCESSORS) * attribute(CLOCK_KHZ) * 1e3
    return Device(
        kind="cuda",
        name=name.value.decode(),
        architecture=f"sm_{attribute(MAJOR)}{attribute(MINOR)}",
        memory_bytes=memory.value,
        cache_bytes=attribute(L2_BYTES),
        peak_flops=multiprocessor_hertz * FLOPS_PER_MULTIPROCESSOR_CYCLE,
        peak_bytes_per_second=2 * attribute(MEMORY_KHZ) * 1e3 * attribute(BUS_BITS) / 8,
        uuid=f"GPU-{uuid.UUID(bytes=identity.raw)}",
    )


def _driver_version() -> str | None:
    try:
        pynvml.nvmlInit()
        return pynvml.nvmlSystemGetDriverVersion()
    except pynvml.NVMLError:
        return None


def probe() -> Machine:
    cores = len(os.sched_getaffinity(0))
    host = Machine(
        system=f"{platform.system()} {platform.release()}",
        python=platform.python_version(),
        cores=cores,
        devices={"cpu": _cpu(cores)},
    )
    try:
        found = {"devices": {"cuda": _gpu(), **host.devices}, "driver": _driver_version()}
    except _NoGpuError as absence:
        return host.model_copy(update={"no_gpu": str(absence), "gpu_is_broken": absence.broken})
    return host.model_copy(update=found)
