"""Run a task on arrays that stay on the device, and remember how, so that a like call is quick."""

import pickle
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from sarbench.application.blocks import GPU_BLOCK_BYTES, Job, cuts_of, shrinking
from sarbench.application.in_process import InProcess
from sarbench.problem.definition import Parameters, Problem
from sarbench.problem.device_array import HOST, DeviceArray, like
from sarbench.problem.task import Direct, Source, Task
from sarbench.records.status import Failure

MOST_UPLOADED = 1 << 30  # bytes of host arrays that go to the device whole, and not in blocks
MOST_COMPARED = 8 << 20  # bytes of the other inputs, whose values a shortcut keeps

Array = np.ndarray | DeviceArray


def _bytes(array: Array) -> int:
    return array.size * array.dtype.itemsize


def _most_uploaded(direct: Direct) -> int:
    """Memory must not grow with a stream, so one that is summed may only be as large as a block."""
    if not direct.stream:
        return MOST_UPLOADED
    return GPU_BLOCK_BYTES if direct.stream.join == "sum" else 0


def signature(sources: Sequence[Source], options: Parameters) -> Hashable | None:
    """What must be the same for a shortcut to serve. A file or a mask may change unseen."""
    layouts: list[Hashable] = []
    for source in sources:
        if isinstance(source, DeviceArray):
            layouts.append((source.shape, source.dtype, source.place))
        elif type(source) is np.ndarray and not source.dtype.hasobject:
            layouts.append((source.shape, source.dtype, None))
        else:
            return None
    try:
        return *layouts, pickle.dumps(options)
    except (pickle.PicklingError, TypeError, AttributeError):
        return None


def _where_it_lies(array: Array) -> Array:
    if isinstance(array, np.ndarray) and array.flags.c_contiguous and array.flags.aligned:
        return DeviceArray(array.ctypes.data, array.shape, array.dtype, original=array)
    return array


@dataclass(frozen=True)
class Shortcut:
    """All that opening and checking a task has settled. It holds none of the large inputs."""

    engine: InProcess
    problem: Problem
    parameters: Parameters
    direct: Direct
    large: tuple[int, ...]
    """The places of `direct`'s sources among the call's arrays."""
    small: dict[int, bytes] | None
    """The values of the others, unless they are too many to keep."""
    total: int
    rows: int
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls, engine: InProcess, problem: Problem, task: Task, sources: Sequence[Any], rows: int
    ) -> Self | None:
        direct, places = task.direct, {id(source): n for n, source in enumerate(sources)}
        if not direct or any(id(source) not in places for source in direct.sources):
            return None
        large = tuple(places[id(source)] for source in direct.sources)
        away = [s for s in map(sources.__getitem__, large) if not cls._is_on(engine, s)]
        if away and sum(map(_bytes, away)) > _most_uploaded(direct):
            return None
        others = {place: s for place, s in enumerate(sources) if place not in large}
        is_small = not task.files and sum(map(_bytes, others.values())) <= MOST_COMPARED
        small = {p: np.asarray(s).tobytes() for p, s in others.items()} if is_small else None
        known = engine, problem, task.parameters, replace(direct, sources=())
        return cls(*known, large, small, task.rows, rows, task.notes)

    @staticmethod
    def _is_on(engine: InProcess, source: Array) -> bool:
        return isinstance(source, DeviceArray) and source.place == engine.place

    def _placed(self, array: Array) -> DeviceArray:
        """A stream outlasts its blocks. One that is on the device is read as it is laid out."""
        engine = self.engine
        if not self.direct.stream:
            return engine.put(array)
        is_there = self._is_on(engine, array)
        return array if is_there else engine.keep(engine.put(array))  # type: ignore[return-value]

    def serves(self, sources: Sequence[Any]) -> bool:
        """Whether the small inputs are as they were. The engine must be in use."""

        def values(source: Array) -> np.ndarray:
            is_near = self._is_on(self.engine, source) and not source.strides
            return self.engine.fetch(source) if is_near else np.asarray(source)  # type: ignore[arg-type]

        small = self.small
        return small is not None and all(values(sources[p]).tobytes() == small[p] for p in small)

    def run(
        self,
        sources: Sequence[Any],
        template: DeviceArray | None,
        progress: Callable[[int, int], None] | None,
    ) -> Any:
        """The result, in an array like `template`. None if the host must see the values."""
        engine, direct, stream = self.engine, self.direct, self.direct.stream
        given = [sources[place] for place in self.large]
        given = list(map(_where_it_lies, given)) if engine.place == HOST else given

        def report(done: int) -> None:
            if progress:
                progress(done, self.total)

        job = Job(engine, self.problem, self.parameters, report)

        def attempt(rows: int) -> DeviceArray | None:
            arrays = list(map(self._placed, given))
            if not direct.suits(engine, arrays):
                return None
            cuts = cuts_of(stream, self.total, rows)
            blocks = (direct.block(engine, arrays, own) for own, _ in cuts)
            parts = job.parts(blocks, (own.stop for own, _ in cuts))
            if not stream or stream.join == "sum" or len(cuts) == 1:
                return job.summed(parts)
            return job.stacked(
                parts, cuts, 1, lambda *a: engine.keep(engine.empty(*a)), engine.copy
            )

        try:
            output = shrinking(engine, self.rows if stream else None, attempt)
        except Failure as failure:
            if failure.status != "out_of_memory":
                raise
            engine.release()
            return None  # the host can cut an image into bands
        if output is None:
            engine.settle()
            return None
        if template and template.place == engine.place:
            job.require_finite()
            return engine.lend(output, template)
        values = engine.fetch(output)  # before any wait, since it maps its pages meanwhile
        job.require_finite()
        return like(template, values) if template else values
