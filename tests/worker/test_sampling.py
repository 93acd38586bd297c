"""Warming up, stopping, and the gate, on a host whose speed is scripted."""

import os
import threading
from itertools import chain, count, repeat

import numpy as np
import pytest

from sarbench.jobs.quiet_host import LEAST_VISIT
from sarbench.records.canaries import quiet_samples, quiet_speeds, study_speeds
from sarbench.worker import gate as gates
from sarbench.worker.gate import INTERPRETER, OPEN, Gate
from sarbench.worker.sampling import LEAST_FROM_HOST, sample

QUIET = {INTERPRETER: 100.0}


def samples_of(calls, budget, clock, **options):
    sampled = sample(iter(calls).__next__, budget, Gate(OPEN, False), clock=clock, **options)
    return sampled["series"]["samples"]


def test_compiling_and_warming_up_are_not_samples():
    assert samples_of([1.0, 0.4, 0.2, 0.1, *[0.1] * 1000], 1, lambda: 0) == [0.1] * 8


@pytest.mark.parametrize(
    ("calls", "samples"), [([6.2, 6], [6]), ([60, 6, 0.1, 0.1], [6, 0.1, 0.1]), ([2] * 4, [2] * 3)]
)
def test_one_sample_will_do_only_for_a_call_that_is_long_twice(calls, samples):
    assert samples_of(calls, 1, count(0, 2).__next__) == samples


def test_a_call_from_the_host_gets_ten_samples_however_long_it_is():
    assert len(samples_of(repeat(6), 1, count(0, 2).__next__, least=LEAST_FROM_HOST)) == 10


def test_noisy_calls_are_sampled_until_the_budget_is_spent():
    calls = np.random.default_rng(0).uniform(1, 1.1, 1000)
    assert 10 <= len(samples_of(calls, 12, count().__next__)) <= 15


class Host:
    """Each core is slow, by a factor of two, while `is_slow(core, now)`."""

    def __init__(self, monkeypatch, is_slow):
        self.now, self.core, self.is_slow = 0.0, 0, is_slow
        monkeypatch.setattr(gates, "_interpret", lambda n=1: n * 1e6 * self.spend(100e-6 / n))
        monkeypatch.setattr(gates, "perf_counter", lambda: self.now)
        monkeypatch.setattr(gates, "move_to_another_core", self.move)

    def move(self, preferred=()):
        self.core += 1
        self.now += 70e-6

    def spend(self, seconds):
        seconds *= 2 if self.is_slow(self.core, self.now) else 1
        self.now += seconds
        return seconds

    def sampled(self, durations, patience=0.1, on_cpu=False):
        gate = Gate({"quiet": QUIET, "margin": 0.15, "patience": patience}, False, on_cpu)
        sampled = sample(lambda: self.spend(next(durations)), 0.01, gate, clock=lambda: self.now)
        series = sampled["series"]
        return series, quiet_samples(series["samples"], series["canaries"], QUIET, 0.15), sampled


def test_samples_in_a_slow_spell_are_stored_and_not_kept(monkeypatch):
    host = Host(monkeypatch, lambda core, now: now % 0.01 > 0.004)
    series, kept, sampled = host.sampled(repeat(1e-3))
    assert set(kept) == {1e-3} and len(kept) >= series["least"]
    assert len(series["samples"]) == len(series["canaries"][INTERPRETER]) > len(kept)
    assert sampled["waited"] > 0


def test_it_moves_to_a_quiet_core_and_stays_there(monkeypatch):
    host = Host(monkeypatch, lambda core, now: core < 5 and now > 0.003)
    series, kept, _ = host.sampled(repeat(1e-3))
    assert host.core == 5 and set(kept) == {1e-3} and len(kept) >= series["least"]


def test_a_rejected_sample_that_was_needed_anyway_leaves_patience_to_replace_it(monkeypatch):
    host = Host(monkeypatch, lambda core, now: 0.05 < now < 0.061)  # as the second sample ends
    series, kept, sampled = host.sampled(repeat(0.02), patience=0.01)
    assert len(series["samples"]) == 4 and len(kept) == 3 and sampled["waited"] < 0.01


def test_with_no_quiet_core_it_gives_up_in_time_with_samples_but_none_kept(monkeypatch):
    host = Host(monkeypatch, lambda core, now: True)
    series, kept, _ = host.sampled(repeat(1e-3), patience=0.05)
    assert kept == [] and series["samples"] == [2e-3] * 3 and host.now < 0.07


