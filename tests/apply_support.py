"""What the tests of `sarbench apply` share."""

import numpy as np
from typer.testing import CliRunner

from sarbench.cli import app

ONES = np.ones((8, 8), np.complex64)


def saved(folder, *arrays):
    paths = [folder / f"input {index} é.npy" for index in range(len(arrays))]
    for path, array in zip(paths, arrays, strict=True):
        np.save(path, array)
    return paths


def invoke(*arguments):
    """The command in this process, which saves starting Python. Returns what it printed."""
    words = ["apply", *map(str, arguments), "--device", "cpu"]
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output
