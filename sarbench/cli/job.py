"""The program behind every Snakemake rule. It runs one job of the study: `KIND ARGUMENT...`."""

import gc
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from sarbench.base.exit_status import exit_on_error

if TYPE_CHECKING:
    from sarbench.study.plan import Plan

TIMED = ("round", "trace", "ceilings", "validate", "optimisations")
FILL_CACHES = (
    *("datasets", "build", "tools", "check"),
    *("validate", "optimisations", "optimisation_builds"),
)
# New objects. With the default of 700, a seventh of a report's time goes to collecting garbage.
COLLECT_AFTER = 50_000


def run(plan: "Plan", arguments: list[str]) -> None:
    # Imported as needed: a study starts a hundred of these, and most need neither SciPy nor pandas.
    from sarbench.records.study import Study

    if plan.node and arguments[0] in TIMED:
        from sarbench.study.slurm import require_planned_machine

        require_planned_machine(plan)
    match arguments:
        case ["datasets", device, problem]:
            from sarbench.jobs.prepare import store_datasets

            store_datasets(plan, device, problem)
        case ["build", folder, label]:
            from sarbench.jobs.prepare import build_library

            build_library(plan, plan.variant(label, plan.job(folder)))
        case ["check", folder, cores]:
            from sarbench.jobs.check import check
            from sarbench.jobs.lanes import lanes_on

            job = plan.job(folder)
            check(plan, job, lanes_on(job.device, int(cores)))
        case ["round", folder, number]:
            from sarbench.jobs.round import Round

            Round(plan, plan.job(folder), int(number)).run()
        case ["tools", device]:
            from sarbench.jobs.prepare import build_tools

            build_tools(plan, device)
        case ["trace", folder]:
            from sarbench.jobs.metering import Metering

            Metering(plan, plan.job(folder)).run()
        case ["ceilings", path]:
            from sarbench.jobs.revision import require_planned
            from sarbench.runner.ceilings import SOURCES, measure_ceilings

            require_planned(plan, [SOURCES])
            kind = next(kind for kind, own in plan.run.ceilings.items() if own == path)
            measure_ceilings(plan.run.machine.devices[kind], plan.workspace).write(plan.out / path)
        case ["index"]:
            Study(runs=[plan.run]).write(plan.out)
        case ["validate"]:
            from sarbench.experiments.method_tests import validate

            print(validate(plan), file=sys.stderr)
        case ["optimisations"]:
            from sarbench.experiments.ladder import study_optimisations

            print(study_optimisations(plan), file=sys.stderr)
        case ["optimisation_builds"]:
            from sarbench.experiments.ladder import build_ladder
            from sarbench.experiments.ladder_design import read_design

            build_ladder(plan, read_design(plan.run.preset))
        case ["picture"]:
            from sarbench.jobs.picture import take_picture

            take_picture(plan)
        case ["report"]:
            from sarbench.analysis.publication import publish
            from sarbench.cli.current_sources import study_digests

            Study(runs=[plan.run]).write(plan.out)
            publish(plan.out, study_digests(plan.frameworks, plan.catalogue))
        case ["summary"]:
            from sarbench.analysis.publication import summarise

            print(summarise(plan.out), file=sys.stderr)
        case _:
            raise ValueError(f"not a job: {arguments}")
    if arguments[0] in FILL_CACHES:
        from sarbench.study.damage import REPAIRS, store_checksums

        store_checksums(plan.work)
        (plan.work / REPAIRS / arguments[0]).unlink(missing_ok=True)


def main() -> None:
    # A job may end at any moment, so Ctrl-C need not wait for its threads, or show a traceback.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.set_threshold(COLLECT_AFTER)
    from sarbench.study.lock import end_with_study
    from sarbench.study.plan import Plan

    with exit_on_error():
        plan = Plan.read(Path.cwd())
        end_with_study(plan.work)
        run(plan, sys.argv[1:])


if __name__ == "__main__":
    main()
