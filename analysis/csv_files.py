"""Tables as CSV, in which text stays text."""

import re
from pathlib import Path

import pandas as pd

from sarbench.analysis.measurements import COLUMNS
from sarbench.files import write_atomically

# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
FORMULA = re.compile(r"^(?=['=+\-@\t\r])")
TEXT_COLUMNS = [
    *("run_id", "device", "framework", "variant", "problem", "case_id", "reason", "algorithm"),
    *("dataset", "sweep", "knob", "parent", "adds", "opened", "backend", "versions"),
]


def write_table(table: pd.DataFrame, path: Path) -> None:
    text = {
        name: table[name].astype("string").fillna("").replace(FORMULA, "'", regex=True)
        for name in TEXT_COLUMNS
    }
    write_atomically(path, table.assign(**text).to_csv(index=False, float_format="%.6g"))


def read_table(path: Path) -> pd.DataFrame:
    """Undoes the apostrophes. Empty text is "", and a framework called NA is not a gap."""
    table = pd.read_csv(
        path,
        dtype=dict.fromkeys(TEXT_COLUMNS, str),
        keep_default_na=False,
        na_values={name: [""] for name in COLUMNS if name not in TEXT_COLUMNS},
    )
    return table.assign(**{name: table[name].str.removeprefix("'") for name in TEXT_COLUMNS})
