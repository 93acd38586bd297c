"""Lays out one device's table of style by framework, for the first screen and its figure."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from sarbench.analysis.tables.regimes import REGIMES, SIZES
from sarbench.analysis.tables.styles import STYLES
from sarbench.analysis.tables.variants import PROTOTYPE
from sarbench.records.modes import STARTS

LETTERS = "\u1d43\u1d47\u1d9c\u1d48"  # raised a to d
LINE = ["style", "framework", "role"]


@dataclass(frozen=True)
class Line:
    """One framework in one style."""

    style: str
    framework: str
    role: str
    cells: pd.DataFrame
    """Its best variant's row of the table `styles`, by regime."""

    @cached_property
    def variants(self) -> pd.DataFrame:
        """The one that is best in most regimes comes first."""
        often = self.cells["label"].map(self.cells["label"].value_counts())
        return self.cells.loc[
            often.sort_values(ascending=False, kind="stable").index
        ].drop_duplicates("label")

    @property
    def name(self) -> str:
        return str(self.variants["label"].iloc[0])

    @cached_property
    def marks(self) -> dict[str, str]:
        """A raised letter for each other variant that is best somewhere."""
        return dict(zip(self.variants["variant"].iloc[1:], LETTERS, strict=False))


@dataclass(frozen=True)
class Overview:
    regimes: list[str]
    lines: list[Line]
    rows: pd.DataFrame

    @cached_property
    def sets(self) -> pd.DataFrame:
        """By regime: the `problems`, number of `cases` and `size` that its means are over."""
        fullest = self.rows.sort_values("cases", ascending=False).drop_duplicates("regime")
        return fullest.set_index("regime").loc[self.regimes, ["problems", "cases", "size"]]

    def is_contest(self, style: str, regime: str) -> bool:
        """Whether a rank there says anything."""
        rows = self.rows
        return bool(
            rows.loc[(rows["style"] == style) & (rows["regime"] == regime), "rank"].count() > 1
        )


def _shown(best: pd.DataFrame) -> pd.DataFrame:
    """Sizes and starts. Medium arrays show only if a framework has no other size in a style."""
    rows = best[best["regime"].isin([*SIZES, *STARTS]) & (best["role"] != PROTOTYPE)]
    ends, medium = (rows[rows["regime"].isin(names)] for names in (["small", "large"], ["medium"]))
    keys = ["style", "framework"]
    needed = {*medium[keys].itertuples(index=False)} - {*ends[keys].itertuples(index=False)}
    return rows if needed else rows.drop(medium.index)


def overview(best: pd.DataFrame) -> Overview:
    """A style's lines are ordered by the largest of the sizes at which most lines were timed."""
    rows = _shown(best)
    names = [name for name in REGIMES if name in set(rows["regime"])]
    counts = rows["regime"].value_counts()
    deciding = max(
        reversed([name for name in names if name in SIZES]), key=counts.__getitem__, default=""
    )

    def place(line: Line) -> tuple[int, float]:
        own = line.cells[(line.cells.index == deciding) & line.cells["complete"]]
        return list(STYLES).index(line.style), min(own["value"], default=float("inf"))

    lines = [
        Line(style, name, role, own.set_index("regime"))
        for (style, name, role), own in rows.groupby(LINE)
    ]
    return Overview(names, sorted(lines, key=place), rows)
