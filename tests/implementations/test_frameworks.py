"""Every framework with a CPU device passes the conformance suite there, and all CUDA compiles."""

from functools import partial

import psutil
import pytest
from cuda_toolkit import needing_toolkit
from support import TOY_MANIFEST, started_on_cpu, toy

from sarbench.base.paths import STUDY
from sarbench.frameworks.discovery import discover, variants_on
from sarbench.frameworks.toolchain import build
from sarbench.records.status import Failure
from sarbench.runner.conformance import examine, try_one
from sarbench.runner.environment import Workspace
from sarbench.runner.supervisor import Worker
from sarbench.workloads.sar import PROBLEMS

FRAMEWORKS, WITH_BENCHMARKS = discover(), discover(STUDY / "benchmarks/bare")
# test_ranks.py runs the suite on those that are distributed.
ON_CPU = {
    label: variant
    for label, variant in variants_on(FRAMEWORKS, "cpu").items()
    if not variant.framework.manifest.distributed
}
CUDA = {k: v for k, v in variants_on(WITH_BENCHMARKS, "cuda").items() if v.source.suffix == ".cu"}
TURING = "sm_75"  # the oldest GPU that is supported
# These compile for seconds at a time, so `make test` gives them one trial of these problems.
BRIEF = dict.fromkeys(["jax/eager", "aspects/woven"], tuple(PROBLEMS))
BRIEF |= dict.fromkeys(["pyopencl/array", "pyopencl/raw"], ("multilook", "compress"))
BRIEF["torch/compiled"] = "multilook", "detect", "image"
LONG = {*BRIEF, "opencl/plain", "openmp/tuned", "torch/aot"}
# These compile anew for each shape, even in the long tests. `sarbench check` runs all their suite.
ONE_TRIAL_EACH = {"torch/compiled", "torch/aot"}
# These would compile all of `aspects/woven` again. test_aspects.py compares their results with its.
ONE_PROBLEM = {f"aspects/no_{aspect}" for aspect in ("granularity", "memory", "transfers")}
RIVALS = {"jax": "jaxlib"} | {name: name for name in ("torch", "numba", "warp", "quadrants")}
REBUILT_KERNELS_ARE_ERRORS = "error:Kernel '"  # PyOpenCL's RepeatedKernelRetrieval starts so


@pytest.fixture(autouse=True)
def strict_about_kernels(monkeypatch):
    monkeypatch.setenv("PYTHONWARNINGS", REBUILT_KERNELS_ARE_ERRORS)


def first_trials(worker, problems):
    for problem in problems:
        yield try_one(worker, problem, problem.simulated(*problem.layout(37, problem.intensity)))


def rivals_loaded(worker):
    """Those whose compiled code is in its process. Their import would be timed as its own."""
    pid = min(worker._process.pids, key=lambda each: psutil.Process(each).create_time())
    paths = " ".join(each.path for each in psutil.Process(pid).memory_maps())
    return {name for name, folder in RIVALS.items() if f"site-packages/{folder}/" in paths}


def assert_conforms(machine, variant, names, suite):
    with started_on_cpu(machine, variant) as worker:
        findings = list(suite(worker, [PROBLEMS[name] for name in names]))
        assert rivals_loaded(worker) <= set(variant.framework.manifest.requires)
    assert [f"{f.problem}, {f.trial}: {f.failure}" for f in findings if f.failure] == []
    assert {finding.problem for finding in findings} == set(names)


@pytest.mark.parametrize(
    "label", [pytest.param(label, marks=[pytest.mark.long] * (label in LONG)) for label in ON_CPU]
)
def test_conformance(machine, label):
    names = ["multilook"] if label in ONE_PROBLEM else PROBLEMS
    suite = first_trials if label in ONE_TRIAL_EACH else partial(examine, count=1)
    assert_conforms(machine, ON_CPU[label], names, suite)


@pytest.mark.parametrize("label", BRIEF)
def test_brief_conformance(machine, label):
    assert_conforms(machine, ON_CPU[label], BRIEF[label], first_trials)


@pytest.mark.long
def test_warps_graphs_replay_on_new_inputs_and_leave_old_outputs_intact(machine):
    # Warp records and replays launches on a CPU too, but not the FFT, which is SciPy's there.
    names = [name for name in PROBLEMS if name not in ("compress", "image")]
    assert_conforms(machine, variants_on(FRAMEWORKS, "cuda")["warp/graph"], names, first_trials)


@pytest.mark.parametrize("label", CUDA)
def test_cuda_compiles_and_is_unavailable_without_a_gpu(machine, label):
    variant, workspace = CUDA[label], Workspace.of_user()
    with needing_toolkit():
        assert build(variant, TURING, workspace.libraries).stat().st_size > 0
    if "cuda" not in machine.devices:
        absent = machine.devices["cpu"].model_copy(update={"kind": "cuda", "architecture": TURING})
        with Worker(variant, absent, workspace, 60) as worker, pytest.raises(Failure) as caught:
            worker.start()
        assert caught.value.status == "unavailable"
        assert "cannot start: RuntimeError" in caught.value.reason


def test_a_hidden_module_seems_not_to_be_installed(tmp_path, open_toy):
    runtime = """
        from importlib.util import find_spec
        def describe():
            return {"device": "CPU", "found": bool(find_spec("scipy"))}
    """
    for hides, found in ("[]", "True"), ('["scipy"]', "False"):
        manifest = f"hides = {hides}\n{TOY_MANIFEST}"
        worker = open_toy(toy(tmp_path / found, runtime=runtime, manifest=manifest))
        worker.start()
        assert worker.description["found"] == found


def test_rebuilding_a_kernel_at_each_call_is_an_error(tmp_path, working_pyopencl, open_toy):
    functions = """
        import pyopencl as cl
        from sarbench.contract import opencl_device
        context = cl.Context([opencl_device("cpu", cl.get_platforms())])
        program = cl.Program(context, "kernel void idle() {}").build()
        def calibrate(slc, gain):
            program.idle
            return honest_calibrate(slc, gain)
    """
    worker = open_toy(toy(tmp_path, functions=functions))
    failure = next(first_trials(worker, PROBLEMS.values())).failure
    assert failure.reason.startswith("RepeatedKernelRetrieval")
