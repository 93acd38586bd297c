"""Run all the workers of one job, the baseline's among them, through the same cases."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from sarbench.devices.readings import memory_used
from sarbench.records.status import Failure
from sarbench.records.study import Job
from sarbench.runner.supervisor import Worker
from sarbench.study.plan import Plan

Result = TypeVar("Result")
Step = Callable[[str], Any]


def attempt(step: Callable[[str], Result], label: str) -> Result | Failure:
    try:
        return step(label)
    except Failure as failure:
        return failure


class Crew:
    def __init__(self, plan: Plan, job: Job, workers: Mapping[str, Worker]) -> None:
        self.workers, self._job = workers, job
        self._device = plan.run.machine.devices[job.device]
        self._retained = plan.run.limits.retained_share * self._device.memory_bytes
        self._allowance = self._memory_in_use() + self._retained

    @contextmanager
    def stopped_afterwards(self) -> Iterator[None]:
        try:
            yield
        finally:  # a driver takes a while to clear up after each
            self.together(lambda label: self.workers[label].stop(), self.workers)

    def start(self, labels: Iterable[str]) -> None:
        """Together, which is quicker than each at its first case. That case meets any failure."""
        self.together(lambda label: self.workers[label].start(), labels)

    def together(self, step: Step, labels: Iterable[str]) -> list[Any]:
        """Each label's result, or its Failure."""
        with ThreadPoolExecutor(max(1, len(self.workers))) as pool:
            return list(pool.map(lambda label: attempt(step, label), labels))

    def take_case(
        self, labels: list[str], load: Step, measure: Step, verify: Step | None = None
    ) -> dict[str, Failure]:
        """Load together, measure one at a time while the others sleep, and verify together.

        A variant that fails a step leaves out the rest. Returns those failures.
        """
        failures: dict[str, Failure] = {}
        for step in filter(None, (load, measure, verify)):
            standing = [label for label in labels if label not in failures]
            if step is measure:
                results = [attempt(step, label) for label in standing]
            else:
                results = self.together(step, standing)
            pairs = zip(standing, results, strict=True)
            failures |= {label: result for label, result in pairs if isinstance(result, Failure)}
        self.together(lambda label: self.workers[label].unload(), labels)
        self._bound_memory()
        return failures

    def _memory_in_use(self) -> int:
        if (used := memory_used(self._device)) is not None:
            return used
        return sum(worker.host_bytes() for worker in self.workers.values())

    def _bound_memory(self) -> None:
        """Replace workers whose pools and plans would crowd the cases after this one."""
        if self._memory_in_use() > self._allowance:
            for label in self._job.variants.keys() & self.workers.keys():
                self.workers[label].stop()
