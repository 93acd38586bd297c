"""Which definition of its problem each stored case has, so that two are never mixed."""

import re

import pandas as pd

# `Case.laid_out` puts this in the identity of each case of a problem that has been redefined.
REVISION = re.compile(r"/revision=(\d+)")


def revision_of(case_id: str) -> int:
    found = REVISION.search(case_id)
    return int(found[1]) if found else 1


def revisions(table: pd.DataFrame) -> dict[str, int]:
    """The newest revision of each problem among a table's cases."""
    numbers = table["case_id"].map(revision_of)
    return numbers.groupby(table["problem"], sort=False).max().to_dict()


def as_defined(table: pd.DataFrame, wanted: dict[str, int]) -> pd.DataFrame:
    """The rows of the `wanted` problems, each at its wanted revision."""
    return table[table["case_id"].map(revision_of) == table["problem"].map(wanted)]
