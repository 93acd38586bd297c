"""The operations that the worker needs from a variant, whether Python or native."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from sarbench.contract import DeviceKind
from sarbench.problem.definition import Step
from sarbench.worker.gate import GateSettings

LONG_WRITE_SECONDS = 300e-6  # several times what the slowest frameworks take to launch


class UnsupportedError(Exception):
    """The variant has no function for this problem, or declines this case."""


@dataclass(frozen=True)
class Launch:
    """Which variant a worker is to run, and on what."""

    source: str  # a Python module in the framework's folder, or a compiled library
    device: DeviceKind
    options: dict[str, Any]
    eviction_bytes: int
    drops_unit_axes: bool = False
    long_write_bytes: int = 0  # that the device cannot write in LONG_WRITE_SECONDS; 0 for no test
    flusher: str | None = None  # the library that moves host arrays out of the CPU's caches
    tracers: dict[str, str] = field(default_factory=dict)  # their libraries, if it is to be traced
    uses: dict[str, str] = field(default_factory=dict)  # the folders of those that it imports
    hides: list[str] = field(default_factory=list)  # modules that are to seem not installed
    runtime_folder: str | None = None  # the framework's, if `source` is a workload's solution
    gate: GateSettings | None = None  # if its start is to be timed
    shares: list[float] = field(default_factory=list)  # of the work, for each rank if it has ranks


class Driver(Protocol):
    def open(self, device: DeviceKind, options: dict[str, Any]) -> None: ...

    def describe(self) -> dict[str, str]: ...

    def upload(self, array: np.ndarray) -> Any:
        """Copy to the device, and wait for the copy."""

    def upload_input(self, array: np.ndarray, plan: Any, index: int) -> Any:
        """The same for one of a plan's inputs, which ranks place as the plan needs it."""

    def download(self, array: Any) -> np.ndarray: ...

    def pin(self, array: np.ndarray) -> np.ndarray:
        """The array in the host memory that end-to-end calls start from."""

    def prepare(self, steps: Sequence[Step]) -> Any: ...

    def call(self, plan: Any, inputs: Sequence[Any]) -> tuple[Any, float]:
        """One call and the wait for it. Returns the output, and the seconds that they took."""

    def call_queued(self, plan: Any, inputs: Sequence[Any], count: int) -> tuple[list[Any], float]:
        """`count` calls, and then one wait. Returns their outputs, and the seconds in all."""

    def call_from_host(self, plan: Any, inputs: Sequence[np.ndarray]) -> tuple[np.ndarray, float]:
        """One call, with the upload and the download inside the clock."""

    def started(self) -> float:
        """When the last call's clock started, as `perf_counter` tells the time."""

    def overwrite(self, scratch: Any) -> bool:
        """Run the runtime's `evict` on an uploaded array, and wait. False if it has no `evict`."""

    def release(self) -> None:
        """Give back pooled memory and cached plans."""
