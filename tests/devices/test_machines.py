"""Machines unlike the one at hand. Their descriptions are simulated, and no framework is."""

import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from simulated_driver import GIB, UUID, Driver
from support import TOY_MANIFEST, skip_unless_required, toy

from sarbench.application.engine_choice import Chooser
from sarbench.application.tasks import opened
from sarbench.base.errors import UserError
from sarbench.cli import doctor
from sarbench.devices import libcuda, nvidia, opencl, probing
from sarbench.devices.opencl import OpenClDevice, opencl_drivers
from sarbench.frameworks import nvcc
from sarbench.frameworks.availability import remedy
from sarbench.frameworks.discovery import discover
from sarbench.problem.catalogue import find_workloads
from sarbench.records.study import Study
from sarbench.runner.conformance import try_one
from sarbench.runner.environment import variables
from sarbench.study import planning
from sarbench.study.config import load_config
from sarbench.study.context import Context
from sarbench.study.provenance import notes_on_merging
from sarbench.study.sweeps import COPIES, Cases
from sarbench.workloads.sar import PROBLEMS

# What an nvcc does once it has told its release. The program that it builds is a script too.
BUILDS = 'while [ "$1" != -o ]; do shift; done; printf "#!/bin/sh\\n{}" > "$2"; /bin/chmod +x "$2"'
WORKS = BUILDS.format("exit 0")
FAULTS = {
    "rsqrt": "echo 'mathcalls.h: error: exception specification of rsqrt' >&2; exit 2",
    "Unsupported gpu": "echo 'nvcc fatal: Unsupported gpu architecture sm_70' >&2; exit 1",
    "no kernel image": BUILDS.format("echo no kernel image >&2; exit 1"),
}


def no_driver():
    raise OSError("libcuda.so.1: cannot open shared object file")


@pytest.fixture
def plug_in(tmp_path, monkeypatch):
    """Puts a card on the bus, with a driver or None, and nvccs of these releases to be found."""

    def plug_in(driver, releases=("13.0",), scripts=(WORKS, WORKS)):
        slot = tmp_path / "pci" / "0000:01:00.0"
        slot.mkdir(parents=True, exist_ok=True)
        (slot / "vendor").write_text("0x10de\n")
        (slot / "class").write_text("0x030000\n")
        monkeypatch.setattr(nvidia, "PCI_DEVICES", slot.parent)
        monkeypatch.setattr(libcuda, "_driver", (lambda: driver) if driver else no_driver)
        for name in "CUDA_VISIBLE_DEVICES", "CUDACXX":
            monkeypatch.delenv(name, raising=False)
        tools = tmp_path / "tools"
        tools.mkdir(exist_ok=True)
        if compiler := shutil.which(os.environ.get("CXX", "c++")):
            monkeypatch.setenv("CXX", compiler)
        monkeypatch.setenv("PATH", str(tools))
        places = "PIP_TOOLKIT", "SYSTEM_TOOLKIT"
        for place in places:
            monkeypatch.setattr(nvcc, place, tmp_path / place)
        for place, release, script in zip(places, releases, scripts, strict=False):
            program = tmp_path / place / "bin" / "nvcc"
            program.parent.mkdir(parents=True, exist_ok=True)
            version = f"[ $1 = --version ] && echo 'Cuda tools, release {release}' && exit"
            program.write_text(f"#!/bin/sh\n{version}\necho >> {tmp_path}/builds\n{script}\n")
            program.chmod(0o755)

    return plug_in


@pytest.fixture
def plan_for(tmp_path):
    def plan_for(**keys):
        defaults = {"out": tmp_path / "out", "frameworks": "cuda, numpy"}
        return planning.make_plan(load_config(defaults | keys))

    return plan_for


@pytest.fixture
def doctor_says(capsys, monkeypatch):
    def doctor_says():
        context = Context({"numpy": discover()["numpy"]}, probing.probe(), None)
        monkeypatch.setattr(Context, "here", lambda *_, **__: context)
        doctor.command()
        return capsys.readouterr().out

    return doctor_says


