"""Chooses the result folder that answers a question, and describes what it measured."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from sarbench.analysis.advice.evidence import optional_table, read_measurements
from sarbench.analysis.tables import views
from sarbench.analysis.tables.revisions import revisions
from sarbench.analysis.tables.variants import FRAMEWORK, UNDECLARED, variants
from sarbench.analysis.tables.workload_notes import workload_notes
from sarbench.base.errors import UserError
from sarbench.base.paths import STUDY
from sarbench.problem.definition import Problem
from sarbench.records.machine import Device
from sarbench.records.study import INDEX_NAME, Study

REFERENCE = STUDY / "results" / "reference"
SMOKE = "smoke"  # the preset that only tests an installation
UNDESCRIBED = {"style": UNDECLARED, "role": FRAMEWORK, "language": ""}
NO_SIZES = pd.DataFrame(columns=["framework", "variant", "lines", "tokens"])


@dataclass(frozen=True)
class Source:
    """A result folder, for one problem on some kinds of device."""

    folder: Path
    problem: Problem
    kinds: tuple[str, ...]

    @cached_property
    def rows(self) -> pd.DataFrame:
        """For each kind, those of the device on which most frameworks ran the problem."""
        table = read_measurements(self.folder)
        ran = table[(table["status"] == "ok") & (table["problem"] == self.problem.name)]
        ran = ran[(ran["mode"] == "resident") & ran["device_kind"].isin(self.kinds)]
        counts = ran.groupby(["device_kind", "device"])["framework"].nunique().sort_values()
        return table[table["device"].isin(dict(counts.index).values())]

    @cached_property
    def study(self) -> Study:
        """It has no runs if the folder holds only tables."""
        return Study.read(self.folder) if (self.folder / INDEX_NAME).is_file() else Study(runs=[])

    @cached_property
    def devices(self) -> dict[str, Device]:
        machines = (run.machine for run in self.study.runs)
        return {device.name: device for each in machines for device in each.devices.values()}

    @cached_property
    def variants(self) -> pd.DataFrame:
        """The style, role and language of each device and label that has rows."""
        # The stored table lacks what only a side study ran, and release 0.1.0 wrote none.
        # For those, the names of the files tell the language.
        entries = (job.variants for run in self.study.runs for job in run.runnable)
        names = {k: dict.fromkeys(v.files, "") for own in entries for k, v in own.items()}
        planned = variants(self.study, self.rows, names, NO_SIZES, workload_notes(self.study))
        keys = ["device", "label"]
        table = pd.concat([optional_table(self.folder, "variants"), planned]).drop_duplicates(keys)
        known = views.labelled(self.rows)[keys].drop_duplicates()
        table = known.merge(
            table[[*keys, *UNDESCRIBED]], how="left", on=keys, validate="one_to_one"
        )
        table = table.astype(object).fillna(UNDESCRIBED)
        return table.assign(python=table["language"].str.startswith("Python").astype(bool))

    @property
    def is_smoke(self) -> bool:
        return {run.preset for run in self.study.runs} == {SMOKE}

    @property
    def revision(self) -> int | None:
        return revisions(self.rows).get(self.problem.name)

    @property
    def description(self) -> str:
        whose = "the reference run" if self.folder.is_relative_to(REFERENCE) else "your results"
        return f"{whose} in {self.folder}"

    def has(self, mode: str) -> bool:
        return bool(((self.rows["mode"] == mode) & (self.rows["status"] == "ok")).any())

    @property
    def usual_size(self) -> int:
        """The size at which most cases of the problem were timed."""
        timed = self.rows[self.rows["status"] == "ok"]
        return int(timed.loc[timed["problem"] == self.problem.name, "size"].mode().max())


def ranked_sources(local: Path, problem: Problem, kinds: tuple[str, ...]) -> list[Source]:
    """`local`, if it exists, and the reference folders, with the best evidence first.

    That is not a smoke run, and has today's definition of the problem. Among such folders `local`
    comes first, and then the one that has most frameworks.
    """
    tables = local / "measurements.csv", *sorted(REFERENCE.glob("*/measurements.csv"))
    if not (found := [Source(path.parent, problem, kinds) for path in tables if path.is_file()]):
        raise UserError("there are no reference results here: give a folder with --results")

    def merit(source: Source) -> tuple[bool, bool, bool, bool, int]:
        frameworks = source.rows.loc[source.rows["status"] == "ok", "framework"].nunique()
        is_current, is_local = source.revision == problem.revision, source.folder == local
        return not source.rows.empty, not source.is_smoke, is_current, is_local, frameworks

    return sorted(found, key=merit, reverse=True)


def why_passed_over(source: Source) -> str:
    """Why `ranked_sources` put a reference folder before the user's own."""
    if source.rows.empty:
        return f"it has no times of {source.problem.name} on such a device"
    if source.is_smoke:
        return "it is a smoke run, whose cases are too small to rank by"
    return f"it measured another definition of {source.problem.name}"
