"""The processes behind a worker, and the sockets to them: one process, or ranks under mpirun."""

import json
import os
import select
import signal
import socket
import struct
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from time import monotonic
from typing import Any

from sarbench.paths import LAUNCHER
from sarbench.team import Seat

Reply = dict[str, Any]

MPIRUN = "mpirun"
# Open MPI's. A variable that the user has set wins.
MPI_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",  # as in most containers
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_mpi_yield_when_idle": "1",  # a rank that waits may share its core
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    # All ranks are on this host, whatever a scheduler has allotted.
    "OMPI_MCA_ras": "^slurm",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
}
CLEARING_UP = 5  # s for mpirun to remove its shared memory, once its ranks are dead
KILLED = 128  # is added to the signal's number in an exit status
POLL = 0.1  # s
CREDENTIALS = struct.Struct("3i")  # pid, uid and gid


def _kill_group(leader: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGKILL)


class Lone:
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
            self.process = subprocess.Popen(command, pass_fds=descriptors, **options)
        self.pids = [self.process.pid]

    def ask(self, line: bytes) -> Reply:
        """The reply is empty if the process has died."""
        self._socket.sendall(line)
        return json.loads(self._replies.readline() or "{}")

    def stop(self) -> None:
        _kill_group(self.process.pid)
        self.process.wait()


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
        command = [MPIRUN, "--oversubscribe", "--bind-to", "none"]
        for rank, seat in enumerate(seats):
            # A rank's GPU is chosen before it starts, because MPI_Init may open CUDA.
            command += [
                "-n",
                "1",
                *(f for v in seat.variables.items() for f in ("-x", "=".join(v))),
            ]
            command += [python, "-P", str(LAUNCHER), "sarbench.worker.rank", address, str(rank)]
            command += [seat.device, ",".join(map(str, seat.cores)), ":"]
        self.process = subprocess.Popen(command[:-1], env=MPI_SETTINGS | env, **options)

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

    def obituary(self) -> str:
        """mpirun ends with the status of the first rank to die."""
        try:
            code = self.process.wait(min(CLEARING_UP, self._timeout))
        except subprocess.TimeoutExpired:
            return "a rank died"
        if code - KILLED in signal.valid_signals():
            return f"a rank was killed: {signal.strsignal(code - KILLED)}"
        return f"a rank died, and {MPIRUN} ended with status {code}"

    def stop(self) -> None:
        for pid in self.pids:
            _kill_group(pid)
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(CLEARING_UP if self.pids else 0)
        _kill_group(self.process.pid)
        self.process.wait()


def is_harmless(status: str) -> bool:
    """Whether a worker can go on after this failure. A device's errors are sticky."""
    return status in ("wrong", "unsupported")
