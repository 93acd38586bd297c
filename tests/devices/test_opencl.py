"""The device `opencl`. PoCL's devices pose as GPUs, so the real frameworks run on them."""

import os
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from simulated_driver import Driver
from support import sarbench, skip_unless_required, succeeded

from sarbench.analysis.csv_files import read_table
from sarbench.base.errors import UserError
from sarbench.contract import opencl_device
from sarbench.devices import libcuda, nvidia
from sarbench.devices.probing import probe
from sarbench.frameworks.availability import assess
from sarbench.frameworks.discovery import discover, root_on
from sarbench.records.modes import MODES
from sarbench.records.status import Failure
from sarbench.runner.environment import Workspace
from sarbench.runner.supervisor import Worker
from sarbench.study.config import load_config
from sarbench.study.planning import make_plan

POCL = Path("/etc/OpenCL/vendors/pocl.icd")
SECOND_GPU = "Portable Computing Language:1"
LARGEST_ARRAY = 24 << 20


def no_driver():
    raise OSError("libcuda.so.1: cannot open shared object file")


@pytest.fixture(scope="module")
def vendors(tmp_path_factory):
    if not POCL.exists() or not Path("/usr/include/CL/cl_icd.h").exists():
        skip_unless_required("it needs: apt install pocl-opencl-icd ocl-icd-opencl-dev")
    folder = tmp_path_factory.mktemp("vendors")
    source, library = Path(__file__).with_name("posing_driver.cpp"), folder / "posing.so"
    flags = "-shared", "-fPIC", f'-DPOCL="{POCL.read_text().strip()}"', "-ldl"
    subprocess.run([os.environ.get("CXX", "c++"), source, "-o", library, *flags], check=True)
    (folder / "posing.icd").write_text(f"{library}\n")
    return folder


@pytest.fixture
def posing(vendors, tmp_path, monkeypatch):
    """A machine with a CPU's device, then two GPUs with AMD's size of group, and none of NVIDIA."""
    monkeypatch.setenv("OCL_ICD_VENDORS", str(vendors))
    monkeypatch.setenv("OPENCL_VENDOR_PATH", str(vendors))
    monkeypatch.setenv("POCL_DEVICES", "pthread pthread pthread")
    monkeypatch.setenv("POCL_MAX_WORK_GROUP_SIZE", "256")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.delenv("SARBENCH_OPENCL_GPU", raising=False)
    monkeypatch.setattr(nvidia, "PCI_DEVICES", tmp_path / "pci")
    monkeypatch.setattr(libcuda, "_driver", no_driver)

    def plan_for(**keys):
        defaults = {"out": tmp_path / "out", "frameworks": "opencl, numpy", "problems": "calibrate"}
        return make_plan(load_config(defaults | keys)).run

    return plan_for


def test_without_an_nvidia_gpu_the_study_takes_the_opencl_one(posing):
    run = posing()
    assert [(job.framework, job.device, job.baseline) for job in run.jobs] == [
        ("opencl", "opencl", "opencl/plain"),
        ("openmp", "cpu", "openmp/plain"),
        ("numpy", "cpu", "openmp/plain"),
    ]
    gpu = run.machine.devices["opencl"]
    assert gpu.name == "Posing GPU 1 (OpenCL)" and run.machine == probe()
    assert gpu.cache_bytes == 16 << 20 and gpu.eviction_bytes == LARGEST_ARRAY
    sides = {case.side for case in run.cases["opencl"].values()}
    assert sides == {256, 1024}  # those of the sweep for `cuda` that fit


@pytest.mark.parametrize(
    ("keys", "modes", "is_brief"),
    [
        ({}, {"resident", "cold", "warm_start"}, True),
        ({"device": "cpu"}, set(MODES), False),
        ({"modes": "end_to_end"}, {"end_to_end"}, False),
    ],
)
def test_beside_a_gpu_the_standard_preset_gives_the_cpu_only_sizes(posing, keys, modes, is_brief):
    run = posing(problems="calibrate, multilook", **keys)
    cases = run.cases["cpu"].values()
    (numpy,) = (job for job in run.jobs if job.framework == "numpy")
    assert set(numpy.variants["numpy/array"].cases) == modes
    assert {case.side for case in cases} == {64, 256, 1024}
    assert all("size" in case.sweeps for case in cases) == is_brief


