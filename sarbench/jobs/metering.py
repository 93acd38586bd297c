"""Measure a framework's memory and energy on a GPU, its ranks' link, and its starts' traces.

These are taken once and not in every round, in a job that has the machine to itself.
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import Any

from sarbench.devices.readings import memory_used
from sarbench.frameworks.toolchain import BuildError
from sarbench.jobs.admission import Admission
from sarbench.jobs.journal import Journal
from sarbench.jobs.progress import Progress
from sarbench.jobs.revision import require_same_versions
from sarbench.records.case import StudyCase
from sarbench.records.modes import STARTS, Mode
from sarbench.records.status import Failure
from sarbench.records.study import Job
from sarbench.records.traces import Trace, Traces
from sarbench.runner.meters import watch
from sarbench.runner.supervisor import Worker
from sarbench.runner.tracers import build_tracers
from sarbench.study.plan import Plan

LATER_ROUND = 2
# What a worker may hold on to, as a share of the next case's arrays, and still be metered on it.
# Memory that a pool has kept would be used again unseen.
TOLERATED_SHARE = 0.25


def _is_anchor(case: StudyCase, mode: Mode) -> bool:
    return mode == "resident" and len(case.sweeps) == 2


def _order(entry: tuple[StudyCase, Mode]) -> tuple[bool, str, bool]:
    case, mode = entry
    return mode in STARTS, case.team.suffix, not _is_anchor(case, mode)


def _leads(worker: Worker, job: Job) -> bool:
    """Whether it is metered on every problem. All the others are compared with the baseline."""
    return worker.variant.is_headline or worker.variant.label == job.baseline


def _start(worker: Worker) -> None:
    with suppress(Failure):  # each of its cases meets it again
        worker.session.settle()


class Metering:
    def __init__(self, plan: Plan, job: Job) -> None:
        self.plan, self.job = plan, job
        self.device = plan.run.machine.devices[job.device]
        admission, cases = Admission(plan, job, LATER_ROUND), plan.run.cases[job.device]
        assert job.traces
        self.journal = Journal(plan, job, job.traces, Trace)
        self.descriptions = admission.descriptions
        # A traced start takes as long as a timed one, so most presets trace one problem's.
        everything = plan.config.presets[plan.config.preset_name].everything
        self.schedule = [
            (label, cases[key], mode)
            for label, entry in job.variants.items()
            for mode, keys in entry.cases.items()
            for key in (keys if mode not in STARTS or everything else keys[:1])
            if self._is_wanted(cases[key], mode)
            and admission.admits(label, cases[key], mode)
            and (label, key, mode) not in self.journal.earlier
        ]
        self.progress = Progress(f"meter {job.framework}", len(self.schedule))
        self.traces = list(self.journal.earlier.values())

    def _is_metered(self, case: StudyCase, mode: Mode) -> bool:
        return _is_anchor(case, mode) and memory_used(self.device) is not None

    def _is_wanted(self, case: StudyCase, mode: Mode) -> bool:
        has_link = case.team.ranks == 2 and mode == "resident"
        return mode in STARTS or has_link or self._is_metered(case, mode)

    def run(self) -> None:
        try:
            self.tracers = build_tracers(self.device, self.plan.workspace.libraries)
        except BuildError as error:
            for label, case, mode in self.schedule:
                self._keep(label, case, mode, status="unavailable", reason=f"the tracer {error}")
        else:
            self._trace_all()
        self.journal.replace_with(Traces(traces=self.traces))
        self.progress.finish(self.traces)

    def _trace_all(self) -> None:
        labels = dict.fromkeys(label for label, _, _ in self.schedule)
        metered = {label for label, _, mode in self.schedule if mode not in STARTS}
        with ExitStack() as stack, ThreadPoolExecutor() as pool:
            workers = [
                stack.enter_context(self.plan.worker(label, self.job, tracers=self.tracers))
                for label in labels
            ]
            list(pool.map(_start, [w for w in workers if w.variant.label in metered]))
            described = {worker.variant.label: worker.description for worker in workers}
            require_same_versions(self.plan, self.job, self.descriptions, described)
            for worker in workers:
                self._trace_variant(worker)

    def _trace_variant(self, worker: Worker) -> None:
        label = worker.variant.label
        own = [(case, mode) for other, case, mode in self.schedule if other == label]
        self.idle_bytes = self._memory_in_use(worker)
        allowance = self.plan.run.limits.retained_share * self.device.memory_bytes
        # Anchors are metered, so they come before larger cases have grown any pool.
        for case, mode in sorted(own, key=_order):
            try:
                if mode in STARTS:
                    worker.stop()
                    fields = self._trace_start(label, case, mode)
                else:
                    fields = self._meter(worker, case, mode)
            except Failure as failure:
                fields = {"status": failure.status, "reason": failure.reason}
            worker.unload()
            if self._memory_in_use(worker) > self.idle_bytes + allowance:
                worker.stop()
            self._keep(label, case, mode, **fields)
        worker.stop()

    def _memory_in_use(self, worker: Worker) -> int:
        used = memory_used(self.device)
        return worker.host_bytes() if used is None else used

    def _is_empty(self, worker: Worker, case: StudyCase) -> bool:
        """Whether the worker holds nothing of earlier cases. One that leads is made to."""
        held = self._memory_in_use(worker) - self.idle_bytes
        if worker.running and held <= TOLERATED_SHARE * case.footprint:
            return True
        if not _leads(worker, self.job):
            return False
        worker.stop()
        worker.session.settle()
        return True

    def _meter(self, worker: Worker, case: StudyCase, mode: Mode) -> dict[str, Any]:
        worker.assemble(case.team)
        if not self._is_metered(case, mode):
            return {"link": worker.session.link()}
        if not self._is_empty(worker, case):
            return {}
        before = memory_used(self.device)
        worker.session.load(self.plan.dataset(case))
        sustained = self.plan.run.limits.sustain_seconds if _leads(worker, self.job) else 0
        peak, joules = watch(worker, sustained)
        rise = peak - before if peak is not None and before is not None else 0
        return {"peak_bytes": rise if rise > 0 else None, "joules": joules}

    def _trace_start(self, label: str, case: StudyCase, mode: Mode) -> dict[str, Any]:
        with self.plan.starting_worker(label, self.job, mode, self.tracers) as worker:
            worker.session.load(self.plan.dataset(case), from_host=True)
            fields = worker.session.trace_start()
        require_same_versions(self.plan, self.job, self.descriptions, {label: worker.description})
        return fields

    def _keep(self, label: str, case: StudyCase, mode: Mode, **fields: Any) -> None:
        trace = Trace(variant=label, case=case.key, mode=mode, **fields)
        self.journal.keep((label, case.key, mode), trace, [trace.status])
        self.traces.append(trace)
        self.progress.advance()
