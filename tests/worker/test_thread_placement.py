"""Where the threads of a call on the CPU may run."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from sarbench.worker import thread_placement
from sarbench.worker.thread_placement import ThreadsApart

CORES = os.sched_getaffinity(0)
own_cores = partial(os.sched_getaffinity, 0)
pytestmark = pytest.mark.skipif(len(CORES) < 2, reason="threads cannot be kept apart on one core")


def work():
    end = time.thread_time() + 0.01
    while time.thread_time() < end:
        pass


@pytest.fixture
def helper(monkeypatch):
    """A pool of one thread, which last ran on the caller's core."""
    monkeypatch.setattr(thread_placement, "_last_core", lambda _: min(CORES))
    with ThreadPoolExecutor(1) as pool:
        yield pool


@pytest.mark.parametrize(("seconds", "is_pinned"), [(1e-3, True), (1, False)])
def test_a_short_calls_helper_gets_another_core_during_the_call(helper, seconds, is_pinned):
    seen = []

    def call():
        work()
        helper.submit(work).result()
        seen.append((own_cores(), helper.submit(own_cores).result()))
        return seconds

    apart = ThreadsApart(call)
    assert [apart(), apart()] == [seconds] * 2
    assert seen == [(CORES, CORES), (CORES, {sorted(CORES)[1]} if is_pinned else CORES)]
    assert helper.submit(own_cores).result() == CORES


def test_no_thread_stays_pinned_after_a_call_that_starts_one_and_fails(helper):
    done = threading.Event()
    late = threading.Thread(target=done.wait)

    def call():
        work()
        helper.submit(work).result()
        if helper.submit(own_cores).result() == CORES:
            return 1e-3
        helper.submit(late.start).result()
        raise MemoryError

    apart = ThreadsApart(call)
    try:
        with pytest.raises(MemoryError):
            apart(), apart()
        assert os.sched_getaffinity(late.native_id) == helper.submit(own_cores).result() == CORES
    finally:
        done.set()


def test_a_threads_last_core_is_read():
    def core_when_pinned(core):
        os.sched_setaffinity(0, {core})
        return thread_placement._last_core(threading.get_native_id())

    with ThreadPoolExecutor(1) as pool:
        assert list(pool.map(core_when_pinned, CORES)) == list(CORES)
