"""Tune, check and time the ladder on every device. What is recorded already is not run again."""

import math
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from sarbench import dataset
from sarbench.analysis.guideline import sentences
from sarbench.analysis.optimisations import Ladder
from sarbench.availability import assess
from sarbench.contract import DeviceKind
from sarbench.discovery import baseline, discover
from sarbench.errors import UserError, choose
from sarbench.files import digest, source_digest
from sarbench.frameworks import Framework, Variant
from sarbench.jobs.check import check
from sarbench.jobs.prepare import build_library
from sarbench.jobs.timing import Round
from sarbench.optimisations.design import Design, Planned, read_design
from sarbench.optimisations.stored import BEST, BORROWED, FOLDER, SOURCES, Search, option_name
from sarbench.optimisations.tuning import Tuner
from sarbench.paths import PACKAGE
from sarbench.plan import Plan
from sarbench.planning import MEASURING_SOURCES
from sarbench.records import Entry, Job, Study, StudyCase
from sarbench.sources import variant_digest, variant_files

LADDER = "ladder"


def _store_dataset(plan: Plan, planned: Planned) -> None:
    if not (folder := plan.dataset(planned.case())).exists():
        problem, shapes, parameters = planned.layout()
        dataset.store(folder, problem, problem.simulated(shapes, parameters))


def _installed(plan: Plan, framework: Framework, kind: DeviceKind) -> object:
    availability = assess(framework, kind, plan.run.machine)
    if availability.obstacle:
        raise UserError(f"{framework.name} is unavailable on {kind}: {availability.obstacle}")
    return availability.installed


def settings_for(case: StudyCase, tuned: list[StudyCase], search: Search) -> dict[str, str]:
    """Each variant's setting on the tuned case of this problem that is nearest in size."""

    def distance(other: StudyCase) -> tuple[float, float]:
        return abs(math.log(other.size / case.size)), abs(math.log(other.work / case.work))

    if not (alike := [other for other in tuned if other.problem == case.problem]):
        raise UserError(f"the design must tune a case of {case.problem} on each device")
    return search.cases[min(alike, key=distance).key].chosen


class Device:
    """One device's part in the study."""

    def __init__(self, outer: Plan, design: Design, ladder: Framework, kind: DeviceKind) -> None:
        self.outer, self.design, self.ladder, self.kind = outer, design, ladder, kind
        root = baseline(outer.frameworks, kind).framework
        name = choose("variant", design.yardstick, root.manifest.variants)
        self.yardstick = Variant(framework=root, name=name, device=kind)
        timed = [planned for planned in design.cases[kind] if planned.only != []]
        self.cases = [(planned.case(), planned) for planned in timed]
        self.skipped = {
            (skip, case.key)
            for case, planned in self.cases
            for skip in planned.left_out(ladder.manifest.variants)
        }
        self.installed = _installed(outer, root, kind)
        self.tuner = Tuner(outer, design, ladder.headline(kind), _installed(outer, ladder, kind))

    def _tuned_ladder(self, others: list["Device"]) -> Framework:
        """With each case's setting in each variant's options."""
        manifests = self.ladder.manifest.variants
        options = {
            name: dict(m.options) for name, m in manifests.items() if others or name != BORROWED
        }
        for case, _ in self.cases:
            chosen = dict(settings_for(case, self.tuner.cases, self.tuner.search()))
            for other in others:
                chosen[BORROWED] = settings_for(case, other.tuner.cases, other.tuner.search())[BEST]
            for name, own in options.items():
                own[option_name(case)] = chosen[name]
        variants = {n: manifests[n].model_copy(update={"options": o}) for n, o in options.items()}
        manifest = self.ladder.manifest.model_copy(update={"variants": variants})
        return self.ladder.model_copy(update={"manifest": manifest})

    def _entry(self, variant: Variant, untuned: Variant) -> Entry:
        keys = [case.key for case, _ in self.cases if (variant.name, case.key) not in self.skipped]
        return Entry(
            manifest=variant.manifest,
            headline=variant.is_headline,
            algorithms=variant.algorithms(),
            cases={"resident": keys},
            source=variant_digest(untuned),
            files=list(variant_files(variant)),
        )

    def plan(self, others: list["Device"]) -> Plan:
        """One job, which holds the yardstick too, and takes its ratios over that."""
        outer, design, ladder = self.outer, self.design, self._tuned_ladder(others)
        entries = {
            variant.label: self._entry(
                variant, variant.model_copy(update={"framework": self.ladder})
            )
            for variant in ladder.variants(self.kind)
        } | {self.yardstick.label: self._entry(self.yardstick, self.yardstick)}
        key = digest(
            source_digest(*(PACKAGE / name for name in MEASURING_SOURCES)),
            [entry.model_dump() for entry in entries.values()],
            [
                [case.digest for case, _ in self.cases],
                design.limits,
                design.fresh_workers,
                outer.run.seed,
                self.installed,
            ],
        )
        job = Job(
            framework=ladder.name,
            kind=ladder.manifest.kind,
            device=self.kind,
            baseline=self.yardstick.label,
            variants=entries,
            folder=f"{self.tuner.folder}/{ladder.name}-{key}",
        )
        run = {
            "run_id": f"{outer.run.run_id}-{self.kind}",
            "rounds": design.rounds,
            "limits": design.limits,
            "cases": {self.kind: {case.key: case for case, _ in self.cases}},
            "jobs": [job],
            "picture": None,
            "ceilings": {},
        }
        roots = *ladder.roots, *self.yardstick.framework.roots
        own = {
            "run": outer.run.model_copy(update=run),
            "frameworks": outer.frameworks | {ladder.name: ladder},
            "config": outer.config.model_copy(update={"out": outer.out / FOLDER}),
            "sources": {root: source_digest(root) for root in roots} | outer.sources,
        }
        return outer.model_copy(update=own)


