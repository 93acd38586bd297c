"""Reads the reference run's other folders, so that portability covers all their devices."""

import pandas as pd

from sarbench.analysis.results import Results
from sarbench.analysis.tables.revisions import as_defined, revisions
from sarbench.records.study import INDEX_NAME

REFERENCE = "reference"


def with_neighbours(results: Results) -> pd.DataFrame:
    """Its measurements and, inside a folder called `reference`, those of the folders beside it.

    A neighbour counts only on the problems that this folder has, with the same definition.
    """
    folder = results.folder.resolve()
    if folder.parent.name != REFERENCE:
        return results.measurements
    folders = sorted(path.parent for path in folder.parent.glob(f"*/{INDEX_NAME}"))
    tables = [(results if other == folder else Results(other)).measurements for other in folders]
    return as_defined(pd.concat(tables, ignore_index=True), revisions(results.measurements))
