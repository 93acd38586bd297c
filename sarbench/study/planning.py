"""Turn a config into a plan: the jobs, their cases, and where their records belong.

A job's folder is named for a digest of all that its results depend on. So a record that exists is
up to date, and a change re-measures the jobs that it touches and no others.
"""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from sarbench import __version__
from sarbench.base.errors import UserError, choose
from sarbench.base.files import digest, source_digest
from sarbench.contract import DeviceKind
from sarbench.devices.probing import probe
from sarbench.frameworks.discovery import Frameworks, discover, labels_of, variants_on
from sarbench.frameworks.framework import Variant
from sarbench.frameworks.solutions import solving
from sarbench.frameworks.sources import variant_digest, variant_files
from sarbench.problem.catalogue import Catalogue, find_workloads
from sarbench.problem.definition import Problem, Trial
from sarbench.records.case import StudyCase
from sarbench.records.layout import remove_job_files
from sarbench.records.machine import Machine
from sarbench.records.modes import STARTS
from sarbench.records.record import Record
from sarbench.records.status import Failure
from sarbench.records.study import Entry, Job, Run
from sarbench.study import fingerprints, provenance
from sarbench.study.baselines import named_baseline, under_baseline
from sarbench.study.commit import commit_of
from sarbench.study.config import Config
from sarbench.study.placement import Groups, Placement, place
from sarbench.study.plan import WORK_FOLDER, Plan, SourceState
from sarbench.study.sweeps import Cases, largest_footprint, real_trials

BRIEF_MODES = ("resident", *STARTS)


def drop_stale_failures(plan: Plan) -> None:
    """Drop the records of frameworks that could not start, and now can.

    What mends one, such as a header or a driver, is often nothing that a digest can see.
    """
    for job in plan.run.runnable:
        path = plan.out / job.record(0)
        outcomes = Record.read(path).outcomes if path.exists() else []
        for label in {outcome.variant for outcome in outcomes if outcome.status == "unavailable"}:
            try:
                with plan.worker(label, job) as worker:
                    worker.start()
            except Failure:
                continue
            remove_job_files(plan.out, job.folder)
            break


def _groups(problems: list[Problem], catalogue: Catalogue, frameworks: Frameworks) -> Groups:
    return {folder: solving(frameworks, folder) for folder in catalogue.by_solutions(problems)}


def _labels(groups: Groups) -> list[str]:
    return list(dict.fromkeys(label for own in groups.values() for label in labels_of(own)))


def _chosen(config: Config, catalogue: Catalogue, frameworks: Frameworks) -> list[Problem]:
    """A workload that only some presets run stays out where it would leave no baseline."""
    problems = catalogue.chosen(config.problems, config.preset_name)
    needed = [p for p in problems if config.problems or catalogue.workload_of(p).presets is None]
    if len(needed) in (0, len(problems)):
        return problems
    groups = _groups(needed, catalogue, frameworks).values()
    named = named_baseline(config.baseline, map(catalogue.workload_of, needed), groups)
    shared = set.intersection(*(set(labels_of(own)) for own in groups))
    candidates = {named} if named in shared else shared
    for folder, own in catalogue.by_solutions(problems).items():
        if not candidates.isdisjoint(labels_of(solving(frameworks, folder))):
            needed += own
    return [problem for problem in problems if problem in needed]


def require_known_names(config: Config, catalogue: Catalogue, frameworks: Frameworks) -> None:
    """Refuse a misspelt name before the machine is looked at, which takes longer."""
    groups = _groups(_chosen(config, catalogue, frameworks), catalogue, frameworks)
    _require_known_names(config, frameworks, groups)


def _require_known_names(config: Config, frameworks: Frameworks, groups: Groups) -> None:
    for name in config.frameworks:
        choose("framework", name, frameworks)
    for label in *config.twins, *config.leave_out:
        choose("variant", label, _labels({None: frameworks, **groups}))
    named_baseline(config.baseline, [], groups.values())
    choose("preset", config.preset, config.presets)


def _is_brief(kind: DeviceKind, in_use: Collection[DeviceKind], config: Config) -> bool:
    """Whether this is a CPU that is measured only to show where the GPU starts to pay."""
    is_allowed = config.presets[config.preset_name].brief_beside_gpu and "resident" in config.modes
    return is_allowed and kind == "cpu" and any(other != "cpu" for other in in_use)


