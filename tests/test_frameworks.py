"""Every framework with a CPU device passes the conformance suite there, and all CUDA compiles."""

from functools import partial
from pathlib import Path

import pytest
from support import skip_unless_required, toy

from sarbench.availability import assess
from sarbench.conformance import examine, try_one
from sarbench.discovery import discover, variants_on
from sarbench.environment import Workspace
from sarbench.paths import STUDY
from sarbench.supervisor import Failure, Worker
from sarbench.toolchain import build, find_compiler
from sarbench.workloads import PROBLEMS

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
BRIEF = dict.fromkeys(["jax/eager", "pyopencl/raw", "aspects/woven"], tuple(PROBLEMS))
BRIEF["torch/compiled"] = "multilook", "detect", "image"
# This compiles anew for each shape, even in the long tests. `sarbench check` runs its whole suite.
ONE_TRIAL_EACH = {"torch/compiled"}
# These would compile all of `aspects/woven` again. test_aspects.py compares their results with its.
ONE_PROBLEM = {f"aspects/no_{aspect}" for aspect in ("granularity", "memory", "transfers")}
REBUILT_KERNELS_ARE_ERRORS = "error:Kernel '"  # PyOpenCL's RepeatedKernelRetrieval starts so


@pytest.fixture(autouse=True)
def strict_about_kernels(monkeypatch):
    monkeypatch.setenv("PYTHONWARNINGS", REBUILT_KERNELS_ARE_ERRORS)


def first_trials(worker, problems):
    for problem in problems:
        yield try_one(worker, problem, problem.simulated(*problem.layout(37, problem.intensity)))


def assert_conforms(machine, label, names, suite):
    variant = ON_CPU[label]
    # A framework that users must point to is in no package registry, so CI cannot have it.
    skip = pytest.skip if variant.framework.manifest.variables else skip_unless_required
    if obstacle := assess(variant.framework, "cpu", machine).obstacle:
        skip(obstacle)
    with Worker(variant, machine.devices["cpu"], Workspace.of_user(), timeout=600) as worker:
        try:
            worker.start()
        except Failure as failure:
            skip(failure.reason)
        findings = list(suite(worker, [PROBLEMS[name] for name in names]))
    assert [f"{f.problem}, {f.trial}: {f.failure}" for f in findings if f.failure] == []
    assert {finding.problem for finding in findings} == set(names)


@pytest.mark.parametrize(
    "label", [pytest.param(label, marks=[pytest.mark.long] * (label in BRIEF)) for label in ON_CPU]
)
def test_conformance(machine, label):
    names = ["multilook"] if label in ONE_PROBLEM else PROBLEMS
    suite = first_trials if label in ONE_TRIAL_EACH else partial(examine, count=1)
    assert_conforms(machine, label, names, suite)


@pytest.mark.parametrize("label", BRIEF)
def test_brief_conformance(machine, label):
    assert_conforms(machine, label, BRIEF[label], first_trials)


@pytest.mark.parametrize("label", CUDA)
def test_cuda_compiles_and_is_unavailable_without_a_gpu(machine, label):
    variant, workspace = CUDA[label], Workspace.of_user()
    if find_compiler(variant) is None or not has_cufft(variant):
        skip_unless_required("there is no nvcc with cuFFT: pip install '.[nvcc]'")
    assert build(variant, TURING, workspace.libraries).stat().st_size > 0
    if "cuda" not in machine.devices:
        absent = machine.devices["cpu"].model_copy(update={"kind": "cuda", "architecture": TURING})
        with Worker(variant, absent, workspace, 60) as worker, pytest.raises(Failure) as caught:
            worker.start()
        assert caught.value.status == "unavailable"
        assert "cannot start: RuntimeError" in caught.value.reason


def has_cufft(variant):
    return any(Path(find_compiler(variant)).resolve().parents[1].glob("include/cufft.h"))


def test_rebuilding_a_pyopencl_kernel_at_each_call_is_an_error(tmp_path, open_toy):
    pytest.importorskip("pyopencl")
    functions = """
        import pyopencl as cl
        context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
        program = cl.Program(context, "kernel void idle() {}").build()
        def calibrate(slc, gain):
            program.idle
            return honest_calibrate(slc, gain)
    """
    worker = open_toy(toy(tmp_path, functions=functions))
    failure = next(first_trials(worker, PROBLEMS.values())).failure
    assert failure.reason.startswith("RepeatedKernelRetrieval")
