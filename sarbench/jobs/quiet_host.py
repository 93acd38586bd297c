"""Track the canaries' undisturbed time during a round, and how long it may wait for it.

The quiet speed belongs to the whole study, because a slow spell can outlast a job. Each job adds
its estimate to a file in the work folder, and those that found the host quiet count.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from time import monotonic

from sarbench.base.files import digest
from sarbench.contract import DeviceKind
from sarbench.records.canaries import Canaries, Speeds, quiet_samples, quiet_speeds, study_speeds
from sarbench.runner.awake_cores import cores_to_keep_awake, kept_awake
from sarbench.study.plan import Plan
from sarbench.worker.gate import GateSettings, survey

SURVEY_READINGS = 90
# Seconds for which one measurement may wait. The least is enough for about 80 tries.
FIRST_VISIT, LATER_VISIT, LEAST_VISIT = 0.02, 0.1, 0.01
HEAD_START = 3  # s, which count as already spent on the round, so that a short one can wait too


def _ledger(plan: Plan) -> Path:
    return plan.work / f"quiet-{digest(plan.run.machine.model_dump())}.jsonl"


def _add(plan: Plan, estimate: Speeds) -> None:
    with _ledger(plan).open("a") as ledger:
        ledger.write(f"\n{json.dumps(estimate)}")


def _estimates(plan: Plan) -> Iterator[Speeds]:
    for line in _ledger(plan).read_bytes().splitlines():
        with suppress(ValueError, AttributeError, TypeError):  # a line that was cut short
            yield {name: float(speed) for name, speed in json.loads(line).items()}


def survey_host(plan: Plan) -> None:
    """Any job may do this: one that shares the machine can only find it slower than it is."""
    _add(plan, survey(SURVEY_READINGS))


class QuietHost:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._limits = plan, plan.run.limits
        survey_host(plan)
        self.speeds = study_speeds(_estimates(plan))
        self._readings: dict[str, list[float]] = defaultdict(list)
        self._started, self._waited = monotonic(), 0.0
        self._awake: list[int] = []

    @contextmanager
    def prepared_for(self, device: DeviceKind) -> Iterator[None]:
        """A CPU's variants use every core, so for them the machine is left as users have it."""
        is_wanted = device != "cpu" and self._limits.quiet_margin
        with kept_awake(cores_to_keep_awake() if is_wanted else []) as self._awake:
            yield

    @property
    def patience(self) -> float:
        """The seconds that the round may still spend on waiting and on repeating."""
        useful = HEAD_START + monotonic() - self._started - self._waited
        return self._limits.patience * useful - self._waited

    def settings(self, again: bool) -> GateSettings:
        patience = max(LEAST_VISIT, min(LATER_VISIT if again else FIRST_VISIT, self.patience))
        margin = self._limits.quiet_margin
        return {"quiet": self.speeds, "margin": margin, "patience": patience, "awake": self._awake}

    def learn(self, canaries: Canaries, waited: float) -> None:
        self._waited += waited
        for name, pairs in canaries.items():
            self._readings[name] += [reading for pair in pairs for reading in pair]

    @contextmanager
    def repeating(self) -> Iterator[None]:
        """All of the time inside counts as waiting."""
        start, waited = monotonic(), self._waited
        yield
        self._waited = waited + monotonic() - start

    def update(self) -> None:
        """Take this round's readings into the study's quiet speed."""
        _add(self._plan, quiet_speeds(self._readings))
        self.speeds = study_speeds(_estimates(self._plan))

    def kept(self, samples: Sequence[float], canaries: Canaries) -> list[float]:
        return quiet_samples(samples, canaries, self.speeds, self._limits.quiet_margin)
