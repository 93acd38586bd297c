"""Trace one framework on each case that it was timed on. It has the machine to itself."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import Any

from sarbench.conditions import gpu_memory_used
from sarbench.jobs.admission import Admission
from sarbench.jobs.journal import Journal
from sarbench.jobs.progress import Progress
from sarbench.jobs.revision import require_same_versions
from sarbench.models import Mode
from sarbench.plan import Plan
from sarbench.records import Job, StudyCase
from sarbench.supervisor import Failure, Worker
from sarbench.toolchain import BuildError
from sarbench.traces import Trace, Traces
from sarbench.tracing.libraries import build_tracers
from sarbench.tracing.meters import watch

LATER_ROUND = 2
# What a worker may hold on to, as a share of the next case's arrays, and still be metered on it.
# Memory that a pool has kept would be used again unseen.
TOLERATED_SHARE = 0.25


def _is_anchor(case: StudyCase, mode: Mode) -> bool:
    return mode == "resident" and len(case.sweeps) == 2


def _order(entry: tuple[StudyCase, Mode]) -> tuple[bool, str, bool]:
    case, mode = entry
    return mode == "cold", case.team.suffix, not _is_anchor(case, mode)


def _leads(worker: Worker) -> bool:
    """Whether it is metered on every problem. All the others are compared with the baseline."""
    return worker.variant.is_headline or worker.variant.is_baseline


def _start(worker: Worker) -> None:
    with suppress(Failure):  # each of its cases meets it again
        worker.request("settle")


class Tracing:
    def __init__(self, plan: Plan, job: Job) -> None:
        self.plan, self.job = plan, job
        self.device = plan.run.machine.devices[job.device]
        admission, cases = Admission(plan, job, LATER_ROUND), plan.run.cases[job.device]
        assert job.traces
        self.journal = Journal(plan, job, job.traces, Trace)
        self.descriptions = admission.descriptions
        self.schedule = [
            (label, cases[key], mode)
            for label, entry in job.variants.items()
            for mode, keys in entry.cases.items()
            for key in keys
            if admission.admits(label, cases[key], mode)
            and (label, key, mode) not in self.journal.earlier
        ]
        self.progress = Progress(f"trace {job.framework}", len(self.schedule))
        self.traces = list(self.journal.earlier.values())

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
        with ExitStack() as stack, ThreadPoolExecutor() as pool:
            workers = [
                stack.enter_context(self.plan.worker(label, self.job.device, tracers=self.tracers))
                for label in labels
            ]
            list(pool.map(_start, workers))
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
                if mode == "cold":
                    worker.stop()
                    fields = self._trace_cold(label, case)
                else:
                    fields = self._trace_warm(worker, case, mode)
            except Failure as failure:
                fields = {"status": failure.status, "reason": failure.reason}
            worker.unload()
            if self._memory_in_use(worker) > self.idle_bytes + allowance:
                worker.stop()
            self._keep(label, case, mode, **fields)
        worker.stop()

    def _memory_in_use(self, worker: Worker) -> int:
        return gpu_memory_used(self.device) if self.device.kind == "cuda" else worker.host_bytes()

    def _is_empty(self, worker: Worker, case: StudyCase) -> bool:
        """Whether the worker holds nothing of earlier cases. One that leads is made to."""
        held = gpu_memory_used(self.device) - self.idle_bytes
        if worker.running and held <= TOLERATED_SHARE * case.footprint:
            return True
        if not _leads(worker):
            return False
        worker.stop()
        worker.request("settle")
        return True

    def _trace_warm(self, worker: Worker, case: StudyCase, mode: Mode) -> dict[str, Any]:
        limits = self.plan.run.limits
        fields: dict[str, Any] = {}
        worker.assemble(case.team)
        if case.team.ranks == 2 and mode == "resident":
            fields["link"] = worker.request("link")
        metered = self.device.kind == "cuda" and _is_anchor(case, mode)
        metered = metered and self._is_empty(worker, case)
        before = gpu_memory_used(self.device)
        worker.request("load", folder=self.plan.dataset(case), from_host=mode == "end_to_end")
        if metered:
            peak, joules = watch(worker, limits.sustain_seconds if _leads(worker) else 0)
            fields = {"peak_bytes": peak - before if peak > before else None, "joules": joules}
        return fields | worker.request("trace", budget=limits.sample_seconds)

    def _trace_cold(self, label: str, case: StudyCase) -> dict[str, Any]:
        with self.plan.cold_worker(label, self.job.device, self.tracers) as worker:
            worker.request("load", folder=self.plan.dataset(case), from_host=True)
            return worker.request("trace_cold")

    def _keep(self, label: str, case: StudyCase, mode: Mode, **fields: Any) -> None:
        trace = Trace(variant=label, case=case.key, mode=mode, **fields)
        self.journal.keep((label, case.key, mode), trace, [trace.status])
        self.traces.append(trace)
        self.progress.advance()
