"""What has to be known of a whole recording before any part of it is attributed."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from sarbench.analysis.attribution.call import PASSES
from sarbench.analysis.attribution.distortion import MICROSECOND, Distortion
from sarbench.explanation.recompilation import Compilations
from sarbench.explanation.spool import FOREIGN_THREAD, ON_A_CPU, Spool
from sarbench.records.events import ON_DEVICE

NANOSECOND = 1e-9
REPEATS = 4  # what a run does this often, it does in a loop
# What a GPU's driver adds for each traced request, besides the tracer's own code, which times
# itself. From a study's distortion.csv on an H200: cuda/plain and pyopencl/raw.
DRIVER_DISTORTION = {
    "cuda": Distortion(1.3 * MICROSECOND, 1.5 * MICROSECOND),
    "opencl": Distortion(3.7 * MICROSECOND, 2.4 * MICROSECOND, in_passes=True),
}
# The same on a CPU, from the launching thread's processor time on PoCL with and without tracing.
CPU_DISTORTION = Distortion(1.1 * MICROSECOND)


@dataclass(frozen=True)
class Device:
    interface: str
    name: str
    is_cpu: bool


def stalls(spool: Spool, records: np.ndarray) -> np.ndarray:
    """The times at which the host stood still for the device: its waits, and copies that block.

    A framework's own thread holds nobody up by waiting, but somebody waits for what it downloads.
    """
    foreign = records["marks"] & FOREIGN_THREAD > 0
    blocked = np.where(
        foreign, spool.named(records, "download"), records["answered"] >= records["start"]
    )
    copies = records[spool.are(records, "transfer") & blocked]
    copies["start"], copies["end"] = copies["asked"], np.maximum(copies["end"], copies["answered"])
    found = np.concatenate([records[spool.are(records, "wait") & ~foreign], copies])
    return found[np.argsort(found["end"])]


def _earliest(
    found: dict[tuple[int, int], int], first: np.ndarray, second: np.ndarray, times: np.ndarray
) -> None:
    """Keeps in `found` the least time of each pair of keys."""
    order = np.lexsort((times, second, first))
    rows = np.column_stack([first, second, times])[order]
    is_new = np.diff(rows[:, :2], axis=0, prepend=-1).any(axis=1)
    for one, other, time in rows[is_new].tolist():
        found[one, other] = min(time, found.get((one, other), time))


class Survey:
    """`calls` is how many calls of a warm function were recorded, or 0 for a run from its start."""

    def __init__(self, spool: Spool, calls: int = 0) -> None:
        self.calls = calls
        self.begin = self.end = self.last_work = self.lost = self._cost = self._requests = 0
        self.is_complete = False
        self.devices: list[Device] = []
        self.sites = np.zeros(1, dtype=np.int64)
        self._counts: dict[str, Counter[int]] = {
            kind: Counter() for kind in ("stall", "launch", "submit")
        }
        compiles = np.concatenate([self._note(spool, block) for block in spool.blocks()])
        self.compiles = compiles[np.argsort(compiles["start"])]
        firsts: dict[tuple[int, int], int] = {}  # by site and kernel
        fresh: dict[tuple[int, int], int] = {}  # by the latest compilation and kernel
        launchers: dict[tuple[int, int], int] = {}  # by the latest compilation and site
        last_launches = np.zeros_like(self.sites)
        for block in spool.blocks():
            work = spool.only(block, *PASSES)
            _earliest(firsts, work["site"], work["name"], work["asked"])
            work = spool.only(work, "kernel")
            latest = np.searchsorted(self.compiles["start"], work["answered"]) - 1
            _earliest(fresh, latest, work["name"], work["asked"])
            _earliest(launchers, latest, work["site"], work["asked"])
            np.maximum.at(last_launches, self.rows(work["site"]), work["asked"])
        self.first_kernel = self.begin if calls else min(fresh.values(), default=self.end)
        self.first_uses = np.array([] if calls else list(firsts.values()), dtype=np.int64)
        """When each site first asked for each of its kernels."""
        pairs = sorted((time, n, name) for (n, name), time in fresh.items() if n >= 0)
        self.fresh_uses, self.fresh_compiles, _ = np.array(pairs, int).reshape(-1, 3).T
        """When each kernel was first asked for after a compilation, and which one that was."""
        made = Compilations(
            self.compiles["site"].tolist(),
            sorted(((n, spool.words[name]) for _, n, name in pairs), key=lambda each: each[0]),
            launchers,
            dict(zip(self.sites.tolist(), last_launches.tolist(), strict=True)),
        )
        self.is_repeat = np.ones(len(self.compiles), bool) if calls else made.repeats()
        """For each compilation, whether it made again what its site had made before."""
        if calls:
            self.last_work = self.end

    def _note(self, spool: Spool, block: np.ndarray) -> np.ndarray:
        """Returns the block's compilations."""
        self.begin = self.begin or int(spool.only(block, "begin")["start"].min())
        if not self.is_complete:
            ends = spool.only(block, "end")["end"]
            self.is_complete = len(ends) > 0
            self.end = int(ends[0] if self.is_complete else max(self.end, block["end"].max()))
        last = spool.only(block, *ON_DEVICE, "submit")["end"].max(initial=0)
        self.last_work = max(self.last_work, int(last))
        self.lost += int(spool.only(block, "lost")["bytes"].sum())
        self._cost += int(spool.only(block, "cost")["bytes"].sum())
        self._requests += int(spool.are(block, "launch", "submit").sum())
        self.sites = np.union1d(self.sites, block["site"])
        for kind, counts in self._counts.items():
            chosen = stalls(spool, block) if kind == "stall" else spool.only(block, kind)
            counts.update(chosen["site"].tolist())
        for row in spool.only(block, *DRIVER_DISTORTION):
            words = spool.words[row["kind"]], spool.words[row["name"]]
            if (device := Device(*words, bool(row["marks"] & ON_A_CPU))) not in self.devices:
                self.devices.append(device)
        return spool.only(block, "compile")

    def rows(self, sites: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.sites, sites)

    @property
    def stalling_sites(self) -> list[int]:
        """Those that stall in a loop. A framework that waits now and then among its own launches
        is only keeping its queue short.
        """
        launches, copies = self._counts["launch"], self._counts["submit"]
        return [
            site
            for site, count in self._counts["stall"].items()
            if site
            and count >= REPEATS * max(self.calls, 1)
            and (copies[site] or 2 * count > launches[site])
        ]

    @property
    def distortion(self) -> Distortion:
        gpus = [DRIVER_DISTORTION[d.interface] for d in self.devices if not d.is_cpu]
        driver = gpus[0] if gpus else CPU_DISTORTION
        own = self._cost * NANOSECOND / max(self._requests, 1)
        return Distortion(driver.host + own, driver.device, driver.in_passes)
