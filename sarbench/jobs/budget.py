"""Predict from smaller cases whether a case would take too long to launch."""

from collections import defaultdict

from sarbench.records.case import Case
from sarbench.records.status import Failure

LEAST_GROWTH = 3  # more than a slow spell of the host can cause


def _shows_growth(timed: list[tuple[Case, float]]) -> bool:
    """Until more work has taken far longer, the time may all be launch cost."""
    ordered = sorted(timed, key=lambda each: (each[0].flops, each[1]))
    if not ordered:
        return False
    (least, sooner), (most, later) = ordered[0], ordered[-1]
    return least.flops < most.flops and LEAST_GROWTH * sooner < later


def _can_predict(case: Case, timed: list[tuple[Case, float]]) -> bool:
    """A higher intensity may only add launches, which says nothing of a larger size."""
    if any(other.size >= case.size for other, _ in timed):
        return _shows_growth(timed)
    intensities = {other.intensity for other, _ in timed}
    return any(_shows_growth([e for e in timed if e[0].intensity == n]) for n in intensities)


class Budget:
    def __init__(self, call_seconds: float, exempt: str) -> None:
        self._limit, self._exempt = call_seconds, exempt
        self._seconds: dict[tuple[str, str], list[tuple[Case, float]]] = defaultdict(list)
        self._timeouts: dict[tuple[str, str], list[Case]] = defaultdict(list)

    def took(self, variant: str, case: Case, seconds: float) -> None:
        self._seconds[variant, case.problem].append((case, seconds))

    def timed_out(self, variant: str, case: Case) -> None:
        self._timeouts[variant, case.problem].append(case)

    def require(self, variant: str, case: Case) -> None:
        """Raise Failure if even the best rate seen so far would not bring the case in."""
        for hung in self._timeouts[variant, case.problem]:
            if hung.flops <= case.flops:
                raise Failure("over_budget", f"{hung.case_id}, which is no larger, timed out")
        smaller = [(c, t) for c, t in self._seconds[variant, case.problem] if c.flops < case.flops]
        if variant == self._exempt or not _can_predict(case, smaller):
            return
        predicted = case.flops * min(seconds / c.flops for c, seconds in smaller)
        if predicted > self._limit:
            raise Failure(
                "over_budget",
                f"a call is predicted to take {predicted:.3g} s; the budget is {self._limit:g} s",
            )