# Memory


def test_on_a_small_gpu_sweeps_stop_at_what_fits(plug_in, plan_for, doctor_says):
    plug_in(Driver(memory=GIB))
    plan = plan_for(preset="full", frameworks="cuda", problems="sar")
    cases = plan.run.cases["cuda"]
    assert max(case.footprint for case in cases.values()) <= GIB / COPIES
    assert "do not fit in the memory of cuda" in plan.notes[0]
    for problem in PROBLEMS:
        own = [case for case in cases.values() if case.problem == problem]
        assert sum("size" in case.sweeps for case in own) >= 4
        assert sum(len(case.sweeps) == 2 for case in own) == 1  # an anchor, moved down if need be
    for entry in plan.run.jobs[0].variants.values():
        assert set(entry.all_cases) == set(cases)
    assert "sweeps stop at cases of 0.125 GiB" in doctor_says()


@pytest.mark.parametrize("preset", ["standard", "full"])
def test_an_h100_loses_no_case(preset):
    sweep = load_config({}).presets[preset].sweeps["cuda"]
    assert (
        Cases.on(
            "cuda", sweep, find_workloads(), list(PROBLEMS.values()), [], 78 * GIB / COPIES
        ).too_large
        == []
    )


def test_the_memory_to_fit_can_be_chosen(plug_in, plan_for):
    plug_in(Driver(memory=GIB))
    assert plan_for(memory_gib=80).notes == []
    with pytest.raises(UserError, match=r"no case of calibrate fits .* `memory_gib`"):
        plan_for(memory_gib=1e-4)


# A GPU that cannot be used


@pytest.mark.parametrize(
    ("driver", "chosen", "reason"),
    [
        (None, None, "there is an NVIDIA GPU, but no NVIDIA driver is installed"),
        (Driver(error=100), "7", "CUDA sees no GPU with CUDA_VISIBLE_DEVICES=7"),
        (Driver(error=803), None, "cuInit gave CUDA error 803"),
    ],
)
def test_an_unusable_gpu_is_never_quietly_replaced(
    plug_in, plan_for, doctor_says, monkeypatch, driver, chosen, reason
):
    plug_in(driver)
    if chosen:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", chosen)
    with pytest.raises(UserError, match=f"{reason}.* ask for the device `cpu`"):
        plan_for()
    with pytest.raises(UserError, match=reason):
        Context.here(None, None, None).variants("numpy")
    assert {job.device for job in plan_for(device="cpu").run.runnable} == {"cpu"}
    assert re.search(f"(?s)UNUSABLE: .*{reason}.*numpy +ok", doctor_says())


def test_a_gpu_that_the_user_hides_is_not_broken(plug_in, plan_for, monkeypatch):
    plug_in(Driver(error=100))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert {job.device for job in plan_for().run.runnable} == {"cpu"}


def test_with_no_nvcc_the_study_does_not_move_to_the_cpu(plug_in, plan_for, doctor_says):
    plug_in(Driver(), releases=[])
    with pytest.raises(UserError, match=r"no nvcc .* pip install .* the device `cpu`"):
        plan_for()
    assert "no nvcc" in doctor_says()


def test_an_old_driver_is_named(plug_in, plan_for, doctor_says):
    plug_in(Driver(version=12040))
    with pytest.raises(UserError, match=r"CUDA 12\.4 at most.* a CUDA 12 toolkit"):
        plan_for()
    assert "CUDA 12.4 at most" in doctor_says()


def test_an_old_driver_gets_the_nvcc_that_suits_it(plug_in, plan_for, tmp_path, monkeypatch):
    plug_in(Driver(version=12040), releases=["13.0", "12.8"])
    assert nvcc.choose_nvcc().nvcc == str(tmp_path / "SYSTEM_TOOLKIT/bin/nvcc")
    assert plan_for().run.runnable[0].framework == "cuda"
    monkeypatch.setenv("CUDACXX", str(tmp_path / "PIP_TOOLKIT/bin/nvcc"))
    assert nvcc.choose_nvcc().nvcc == os.environ["CUDACXX"]


