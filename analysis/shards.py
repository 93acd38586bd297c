"""The runs of several result folders, gathered and checked so that they can make one study."""

import shutil
from pathlib import Path
from typing import Any

from sarbench.analysis.tables.measurements import cases_of
from sarbench.analysis.tables.revisions import revision_of
from sarbench.analysis.tables.validation import FOLDER
from sarbench.base.errors import UserError
from sarbench.records import ladder
from sarbench.records.ceilings import Ceilings
from sarbench.records.picture import read_picture
from sarbench.records.record import Record
from sarbench.records.study import INDEX_NAME, Run, Study
from sarbench.records.traces import Traces


def _require_one_definition(studies: dict[Path, Study]) -> None:
    """Means, sweeps and the cost model pool the cases of a problem, so they must be of one."""
    seen: dict[str, tuple[str, Path]] = {}
    for folder, study in studies.items():
        for case in cases_of(study):
            definition = f"revision {revision_of(case.case_id)} in the workload {case.workload}"
            earlier, where = seen.setdefault(case.problem, (definition, folder))
            if earlier != definition:
                raise UserError(
                    f"{where} and {folder} measured different definitions of {case.problem} "
                    f"({earlier}, and {definition}): measure one of them again"
                )


def _require_one_baseline(studies: dict[Path, Study]) -> None:
    """Means and figures pool the ratios on a model of device, so they must have one baseline."""
    seen: dict[tuple[str, str], tuple[str, Path]] = {}
    for folder, study in studies.items():
        for run in study.runs:
            for job in run.runnable:
                device = run.machine.devices[job.device].name
                earlier, where = seen.setdefault((job.device, device), (job.baseline, folder))
                if earlier != job.baseline:
                    raise UserError(
                        f"{where} and {folder} have different baselines on {device} ({earlier}, "
                        f"and {job.baseline}): measure one of them again with the other's"
                    )


def gathered(folders: list[Path]) -> tuple[list[tuple[Run, Path]], Path | None]:
    """Each distinct run with its folder, and the last folder that has an optimisation study."""
    ladders = list(filter(ladder.holds_study, folders))
    shards = {f: Study.read(f) for f in folders if f not in ladders or (f / INDEX_NAME).exists()}
    if not shards:
        raise UserError("these hold only the optimisation study: add a result folder to put it in")
    kept = [folder / ladder.FOLDER for folder in ladders[-1:]]
    _require_one_definition(shards | {folder: Study.read(folder) for folder in kept})
    _require_one_baseline(shards)
    found: dict[str, tuple[Run, Path]] = {}
    for folder, study in shards.items():
        for run in study.runs:
            earlier, where = found.setdefault(run.run_id, (run, folder))
            if earlier != run:
                raise UserError(f"{where} and {folder} both hold the run {run.run_id}: give one")
    return list(found.values()), ladders[-1] if ladders else None


def copied(run: Run, source: Path, target: Path) -> Run:
    """Copy a run's files under its own name, since two shards may hold the same job."""

    def moved(path: Any) -> Any:
        if not path:
            return path
        top, _, rest = path.partition("/")
        return f"{top}/{run.run_id}/{rest.removeprefix(f'{run.run_id}/')}"

    for path in run.record_paths:
        Record.read(source / path)  # a damaged one is named where it lies
    pictures = [run.picture] if run.picture and (source / run.picture).exists() else []
    for path in run.trace_paths:
        Traces.read(source / path)
    for path in run.ceilings.values():
        Ceilings.read(source / path)
    for path in pictures:
        read_picture(source / path)
    for path in [*run.record_paths, *run.trace_paths, *run.ceilings.values(), *pictures]:
        (target / moved(path)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / path, target / moved(path))
    for index in (source / FOLDER).glob(f"*/{INDEX_NAME}"):
        if not (place := target / FOLDER / index.parent.name).exists():
            shutil.copytree(index.parent, place)
    jobs = [
        job.model_copy(update={"folder": moved(job.folder), "traces": moved(job.traces)})
        for job in run.jobs
    ]
    ceilings = {kind: moved(path) for kind, path in run.ceilings.items()}
    picture = moved(pictures[0]) if pictures else None
    return run.model_copy(update={"jobs": jobs, "ceilings": ceilings, "picture": picture})
