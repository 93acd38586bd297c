"""The table of measurements: one row for each variant, case and mode of a run."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from statistics import median
from typing import Any

import pandas as pd

from sarbench.analysis.tables.gating import NOT_TIMED, Key, RunGate, Timed
from sarbench.analysis.tables.intervals import geometric_interval, unpaired_reach
from sarbench.records.case import StudyCase
from sarbench.records.modes import Mode
from sarbench.records.record import Outcome, Record
from sarbench.records.study import Job, Run, Study

KEY = [
    "run_id",
    "device",
    "framework",
    "variant",
    "problem",
    "case_id",
    "size",
    "intensity",
    "mode",
]
PHASES = ["import", "open", "prepare", "first_call"]
COLUMNS = [
    *KEY,
    *("status", "reason", "seconds", "ci_low", "ci_high", "ratio", "ser_db"),
    *("algorithm", "work", "flops", "bytes"),
    *("ratio_low", "ratio_high", "baseline_seconds", "rounds"),
    *(f"{phase}_seconds" for phase in PHASES),
    *("dataset", "sweep", "knob", "device_kind", "headline", "parent", "adds", "controlled"),
    *("opened", "backend", "versions", "source"),
    *("ranks", "places", "workload", "disturbed", "quiet_share", "style", "prototype", "steps"),
    "dwarf",
]
Row = dict[str, Any]
Rounds = dict[int, Outcome]


class _Evidence:
    """A job's records, indexed."""

    def __init__(self, records: list[Record], times: Mapping[Key, Timed]) -> None:
        self.times = times
        self.descriptions: dict[str, dict[str, str]] = {}
        self.refusals: dict[str, Outcome] = {}
        self._outcomes: dict[tuple[str, str, Mode | None], Rounds] = defaultdict(dict)
        for number, record in enumerate(records):
            self.descriptions |= record.descriptions
            for outcome in record.outcomes:
                self._outcomes[outcome.variant, outcome.case, outcome.mode][number] = outcome
                if outcome.refused:
                    self.refusals.setdefault(outcome.variant, outcome)

    def of(self, label: str, case: str, mode: Mode | None) -> Rounds:
        return self._outcomes[label, case, mode]


def cases_of(study: Study) -> list[StudyCase]:
    return [case for run in study.runs for cases in run.cases.values() for case in cases.values()]


def _times(own: Rounds, timed: Timed, baseline: Timed) -> Row:
    """A row is disturbed if its own time is, or the baseline's beside it."""
    ours, theirs = timed.seconds, baseline.seconds
    beside = {number: seconds for number in ours if (seconds := baseline.in_round(number))}
    ratios = [ours[number] / seconds for number, seconds in beside.items()]
    row: Row = {"rounds": len(ours), "quiet_share": timed.quiet_share}
    row["disturbed"] = timed.disturbed or baseline.disturbed
    row["seconds"], row["ci_low"], row["ci_high"] = geometric_interval(list(ours.values()))
    row["ratio"], row["ratio_low"], row["ratio_high"] = geometric_interval(ratios)
    if baseline.stands_in_for(timed):  # a mean that stands in has no spread of its own
        reach = unpaired_reach(list(ours.values()), list(theirs.values()))
        row["ratio_low"], row["ratio_high"] = row["ratio"] / reach, row["ratio"] * reach
    row["baseline_seconds"] = geometric_interval(list(beside.values()))[0]
    row["places"] = "; ".join(next((outcome.places for outcome in own.values()), [])) or None
    for phase in PHASES:
        if spent := [own[number].phases[phase] for number in ours if own[number].phases]:
            row[f"{phase}_seconds"] = median(spent)
    return row


def _verdict(job: Job, evidence: _Evidence, label: str, case: str, mode: Mode) -> Row:
    if job.obstacle:
        return {"status": "unavailable", "reason": job.obstacle}
    own = evidence.of(label, case, mode)
    outcomes = [*evidence.of(label, case, None).values(), *own.values()]
    if failed := next((outcome for outcome in outcomes if outcome.status != "ok"), None):
        return {"status": failed.status, "reason": failed.reason, "ser_db": failed.ser_db}
    if refusal := evidence.refusals.get(label):
        return {"status": "wrong", "reason": f"refused on {refusal.case}: {refusal.reason}"}
    # A check that was left to the first round is recorded with the first mode that ran.
    checked = [*outcomes, *evidence.of(label, case, "resident").values()]
    ser_db = next((outcome.ser_db for outcome in checked if outcome.ser_db is not None), None)
    timed = (evidence.times.get((each, case, mode), NOT_TIMED) for each in (label, job.baseline))
    return {"status": "ok", "ser_db": ser_db} | _times(own, *timed)


def _rows(run: Run, job: Job, evidence: _Evidence) -> Iterator[Row]:
    device = run.machine.devices.get(job.device)
    for label, entry in job.variants.items():
        described = dict(evidence.descriptions.get(label, {}))
        opened, backend = described.pop("device", None), described.pop("backend", None)
        parent, adds = (
            entry.manifest.parent_on(job.device, backend),
            entry.manifest.adds_on(job.device),
        )
        if not parent and label != job.baseline:  # in the tables, only the baseline has no parent
            parent, adds = job.baseline, "another implementation"
        variant = {
            "run_id": run.run_id,
            "device": device.name if device else f"no {job.device} device",
            "device_kind": job.device,
            "framework": job.framework,
            "variant": label.partition("/")[2],
            "style": entry.manifest.style,
            "prototype": job.prototype,
            "headline": entry.headline,
            "parent": parent,
            "adds": adds,
            "controlled": entry.manifest.controlled,
            "source": entry.source,
            "opened": opened,
            "backend": backend,
            "versions": "; ".join(f"{name} {version}" for name, version in described.items()),
        }
        for mode, keys in entry.cases.items():
            for key in keys:
                case = run.cases[job.device][key]
                departures = [entry.algorithms[s] for s in case.steps if s in entry.algorithms]
                yield (
                    variant
                    | case.model_dump(include=set(COLUMNS))
                    | {"mode": mode, "sweep": " ".join(case.sweeps), "steps": " ".join(case.steps)}
                    | {"ranks": case.team.ranks if job.distributed else None}
                    | {"algorithm": "; ".join(departures) or "plain"}
                    | _verdict(job, evidence, label, key, mode)
                )


def measurements(study: Study, records: Mapping[str, Record]) -> pd.DataFrame:
    """`records` holds each of the study's records under its path."""
    rows: list[Row] = []
    for run in study.runs:
        gate = RunGate(run, records)
        for job in run.jobs:
            own = [records[job.record(n)] for n in range(0 if job.obstacle else run.rounds + 1)]
            rows += _rows(run, job, _Evidence(own, gate.times(job) if own else {}))
    table = pd.DataFrame(rows, columns=COLUMNS).astype({"rounds": "Int64", "ranks": "Int64"})
    return table.assign(disturbed=table["disturbed"].eq(True))
