"""What a worker's process is started with."""

import os
import subprocess
import sys

import pytest

from sarbench.frameworks.discovery import discover
from sarbench.runner.environment import THREAD_WAITING, variables

TIMEOUT = "OPENBLAS_THREAD_TIMEOUT"


@pytest.mark.parametrize(
    ("chosen", "spins"),
    [({}, 1000), ({"OMP_WAIT_POLICY": "passive"}, 0), ({"GOMP_SPINCOUNT": "77"}, 77)],
)
def test_an_idle_openmp_thread_spins_briefly_unless_the_user_has_chosen(
    chosen, spins, tmp_path, monkeypatch
):
    for name in THREAD_WAITING:
        monkeypatch.delenv(name, raising=False)
    for name, value in (chosen | {"OMP_DISPLAY_ENV": "verbose"}).items():
        monkeypatch.setenv(name, value)
    environment = os.environ | variables(discover()["openmp"].headline("cpu"), tmp_path)
    command = [sys.executable, "-c", "import ctypes; ctypes.CDLL('libgomp.so.1')"]
    shown = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert f"GOMP_SPINCOUNT = '{spins}'" in shown.stderr


@pytest.mark.parametrize(("chosen", "given"), [("OMP_WAIT_POLICY", "16"), (TIMEOUT, None)])
def test_blas_threads_spin_briefly_unless_the_user_has_chosen_for_them(
    chosen, given, tmp_path, monkeypatch
):
    monkeypatch.delenv(TIMEOUT, raising=False)
    monkeypatch.setenv(chosen, "20")
    assert variables(discover()["numpy"].headline("cpu"), tmp_path).get(TIMEOUT) == given
