"""Nothing can be compared with a baseline that is wrong, so that ends the study."""

from sarbench.errors import UserError
from sarbench.records import Job, Outcome

FATAL = ("wrong", "crashed", "unavailable")


def require_sound_baseline(job: Job, outcome: Outcome) -> None:
    if outcome.variant == job.baseline and outcome.status in FATAL:
        raise UserError(
            f"the baseline {job.baseline} is {outcome.status} on {outcome.case}: {outcome.reason}"
        )
