"""`cuda/tuned` against its targets, with the GPU's ceilings measured in the same run.

    python benchmarks/tuned_targets.py --out FOLDER [--data FOLDER] [--peer FOLDER/FRAMEWORK]

Writes `tuned_times.csv` and `tuned_targets.csv`. Each time is the median of the rounds' `resident`
medians, by the study's own clock, and each output passes the study's check. A peer is a framework
folder: all its variants are timed on one backprojection.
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
from tuned_cases import CASES, LOOK_DIRECTIONS, store

from sarbench.analysis.csv_files import write_table
from sarbench.cases import Case
from sarbench.ceilings import Ceilings, measure_ceilings
from sarbench.commands.context import Context
from sarbench.environment import Workspace
from sarbench.expectation import MINIMUM_SER_DB
from sarbench.frameworks import Variant
from sarbench.sources import variant_digest
from sarbench.supervisor import Failure

TUNED, PLAIN, BARE_FFT = "cuda/tuned", "cuda/plain", "cufft/bare"
ROUNDS, BUDGET, TIMEOUT = 3, 0.02, 600  # the last two in s
CHECKS_AT_ONCE = 8

Row = dict[str, Any]


def accuracy(context: Context, variant: Variant, folder: Path) -> Row:
    """The whole check, which may run beside others."""
    if variant.label == BARE_FFT:  # it would fail, since a check changes the input between calls
        return {}
    with context.worker(variant, TIMEOUT) as worker:
        try:
            worker.request("load", folder=folder)
            return {"ser_db": worker.request("check")["ser_db"]}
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
                worker.request("load", folder=data / name)
                rounds = [median(worker.request("time", budget=BUDGET)) for _ in range(ROUNDS)]
                worker.request("verify")
                worker.unload()
                row["seconds"] = median(rounds)
            yield row | {"source": variant_digest(variant)}


def targets(times: pd.DataFrame, ceilings: Ceilings) -> Iterator[tuple[str, str, float, float]]:
    """Each measure, its kind of bound, its target, and what was found."""
    own = times[times["label"] == TUNED].set_index("case")
    others = times[times["label"] != TUNED].set_index("case")
    seconds, rate = own["seconds"], own["work"] / own["seconds"]
    copy = 100 * own["bytes"] / seconds / ceilings.bytes_per_second
    yield "backproject, Gbp/s", "at least", 1300, rate["backproject"] / 1e9
    slowest = rate[[f"look at {degrees}" for degrees in LOOK_DIRECTIONS]].min(skipna=False)
    yield "backproject at the slowest look direction, Gbp/s", "at least", 1040, slowest / 1e9
    worst = own.loc[own["problem"] == "backproject", "ser_db"].min(skipna=False)
    yield "backproject in the worst geometry, dB", "at least", MINIMUM_SER_DB, worst
    if "beside a peer" in others.index:
        gain = others.loc[["beside a peer"], "seconds"].min() / seconds["beside a peer"]
        yield "backproject, times the peer's fastest accurate mode", "at least", 3, gain
    shares = {"calibrate": 90, "multilook": 90, "coherence 5": 70, "despeckle": 70, "detect": 35}
    for case, share in (shares | {"echo 1": 90}).items():
        yield f"{case}, % of copy bandwidth", "at least", share, copy[case]
    widening = seconds["coherence 21"] / seconds["coherence 5"]
    yield "coherence 21, times coherence 5", "at most", 2.5, widening
    excess = seconds["compress"] / others.loc["compress", "seconds"] - 1
    yield "compress, % over the bare cuFFT call", "at most", 25, 100 * excess
    special = 2 * rate["echo 4096"] / ceilings.special_per_second  # a sine and a cosine to a term
    yield "echo 4096, % of the special-function limit", "at least", 80, 100 * special


def judged(times: pd.DataFrame, ceilings: Ceilings) -> pd.DataFrame:
    table = pd.DataFrame(targets(times, ceilings), columns=["measure", "bound", "target", "found"])
    above, below = table["found"] >= table["target"], table["found"] <= table["target"]
    return table.assign(met=above.where(table["bound"] == "at least", below))


def measure(data: Path, peer: Path | None) -> tuple[pd.DataFrame, Ceilings]:
    context = Context.here(Path(__file__).with_name("bare"), "cuda", None)
    shares = {TUNED: list(CASES), PLAIN: ["small despeckle"], BARE_FFT: ["compress"]}
    entrants = [(context.variants(label)[0], names) for label, names in shares.items()]
    if peer:
        variants = Context.here(peer.parent, "cuda", None).variants(peer.name)
        entrants += [(variant, ["beside a peer"]) for variant in variants]
    with ProcessPoolExecutor() as pool:
        cases = dict(zip(CASES, pool.map(partial(store, folder=data), CASES), strict=True))
    rows = [
        row
        for variant, names in entrants
        for row in timed(context, variant, {name: cases[name] for name in names}, data)
    ]
    return pd.DataFrame(rows), measure_ceilings(
        context.machine.devices["cuda"], Workspace.of_user()
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--data", type=Path, help="where to keep the 12 GB of cases between runs")
    parser.add_argument("--peer", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        times, ceilings = measure((arguments.data or Path(scratch)).absolute(), arguments.peer)
    limits = ceilings.model_dump(include={"bytes_per_second", "special_per_second"})
    arguments.out.mkdir(parents=True, exist_ok=True)
    write_table(times.assign(**limits), arguments.out / "tuned_times.csv")
    table = judged(times, ceilings)
    write_table(table, arguments.out / "tuned_targets.csv")
    print(table.to_markdown(index=False, floatfmt=".4g"))


if __name__ == "__main__":
    main()
