"""Choose which disturbed cases a round measures again, and in which order.

A noisy host disturbs more cases than there is time to repeat. The time goes first to those with the
fewest quiet rounds so far, since a case with under two is in no headline.
"""

from collections import Counter
from functools import cached_property

from sarbench.jobs.quiet_host import QuietHost
from sarbench.records.record import Outcome, Record
from sarbench.records.study import Job
from sarbench.records.traces import Trace
from sarbench.study.plan import Plan

Measured = Outcome | Trace


def _samples(measured: Measured) -> list[float]:
    if isinstance(measured, Outcome):
        return measured.samples
    return [measured.timeline.seconds] if measured.timeline else []


def _key(measured: Measured) -> tuple[object, ...]:
    return type(measured), measured.variant, measured.case, measured.mode


class Revisits:
    def __init__(self, plan: Plan, job: Job, number: int, host: QuietHost) -> None:
        self._earlier = [plan.out / job.record(earlier) for earlier in range(1, number)]
        self._host = host

    def _is_quiet(self, measured: Measured) -> bool:
        least = measured.least if isinstance(measured, Outcome) else 1
        return len(self._host.kept(_samples(measured), measured.canaries)) >= least

    def _disturbed(self, visit: list[Measured]) -> list[Measured]:
        return [each for each in visit if _samples(each) and not self._is_quiet(each)]

    @cached_property
    def _quiet_rounds(self) -> Counter[tuple[object, ...]]:
        """On a cluster, an earlier round may not have run yet."""
        records = [Record.read(path) for path in self._earlier if path.exists()]
        measured: list[Measured] = [
            m for r in records for own in (r.outcomes, r.traces) for m in own
        ]
        return Counter(_key(each) for each in measured if self._is_quiet(each))

    def rank(self, visit: list[Measured]) -> int:
        """The fewest quiet rounds of any variant that was disturbed. The lowest goes first."""
        return min((self._quiet_rounds[_key(each)] for each in self._disturbed(visit)), default=0)

    def labels(self, visit: list[Measured]) -> list[str]:
        """The variants that were disturbed, and that there is time to measure again."""
        disturbed = self._disturbed(visit)
        return [each.variant for each in disturbed if self._host.patience > min(_samples(each))]
