"""Load a Python variant from its folder, and clock its calls."""

import importlib
import sys
from collections.abc import Callable, Sequence
from functools import partial
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from sarbench.base.files import digest
from sarbench.contract import DeviceKind
from sarbench.problem.definition import Step
from sarbench.worker.driver import Launch, UnsupportedError

Function = Callable[..., Any]
REQUIRED = ("open_device", "describe", "upload", "download", "wait")


def _chain(first: Function, count: int, second: Function) -> Function:
    return lambda *inputs: second(first(*inputs[:count]), *inputs[count:])


def _add_package(name: str, *folders: str) -> None:
    spec = ModuleSpec(name, None, is_package=True)
    spec.submodule_search_locations = list(folders)
    sys.modules[name] = module_from_spec(spec)


class PythonDriver:
    def __init__(self, launch: Launch) -> None:
        source, uses = Path(launch.source), launch.uses
        # Importing a module whose entry is None fails, and `find_spec` does not find it.
        sys.modules.update(dict.fromkeys(launch.hides))  # type: ignore[arg-type]
        # The folder becomes a package under a name of its own, so that one called `cupy`
        # does not shadow CuPy.
        package = f"sarbench_framework_{digest(source.parent)}"
        if uses:  # they become its siblings, wherever they lie
            _add_package(package)
            for name, folder in uses.items():
                _add_package(f"{package}.{name}", folder)
            package += f"._{digest(source.parent)}"
        _add_package(package, *filter(None, [str(source.parent), launch.runtime_folder]))
        self.runtime = importlib.import_module(f"{package}.runtime")
        self.module = importlib.import_module(f"{package}.{source.stem}")
        if missing := [name for name in REQUIRED if not hasattr(self.runtime, name)]:
            raise AttributeError(f"runtime.py does not define {', '.join(missing)}")

    def open(self, device: DeviceKind, options: dict[str, Any]) -> None:
        self.runtime.open_device(device, **options)

    def describe(self) -> dict[str, str]:
        described = {key: str(value) for key, value in self.runtime.describe().items()}
        return described | {"python": sys.version.split()[0], "numpy": np.__version__}

    def outlines(self) -> list[Any]:
        return list(self.runtime.outlines()) if hasattr(self.runtime, "outlines") else []

    def upload(self, array: np.ndarray) -> Any:
        uploaded = self.runtime.upload(array)
        self.runtime.wait(uploaded)
        return uploaded

    def upload_input(self, array: np.ndarray, plan: Function, index: int) -> Any:
        return self.upload(array)

    def download(self, array: Any) -> np.ndarray:
        return self.runtime.download(array)

    def pin(self, array: np.ndarray) -> np.ndarray:
        if not hasattr(self.runtime, "pin"):
            return array
        # The values come afterwards, so that `pin` can neither work on them nor send them ahead.
        pinned = self.runtime.pin(np.zeros_like(array))
        pinned[...] = array
        return pinned

    def _function(self, step: Step) -> Function:
        if prepare := getattr(self.module, f"prepare_{step.problem}", None):
            return prepare(step.shapes, **step.parameters)
        if function := getattr(self.module, step.problem, None):
            return partial(function, **step.parameters) if step.parameters else function
        raise UnsupportedError(f"{step.problem} is not implemented")

    def prepare(self, steps: Sequence[Step]) -> Function:
        function, count = self._function(steps[0]), len(steps[0].shapes)
        for step in steps[1:]:
            function = _chain(function, count, self._function(step))
            count += len(step.shapes) - 1
        return function

    def call(self, plan: Function, inputs: Sequence[Any]) -> tuple[Any, float]:
        wait = self.runtime.wait
        self._started = start = perf_counter()
        output = plan(*inputs)
        wait(output)
        return output, perf_counter() - start

    def call_queued(
        self, plan: Function, inputs: Sequence[Any], count: int
    ) -> tuple[list[Any], float]:
        """A lazy framework computes only the output that is waited for. So the others are waited
        for too, twice, and the clock gets what the first time takes beyond the second.
        """
        wait, marks = self.runtime.wait, []
        self._started = start = perf_counter()
        outputs = [plan(*inputs) for _ in range(count)]
        wait(outputs[-1])
        marks.append(perf_counter())
        for _ in range(2):
            for output in outputs:
                wait(output)
            marks.append(perf_counter())
        left_undone = (marks[1] - marks[0]) - (marks[2] - marks[1])
        return outputs, marks[0] - start + max(left_undone, 0)

    def call_from_host(
        self, plan: Function, inputs: Sequence[np.ndarray]
    ) -> tuple[np.ndarray, float]:
        upload, wait, download = self.runtime.upload, self.runtime.wait, self.runtime.download
        self._started = start = perf_counter()
        uploaded = [upload(array) for array in inputs]
        output = plan(*uploaded)
        wait(output)
        result = download(output)
        return result, perf_counter() - start

    def started(self) -> float:
        return self._started

    def overwrite(self, scratch: Any) -> bool:
        if not hasattr(self.runtime, "evict"):
            return False
        self.runtime.wait(self.runtime.evict(scratch))
        return True

    def release(self) -> None:
        if hasattr(self.runtime, "release"):
            self.runtime.release()
