"""A worker's main loop: read the supervisor's requests from a socket, and answer each in JSON."""

import faulthandler
import fcntl
import gc
import json
import os
import re
import select
import signal
import socket
import threading
import traceback
from collections.abc import Callable
from typing import Any

from sarbench.problem.expectation import WrongError
from sarbench.worker.audit import RefusedError
from sarbench.worker.driver import Launch, UnsupportedError
from sarbench.worker.tracing_session import TracingSession

OUT_OF_MEMORY = re.compile(
    r"out.?of.?(host.|device.)?memory|resource.exhausted|alloc(ation)?.fail|can.?(no)?t allocate"
    r"|invalid.buffer.size",
    re.IGNORECASE,
)
# As Clang, which most OpenCL drivers build with, and ArrayFire put it.
NO_FLOAT64 = re.compile(r"requires cl_khr_fp64|Double precision not supported")
REASON_LENGTH = 500


def failure(error: Exception) -> dict[str, Any]:
    if isinstance(error, WrongError):
        return {"status": "wrong", "reason": str(error), "ser_db": error.ser_db}
    if isinstance(error, RefusedError):
        return {"status": "wrong", "reason": str(error), "refused": True}
    if isinstance(error, UnsupportedError | NotImplementedError):
        return {"status": "unsupported", "reason": str(error)[:REASON_LENGTH]}
    if NO_FLOAT64.search(str(error)):
        return {"status": "unsupported", "reason": "it needs float64, which the device lacks"}
    traceback.print_exc()
    reason = " ".join(f"{type(error).__name__}: {error}".split())
    exhausted = isinstance(error, MemoryError) or OUT_OF_MEMORY.search(reason)
    return {"status": "out_of_memory" if exhausted else "crashed", "reason": reason[:REASON_LENGTH]}


def die_with_supervisor(lifeline: int) -> None:
    """Nothing is ever written to the lifeline: it closes when the supervisor ends."""
    # The kernel sends the signal, because this thread cannot while a hung call holds the GIL.
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpgrp())
    fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    select.select([lifeline], [], [])  # a `read` that blocks would suppress the signal
    os.killpg(0, signal.SIGKILL)  # it had closed already


def serve(channel: int, lifeline: int, begin: Callable[[Launch], Any] = TracingSession) -> None:
    faulthandler.enable()
    for descriptor in channel, lifeline:
        os.set_inheritable(descriptor, False)
    threading.Thread(target=die_with_supervisor, args=(lifeline,), daemon=True).start()
    # A framework's messages may hold bytes that are not UTF-8, which no record could store.
    stream = socket.socket(fileno=channel).makefile("rw", encoding="utf-8", errors="replace")
    for line in stream:
        method, arguments = json.loads(line)
        try:
            if method == "start":
                session, method, arguments = begin(Launch(**arguments)), "describe", {}
            reply = {"result": None if method == "greet" else session.answer(method, arguments)}
        except Exception as error:
            reply = {"failure": failure(error)}
        print(json.dumps(reply, ensure_ascii=False), file=stream, flush=True)
    gc.unfreeze()  # or the destructors that save a framework's caches would not run at exit
