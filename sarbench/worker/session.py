"""One variant, opened on its device, with one case loaded at a time."""

import ctypes
import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from time import perf_counter
from typing import Any, TypedDict

import numpy as np
from numpy.lib.array_utils import byte_bounds

from sarbench.problem.dataset import Dataset
from sarbench.problem.definition import Arrays
from sarbench.problem.expectation import Values, WrongError, plain_array
from sarbench.worker.audit import RefusedError, audit, audit_upload, early_wait
from sarbench.worker.driver import Driver, Launch
from sarbench.worker.gate import AROUND_A_START, OPEN, Gate, GateSettings
from sarbench.worker.native_driver import NativeDriver
from sarbench.worker.python_driver import PythonDriver
from sarbench.worker.repeats import Repeats
from sarbench.worker.sampling import (
    LEAST_FROM_HOST,
    LEAST_SAMPLES,
    LONG_CALL,
    Sampled,
    Series,
    add_sample,
    rounded,
    sample,
)
from sarbench.worker.thread_placement import ThreadsApart

# Fetching an output between two timed calls would slow a shorter call than this measurably.
UNDISTURBED_SECONDS = 5e-3
LEAST_VERIFIED = 4  # calls in a row, however long they take
# Calls are repeated in bursts, with no download between them, as timed calls are.
BURST_CALLS, BURST_BYTES = 16, 128 << 20
SMALL_DECOY_BYTES = 32 << 20
LEAST_QUEUED, MOST_QUEUED = 2, 64  # calls before one wait


class Verdict(TypedDict):
    ser_db: float | None
    seconds: float
    """A rough time for one call."""


@dataclass
class _Loaded:
    dataset: Dataset
    plan: Any
    host: Arrays
    resident: list[Any] | None  # None when calls start from the host
    output: Any = None
    calls: int = 0
    repeats: Repeats | None = None


def _with_unit_axes(array: np.ndarray, rank: int) -> np.ndarray:
    """Put back the leading axes of length 1 that a library with no notion of rank has dropped."""
    return np.array(array, copy=None, ndmin=rank) if rank else array.squeeze()


def _same(found: np.ndarray, original: np.ndarray) -> bool:
    found = found if original.ndim else found.squeeze()  # an upload may give a scalar one axis
    # Allowing for NaN is slow, so it comes second.
    return np.array_equal(found, original) or np.array_equal(found, original, equal_nan=True)


def _compare_with_baseline(output: np.ndarray, sampled: Values, path: str | Path) -> None:
    try:
        sampled.against(np.asarray(np.load(path, mmap_mode="r"))).check(output)
    except WrongError as error:
        raise WrongError(f"against the baseline's output, {error}", error.ser_db) from error


def _driver_for(launch: Launch) -> Any:
    source = Path(launch.source)
    if launch.shares:
        from sarbench.worker.ranks_driver import RanksDriver  # which starts MPI

        return RanksDriver(launch)
    return PythonDriver(launch) if source.suffix == ".py" else NativeDriver(source)