@pytest.mark.parametrize("fault", FAULTS)
def test_an_nvcc_is_chosen_by_its_test_kernel(plug_in, tmp_path, fault):
    plug_in(Driver(), ["13.0", "12.8"], [FAULTS[fault], WORKS])
    assert nvcc.choose_nvcc() == nvcc.Choice(str(tmp_path / "SYSTEM_TOOLKIT/bin/nvcc"))
    nvcc._choose.cache_clear()  # as in the next command
    assert nvcc.choose_nvcc().nvcc == str(tmp_path / "SYSTEM_TOOLKIT/bin/nvcc")
    assert len((tmp_path / "builds").read_text().splitlines()) == 2


def test_apply_compiles_while_a_new_nvcc_is_tested(plug_in, tmp_path):
    compiling = tmp_path / "compiling"
    script = (
        f"case $1 in *unit.cu) echo > {compiling}; exit 1; esac\n"
        f"/usr/bin/timeout 60 /bin/sh -c 'until [ -e {compiling} ]; do /bin/sleep 0.05; done'"
        f" || exit 1\n{WORKS}"
    )
    plug_in(Driver(version=12040), ["13.0", "12.8"], [WORKS, script])
    usable = str(tmp_path / "SYSTEM_TOOLKIT/bin/nvcc")
    assert nvcc.likeliest_untested() == usable
    context = Context({"cuda": discover()["cuda"]}, probing.probe(), None)
    problem, task = opened("multilook", [np.ones((8, 8), np.complex64)], {})
    with pytest.raises(UserError, match="no variant could run"):
        Chooser(context, problem, None).run(task, print, print)
    assert nvcc.choose_nvcc() == nvcc.Choice(usable)
    assert nvcc.likeliest_untested() is None


@pytest.mark.parametrize("fault", FAULTS)
def test_if_no_nvcc_works_the_study_says_why(plug_in, plan_for, fault):
    plug_in(Driver(), scripts=[FAULTS[fault]])
    with pytest.raises(UserError, match=f"test kernel.*{fault}.* to mend it"):
        plan_for()


@pytest.mark.parametrize(
    ("driver", "extras", "package"),
    [
        (None, "", "cupy-cuda13x"),
        (Driver(), "cupy,nvcc", "cupy-cuda13x"),
        (Driver(capability=(7, 5)), "cupy,nvcc", "cupy-cuda13x"),
        (Driver(version=12080), "cupy-cuda12", "cupy-cuda12x"),
        (Driver(capability=(7, 0)), "cupy-cuda12", "cupy-cuda12x"),
    ],
)
def test_the_packages_follow_the_driver_and_the_card(plug_in, tmp_path, driver, extras, package):
    plug_in(driver)
    assert libcuda.extras() == extras
    toy(tmp_path, manifest=TOY_MANIFEST.replace("nothing to install", "cupy-cuda${CUDA}x"))
    assert remedy(discover(tmp_path)["toy"]) == package


# Several devices


def test_of_several_gpus_every_worker_sees_the_first(plug_in, doctor_says, tmp_path, monkeypatch):
    plug_in(Driver())
    monkeypatch.setattr(nvidia, "installed_gpus", lambda: {UUID: "A card", "GPU-1": "Another"})
    (other,) = [line.strip() for line in doctor_says().splitlines() if "not in use" in line]
    assert other == "not in use: Another; CUDA_VISIBLE_DEVICES=GPU-1 chooses it"
    variant = discover()["pyopencl"].headline("cuda")
    assert variables(variant, tmp_path)["CUDA_VISIBLE_DEVICES"] == "0"
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "GPU-1,0")
    assert variables(variant, tmp_path)["CUDA_VISIBLE_DEVICES"] == "GPU-1"


