"""The table of measurements: one row for each variant, case and mode of a run."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from statistics import median
from typing import Any

import pandas as pd

from sarbench.analysis.intervals import geometric_interval
from sarbench.models import Mode
from sarbench.records import Job, Outcome, Record, Run, Study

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
    *("ranks", "places"),
]
Row = dict[str, Any]
Rounds = dict[int, Outcome]


class _Evidence:
    """A job's records, indexed."""

    def __init__(self, records: list[Record]) -> None:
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


def _medians(rounds: Rounds) -> dict[int, float]:
    return {n: median(outcome.samples) for n, outcome in rounds.items() if outcome.status == "ok"}


def _times(own: Rounds, baseline: Rounds) -> Row:
    ours, theirs = _medians(own), _medians(baseline)
    ratios = [seconds / theirs[n] for n, seconds in ours.items() if n in theirs]
    row: Row = {"rounds": len(ours)}
    row["seconds"], row["ci_low"], row["ci_high"] = geometric_interval(list(ours.values()))
    row["ratio"], row["ratio_low"], row["ratio_high"] = geometric_interval(ratios)
    row["baseline_seconds"] = geometric_interval(list(theirs.values()))[0]
    row["places"] = "; ".join(next((outcome.places for outcome in own.values()), [])) or None
    for phase in PHASES:
        if spent := [outcome.phases[phase] for outcome in own.values() if outcome.phases]:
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
    return {"status": "ok", "ser_db": ser_db} | _times(own, evidence.of(job.baseline, case, mode))


def _rows(run: Run, job: Job, records: list[Record]) -> Iterator[Row]:
    evidence, device = _Evidence(records), run.machine.devices.get(job.device)
    for label, entry in job.variants.items():
        described = dict(evidence.descriptions.get(label, {}))
        opened, backend = described.pop("device", None), described.pop("backend", None)
        variant = {
            "run_id": run.run_id,
            "device": device.name if device else f"no {job.device} device",
            "device_kind": job.device,
            "framework": job.framework,
            "variant": label.partition("/")[2],
            "headline": entry.headline,
            "parent": entry.manifest.parent_on(job.device, backend),
            "adds": entry.manifest.adds_on(job.device),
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
                    | {"mode": mode, "sweep": " ".join(case.sweeps)}
                    | {"ranks": case.team.ranks if job.distributed else None}
                    | {"algorithm": "; ".join(departures) or "plain"}
                    | _verdict(job, evidence, label, key, mode)
                )


def measurements(study: Study, records: Mapping[str, Record]) -> pd.DataFrame:
    """`records` holds each of the study's records under its path."""
    rows: list[Row] = []
    for run in study.runs:
        for job in run.jobs:
            numbers = range(0 if job.obstacle else run.rounds + 1)
            rows += _rows(run, job, [records[job.record(number)] for number in numbers])
    return pd.DataFrame(rows, columns=COLUMNS).astype({"rounds": "Int64", "ranks": "Int64"})
