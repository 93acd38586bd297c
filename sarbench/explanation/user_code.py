"""Tell the user's own code from a library's, and describe it so that an address gives its line.

This runs in the process that is explained, so it imports only the standard library.
"""

import csv
import gc
import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatch
from importlib.util import find_spec
from opcode import opmap
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

from sarbench.base.errors import UserError
from sarbench.base.paths import PACKAGE

# For `Layout` in follower.cpp, from CPython's pystate.h and pycore_frame.h: where a thread keeps
# its innermost frame, and where a frame keeps its caller and its instruction.
LAYOUTS = {
    (3, 11): (56, 8, 48, 56),
    (3, 12): (56, 0, 8, 56),
    (3, 13): (72, -1, 8, 56),
    (3, 14): (72, -1, 8, 56),
}
INSTALLED = {"site-packages", "dist-packages"}
CELLS = ("<ipython-input-*", "*/ipykernel_*/*.py", "<python-input-*", "<stdin*")


def frame_layout() -> tuple[int, int, int, int]:
    is_usual = sys.implementation.name == "cpython" and sys.maxsize > 2**32 and not sys.abiflags
    if not is_usual or sys.version_info[:2] not in LAYOUTS:
        first, *_, last = (f"{major}.{minor}" for major, minor in LAYOUTS)
        raise UserError(f"`explain` needs a standard 64-bit build of CPython {first} to {last}")
    return LAYOUTS[sys.version_info[:2]]


def bytecode_of(code: CodeType) -> tuple[int, int]:
    """The address and the length of the instructions, which end the object."""
    return id(code) + CodeType.__basicsize__, len(code.co_code)


def with_inner(code: CodeType) -> Iterator[CodeType]:
    """With its functions, classes and comprehensions."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from with_inner(constant)


def loaded_code() -> Iterator[CodeType]:
    return (each.__code__ for each in gc.get_objects() if type(each) is FunctionType)


def described(code: CodeType) -> dict[str, Any]:
    name = code.co_filename
    return {
        "address": bytecode_of(code)[0],
        "file": name if name.startswith("<") else str(Path(name).absolute()),
        "lines": [(start, line or code.co_firstlineno) for start, _, line in code.co_lines()],
        "imports": [2 * n for n, op in enumerate(code.co_code[::2]) if op == opmap["IMPORT_NAME"]],
    }


def _installed_elsewhere() -> Iterator[str]:
    """The files that pip has put in other folders on the path, as `--target` does."""
    for folder in (Path(entry).absolute() for entry in sys.path):
        if INSTALLED.isdisjoint(folder.parts):
            for record in folder.glob("*.dist-info/RECORD"):
                rows = csv.reader(record.read_text("utf-8").splitlines())
                yield from (str(folder / row[0]) for row in rows if row)


class UserFiles:
    """A file is the user's unless it is installed, or a framework holds or has generated it."""

    def __init__(self, frameworks: Iterable[str], generated: Iterable[str]) -> None:
        self._generated = list(generated)
        self._libraries = [PACKAGE, (PACKAGE / "analysis").resolve()]
        self._libraries.append(Path(sysconfig.get_path("stdlib")).resolve())
        for name in frameworks:  # one may be installed from its own checkout
            with suppress(ValueError):
                if (spec := find_spec(name)) and spec.origin and spec.submodule_search_locations:
                    self._libraries.append(Path(spec.origin).resolve().parent)
        self._prefixes = tuple(f"{folder}{os.sep}" for folder in self._libraries)
        self._verdicts = dict.fromkeys(_installed_elsewhere(), False)

    def include(self, name: str) -> None:
        self._verdicts[name] = True

    def _is_users(self, name: str) -> bool:
        if not INSTALLED.isdisjoint(name.split("/")) or name.startswith(self._prefixes):
            return False
        if any(fnmatch(name, pattern) for pattern in CELLS):
            return True
        if any(fnmatch(name, pattern) for pattern in self._generated):
            return False
        # Path.is_file would raise on a made-up name that is too long.
        return os.path.isfile(name) and not os.path.realpath(name).startswith(self._prefixes)  # noqa: PTH113

    def __contains__(self, name: str) -> bool:
        if name not in self._verdicts:
            self._verdicts[name] = self._is_users(name)
        return self._verdicts[name]