def test_beside_an_nvidia_gpu_it_is_used_only_when_asked_for(posing, monkeypatch):
    monkeypatch.setattr(libcuda, "_driver", Driver)
    assert list(probe().devices) == list(probe("cpu").devices) == ["cuda", "cpu"]
    assert [job.device for job in posing(device="opencl").runnable] == ["opencl"]


def test_the_user_chooses_the_gpu(posing, monkeypatch):
    monkeypatch.setenv("SARBENCH_OPENCL_GPU", SECOND_GPU)
    assert probe().devices["opencl"].driver_name == "Posing GPU 2"
    monkeypatch.setenv("SARBENCH_OPENCL_GPU", "1")
    with pytest.raises(UserError, match=f"'{SECOND_GPU}' is Posing GPU 2"):
        posing()


def test_a_driver_that_crashes_leaves_the_cpu(posing, monkeypatch):
    monkeypatch.setenv("POSING_CRASH", "1")
    assert list(probe().devices) == ["cpu"]
    with pytest.raises(UserError, match="an OpenCL driver crashes"):
        posing(device="opencl")


def pocl_on(*targets):
    cpus = (SimpleNamespace(type=2, version=f"OpenCL 3.0 PoCL HSTR: pthread-{t}") for t in targets)
    return [SimpleNamespace(get_devices=[cpu].copy) for cpu in cpus]


def test_a_pocl_that_does_not_know_the_cpu_is_passed_over():
    old, new = "x86_64-unknown-linux-gnu-generic", "x86_64-pc-linux-gnu-skylake-avx512"
    assert opencl_device("cpu", pocl_on(old, new)).version.endswith(new)
    assert opencl_device("cpu", pocl_on("aarch64-unknown-linux-gnu-generic"))
    with pytest.raises(RuntimeError, match="PoCL is older than the CPU"):
        opencl_device("cpu", pocl_on(old))


def test_with_only_such_a_pocl_a_native_variant_is_unavailable(posing, machine, monkeypatch):
    monkeypatch.setenv("POSING_VERSION", "OpenCL 1.2 pocl HSTR: x86_64-pc-linux-gnu-generic")
    variant, cpu = discover()["opencl"].headline("cpu"), machine.devices["cpu"]
    with (
        Worker(variant, cpu, Workspace.of_user(), timeout=600) as worker,
        pytest.raises(Failure, match="PoCL is older than the CPU") as caught,
    ):
        worker.start()
    assert caught.value.status == "unavailable"


def test_a_sweep_for_opencl_changes_only_the_keys_that_it_gives():
    own = {"presets": {"standard": {"sweeps": {"opencl": {"sides": [64]}}}}}
    sweeps = load_config(own).presets["standard"].sweeps
    assert sweeps["opencl"] == sweeps["cuda"].model_copy(update={"sides": [64]})


def test_a_second_copy_of_the_root_hangs_from_it():
    frameworks = discover(interpreters={"opencl@old": "python"})
    assert root_on(frameworks, "opencl").label == "opencl/plain"
    assert frameworks["opencl@old"].manifest.variants["plain"].parent_on("opencl") == "opencl/plain"


@pytest.mark.long
def test_a_study_runs_on_the_gpu_that_was_chosen(posing, tmp_path, monkeypatch):
    monkeypatch.setenv("SARBENCH_OPENCL_GPU", SECOND_GPU)
    monkeypatch.setenv("POSING_NO_FLOAT64", "1")
    if obstacle := assess(discover()["pyopencl"], "opencl", probe()).obstacle:
        skip_unless_required(obstacle)
    out = tmp_path / "out"
    choices = "--frameworks", "pyopencl", "--problems", "calibrate,detect"
    succeeded(sarbench("run", "--preset", "smoke", *choices, "--out", out))
    rows = read_table(out / "measurements.csv")
    assert set(rows["status"]) == {"ok"} and set(rows["opened"]) == {"Posing GPU 2"}
    assert set(rows.query("framework == 'opencl'")["ratio"]) == {1}
    (ceilings,) = read_table(out / "ceilings.csv").itertuples()
    assert ceilings.bytes_per_second > 0 and not ceilings.float64_per_second > 0
    attribution = next(out.glob("attribution.csv*"))
    assert set(read_table(attribution)["framework"]) >= {"pyopencl"}
    assert "Posing GPU 2 (OpenCL)" in (out / "report.html").read_text()
    assert (out / "paper.pdf").exists()
