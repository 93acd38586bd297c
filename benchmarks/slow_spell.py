"""What a study would have found, had a slow spell of its host lasted from start to end.

    python benchmarks/slow_spell.py FOLDER --busy 1 2 3 --csv FILE

The rounds named in `--busy` are analysed as one study, and the others as another. Each has only its
own canaries, so the first takes the busy host for a quiet one. The table has the cases that are
disturbed in neither.
"""

import argparse
from pathlib import Path

import pandas as pd

from sarbench.analysis.csv_files import write_table
from sarbench.analysis.results import Results
from sarbench.analysis.tables.disturbance import quiet
from sarbench.analysis.tables.measurements import measurements
from sarbench.records.study import Study

KEY = ["device", "framework", "variant", "problem", "case_id", "mode", "size"]


def of_rounds(results: Results, numbers: list[int]) -> pd.DataFrame:
    (run,) = results.study.runs
    records = {
        job.record(new): results.records[job.record(old)]
        for job in run.runnable
        for new, old in enumerate([0, *numbers])
    }
    study = Study(runs=[run.model_copy(update={"rounds": len(numbers)})])
    return quiet(measurements(study, records).query("status == 'ok'"))[[*KEY, "seconds", "ratio"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="a result folder of one run")
    parser.add_argument("--busy", nargs="+", type=int, required=True, help="the spell's rounds")
    parser.add_argument("--csv", type=Path, required=True)
    arguments = parser.parse_args()
    results = Results(arguments.folder)
    rounds = range(1, results.study.runs[0].rounds + 1)
    others = [number for number in rounds if number not in arguments.busy]
    if not others or not set(arguments.busy) <= set(rounds):
        parser.error(f"--busy takes some of the rounds from 1 to {rounds[-1]}, and not all")
    busy, calm = of_rounds(results, arguments.busy), of_rounds(results, others)
    write_table(busy.merge(calm, on=KEY, suffixes=("_busy", "_quiet")), arguments.csv)


if __name__ == "__main__":
    main()
