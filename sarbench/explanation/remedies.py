"""Find what would win time back, and predict how much. docs/explain.md has the rules."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import fmean

from sarbench.explanation.idioms import wording
from sarbench.explanation.ledger import ON_DEVICE, Ledger, Site
from sarbench.explanation.spool import Place
from sarbench.explanation.survey import REPEATS

MOST_REMEDIES = 3
LEAST_SHARE = 0.2  # of the steady state, that a remedy must gain
LEAST_SECONDS = 5e-3  # that it must gain in a script, which runs once
LEAST_LAUNCHES = 8
LAUNCH_BOUND = 1 / 3  # of a loop's time: what is spent launching, if that is worth a remedy
GLUE_SECONDS = 30e-6  # for each launch; a site that takes longer is doing work of its own
# Pinned memory copied at 28 GB/s and pageable at 8 on one H200, and at 55 and 9 on another.
PINNED_BYTES_PER_SECOND, PINNED_SPEED_UP = 28e9, 3.5
TITLES = {
    "launches": ("host", "Launch less often"),
    "fuse": ("extra_kernels", "Fuse these operations"),
    "wait": ("synchronisation", "Take this wait out of the loop"),
    "transfer": ("transfer", "Keep this array on the device"),
    "pin": ("transfer", "If each copy holds new data, pin this buffer"),
    "recompile": ("compilation", "Stop recompiling"),
}


@dataclass(frozen=True)
class Remedy:
    kind: str
    cause: str
    title: str
    advice: str
    places: list[Place]
    """The lines to change, with the one that loses most first."""
    gain_seconds: float
    predicted_seconds: float
    """The time of the whole script or call with this remedy, and any that it depends on."""


@dataclass(frozen=True)
class Finding:
    kind: str
    gains: list[tuple[Site, float]]
    needs: tuple["Finding", ...] = ()
    """No graph or kernel can take in a loop that waits or copies, so these come first."""

    @property
    def gain(self) -> float:
        return sum(seconds for _, seconds in self.gains)

    @property
    def cost(self) -> float:
        """A wait also answers for restarting the device, which only a further remedy gains."""
        return self.gain + sum(
            site.restart_seconds for site, _ in self.gains if self.kind == "wait"
        )


def _spent(site: Site, *causes: str) -> float:
    return sum(site.steady[cause] for cause in causes)


def _loops(sites: Iterable[Site]) -> Iterator[list[Site]]:
    """Sites that were active at the same time are in one loop."""
    loop: list[Site] = []
    until = 0.0
    for site in sorted((each for each in sites if each.span[1] > 0), key=lambda each: each.span):
        if loop and site.span[0] > until:
            yield loop
            loop = []
        loop.append(site)
        until = max(until, site.span[1])
    if loop:
        yield loop


def _between(sites: list[Site], bounds: list[Site], above: int = 0) -> list[Site]:
    """Those that ask nothing of the device, and lie among these others in the source."""
    lines: dict[str, list[int]] = {}
    for place in filter(None, (site.place for site in bounds)):
        lines.setdefault(place.file, []).append(place.line)
    return [
        site
        for site in sites
        if site.place and site.span[1] < 0 and (known := lines.get(site.place.file))
        if min(known) - above <= site.place.line <= max(known)
    ]


def _launching(
    loop: list[Site], sites: list[Site], needs: tuple[Finding, ...]
) -> Iterator[Finding]:
    """Without the host between them, the kernels would run back to back."""
    launching = [site for site in loop if site.counts["launches"]]
    launches = sum(site.counts["launches"] for site in launching)
    if launches < LEAST_LAUNCHES:
        return
    gained = {id(site) for finding in needs if finding.kind == "wait" for site, _ in finding.gains}
    glue = [
        site
        for site in _between(sites, launching, above=1)  # with the loop's own first line
        if site.steady["host"] < GLUE_SECONDS * launches and id(site) not in gained
    ]
    gains = [
        (site, _spent(site, "host", "allocation", *["synchronisation"] * (not site.stalls_in_loop)))
        for site in launching + glue
    ]
    restart = sum(site.restart_seconds for site in loop if not site.is_copy)
    gains += [(site, restart * site.counts["launches"] / launches) for site in launching if restart]
    lost = sum(gain for _, gain in gains)
    if lost > LAUNCH_BOUND * (lost + sum(_spent(site, *ON_DEVICE) for site in launching)):
        yield Finding("launches", gains, needs)


def _copying(loop: list[Site], sites: list[Site], least: float) -> tuple[Finding, Finding]:
    copying = [site for site in loop if site.is_copy and site.counts["transfers"] >= least]
    gains = [
        (site, _spent(site, "transfer", "allocation") - site.restart_seconds) for site in copying
    ]
    # The host's work between a download and an upload would become one more kernel.
    if all(any(site.counts[way] for site in copying) for way in ("uploaded", "downloaded")):
        kernels = [_spent(site, *ON_DEVICE) for site in loop if site.counts["launches"]]
        kernel = fmean(kernels) if kernels else 0
        gains += [(site, max(site.steady["host"] - kernel, 0)) for site in _between(sites, copying)]
    pinning = [(site, _gain_by_pinning(site)) for site in copying]
    return Finding("transfer", gains), Finding("pin", pinning)


def _gain_by_pinning(site: Site) -> float:
    seconds, size = site.counts["pageable_seconds"], site.counts["pageable_bytes"]
    pinned = max(size / PINNED_BYTES_PER_SECOND, seconds / PINNED_SPEED_UP)
    return min(max(seconds - pinned, 0), site.steady["transfer"])


def _waiting(loop: list[Site], sites: list[Site]) -> Finding:
    """What else its line does with the value, such as indexing and logging, leaves the loop too."""
    waits = [site for site in loop if site.stalls_in_loop and not site.is_copy]
    gains = [(site, site.steady["synchronisation"] - site.restart_seconds) for site in waits]
    most = {site.place: GLUE_SECONDS * site.counts["waits"] for site in waits}
    gains += [
        (site, site.steady["host"])
        for site in sites
        if site.span[1] < 0 and site.steady["host"] < most.get(site.place, 0)
    ]
    return Finding("wait", gains)


def _fusing(ledger: Ledger) -> Iterator[Finding]:
    """A chain of n operations also loses all but one of its n launches."""
    saved: dict[int, float] = {}
    for chain in ledger.chains.found():
        saved |= {site: max(saved.get(site, 0), 1 - 1 / len(chain)) for site in chain}
    sites = ((ledger.sites[address], share) for address, share in saved.items())
    gains = [
        (site, site.steady["extra_kernels"] + share * _spent(site, "host", "allocation"))
        for site, share in sites
    ]
    yield Finding("fuse", gains)


def _findings(ledger: Ledger) -> Iterator[Finding]:
    sites = [site for site in ledger.sites.values() if site.place]
    yield Finding("recompile", [(site, site.steady["compilation"]) for site in sites])
    yield from _fusing(ledger)
    for loop in _loops(sites):
        # A function is itself the body of a loop.
        keeping, pinning = _copying(loop, sites, least=1 if ledger.survey.calls else REPEATS)
        waiting = _waiting(loop, sites)
        yield from (keeping, pinning, waiting)
        yield from _launching(loop, sites, needs=(keeping, waiting))


def _advice(finding: Finding, ledger: Ledger) -> tuple[str, list[Place]]:
    """Its words, and the lines at which it gains much."""
    least = finding.gain / len(finding.gains) / 4
    sites = [
        site for site, gain in sorted(finding.gains, key=lambda pair: -pair[1]) if gain >= least
    ]
    kernels = {name for site in sites for name in site.kernels} or set(ledger.pass_counts)
    advice = wording(finding.kind, ledger.interface, ledger.spool.frameworks, kernels)
    return advice, list(dict.fromkeys(site.place for site in sites if site.place))


def remedies(ledger: Ledger, seconds: float) -> list[Remedy]:
    """The few that gain most. `seconds` is the whole time, which for a function was untraced."""
    steady = sum(sum(site.steady.values()) for site in ledger.sites.values())
    least = max(LEAST_SHARE * steady, 0 if ledger.survey.calls else LEAST_SECONDS)
    scale = seconds / steady if ledger.survey.calls and steady else 1
    worthwhile = [each for each in _findings(ledger) if each.cost > least and ledger.survey.devices]
    found: dict[int, Remedy] = {}
    for leading in sorted(worthwhile, key=lambda finding: -finding.gain):
        for finding in (*(each for each in leading.needs if each.cost > least), leading):
            before = [each.gain for each in finding.needs if each.cost > least]
            cause, title = TITLES[finding.kind]
            title = f"Then {title.lower()}" if before else title
            gain, after = finding.gain * scale, seconds - (finding.gain + sum(before)) * scale
            remedy = Remedy(finding.kind, cause, title, *_advice(finding, ledger), gain, after)
            found.setdefault(id(finding), remedy)
    return list(found.values())[:MOST_REMEDIES]
