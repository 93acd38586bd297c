"""On a GPU, a call from the host finds its inputs in memory, and not in the CPU's caches."""

from dataclasses import replace

import numpy as np
import pytest

from sarbench.frameworks.discovery import discover
from sarbench.problem import dataset
from sarbench.runner import environment
from sarbench.runner.environment import Workspace, launch
from sarbench.worker.sampling import LEAST_FROM_HOST
from sarbench.worker.session import Session
from sarbench.workloads.sar import PROBLEMS


@pytest.mark.parametrize("from_host", [True, False])
def test_each_input_is_flushed_before_each_call_and_keeps_its_values(tmp_path, machine, from_host):
    problem, cpu, workspace = PROBLEMS["calibrate"], machine.devices["cpu"], Workspace(tmp_path)
    trial = problem.simulated(*problem.layout(33, 1))
    dataset.store(tmp_path / "case", problem, trial)
    start = launch(discover()["numpy"].headline("cpu"), cpu, workspace)
    assert start.flusher is None
    flusher = environment._flusher(cpu.model_copy(update={"kind": "opencl"}), workspace)
    session, flushed = Session(replace(start, flusher=flusher, eviction_bytes=64)), []
    flush = session._flush
    session._flush = lambda address, size: (flushed.append(size), flush(address, size))
    session.load(tmp_path / "case", from_host)
    session.time(budget=0)
    session.verify()
    assert all(map(np.array_equal, session._case.host, trial.inputs))
    assert session._case.calls >= LEAST_FROM_HOST * from_host
    assert flushed == [array.nbytes for array in trial.inputs] * session._case.calls * from_host
