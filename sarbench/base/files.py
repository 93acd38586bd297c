"""Write files so that none is ever seen half written, and compute digests of their content."""

import fcntl
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sarbench.base.code import essence

DIGEST_LENGTH = 12
PARTIAL = ".partial-sarbench-"  # starts the name of each scratch folder, and of no file of a user's


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path to write a file or folder to; it becomes `path` only on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=PARTIAL, dir=path.parent))
    try:
        yield scratch / path.name
        (scratch / path.name).replace(path)
    finally:
        shutil.rmtree(scratch)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keeps other threads and processes from making the same file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_name(f".{path.stem}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def write_atomically(path: Path, content: str | bytes) -> None:
    with atomic(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


def printable(name: str | Path) -> str:
    """A file's name, with an escape for each byte that is not UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")


def digest(*values: object) -> str:
    """A short name for JSON-like values."""
    text = json.dumps(values, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:DIGEST_LENGTH]


def source_files(root: Path) -> list[Path]:
    """The files at or under `root` that can change a result: not prose, caches or backups."""
    if root.is_file():
        return [root]
    return sorted(
        path
        for path in root.rglob("*")
        if path.is_file()
        and not path.name.endswith((".md", "~"))
        and not any(part.startswith((".", "__pycache__")) for part in path.relative_to(root).parts)
    )


def file_digest(path: Path, entries: frozenset[str] | None = None) -> str:
    """A digest that leaves out comments and layout. `entries` is as for `code.essence`."""
    return hashlib.sha256(essence(path.name, path.read_bytes(), entries)).hexdigest()


def source_digest(*roots: Path, of_file: Callable[[Path], str] = file_digest) -> str:
    """A digest of source files that does not depend on where they lie."""
    files = [(root, path) for root in roots for path in source_files(root)]
    return digest([(str(path.relative_to(root)), of_file(path)) for root, path in files])


def text_digest(root: Path) -> str:
    """The same, of every byte."""
    return source_digest(root, of_file=lambda path: hashlib.sha256(path.read_bytes()).hexdigest())
