"""Keep the threads of a short call on the CPU on different cores, in any framework.

In a virtual machine, Linux may wake a thread on a busy core though another is idle. Two threads can
then share a core through hundreds of calls, which take twice as long. No canary sees that.
"""

import math
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

TASKS = Path("/proc/self/task")
CORE_FIELD = 36  # of a thread's `stat`, counted from the first after its name; see proc_pid_stat(5)
BUSY_SHARE = 0.1  # of the busiest thread's time
SHORT_CALL = 0.02  # s; in a longer one the scheduler spreads the threads, and avoids other load
ENDED = OSError  # what any question about a thread may raise


def _threads() -> set[int]:
    return {int(path.name) for path in TASKS.iterdir()}


def _cpu_seconds() -> Iterator[tuple[int, float]]:
    for thread in _threads():
        with suppress(ENDED):
            # This is Linux's number for the thread's clock. Python gives only its own threads'.
            yield thread, time.clock_gettime(~thread << 3 | 6)


def _last_core(thread: int) -> int:
    return int((TASKS / f"{thread}/stat").read_bytes().rpartition(b")")[2].split()[CORE_FIELD])


def _release(former: dict[int, set[int]], existing: set[int]) -> None:
    """A thread that a pinned one has started would otherwise keep that one core for ever."""
    allowed = former.get(threading.get_native_id()) or os.sched_getaffinity(0)
    for thread, cores in (former | dict.fromkeys(_threads() - existing, allowed)).items():
        with suppress(ENDED):
            os.sched_setaffinity(thread, cores)


@contextmanager
def _pinned_apart(cores: dict[int, int], existing: set[int]) -> Iterator[None]:
    """Each thread stays on the core that it has, unless another has that too and one is free.

    The caller is not pinned, since a framework may count its cores from that thread.
    """
    caller = threading.get_native_id()
    taken, former = {cores[caller]} if caller in cores else set(), {}
    for thread in cores.keys() - {caller}:
        with suppress(ENDED):
            allowed = os.sched_getaffinity(thread)
            free = allowed - taken
            if choices := (free & {cores[thread]}) or (free - {*cores.values()}):
                taken.add(core := min(choices))
                former[thread] = allowed
                os.sched_setaffinity(thread, {core})
    try:
        yield
    finally:
        if former:
            _release(former, existing)


@contextmanager
def affinity_restored() -> Iterator[None]:
    """Inside it, the calling thread may pin itself."""
    former, existing = {threading.get_native_id(): os.sched_getaffinity(0)}, _threads()
    try:
        yield
    finally:
        _release(former, existing)


class ThreadsApart:
    """A call that returns its seconds. While it is short, its busy threads have a core each."""

    def __init__(self, call: Callable[[], float]) -> None:
        self._call, self._latest = call, math.inf
        self._seconds: dict[int, float] = {}

    def _busy(self) -> dict[int, int]:
        """The threads that have run most since the last call, at most one a core, and where."""
        earlier, self._seconds = self._seconds, dict(_cpu_seconds())
        ran = {thread: now - earlier.get(thread, 0) for thread, now in self._seconds.items()}
        busiest = sorted(ran, key=ran.__getitem__, reverse=True)[: len(os.sched_getaffinity(0))]
        cores = {}
        for thread in busiest:
            if ran[thread] > BUSY_SHARE * ran[busiest[0]]:
                with suppress(ENDED):
                    cores[thread] = _last_core(thread)
        return cores

    def __call__(self) -> float:
        busy = self._busy()
        with _pinned_apart(busy if self._latest < SHORT_CALL else {}, set(self._seconds)):
            self._latest = self._call()
        return self._latest
