"""The tables that follow from a study's traces. docs/results.md lists their columns."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sarbench.analysis.attribution import distortion
from sarbench.analysis.attribution.call import PASSES, Call
from sarbench.analysis.attribution.causes import MEASURED, Spent, causes, remainder_name, spent
from sarbench.analysis.tables.measurements import KEY
from sarbench.records.case import StudyCase
from sarbench.records.study import Run, Study
from sarbench.records.traces import Trace, Traces

Row = dict[str, Any]
TRACING = {
    "status": str,
    "reason": str,
    "tracer": str,
    "unseen": str,
    **dict.fromkeys(("seconds", "baseline_seconds"), float),
    **dict.fromkeys(("untraced_seconds", "traced_seconds", "corrected_seconds"), float),
    **dict.fromkeys(("kernels", "kernel_seconds", "transfers", "transfer_bytes"), float),
    **dict.fromkeys(("allocations", "waits", "dropped", "peak_bytes", "joules"), float),
    **dict.fromkeys(("message_bytes", "launches"), float),
}
EVENT = ["kind", "name", "start", "end", "stream", "bytes"]
VARIANT = ["run_id", "device", "framework", "variant"]
LEAST_SHARE = 1 / 4  # of a case's footprint, which counts a float32 image as 8 bytes in and 8 out


@dataclass(frozen=True)
class Traced:
    """One row of the measurements, with what was seen of it."""

    row: Row
    trace: Trace
    call: Call | None
    distortion: distortion.Distortion
    spent: Spent
    is_baseline: bool
    case: str
    """The key of the case on which the baseline was traced."""

    @property
    def key(self) -> list[Any]:
        return [self.row[name] for name in KEY]


def _distortions(
    timed: list[tuple[Row, Trace, Call | None]],
) -> dict[tuple[str, str], distortion.Distortion]:
    """For each variant and case of one job, the constants fitted to the other half of its cases.

    So no call is corrected by its own untraced time, which would hide what the trace missed.
    A variant's constants start from those of all the job's variants together.
    """
    cases = sorted({trace.case for _, trace, _ in timed})
    variants = {trace.variant for _, trace, _ in timed}
    in_passes = any(trace.tracer == "opencl" for _, trace, _ in timed)
    found: dict[tuple[str, str], distortion.Distortion] = {}
    for half in cases[::2], cases[1::2]:
        others = [
            (trace.variant, (call, row["seconds"]))
            for row, trace, call in timed
            if trace.case not in half
            and trace.mode == "resident"
            and call
            and not call.dropped
            and not call.are("message").any()  # whose gaps are not the tracer's
        ]
        shared = distortion.fit([pair for _, pair in others], in_passes)
        for variant in variants:
            own = [pair for label, pair in others if label == variant]
            fitted = shared if len(own) == len(others) else distortion.fit(own, in_passes, shared)
            found |= {(variant, case): fitted for case in half}
    return found


def _with_credible_memory(traces: list[Trace], cases: Mapping[str, StudyCase]) -> list[Trace]:
    """A variant that once took less than a case's arrays need had memory in hand, unseen."""
    hoarders = {
        trace.variant
        for trace in traces
        if trace.peak_bytes and trace.peak_bytes < LEAST_SHARE * cases[trace.case].footprint
    }
    return [
        t.model_copy(update={"peak_bytes": None}) if t.variant in hoarders else t for t in traces
    ]


def _of_run(run: Run, stored: Mapping[str, Traces], rows: Mapping[Any, Row]) -> Iterator[Traced]:
    for job in run.runnable:
        timed, traces = [], stored[job.traces].traces if job.traces else []
        for trace in _with_credible_memory(traces, run.cases[job.device]):
            case = run.cases[job.device][trace.case]
            if row := rows.get((run.run_id, trace.variant, case.problem, case.case_id, trace.mode)):
                timed.append((row, trace, Call.of(trace.timeline) if trace.timeline else None))
        distortions = _distortions(timed)
        for row, trace, call in timed:
            fitted = distortions[trace.variant, trace.case]
            is_baseline = trace.variant == job.baseline
            bare = is_baseline and not any(
                name.endswith(".py") for name in job.variants[trace.variant].files
            )
            seen = spent(trace, call, fitted, bare) if call else Spent()
            yield Traced(
                row,
                trace,
                call,
                fitted,
                seen,
                is_baseline,
                run.cases[job.device][trace.case].undivided_key,
            )


