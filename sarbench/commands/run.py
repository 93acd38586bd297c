"""`sarbench run`: the workflow, from any folder."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from sarbench.config import load_config
from sarbench.errors import UserError
from sarbench.files import write_atomically
from sarbench.paths import STUDY
from sarbench.plan import WORK_FOLDER


def run(overrides: dict[str, Any], config_file: Path | None, cores: str) -> int:
    """Returns Snakemake's exit status."""
    if cores != "all" and not (cores.isdecimal() and int(cores) > 0):
        raise UserError(f"--cores takes a number above 0 or `all`, not {cores!r}")
    config = load_config(overrides, config_file)
    settings, cache = (config.out / WORK_FOLDER / name for name in ("config.json", "cache"))
    try:
        cache.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"out: cannot write to {config.out}: {error.strerror}") from error
    write_atomically(settings, config.model_dump_json())
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(STUDY / "Snakefile")]
    command += ["--cores", cores, "--configfile", str(settings)]
    # Snakemake and Matplotlib would otherwise write under the home folder.
    caches = dict.fromkeys(["XDG_CACHE_HOME", "MPLCONFIGDIR"], str(cache))
    return subprocess.run(command, env=os.environ | caches).returncode
