"""Which cores are kept from sleeping, and the processes that do it."""

import os
import subprocess
import sys

import psutil
import pytest

from sarbench.runner import awake_cores
from sarbench.runner.awake_cores import cores_to_keep_awake, kept_awake

CORES = sorted(os.sched_getaffinity(0))[:2]


@pytest.mark.parametrize(
    ("flags", "cores", "limits", "awake"),
    [
        ("fpu hypervisor avx2", range(16), {"cpu.max": "max 100000"}, [0, 2, 4, 6]),
        ("fpu hypervisor", range(8, 12), {"cpu/cpu.cfs_quota_us": "-1"}, [8]),
        ("fpu hypervisor", range(128), {}, list(range(0, 16, 2))),
        ("fpu hypervisor", range(2), {}, []),
        ("fpu avx2", range(16), {}, []),
        ("fpu hypervisor", range(16), {"cpu.max": "400000 100000"}, []),
        ("fpu hypervisor", range(16), {"cpu/cpu.cfs_quota_us": "400000"}, []),
    ],
)
def test_only_a_virtual_machine_with_time_to_spare_has_any(
    flags, cores, limits, awake, tmp_path, monkeypatch
):
    (tmp_path / "cpu").mkdir()
    for name, text in (limits | {"cpuinfo": f"model\t: 207\nflags\t\t: {flags}"}).items():
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(awake_cores, "CPU_INFO", tmp_path / "cpuinfo")
    monkeypatch.setattr(awake_cores, "CGROUP", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(cores))
    assert cores_to_keep_awake() == awake


def spinners_of(pid):
    (leader,) = (
        p for p in psutil.Process(pid).children() if awake_cores.SPINNER[-1] in p.cmdline()
    )
    return leader.children()


def test_each_core_has_a_spinner_that_gives_way_and_ends_with_the_round():
    with kept_awake(CORES) as awake:
        spinners = spinners_of(os.getpid())
        while sorted(each.cpu_affinity() for each in spinners) != [[core] for core in CORES]:
            os.sched_yield()
        assert awake == CORES
        assert {os.sched_getscheduler(each.pid) for each in spinners} == {os.SCHED_IDLE}
    assert not any(each.is_running() for each in spinners)


def test_spinners_end_with_a_job_that_is_killed():
    job = (
        "from sarbench.runner.awake_cores import kept_awake\n"
        f"with kept_awake({CORES}): print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", job], **pipes) as process:
        process.stdout.readline()
        spinners = spinners_of(process.pid)
        process.kill()
    assert len(spinners) == len(CORES) and psutil.wait_procs(spinners, timeout=60)[1] == []


def test_a_spinner_that_cannot_start_keeps_no_core(monkeypatch):
    monkeypatch.setattr(awake_cores, "SPINNER", ["false"])
    with kept_awake(CORES) as awake:
        assert awake == []
