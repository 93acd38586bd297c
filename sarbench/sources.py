"""The files that make up one variant, and a digest that changes when they do."""

import ast
import hashlib
import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from sarbench.files import digest, source_files
from sarbench.frameworks import Variant

INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
# A file that Python names, as in `Path(__file__).with_name("echo.cu")`.
QUOTED_FILE = re.compile(r"""["']([\w./-]+\.\w+)["']""")
# How Python and native code ask for the kernel folder at run time.
LOADS_KERNELS = re.compile(r"\b(kernel_folder|kernel_source)\s*\(")


def read_source(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


@lru_cache(1024)  # variants share most of their files
def _named_by(text: str) -> tuple[str, ...]:
    return *_imported(text), *QUOTED_FILE.findall(text)


def _imported(text: str) -> Iterator[str]:
    """The paths that a module's relative imports may mean, from its own folder."""
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):  # the worker reports it, as the variant's failure
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.level:
            package = "../" * (node.level - 1) + ((node.module or "").replace(".", "/") or ".")
            for module in package, *(f"{package}/{alias.name}" for alias in node.names):
                yield from (f"{module}.py", f"{module}/__init__.py")


def reachable(
    roots: Iterable[str], names: Collection[str], read: Callable[[str], str], kernels: str
) -> list[str]:
    """`roots`, then all of `names` that they import, include, name, or load from `kernels`."""
    found = list(dict.fromkeys(roots))
    for name in found:
        text, folder = read(name), posixpath.dirname(name)
        if name.endswith(".py"):
            paths = [f"{folder}/{path}" for path in _named_by(text)]
        else:
            paths = [f"{at}/{path}" for path in INCLUDE.findall(text) for at in (folder, kernels)]
        if LOADS_KERNELS.search(text):
            paths += [other for other in names if other.startswith(f"{kernels}/")]
        wanted = dict.fromkeys(map(posixpath.normpath, paths))
        found += [path for path in wanted if path in names and path not in found]
    return found


def variant_files(variant: Variant) -> dict[str, Path]:
    """Its source first, then its runtime and all else that it uses, under names such as
    `cupy/raw.py` and `cuda/kernels/echo.cu`.
    """
    framework = variant.framework
    own = framework.name.partition("@")[0]  # a second copy has the files of the first
    kernels = f"{framework.manifest.kernels or own}/kernels"
    folders = (own, framework.folder), (kernels, framework.kernel_folder), *framework.used.items()
    paths = {
        f"{prefix}/{path.relative_to(folder).as_posix()}": path
        for prefix, folder in folders
        for path in source_files(folder)
        if prefix != kernels or path.stem not in variant.manifest.unsupported
    }
    roots = [f"{own}/{variant.source.name}"]
    if not variant.is_native and (runtime := f"{own}/runtime.py") in paths:
        roots.append(runtime)
    used = reachable(roots, paths, lambda name: read_source(paths[name]), kernels)
    return {name: paths[name] for name in used}


def variant_digest(variant: Variant) -> str:
    """Covers its files and the settings that it runs with, but not its place in the tree."""
    manifest = variant.framework.manifest
    return digest(
        [
            (name, hashlib.sha256(read_source(path).encode()).hexdigest())
            for name, path in variant_files(variant).items()
        ],
        variant.manifest.options,
        manifest.environment | variant.manifest.environment,
        manifest.build.model_dump() if variant.is_native else None,
    )
