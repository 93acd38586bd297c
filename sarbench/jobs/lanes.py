"""Share a check's work among its lanes, each of which has one worker at a time.

A worker takes about a second to start, so a lane stays with a variant for as long as it has work.
"""

from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from threading import Lock
from typing import Generic, TypeVar

from sarbench.contract import DeviceKind

Task = TypeVar("Task")


def lanes_on(device: DeviceKind, cores: int) -> int:
    """A GPU's lanes outnumber the cores, since they often wait for the driver."""
    return cores if device == "cpu" else cores * 3 // 2


class Lanes(Generic[Task]):
    def __init__(self, tasks: Mapping[str, Sequence[Task]]) -> None:
        """`tasks` has each variant's, under its label."""
        self._left = {label: deque(own) for label, own in tasks.items()}
        self._lanes: Counter[str] = Counter()
        self._lock = Lock()

    def _join(self) -> str | None:
        """A variant that has no lane yet, or else the one with the most work for each lane."""
        with self._lock:
            unfinished = [label for label, own in self._left.items() if own]
            if not unfinished:
                return None
            label = next((label for label in unfinished if not self._lanes[label]), None)
            label = label or max(unfinished, key=lambda n: len(self._left[n]) / self._lanes[n])
            # Variants share compiled kernels, so those that run together start at different tasks.
            if not self._lanes[label]:
                self._left[label].rotate(-sum(bool(self._lanes[n]) for n in unfinished))
            self._lanes[label] += 1
            return label

    def _take(self, label: str) -> Task | None:
        with self._lock:
            return self._left[label].popleft() if self._left[label] else None

    def lane(self) -> Iterator[tuple[str, Task]]:
        """One lane's tasks, each with its variant's label."""
        while label := self._join():
            while (task := self._take(label)) is not None:
                yield label, task
