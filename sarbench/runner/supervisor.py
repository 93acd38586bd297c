"""Keep a variant in a process of its own, so that a crash or a hang costs one case."""

import json
import os
import re
import signal
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

import psutil

from sarbench.base.disk import require_room
from sarbench.frameworks.availability import remedy
from sarbench.frameworks.framework import Variant
from sarbench.frameworks.toolchain import BuildError
from sarbench.records.machine import Device
from sarbench.records.status import Failure
from sarbench.records.team import ALONE, Team
from sarbench.runner.environment import Workspace, launch, variables
from sarbench.runner.processes import Ranks, SingleProcess, is_harmless
from sarbench.runner.seats import Seat, seats
from sarbench.runner.session_proxy import session_proxy
from sarbench.worker.gate import GateSettings

LOG_TAIL = 4000  # characters


def _letters(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


class Worker:
    """A variant's process: started on demand, and again after a failure that may have harmed it."""

    def __init__(
        self,
        variant: Variant,
        device: Device,
        workspace: Workspace,
        timeout: float,
        cache: Path | None = None,
        tracers: dict[str, str] | None = None,
    ) -> None:
        self.variant, self.device, self.timeout = variant, device, timeout
        self.description: dict[str, str] = {}
        self._workspace, self._tracers = workspace, tracers or {}
        self._cache = cache or workspace.cache(variant)
        self._process: SingleProcess | Ranks | None = None
        self._is_only_python = False
        self.team = ALONE
        self.gate: GateSettings | None = None
        """Set before it starts, if the start is to be timed."""
        self.session = session_proxy(self.request)
        """Its methods run in the worker, and raise Failure."""
        self._resources = ExitStack()
        self._cannot_start: Failure | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def running(self) -> bool:
        return self._process is not None and not self._is_only_python

    @property
    def seats(self) -> list[Seat]:
        """One for each rank, or none if the variant is not distributed."""
        distributed = self.variant.framework.manifest.distributed
        return seats(self.team, self.device.kind) if distributed else []

    def assemble(self, team: Team) -> None:
        """Run what follows on these ranks. A variant that has none stays on its one device."""
        if self.seats and team != self.team:
            self.stop()
            self.team, self._cannot_start = team, None

    def start_python(self) -> None:
        """Have the process ready, with nothing of the variant loaded. Ranks are left to `start`."""
        if not (self._process or self.seats):
            self._spawn()
            self._is_only_python = True
            with suppress(Failure):  # `start` meets it again, and says why
                self._exchange("greet", {})

    def start(self) -> None:
        """Make sure that the variant is open on its device, or raise Failure."""
        if self._cannot_start:
            raise self._cannot_start
        if self.running:
            return
        try:
            arguments = asdict(launch(self.variant, self.device, self._workspace, self.team))
            arguments |= {"tracers": self._tracers, "gate": self.gate}
            if not self._process:
                self._spawn()
            self._is_only_python = False
            self.description = self._exchange("start", arguments)
            self._require_right_device()
        except BuildError as error:
            self._cannot_start = Failure("unavailable", self._with_remedy(str(error)))
            raise self._cannot_start from error
        except Failure as failure:
            self.stop()
            if failure.status in ("timeout", "out_of_memory"):
                raise
            reason = f"cannot start: {failure.reason}"
            if not failure.reason.startswith(("SyntaxError", "IndentationError", "NameError")):
                reason = self._with_remedy(reason)  # no installation mends those
            self._cannot_start = Failure("unavailable", reason, log=failure.log)
            raise self._cannot_start from failure

    def _with_remedy(self, reason: str) -> str:
        return f"{reason}; it needs: {remedy(self.variant.framework)}"

    def _require_right_device(self) -> None:
        """Each rank names its own device, on a line of its own."""
        opened = self.description.get("device", "")
        names = opened.split("\n") if self.seats else [opened]
        kinds = [seat.device for seat in self.seats] or [self.device.kind]
        self.description = self.description | {"device": " + ".join(dict.fromkeys(names))}
        for name, kind in zip(names, kinds, strict=True):
            if not name:
                raise Failure("unavailable", "`describe` does not name the `device`")
            if kind != "cpu" and _letters(self.device.driver_name) not in _letters(name):
                raise Failure("unavailable", f"it opened {name}, not {self.device.name}")

    def _spawn(self) -> None:
        environment = os.environ | variables(self.variant, self._cache)
        self._log = self._resources.enter_context(tempfile.TemporaryFile(dir=self._cache))  # noqa: SIM115
        python, rest = self.variant.framework.python, (self.timeout, self._resources)
        options: dict[str, Any] = {"stdin": subprocess.DEVNULL, "start_new_session": True}
        options |= {
            "stdout": self._log,
            "stderr": self._log,
            "env": environment,
            "cwd": self._cache,
        }
        if self.seats:
            self._process = Ranks(python, self.seats, *rest, **options)
        else:
            self._process = SingleProcess(python, *rest, **options)

    def request(self, method: str, **arguments: Any) -> Any:
        """Call a method of the worker's Session, and return its result or raise Failure."""
        self.start()
        return self._exchange(method, arguments)

    def _exchange(self, method: str, arguments: dict[str, Any]) -> Any:
        assert self._process is not None
        try:
            reply = self._process.ask(json.dumps([method, arguments], default=str).encode() + b"\n")
        except TimeoutError:
            failure = Failure("timeout", f"no answer to `{method}` in {self.timeout:g} s")
        except ConnectionError:
            failure = self._cause_of_death()
        else:
            if "result" in reply:
                return reply["result"]
            failure = Failure(**reply["failure"]) if reply else self._cause_of_death()
        if not is_harmless(failure.status):
            failure.log = self._log_tail()
            self.stop()
            require_room(self._cache, failure.reason + failure.log)
        raise failure

    def _cause_of_death(self) -> Failure:
        assert self._process is not None
        if isinstance(self._process, Ranks):
            return Failure("crashed", self._process.exit_reason())
        code = self._process.process.wait(self.timeout)
        if code == -signal.SIGKILL:
            return Failure(
                "out_of_memory", "killed by SIGKILL, as when the host runs out of memory"
            )
        if code < 0:
            return Failure("crashed", f"killed by {signal.Signals(-code).name}")
        last_words = self._log_tail().strip().rpartition("\n")[2]
        return Failure("crashed", f"exited with status {code}: {last_words}".removesuffix(": "))

    def _log_tail(self) -> str:
        self._log.seek(0)
        return self._log.read().decode(errors="replace")[-LOG_TAIL:]

    def trace_with(self, tracers: dict[str, str]) -> None:
        """Attach the tracers to the running process, or else have the next one start with them."""
        self._tracers = tracers
        with suppress(Failure):
            if self.running and not self.session.attach(tracers):
                self.stop()

    def unload(self) -> None:
        """Drop the case. A worker that cannot is replaced, which drops it too."""
        if self.running:
            with suppress(Failure):
                self._exchange("unload", {})

    def host_bytes(self) -> int:
        pids = self._process.pids if self._process else []
        with suppress(psutil.NoSuchProcess):  # mpirun reaps a rank that dies between two cases
            return sum(psutil.Process(pid).memory_info().rss for pid in pids)
        return 0

    def finish(self) -> None:
        """Stop it, but let it exit normally first: some frameworks save their caches only then."""
        if self._process:
            self._process.let_exit()
        self.stop()

    def stop(self) -> None:
        if self._process:
            self._process.stop()
            self._process = None
        self._resources.close()