class _Jobs:
    """Makes the job of each placement, and names its folder."""

    def __init__(
        self,
        config: Config,
        machine: Machine,
        frameworks: Frameworks,
        groups: Groups,
        placed: list[Placement],
        baselines: Mapping[DeviceKind, str],
    ) -> None:
        self._config, self._preset = config, config.presets[config.preset_name]
        self._frameworks, self._groups, self._baselines = frameworks, groups, baselines
        self._placed = {(p.solutions, p.framework.name, p.device): p for p in placed}
        self._shared = (
            source_digest(*fingerprints.MEASURING_SOURCES),
            *(machine.model_dump(), self._preset.limits, self._preset.cold_rounds, config.seed),
            self._preset.traces,
        )
        self._traces = f"traces-{source_digest(*fingerprints.METERING_SOURCES)}.json.gz"

    def _baseline(self, kind: DeviceKind) -> str:
        """On a device that the machine lacks, nothing runs, and the tree keeps its own root."""
        variants = variants_on(self._frameworks, kind)
        return self._baselines.get(kind) or next(n for n, v in variants.items() if v.is_root)

    def _entrants(self, placement: Placement) -> list[Variant]:
        framework, left_out = placement.framework, self._config.leave_out
        variants, baseline = framework.variants(placement.device), self._baseline(placement.device)
        if baseline in left_out and any(variant.label == baseline for variant in variants):
            raise UserError(f"`leave_out` names {baseline}, which every ratio is taken over")
        if not (kept := [variant for variant in variants if variant.label not in left_out]):
            raise UserError(f"`leave_out` names all of {framework.name}: use `frameworks` for that")
        return kept

    def _entries(self, placement: Placement, cases: Cases) -> dict[str, Entry]:
        kind, baseline = placement.device, self._baseline(placement.device)
        solved = variants_on(self._groups[placement.solutions], kind)
        tree = variants_on(self._frameworks, kind) | solved
        is_brief = _is_brief(kind, self._baselines, self._config)
        modes = [mode for mode in self._config.modes if mode in BRIEF_MODES or not is_brief]
        return {
            variant.label: Entry(
                manifest=under_baseline(variant, baseline, solved, tree),
                headline=variant.is_headline,
                algorithms=variant.algorithms(),
                cases=cases.of(variant, self._preset, modes, baseline),
                source=variant_digest(variant),
                files=list(variant_files(variant)),
            )
            for variant in self._entrants(placement)
        }

    def _folder(self, placement: Placement, entries: Mapping[str, Entry], cases: Cases) -> str:
        kind, name, baseline = (
            placement.device,
            placement.framework.name,
            self._baseline(placement.device),
        )
        pair = placement, self._placed[placement.solutions, baseline.partition("/")[0], kind]
        key = digest(
            self._shared,
            [name, baseline],
            [(each.framework.source_digest(), each.availability.installed) for each in pair],
            fingerprints.settings_of(each.framework for each in pair),
            {label: (entry.source, entry.cases) for label, entry in entries.items()},
            [case.digest for case in cases.all.values()],
        )
        return f"records/{kind}/{re.sub(r'[^A-Za-z0-9_]+', '_', name)}-{key}"

    def job(self, placement: Placement, cases: Cases) -> Job:
        framework, obstacle = placement.framework, placement.availability.obstacle
        entries = self._entries(placement, cases)
        folder = "" if obstacle else self._folder(placement, entries, cases)
        return Job(
            framework=framework.name,
            kind=framework.manifest.kind,
            family=framework.manifest.family,
            prototype=framework.manifest.prototype,
            device=placement.device,
            baseline=self._baseline(placement.device),
            variants=entries,
            folder=folder,
            obstacle=obstacle,
            distributed=framework.manifest.distributed,
            traces=f"{folder}/{self._traces}" if folder and self._preset.traces else None,
            solutions=placement.solutions.parent.name if placement.solutions else None,
        )


def _cases(
    kind: DeviceKind,
    problems: list[Problem],
    real: list[tuple[str, Trial]],
    catalogue: Catalogue,
    config: Config,
    machine: Machine,
    is_brief: bool,
) -> Cases:
    preset = config.presets[config.preset_name]
    if (sweep := preset.sweep_on(kind)) is None:
        raise UserError(f"the preset {config.preset_name} has no sweep for {kind}")
    if is_brief:
        sweep = sweep.model_copy(update={"intensities": {}, "extra": []})
    is_here = kind in machine.devices
    room = largest_footprint(machine, kind, config.memory_gib) if is_here else math.inf
    return Cases.on(kind, sweep, catalogue, problems, real, room)


def _in_use(found: Iterable[Cases], jobs: list[Job]) -> dict[str, StudyCase]:
    """A case on several ranks is part of the study only if a variant takes it."""
    taken = {key for job in jobs for entry in job.variants.values() for key in entry.all_cases}
    used: dict[str, StudyCase] = {}
    for cases in found:
        used |= cases.all | {key: case for key, case in cases.divided.items() if key in taken}
    return used