def _check(plan: Plan) -> None:
    (job,) = plan.run.jobs
    if not (plan.out / job.record(0)).exists():
        check(plan, job, max(1, plan.run.machine.cores // 2))


def _time(plan: Plan, fresh_workers: bool) -> None:
    (job,) = plan.run.jobs
    with ExitStack() as stack:
        labels = () if fresh_workers else job.variants
        workers = {label: stack.enter_context(plan.worker(label, job.device)) for label in labels}
        for number in range(1, plan.run.rounds + 1):
            if not (plan.out / job.record(number)).exists():
                Round(plan, job, number, workers).run()


def build_ladder(outer: Plan, design: Design) -> list[Device]:
    """The datasets, kernels and yardsticks. It times nothing, so it may share the machine."""
    ladder = discover(SOURCES)[LADDER]
    kinds = [outer.config.wanted] if outer.config.wanted else list(outer.run.machine.devices)
    devices = [Device(outer, design, ladder, kind) for kind in kinds]
    distinct = {planned.case().key: planned for kind in kinds for planned in design.cases[kind]}
    with ThreadPoolExecutor(outer.run.machine.cores) as pool:
        builds = [pool.submit(build_library, outer, d.kind, d.yardstick.label) for d in devices]
        list(pool.map(lambda planned: _store_dataset(outer, planned), distinct.values()))
        list(pool.map(Tuner.compile, [device.tuner for device in devices]))
        for build in builds:
            build.result()
    return devices


def _measure(outer: Plan, design: Design) -> None:
    devices = build_ladder(outer, design)
    plans = [device.plan([d for d in devices if d is not device]) for device in devices]
    with ThreadPoolExecutor() as pool:
        list(pool.map(_check, plans))
    for done, plan in enumerate(plans, 1):
        _time(plan, design.fresh_workers)
        # So that a study that is cut short still has the devices that it finished.
        Study(runs=[each.run for each in plans[:done]]).write(outer.out / FOLDER)


def study_optimisations(plan: Plan) -> str:
    """Writes the folder `optimisations` and its tables, and returns the guideline as lines."""
    _measure(plan, read_design(plan.run.preset))
    ladder = Ladder.within(plan.out)
    assert ladder is not None
    ladder.write_tables(plan.out)
    return "\n".join(line for own in sentences(ladder).values() for line in own)
