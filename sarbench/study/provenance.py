"""Keep track of which machine and source made each result, when studies are resumed or merged."""

import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from sarbench.base.errors import UserError
from sarbench.base.files import digest
from sarbench.records.machine import Machine
from sarbench.records.reading import DamagedError
from sarbench.records.study import INDEX_NAME, Run, Study
from sarbench.study.plan import Plan

HOST_DIGITS = 6


def _indexed_runs(out: Path) -> list[Run]:
    """If the index is damaged, the plan says what it held."""
    try:
        return Study.read(out).runs if (out / INDEX_NAME).exists() else []
    except DamagedError:
        return _planned_runs(out)


def _planned_runs(out: Path) -> list[Run]:
    with suppress(DamagedError):
        return [Plan.read(out).run]
    return []


def run_id(out: Path, machine: Machine) -> str:
    """A folder keeps its run's name for as long as it stays on one machine."""
    if runs := _indexed_runs(out):
        first, *others = runs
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
    """Why a device is absent is only a message."""
    first, *others = (each.model_dump(exclude={"no_gpu", "no_opencl"}) for each in machines)
    return ", ".join(name for name in first if any(first[name] != m[name] for m in others))


def _last_machine(out: Path) -> Machine | None:
    """An interrupted study has only its plan, and a copied one only its index."""
    runs = _planned_runs(out) or _indexed_runs(out)
    return runs[0].machine if runs else None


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
    sources = defaultdict(set)  # a workload's own solutions are other source under the same label
    for job in (job for run in runs for job in run.runnable):
        for label, entry in job.variants.items():
            sources[label, job.solutions].add(entry.source)
    if revised := {label: None for (label, _), digests in sources.items() if len(digests) > 1}:
        yield f"the shards ran different source for {', '.join(revised)}"
