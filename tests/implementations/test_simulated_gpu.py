"""Numba's and Triton's kernels, run by their simulators behind the real worker, with no GPU."""

import shutil
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from importlib.util import find_spec

import numpy as np
import pytest
from geometries import flight
from support import skip_unless_required

from sarbench.base.paths import STUDY
from sarbench.frameworks.discovery import discover
from sarbench.frameworks.framework import Variant
from sarbench.frameworks.solutions import solving
from sarbench.problem.catalogue import find_workloads
from sarbench.records.machine import Device
from sarbench.runner.conformance import try_one
from sarbench.runner.environment import Workspace
from sarbench.runner.supervisor import Worker
from sarbench.workloads.sar import PROBLEMS

STAND_INS = STUDY / "tests" / "simulated_gpu"
# For each framework: the module that needs a driver, and how to turn the simulator on.
SIMULATED = {
    "numba": ("gpu.py", "NUMBA_ENABLE_CUDASIM"),
    "triton": ("runtime.py", "TRITON_INTERPRET"),
}
SIMULATOR = Device(
    kind="cuda",
    name="simulator",
    architecture="sm_90",
    memory_bytes=1 << 30,
    cache_bytes=1 << 10,
    peak_flops=1e12,
    peak_bytes_per_second=1e6,
)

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


TUNED = ["numba/tuned", "triton/tuned"]
# Pixel and bin in metres, and slant range: each within the reach of the tuned kernels' polynomials.
SCENES = {
    "a coarse satellite grid": (0.699, 0.1, 7.7e5),
    "an aircraft's coarse grid": (1, 0.2, 1e4),
    "an aircraft at the quadratics' limit": (0.1, 0.04, 3400),
    "a drone at the quartics' limit": (0.1, 0.04, 66),
    "the most bins to a column": (1, 0.06, 1e4),
}


def simulated_worker(label, folder, solutions=None):
    name, variant = label.split("/")
    framework, (module, switch) = discover()[name], SIMULATED[name]
    if missing := [needed for needed in framework.manifest.requires if not find_spec(needed)]:
        skip_unless_required(f"the simulator needs {', '.join(missing)}")
    copy = shutil.copytree(framework.folder, folder / name)
    shutil.copy(STAND_INS / f"{name}_{module}", copy / module)
    shutil.copy(STAND_INS / "hardware_maths.py", copy)
    if name == "numba":
        with (copy / "kernels.py").open("a") as source:
            source.write(SMALL_BLOCKS)
    manifest = framework.manifest.model_copy(update={"environment": {switch: "1"}})
    framework = framework.model_copy(update={"folder": copy, "manifest": manifest})
    if solutions:
        framework = solving({name: framework}, solutions)[name]
    variant = Variant(framework=framework, name=variant, device="cuda")
    return Worker(variant, SIMULATOR, Workspace(folder), timeout=120)


@pytest.fixture(scope="module")
def passes(tmp_path_factory):
    """Asserts that a variant passes a trial, and returns its signal-to-error ratio."""

    @cache
    def worker(label):
        return workers.enter_context(simulated_worker(label, tmp_path_factory.mktemp("simulated")))

    def passes(label, name, trial):
        finding = try_one(worker(label), PROBLEMS[name], trial)
        assert finding.failure is None, f"{trial.name}: {finding.failure}\n{finding.failure.log}"
        return finding.ser_db

    with ExitStack() as workers:
        yield passes


def tiny(name):
    problem, (shapes, parameters) = PROBLEMS[name], TINY[name]
    own_shapes, own_parameters = problem.layout(8, 3)
    return problem.simulated(shapes or own_shapes, own_parameters | parameters)


@pytest.mark.parametrize("name", TINY)
@pytest.mark.parametrize("label", ["numba/kernels", "triton/kernels"])
def test_kernels_match_the_reference(passes, label, name):
    passes(label, name, tiny(name))


