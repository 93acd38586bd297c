"""Provide the new processes in which a round times its starts.

Starting Python and importing NumPy are outside a start's clock, yet take about as long as a native
variant's whole start. So a variant's processes do that together, and then sleep until their turn.
"""

from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from sarbench.records.modes import STARTS, Mode
from sarbench.records.study import Job
from sarbench.runner.supervisor import Worker
from sarbench.study.plan import Plan


class Starters:
    def __init__(self, plan: Plan, job: Job) -> None:
        self._plan, self._job, self._resources = plan, job, ExitStack()
        self._sleeping: dict[tuple[str, Mode], list[Worker]] = defaultdict(list)

    def close(self) -> None:
        self._resources.close()

    @contextmanager
    def next(self, label: str, mode: Mode, again: bool) -> Iterator[Worker]:
        """A worker that has not yet imported its variant. `again` is for a repeated start."""
        if not self._sleeping[label, mode]:
            cases = self._job.variants[label].cases
            every = [each for each in STARTS for _ in cases.get(each, ())]
            self._prepare(label, [mode] if again else every)
        with self._sleeping[label, mode].pop() as worker:
            yield worker

    def _prepare(self, label: str, modes: list[Mode]) -> None:
        made = (self._plan.starting_worker(label, self._job, mode) for mode in modes)
        workers = list(map(self._resources.enter_context, made))
        with ThreadPoolExecutor(self._plan.run.machine.cores) as pool:
            list(pool.map(Worker.start_python, workers))
        for mode, worker in zip(modes, workers, strict=True):
            self._sleeping[label, mode].append(worker)