def test_of_several_opencl_drivers_one_can_be_chosen(tmp_path, doctor_says, plan_for, monkeypatch):
    if not (working := [icd for icd, devices in opencl_drivers().items() if devices]):
        skip_unless_required("there is no OpenCL driver: apt install pocl-opencl-icd")
    (tmp_path / "good.icd").write_text(working[0].read_text())
    (tmp_path / "broken.icd").write_text("no-such-library.so")
    monkeypatch.setenv("OPENCL_VENDOR_PATH", str(tmp_path))
    said = doctor_says()
    assert f"{tmp_path}/broken.icd does not load" in said
    assert f"OCL_ICD_VENDORS={tmp_path}/good.icd chooses it" in said
    assert "no float64" not in said
    before = plan_for(device="cpu").run.record_paths
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path / "good.icd"))
    assert set(plan_for(device="cpu").run.record_paths).isdisjoint(before)


# Float64


def test_doctor_tells_of_slow_and_missing_float64(plug_in, doctor_says, monkeypatch):
    plug_in(Driver())
    drivers = {Path("small.icd"): [OpenClDevice("A platform", "A chip", float64=False)]}
    monkeypatch.setattr(opencl, "opencl_drivers", lambda: drivers)
    said = doctor_says()
    assert "float64 runs at 1/64 of the rate of float32" in said
    assert "A chip, with no float64" in said


def test_without_float64_only_the_cases_that_need_it_are_lost(tmp_path, open_toy):
    functions = """
        def prepare_backproject(*_, **__):
            raise RuntimeError("7:3: error: use of type 'double' requires cl_khr_fp64 support")
    """
    worker, rng = open_toy(toy(tmp_path, functions=functions)), np.random.default_rng(0)
    needs_it, does_not = (
        try_one(worker, PROBLEMS[name], next(PROBLEMS[name].awkward(rng))).failure
        for name in ("backproject", "calibrate")
    )
    assert needs_it.status == "unsupported"
    assert needs_it.reason == "it needs float64, which the device lacks"
    assert does_not is None


# Records from elsewhere


@pytest.mark.parametrize("left", ["plan", "index"])
@pytest.mark.parametrize("changed", ["driver", "host", "system"])
def test_records_of_another_machine_are_not_used(plan_for, machine, monkeypatch, changed, left):
    before = plan_for(device="cpu")
    if left == "index":
        Study(runs=[before.run]).write(before.out)
    else:
        before.write()
    assert plan_for(device="cpu").notes == []
    monkeypatch.setattr(planning, "probe", lambda _: machine.model_copy(update={changed: "other"}))
    after = plan_for(device="cpu")
    assert set(after.run.record_paths).isdisjoint(before.run.record_paths)
    assert after.run.run_id != before.run.run_id
    assert f"({changed}), so those records are kept but not used" in after.notes[0]


def test_results_from_other_devices_are_not_replaced(plug_in, plan_for):
    plug_in(Driver())
    with_gpu = plan_for()
    Study(runs=[with_gpu.run]).write(with_gpu.out)
    plug_in(None)
    with pytest.raises(UserError, match="holds results from A card"):
        plan_for(device="cpu")


def test_merging_points_out_other_drivers_and_other_source(plan_for, tmp_path):
    source = toy(tmp_path / "mine") / "array.py"
    keys = {"device": "cpu", "implementations": tmp_path / "mine", "frameworks": "toy"}
    first = plan_for(**keys).run
    assert list(notes_on_merging([first, plan_for(**keys).run])) == []
    source.write_text(source.read_text() + "EDITED = True\n")
    machine = first.machine.model_copy(update={"driver": "other"})
    second = plan_for(**keys).run.model_copy(update={"machine": machine})
    machines, sources = notes_on_merging([first, second])
    assert "machines differ (driver)" in machines
    assert sources.endswith("different source for toy/array")


def test_merging_takes_a_workloads_own_solutions_for_no_other_source(plan_for):
    keys = {"device": "cpu", "frameworks": "numpy"}
    shards = [plan_for(**keys, problems=name).run for name in ("calibrate", "flood")]
    assert list(notes_on_merging(shards)) == []
