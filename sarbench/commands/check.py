"""`sarbench check`: the conformance suite for one framework."""

from itertools import groupby, product

from sarbench.commands.context import Context, console
from sarbench.config import names
from sarbench.conformance import Finding, examine
from sarbench.errors import UserError, choose
from sarbench.frameworks import Framework
from sarbench.supervisor import Failure
from sarbench.team import ALONE, Team
from sarbench.workloads import PROBLEMS

CHECKED_RANKS = "1,2,3,4"


def _teams(framework: Framework, ranks: str | None) -> list[Team]:
    if not framework.manifest.distributed:
        if ranks:
            raise UserError(f"--ranks is for distributed frameworks, and {framework.name} is not")
        return [ALONE]
    counts = names(ranks or CHECKED_RANKS)
    if not counts or not all(count.isdecimal() and int(count) > 0 for count in counts):
        raise UserError(f"--ranks takes numbers above 0, such as {CHECKED_RANKS}, not {ranks!r}")
    return [Team(ranks=int(count)) for count in counts]


def _show_failure(heading: str, failure: Failure) -> None:
    console.print(f"  {heading}: {failure.status}: {failure.reason}", style="red")


def _show(problem: str, findings: list[Finding]) -> tuple[int, int]:
    """Print one problem's findings, and return how many trials passed and how many failed."""
    passed = [finding for finding in findings if not finding.failure]
    failures = [(finding.trial, finding.failure) for finding in findings if finding.failure]
    faults = [(trial, failure) for trial, failure in failures if failure.status != "unsupported"]
    if passed:
        ratios = [finding.ser_db for finding in passed if finding.ser_db is not None]
        accuracy = f", {min(ratios):.0f} dB or better" if ratios else ""
        console.print(f"  {problem:<12} {len(passed)} of {len(findings)} ok{accuracy}")
    for reason in dict.fromkeys(f.reason for _, f in failures if f.status == "unsupported"):
        console.print(f"  {problem:<12} unsupported: {reason}", style="yellow")
    for trial, failure in faults:
        _show_failure(f"{problem}, {trial}", failure)
    if log := next((failure.log for _, failure in faults if failure.log), None):
        console.print(log, style="dim")
    return len(passed), len(faults)


def check(
    context: Context,
    label: str,
    problems: str | None,
    seed: int,
    trials: int,
    timeout: float,
    ranks: str | None = None,
) -> bool:
    chosen = [PROBLEMS[choose("problem", name, PROBLEMS)] for name in names(problems) or PROBLEMS]
    passed = failed = 0
    variants = context.variants(label)
    for variant, team in product(variants, _teams(variants[0].framework, ranks)):
        with context.worker(variant, timeout) as worker:
            worker.assemble(team)
            places = ", ".join(seat.place for seat in worker.seats)
            where = (
                f"{worker.device.name}, with ranks on {places}" if places else worker.device.name
            )
            console.print(f"{variant.label} on {where}", style="bold")
            try:
                findings = examine(worker, chosen, seed, trials)
                for problem, group in groupby(findings, lambda finding: finding.problem):
                    good, bad = _show(problem, list(group))
                    passed, failed = passed + good, failed + bad
            except Failure as failure:
                _show_failure("start", failure)
                console.print(failure.log, style="dim")
                failed += 1
    console.print(f"{label}: {passed} trials ok, {failed} failed", style="bold")
    return passed > 0 and failed == 0