@pytest.mark.parametrize("shape", [(5, 7), (3, 1)])
@pytest.mark.parametrize("label", ["numba/kernels", "triton/kernels"])
def test_despeckle_leaves_out_no_data(passes, label, shape):
    trial = PROBLEMS["despeckle"].simulated((shape,), {"iterations": 2})
    trial.inputs[0].flat[1::4] = 0
    passes(label, "despeckle", trial)


@pytest.mark.parametrize("name", ["calibrate", "image"])
def test_kernels_take_host_arrays(passes, name):
    passes("numba/implicit", name, tiny(name))


@pytest.mark.parametrize("name", ["coherence", "despeckle", "detect"])
def test_a_replay_reads_the_new_inputs_and_leaves_earlier_outputs_alone(passes, name):
    passes("triton/graph", name, tiny(name))


@pytest.mark.long
@pytest.mark.parametrize("window", [(3, 5), (21, 11), (33, 3)])
@pytest.mark.parametrize("label", TUNED)
def test_tuned_coherence_has_no_seams(passes, label, window):
    shape = (17, 123) if max(window) < 32 else (3, 5)
    trial = PROBLEMS["coherence"].simulated((shape, shape), {"window": window})
    trial.inputs[1][:, :30] = 0
    passes(label, "coherence", trial)


@pytest.mark.long
@pytest.mark.parametrize("label", TUNED)
def test_tuned_coherence_of_identical_images_is_at_most_1_at_any_amplitude(passes, label):
    trial = PROBLEMS["coherence"].simulated(((3, 4), (3, 4)), {"window": (3, 5)})
    image = np.hstack([trial.inputs[0] * np.float32(scale) for scale in (1e-9, 0, 1, 0, 1e9)])
    passes(label, "coherence", replace(trial, inputs=(image, image)))


@pytest.mark.long
@pytest.mark.parametrize(("samples", "scatterers"), [(131, 7), (4099, 2)])
@pytest.mark.parametrize("label", TUNED)
def test_tuned_echo_with_one_sample_to_a_thread_and_with_four(passes, label, samples, scatterers):
    shapes = (samples, 3), (scatterers, 3), (scatterers,)
    passes(label, "echo", PROBLEMS["echo"].simulated(shapes, {}))


@pytest.mark.long
@pytest.mark.parametrize("scene", SCENES)
@pytest.mark.parametrize("label", TUNED)
def test_tuned_backproject_holds_in_every_scene(passes, label, scene):
    spacing, dr, slant_range = SCENES[scene]
    rng = np.random.default_rng(0)
    trial = flight(rng, scene, (64, 32), 2, spacing, dr, 9.6e9, slant_range)
    assert passes(label, "backproject", trial) > 85


@pytest.mark.long
@pytest.mark.parametrize("label", TUNED)
def test_tuned_backproject_shares_out_pulses_and_meets_the_ends_of_a_profile(passes, label):
    rng = np.random.default_rng(0)
    passes(label, "backproject", flight(rng, "ends", (9, 37), 9, 0.1, 0.04, 9.6e9, 1e4, swath=0.5))


@pytest.mark.long
def test_numbas_kernels_for_the_dwarfs_match_the_references(tmp_path, monkeypatch):
    catalogue, own = find_workloads(), tmp_path / "dwarfs/solutions/numba"
    shutil.copytree(STUDY / "workloads/dwarfs/solutions/numba", own)
    with (own / "kernels.py").open("a") as source:
        source.write(f"{SMALL_BLOCKS}\nBRANCH_CHIPS, BRANCHES = 1, 2\n")
    # The simulator's arrays cannot enter compiled code, so the shared functions run as Python.
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    with (own / "items.py").open("a") as source:
        source.write("_count_bits = int.bit_count\n")
    intensities = {"beamform": 2, "verify": 7, "decode": 7, "codes": 27, "flood": 4}
    with simulated_worker("numba/kernels", tmp_path, own.parent) as worker:
        for problem in catalogue.chosen(["dwarfs"]):
            layout = problem.layout(11, intensities.get(problem.name, 2))
            failure = try_one(worker, problem, problem.simulated(*layout)).failure
            assert failure is None, f"{problem.name}: {failure}\n{failure.log}"
