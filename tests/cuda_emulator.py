"""Runs the baseline's CUDA source on the CPU, under the address and undefined-behaviour sanitizers.

It shows wrong arithmetic and indexing, bad or misaligned accesses, reads of memory that nothing
wrote, and most missing barriers. It says nothing of speed, or of what nvcc makes of the source.
"""

import os
import pickle
import re
import sys
from pathlib import Path

from support import run, succeeded

from sarbench.base.paths import NATIVE_HEADERS, STUDY
from sarbench.problem.catalogue import find_workloads
from sarbench.problem.expectation import WrongError
from sarbench.worker.native_driver import NativeDriver

COMPILER = os.environ.get("CXX", "c++")
FLAGS = (
    *("-std=c++17", "-O1", "-g1", "-shared", "-fPIC", "-fno-strict-aliasing"),
    *("-fsanitize=address,alignment,bounds,signed-integer-overflow", "-fno-sanitize-recover=all"),
    "--param=asan-stack=0",  # the sanitizer does not know of the fibers' stacks
    *(f"-I{Path(__file__).with_name('emulated_cuda')}", f"-I{NATIVE_HEADERS}"),
)


def _static_shared(declaration):
    names = ", ".join(re.findall(r"(\w+)(?:(?:\[[^]]*])+|$)", declaration[1]))
    once = f"static size_t block; emulator::poison_once(block, {names});"
    return f"static {declaration[1]}; {{ {once} }}"


# What C++ has no syntax for.
REWRITES = {
    r"(\w+(?:<[^<>;]*>)?)<<<(.*?)>>>": r"emulator::Launch(\2).of(\1)",
    r'asm\("([\w.]+) %0, %0;" : "\+."\((\w+)\)\)': lambda ptx: (
        f"{ptx[2]} = emulator::{ptx[1].replace('.', '_')}({ptx[2]})"
    ),
    r'asm volatile\("prefetch.*\((\w+)\)\)': r"*static_cast<const volatile char*>(\1)",
    r"extern __shared__ (\w+) (\w+)\[]": r"\1* \2 = (\1*)emulator::dynamic_shared.data()",
    r"__shared__ ([^;]+);": _static_shared,
    # The sanitizer guards a template's static arrays only if they are private to the library.
    r"(?<!\" )__global__": "static",
}


def build(folder, source="tuned.cu", planted=None, solutions=None):
    """`planted` is a fault: a text that occurs once in the sources, and what replaces it."""
    roots = filter(None, [STUDY / "baseline_cuda", solutions])
    texts = {p.relative_to(root): p.read_text() for root in roots for p in root.rglob("*.cu*")}
    assert not planted or sum(text.count(planted[0]) for text in texts.values()) == 1
    for name, text in texts.items():
        text = text.replace(*planted) if planted else text
        for pattern, replacement in REWRITES.items():
            text = re.sub(pattern, replacement, text)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    headers = "cuda_runtime.h", source, "sarbench_exports.hpp"
    (folder / "unit.cpp").write_text("".join(f'#include "{name}"\n' for name in headers))
    succeeded(run(COMPILER, *FLAGS, "unit.cpp", "-o", "emulated.so", cwd=folder))
    return folder / "emulated.so"


def check(library, problem, trials):
    """A finished process, which printed each trial's name and its signal-to-error ratio.

    The sanitizer has to be the first library that a process loads.
    """
    stored = library.with_name("trials.pickle")
    stored.write_bytes(pickle.dumps(list(trials)))
    first = (
        succeeded(run(COMPILER, f"-print-file-name={name}")).strip()
        for name in ("libasan.so", "libstdc++.so")
    )
    sanitized = {"LD_PRELOAD": " ".join(first), "ASAN_OPTIONS": "detect_leaks=0"}
    return run(sys.executable, __file__, library, problem, stored, env=os.environ | sanitized)


def _check_here(library, name, stored):
    driver, problem = NativeDriver(library), find_workloads().problems[name]
    for trial in pickle.loads(Path(stored).read_bytes()):
        print(trial.name, end="\t", flush=True)
        plan = driver.prepare(problem.steps(trial.shapes, trial.parameters))
        output, _ = driver.call_from_host(plan, trial.inputs)
        try:
            print(problem.expect(*trial.inputs, **trial.parameters).check(output))
        except WrongError as error:
            sys.exit(f"wrong: {error}")
        driver.release()  # or the next trial could find its answer in the pool


if __name__ == "__main__":
    _check_here(*sys.argv[1:])
