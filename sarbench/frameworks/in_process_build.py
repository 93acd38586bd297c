"""Compile a native variant for `apply` to run in its caller's process, as quickly as can be."""

import re
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sarbench.base.files import digest, source_digest
from sarbench.frameworks import toolchain
from sarbench.frameworks.framework import Variant
from sarbench.frameworks.toolchain import compile_text, including

HEADERS = {".cu": "in_process.cuh", ".cpp": "in_process.hpp"}
INCLUDE = re.compile(r'^#include "(.+)".*$', re.MULTILINE)


def in_process_header(variant: Variant) -> Path | None:
    """What lets `apply` run the variant in its caller's process, if the framework has it.

    A workload's own solutions are kept apart: they may be under development, and crash.
    """
    framework = variant.framework
    name = HEADERS.get(variant.source.suffix)
    if not name or framework.solutions or not (framework.folder / name).is_file():
        return None
    return framework.folder / name


def _for_problems(variant: Variant, problems: Iterable[str]) -> str:
    """Its source, less the included files that are named for other problems."""
    others = set(variant.framework.problems) - set(problems)
    return INCLUDE.sub(
        lambda m: "" if Path(m[1]).stem in others else m[0], variant.source.read_text()
    )


def build_in_process(
    variant: Variant,
    architecture: str,
    folder: Path,
    problems: Iterable[str],
    steps: Iterable[Path],
    announce: Callable[[], None],
    compiler: str | None = None,
) -> Path:
    """Return the library for these problems. `announce` is called before any compiling.

    The interface and a workload's `steps` are compiled beside the variant, and serve every
    problem. Raises BuildError.
    """
    source, steps = variant.source, list(steps)
    header = source.with_name(HEADERS[source.suffix])
    compiler = compiler or toolchain.require_compiler(source)
    flags = toolchain.flags_of(variant, compiler, architecture)
    apart = ["-c", f"-I{source.parent}", *(flag for flag in flags if flag != "-shared")]
    interface = including("sarbench_exports.hpp", "sarbench_in_process.hpp")
    shared = [interface + including(*steps)]
    if source.suffix == ".cu":
        # Its -O is for the host's code alone, which only launches kernels.
        apart = ["--extended-lambda", *("-O0" if flag == "-O3" else flag for flag in apart)]
        shared = [interface, *map(including, steps)]  # nvcc is slow enough to repay a third unit
    texts = [_for_problems(variant, problems), *(including(header) + text for text in shared)]
    key = toolchain.library_name(variant, architecture, compiler), source_digest(*steps)
    library = folder / f"{digest(key, texts, variant.manifest.options)}.so"
    if library.exists():
        return library

    def compiled(text: str) -> str:
        if not (target := folder / f"{digest(key, text)}.o").exists():
            compile_text(compiler, source, text, apart, target)
        return str(target)

    announce()
    with ThreadPoolExecutor(len(texts)) as threads:
        objects = list(threads.map(compiled, texts))
    compile_text(compiler, source, None, [*objects, *flags], library)
    return library
