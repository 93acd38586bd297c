"""Choose the CUDA compiler: the first nvcc that builds a test kernel which runs on this GPU."""

import os
import platform
import re
import shutil
import subprocess
import sysconfig
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import platformdirs

from sarbench.base.files import digest, write_atomically
from sarbench.devices import libcuda
from sarbench.devices.interface import Note

# NVIDIA's packages on PyPI unpack a toolkit here.
PIP_TOOLKIT = Path(sysconfig.get_path("platlib")) / "nvidia" / "cu13"
SYSTEM_TOOLKIT = Path("/usr/local/cuda")
TEST_KERNEL = Path(__file__).with_name("test_kernel.cu")
TIMEOUT = 300  # s, to build the test kernel and again to run it
# By major release of CUDA. The headers before 13.2 clash with glibc 2.42 over `rsqrt`.
REMEDIES = {
    12: "install a CUDA 12 toolkit, from NVIDIA or conda-forge, and set CUDACXX to its nvcc",
    13: "pip install 'cuda-toolkit[nvcc,cufft,cccl,cudart,cupti]==13.2.*', "
    "or set CUDACXX to the nvcc of a CUDA toolkit",
}
NO_NVCC = "no nvcc was found"

Release = tuple[int, int] | None


@dataclass(frozen=True)
class Choice:
    nvcc: str | None
    """The first that works, or else the first that was found."""
    obstacle: str | None = None
    """Why none works."""


@cache
def compiler_version(compiler: str) -> str:
    lines = subprocess.run([compiler, "--version"], capture_output=True, text=True).stdout
    return next((line for line in lines.splitlines() if "release" in line), lines.split("\n")[0])


def _major_release(nvcc: str) -> int:
    """0 if it does not say."""
    release = re.search(r"release (\d+)", compiler_version(nvcc))
    return int(release[1]) if release else 0


def thread_flags(nvcc: str) -> list[str]:
    """Kernels are optimised side by side, on all the cores. Their machine code is the same."""
    return ["--split-compile=0"] if _major_release(nvcc) >= 13 else []


def first_complaint(result: subprocess.CompletedProcess[str]) -> str:
    lines = result.stderr.splitlines() or [f"exit status {result.returncode}"]
    return next((line for line in lines if "error" in line or "cannot" in line), lines[0]).strip()


def library_flags(compiler: str) -> list[str]:
    """The nvcc from PyPI does not know where its own libraries are."""
    folder = PIP_TOOLKIT / "lib"
    from_pip = Path(compiler).is_relative_to(PIP_TOOLKIT)
    return [f"-L{folder}", "-Xlinker", f"-rpath={folder}"] if from_pip else []


def _candidates() -> tuple[str, ...]:
    if chosen := os.environ.get("CUDACXX"):
        return tuple(filter(None, [shutil.which(chosen)]))
    places = [f"{PIP_TOOLKIT}/bin", *os.get_exec_path(), f"{SYSTEM_TOOLKIT}/bin"]
    found = (shutil.which("nvcc", path=place) for place in places)
    return tuple(dict.fromkeys(filter(None, found)))


def _fault(nvcc: str, cuda: Release, capability: Release) -> str | None:
    """What is wrong with this nvcc. With no GPU at hand, building the kernel is all its test."""
    if cuda and _major_release(nvcc) > cuda[0]:  # minor releases are compatible
        return f"the driver runs CUDA {cuda[0]}.{cuda[1]} at most, which is too old for {nvcc}"
    architecture = "sm_{}{}".format(*(capability or libcuda.TURING))
    with tempfile.TemporaryDirectory() as scratch:
        program = f"{scratch}/test_kernel"
        build = [nvcc, str(TEST_KERNEL), "-std=c++17", f"-arch={architecture}", "-o", program]
        steps = {f"{nvcc} cannot build a test kernel": build + library_flags(nvcc)}
        if capability:
            steps[f"a test kernel that {nvcc} built does not run"] = [program]
        for failure, command in steps.items():
            try:
                result = subprocess.run(
                    command, capture_output=True, text=True, errors="replace", timeout=TIMEOUT
                )
            except (OSError, subprocess.TimeoutExpired) as error:
                return f"{failure}: {error}"
            if result.returncode:
                return f"{failure}: {first_complaint(result)}"
    return None


def _stamp(program: str | None) -> object:
    return program and (program, Path(program).stat().st_mtime_ns)


def _verdict_file(candidates: tuple[str, ...], cuda: Release, capability: Release) -> Path:
    """A success is kept on disk until a compiler, the C library, the driver or the GPU changes."""
    host = _stamp(shutil.which("gcc")), os.environ.get("NVCC_CCBIN"), platform.libc_ver()
    compilers = [(_stamp(nvcc), compiler_version(nvcc)) for nvcc in candidates]
    key = digest(compilers, host, cuda, capability, TEST_KERNEL.read_text())
    return platformdirs.user_cache_path("sarbench") / "machine" / f"nvcc-{key}"


@cache
def _choose(candidates: tuple[str, ...], cuda: Release, capability: Release) -> Choice:
    if not candidates:
        named = os.environ.get("CUDACXX")
        return Choice(None, f"CUDACXX is {named}, which was not found" if named else NO_NVCC)
    verdict = _verdict_file(candidates, cuda, capability)
    with suppress(OSError):
        if (known := os.fsdecode(verdict.read_bytes())) in candidates:
            return Choice(known)
    faults = []
    for nvcc in candidates:
        if (fault := _fault(nvcc, cuda, capability)) is None:
            with suppress(OSError):  # with a read-only home, each command tries them again
                write_atomically(verdict, os.fsencode(nvcc))
            return Choice(nvcc)
        faults.append(fault)
    return Choice(candidates[0], "; ".join(faults))


def choose_nvcc() -> Choice:
    """The one that CUDACXX names, or else one of pip's, those on PATH and the system's."""
    return _choose(_candidates(), libcuda.newest_cuda(), libcuda.capability())


def likeliest_untested() -> str | None:
    """The first that the driver can run, while `choose_nvcc` has yet to find one that works."""
    candidates, cuda = _candidates(), libcuda.newest_cuda()
    if not cuda or os.access(_verdict_file(candidates, cuda, libcuda.capability()), os.R_OK):
        return None
    return next((nvcc for nvcc in candidates if _major_release(nvcc) <= cuda[0]), None)


def nvcc_remedy() -> str:
    """How to get an nvcc that suits the driver and the GPU."""
    return REMEDIES[libcuda.suitable_cuda()]


@cache
def toolkit_of(nvcc: str) -> Path:
    """The folder above the real program, which a script on PATH may only call."""
    command = [nvcc, "--dryrun", "-E", str(TEST_KERNEL)]
    steps = subprocess.run(command, capture_output=True, text=True, errors="replace").stderr
    here = re.search(r"^#\$ _HERE_=(.+)", steps, re.MULTILINE)
    return (Path(here[1]) if here else Path(nvcc).resolve().parent).resolve().parent


def notes() -> Iterator[Note]:
    choice = choose_nvcc()
    if choice.nvcc and not choice.obstacle:
        yield Note(f"{choice.nvcc}: {compiler_version(choice.nvcc)}; CUDACXX chooses another")
    else:
        need = "A study on the GPU needs a working nvcc"
        yield Note(f"{choice.obstacle}. {need}: {nvcc_remedy()}", "error")
