"""Start, talk to and stop the processes that run a variant: a single one, or ranks under mpirun."""

import json
import os
import select
import signal
import socket
import struct
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from time import monotonic
from typing import Any

import psutil

from sarbench.base.paths import LAUNCHER
from sarbench.frameworks.mpi import MPI_SETTINGS, MPIRUN, launch_command
from sarbench.runner.seats import Seat

Reply = dict[str, Any]
CLEARING_UP = 5  # s for mpirun to remove its shared memory, once its ranks are dead
EXIT_SECONDS = 10  # for a worker to save its caches and exit, once it is asked to
KILLED = 128  # is added to the signal's number in an exit status
POLL = 0.1  # s
CREDENTIALS = struct.Struct("3i")  # pid, uid and gid
REAPER = [sys.executable, "-I", "-S", str(Path(__file__).with_name("reaper.py"))]


def _kill_group(leader: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGKILL)


def _stop_reaper(reaper: subprocess.Popen[bytes]) -> None:
    """Returns once all that ran under it is dead."""
    while reaper.poll() is None:
        reaper.terminate()
        with suppress(subprocess.TimeoutExpired):
            reaper.wait(POLL)


def _await_exit(reaper: subprocess.Popen[bytes], channels: Iterable[socket.socket]) -> None:
    """A worker exits as any Python program does, once its requests have ended."""
    with suppress(OSError, subprocess.TimeoutExpired):
        for channel in channels:
            channel.shutdown(socket.SHUT_WR)
        reaper.wait(EXIT_SECONDS)


@contextmanager
def _on_interrupt(stop: Callable[[], None]) -> Iterator[None]:
    """Stop a worker that is interrupted in a request, so that no later request waits behind it."""
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        stop()
        raise


class SingleProcess:
    """One process. `options` are for Popen, and `resources` outlives it."""

    def __init__(self, python: str, timeout: float, resources: ExitStack, **options: Any) -> None:
        keep = resources.enter_context
        (self._socket, theirs), (held, lifeline) = socket.socketpair(), socket.socketpair()
        keep(self._socket), keep(held)
        self._socket.settimeout(timeout)
        self._replies = keep(self._socket.makefile("r", encoding="utf-8"))
        with theirs, lifeline:
            descriptors = theirs.fileno(), lifeline.fileno()
            command = [python, "-P", str(LAUNCHER), "sarbench.worker", *map(str, descriptors)]
            self.process = subprocess.Popen([*REAPER, *command], pass_fds=descriptors, **options)

    @property
    def pids(self) -> list[int]:
        """The worker's, and those of any processes that it has detached."""
        with suppress(psutil.NoSuchProcess):
            return [child.pid for child in psutil.Process(self.process.pid).children()]
        return []

    def ask(self, line: bytes) -> Reply:
        """The reply is empty if the process has died."""
        with _on_interrupt(self.stop):
            self._socket.sendall(line)
            return json.loads(self._replies.readline() or "{}")

    def let_exit(self) -> None:
        _await_exit(self.process, [self._socket])

    def stop(self) -> None:
        _stop_reaper(self.process)


class Ranks:
    """Each rank has a socket of its own. So an idle one sleeps where MPI would spin, and the
    death of any is seen at once, whatever the others are waiting for.
    """

    def __init__(
        self,
        python: str,
        seats: Sequence[Seat],
        timeout: float,
        resources: ExitStack,
        env: dict[str, str],
        **options: Any,
    ) -> None:
        self._count, self._timeout, self._keep = len(seats), timeout, resources.enter_context
        self._channels: dict[socket.socket, int] = {}
        self.pids: list[int] = []
        self._listener = self._keep(socket.socket(socket.AF_UNIX))
        self._listener.bind("")  # an abstract name, since a path in the workspace may be too long
        self._listener.listen()
        address = self._listener.getsockname().hex()
        program = [python, "-P", str(LAUNCHER), "sarbench.worker.rank", address]
        command = launch_command(
            (seat.variables, [*program, str(rank), seat.device, ",".join(map(str, seat.cores))])
            for rank, seat in enumerate(seats)
        )
        self.process = subprocess.Popen([*REAPER, *command], env=MPI_SETTINGS | env, **options)

    def _readable(self, sockets: list[socket.socket], deadline: float) -> list[socket.socket]:
        ready = select.select(sockets, [], [], max(deadline - monotonic(), 0))[0]
        if not ready:
            raise TimeoutError
        return ready

    def _admit(self) -> None:
        """A rank sends its number, with the end of its lifeline that the supervisor is to hold."""
        channel = self._keep(self._listener.accept()[0])
        peer = channel.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, CREDENTIALS.size)
        if CREDENTIALS.unpack(peer)[1] != os.getuid():  # any user can reach an abstract name
            return
        channel.settimeout(self._timeout)
        greeting, descriptors, _, _ = socket.recv_fds(channel, 64, 1, socket.MSG_CMSG_CLOEXEC)
        if not descriptors:
            raise ConnectionError
        self._keep(socket.socket(fileno=descriptors[0]))
        self._channels[channel], pid = map(int, greeting.split())
        self.pids.append(pid)

    def _gather(self, deadline: float) -> None:
        while len(self._channels) < self._count:
            if self.process.poll() is not None:
                raise ConnectionError
            if monotonic() > deadline:
                raise TimeoutError
            if select.select([self._listener], [], [], POLL)[0]:
                self._admit()

    def _replies(self, deadline: float) -> Iterator[tuple[int, Reply]]:
        unread = dict.fromkeys(self._channels, b"")
        while unread:
            for channel in self._readable(list(unread), deadline):
                more = b""
                with suppress(ConnectionError):
                    more = channel.recv(1 << 16)
                unread[channel] += more
                if not more or more.endswith(b"\n"):
                    line = unread.pop(channel)
                    yield self._channels[channel], json.loads(line) if more else {}

    def ask(self, line: bytes) -> Reply:
        """Rank 0's reply, unless a rank fails. It is empty if one has died."""
        with _on_interrupt(self.stop):
            return self._ask(line)

    def _ask(self, line: bytes) -> Reply:
        deadline, replies = monotonic() + self._timeout, {}
        self._gather(deadline)
        for channel in self._channels:
            channel.sendall(line)
        for rank, reply in self._replies(deadline):
            # After any other failure the rest may wait for that rank for ever.
            if "result" not in reply and not (reply and is_harmless(reply["failure"]["status"])):
                return reply
            replies[rank] = reply
        return replies[0]

    def exit_reason(self) -> str:
        """mpirun ends with the status of the first rank to die."""
        try:
            code = self.process.wait(min(CLEARING_UP, self._timeout))
        except subprocess.TimeoutExpired:
            return "a rank died"
        if code - KILLED in signal.valid_signals():
            return f"a rank was killed: {signal.strsignal(code - KILLED)}"
        return f"a rank died, and {MPIRUN} ended with status {code}"

    def let_exit(self) -> None:
        _await_exit(self.process, self._channels)
        if self.process.poll() is not None:
            self.pids.clear()  # other processes may now be given these numbers

    def stop(self) -> None:
        for pid in self.pids:
            _kill_group(pid)
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(CLEARING_UP if self.pids else 0)
        _stop_reaper(self.process)


def is_harmless(status: str) -> bool:
    """Whether a worker can go on after this failure. A device's errors are sticky."""
    return status in ("wrong", "unsupported")
