"""A result folder's raw records, in their stored format. See docs/results.md."""

import gzip
import json
from datetime import datetime
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, ValidationError

from sarbench.cases import Case
from sarbench.conditions import Conditions
from sarbench.config import Limits
from sarbench.contract import DeviceKind
from sarbench.errors import UserError
from sarbench.files import write_atomically
from sarbench.machine import Machine
from sarbench.manifest import VariantManifest
from sarbench.models import Mode, Model, explain
from sarbench.outlines import Outline
from sarbench.supervisor import Failure, Status

FORMAT = 3
INDEX_NAME = "study.json"


class StudyCase(Case):
    digest: str
    """Changes whenever the case's inputs or its reference would."""
    side: int | None = None
    """What the simulated layout was made from. Real data has none."""
    sweeps: tuple[Literal["size", "intensity", "ranks"], ...] = ()
    knob: str | None = None


class Entry(Model):
    """One variant's part in a job."""

    manifest: VariantManifest
    headline: bool
    algorithms: dict[str, str]
    cases: dict[Mode, list[str]]
    source: str = ""
    """A digest of the variant's own source and settings. Format 1 has none."""
    files: list[str] = Field(default_factory=list)
    """Its source files, whose text is in the job's check."""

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

    def record(self, round_number: int) -> str:
        """The path of a round's record. Round 0 is the check."""
        return f"{self.folder}/{f'round-{round_number}' if round_number else 'check'}.json.gz"


class Run(Model):
    """A study or a shard of one, on one machine."""

    run_id: str
    sarbench: str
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
        try:
            table = json.loads(path.read_bytes())
            if table["format"] > FORMAT:
                raise UserError(f"{path} has format {table['format']}: it needs a newer sarbench")
            return cls.model_validate(table)
        except ValidationError as error:
            raise UserError(f"{path} is damaged: {explain(error, cls)}") from error
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(f"{path} is damaged: {error!r}") from error

    def write(self, folder: Path) -> None:
        write_atomically(folder / INDEX_NAME, self.model_dump_json(indent=1) + "\n")


class Outcome(Model):
    """What became of one variant on one case, in a check or in one mode of a round."""

    variant: str
    case: str
    mode: Mode | None = None
    status: Status = "ok"
    reason: str = ""
    refused: bool = False
    log: str = ""
    ser_db: float | None = None
    samples: list[float] = Field(default_factory=list)
    """Seconds for each timed call."""
    phases: dict[str, float] = Field(default_factory=dict)
    """The parts of a cold start, in seconds."""
    places: list[str] = Field(default_factory=list)
    """For a distributed variant, the GPU or the cores of each rank."""

    @classmethod
    def failed(cls, variant: str, case: str, mode: Mode | None, failure: Failure) -> Self:
        return cls(variant=variant, case=case, mode=mode, **vars(failure))


class Stored(Model):
    """What is kept as a file of compressed JSON."""

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(gzip.decompress(path.read_bytes()))
        except (OSError, EOFError, ValueError) as error:
            cause = str(error).partition("\n")[0]
            raise UserError(f"{path} is missing or damaged: {cause}") from error

    def write(self, path: Path) -> None:
        text = self.model_dump_json()
        write_atomically(path, gzip.compress(text.encode(), mtime=0))


class Record(Stored):
    format: int = FORMAT
    started: datetime
    finished: datetime
    descriptions: dict[str, dict[str, str]]
    """What each variant's `describe` returned."""
    conditions: list[Conditions] = Field(default_factory=list)
    """Before the job's first worker started, and after its last warm case."""
    outcomes: list[Outcome]
    sources: dict[str, str] = Field(default_factory=dict)
    """In a check, the text of the variants' source files."""
    outlines: dict[str, list[Outline]] = Field(default_factory=dict)
    """In a check, the programs of the variants that outline theirs."""
