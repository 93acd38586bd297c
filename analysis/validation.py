"""Tests of the method itself, each with the figure that it must reach. See docs/attribution.md."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from sarbench.analysis import views, wording
from sarbench.analysis.optimisations import Ladder
from sarbench.analysis.rounds import ROW

if TYPE_CHECKING:
    from sarbench.analysis.results import Results

FOLDER = "validation"
COLUMNS = ["device", "check", "subject", "expected", "found", "passed"]
CONTROL, HIDDEN, SECOND = "control", "hidden", "second"  # names of variants
PLANTED_TOLERANCE = 0.1
UNEXPLAINED, LONG_CALL = 0.05, 200e-6
TWIN_TOLERANCE, TWIN_CALL = 0.02, 100e-6
MOST = 0.9
MEDIAN_ERROR, TAIL_ERROR = 0.1, 0.25
TUNED_LEAD, TUNED_CALL = 0.05, 100e-6
UNBEATEN = {"cuda/tuned": None, "openmp/tuned": ("echo", "backproject")}  # None: on any problem
Line = tuple[str, str, str, str, str, bool]


def _share(device: str, check: str, subject: str, met: pd.Series, least: float = MOST) -> Line:
    found = f"{met.mean():.1%} ({met.sum()} of {len(met)})"
    expected = "all" if least == 1 else f"at least {least:.0%}"
    return device, check, subject, expected, found, bool(met.mean() >= least)


def _planted(study: "Results") -> Iterator[Line]:
    """A variant is named for the cause that was planted in it.

    A delay's amount is its manifest's. Any other is the untraced time across the edge.
    """
    delays = {
        label: float(entry.manifest.environment.get("PLANTED_SECONDS", "nan"))
        for job in study.study.runs[0].jobs
        for label, entry in job.variants.items()
    }
    causes = views.labelled(study.attribution).set_index(["label", "case_id", "cause"]).sort_index()
    unseen = views.labelled(study.tracing).set_index("label")["unseen"]
    edges = views.labelled(study.edges)
    for edge in edges[edges["parent"].str.endswith(f"/{CONTROL}")].itertuples():
        if edge.variant in unseen.get(edge.label, "").split():
            continue
        ours, control = (
            causes["seconds"].get((v, edge.case_id)) for v in (edge.label, edge.parent)
        )
        subject = f"{edge.label}: {edge.adds}"
        if ours is None or control is None:
            yield edge.device, "planted", subject, "a trace", "none", False
            continue
        moved = ours - control
        amount = delays[edge.label] if edge.variant in ("host", HIDDEN) else edge.seconds
        cause, expected = ("host", 0) if edge.variant == HIDDEN else (edge.variant, amount)
        if not amount > 0:
            yield edge.device, "planted", subject, "a slower call", "a faster one", False
            continue
        error = abs(moved[cause] - expected) / amount
        if edge.variant == HIDDEN:
            error = max(error, abs(edge.seconds) / amount)
        wanted = f"{wording.seconds(expected) if expected else 'nothing'} on {cause}"
        found = f"{moved[cause] * 1e6:,.1f} \N{MICRO SIGN}s, {error:.1%} of the amount off"
        yield edge.device, "planted", subject, wanted, found, bool(error <= PLANTED_TOLERANCE)


def _twins(study: "Results") -> Iterator[Line]:
    edges = study.edges.query("variant == @SECOND")
    times = study.measurements.query("variant == @SECOND")[["framework", *views.CASE, "seconds"]]
    edges = edges.drop(columns="seconds").merge(times)
    for (device, name), own in edges.groupby(["device", "framework"], sort=False):
        if not (long := own[own["seconds"] >= TWIN_CALL]).empty:
            apart = (long["ratio"] - 1).abs()
            scope = f"{len(long)} cases of {wording.seconds(TWIN_CALL)} or more"
            subject = f"{name}: largest difference, on {scope}"
            passed = bool(apart.max() < TWIN_TOLERANCE)
            found = f"{apart.max():.2%} (median {apart.median():.2%})"
            yield device, "twin", subject, f"under {TWIN_TOLERANCE:.0%}", found, passed
        covers = (own["ratio_low"] <= 1) & (own["ratio_high"] >= 1)
        yield _share(device, "twin", f"{name}: intervals that cover 1", covers)


def _repeatable(rounds: pd.DataFrame) -> pd.Series:
    """Whether each untraced round would pass the limit that a trace is held to."""
    rounds = rounds.assign(overhead=rounds["seconds"] - rounds["baseline_seconds"])
    calls = rounds.groupby(ROW)
    others = calls["overhead"].transform(lambda own: (own.sum() - own) / (own.count() - 1))
    left = (rounds["overhead"] - others) / calls["seconds"].transform("mean")
    return left.dropna().abs() < UNEXPLAINED


def _unexplained(results: "Results") -> Iterator[Line]:
    """On devices where every cause can be seen. A trace that failed counts as unexplained."""
    on_gpu = results.measurements.query("device_kind == 'cuda'")["device"].unique()
    left = results.attribution.query("cause == 'unexplained'").rename(columns={"seconds": "left"})
    calls = results.tracing.merge(left)
    calls = calls[(calls["seconds"] >= LONG_CALL) & calls["device"].isin(on_gpu)]
    limit = f"under {UNEXPLAINED:.0%} unexplained"
    for device, own in calls.groupby("device", sort=False):
        met = own["left"].abs() < UNEXPLAINED * own["seconds"]
        long = f"calls of {wording.seconds(LONG_CALL)} or more"
        yield _share(device, "unexplained", f"{long} with {limit}", met)
        for mode, part in met.groupby(own["mode"], sort=False):
            yield _share(device, "unexplained", f"of those, the {wording.spaced(mode)} ones", part)
        if not (met := _repeatable(results.rounds.merge(own[ROW]))).empty:
            subject = f"their untraced rounds that are within {UNEXPLAINED:.0%} of the other rounds"
            yield _share(device, "noise", subject, met)


def _model(results: "Results") -> Iterator[Line]:
    held = results.model[results.model["held_out"].astype(bool)].dropna(subset="predicted")
    for device, own in held.groupby("device", sort=False):
        ours, plain = ((own[name] / own["measured"] - 1).abs() for name in ("predicted", "loglog"))
        for name, rank, limit in (
            ("median", 0.5, MEDIAN_ERROR),
            ("90th percentile", MOST, TAIL_ERROR),
        ):
            found = f"{ours.quantile(rank):.1%} (a log-log fit: {plain.quantile(rank):.1%})"
            subject = f"{name} error on {len(own)} held-out cases"
            passed = bool(ours.quantile(rank) < limit)
            yield device, "model", subject, f"under {limit:.0%}", found, passed


def _edges(results: "Results") -> Iterator[Line]:
    edges = results.edges[results.edges["controlled"].astype(bool)].dropna(subset="agrees")
    for device, own in edges.groupby("device", sort=False):
        subject = "cases on controlled edges where the timeline and the tree agree"
        yield _share(device, "edges", subject, own["agrees"].astype(bool))


def _speeds_over(rows: pd.DataFrame, label: str) -> pd.DataFrame:
    """Each time is taken over the baseline's in its own job, so that shards compare."""
    own = rows.loc[rows["label"] == label, [*views.CASE, "ratio", "seconds"]]
    pairs = rows.merge(own, on=views.CASE, suffixes=("", "_own"))
    return pairs.assign(speed=pairs["ratio_own"] / pairs["ratio"])


