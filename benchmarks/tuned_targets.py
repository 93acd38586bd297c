"""`cuda/tuned` against its targets, with the GPU's ceilings measured in the same run.

    python benchmarks/tuned_targets.py --out FOLDER [--only GROUP ...] [--data FOLDER]
                                       [--peer FOLDER/FRAMEWORK]

Writes `tuned_times.csv` and `tuned_targets.csv`, and `tuned_scenes.csv` and `tuned_shapes.csv` for
those groups. Each time is the median of the rounds' `resident` medians, by the study's own clock,
and each output passes the study's check. A peer is a framework folder: all its variants are timed
on the scenes.
"""

import argparse
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import pandas as pd
from tuned_cases import GROUPS, store
from tuned_tables import TUNED, groups_in, judged, scene_table, shape_table

from sarbench.analysis.csv_files import write_table
from sarbench.frameworks.framework import Variant
from sarbench.frameworks.sources import variant_digest
from sarbench.records.case import Case
from sarbench.records.ceilings import Ceilings
from sarbench.records.status import Failure
from sarbench.runner.ceilings import measure_ceilings
from sarbench.runner.environment import Workspace
from sarbench.study.context import Context

PLAIN, BARE_FFT = "cuda/plain", "cufft/bare"
ROUNDS, BUDGET, TIMEOUT = 3, 0.02, 600  # the last two in s
CHECKS_AT_ONCE = 16

Row = dict[str, Any]


def accuracy(context: Context, variant: Variant, folder: Path) -> Row:
    """The whole check, which may run beside others."""
    if variant.label == BARE_FFT:  # it would fail, since a check changes the input between calls
        return {}
    with context.worker(variant, TIMEOUT) as worker:
        try:
            worker.session.load(folder)
            return {"ser_db": worker.session.check()["ser_db"]}
        except Failure as failure:
            return {"ser_db": failure.ser_db, "reason": failure.reason}


def timed(context: Context, variant: Variant, cases: dict[str, Case], data: Path) -> Iterator[Row]:
    with context.worker(variant, TIMEOUT) as worker:
        worker.start()  # compiles it, once for all the checks
        with ThreadPoolExecutor(CHECKS_AT_ONCE) as pool:
            checks = list(pool.map(partial(accuracy, context, variant), (data / n for n in cases)))
        for (name, case), checked in zip(cases.items(), checks, strict=True):
            row = {"device": worker.device.name, "label": variant.label, "case": name}
            row |= case.model_dump(include={"problem", "case_id", "work", "bytes"}) | checked
            if "reason" not in checked:
                worker.session.load(data / name)
                series = [worker.session.time(BUDGET)["series"] for _ in range(ROUNDS)]
                rounds = [median(each["samples"]) for each in series]
                worker.session.verify()
                worker.unload()
                row["seconds"] = median(rounds)
            yield row | {"source": variant_digest(variant)}


def measure(groups: list[str], data: Path, peer: Path | None) -> tuple[pd.DataFrame, Ceilings]:
    context = Context.here(Path(__file__).with_name("bare"), "cuda", None)
    chosen = list({name: None for group in groups for name in GROUPS[group]})
    shares = {TUNED: chosen, PLAIN: ["small despeckle"], BARE_FFT: ["compress"]}
    entrants = [(context.variants(label)[0], names) for label, names in shares.items()]
    if peer:
        variants = Context.here(peer.parent, "cuda", None).variants(peer.name)
        entrants += [(variant, ["beside a peer", *GROUPS["scenes"]]) for variant in variants]
    with ProcessPoolExecutor() as pool:
        cases = dict(zip(chosen, pool.map(partial(store, folder=data), chosen), strict=True))
    rows = [
        row
        for variant, names in entrants
        if (own := {name: cases[name] for name in names if name in cases})
        for row in timed(context, variant, own, data)
    ]
    return pd.DataFrame(rows), measure_ceilings(
        context.machine.devices["cuda"], Workspace.of_user()
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--data", type=Path, help="where to keep the cases between runs")
    parser.add_argument("--peer", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        data = (arguments.data or Path(scratch)).absolute()
        times, ceilings = measure(arguments.only, data, arguments.peer)
    limits = ceilings.model_dump(include={"bytes_per_second", "special_per_second"})
    arguments.out.mkdir(parents=True, exist_ok=True)
    write_table(times.assign(**limits), arguments.out / "tuned_times.csv")
    details = {"scenes": scene_table, "shapes": shape_table}
    tables = {group: details[group](times) for group in groups_in(times) if group in details}
    for name, table in (tables | {"targets": judged(times, ceilings)}).items():
        write_table(table, arguments.out / f"tuned_{name}.csv")
        print(table.to_markdown(index=False, floatfmt=".4g"), end="\n\n")


if __name__ == "__main__":
    main()
