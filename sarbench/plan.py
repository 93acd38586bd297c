"""A study's plan, which the workflow makes once and each of its jobs reads."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from sarbench.config import Config
from sarbench.contract import DeviceKind
from sarbench.environment import Workspace
from sarbench.files import PARTIAL, write_atomically
from sarbench.frameworks import Framework, Variant
from sarbench.models import Model
from sarbench.records import Job, Run, StudyCase
from sarbench.supervisor import Worker

WORK_FOLDER = "work"
PLAN_PATH = f"{WORK_FOLDER}/plan.json"


class Node(Model):
    """As Slurm knows it."""

    name: str
    memory_mb: int


class Plan(Model):
    run: Run
    frameworks: dict[str, Framework]
    config: Config
    work: Path
    """The workspace, which a study shares with those that validate it."""
    sources: dict[Path, str]
    """The digest of each file or folder of source that the records depend on."""
    notes: list[str]
    """What the user should know before the first job starts."""
    node: Node | None = None

    @classmethod
    def read(cls, out: Path) -> Self:
        return cls.model_validate_json((out / PLAN_PATH).read_bytes())

    def write(self) -> None:
        write_atomically(self.out / PLAN_PATH, self.model_dump_json())

    @property
    def out(self) -> Path:
        return self.config.out

    @property
    def data(self) -> Path | None:
        return self.config.data

    @property
    def workspace(self) -> Workspace:
        return Workspace(self.work)

    def job(self, folder: str) -> Job:
        return next(job for job in self.run.runnable if job.folder == folder)

    def baseline_job(self, device: DeviceKind) -> Job:
        return next(j for j in self.run.jobs if j.device == device and j.baseline in j.variants)

    def variant(self, label: str, device: DeviceKind) -> Variant:
        framework, _, name = label.partition("/")
        return Variant(framework=self.frameworks[framework], name=name, device=device)

    def dataset(self, case: StudyCase) -> Path:
        return self.workspace.datasets / case.digest

    def worker(
        self,
        label: str,
        device: DeviceKind,
        cache: Path | None = None,
        tracers: dict[str, str] | None = None,
    ) -> Worker:
        variant, timeout = self.variant(label, device), self.run.limits.timeout_seconds
        described = self.run.machine.devices[device]
        return Worker(variant, described, self.workspace, timeout, cache, tracers)

    @contextmanager
    def cold_worker(
        self, label: str, device: DeviceKind, tracers: dict[str, str] | None = None
    ) -> Iterator[Worker]:
        """One whose caches are empty."""
        with (
            tempfile.TemporaryDirectory(prefix=PARTIAL, dir=self.work) as cache,
            self.worker(label, device, Path(cache), tracers) as worker,
        ):
            yield worker
