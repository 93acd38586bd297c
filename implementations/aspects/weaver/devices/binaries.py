"""Compiled code, kept between processes."""

import hashlib
import tempfile
from collections.abc import Callable
from pathlib import Path

import platformdirs


def compiled(key: object, suffix: str, build: Callable[[Path], object]) -> Path:
    """The file for `key`, which `build` writes if there is none yet."""
    folder = platformdirs.user_cache_path("aspects", ensure_exists=True)
    path = folder / (hashlib.sha256(repr(key).encode()).hexdigest() + suffix)
    if not path.exists():
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            build(unfinished := Path(scratch, path.name))
            unfinished.replace(path)
    return path
