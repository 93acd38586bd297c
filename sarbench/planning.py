"""Turn a config into a plan: the jobs, their cases, and where their records belong.

A job's folder is named for a digest of all that its results depend on. So a record that exists is
up to date, and a change re-measures the jobs that it touches and no others.
"""

import math
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from sarbench import __version__, provenance
from sarbench.availability import Availability, assess, choose_device
from sarbench.config import Config, Preset
from sarbench.contract import DeviceKind
from sarbench.discovery import Frameworks, baseline, discover
from sarbench.errors import UserError, choose
from sarbench.files import digest, source_digest
from sarbench.frameworks import Framework, Variant
from sarbench.machine import Machine, probe
from sarbench.paths import PACKAGE
from sarbench.plan import WORK_FOLDER, Plan
from sarbench.records import Entry, Job, Record, Run, StudyCase
from sarbench.sources import variant_digest, variant_files
from sarbench.supervisor import Failure
from sarbench.sweeps import GENERATOR_ROOTS, Cases, largest_footprint
from sarbench.workloads import PICTURED, PROBLEMS, real_trials

# The code that a time passes through. The command line and the analysis are not part of it.
MEASURING_SOURCES = (
    *("jobs", "native", "worker"),
    *("cases.py", "environment.py", "records.py", "supervisor.py", "toolchain.py"),
    *("processes.py", "team.py"),
)
TRACING_SOURCES = ("tracing", "traces.py")
CEILING_SOURCES = ("microbenchmarks", "ceilings.py")

Placement = tuple[DeviceKind, Availability]


def _chosen(kind: str, typed: list[str], known: Iterable[str]) -> list[str]:
    """The names meant, in the study's own order. None typed means all."""
    meant = {choose(kind, name, known) for name in typed}
    return [name for name in known if name in meant or not typed]


def _place(config: Config, frameworks: Frameworks, machine: Machine) -> dict[str, Placement]:
    """Each framework's device, for those chosen and for the baselines that they need."""

    def placement(name: str, kind: DeviceKind) -> Placement:
        return kind, assess(frameworks[name], kind, machine, config.wanted)

    if config.wanted and config.wanted not in machine.devices:
        raise UserError(f"the device `{config.wanted}` was asked for, but {machine.no_gpu}")
    placed = {
        name: placement(name, choose_device(frameworks[name], machine, config.wanted))
        for name in _chosen("framework", config.frameworks, frameworks)
    }
    used = {kind for kind, availability in placed.values() if not availability.obstacle}
    # Were all that is meant for the GPU unavailable, the rest would make a CPU study of it.
    if "cuda" in machine.devices and not config.wanted:
        used |= {kind for kind, _ in placed.values() if kind == "cuda"}
    used = used or {config.wanted or next(iter(machine.devices))}
    baselines = {}
    for kind in filter(used.__contains__, machine.devices):
        name = baseline(frameworks, kind).framework.name
        baselines[name] = placement(name, kind)
        if obstacle := baselines[name][1].obstacle:
            other = "; or ask for the device `cpu`" if kind == "cuda" else ""
            raise UserError(f"the baseline on {kind}, {name}, is unavailable: {obstacle}{other}")
    return baselines | placed


def _entrants(framework: Framework, kind: DeviceKind, config: Config) -> list[Variant]:
    kept = []
    for variant in framework.variants(kind):
        if variant.label not in config.leave_out:
            kept.append(variant)
        elif variant.is_baseline:
            raise UserError(f"`leave_out` names {variant.label}, which every ratio is taken over")
    if not kept:
        raise UserError(f"`leave_out` names all of {framework.name}: use `frameworks` for that")
    return kept


def _entries(
    framework: Framework, kind: DeviceKind, cases: Cases, preset: Preset, config: Config
) -> dict[str, Entry]:
    return {
        variant.label: Entry(
            manifest=variant.manifest,
            headline=variant.is_headline,
            algorithms=variant.algorithms(),
            cases=cases.of(variant, preset, config.modes),
            source=variant_digest(variant),
            files=list(variant_files(variant)),
        )
        for variant in _entrants(framework, kind, config)
    }


def _in_use(cases: Cases, jobs: list[Job]) -> dict[str, StudyCase]:
    """A case on several ranks is part of the study only if a variant takes it."""
    taken = {key for job in jobs for entry in job.variants.values() for key in entry.all_cases}
    return cases.all | {key: case for key, case in cases.divided.items() if key in taken}


def _notes_on_memory(cases: Mapping[DeviceKind, Cases]) -> Iterator[str]:
    for kind, found in cases.items():
        if problems := ", ".join(dict.fromkeys(case.problem for case in found.too_large)):
            yield (
                f"{len(found.too_large)} of the cases do not fit in the memory of {kind}, and are "
                f"left out of {problems}; `memory_gib` moves the limit"
            )


