"""The package, installed away from the checkout, runs a study from an empty folder."""

import os
import sys
import sysconfig

import pytest
from support import run, succeeded

from sarbench.analysis.csv_files import read_table
from sarbench.paths import STUDY

PIP = sys.executable, "-m", "pip", "--disable-pip-version-check"


def files_under(folder):
    return {path for path in folder.rglob("*") if "__pycache__" not in path.parts}


def installed_from(source, folder):
    """A new environment that has the package, and the package's folder in it."""
    if source == "git" and not (STUDY / ".git").exists():
        pytest.skip("this is not a git checkout")
    where = f"git+{STUDY.as_uri()}" if source == "git" else STUDY
    succeeded(run(*PIP, "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", folder, where))
    venv = folder / "venv"
    succeeded(run(sys.executable, "-m", "venv", "--without-pip", venv))
    succeeded(run(*PIP, "--python", venv, "install", "--no-deps", *folder.glob("*.whl")))
    (packages,) = venv.glob("lib/python*/site-packages")
    assert [path.name for path in packages.iterdir() if "-info" not in path.name] == ["sarbench"]
    # Borrows the dependencies, but not the checkout: .pth files in a borrowed folder are not read.
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return venv, packages / "sarbench"


def test_an_install_from_git_has_all_of_the_study(tmp_path):
    venv, package = installed_from("git", tmp_path)
    folders = "analysis", "workloads", "baseline_cuda", "implementations", "workflow", "paper"
    listing = run("git", "ls-tree", "-r", "--name-only", "HEAD", "Snakefile", *folders, cwd=STUDY)
    committed = succeeded(listing).splitlines()
    assert committed
    assert [name for name in committed if not (package / name).is_file()] == []
    command = "check", "numpy", "--problems", "calibrate"
    assert "0 failed" in succeeded(run(venv / "bin" / "sarbench", *command, cwd=tmp_path))


@pytest.mark.parametrize("source", ["checkout", pytest.param("git", marks=pytest.mark.long)])
def test_an_installed_package_runs_and_writes_only_where_it_is_run(tmp_path, source):
    venv, _ = installed_from(source, tmp_path)
    home, empty = tmp_path / "home", tmp_path / "empty"
    home.mkdir(), empty.mkdir()
    installed = files_under(venv)
    environment = {"PATH": os.environ["PATH"], "HOME": str(home)}
    command = "run", "--preset", "smoke", "--frameworks", "numpy", "--problems", "image"
    succeeded(run(venv / "bin" / "sarbench", *command, cwd=empty, env=environment))
    out = empty / "results" / "local"
    assert set(read_table(out / "measurements.csv")["status"]) == {"ok"}
    assert (out / "figures" / "picture-1.webp").exists()
    assert str(STUDY) not in (out / "work" / "plan.json").read_text()
    assert files_under(venv) == installed
    assert files_under(home) == set()
