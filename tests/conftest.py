import os
import shutil
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

from sarbench.analysis.publish import publish
from sarbench.analysis.results import Results
from sarbench.discovery import discover
from sarbench.environment import Workspace
from sarbench.machine import probe
from sarbench.paths import STUDY
from sarbench.supervisor import Worker

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")
# Tests run side by side, so an idle thread that spins takes its core from another test.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Keeps the tests out of the user's cache folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def machine():
    return probe()


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("SARBENCH_DATA"):
        pytest.skip("SARBENCH_DATA is not set")
    return Path(os.environ["SARBENCH_DATA"]).absolute()


@pytest.fixture(scope="session")
def redrawn(tmp_path_factory):
    """Draws a folder of the reference run from its records alone, once for its group of tests."""
    copy = tmp_path_factory.mktemp("stored") / "reference"
    drawn = shutil.ignore_patterns("figures", "*.html", "*.pdf", "*.csv")
    shutil.copytree(STUDY / "results/reference", copy, ignore=drawn)

    @cache
    def redrawn(name):
        publish(copy / name)
        return Results(copy / name)

    return redrawn


@pytest.fixture
def open_toy(machine):
    """Starts the framework in a folder, on the CPU."""
    workers = []

    def open_toy(folder, timeout=60):
        variant = discover(folder.parent)[folder.name].headline("cpu")
        workers.append(Worker(variant, machine.devices["cpu"], Workspace.of_user(), timeout))
        return workers[-1]

    yield open_toy
    for worker in workers:
        worker.stop()
