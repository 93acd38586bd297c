"""Tell which compilations of a run made again what their line had made before."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

LEAST_RECOMPILATIONS = 2  # one may be the same kernel for a second type
ABI_TAG = re.compile(r"\[abi:[^]]*]?")  # in which Numba numbers each compilation of a kernel


@dataclass(frozen=True)
class Compilations:
    """Compilations are numbered in order of time. Each kernel follows the latest one before it."""

    sites: list[int]
    kernels: list[tuple[int, str]]
    """Each kernel's first launch after each compilation: that one's number, and the name."""
    launchers: dict[tuple[int, int], int]
    """When each site first launched a kernel after each compilation, by its number and the site."""
    last_launches: dict[int, int]
    """When each site last launched a kernel, or 0 if it never did."""

    def repeats(self) -> np.ndarray:
        """What a compilation made is known by the next kernel that was launched. But if any kernel
        before the next compilation is new, a library may have loaded it along with a known helper.
        """
        owners = [*(number for number, _ in self.kernels), len(self.sites)]
        names = [*(ABI_TAG.sub("", name) for _, name in self.kernels), ""]
        debuts: dict[str, int] = {}  # the compilation after which each name first appears
        for name, number in zip(names[:-1], owners[:-1], strict=True):
            debuts.setdefault(name, number)
        with_new = set(debuts.values())
        uses = list(zip(self.sites, np.searchsorted(owners, range(len(self.sites))), strict=True))
        first: dict[tuple[int, str], int] = {}
        again = [
            first.setdefault((site, names[use]), use) != use and owners[use] not in with_new
            for site, use in uses
        ]
        counts = Counter(site for site, _ in {use for n, use in enumerate(uses) if again[n]})
        often = {site for site, count in counts.items() if count >= LEAST_RECOMPILATIONS}
        faulty = often - self._settled(often)
        return np.array([again[n] and site in faulty for n, site in enumerate(self.sites)], bool)

    def _settled(self, sites: set[int]) -> set[int]:
        """Those that a loop comes back to, but that compile on hardly any visit after the first.

        A library that tunes itself, as cuDNN does, builds many kernels of one name in one call.
        """
        own: dict[int, list[int]] = defaultdict(list)
        for number, site in enumerate(self.sites):
            own[site].append(number)
        settled = set()
        for site in sites:
            others = sorted(
                (number, time)
                for (number, launcher), time in self.launchers.items()
                if launcher != site and number >= own[site][0]
            )
            starts = np.searchsorted([number for number, _ in others], own[site])
            later_visits = sum(earlier != later for earlier, later in pairwise(starts))
            is_revisited = others and self.last_launches[site] > others[0][1]
            if is_revisited and later_visits < LEAST_RECOMPILATIONS:
                settled.add(site)
        return settled
