"""Noise does not refuse an honest variant, on a host whose scheduler is scripted."""

import random

import pytest

from sarbench.worker import audit


@pytest.mark.parametrize("seed", range(5))
def test_attempts_as_long_as_a_time_slice_are_not_all_interrupted_alike(monkeypatch, seed):
    now, accused = [0.1 * audit.TIME_SLICE], []

    def clock():
        now[0] += 1e-5
        return now[0]

    def attempt():
        accused.append(now[0] / audit.TIME_SLICE % 1 < 0.25)
        now[0] += audit.TIME_SLICE
        return "it lost its core" if accused[-1] else None

    monkeypatch.setattr(audit, "perf_counter", clock)
    monkeypatch.setattr(audit, "random", random.Random(seed))
    audit._refuse_if_always(attempt)
    assert accused[0] and not accused[-1]


@pytest.mark.parametrize(("switches", "attempts"), [(0, 7), (1, 28)])
def test_attempts_that_lost_their_core_count_for_less(monkeypatch, switches, attempts):
    made = []
    monkeypatch.setattr(audit, "_interruptions", lambda: switches * len(made))
    with pytest.raises(audit.RefusedError, match="too slow"):
        audit._refuse_if_always(lambda: made.append(None) or "too slow")
    assert len(made) == attempts
