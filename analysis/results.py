"""A result folder, read once, and every table that follows from it. See docs/results.md."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from sarbench.analysis import effort, portability, rounds, staleness, summary, tree
from sarbench.analysis.attribution import Tables, attribute
from sarbench.analysis.measurements import measurements
from sarbench.analysis.model import break_even_table, ceilings_table, model_table
from sarbench.analysis.model.telescoping import telescoping_table
from sarbench.analysis.optimisations import Ladder
from sarbench.analysis.ranks import ranks_table
from sarbench.analysis.validation import FOLDER, validation_table
from sarbench.discovery import discover
from sarbench.records import INDEX_NAME, Record, Study
from sarbench.traces import Traces


@dataclass(frozen=True)
class Results:
    """Each table is computed when it is first asked for, and is empty if its records are absent."""

    folder: Path

    @cached_property
    def study(self) -> Study:
        return Study.read(self.folder)

    @cached_property
    def records(self) -> dict[str, Record]:
        paths = [path for run in self.study.runs for path in run.record_paths]
        return {path: Record.read(self.folder / path) for path in paths}

    @cached_property
    def traces(self) -> dict[str, Traces]:
        paths = [path for run in self.study.runs for path in run.trace_paths]
        return {path: Traces.read(self.folder / path) for path in paths}

    @cached_property
    def measurements(self) -> pd.DataFrame:
        table = measurements(self.study, self.records)
        return staleness.mark_stale(table, staleness.current_digests(discover()))

    @cached_property
    def rounds(self) -> pd.DataFrame:
        return rounds.round_times(self.study, self.records)

    @cached_property
    def _attributed(self) -> Tables:
        return attribute(self.study, self.traces, self.measurements)

    @property
    def attribution(self) -> pd.DataFrame:
        return self._attributed.attribution

    @property
    def tracing(self) -> pd.DataFrame:
        return self._attributed.tracing

    @property
    def time_spent(self) -> pd.DataFrame:
        return self._attributed.time_spent

    @property
    def timelines(self) -> pd.DataFrame:
        return self._attributed.timelines

    @property
    def distortion(self) -> pd.DataFrame:
        return self._attributed.distortion

    @cached_property
    def edges(self) -> pd.DataFrame:
        return tree.edges(self.measurements, self.rounds, self.attribution, self.tracing)

    @cached_property
    def abstractions(self) -> pd.DataFrame:
        return tree.abstractions(self.edges, self.rounds)

    @cached_property
    def sources(self) -> effort.Sources:
        return effort.sources(self.study, self.records)

    @cached_property
    def effort(self) -> pd.DataFrame:
        return effort.effort(self.study, self.sources)

    @cached_property
    def portability(self) -> pd.DataFrame:
        return portability.portability(self.measurements)

    @cached_property
    def ceilings(self) -> pd.DataFrame:
        return ceilings_table(self.study, self.folder)

    @cached_property
    def model(self) -> pd.DataFrame:
        return model_table(self)

    @cached_property
    def break_even(self) -> pd.DataFrame:
        return break_even_table(self)

    @cached_property
    def ranks(self) -> pd.DataFrame:
        return ranks_table(self)

    @cached_property
    def telescoping(self) -> pd.DataFrame:
        return telescoping_table(self)

    def method_study(self, name: str) -> "Results | None":
        """One of the studies in this folder that test the method, if it was run."""
        folder = self.folder / FOLDER / name
        return Results(folder) if (folder / INDEX_NAME).exists() else None

    @cached_property
    def ladder(self) -> Ladder | None:
        return Ladder.within(self.folder)

    @cached_property
    def validation(self) -> pd.DataFrame:
        return validation_table(self)

    @cached_property
    def notes(self) -> list[str]:
        return summary.disturbances(self.records)
