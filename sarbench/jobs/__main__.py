"""Run one job: `KIND ARGUMENT...`, as the rules in `workflow/` spell it."""

import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from sarbench.refusing import refusing

if TYPE_CHECKING:
    from sarbench.plan import Plan

TIMED = ("round", "trace", "ceilings", "validate", "optimisations")


def run(plan: "Plan", arguments: list[str]) -> None:
    # Imported as needed: a study starts a hundred of these, and most need neither SciPy nor pandas.
    from sarbench.records import Study

    if plan.node and arguments[0] in TIMED:
        from sarbench.slurm import require_planned_machine

        require_planned_machine(plan)
    match arguments:
        case ["datasets", device, problem]:
            from sarbench.jobs.prepare import store_datasets

            store_datasets(plan, device, problem)
        case ["build", device, label]:
            from sarbench.jobs.prepare import build_library

            build_library(plan, device, label)
        case ["check", folder, lanes]:
            from sarbench.jobs.check import check

            check(plan, plan.job(folder), int(lanes))
        case ["round", folder, number]:
            from sarbench.jobs.timing import Round

            Round(plan, plan.job(folder), int(number)).run()
        case ["tools", device]:
            from sarbench.jobs.prepare import build_tools

            build_tools(plan, device)
        case ["trace", folder]:
            from sarbench.tracing.job import Tracing

            Tracing(plan, plan.job(folder)).run()
        case ["ceilings", path]:
            from sarbench.ceilings import SOURCES, measure_ceilings
            from sarbench.jobs.revision import require_planned

            require_planned(plan, [SOURCES])
            kind = next(kind for kind, own in plan.run.ceilings.items() if own == path)
            measure_ceilings(plan.run.machine.devices[kind], plan.workspace).write(plan.out / path)
        case ["index"]:
            Study(runs=[plan.run]).write(plan.out)
        case ["validate"]:
            from sarbench.validation import validate

            print(validate(plan), file=sys.stderr)
        case ["optimisations"]:
            from sarbench.optimisations.study import study_optimisations

            print(study_optimisations(plan), file=sys.stderr)
        case ["optimisation_builds"]:
            from sarbench.optimisations.design import read_design
            from sarbench.optimisations.study import build_ladder

            build_ladder(plan, read_design(plan.run.preset))
        case ["picture"]:
            from sarbench.jobs.picture import take_picture

            take_picture(plan)
        case ["report"]:
            from sarbench.analysis.publish import publish

            Study(runs=[plan.run]).write(plan.out)
            publish(plan.out)
        case ["summary"]:
            from sarbench.analysis.publish import summarise

            print(summarise(plan.out), file=sys.stderr)
        case _:
            raise ValueError(f"not a job: {arguments}")


def main() -> None:
    # A job may end at any moment, so Ctrl-C need not wait for its threads, or show a traceback.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    from sarbench.lock import end_with_study
    from sarbench.plan import Plan

    plan = Plan.read(Path.cwd())
    end_with_study(plan.work)
    with refusing():
        run(plan, sys.argv[1:])


if __name__ == "__main__":
    main()
