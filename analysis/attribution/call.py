"""One traced call, with each instant of it assigned to one activity, such as a kernel."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from sarbench.records.events import ON_DEVICE, TICK_SECONDS

if TYPE_CHECKING:
    from sarbench.records.traces import Timeline

PASSES = ("kernel", "copy")  # a copy or fill within the device's memory is a pass like any other
LEAST_PASS = 1e-6  # s; about what an empty kernel takes
GRAPH_LAUNCHES = ("cudaGraphLaunch", "cuGraphLaunch")


@dataclass(frozen=True)
class Call:
    """Its events, in seconds from its start. The device's are in the order that they began in."""

    seconds: float
    dropped: int
    kind: np.ndarray
    name: np.ndarray
    start: np.ndarray
    end: np.ndarray
    request: np.ndarray
    """The index of the host's call that asked for each event, or else its own. All the kernels and
    copies of a CUDA graph have the same one.
    """

    @classmethod
    def of(cls, timeline: "Timeline") -> Self:
        """The device's events are moved together, by the least that keeps them after their
        requests and before the call's end: its clock is not the host's.

        If graphs were launched and show no work, a record counts as lost.
        """
        kind = np.array(timeline.kind, dtype=str)
        start = np.cumsum(timeline.step) * TICK_SECONDS
        end = start + np.array(timeline.length) * TICK_SECONDS
        request = np.arange(len(kind)) - np.array(timeline.by, dtype=int)
        device = np.isin(kind, ON_DEVICE)
        requested = request != np.arange(len(kind))
        least = np.max((start[request] - start)[requested], initial=-np.inf)
        most = timeline.seconds - np.max(end[device], initial=-np.inf)
        shift = device * min(max(least, 0), most)
        names = np.array(timeline.name, dtype=object)
        graphs = np.isin(names, GRAPH_LAUNCHES)
        dropped = timeline.dropped + int(graphs.any() and not graphs[request[requested]].any())
        return cls(timeline.seconds, dropped, kind, names, start + shift, end + shift, request)

    def trimmed(self, seconds: float) -> Self:
        """With each pass this much shorter at its start, but never under `LEAST_PASS`."""
        spare = np.clip(self.end - self.start - LEAST_PASS, 0, seconds)
        return replace(self, start=self.start + spare * self.are(*PASSES)) if seconds else self

    def are(self, *kinds: str) -> np.ndarray:
        return np.isin(self.kind, kinds)

    @property
    def launches(self) -> int:
        """How many requests its passes took. A graph is one, however many passes it holds."""
        return len(np.unique(self.request[self.are(*PASSES)]))

    @property
    def in_graphs(self) -> np.ndarray:
        """Which events are the nodes of a graph."""
        return self.are(*ON_DEVICE) & np.isin(self.name[self.request], GRAPH_LAUNCHES)

    @cached_property
    def edges(self) -> np.ndarray:
        """The instants at which anything changes. Between two of them lies a slice."""
        return np.unique(np.clip(np.r_[0, self.seconds, self.start, self.end], 0, self.seconds))

    def _slices(self, times: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.edges, np.clip(times, 0, self.seconds))

    def _depth(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """How many of these intervals cover each slice."""
        opened, closed = (
            np.bincount(self._slices(times), minlength=len(self.edges)) for times in (starts, ends)
        )
        return np.cumsum(opened - closed)[:-1]

    def _during(self, *kinds: str) -> np.ndarray:
        chosen = self.are(*kinds)
        return self._depth(self.start[chosen], self.end[chosen]) > 0

    def _awaiting(self, *kinds: str) -> np.ndarray:
        """The slices in which the device's next work is of these kinds, and has been asked for."""
        work = self.are(*ON_DEVICE)
        starts, chosen = self.start[work], self.are(*kinds)[work]
        since = np.maximum(self.start[self.request[work]], np.append(0, starts)[:-1])
        return self._depth(np.minimum(since, starts)[chosen], starts[chosen]) > 0

    @cached_property
    def claims(self) -> dict[str, np.ndarray]:
        """Which slices each activity has. A slice goes to the first rule that claims it."""
        precedence = [
            ("kernel", self._during(*PASSES)),
            ("transfer", self._during("transfer")),
            *[("communication", self._during("message"))] * bool(self.are("message").any()),
            ("compilation", self._during("compile")),
            ("allocation", self._during("allocate")),
            ("host", self._awaiting(*PASSES)),
            ("transfer", self._awaiting("transfer") | self._during("submit")),
            ("synchronisation", self._during("wait")),
            ("host", ~self._during(*ON_DEVICE)),
        ]
        free = np.ones(len(self.edges) - 1, dtype=bool)
        claims = {activity: ~free for activity, _ in precedence}
        for activity, claimed in precedence:
            claims[activity] |= claimed & free
            free &= ~claimed
        return claims

    @cached_property
    def partition(self) -> dict[str, float]:
        """Seconds of each activity."""
        lengths = np.diff(self.edges)
        return {activity: lengths[claimed].sum() for activity, claimed in self.claims.items()}

    @cached_property
    def passes(self) -> tuple[np.ndarray, np.ndarray]:
        """Each pass's name and seconds. Passes that overlap share that time equally."""
        chosen = self.are(*PASSES)
        starts, ends = self.start[chosen], self.end[chosen]
        shares = np.diff(self.edges) / np.maximum(self._depth(starts, ends), 1)
        elapsed = np.append(0, np.cumsum(shares))
        return self.name[chosen], elapsed[self._slices(ends)] - elapsed[self._slices(starts)]