def _notes_on_memory(kind: DeviceKind, found: Iterable[Cases]) -> Iterator[str]:
    if too_large := [case for cases in found for case in cases.too_large]:
        problems = ", ".join(dict.fromkeys(case.problem for case in too_large))
        yield (
            f"{len(too_large)} of the cases do not fit in the memory of {kind}, and are "
            f"left out of {problems}; `memory_gib` moves the limit"
        )


def _notes_on_baselines(baselines: Mapping[DeviceKind, str], known: Frameworks) -> Iterator[str]:
    roots = [n for kind in baselines for n, v in variants_on(known, kind).items() if v.is_root]
    if not set(baselines.values()) <= set(roots):
        yield "ratios are taken against " + " and ".join(
            f"{b} on {k}" for k, b in baselines.items()
        )


def _picture(jobs: list[Job], problems: list[Problem], catalogue: Catalogue) -> str | None:
    """The first job is the baseline's, on the first device."""
    shown = [(p, s) for p in problems if (s := catalogue.workload_of(p).showcase)]
    own = {key.partition("/")[0] for entry in jobs[0].variants.values() for key in entry.all_cases}
    is_shown = any(problem.name == showcase.problem in own for problem, showcase in shown)
    return f"pictures/{digest(jobs[0].folder)}.npz" if is_shown else None


def _sources(
    placed: Iterable[Placement], problems: list[Problem], catalogue: Catalogue
) -> dict[Path, SourceState]:
    roots = [
        *(
            root
            for each in placed
            if not each.availability.obstacle
            for root in each.framework.roots
        ),
        *(f for p in problems for f in fingerprints.problem_sources(p, catalogue.folder_of(p))),
        *(*fingerprints.MEASURING_SOURCES, *fingerprints.METERING_SOURCES),
        *(*fingerprints.CEILING_SOURCES, *fingerprints.DATASET_SOURCES),
    ]
    return {root: SourceState.of(root) for root in dict.fromkeys(roots)}


def make_plan(config: Config, frameworks: Frameworks | None = None) -> Plan:
    """The frameworks are those that the config finds, unless they are given."""
    plan = draft_plan(config, frameworks)
    drop_stale_failures(plan)
    return plan


def draft_plan(config: Config, frameworks: Frameworks | None = None) -> Plan:
    """The same, but it changes nothing in the result folder."""
    preset, catalogue = config.presets[config.preset_name], find_workloads(config.workloads)
    frameworks = frameworks or discover(config.implementations, config.interpreters, catalogue)
    problems = _chosen(config, catalogue, frameworks)
    groups = _groups(problems, catalogue, frameworks)
    _require_known_names(config, frameworks, groups)
    labels = _labels({None: frameworks, **groups})
    left_out = [choose("variant", label, labels) for label in config.leave_out]
    config = config.model_copy(update={"leave_out": left_out})
    machine = probe(config.wanted)
    run_id = provenance.run_id(config.out, machine)
    real = real_trials(catalogue, problems, config.data)
    named = named_baseline(config.baseline, map(catalogue.workload_of, problems), groups.values())
    placed, baselines = place(groups, named, config, machine)
    cases: dict[DeviceKind, dict[Path | None, Cases]] = {}
    for kind, group in dict.fromkeys((each.device, each.solutions) for each in placed):
        own = catalogue.by_solutions(problems)[group]
        found = _cases(
            kind, own, real, catalogue, config, machine, _is_brief(kind, baselines, config)
        )
        cases.setdefault(kind, {})[group] = found
    maker = _Jobs(config, machine, frameworks, groups, placed, baselines)
    jobs = [maker.job(each, cases[each.device][each.solutions]) for each in placed]
    ceilings = digest(source_digest(*fingerprints.CEILING_SOURCES), machine.model_dump())
    run = Run(
        run_id=run_id,
        sarbench=__version__,
        commit=commit_of(),
        preset=config.preset_name,
        rounds=preset.rounds,
        cold_rounds=preset.cold_rounds or preset.rounds,
        limits=preset.limits,
        seed=config.seed,
        machine=machine,
        cases={
            kind: _in_use(found.values(), [job for job in jobs if job.device == kind])
            for kind, found in cases.items()
        },
        jobs=jobs,
        picture=_picture(jobs, problems, catalogue),
        ceilings={
            job.device: f"records/{job.device}/ceilings-{ceilings}.json"
            for job in jobs
            if job.traces
        },
    )
    return Plan(
        run=run,
        frameworks=frameworks,
        solutions={folder.parent.name: own for folder, own in groups.items() if folder},
        workloads=catalogue.folders,
        config=config,
        work=config.out / WORK_FOLDER,
        sources=_sources(placed, problems, catalogue),
        notes=[
            *provenance.notes_on_resuming(config.out, machine),
            *_notes_on_baselines(baselines, frameworks),
            *(note for kind, own in cases.items() for note in _notes_on_memory(kind, own.values())),
        ],
    )
