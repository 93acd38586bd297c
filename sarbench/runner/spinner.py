"""Keep cores from sleeping until standard input is closed: `spinner.py CORE...`.

It writes a line once it has started. Any other program that wants one of the cores gets it at once.
It starts with each round, so it imports nothing but the standard library.
"""

import os
import select
import sys
from contextlib import suppress

LOWEST_PRIORITY = b"19"


def _give_way() -> None:
    os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    # Where Linux shares a core equally among sessions, that holds only within this one.
    with suppress(FileNotFoundError):
        os.write(os.open("/proc/self/autogroup", os.O_WRONLY), LOWEST_PRIORITY)


def _spin_on(core: int) -> None:
    os.sched_setaffinity(0, {core})
    while not select.select([sys.stdin], [], [], 0)[0]:
        os.sched_yield()


def main(cores: list[int]) -> None:
    _give_way()
    for core in cores:
        if os.fork() == 0:
            _spin_on(core)
            return
    print(flush=True)
    for _ in cores:
        os.wait()


if __name__ == "__main__":
    main([int(core) for core in sys.argv[1:]])
