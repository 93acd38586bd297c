"""Reading and writing CSV tables, so that no name is taken for a number, a gap or a formula."""

import re
from pathlib import Path

import pandas as pd

from sarbench.base.files import write_atomically

# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
FORMULA = re.compile(r"^(?=['=+\-@\t\r])")
# In any table. These are read as text even where they look like numbers, or are empty.
TEXT_COLUMNS = (
    *("run_id", "device", "framework", "variant", "problem", "case_id", "reason", "algorithm"),
    *("dataset", "sweep", "knob", "parent", "adds", "opened", "backend", "versions", "source"),
    *("unseen", "cause", "bottleneck", "remedy", "note", "subject", "parent_run", "kind"),
    *("places", "placement", "cpu_model", "steps", "label", "problems", "language", "settings"),
)


def _is_text(name: str, column: pd.Series) -> bool:
    return name in TEXT_COLUMNS or pd.api.types.infer_dtype(column) == "string"


def write_table(table: pd.DataFrame, path: Path, digits: int = 6) -> None:
    text = {
        name: column.astype("string").fillna("").replace(FORMULA, "'", regex=True)
        for name, column in table.items()
        if _is_text(name, column)
    }
    write_atomically(path, table.assign(**text).to_csv(index=False, float_format=f"%.{digits}g"))


def read_table(path: Path) -> pd.DataFrame:
    """Undoes the apostrophes. Empty text is "", and a framework called NA is not a gap."""
    names = pd.read_csv(path, nrows=0).columns
    text = [name for name in names if name in TEXT_COLUMNS]
    table = pd.read_csv(
        path,
        dtype=dict.fromkeys(text, str),
        keep_default_na=False,
        na_values={name: [""] for name in names if name not in text},
    )
    written = [name for name, column in table.items() if _is_text(name, column)]
    return table.assign(**{name: table[name].str.removeprefix("'") for name in written})
