"""Tell when the host runs at its quiet speed, and move to a core that does. See docs/method.md.

A core of a shared host switches between full speed and about half, several times a second. That
slows Python's dispatch far more than a native launch, so no ratio cancels it. On a busy host, most
virtual cores that have just woken are slow, so a search must try dozens of times, and cheaply.
"""

import math
import os
import random
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from time import perf_counter, process_time, thread_time
from typing import NotRequired, TypedDict

import numpy as np

from sarbench.records.canaries import COPY, SAME_STATE, Speeds, is_quiet, quiet_speeds
from sarbench.worker.thread_placement import affinity_restored

# Another build of Python has another speed.
INTERPRETER = f"python-{zlib.crc32(sys.version.encode()):08x}"
# Each canary takes about 0.1 ms in all. It is the quickest of a few runs, since the first finds
# the caches cold, and an interrupt may fall into any.
RUNS = 3
SQUARES = 800
COPY_BYTES, COPIES = 256 << 10, 4  # two such arrays fit in a core's own cache
TRIES_ON_A_CORE = 3
MOVES_AMONG_AWAKE = 16  # after which, since those may all be slow, every other move is to any core
# A core is left at once if this fraction of a canary shows it to be this many times too slow.
GLANCE, CLEARLY_SLOW = 4, 1.3
THREADS_RAN = 20e-6  # s of CPU time, which is well above the two clocks' disagreement
# Seconds for which any core may be tried, at each end of a sample that one core cannot speak for.
AROUND_THREADS, AROUND_A_START = 5e-3, 0.05
AROUND_A_READING = 1e-3  # the same, for each reading of a survey


def _microseconds(work: Callable[[], object]) -> float:
    marks = [perf_counter()]
    for _ in range(RUNS):
        work()
        marks.append(perf_counter())
    return 1e6 * min(end - start for start, end in pairwise(marks))


def _interpret(fraction: int = 1) -> float:
    squares = range(0, SQUARES, fraction)
    return fraction * _microseconds(lambda: sum(i * i for i in squares))


@cache
def _buffers() -> tuple[np.ndarray, np.ndarray]:
    source, target = np.ones((2, COPY_BYTES), np.uint8)
    return source, target


def _copy() -> float:
    source, target = _buffers()

    def copy() -> None:
        for _ in range(COPIES):
            np.copyto(target, source)

    return _microseconds(copy)


CANARIES: dict[str, Callable[[], float]] = {INTERPRETER: _interpret, COPY: _copy}


def _pin_to_one_of(allowed: set[int], preferred: Iterable[int]) -> None:
    os.sched_setaffinity(0, {random.choice(sorted(allowed.intersection(preferred) or allowed))})


def move_to_another_core(preferred: Iterable[int] = ()) -> None:
    """The thread is not left pinned, because threads that it starts would inherit that."""
    allowed = os.sched_getaffinity(0)
    _pin_to_one_of(allowed, preferred)
    os.sched_setaffinity(0, allowed)


class GateSettings(TypedDict):
    """What a job tells a worker before each measurement."""

    quiet: Speeds
    margin: float
    patience: float
    """The seconds that may go on waiting for a quiet core, and on replacing rejected samples."""
    awake: NotRequired[list[int]]
    """The cores that are being kept from sleeping, which a search tries first."""


OPEN: GateSettings = {"quiet": {}, "margin": 0, "patience": 0}  # lets every sample pass


def _seconds_of_other_threads() -> float:
    return process_time() - thread_time()


class Gate:
    """It reads only its canaries, so it cannot favour short samples over long ones."""

    def __init__(self, settings: GateSettings, copies: bool, on_cpu: bool = False) -> None:
        self._settings, self._on_cpu = settings, on_cpu
        self._canaries = CANARIES if copies else {INTERPRETER: _interpret}
        self._other_threads = _seconds_of_other_threads()
        self._pinned_within: set[int] = set()
        self.patience = settings["patience"]

    @contextmanager
    def on_awake_cores(self) -> Iterator[bool]:
        """Pin this thread to a core that is kept awake, if there is any, and yield whether it is.

        Otherwise Linux moves the thread to a sleeping core within about 30 ms.
        """
        allowed = os.sched_getaffinity(0)
        if allowed.isdisjoint(self._settings.get("awake", ())):
            yield False
            return
        with affinity_restored():
            self._pinned_within = allowed
            self._move()
            yield True
        self._pinned_within = set()

    def _move(self, earlier_moves: int = 0) -> None:
        anywhere = earlier_moves >= MOVES_AMONG_AWAKE and earlier_moves % 2
        preferred = () if anywhere else self._settings.get("awake", ())
        if self._pinned_within:
            _pin_to_one_of(self._pinned_within, preferred)
        else:
            move_to_another_core(preferred)

    def _read_here(self) -> dict[str, float]:
        return {name: round(canary(), 1) for name, canary in self._canaries.items()}

    def read(self) -> dict[str, float]:
        """Each canary's microseconds, now.

        One core says little of a call that uses several, and the call's own threads may slow it.
        So once they have run, any quiet core will do, and only a slow spell of the host fails.
        """
        if self._on_cpu:
            earlier, self._other_threads = self._other_threads, _seconds_of_other_threads()
            if self._other_threads - earlier > THREADS_RAN:
                return self.read_any_core(AROUND_THREADS)
        return self._read_here()

    def passes(self, *readings: Speeds) -> bool:
        quiet, margin = self._settings["quiet"], self._settings["margin"]
        return all(is_quiet(*pair, quiet, margin) for each in readings for pair in each.items())

    def _is_clearly_slow(self) -> bool:
        quiet = self._settings["quiet"].get(INTERPRETER, math.inf)
        return _interpret(GLANCE) > max(CLEARLY_SLOW, 1 + self._settings["margin"]) * quiet

    def _search(self, seconds: float) -> tuple[dict[str, float], bool]:
        deadline, tries, moves = perf_counter() + seconds, 0, 0
        while not self.passes(reading := self._read_here()) and perf_counter() < deadline:
            tries += 1
            while (
                tries >= TRIES_ON_A_CORE or self._is_clearly_slow()
            ) and perf_counter() < deadline:
                self._move(moves)
                tries, moves = 0, moves + 1
        return reading, moves > 0

    def read_any_core(self, seconds: float) -> dict[str, float]:
        """The first reading that passes, on any core, or else the last within this time."""
        return self._search(seconds)[0]

    def find_quiet_core(self, seconds: float) -> bool:
        """Read the canaries until they pass, for this long at most. Returns whether it moved."""
        return self._search(seconds)[1]


def survey(readings: int) -> dict[str, float]:
    """An estimate of each canary's quiet speed, from this many readings on the quickest cores."""
    glances = []
    for _ in range(readings):
        move_to_another_core()
        glances.append(_interpret(GLANCE))
    quickest = {INTERPRETER: min(glances)}
    gate = Gate({"quiet": quickest, "margin": SAME_STATE - 1, "patience": 0}, copies=True)
    seen = [gate.read_any_core(AROUND_A_READING) for _ in range(readings)]
    return quiet_speeds({name: [reading[name] for reading in seen] for name in CANARIES})