def _rungs_over(ladder: Ladder, device: str, label: str) -> pd.DataFrame:
    rows = views.labelled(views.on(ladder.table, device))
    rows = rows[rows["yardstick"] == label]
    return rows.assign(speed=rows["share"], seconds_own=rows["share"] * rows["seconds"])


def _tuned(results: "Results") -> Iterator[Line]:
    for device, table in results.measurements.groupby("device", sort=False):
        rows = views.timed(table, "resident")
        for label, problems in UNBEATEN.items():
            rungs = [_rungs_over(results.ladder, device, label)] if results.ladder else []
            pairs = pd.concat([_speeds_over(rows, label), *rungs])
            pairs = pairs[pairs["framework"] != label.partition("/")[0]]
            pairs = pairs[pairs["seconds_own"] >= TUNED_CALL].dropna(subset="speed")
            pairs = pairs[pairs["problem"].isin(problems)] if problems else pairs
            if pairs.empty:
                continue
            nearest = pairs.sort_values("speed", ascending=False).drop_duplicates(views.CASE)
            first, cases = nearest.iloc[0], wording.plural(len(nearest), "case")
            scope = f"{cases} of {wording.seconds(TUNED_CALL)} or more"
            subject = f"the fastest rival of {label}, on {scope}"
            found = f"{first['speed']:.0%} ({first['label']} on {first['problem']})"
            expected = f"at most {1 + TUNED_LEAD:.0%} of its speed"
            yield device, "tuned", subject, expected, found, bool(first["speed"] <= 1 + TUNED_LEAD)


def validation_table(results: "Results") -> pd.DataFrame:
    """The first two checks need the studies that `validate` leaves in the folder."""
    lines: list[Line] = []
    for name, check in ("planted", _planted), ("twin", _twins):
        if study := results.method_study(name):
            lines += check(study)
    lines += [*_unexplained(results), *_model(results), *_edges(results), *_tuned(results)]
    return pd.DataFrame(lines, columns=COLUMNS).astype({"passed": bool})
