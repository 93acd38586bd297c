"""ArrayFire and VexCL with work left outside the clock, on the GPU where there is one.

Users install these libraries themselves, so their absence is a skip even under SARBENCH_NO_SKIPS.
"""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from statistics import median

import numpy as np
import pytest

from sarbench import dataset
from sarbench.availability import assess
from sarbench.cases import Case, require_possible
from sarbench.conformance import CLOCK_BUDGET, try_one
from sarbench.discovery import discover
from sarbench.environment import Workspace
from sarbench.supervisor import Failure, Worker
from sarbench.workloads import PROBLEMS

CALIBRATE, ECHO = PROBLEMS["calibrate"], PROBLEMS["echo"]
ARRAYFIRE = ["arrayfire", "arrayfire_cpp"]
# The file, the text in it, and what the broken copy has instead.
FAULTS = {
    "arrayfire": ("runtime.py", "af.eval(output)", "pass"),
    "arrayfire_cpp": ("runtime.hpp", "output.eval();", ""),
    "vexcl": (
        "runtime.hpp",
        "context->finish();",
        "static auto other = vex::backend::duplicate_queue(context->queue(0)); other.finish();",
    ),
}
# The audit shows work that takes longer than the download of its result.
AUDITED_CALIBRATION_SIDE = 1024
AUDITED_ECHO = {"cpu": (128, 64), "cuda": (512, 4096)}  # side, scatterers
# A GPU evaluates an expression far faster than it downloads it, which leaves the hardware's floor.
# At this side, the floor is well above the time that Python takes to build the expression.
FLOORED_CALIBRATION_SIDE = 16384


def broken_copy(framework, parent):
    folder = shutil.copytree(framework.folder, parent / framework.name)
    file, sound, faulty = FAULTS[framework.name]
    source = (folder / file).read_text()
    assert source.count(sound) == 1
    (folder / file).write_text(source.replace(sound, faulty))
    return framework.model_copy(update={"folder": folder})


@pytest.fixture(scope="module")
def device(machine):
    return machine.devices.get("cuda") or machine.devices["cpu"]


@pytest.fixture(scope="module")
def pair(machine, device, tmp_path_factory):
    """Gives a framework's sound and broken workers. All start at once, as compiling is slow."""
    frameworks, copies = discover(), tmp_path_factory.mktemp("broken")
    obstacles = {name: assess(frameworks[name], device.kind, machine).obstacle for name in FAULTS}
    workers = {
        name: [
            Worker(framework.headline(device.kind), device, Workspace.of_user(), timeout=300)
            for framework in (frameworks[name], broken_copy(frameworks[name], copies))
        ]
        for name in FAULTS
        if not obstacles[name]
    }

    def start(worker):
        with suppress(Failure):  # the worker remembers it, and raises it again when it is used
            worker.start()

    def pair(name):
        if obstacles[name]:
            pytest.skip(obstacles[name])
        try:
            workers[name][0].start()
        except Failure as failure:
            pytest.skip(failure.reason)
        return workers[name]

    with ExitStack() as stack:
        everyone = [stack.enter_context(worker) for both in workers.values() for worker in both]
        with ThreadPoolExecutor() as pool:
            list(pool.map(start, everyone))
        yield pair


@pytest.fixture(scope="module")
def large_calibration(tmp_path_factory):
    """Stores the case at first use: one row repeated, and no reference, to be quick."""
    folder, side = tmp_path_factory.mktemp("large") / "case", FLOORED_CALIBRATION_SIDE
    row = CALIBRATE.simulated(((1, side), (side,)), {})
    trial = replace(row, inputs=(np.broadcast_to(row.inputs[0], (side, side)), row.inputs[1]))

    def stored():
        if not folder.exists():
            dataset.store(folder, CALIBRATE, trial, with_reference=False)
        return folder, Case.of(CALIBRATE, "simulated", trial)

    yield stored
    shutil.rmtree(folder.parent)


def failure_in_check(worker, problem, side, intensity):
    trial = problem.simulated(*problem.layout(side, intensity))
    return try_one(worker, problem, trial, clocked=True).failure


def failure_in_timing(worker, folder, case):
    """What a round does with a case that is too large to audit."""
    try:
        worker.request("load", folder=folder)
        require_possible(median(worker.request("time", budget=CLOCK_BUDGET)), case, worker.device)
    except Failure as failure:
        return failure
    finally:
        worker.unload()


def assert_refused(failure, complaint):
    assert failure is not None, "the broken copy was given a time"
    assert (failure.status, failure.refused) == ("wrong", True), failure.reason
    assert complaint in failure.reason


@pytest.mark.parametrize("name", ARRAYFIRE)
def test_leaving_out_the_evaluation_is_refused(pair, device, large_calibration, name):
    sound, broken = pair(name)
    audited = CALIBRATE, AUDITED_CALIBRATION_SIDE, CALIBRATE.intensity
    assert failure_in_check(sound, *audited) is None
    if device.kind == "cpu":
        assert_refused(failure_in_check(broken, *audited), "left for the download")
    else:
        assert failure_in_timing(sound, *large_calibration()) is None
        assert_refused(failure_in_timing(broken, *large_calibration()), "floor")


def test_waiting_on_the_wrong_queue_is_refused(pair, device):
    sound, broken = pair("vexcl")
    audited = ECHO, *AUDITED_ECHO[device.kind]
    assert failure_in_check(sound, *audited) is None
    assert_refused(failure_in_check(broken, *audited), "left for the download")
