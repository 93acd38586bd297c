"""One variant, opened on its device, with one case loaded at a time."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from sarbench.dataset import Dataset
from sarbench.expectation import Expectation, WrongError
from sarbench.worker.audit import RefusedError, audit, early_wait
from sarbench.worker.driver import Driver, Launch
from sarbench.worker.native_driver import NativeDriver
from sarbench.worker.python_driver import PythonDriver
from sarbench.worker.sampling import sample
from sarbench.workload import Arrays


@dataclass
class _Loaded:
    dataset: Dataset
    plan: Any
    host: Arrays
    resident: list[Any] | None  # None when calls start from the host
    output: Any = None


def _with_unit_axes(array: np.ndarray, rank: int) -> np.ndarray:
    """Put back the leading axes of length 1 that a library with no notion of rank has dropped."""
    return np.array(array, copy=None, ndmin=rank)


def _driver_for(launch: Launch) -> Any:
    source = Path(launch.source)
    if launch.shares:
        from sarbench.worker.ranks_driver import RanksDriver  # which starts MPI

        return RanksDriver(launch)
    return PythonDriver(source, launch.uses) if source.suffix == ".py" else NativeDriver(source)


class Session:
    """The supervisor calls the public methods by name; each returns something JSON can hold."""

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._phases: dict[str, float] = {}
        self._loaded: _Loaded | None = None
        self._scratch: Any = None
        with self._phase("import"):
            self._driver: Driver = _driver_for(launch)
        with self._phase("open"):
            self._driver.open(launch.device, launch.options)
        # Spares the collector from walking the framework's modules again, inside a clock or out.
        gc.freeze()

    @contextmanager
    def _phase(self, name: str) -> Iterator[None]:
        start = perf_counter()
        yield
        self._phases[name] = perf_counter() - start

    @property
    def _case(self) -> _Loaded:
        assert self._loaded is not None, "no case is loaded"
        return self._loaded

    @property
    def _ranks(self) -> Any:
        """The driver, if it leads ranks."""
        return self._driver if self._launch.shares else None

    def answer(self, method: str, arguments: dict[str, Any]) -> Any:
        try:
            return getattr(self, method)(**arguments)
        finally:
            if self._ranks:
                self._ranks.dismiss()

    def describe(self) -> dict[str, str]:
        return self._driver.describe()

    def outlines(self) -> list[Any]:
        return self._driver.outlines() if isinstance(self._driver, PythonDriver) else []

    def load(self, folder: str, from_host: bool = False) -> None:
        """Prepare the case's function, which is not shown the data, and put its inputs in place."""
        driver, dataset = self._driver, Dataset(Path(folder))
        steps = dataset.steps()
        with self._phase("prepare"):
            plan = driver.prepare(steps)
        # Inputs that a clocked call may read must be ordinary memory, not a mapped file.
        host = dataset.inputs(mapped=not from_host and self._launch.device != "cpu")
        if from_host:
            self._loaded = _Loaded(dataset, plan, tuple(map(driver.pin, host)), None)
        else:
            self._loaded = _Loaded(dataset, plan, host, self._upload_inputs(host, plan))

    def _upload_inputs(self, arrays: Arrays, plan: Any) -> list[Any]:
        return [self._driver.upload_input(array, plan, n) for n, array in enumerate(arrays)]

    def unload(self) -> None:
        self._loaded = None
        self._release()
        gc.freeze()  # what outlives a case is the framework's: a compiler's modules and caches

    def _release(self) -> None:
        gc.collect()
        self._driver.release()

    def _call(self) -> float:
        case = self._case
        case.output = None  # back to the pool, outside the clock
        if case.resident is None:
            case.output, seconds = self._driver.call_from_host(case.plan, case.host)
        else:
            case.output, seconds = self._driver.call(case.plan, case.resident)
        return seconds

    def _fetch(self, array: Any, rank: int) -> Any:
        if array is None:
            raise WrongError("the function returned nothing")
        host = array if self._case.resident is None else self._driver.download(array)
        return _with_unit_axes(host, rank) if self._launch.drops_unit_axes else host

    def _judge(self, expectation: Expectation, glance: bool) -> float | None:
        return expectation.check(self._fetch(self._case.output, expectation.rank), glance)

    @cached_property
    def _early_wait(self) -> str | None:
        accusation = early_wait(self._driver, self._launch.long_write_bytes)
        self._release()
        return accusation

    def check(self) -> dict[str, float | None]:
        """Hold the loaded case to the whole rule. Returns its accuracy and a rough time.

        The checked call comes between two on other data, so a stale result and an output buffer
        that is used twice both come out wrong.
        """
        case, driver = self._case, self._driver
        assert case.resident is not None, "cases are checked with their inputs on the device"
        if self._early_wait:
            raise RefusedError(self._early_wait)
        decoy = self._upload_inputs((np.flip(case.host[0]) * np.float32(0.5),), case.plan)
        decoy += case.resident[1:]
        driver.call(case.plan, decoy)
        seconds = self._call()
        seconds = min(seconds, driver.call(case.plan, decoy)[1])
        del decoy
        ser_db = self._judge(case.dataset.expectation(), glance=False)
        for index, original in enumerate(case.dataset.inputs(mapped=True)):
            after = self._fetch(case.resident[index], original.ndim)
            if not np.array_equal(after, original):
                raise WrongError(f"input {index} was changed")
        return {"ser_db": ser_db, "seconds": seconds}

    def audit(self) -> None:
        case = self._case
        assert case.resident is not None, "cases are audited with their inputs on the device"
        audit(self._driver, case.plan, case.host, case.resident, len(self._launch.shares) or 1)

    def _evict(self) -> None:
        if self._scratch is None or not self._driver.overwrite(self._scratch):
            cells = self._launch.eviction_bytes // 4
            self._scratch = self._driver.upload(np.ones(cells, np.float32))

    def _evict_and_call(self) -> float:
        self._evict()
        return self._call()

    def time(self, budget: float) -> list[float]:
        """Seconds per call. The last output is kept for `verify`."""
        samples = sample(self._evict_and_call, budget)
        self._release()
        return samples

    def first_call(self) -> dict[str, float]:
        """Seconds in each phase of a cold start, which ends with this call."""
        return self._phases | {"first_call": self._call()}

    def verify(self) -> float | None:
        """Check the output of the last timed call."""
        return self._judge(self._case.dataset.expectation(), glance=True)

    def save(self, path: str, rank: int) -> None:
        """Write the output of the last call."""
        np.save(path, self._fetch(self._case.output, rank))