def forget_mended(plan: Plan) -> None:
    """Drop the records of frameworks that could not start, and now can.

    What mends one, such as a header or a driver, is often nothing that a digest can see.
    """
    for job in plan.run.runnable:
        path = plan.out / job.record(0)
        outcomes = Record.read(path).outcomes if path.exists() else []
        for label in {outcome.variant for outcome in outcomes if outcome.status == "unavailable"}:
            try:
                with plan.worker(label, job.device) as worker:
                    worker.start()
            except Failure:
                continue
            shutil.rmtree(path.parent)
            break


def _harness_digest(names: Iterable[str]) -> str:
    return source_digest(*(PACKAGE / name for name in names))


def _sources(frameworks: Iterable[Framework]) -> dict[Path, str]:
    own = [root for framework in frameworks for root in framework.roots]
    harness = [PACKAGE / name for name in (*MEASURING_SOURCES, *TRACING_SOURCES, *CEILING_SOURCES)]
    return {root: source_digest(root) for root in (*own, *harness, *GENERATOR_ROOTS)}


def _labels(frameworks: Frameworks) -> list[str]:
    return [f"{f.name}/{name}" for f in frameworks.values() for name in f.manifest.variants]


def require_known_names(config: Config, frameworks: Frameworks) -> None:
    _chosen("problem", config.problems, PROBLEMS)
    _chosen("framework", config.frameworks, frameworks)
    _chosen("variant", [*config.twins, *config.leave_out], _labels(frameworks))
    choose("preset", config.preset, config.presets)


def make_plan(config: Config, frameworks: Frameworks | None = None) -> Plan:
    """The frameworks are those that the config finds, unless they are given."""
    plan = draft_plan(config, frameworks)
    forget_mended(plan)
    return plan


def draft_plan(config: Config, frameworks: Frameworks | None = None) -> Plan:
    """The same, but it changes nothing in the result folder."""
    preset = config.presets[config.preset_name]
    problems = _chosen("problem", config.problems, PROBLEMS)
    frameworks = frameworks or discover(config.implementations, config.interpreters)
    require_known_names(config, frameworks)
    left_out = [choose("variant", label, _labels(frameworks)) for label in config.leave_out]
    config = config.model_copy(update={"leave_out": left_out})
    machine = probe()
    run_id = provenance.run_id(config.out, machine)
    real = real_trials(config.data) if config.data else []
    placed = _place(config, frameworks, machine)
    cases = {}
    for kind in dict.fromkeys(kind for kind, _ in placed.values()):
        if kind not in preset.sweeps:
            raise UserError(f"the preset {config.preset_name} has no sweep for {kind}")
        is_here = kind in machine.devices
        room = largest_footprint(machine, kind, config.memory_gib) if is_here else math.inf
        cases[kind] = Cases.on(kind, preset.sweeps[kind], problems, real, room)
    harness = _harness_digest(MEASURING_SOURCES)
    shared = harness, machine.model_dump(), preset.limits, preset.cold_rounds, config.seed
    traces = f"traces-{_harness_digest(TRACING_SOURCES)}.json.gz"
    ceilings = f"ceilings-{digest(_harness_digest(CEILING_SOURCES), machine.model_dump())}.json"

    def job(name: str, kind: DeviceKind, availability: Availability) -> Job:
        framework, root = frameworks[name], baseline(frameworks, kind)
        entries = _entries(framework, kind, cases[kind], preset, config)
        folder = ""
        if not availability.obstacle:
            key = digest(
                shared,
                name,
                [framework.source_digest(), availability.installed],
                [root.framework.source_digest(), placed[root.framework.name][1].installed],
                {label: entry.cases for label, entry in entries.items()},
                [case.digest for case in cases[kind].all.values()],
            )
            folder = f"records/{kind}/{re.sub(r'[^A-Za-z0-9_]+', '_', name)}-{key}"
        return Job(
            framework=name,
            kind=framework.manifest.kind,
            device=kind,
            baseline=root.label,
            variants=entries,
            folder=folder,
            obstacle=availability.obstacle,
            distributed=framework.manifest.distributed,
            traces=f"{folder}/{traces}" if folder and preset.traces else None,
        )

    jobs = [job(name, *placement) for name, placement in placed.items()]
    run = Run(
        run_id=run_id,
        sarbench=__version__,
        preset=config.preset_name,
        rounds=preset.rounds,
        cold_rounds=preset.cold_rounds,
        limits=preset.limits,
        seed=config.seed,
        machine=machine,
        cases={
            kind: _in_use(found, [j for j in jobs if j.device == kind])
            for kind, found in cases.items()
        },
        jobs=jobs,
        picture=f"pictures/{digest(jobs[0].folder)}.npz" if PICTURED in problems else None,
        ceilings={job.device: f"records/{job.device}/{ceilings}" for job in jobs if job.traces},
    )
    return Plan(
        run=run,
        frameworks=frameworks,
        config=config,
        work=config.out / WORK_FOLDER,
        sources=_sources(frameworks[job.framework] for job in run.runnable),
        notes=[*provenance.notes_on_resuming(config.out, machine), *_notes_on_memory(cases)],
    )
