"""Compile native variants, behind `native/sarbench.h`, and the harness's own native tools."""

import os
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path

from sarbench.base.disk import require_room
from sarbench.base.files import atomic, digest, locked, source_digest
from sarbench.base.paths import NATIVE_HEADERS
from sarbench.devices.interface import Note
from sarbench.frameworks import nvcc
from sarbench.frameworks.framework import Variant
from sarbench.frameworks.nvcc import compiler_version, first_complaint

COMPILE_TIMEOUT = 1200  # s


class BuildError(Exception):
    """A variant could not be compiled here. The message is the compiler's first complaint."""


def _compiler_for(source: Path) -> str | None:
    if source.suffix == ".cu":
        return nvcc.choose_nvcc().nvcc
    return shutil.which(os.environ.get("CXX", "c++"))


def find_compiler(variant: Variant) -> str | None:
    return _compiler_for(variant.source)


def compiler_notes(source_name: str) -> Iterator[Note]:
    """For `doctor`: the compiler that builds sources like this one, or how to get it."""
    if (source := Path(source_name)).suffix == ".cu":
        yield from nvcc.notes()
    elif compiler := _compiler_for(source):
        yield Note(f"{compiler}: {compiler_version(compiler)}; CXX chooses another")
    else:
        yield Note("no C++ compiler: apt install g++, or set CXX to one", "error")


def _common_flags(source: Path, architecture: str) -> list[str]:
    """Default maths flags throughout: nothing gets fast-math from here."""
    flags = ["-std=c++17", "-O3", "-shared"]
    if source.suffix == ".cu":
        return [*flags, "-Xcompiler", "-fPIC", f"-arch={architecture}"]
    return [*flags, "-fPIC", "-Wall"]


def _link_flags(compiler: str, libraries: Iterable[str]) -> list[str]:
    toolkit, flags = nvcc.PIP_TOOLKIT / "lib", nvcc.library_flags(compiler)
    from_pip = bool(flags)
    for name in libraries:
        # Wheels cannot hold the unversioned links that a plain -l looks for.
        versioned = sorted(toolkit.glob(f"lib{name}.so.*")) if from_pip else []
        flags.append(f"-l:{versioned[0].name}" if versioned else f"-l{name}")
    return flags


def flags_of(variant: Variant, compiler: str, architecture: str) -> list[str]:
    framework = variant.framework
    return [
        *_common_flags(variant.source, architecture),
        *(nvcc.thread_flags(compiler) if variant.source.suffix == ".cu" else []),
        *(f"-I{NATIVE_HEADERS}", f"-I{framework.kernel_folder}"),
        *([f"-I{framework.folder}"] if framework.solutions else []),  # for its runtime
        *map(framework.expand, framework.manifest.build.flags),
        *_link_flags(compiler, framework.manifest.build.libraries),
        *("-Xlinker", f"--version-script={NATIVE_HEADERS / 'exports.map'}"),
    ]


def library_name(variant: Variant, architecture: str, compiler: str | None = None) -> str:
    """A file name that changes whenever the library would. By default, with the chosen compiler."""
    framework, compiler = variant.framework, compiler or find_compiler(variant)
    key = digest(
        variant.source.name,
        framework.source_digest(),
        source_digest(NATIVE_HEADERS),
        compiler and (compiler_version(compiler), flags_of(variant, compiler, architecture)),
    )
    return f"{key}.so"


def require_compiler(source: Path) -> str:
    if (compiler := _compiler_for(source)) is None:
        raise BuildError(f"no compiler for {source.name} was found")
    return compiler


def including(*files: Path | str) -> str:
    return "".join(f'#include "{file}"\n' for file in files)


def compile_text(
    compiler: str, source: Path, text: str | None, flags: list[str], library: Path
) -> None:
    """In the language of `source`. With no `text`, the flags name objects to link.

    A library is never replaced: nvcc gives other bytes each time, which would look like damage.
    """
    with locked(library):
        if not library.exists():
            _compile(compiler, source, text, flags, library)


def _compile(
    compiler: str, source: Path, text: str | None, flags: list[str], library: Path
) -> None:
    with atomic(library) as partial:
        units = [] if text is None else [partial.with_name("unit" + source.suffix)]
        if text is not None:
            units[0].write_text(text)
        result = subprocess.run(
            [compiler, *units, "-o", partial, *flags],
            capture_output=True,
            text=True,
            errors="replace",
            timeout=COMPILE_TIMEOUT,
            env=os.environ | {"TMPDIR": str(partial.parent)},
        )
        if result.returncode:
            require_room(partial.parent, result.stderr)
            log = library.with_suffix(".log")
            log.write_text(result.stdout + result.stderr)
            complaint = first_complaint(result)
            raise BuildError(f"does not compile: {complaint} (all of it is in {log})")


def build(variant: Variant, architecture: str, folder: Path) -> Path:
    """Return the variant's library in `folder`, compiling it unless it is there already."""
    library = folder / library_name(variant, architecture)
    if not library.exists():
        compiler = require_compiler(variant.source)
        text = including(variant.source, "sarbench_exports.hpp")
        flags = flags_of(variant, compiler, architecture)
        compile_text(compiler, variant.source, text, flags, library)
    return library


def build_tool(
    source: Path, architecture: str, folder: Path, *flags: str, libraries: Iterable[str] = ()
) -> Path:
    """The same for one of the harness's own sources, which may include the files beside it."""
    compiler = require_compiler(source)
    every = [*_common_flags(source, architecture), *flags, *_link_flags(compiler, libraries)]
    key = digest(source.name, source_digest(source.parent), compiler_version(compiler), every)
    library = folder / f"{source.stem}-{key}.so"
    if not library.exists():
        compile_text(compiler, source, including(source), every, library)
    return library


def find_toolkit() -> Path:
    """The folder of the CUDA toolkit in use. Raises BuildError if there is none."""
    return nvcc.toolkit_of(require_compiler(nvcc.TEST_KERNEL))
