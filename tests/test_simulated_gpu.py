"""Numba's CUDA kernels, run by its simulator behind the real worker, so that no GPU is needed."""

import shutil

import pytest

from sarbench.conformance import try_one
from sarbench.discovery import discover
from sarbench.environment import Workspace
from sarbench.frameworks import Variant
from sarbench.machine import Device
from sarbench.supervisor import Worker
from sarbench.workloads import PROBLEMS

pytest.importorskip("numba", reason="the CUDA simulator is part of Numba: pip install numba")

SIMULATOR = Device(
    kind="cuda",
    name="simulator",
    architecture="sm_90",
    memory_bytes=1 << 30,
    cache_bytes=1 << 10,
    peak_flops=1e12,
    peak_bytes_per_second=1e6,
)

# Stands in for gpu.py: the simulator has no driver, and so no memory pool and no cuFFT.
WITHOUT_A_DRIVER = """
import time

import numpy as np
from numba import cuda

def open_device(): ...
def release(): ...

def evict(scratch):
    time.sleep(0.001)  # as long as a device of this bandwidth would take
    return scratch

def describe():
    return {"device": "simulator"}

def plan_inverse_fft(rows, length):
    def transform(spectrum):
        spectrum[:] = np.fft.ifft(cuda.to_device(spectrum).copy_to_host(), norm="forward")
    return transform
"""

# Every CUDA thread is a Python thread, and a barrier among 1,024 of them takes seconds. Small
# blocks also make a tiny image span many, as the sums and the scan need in order to be tested.
SMALL_BLOCKS = "BLOCK, SUM_BLOCKS, LIST_BLOCK, TILE = 4, 5, 4, (4, 2)\n"

# Shapes and parameters that replace those of each problem's own layout at a side of 8.
TINY = {
    "calibrate": (((5, 7), (7,)), {}),
    "multilook": (((7, 13),), {"looks": (2, 3)}),
    "coherence": (((7, 13), (7, 13)), {"window": (3, 11)}),
    "despeckle": (((5, 7),), {"iterations": 2}),
    "detect": (((5, 7),), {"guard": 1, "training": 2, "factor": 1.5}),
    "compress": (((3, 5),), {"bins": 21}),
    "echo": (((11, 3), (3, 3), (3,)), {}),
    "backproject": (((3, 17), (3, 3), (3,)), {"shape": (5, 9)}),
    "image": (None, {"shape": (5, 9)}),
}


def simulated_worker(name, folder):
    numba = discover()["numba"]
    copy = shutil.copytree(numba.folder, folder / "numba")
    (copy / "gpu.py").write_text(WITHOUT_A_DRIVER)
    with (copy / "kernels.py").open("a") as source:
        source.write(SMALL_BLOCKS)
    manifest = numba.manifest.model_copy(update={"environment": {"NUMBA_ENABLE_CUDASIM": "1"}})
    framework = numba.model_copy(update={"folder": copy, "manifest": manifest})
    variant = Variant(framework=framework, name=name, device="cuda")
    return Worker(variant, SIMULATOR, Workspace(folder), timeout=120)


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    with simulated_worker("kernels", tmp_path_factory.mktemp("kernels")) as worker:
        yield worker


def assert_passes(worker, name):
    problem, (shapes, parameters) = PROBLEMS[name], TINY[name]
    own_shapes, own_parameters = problem.layout(8, 3)
    trial = problem.simulated(shapes or own_shapes, own_parameters | parameters)
    failure = try_one(worker, problem, trial).failure
    assert failure is None, f"{failure}\n{failure.log}"


@pytest.mark.parametrize("name", TINY)
def test_kernels_match_the_reference(kernels, name):
    assert_passes(kernels, name)


@pytest.mark.parametrize("name", ["calibrate", "image"])
def test_kernels_take_host_arrays(tmp_path, name):
    with simulated_worker("implicit", tmp_path) as worker:
        assert_passes(worker, name)
