"""List the code and settings that records depend on, so that a change makes them anew.

Comments, docstrings and layout never count: see `base/code.py`.
"""

import inspect
import os
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from sarbench.base.code import imported_files
from sarbench.base.files import source_digest
from sarbench.base.paths import PACKAGE
from sarbench.frameworks.framework import Framework
from sarbench.problem.catalogue import DEFINITION_NAME
from sarbench.problem.data_files import data_files
from sarbench.problem.definition import Problem


def _in_package(*names: str) -> list[Path]:
    return [PACKAGE / name for name in names]


# What a time or a verdict passes through. Planning, commands and analysis are not part of it.
MEASURING_SOURCES = _in_package(
    *("worker", "native", "devices", "frameworks/toolchain.py", "records/machine.py"),
    *("problem/dataset.py", "problem/decoy.py", "problem/expectation.py"),
    *(f"runner/{name}.py" for name in ("environment", "floor", "peaks", "processes", "seats")),
    *("runner/supervisor.py", "runner/awake_cores.py", "runner/spinner.py", "frameworks/mpi.py"),
    *(f"jobs/{name}.py" for name in ("admission", "budget", "check", "crew", "examiner")),
    *(f"jobs/{name}.py" for name in ("quiet_host", "revisits", "round", "starts", "timing")),
    *("jobs/tracing.py", "records/canaries.py", "runner/tracers.py"),
)
METERING_SOURCES = _in_package("jobs/metering.py", "runner/meters.py")
CEILING_SOURCES = _in_package(
    "runner/microbenchmarks", "runner/ceilings.py", "native/sarbench_opencl.hpp"
)
DATASET_SOURCES = _in_package(
    *(f"problem/{name}.py" for name in ("dataset", "decoy", "definition", "expectation", "simple"))
)
# Variables of the threading libraries, allocators, drivers and compilers under every framework.
COMMON_SETTINGS = (
    *("OMP_*", "GOMP_*", "KMP_*", "MKL_*", "OPENBLAS_*", "TBB_*", "OMPI_MCA_*"),
    *("MALLOC_*", "GLIBC_TUNABLES", "LD_PRELOAD", "PYTHONOPTIMIZE", "PYTHONMALLOC", "NPY_*"),
    *("CUDA_LAUNCH_BLOCKING", "CUDA_MODULE_*", "CUDA_DEVICE_*", "CUDA_MPS_*", "CUDA_CACHE_DISABLE"),
    *("NVIDIA_TF32_OVERRIDE", "NVCC_*_FLAGS", "POCL_*", "RUSTICL_*", "AMD_OCL_*", "HSA_*", "IGC_*"),
)


@cache
def problem_sources(problem: Problem, folder: Path) -> list[Path]:
    """The files of the workload in `folder` that make the problem's inputs and its reference.

    Those are the modules that define its functions, what they import, and the data files that
    they name. A reader of users' files is not among them, because a real case is known by the
    values that were read.
    """
    folder = folder.resolve()
    parts = problem.layout, problem.simulate, problem.expect, problem.awkward, problem.pipeline
    functions = [inspect.unwrap(part) for part in parts if part]
    modules = [inspect.getmodule(function) for function in functions]
    files = [Path(getattr(module, "__file__", None) or "").resolve() for module in modules]
    own = {file for file in files if file.is_relative_to(folder)}
    # A simple problem, a closure or an object's method holds values that `workload.py` may give.
    if not own.issuperset(files) or not all(
        inspect.isfunction(f) and not f.__closure__ for f in functions
    ):
        own.add(folder / DEFINITION_NAME)
    code = imported_files(sorted(own), folder)
    return code + data_files(code, folder)


@cache
def problem_digest(problem: Problem, folder: Path) -> str:
    return source_digest(*DATASET_SOURCES, *problem_sources(problem, folder))


def settings_of(frameworks: Iterable[Framework]) -> dict[str, str]:
    """The environment variables that can change the time of one of these frameworks."""
    patterns = [*COMMON_SETTINGS, *(name for each in frameworks for name in each.manifest.settings)]
    return {
        name: value
        for name, value in os.environ.items()
        if any(fnmatchcase(name, pattern) for pattern in patterns)
    }
