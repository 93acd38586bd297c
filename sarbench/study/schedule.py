"""Turn a plan into what Snakemake needs: each job's input files, and the order of timed jobs."""

import random
import re
from collections.abc import Iterable
from functools import cached_property

from sarbench.base.files import digest
from sarbench.frameworks.toolchain import library_name
from sarbench.records.study import Job
from sarbench.study.damage import REPAIRS, TARGETS
from sarbench.study.plan import READY, Plan

TRACED = -1  # in the place of a round's number
CHECKS_AT_ONCE = 4  # on a large machine; each then splits its cases over its share of the cores
MOST_FOR_A_CHECK = 0.5  # of the cores, or it would wait for the last of the builds


def any_of(names: Iterable[str]) -> str:
    """A wildcard constraint that matches these names and nothing else."""
    return "|".join(map(re.escape, names)) or "(?!)"


class Schedule:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.run = plan, plan.run
        # What to pass to the job that makes each marker file.
        self.datasets: dict[str, list[str]] = {}
        self.builds: dict[str, list[str]] = {}
        self._needs = {job.folder: self._markers(job) for job in self.run.runnable}

    def _markers(self, job: Job) -> list[str]:
        markers, cases = [], self.run.cases[job.device].values()
        for problem in dict.fromkeys(case.problem for case in cases):
            name = digest(list(dict.fromkeys(c.digest for c in cases if c.problem == problem)))
            self.datasets[name] = [job.device, problem]
            markers.append(f"{READY}/datasets-{name}")
        for label in job.variants:
            if (variant := self.plan.variant(label, job)).is_native:
                name = library_name(variant, self.run.machine.devices[job.device].architecture)
                self.builds[name] = [job.folder, label]
                markers.append(f"{READY}/build-{name}")
        return markers

    @property
    def results(self) -> list[str]:
        run = self.run
        pictures = [run.picture] if run.picture else []
        return [*run.record_paths, *run.trace_paths, *run.ceilings.values(), *pictures]

    @property
    def checks(self) -> list[str]:
        """All that can be done before the first timed job."""
        checks = [job.record(0) for job in self.run.runnable]
        return [*checks, *(f"{READY}/tools-{name}" for name in self.tools)]

    @property
    def tools(self) -> dict[str, str]:
        """The device for each marker of its compiled tracers and microbenchmarks."""
        return {
            digest(kind, self.run.trace_paths, path): kind
            for kind, path in self.run.ceilings.items()
        }

    @property
    def repairs(self) -> list[str]:
        """A marker for each study inside the folder that has lost a damaged part."""
        targets = dict.fromkeys(TARGETS.values())
        return [f"{READY}/repaired-{t}" for t in targets if (self.plan.work / REPAIRS / t).exists()]

    def pending(self, rounds: Iterable[int]) -> str:
        """A constraint for the records of these rounds that do not exist yet.

        No rule matches one that exists, so Snakemake never deletes it or makes it again.
        """
        return self.missing(job.record(number) for number in rounds for job in self.run.runnable)

    def missing(self, paths: Iterable[str]) -> str:
        return any_of(path for path in paths if not (self.plan.out / path).exists())

    @cached_property
    def places(self) -> dict[str, tuple[Job, int]]:
        """Each record's job and round, in the order in which they are to be made."""
        places: dict[str, tuple[Job, int]] = {}
        for number in range(self.run.rounds + 1):
            jobs = sorted(self.run.runnable, key=lambda job: job.framework)
            random.Random(f"{self.run.seed} {number}").shuffle(jobs)
            places |= {job.record(number): (job, number) for job in jobs}
        traced = {job.traces: job for job in self.run.runnable if job.traces}
        # Between the rounds, so that a slow drift of the machine is the same in both.
        order = list(places.items())
        middle = len(self.run.runnable) * (2 + self.run.rounds // 2)
        order[middle:middle] = [(path, (job, TRACED)) for path, job in traced.items()]
        return dict(order)

    def inputs(self, record: str) -> list[str]:
        job, number = self.places[record]
        needed = self._needs[job.folder]
        if number == 0:
            return needed
        if number == TRACED:
            tools = [f"{READY}/tools-{n}" for n, kind in self.tools.items() if kind == job.device]
            return [*needed, *tools, job.record(0), job.record(1)]
        baseline = self.plan.baseline_job(job)
        earlier = [job.record(earlier) for earlier in range(min(number, 2))]
        return [*needed, *self._needs[baseline.folder], baseline.record(0), *earlier]

    @property
    def picture_inputs(self) -> list[str]:
        return [self.run.jobs[0].record(0)]

    def arguments(self, record: str) -> list[str]:
        job, number = self.places[record]
        return [job.folder, *([str(number)] if number > 0 else [])]

    def check_threads(self, record: str, cores: int) -> int:
        """By the job's share of the bytes to check, so that all the checks end at about one time.

        Slurm gives every check the same part of the node.
        """

        def load(job: Job) -> int:
            cases = self.run.cases[job.device]
            return sum(cases[key].footprint for e in job.variants.values() for key in e.all_cases)

        share = load(self.places[record][0]) / max(1, sum(map(load, self.run.runnable)))
        wanted = 0 if self.plan.node else int(min(share, MOST_FOR_A_CHECK) * cores)
        return max(1, cores // CHECKS_AT_ONCE, wanted)

    def priority(self, record: str) -> int:
        """Below zero, so that all other work comes before the first timed job."""
        return -1 - list(self.places).index(record)

    @property
    def digest(self) -> str:
        return digest(self.run.model_dump(mode="json", exclude={"run_id"}))
