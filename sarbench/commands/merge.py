"""`sarbench merge`: shards into one result folder. Each keeps its own baseline timings."""

import shutil
from pathlib import Path
from typing import Any

from sarbench.analysis.publish import publish, summarise
from sarbench.analysis.validation import FOLDER
from sarbench.errors import UserError
from sarbench.files import atomic
from sarbench.optimisations.stored import copy_study, holds_study
from sarbench.provenance import notes_on_merging, told_apart
from sarbench.records import INDEX_NAME, Record, Run, Study
from sarbench.traces import Traces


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
    for path in [*run.record_paths, *run.trace_paths, *run.ceilings.values(), *pictures]:
        (target / moved(path)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / path, target / moved(path))
    if (source / FOLDER).is_dir() and not (target / FOLDER).exists():
        shutil.copytree(source / FOLDER, target / FOLDER)
    jobs = [
        job.model_copy(update={"folder": moved(job.folder), "traces": moved(job.traces)})
        for job in run.jobs
    ]
    ceilings = {kind: moved(path) for kind, path in run.ceilings.items()}
    picture = moved(pictures[0]) if pictures else None
    return run.model_copy(update={"jobs": jobs, "ceilings": ceilings, "picture": picture})


def merge(folders: list[Path], out: Path, apart: bool = False) -> None:
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise UserError(f"{out} exists already: merge into a new folder")
    found: dict[str, tuple[Run, Path]] = {}
    ladders = list(filter(holds_study, folders))
    shards = [f for f in folders if f not in ladders or (f / INDEX_NAME).exists()]
    if not shards:
        raise UserError("these hold only the optimisation study: add a result folder to put it in")
    for folder in shards:
        for run in Study.read(folder).runs:
            earlier, where = found.setdefault(run.run_id, (run, folder))
            if earlier != run:
                raise UserError(f"{where} and {folder} both hold the run {run.run_id}: give one")
    with atomic(out.absolute()) as partial:
        runs = told_apart([copied(run, folder, partial) for run, folder in found.values()], apart)
        Study(runs=runs).write(partial)
        if ladders:
            copy_study(ladders[-1], partial)
        publish(partial)
    for note in notes_on_merging(runs):
        print(f"Note: {note}")
    print(summarise(out))
