"""What `tuned_targets.py` makes of its times: tables of scenes and shapes, and each verdict."""

from collections.abc import Iterator

import pandas as pd
from tuned_cases import AWKWARD, GROUPS, LOOK_DIRECTIONS, MATX_SCENE, SCENES, STUDY_SCENE

from sarbench.problem.expectation import MINIMUM_SER_DB
from sarbench.records.ceilings import Ceilings

TUNED = "cuda/tuned"

# A measure, its kind of bound, its target, and what was found.
Targets = Iterator[tuple[str, str, float, float]]


def groups_in(times: pd.DataFrame) -> list[str]:
    return [name for name, cases in GROUPS.items() if set(cases) <= set(times["case"])]


def scene_table(times: pd.DataFrame) -> pd.DataFrame:
    """Speed and accuracy in each scene, beside the peer's fastest mode that passed the check."""
    rated = times.assign(gbps=times["work"] / times["seconds"] / 1e9).set_index("case")
    table = rated.loc[rated["label"] == TUNED, ["gbps", "ser_db"]].reindex(GROUPS["scenes"])
    peers = rated[rated["label"] != TUNED].dropna(subset="gbps").sort_values("gbps")
    best = peers.groupby("case")[["label", "gbps", "ser_db"]].last()
    table = table.join(best.add_prefix("peer_"))
    return table.assign(lead=table["gbps"] / table["peer_gbps"]).reset_index(names="scene")


def shape_table(times: pd.DataFrame) -> pd.DataFrame:
    """Billions of pixels a second on each awkward shape, and on the nearest square one."""
    own = times[times["label"] == TUNED].set_index("case")
    rate = own["work"] / own["seconds"] / 1e9
    table = pd.DataFrame(
        [(name, rate[name], square, rate[square]) for name, (square, _) in AWKWARD.items()],
        columns=["shape", "rate", "square", "square_rate"],
    )
    return table.assign(share=table["rate"] / table["square_rate"])


def scene_targets(times: pd.DataFrame) -> Targets:
    table = scene_table(times).set_index("scene")
    speed, ten = table["gbps"], table.loc[list(SCENES)]
    yield "the study's scene, Gbp/s", "at least", 1350, speed[STUDY_SCENE]
    yield "MatX's published grid, Gbp/s", "at least", 1250, speed[MATX_SCENE]
    yield "the slowest of the ten scenes, Gbp/s", "at least", 600, ten["gbps"].min(skipna=False)
    worst = table["ser_db"].min(skipna=False)
    yield "the least accurate scene, dB", "at least", MINIMUM_SER_DB, worst
    if times.loc[times["label"] != TUNED, "case"].isin(SCENES).any():
        yield "the least lead over the peer", "at least", 2, ten["lead"].min(skipna=False)


def shape_targets(times: pd.DataFrame) -> Targets:
    slowest = 100 * shape_table(times)["share"].min(skipna=False)
    yield "the slowest awkward shape, % of its square one", "at least", 66.7, slowest


def standard_targets(times: pd.DataFrame, ceilings: Ceilings) -> Targets:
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
    shares = {"calibrate": 90, "multilook": 90, "coherence 5": 70, "despeckle": 70, "detect": 60}
    for case, share in (shares | {"echo 1": 90}).items():
        yield f"{case}, % of copy bandwidth", "at least", share, copy[case]
    widening = seconds["coherence 21"] / seconds["coherence 5"]
    yield "coherence 21, times coherence 5", "at most", 2.5, widening
    excess = seconds["compress"] / others.loc["compress", "seconds"] - 1
    yield "compress, % over the bare cuFFT call", "at most", 25, 100 * excess
    special = 2 * rate["echo 4096"] / ceilings.special_per_second  # a sine and a cosine to a term
    yield "echo 4096, % of the special-function limit", "at least", 80, 100 * special


def judged(times: pd.DataFrame, ceilings: Ceilings) -> pd.DataFrame:
    """The targets of each group of cases that was run."""
    targets = {
        "standard": standard_targets(times, ceilings),
        "scenes": scene_targets(times),
        "shapes": shape_targets(times),
    }
    rows = [row for group in groups_in(times) for row in targets[group]]
    table = pd.DataFrame(rows, columns=["measure", "bound", "target", "found"])
    above, below = table["found"] >= table["target"], table["found"] <= table["target"]
    return table.assign(met=above.where(table["bound"] == "at least", below))
