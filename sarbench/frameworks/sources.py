"""Find the files that a variant uses, and compute a digest that changes when they do.

Records and reports hold the text of a variant's source code. Any other file that it uses may be
private, such as a licence key, so only the digest covers it.
"""

from pathlib import Path

from sarbench.base.files import digest, printable, source_files
from sarbench.base.source_references import reachable
from sarbench.frameworks.framework import Variant
from sarbench.records.source_code import is_source_code


def read_source(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


def _used_files(variant: Variant) -> dict[str, Path]:
    """Its source first, then its runtime and all else that it uses, under names such as
    `cupy/raw.py` and `cuda/kernels/echo.cu`.
    """
    framework = variant.framework
    own = framework.name.partition("@")[0]  # a second copy has the files of the first
    # A workload's solutions lie over the framework's own files, and all are named for the workload.
    within = f"{framework.solutions.parents[1].name}/" if framework.solutions else ""
    own, kernels = within + own, f"{within}{framework.manifest.kernels or own}/kernels"
    folders = [(own, folder) for folder in framework.own_folders]
    folders += [(kernels, framework.kernel_folder)]
    folders += [(within + name, folder) for name, folder in framework.used.items()]
    paths = {
        f"{prefix}/{path.relative_to(folder).as_posix()}": path
        for prefix, folder in folders
        for path in source_files(folder)
        if prefix != kernels or path.stem not in variant.manifest.unsupported
    }
    hidden = (path for folder in framework.own_folders for path in folder.glob(".*"))
    paths |= {f"{own}/{path.name}": path for path in hidden if path.is_file()}
    roots = [f"{own}/{variant.source.name}"]
    if not variant.is_native and (runtime := f"{own}/runtime.py") in paths:
        roots.append(runtime)

    def code(name: str) -> str:
        return read_source(paths[name]) if is_source_code(name) else ""

    return {name: paths[name] for name in reachable(roots, paths, code, kernels)}


def variant_files(variant: Variant) -> dict[str, Path]:
    """The files whose text may be published: its source code, with its own module first."""
    framework = variant.framework
    folders = *framework.own_folders, framework.kernel_folder.parent, *framework.used.values()
    entry_points = variant.source, framework.folder / "runtime.py"

    def is_public(path: Path) -> bool:
        target = path.resolve()
        is_inside = any(target.is_relative_to(folder.resolve()) for folder in folders)
        is_code = is_source_code(path.name) and is_source_code(target.name)
        return is_code and (is_inside or path in entry_points)

    used = _used_files(variant)
    return {printable(name): path for name, path in used.items() if is_public(path)}


def variant_digest(variant: Variant) -> str:
    """Covers its files and the settings that it runs with, but not its place in the tree."""
    manifest, of_file = variant.framework.manifest, variant.framework.file_digests()
    return digest(
        [(name, of_file(path)) for name, path in _used_files(variant).items()],
        variant.manifest.options,
        manifest.environment | variant.manifest.environment,
        manifest.build.model_dump() if variant.is_native else None,
        *manifest.hides,
    )