def _described(traced: Traced, found: Mapping[str, float] | None) -> Row:
    trace, call = traced.trace, traced.call
    row = {name: traced.row[name] for name in (*KEY, "seconds", "baseline_seconds")}
    row |= trace.model_dump(include=set(TRACING))
    hidden = [cause for cause in MEASURED if found is not None and cause not in found]
    row["unseen"] = " ".join(cause for cause in hidden if cause != "communication")
    if not (call and trace.timeline):
        return row
    row["dropped"] = call.dropped
    if call.dropped:
        return row | {"status": "incomplete", "reason": "the tracer lost events"}
    row["traced_seconds"] = call.seconds + (sum(trace.phases.values()) if trace.second else 0)
    row["corrected_seconds"] = row["traced_seconds"] - traced.spent.distortion
    row["kernel_seconds"] = traced.spent.activities.get("kernel")
    if trace.tracer != "none":
        kinds = {"kernels": PASSES, "allocations": ["allocate"], "waits": ["wait"]}
        row |= {name: call.are(*counted).sum() for name, counted in kinds.items()}
        row["launches"] = call.launches
        moved = np.array(trace.timeline.bytes)[call.are("transfer")]
        row |= {"transfers": len(moved), "transfer_bytes": moved.sum()}
    return row


def _with_remainder(
    key: list[Any], parts: Mapping[str, float], whole: float, *sides: Spent
) -> list[list[Any]]:
    every = {**parts, "unexplained": 0} | {remainder_name(*sides): whole - sum(parts.values())}
    return [[*key, name, seconds] for name, seconds in every.items()]


@dataclass(frozen=True)
class Tables:
    traced: list[Traced]

    @cached_property
    def _baselines(self) -> list[Spent]:
        """For each that is traced, what the baseline spent on the same case."""

        def place(traced: Traced) -> tuple[str, ...]:
            return traced.row["run_id"], traced.row["device"], traced.case, traced.trace.mode

        baselines = {place(traced): traced.spent for traced in self.traced if traced.is_baseline}
        return [baselines.get(place(traced), Spent()) for traced in self.traced]

    @cached_property
    def _causes(self) -> list[dict[str, float] | None]:
        """For each that is traced, the causes seen. The baseline has none."""
        return [
            None if traced.is_baseline else causes(traced.spent, baseline)
            for traced, baseline in zip(self.traced, self._baselines, strict=True)
        ]

    @cached_property
    def attribution(self) -> pd.DataFrame:
        rows = []
        for traced, baseline, found in zip(self.traced, self._baselines, self._causes, strict=True):
            overhead = traced.row["seconds"] - traced.row["baseline_seconds"]
            if found is not None and np.isfinite(overhead):
                parts = dict.fromkeys(MEASURED, 0) | found
                rows += _with_remainder(traced.key, parts, overhead, traced.spent, baseline)
        return pd.DataFrame(rows, columns=[*KEY, "cause", "seconds"]).astype({"seconds": float})

    @cached_property
    def time_spent(self) -> pd.DataFrame:
        rows = [
            row
            for traced in self.traced
            for row in _with_remainder(
                traced.key, traced.spent.activities, traced.row["seconds"], traced.spent
            )
        ]
        return pd.DataFrame(rows, columns=[*KEY, "activity", "seconds"]).astype({"seconds": float})

    @cached_property
    def tracing(self) -> pd.DataFrame:
        rows = list(map(_described, self.traced, self._causes))
        return pd.DataFrame(rows, columns=[*KEY, *TRACING]).astype(TRACING)

    @cached_property
    def timelines(self) -> pd.DataFrame:
        keys, events = [], []
        for traced in self.traced:
            if (call := traced.call) and (timeline := traced.trace.timeline) and timeline.kind:
                keys.append(traced.key)
                events.append(
                    (call.kind, call.name, call.start, call.end, timeline.stream, timeline.bytes)
                )
        if not events:
            return pd.DataFrame(columns=[*KEY, *EVENT])
        table = pd.DataFrame(keys, columns=KEY)
        table = table.loc[table.index.repeat([len(kinds) for kinds, *_ in events])]
        columns = map(np.concatenate, zip(*events, strict=True))
        return table.assign(**dict(zip(EVENT, columns, strict=True))).reset_index(drop=True)

    @cached_property
    def distortion(self) -> pd.DataFrame:
        """A variant's cost for a launch is the least time for each kernel in any of its cases."""
        table = self.tracing.assign(
            host_distortion=[traced.distortion.host for traced in self.traced],
            device_distortion=[traced.distortion.device for traced in self.traced],
        ).query("mode == 'resident' and kernels > 0")
        table["launch_seconds"] = table["seconds"] / table["kernels"]
        summary = {
            "tracer": "first",
            "launch_seconds": "min",
            "host_distortion": "mean",
            "device_distortion": "mean",
        }
        return table.groupby(VARIANT, sort=False).agg(summary).reset_index()


def attribute(study: Study, stored: Mapping[str, Traces], measurements: pd.DataFrame) -> Tables:
    """`stored` holds each of the study's traces under its path."""
    timed = measurements.loc[measurements["status"] == "ok", [*KEY, "seconds", "baseline_seconds"]]
    rows = {
        (r["run_id"], f"{r['framework']}/{r['variant']}", r["problem"], r["case_id"], r["mode"]): r
        for r in timed.to_dict("records")
    }
    return Tables([traced for run in study.runs for traced in _of_run(run, stored, rows)])
