"""Compile a native variant into a shared library behind `native/sarbench.h`."""

import os
import shutil
import subprocess
import sysconfig
from functools import cache
from pathlib import Path

from sarbench.files import atomic, digest, source_digest
from sarbench.frameworks import Variant
from sarbench.paths import NATIVE_HEADERS

# NVIDIA's packages on PyPI unpack a toolkit here.
PIP_TOOLKIT = Path(sysconfig.get_path("platlib")) / "nvidia" / "cu13"
COMPILE_TIMEOUT = 1200  # s


class BuildError(Exception):
    """A variant could not be compiled here. The message is the compiler's first complaint."""


def find_compiler(variant: Variant) -> str | None:
    if variant.source.suffix != ".cu":
        return shutil.which(os.environ.get("CXX", "c++"))
    places = [PIP_TOOLKIT / "bin", os.environ.get("PATH", ""), "/usr/local/cuda/bin"]
    return shutil.which("nvcc", path=os.pathsep.join(map(str, places)))


@cache
def compiler_version(compiler: str) -> str:
    lines = subprocess.run([compiler, "--version"], capture_output=True, text=True).stdout
    return next((line for line in lines.splitlines() if "release" in line), lines.split("\n")[0])


def _flags(variant: Variant, compiler: str, architecture: str) -> list[str]:
    """Default maths flags throughout: no variant gets fast-math from here."""
    framework = variant.framework
    flags = ["-std=c++17", "-O3", "-shared", f"-I{NATIVE_HEADERS}", f"-I{framework.kernel_folder}"]
    if variant.source.suffix == ".cu":
        flags += ["-Xcompiler", "-fPIC", f"-arch={architecture}"]
    else:
        flags += ["-fPIC", "-Wall"]
    flags += map(framework.expand, framework.manifest.build.flags)
    toolkit = PIP_TOOLKIT / "lib"
    from_pip = Path(compiler).is_relative_to(PIP_TOOLKIT)
    if from_pip:
        flags += [f"-L{toolkit}", "-Xlinker", f"-rpath={toolkit}"]
    for name in framework.manifest.build.libraries:
        # Wheels cannot hold the unversioned links that a plain -l looks for.
        versioned = sorted(toolkit.glob(f"lib{name}.so.*")) if from_pip else []
        flags.append(f"-l:{versioned[0].name}" if versioned else f"-l{name}")
    return flags


def library_name(variant: Variant, architecture: str) -> str:
    """A file name that changes whenever the library would."""
    framework, compiler = variant.framework, find_compiler(variant)
    key = digest(
        variant.source.name,
        framework.source_digest(),
        source_digest(NATIVE_HEADERS),
        compiler and (compiler_version(compiler), _flags(variant, compiler, architecture)),
    )
    return f"{key}.so"


def build(variant: Variant, architecture: str, folder: Path) -> Path:
    """Return the variant's library in `folder`, compiling it unless it is there already."""
    library = folder / library_name(variant, architecture)
    if library.exists():
        return library
    compiler = find_compiler(variant)
    if compiler is None:
        raise BuildError(f"no compiler for {variant.source.name} was found")
    with atomic(library) as partial:
        unit = partial.with_name("unit" + variant.source.suffix)
        unit.write_text(f'#include "{variant.source}"\n#include <sarbench_exports.hpp>\n')
        result = subprocess.run(
            [compiler, unit, "-o", partial, *_flags(variant, compiler, architecture)],
            capture_output=True,
            text=True,
            errors="replace",
            timeout=COMPILE_TIMEOUT,
            env=os.environ | {"TMPDIR": str(partial.parent)},
        )
        if result.returncode:
            log = library.with_suffix(".log")
            log.write_text(result.stdout + result.stderr)
            lines = result.stderr.splitlines() or [f"exit status {result.returncode}"]
            first = next((line for line in lines if "error" in line or "cannot" in line), lines[0])
            raise BuildError(f"does not compile: {first.strip()} (all of it is in {log})")
    return library
