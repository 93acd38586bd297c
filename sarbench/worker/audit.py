"""Catch a variant whose clocked call leaves work undone.

The work must be done somewhere, or the output would be wrong. If `wait` returns early, or only a
lazy graph was built, it is done during the download, which then takes far longer than that of an
array that was merely uploaded. If results are remembered, it is done when the inputs are new.

A GPU does light work in far less time than it takes to download the result, which hides that work.
So there `wait` is also tried on a write that is known to take long.
"""

import random
import resource
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from time import perf_counter
from typing import Any

import numpy as np

from sarbench.problem.decoy import scaled
from sarbench.worker import upload_audit
from sarbench.worker.driver import LONG_WRITE_SECONDS, Driver, Launch
from sarbench.worker.float_flags import INEXACT, raises

# A variant is refused only if every attempt accuses it, so noise cannot refuse an honest one.
ATTEMPTS = 7
INTERRUPTED_WEIGHT = 0.25  # of an attempt in which another program took the core
TIME_SLICE = 4e-3  # s for which Linux lets a thread run on a core that others want
SLACK = 200e-6  # s, on top of twice the time that is accounted for
# A rank that has just worked may be the one to lose its core, in every attempt, for a while.
SLACK_OF_RANKS = 50e-3
# Makes values new to a cache that is keyed by content, and leaves the work on them as it was.
NUDGE = 2.0**-20


class RefusedError(Exception):
    """The variant's times cannot be trusted, in this case or any other."""


def _download_seconds(driver: Driver, array: Any) -> float:
    """The copy is dropped, so that each download finds the host's allocator in the same state.

    One that reuses memory can be five times as fast as one that must fault in new pages.
    """
    start = perf_counter()
    driver.download(array)
    return perf_counter() - start


def _accusation(
    driver: Driver,
    plan: Any,
    inputs: Sequence[np.ndarray],
    used: Sequence[Any],
    result: np.ndarray,
    slack: float,
    factor: float,
) -> str | None:
    twin = driver.upload(result)
    output, claimed = driver.call(plan, used)
    fetch = _download_seconds(driver, output)
    del output
    control = _download_seconds(driver, twin)
    if fetch > 2 * control + claimed + slack:
        return (
            f"work is left for the download: the call and `wait` took {claimed * 1e3:.3g} ms, and "
            f"then the download took {fetch * 1e3:.3g} ms where {control * 1e3:.3g} ms suffice"
        )
    fresh = [driver.upload_input(scaled(a, factor), plan, n) for n, a in enumerate(inputs)]
    for array in fresh:
        driver.download(array)  # some drivers place a buffer only when it is first used
    _, anew = driver.call(plan, fresh)
    if anew > 4 * claimed + control + slack:
        return (
            f"results are remembered: a call took {claimed * 1e3:.3g} ms on inputs it had seen, "
            f"and {anew * 1e3:.3g} ms on new ones"
        )
    return None


def _arithmetic_in_download(
    driver: Driver, plan: Any, used: Sequence[Any], result: np.ndarray
) -> str | None:
    """On a CPU, where no driver stands between, this finds work that is too light to time."""
    output, twin = driver.call(plan, used)[0], driver.upload(result)
    if raises(INEXACT, driver.download, output) and not raises(INEXACT, driver.download, twin):
        return "work is left for the download, which does arithmetic on a call's output"
    return None


def _interruptions() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_nivcsw


def _fall_out_of_step() -> None:
    """Attempts of equal length can lose the core at the same point every time.

    It spins, because a sleep would start each attempt with a new slice, in step again.
    """
    deadline = perf_counter() + random.uniform(0, TIME_SLICE)
    while perf_counter() < deadline:
        pass


def _refuse_if_always(attempt: Callable[[], str | None], preamble: str = "") -> None:
    evidence = 0.0
    while evidence < ATTEMPTS:
        before = _interruptions()
        if (accusation := attempt()) is None:
            return
        evidence += 1 if _interruptions() == before else INTERRUPTED_WEIGHT
        _fall_out_of_step()
    raise RefusedError(f"{preamble}{accusation}")


def audit_upload(driver: Driver, launch: Launch, plan: Any, index: int, array: np.ndarray) -> None:
    """Raise RefusedError if uploading this input does more than copy and rearrange it."""
    upload = partial(driver.upload_input, plan=plan, index=index)
    signs = [upload_audit.arithmetic]
    if not launch.shares:  # ranks place an input otherwise than a control, with halos and copies
        signs += [upload_audit.extra_memory, upload_audit.extra_time]
    array = np.array(array)
    for sign in signs:
        attempt = partial(sign, upload, driver.upload, array)
        _refuse_if_always(attempt, f"work is done in the upload of input {index}: ")


def audit(
    driver: Driver, launch: Launch, plan: Any, inputs: Sequence[np.ndarray], used: Sequence[Any]
) -> None:
    """Raise RefusedError if the clock misses work. `used` is `inputs`, on the device."""
    result = np.array(driver.download(driver.call(plan, used)[0]))
    if result.size == 0:
        return
    slack = SLACK_OF_RANKS if len(launch.shares) > 1 else SLACK
    factors = (1 - NUDGE * attempt for attempt in count(1))
    _refuse_if_always(lambda: _accusation(driver, plan, inputs, used, result, slack, next(factors)))
    if launch.device == "cpu" and not launch.shares:
        _refuse_if_always(partial(_arithmetic_in_download, driver, plan, used, result))


def early_wait(driver: Driver, size_bytes: int) -> str | None:
    """An accusation, if `wait` returns before the device can have written `size_bytes`.

    Noise only adds time, so one quick attempt is proof.
    """
    if not size_bytes:
        return None
    scratch = driver.upload(np.zeros(size_bytes // 4, np.float32))
    for _ in range(ATTEMPTS):
        start = perf_counter()
        if not driver.overwrite(scratch):
            return None
        if (seconds := perf_counter() - start) < LONG_WRITE_SECONDS / 2:
            return (
                f"`wait` returns too soon: with `evict` it took {seconds * 1e3:.3g} ms to write "
                f"{size_bytes / 1e6:.0f} MB, which takes at least {LONG_WRITE_SECONDS * 1e3:g} ms"
            )
    return None