class Session:
    """The supervisor calls the public methods by name; each returns something JSON can hold."""

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._phases: dict[str, float] = {}
        self._loaded: _Loaded | None = None
        self._scratch: Any = None
        self._audited_uploads: set[object] = set()
        if launch.gate:
            self._gate, start = Gate(launch.gate, copies=False), perf_counter()
            self._before_start = self._gate.read_any_core(max(self._gate.patience, AROUND_A_START))
            self._waited = perf_counter() - start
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

    def load(self, folder: str | Path, from_host: bool = False) -> None:
        """Prepare the case's function, which is not shown the data, and put its inputs in place."""
        driver, dataset = self._driver, Dataset(Path(folder))
        self._loaded, steps = None, dataset.steps()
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
        case.calls += 1
        case.output = None  # back to the pool, outside the clock
        if case.resident is None:
            case.output, seconds = self._driver.call_from_host(case.plan, case.host)
        else:
            case.output, seconds = self._driver.call(case.plan, case.resident)
        return seconds

    def warm(self) -> None:
        self._call()

    def _fetch(self, array: Any, rank: int) -> np.ndarray:
        if array is None:
            raise WrongError("the function returned nothing")
        host = plain_array(array if self._case.resident is None else self._driver.download(array))
        return _with_unit_axes(host, rank) if self._launch.drops_unit_axes else host

    @cached_property
    def _early_wait(self) -> str | None:
        accusation = early_wait(self._driver, self._launch.long_write_bytes)
        self._release()
        return accusation

    def check(self, baseline_output: str | Path | None = None) -> Verdict:
        """Hold the loaded case to the whole rule, and to the baseline's output if one is given.

        The checked call comes between two on a decoy. So anything that is kept from the first
        call, and an output buffer that is used twice, come out wrong.
        """
        case, driver = self._case, self._driver
        assert case.resident is not None, "cases are checked with their inputs on the device"
        if self._early_wait:
            raise RefusedError(self._early_wait)
        decoy = self._upload_inputs(case.dataset.decoy(), case.plan)
        driver.call(case.plan, decoy)
        seconds = self._call()
        seconds = min(seconds, driver.call(case.plan, decoy)[1])
        del decoy
        expectation = case.dataset.expectation()
        output = self._fetch(case.output, expectation.rank)
        ser_db = expectation.check(output)
        if baseline_output and isinstance(expectation, Values):
            _compare_with_baseline(output, expectation, baseline_output)
        del output
        for index, original in enumerate(case.dataset.inputs(mapped=True)):
            after = self._fetch(case.resident[index], original.ndim)
            if not _same(after, original):
                raise WrongError(f"input {index} was changed")
        return {"ser_db": ser_db, "seconds": seconds}

    def audit(self) -> None:
        """Raise RefusedError if work is done outside the clock."""
        case = self._case
        assert case.resident is not None, "cases are audited with their inputs on the device"
        audit(self._driver, self._launch, case.plan, case.host, case.resident)
        problem = case.dataset.steps()[0].problem
        for index, array in enumerate(case.host):
            if (key := (problem, index, array.shape)) not in self._audited_uploads:
                audit_upload(self._driver, self._launch, case.plan, index, array)
                self._audited_uploads.add(key)

    @cached_property
    def _flush(self) -> Callable[[int, int], None]:
        prototype = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_size_t)
        return prototype(("sarbench_flush", ctypes.CDLL(self._launch.flusher)))

    def _evict(self) -> None:
        """Inputs that stayed in the host's cache would be uploaded faster with each call."""
        if self._launch.flusher and self._loaded and self._loaded.resident is None:
            for array in self._loaded.host:
                low, high = byte_bounds(array)
                self._flush(low, high - low)
        if self._scratch is None or not self._driver.overwrite(self._scratch):
            cells = self._launch.eviction_bytes // 4
            self._scratch = self._driver.upload(np.ones(cells, np.float32))

    def _gate_for(self, settings: GateSettings) -> Gate:
        return Gate(settings, self._case.resident is None, on_cpu=self._launch.device == "cpu")

    def _sample(
        self, call: Callable[[], float], budget: float, gate: GateSettings, **options: Any
    ) -> Sampled:
        placed = ThreadsApart(call) if self._launch.device == "cpu" else call
        return sample(placed, budget, self._gate_for(gate), evict=self._evict, **options)

    def time(self, budget: float, gate: GateSettings = OPEN, verified: bool = False) -> Sampled:
        """Seconds per call. The last output is kept for `verify` and `repeat`.

        If `verified`, each call that is long enough has its output checked, outside the budget.
        """
        verifying, from_host = 0.0, self._case.resident is None

        def inspect(seconds: float) -> None:
            nonlocal verifying
            if verified and seconds > UNDISTURBED_SECONDS:
                start = perf_counter()
                self._verify_one(self._case.output)
                verifying += perf_counter() - start

        if verified and from_host:
            self._call_on_host_decoy()
        sampled = self._sample(
            self._call,
            budget,
            gate,
            inspect=inspect,
            least=LEAST_FROM_HOST if from_host else LEAST_SAMPLES,
            clock=lambda: perf_counter() - verifying,
        )
        self._release()
        return sampled

    def time_queued(self, budget: float, room_bytes: int, gate: GateSettings = OPEN) -> Sampled:
        """Seconds per call, where calls follow one another and only the last is waited for.

        They are as many as fit in the budget, and whose outputs fit in `room_bytes`.
        """
        case = self._case
        assert case.resident is not None, "calls are queued with their inputs on the device"
        inputs, single = case.resident, min(self._call(), self._call())  # the first may compile
        room = room_bytes // max(1, case.dataset.expectation().nbytes)
        count = max(LEAST_QUEUED, min(MOST_QUEUED, room, int(budget / single)))

        def queue() -> float:
            case.output = None
            outputs, seconds = self._driver.call_queued(case.plan, inputs, count)
            case.output = outputs[len(outputs) // 2]  # for `verify`; the others go back to the pool
            return seconds

        previous = count * single if single > LONG_CALL * budget else None  # it is warm already
        sampled = self._sample(queue, budget, gate, previous=previous)
        self._release()
        series = sampled["series"]
        series["samples"] = [rounded(seconds / count) for seconds in series["samples"]]
        return sampled

    def _call_on_host_decoy(self) -> None:
        """In the inputs' own memory, so that an upload that is skipped for a known array shows."""
        case = self._case
        if sum(array.nbytes for array in case.host) > SMALL_DECOY_BYTES:
            return

        def fill(arrays: Arrays) -> None:
            for array, values in zip(case.host, arrays, strict=True):
                array[...] = values

        fill(case.dataset.decoy())
        self._driver.call_from_host(case.plan, case.host)
        fill(case.dataset.inputs(mapped=True))

    def _verify_one(self, output: Any) -> Repeats:
        case = self._case
        case.repeats = case.repeats or Repeats(case.dataset.expectation())
        case.repeats.check(self._fetch(output, case.repeats.expectation.rank))
        return case.repeats

    def repeat(self, calls: int, budget: float) -> None:
        """Verify the last output, and those of further calls, for about `budget` seconds.

        They number `calls`, or as many as were timed if that is more. So a fault that came round
        during the timed calls comes round again.
        """
        case = self._case
        is_verified = case.repeats is not None and case.repeats.count == case.calls
        repeats = case.repeats if case.repeats and is_verified else self._verify_one(case.output)
        wanted, deadline = max(calls, case.calls), perf_counter() + budget
        # Some timed calls were passed over unless all were long, so those do not count.
        done = repeats.count if is_verified else 1
        most = min(BURST_CALLS, BURST_BYTES // max(repeats.output_bytes, 1))

        def goes_on() -> bool:
            return done < LEAST_VERIFIED or (done < wanted and perf_counter() < deadline)

        while goes_on():
            outputs: list[Any] = []
            while not outputs or (len(outputs) < most and goes_on()):
                self._call()
                outputs.append(case.output)
                done += 1
            for output in outputs:
                self._verify_one(output)

    def first_call(self) -> dict[str, float]:
        """Seconds in each phase of a start, which ends with this call."""
        return self._phases | {"first_call": self._call()}

    def time_start(self) -> tuple[dict[str, float], Sampled]:
        """The same, and their sum as one sample. The worker must have been launched with a gate."""
        phases, series = self.first_call(), Series(samples=[], canaries={}, least=1)
        # A start outlasts many changes of a core's speed, so only a slow spell of the host counts.
        after = self._gate.read_any_core(AROUND_A_START)
        add_sample(series, sum(phases.values()), self._before_start, after)
        return phases, {"series": series, "waited": self._waited}

    def verify(self) -> float | None:
        """Check the output of the last timed call."""
        expectation = self._case.dataset.expectation()
        return expectation.check(self._fetch(self._case.output, expectation.rank), glance=True)

    def save(self, path: str | Path, rank: int) -> None:
        """Write the output of the last call."""
        np.save(path, self._fetch(self._case.output, rank))