@pytest.mark.parametrize(
    ("has_threads", "in_a_spell", "is_kept"),
    [(True, False, True), (False, False, False), (True, True, False)],
)
def test_a_call_is_not_rejected_for_the_load_of_its_own_threads(
    has_threads, in_a_spell, is_kept, monkeypatch
):
    ends = [-1.0]
    host = Host(monkeypatch, lambda core, now: in_a_spell or 0 < now + 1e-6 - ends[-1] < 5e-4)
    monkeypatch.setattr(gates, "_seconds_of_other_threads", lambda: has_threads * len(ends))

    def calls():
        while True:
            host.now += 1e-3
            ends.append(host.now)
            yield 1e-9

    series, kept, _ = host.sampled(calls(), on_cpu=True)
    assert kept == (series["samples"] if is_kept else [])


@pytest.mark.parametrize(("quiet_core", "reading"), [(4, 100), (None, 200)])
def test_any_core_is_tried_for_a_limited_time(quiet_core, reading, monkeypatch):
    host = Host(monkeypatch, lambda core, now: core != quiet_core)
    gate = Gate({"quiet": QUIET, "margin": 0.15, "patience": 0}, copies=False)
    assert gate.read_any_core(0.01) == {INTERPRETER: reading} and host.now < 0.011


def test_a_rare_quiet_core_is_found_within_the_least_patience(monkeypatch):
    host = Host(monkeypatch, lambda core, now: core != 60)
    series, kept, _ = host.sampled(repeat(2e-4), patience=LEAST_VISIT)
    assert kept == series["samples"] and host.core == 60


def test_a_call_is_warmed_again_on_the_core_that_the_first_search_finds(monkeypatch):
    host = Host(monkeypatch, lambda core, now: core == 0)
    durations = chain(
        [2e-4, 4e-4, 3e-4], repeat(2e-4)
    )  # the second is as long as the first, slowed
    assert set(host.sampled(durations)[1]) == {2e-4}


def test_a_slow_sample_on_a_quiet_host_is_kept(monkeypatch):
    durations = iter([1e-3, 1e-3, 1e-3, 5e-3, *[1e-3] * 100])
    series, kept, _ = Host(monkeypatch, lambda core, now: False).sampled(durations)
    assert 5e-3 in kept and kept == series["samples"]


def test_the_quiet_speed_is_that_of_the_quietest_job_and_not_of_a_fluke():
    in_a_spell = quiet_speeds({"a": [200.0] * 100})
    mixed = quiet_speeds({"a": [1.0, *[100.0] * 30, *[200.0] * 69], "seldom": [5.0]})
    assert study_speeds([in_a_spell, mixed]) == {"a": 100}


def test_a_survey_finds_the_quiet_speed_where_few_cores_have_it(monkeypatch):
    Host(monkeypatch, lambda core, now: core % 20 != 7)
    monkeypatch.setitem(gates.CANARIES, INTERPRETER, gates._interpret)
    assert gates.survey(90)[INTERPRETER] == 100


def test_a_search_tries_the_awake_cores_first_and_then_the_others_too(monkeypatch):
    visited = []
    Host(monkeypatch, lambda core, now: core < 200)
    move = gates.move_to_another_core
    monkeypatch.setattr(gates, "move_to_another_core", lambda awake: move(visited.append(awake)))
    gate = Gate({"quiet": QUIET, "margin": 0.15, "patience": 0, "awake": [3]}, copies=False)
    assert gate.find_quiet_core(1)
    assert visited == [[3]] * gates.MOVES_AMONG_AWAKE + [[3], ()] * 92


def test_a_move_keeps_to_the_preferred_cores_that_it_may_use(monkeypatch):
    moves, awake = [], max(os.sched_getaffinity(0))
    monkeypatch.setattr(os, "sched_setaffinity", lambda _, cores: moves.append(cores))
    for _ in range(20):
        gates.move_to_another_core([awake, 10**4])
    assert moves[::2] == [{awake}] * 20


def test_warm_calls_are_pinned_to_an_awake_core_and_no_thread_stays_pinned():
    allowed, seen, threads, ended = os.sched_getaffinity(0), [], [], threading.Event()

    def call():
        seen.append(os.sched_getaffinity(0))
        threads.append(threading.Thread(target=ended.wait, daemon=True))
        threads[-1].start()
        return 1e-4

    sample(call, 1, Gate(OPEN | {"awake": [max(allowed)]}, copies=False))
    afterwards = [os.sched_getaffinity(thread.native_id) for thread in threads]
    ended.set()
    assert seen[0] == allowed and all(cores == {max(allowed)} for cores in seen[1:])
    assert all(cores == allowed for cores in [os.sched_getaffinity(0), *afterwards])


def test_moving_leaves_the_thread_free_to_use_every_core():
    allowed = os.sched_getaffinity(0)
    assert set(gates.survey(40)) == set(gates.CANARIES)
    assert os.sched_getaffinity(0) == allowed
