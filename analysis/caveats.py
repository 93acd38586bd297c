"""A result folder's own notes on what no record holds, such as how a library was built."""

import re
from collections.abc import Iterable
from pathlib import Path

CAVEATS_NAME = "caveats.txt"


def read_caveats(folder: Path) -> list[str]:
    """One for each paragraph of the file."""
    path = folder / CAVEATS_NAME
    text = path.read_text("utf-8-sig", "replace") if path.is_file() else ""
    return [" ".join(part.split()) for part in re.split(r"\n\s*\n", text) if part.strip()]


def join_caveats(folders: Iterable[Path], target: Path) -> None:
    if found := dict.fromkeys(caveat for folder in folders for caveat in read_caveats(folder)):
        (target / CAVEATS_NAME).write_text("\n\n".join(found) + "\n", "utf-8")
