"""`Results`: a result folder, with each of its tables as a data frame. See docs/results.md."""

import math
from collections.abc import Callable
from functools import cached_property, wraps
from pathlib import Path

import pandas as pd

from sarbench.analysis.attribution import Tables, attribute
from sarbench.analysis.caveats import read_caveats
from sarbench.analysis.csv_files import read_table
from sarbench.analysis.model import break_even_table, ceilings_table, model_table
from sarbench.analysis.model.ranks import ranks_table
from sarbench.analysis.model.telescoping import telescoping_table
from sarbench.analysis.tables import (
    effort,
    portability,
    rounds,
    staleness,
    styles,
    summary,
    tree,
    views,
)
from sarbench.analysis.tables.disturbance import other_load, slow_shards, with_marks
from sarbench.analysis.tables.dwarfs import dwarfs
from sarbench.analysis.tables.factors import cause_factors
from sarbench.analysis.tables.gating import typical_traces
from sarbench.analysis.tables.measurements import cases_of, measurements
from sarbench.analysis.tables.optimisations import Ladder
from sarbench.analysis.tables.regimes import REGIMES
from sarbench.analysis.tables.steps import steps
from sarbench.analysis.tables.validation import FOLDER, record_checks, validation_table
from sarbench.analysis.tables.variants import variants
from sarbench.analysis.tables.workload_notes import WorkloadNotes, parts_of, workload_notes
from sarbench.base.errors import UserError
from sarbench.problem.definition import Mix
from sarbench.records.machine import Device
from sarbench.records.record import Record
from sarbench.records.study import INDEX_NAME, Study
from sarbench.records.traces import Traces

TABLE_NAME = "measurements.csv"
# The tables that hold a side study's rows too. The others have means over problems.
OF_ALL_PARTS = {"measurements", "attribution", "tracing", "model", "break_even", "dwarfs"}


def _published(compute: "Callable[[Results], pd.DataFrame]") -> "cached_property[pd.DataFrame]":
    """A table that has a file. A folder without records, as in the installed package, reads it."""

    @wraps(compute)
    def table(results: "Results") -> pd.DataFrame:
        if not results.has_records:
            for path in results.folder.glob(f"{compute.__name__}.csv*"):
                return read_table(path)
        elif len(parts := results.parts) > 1:
            parts = parts if compute.__name__ in OF_ALL_PARTS else parts[:1]
            tables = [getattr(part, compute.__name__) for part in parts]
            return pd.concat([each for each in tables if len(each)] or tables, ignore_index=True)
        return compute(results)

    return cached_property(table)


