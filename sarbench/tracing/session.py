"""A worker's session with a tracer in its process. The variant does not know of it."""

import ctypes
import os
from collections.abc import Callable
from functools import partial
from statistics import median
from time import perf_counter
from typing import Any

from sarbench.tracing import events
from sarbench.worker.driver import Launch, UnsupportedError
from sarbench.worker.sampling import sample
from sarbench.worker.session import Session

MOST_CALLS = 15
BUDGETS = 3  # for the traced calls, which have no other rounds to average over


def _load(path: str, mode: int) -> ctypes.CDLL:
    library = ctypes.CDLL(path, mode)
    library.sarbench_trace_start.restype = library.sarbench_trace_stop.restype = ctypes.c_char_p
    return library


class TracingSession(Session):
    def __init__(self, launch: Launch) -> None:
        # Before the framework, and for all to see, so that its OpenCL calls come here.
        opencl = _load(launch.tracers["opencl"], os.RTLD_GLOBAL)
        super().__init__(launch)
        self._tracer, self._library = "none", opencl
        if opencl.sarbench_trace_queues():
            self._tracer = "opencl"
        elif launch.device == "cuda":
            self._tracer, self._library = "cupti", _load(launch.tracers["cupti"], os.RTLD_LOCAL)

    def _record(self, call: Callable[[], float], count: int) -> list[partial[dict[str, Any]]]:
        """Make `count` calls with the tracer on. Returns what gives the timeline of each."""
        if complaint := self._library.sarbench_trace_start():
            raise UnsupportedError(f"it cannot be traced here: {complaint.decode()}")
        messages: list[events.Event] = []
        self._meter_into(messages)
        try:
            calls = [(call(), self._driver.started()) for _ in range(count)]
        finally:
            self._meter_into(None)
            text = self._library.sarbench_trace_stop().decode(errors="replace")
        seen, dropped = events.parse(text)
        recorded = seen + messages, dropped
        return [partial(events.timeline, *recorded, start, seconds=spent) for spent, start in calls]

    def _meter_into(self, messages: list[events.Event] | None) -> None:
        if self._ranks:
            self._ranks.world.events = messages

    def _moved(self) -> dict[str, int]:
        return {"message_bytes": self._ranks.moved()} if self._ranks else {}

    def link(self) -> dict[str, float]:
        return self._ranks.link()

    def trace(self, budget: float) -> dict[str, Any]:
        """Time the case as a round does, and then again with the tracer on."""
        untraced = sample(self._evict_and_call, budget)
        # The first traced call sets the tracer up, which only a long call does not notice.
        spare = int(len(untraced) > 1)
        wanted = max(int(BUDGETS * budget / median(untraced)), len(untraced) - 1)
        count = min(wanted, MOST_CALLS) | 1  # odd, so that the median is one of them
        calls = self._record(self._evict_and_call, spare + count)[spare:]
        typical = sorted(calls, key=lambda call: call.keywords["seconds"])[count // 2]
        seen = {"tracer": self._tracer, "untraced_seconds": median(untraced), "timeline": typical()}
        seen |= self._moved()
        if self._tracer == "none" and self._case.resident is None:
            seen["phases"] = {"transfer": median(sample(self._transfers, budget))}
        return seen

    def _transfers(self) -> float:
        """Where no tracer sees them, the uploads and the download are timed on their own."""
        driver, case = self._driver, self._case
        self._evict()
        with self._phase("upload"):
            resident = self._upload_inputs(case.host, case.plan)
        output, _ = driver.call(case.plan, resident)
        with self._phase("download"):
            driver.download(output)
        return self._phases["upload"] + self._phases["download"]

    def trace_cold(self) -> dict[str, Any]:
        first, second = self._record(self._call, 2)
        timelines = {"timeline": first(), "second": second()}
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
