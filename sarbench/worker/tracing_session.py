"""Extend a worker's session with requests to trace calls, and to repeat them for metering."""

import ctypes
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter
from typing import Any

from sarbench.worker import events
from sarbench.worker.driver import Launch, UnsupportedError
from sarbench.worker.gate import OPEN, GateSettings
from sarbench.worker.sampling import LONG_CALL, Sampled, median_sample, rounded, sample
from sarbench.worker.session import Session

# In each round. A short call still gains a few per cent over its first five, as the timed ones did.
MOST_CALLS = 15
LEAST_TRACED_FROM_HOST = 7


def _load(path: str, mode: int) -> ctypes.CDLL:
    library = ctypes.CDLL(path, mode)
    library.sarbench_trace_start.restype = library.sarbench_trace_stop.restype = ctypes.c_char_p
    return library


class TracingSession(Session):
    def __init__(self, launch: Launch) -> None:
        # Before the framework, and for all to see, so that its OpenCL calls come here.
        opencl = _load(launch.tracers["opencl"], os.RTLD_GLOBAL) if launch.tracers else None
        super().__init__(launch)
        self._tracer = "none"
        self._library = opencl
        if opencl and opencl.sarbench_trace_queues():
            self._tracer = "opencl"
        elif launch.tracers:
            self._attach_cupti(launch.tracers)

    def _attach_cupti(self, tracers: dict[str, str]) -> None:
        if "cupti" in tracers and self._launch.device != "cpu":
            self._tracer, self._library = "cupti", _load(tracers["cupti"], os.RTLD_LOCAL)

    def attach(self, tracers: dict[str, str]) -> bool:
        """Make a process that was started with no tracer ready to be traced, if that can be done.

        It cannot where the tracer has to come before the framework: for OpenCL, and for messages.
        """
        if self._ranks or "libOpenCL" in Path("/proc/self/maps").read_text(errors="replace"):
            return False
        self._library = _load(tracers["opencl"], os.RTLD_LOCAL)  # it will see nothing
        self._attach_cupti(tracers)
        return True

    @contextmanager
    def _recording(self) -> Iterator[Callable[[float, float], dict[str, Any]]]:
        """Once it has ended, what it yields gives the timeline of a call's start and seconds."""
        assert self._library, "no tracer is attached"
        if complaint := self._library.sarbench_trace_start():
            raise UnsupportedError(
                f"it cannot be traced here: {complaint.decode(errors='replace')}"
            )
        seen: list[events.Event] = []
        dropped = 0
        self._meter_into(seen)
        runtime = None if self._tracer == "none" else getattr(self._driver, "runtime", None)
        try:
            with events.recording_waits(runtime, seen):
                yield lambda start, seconds: events.timeline(seen, dropped, start, seconds)
        finally:
            self._meter_into(None)
            text = self._library.sarbench_trace_stop().decode(errors="replace")
        recorded, dropped = events.parse(text)
        seen += recorded

    def _meter_into(self, messages: list[events.Event] | None) -> None:
        if self._ranks:
            self._ranks.world.events = messages

    def _moved(self) -> dict[str, int]:
        return {"message_bytes": self._ranks.moved()} if self._ranks else {}

    def link(self) -> dict[str, float]:
        return self._ranks.link()

    def sees_calls(self) -> bool:
        """Whether a trace shows anything inside a call on resident data."""
        return self._tracer != "none" or bool(self._ranks)

    def trace(self, budget: float, gate: GateSettings = OPEN) -> tuple[dict[str, Any], Sampled]:
        """Sample the case with the tracer on. Returns the fields of the median quiet call's
        `Trace`, and all the samples.
        """
        calls: dict[float, tuple[float, float]] = {}

        def call() -> float:
            seconds = self._call()
            calls[rounded(seconds)] = self._driver.started(), seconds
            return seconds

        first = self._call()  # it may compile, which could fill the tracer's buffers
        with self._recording() as timeline:
            # The first traced call sets the tracer up, which only a long call does not notice.
            previous = first if first > LONG_CALL * budget else None
            options: dict[str, Any] = {"previous": previous, "most": MOST_CALLS}
            if self._tracer != "none" and self._case.resident is None:
                options["least"] = LEAST_TRACED_FROM_HOST
            sampled = self._sample(call, budget, gate, **options)
        typical, canaries = median_sample(sampled["series"], gate)
        seen: dict[str, Any] = {"tracer": self._tracer, "canaries": canaries, **self._moved()}
        seen["timeline"] = timeline(*calls[typical])
        if self._tracer == "none" and self._case.resident is None:
            transfers = sample(self._transfers, budget, self._gate_for(gate), evict=self._evict)
            seen["phases"] = {"transfer": median_sample(transfers["series"], gate)[0]}
        self._release()
        return seen, sampled

    def _transfers(self) -> float:
        """Where no tracer sees them, the uploads and the download are timed on their own."""
        driver, case = self._driver, self._case
        with self._phase("upload"):
            resident = self._upload_inputs(case.host, case.plan)
        output, _ = driver.call(case.plan, resident)
        with self._phase("download"):
            driver.download(output)
        return self._phases["upload"] + self._phases["download"]

    def trace_start(self) -> dict[str, Any]:
        with self._recording() as timeline:
            calls = [(self._call(), self._driver.started()) for _ in range(2)]
        first, second = (timeline(start, seconds) for seconds, start in calls)
        timelines = {"timeline": first, "second": second}
        return {"tracer": self._tracer, "phases": self._phases} | timelines | self._moved()

    def settle(self) -> None:
        """Take the memory that is the harness's own, so that it is not counted as a case's."""
        self._evict()
        self._evict()
        self._release()

    def sustain(self, seconds: float) -> dict[str, float]:
        """Call twice, and then for this long without a pause, for the meters outside to watch."""
        self._call()
        self._call()
        calls, start = 0, perf_counter()
        while perf_counter() < start + seconds:
            self._call()
            calls += 1
        return {"calls": calls, "start": start, "end": perf_counter()}
