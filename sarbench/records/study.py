"""The format of `study.json`, which lists a result folder's runs, jobs and cases."""

import json
from pathlib import Path
from typing import Any, Self

from pydantic import Field, field_validator

from sarbench.base.errors import UserError
from sarbench.base.files import write_atomically
from sarbench.base.models import Model
from sarbench.contract import DeviceKind
from sarbench.records.case import StudyCase
from sarbench.records.limits import Limits
from sarbench.records.machine import Machine
from sarbench.records.migration import migrated
from sarbench.records.modes import Mode
from sarbench.records.reading import read_part
from sarbench.records.source_code import is_source_code
from sarbench.records.variant import Family, VariantManifest

FORMAT = 4
INDEX_NAME = "study.json"


class Entry(Model):
    """One variant's part in a job."""

    manifest: VariantManifest
    headline: bool
    algorithms: dict[str, str]
    cases: dict[Mode, list[str]]
    source: str = ""
    """A digest of the variant's own source and settings."""
    files: list[str] = Field(default_factory=list)
    """Its source files, whose text is in the job's check."""

    @field_validator("files")
    @classmethod
    def _only_source_code(cls, files: list[str]) -> list[str]:
        """Format 3 stored every file that a variant named, and no report may show the others."""
        return list(filter(is_source_code, files))

    @property
    def all_cases(self) -> list[str]:
        return list(dict.fromkeys(key for keys in self.cases.values() for key in keys))


class Job(Model):
    """One framework on one device: a check, and then one record for each round."""

    framework: str
    kind: str
    device: DeviceKind
    baseline: str
    variants: dict[str, Entry]
    folder: str = ""
    """Where its records are, from the result folder. Empty if there is an obstacle."""
    obstacle: str | None = None
    traces: str | None = None
    """The path of its traces, if it was traced."""
    distributed: bool = False
    family: Family | None = None
    """Only if the manifest names one. Otherwise it follows from a variant's style."""
    prototype: bool = False
    """It is one of this project's own prototypes."""
    solutions: str | None = None
    """The workload whose folder holds its functions, unless they are the framework's own."""

    def record(self, round_number: int) -> str:
        """The path of a round's record. Round 0 is the check."""
        return f"{self.folder}/{f'round-{round_number}' if round_number else 'check'}.json.gz"


class Run(Model):
    """A study or a shard of one, on one machine."""

    run_id: str
    sarbench: str
    commit: str | None = None
    """Of sarbench, if that is known."""
    preset: str
    rounds: int
    cold_rounds: int
    limits: Limits
    seed: int
    machine: Machine
    cases: dict[DeviceKind, dict[str, StudyCase]]
    jobs: list[Job]
    picture: str | None = None
    ceilings: dict[DeviceKind, str] = Field(default_factory=dict)
    """The path of each device's microbenchmarks."""

    @property
    def runnable(self) -> list[Job]:
        return [job for job in self.jobs if not job.obstacle]

    @property
    def problems(self) -> list[str]:
        cases = (case for own in self.cases.values() for case in own.values())
        return list(dict.fromkeys(case.problem for case in cases))

    @property
    def record_paths(self) -> list[str]:
        return [job.record(number) for job in self.runnable for number in range(self.rounds + 1)]

    @property
    def trace_paths(self) -> list[str]:
        return [job.traces for job in self.runnable if job.traces]


class Study(Model):
    format: int = FORMAT
    runs: list[Run]

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / INDEX_NAME
        if not path.is_file():
            raise UserError(f"{folder} is not a result folder: it has no {INDEX_NAME}")

        def current(content: bytes) -> dict[str, Any]:
            table = json.loads(content)
            if table["format"] > FORMAT:
                raise UserError(f"{path} has format {table['format']}: it needs a newer sarbench")
            return migrated(table, path) | {"format": FORMAT}

        return read_part(path, lambda content: cls.model_validate(current(content)))

    def write(self, folder: Path) -> None:
        write_atomically(folder / INDEX_NAME, self.model_dump_json(indent=1) + "\n")
