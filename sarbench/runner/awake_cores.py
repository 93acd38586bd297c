"""Keep a few cores of a virtual machine from sleeping, so that the gate can find a quiet one.

On a busy host, a virtual core that has just woken mostly runs at half speed, and one that never
sleeps does so far less often. See docs/method.md.
"""

import os
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

SPINNER = [sys.executable, "-I", "-S", str(Path(__file__).with_name("spinner.py"))]
CPU_INFO, CGROUP = Path("/proc/cpuinfo"), Path("/sys/fs/cgroup")
LEAST_CORES, MOST_AWAKE = 4, 8


def _has_quota() -> bool:
    """Whether this is a container whose CPU time is rationed, which spinning would use up."""
    limits = [*CGROUP.glob("cpu.max"), *CGROUP.glob("cpu/cpu.cfs_quota_us")]
    return any(limit.read_text().split()[0] not in ("max", "-1") for limit in limits)


def cores_to_keep_awake() -> list[int]:
    """A quarter of the cores, or none. Real cores gain nothing, and would lose some clock speed."""
    cores = sorted(os.sched_getaffinity(0))
    is_virtual = re.search(r"^flags\s*:.* hypervisor\b", CPU_INFO.read_text(), re.MULTILINE)
    if not is_virtual or len(cores) < LEAST_CORES or _has_quota():
        return []
    # A physical core's two threads are numbered side by side, or half of all the cores apart.
    return cores[: len(cores) // 2 : 2][:MOST_AWAKE]


@contextmanager
def kept_awake(cores: Sequence[int]) -> Iterator[list[int]]:
    """Yields the cores, or none if the system does not let a process give way to all others."""
    if not cores:
        yield []
        return
    with subprocess.Popen(
        [*SPINNER, *map(str, cores)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as spinner:
        assert spinner.stdout
        yield list(cores) if spinner.stdout.readline() else []