class Results:
    """Each table is computed when it is first asked for, and is empty if its records are absent.

    `digests` has the digest of each variant's source today. Without it, no record is `stale`.
    """

    def __init__(self, folder: Path | str, digests: staleness.Digests | None = None) -> None:
        self.folder, self.digests = Path(folder), digests

    @cached_property
    def study(self) -> Study:
        if not (self.folder / INDEX_NAME).exists():
            self._need_records()
        return Study.read(self.folder)

    @cached_property
    def parts(self) -> list["Results"]:
        """That of the main workloads, and then that of the side studies if there are both."""
        if len(studies := parts_of(self.study)) == 1:
            return [self]
        parts = [Results(self.folder, self.digests) for _ in studies]
        for part, study in zip(parts, studies, strict=True):
            part.study = study
        return parts

    @cached_property
    def has_records(self) -> bool:
        """False only for a folder that was handed on as its tables alone."""
        return (self.folder / "records").is_dir() or not (self.folder / TABLE_NAME).is_file()

    def _need_records(self) -> None:
        if not self.has_records:
            names = ", ".join(
                sorted(path.name.split(".")[0] for path in self.folder.glob("*.csv*"))
            )
            raise UserError(f"{self.folder} has no records, and so only these tables: {names}")

    @cached_property
    def records(self) -> dict[str, Record]:
        self._need_records()
        paths = [path for run in self.study.runs for path in run.record_paths]
        return {path: Record.read(self.folder / path) for path in paths}

    @cached_property
    def traces(self) -> dict[str, Traces]:
        """For each job, one trace of each variant, case and mode."""
        self._need_records()
        paths = [path for run in self.study.runs for path in run.trace_paths]
        once = {path: Traces.read(self.folder / path) for path in paths}
        return typical_traces(self.study, self.records, once)

    @cached_property
    def mixes(self) -> dict[str, Mix]:
        """Each problem's mix of operations, as it was recorded."""
        return {case.problem: case.mix for case in cases_of(self.study)}

    @cached_property
    def workload(self) -> WorkloadNotes:
        return workload_notes(self.study)

    @_published
    def measurements(self) -> pd.DataFrame:
        table = measurements(self.study, self.records)
        return staleness.mark_stale(table, self.digests)

    @cached_property
    def rounds(self) -> pd.DataFrame:
        return rounds.round_times(self.study, self.records)

    @cached_property
    def _attributed(self) -> Tables:
        return attribute(self.study, self.traces, self.measurements)

    @_published
    def attribution(self) -> pd.DataFrame:
        return with_marks(self._attributed.attribution, self.measurements)

    @_published
    def tracing(self) -> pd.DataFrame:
        return with_marks(self._attributed.tracing, self.measurements)

    @property
    def time_spent(self) -> pd.DataFrame:
        return self._attributed.time_spent

    @property
    def timelines(self) -> pd.DataFrame:
        return self._attributed.timelines

    @_published
    def distortion(self) -> pd.DataFrame:
        return self._attributed.distortion

    @cached_property
    def edges(self) -> pd.DataFrame:
        return tree.edges(self.measurements, self.rounds, self.attribution, self.tracing)

    @_published
    def abstractions(self) -> pd.DataFrame:
        counted = views.counted_once(self.measurements)["problem"]
        return tree.abstractions(self.edges[self.edges["problem"].isin(counted)], self.rounds)

    @cached_property
    def sources(self) -> effort.Sources:
        return effort.sources(self.study, self.records)

    @_published
    def effort(self) -> pd.DataFrame:
        return effort.effort(self.study, self.sources)

    @_published
    def variants(self) -> pd.DataFrame:
        return variants(self.study, self.measurements, self.sources, self.effort, self.workload)

    @cached_property
    def devices(self) -> dict[str, Device]:
        """By name, as the first run that had each described it."""
        runs = reversed(self.study.runs)
        return {device.name: device for run in runs for device in run.machine.devices.values()}

    @cached_property
    def machine_ratios(self) -> dict[str, float]:
        """Each device's operations a byte: as measured, or else from its nominal peaks."""
        nominal = {
            name: (device.peak_flops or math.nan) / (device.peak_bytes_per_second or math.nan)
            for name, device in self.devices.items()
        }
        measured = self.ceilings.groupby("device")["machine_ratio"].median().dropna()
        return nominal | {str(name): float(ratio) for name, ratio in measured.items()}

    @cached_property
    def regime_rows(self) -> pd.DataFrame:
        return styles.regime_rows(self.measurements, self.machine_ratios)

    @_published
    def scores(self) -> pd.DataFrame:
        return styles.scores(self.regime_rows, self.rounds, self.variants)

    @_published
    def styles(self) -> pd.DataFrame:
        return styles.best_in_style(self.scores)

    @cached_property
    def steps(self) -> pd.DataFrame:
        return steps(self.regime_rows, self.rounds, self.variants)

    @cached_property
    def factors(self) -> pd.DataFrame:
        """Of each complete variant but the baseline and prototypes. `work` is a regime's title."""
        rows = views.released(views.rivals(self.regime_rows.query("complete")))
        titles = rows["regime"].map(lambda name: REGIMES[name].title)
        return cause_factors(rows.assign(work=titles), self.attribution)

    @_published
    def portability(self) -> pd.DataFrame:
        return portability.portability(self.measurements)

    @_published
    def ceilings(self) -> pd.DataFrame:
        return ceilings_table(self.study, self.folder)

    @_published
    def model(self) -> pd.DataFrame:
        return model_table(self)

    @_published
    def break_even(self) -> pd.DataFrame:
        return break_even_table(self)

    @_published
    def dwarfs(self) -> pd.DataFrame:
        tables = self.measurements, self.rounds, self.variants, self.attribution, self.model
        return dwarfs(self.study, *tables)

    @_published
    def ranks(self) -> pd.DataFrame:
        return ranks_table(self)

    @_published
    def telescoping(self) -> pd.DataFrame:
        return telescoping_table(self)

    def method_study(self, name: str) -> "Results | None":
        """One of the studies in this folder that test the method, if it was run."""
        folder = self.folder / FOLDER / name
        return Results(folder) if (folder / INDEX_NAME).exists() else None

    @cached_property
    def ladder(self) -> Ladder | None:
        return Ladder.within(self.folder, self.digests)

    @_published
    def validation(self) -> pd.DataFrame:
        return validation_table(self)

    @cached_property
    def record_checks(self) -> pd.DataFrame:
        return record_checks(self)

    @cached_property
    def caveats(self) -> list[str]:
        return read_caveats(self.folder)

    @cached_property
    def notes(self) -> list[str]:
        return [
            *summary.disturbances(self.records),
            *other_load(self.study, self.records),
            *slow_shards(self.study, self.records),
        ]
