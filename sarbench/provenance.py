"""Keep apart, or else point out, what was measured on another machine, driver or source."""

import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from sarbench.errors import UserError
from sarbench.files import digest
from sarbench.machine import Machine
from sarbench.plan import Plan
from sarbench.records import INDEX_NAME, Run, Study

HOST_DIGITS = 6


def run_id(out: Path, machine: Machine) -> str:
    """A folder keeps its run's name for as long as it stays on one machine."""
    if (out / INDEX_NAME).exists():
        first, *others = Study.read(out).runs
        theirs, ours = (
            [device.name for device in m.devices.values()] for m in (first.machine, machine)
        )
        if others or theirs != ours:
            what = "merged results" if others else f"results from {' and '.join(theirs)}"
            raise UserError(f"{out} holds {what}, which this would replace: give another `out`")
        if first.machine == machine:
            return first.run_id
    return uuid.uuid4().hex[:8]


def _differences(machines: Sequence[Machine]) -> str:
    first, *others = map(dict, machines)
    return ", ".join(name for name in first if any(first[name] != m[name] for m in others))


def _last_machine(out: Path) -> Machine | None:
    """An interrupted study has only its plan, and a copied one only its index."""
    with suppress(OSError, ValueError):
        return Plan.read(out).run.machine
    return Study.read(out).runs[0].machine if (out / INDEX_NAME).exists() else None


def notes_on_resuming(out: Path, machine: Machine) -> Iterator[str]:
    if changed := _differences([machine, _last_machine(out) or machine]):
        yield (
            f"this machine differs from the last one to run in {out} ({changed}), "
            "so those records are kept but not used"
        )


def _host(machine: Machine) -> str:
    return digest(machine.host, [device.uuid for device in machine.devices.values()])[:HOST_DIGITS]


def _work(run: Run) -> set[tuple[str, ...]]:
    return {
        (run.machine.devices[job.device].name, label, mode, key)
        for job in run.runnable
        for label, entry in job.variants.items()
        for mode, keys in entry.cases.items()
        for key in keys
    }


def _named_for_host(run: Run) -> Run:
    mark = f" (host {_host(run.machine)})"
    devices = {
        kind: device.model_copy(update={"name": device.name.removesuffix(mark) + mark})
        for kind, device in run.machine.devices.items()
    }
    return run.model_copy(update={"machine": run.machine.model_copy(update={"devices": devices})})


def told_apart(runs: Sequence[Run], always: bool = False) -> list[Run]:
    """The analysis takes devices of one name for one, and shows each measurement on it once.

    So a host that only repeats what earlier ones measured on the same models would not show, and
    its devices are named for it. Hosts that each bring something new are shards of one study.
    """
    work: dict[str, set[tuple[str, ...]]] = defaultdict(set)
    for run in runs:
        work[_host(run.machine)] |= _work(run)
    seen: set[tuple[str, ...]] = set()
    apart = set()
    for host, own in work.items():
        if always or own <= seen:
            apart.add(host)
        seen |= own
    return [_named_for_host(run) if _host(run.machine) in apart else run for run in runs]


def notes_on_merging(runs: Sequence[Run]) -> Iterator[str]:
    if changed := _differences([run.machine for run in runs]):
        yield f"the shards' machines differ ({changed}): compare their ratios, not their times"
    hosts = defaultdict(set)
    for run in runs:
        for measurement in _work(run):
            hosts[measurement[0]].add(_host(run.machine))
    if pooled := [name for name, found in hosts.items() if len(found) > 1]:
        yield f"several hosts are shown as one {' and one '.join(pooled)}: --apart separates them"
    sources = defaultdict(set)
    for job in (job for run in runs for job in run.runnable):
        for label, entry in job.variants.items():
            sources[label].add(entry.source)
    if revised := [label for label, digests in sources.items() if len(digests) > 1]:
        yield f"the shards ran different source for {', '.join(revised)}"
