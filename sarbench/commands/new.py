"""`sarbench new`: a framework folder that passes its check from the start."""

import re
import shlex
import shutil
from pathlib import Path

from sarbench.commands.context import console
from sarbench.discovery import LOCAL_FOLDER
from sarbench.errors import UserError
from sarbench.files import atomic
from sarbench.manifest import MANIFEST_NAME
from sarbench.paths import STUDY

MANIFEST = """\
kind = "array library"
requires = ["numpy"]            # modules that must be installed
install = "pip install numpy"   # shown when they are not
devices = ["cpu"]               # "cuda", "cpu" or both
headline = "array"
algorithm = { compress = "numpy.fft" }

[variants.array]                # its functions are in array.py
parent = "openmp/plain"         # on a GPU, "cuda/plain"
adds = "eager array operations"
"""
README = """\
# {name}

Say here what the abstraction is, and what was awkward to write in it.
"""


def new(name: str, into: Path) -> None:
    if not re.fullmatch(r"\w[\w.+-]*", name):
        raise UserError(f"{name!r} cannot name a framework: use letters, digits and _ . + -")
    bundled = [path.parent.name for path in (STUDY / LOCAL_FOLDER).glob(f"*/{MANIFEST_NAME}")]
    if name.casefold() in ["cuda", *map(str.casefold, bundled)]:
        raise UserError(f"the study already has a framework called {name}")
    folder = into.expanduser() / name
    if folder.exists():
        raise UserError(f"{folder} exists already")
    try:
        with atomic(folder) as partial:
            partial.mkdir()
            for source in "array.py", "runtime.py":
                shutil.copyfile(STUDY / LOCAL_FOLDER / "numpy" / source, partial / source)
            (partial / MANIFEST_NAME).write_text(MANIFEST, encoding="utf-8")
            (partial / "README.md").write_text(README.format(name=name), encoding="utf-8")
    except OSError as error:
        raise UserError(f"cannot write {folder}: {error.strerror}") from error
    command = ["sarbench", "check", name]
    if folder.parent.resolve() != Path(LOCAL_FOLDER).resolve():
        command += ["--implementations", str(folder.parent)]
    console.print(f"Wrote {folder}. After each edit, run: {shlex.join(command)}")
