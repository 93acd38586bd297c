"""Toy frameworks, tiny studies and the command line, as the tests use them."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from textwrap import dedent

import pytest

from sarbench.base.paths import STUDY
from sarbench.frameworks.availability import assess
from sarbench.records.status import Failure
from sarbench.runner.environment import Workspace
from sarbench.runner.supervisor import Worker
from sarbench.study.plan import WORK_FOLDER

TOY_MANIFEST = """\
kind = "toy"
requires = []
install = "nothing to install"
devices = ["cpu"]
headline = "array"

[variants.array]
parent = "openmp/plain"
adds = "a fault"
"""


def toy(parent, name="toy", functions="", runtime="", manifest=TOY_MANIFEST):
    """The NumPy framework under another name, with code appended to override parts of it."""
    folder = parent / name
    folder.mkdir(parents=True)
    keep = "honest_calibrate = calibrate\n"
    for file, extra in ("array.py", keep + dedent(functions)), ("runtime.py", dedent(runtime)):
        original = (STUDY / "implementations" / "numpy" / file).read_text()
        (folder / file).write_text(f"{original}\n{extra}\n")
    (folder / "framework.toml").write_text(manifest)
    return folder


def copy_of_study(target):
    """A checkout that a test may edit."""
    parts = "sarbench analysis workloads baseline_cuda implementations workflow profiles paper"
    for name in parts.split():
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(STUDY / name, target / name, symlinks=True, ignore=ignored)
    for name in "Snakefile", "config.yaml":
        shutil.copy(STUDY / name, target)
    return target


def tiny_config(path, sides=(32,), limits=None, **keys):
    """A config file for a study of `calibrate` in two rounds, on the CPU."""
    preset = {
        "rounds": 2,
        "cold_problems": ["calibrate"],
        "limits": {"sample_seconds": 0.001, "call_seconds": 5, "timeout_seconds": 60}
        | {"quiet_margin": 0}  # tests share the machine
        | (limits or {}),
        "sweeps": dict.fromkeys(["cpu", "cuda"], {"sides": list(sides), "anchor": sides[0]}),  # noqa: RUF024
    }
    defaults = {"preset": "tiny", "device": "cpu", "problems": "calibrate", "modes": "resident"}
    defaults["leave_out"] = "openmp/tuned"  # each new study would compile it, for seconds
    table = defaults | {"out": path.parent / "out", "presets": {"tiny": preset}} | keys
    path.write_text(json.dumps(table, default=str))
    return path


def run(*command, **options):
    return subprocess.run(
        list(map(str, command)),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    )


def sarbench(*arguments, **options):
    return run(sys.executable, "-m", "sarbench", *arguments, **options)


def share_libraries(out):
    """Lets a study use, and add to, what this test process has compiled."""
    own, shared = Workspace(out / WORK_FOLDER).libraries, Workspace.of_user().libraries
    if not own.exists():
        shared.mkdir(parents=True, exist_ok=True)
        own.parent.mkdir(parents=True, exist_ok=True)
        own.symlink_to(shared)


def snakemake(config_file, target="all", cwd=STUDY):
    if config_file.suffix == ".json":  # a tiny_config
        share_libraries(Path(json.loads(config_file.read_text())["out"]))
    options = "--cores", "all", "--configfile", config_file
    return run(sys.executable, "-m", "snakemake", target, *options, cwd=cwd)


def succeeded(result):
    assert result.returncode == 0, result.stdout
    return result.stdout


def refused(result):
    """The one line with which a command turned bad input down."""
    assert result.returncode == 2, result.stdout
    (line,) = result.stdout.splitlines()
    return line


def skip_unless_required(reason):
    """CI sets SARBENCH_NO_SKIPS, so that a framework cannot drop out of it unnoticed."""
    (pytest.fail if os.environ.get("SARBENCH_NO_SKIPS") else pytest.skip)(reason)


@contextmanager
def started_on_cpu(machine, variant):
    """The variant's worker. The test is skipped if the variant cannot run here."""
    # A framework that users must point to is in no package registry, so CI cannot have it.
    skip = pytest.skip if variant.framework.manifest.variables else skip_unless_required
    if obstacle := assess(variant.framework, "cpu", machine).obstacle:
        skip(obstacle)
    with Worker(variant, machine.devices["cpu"], Workspace.of_user(), timeout=600) as worker:
        try:
            worker.start()
        except Failure as failure:
            skip(failure.reason)
        yield worker
