"""The study's tests of its own method, each with the limit that it must meet.

Disturbed cases stay in every test, and their share stands beside it.
"""

from collections.abc import Callable, Iterator

import pandas as pd

from sarbench.analysis import wording
from sarbench.analysis.tables import views
from sarbench.analysis.tables.disturbance import disturbed_share, is_disturbed
from sarbench.analysis.tables.measurements import KEY
from sarbench.analysis.tables.optimisations import Ladder
from sarbench.analysis.tables.result_tables import ResultTables
from sarbench.analysis.tables.rounds import ROW
from sarbench.analysis.tables.styles import TIE

FOLDER = "validation"
COLUMNS = ["device", "check", "subject", "expected", "found", "passed", "disturbed_share"]
CONTROL, HIDDEN, SECOND = "control", "hidden", "second"  # names of variants
PLANTED_TOLERANCE = 0.1
# For each mode, the share of a call that may be unexplained, and the shortest call that counts.
UNEXPLAINED = {"resident": (0.05, 200e-6), "end_to_end": (0.1, 0)}
TWIN_TOLERANCE = TIE
REQUIRED_PASS_RATE = 0.9
MEDIAN_ERROR, TAIL_ERROR = 0.1, 0.25
TUNED_LEAD, TUNED_CALL = 0.05, 100e-6
# The first six columns, and the cases that the line rests on.
Line = tuple[str, str, str, str, str, bool, pd.DataFrame]
CheckFunction = Callable[[ResultTables], Iterator[Line]]


def _share(device: str, check: str, subject: str, met: pd.Series, cases: pd.DataFrame) -> Line:
    found = f"{met.mean():.1%} ({met.sum()} of {len(met)})"
    passed = bool(met.mean() >= REQUIRED_PASS_RATE)
    return device, check, subject, f"at least {REQUIRED_PASS_RATE:.0%}", found, passed, cases


def _planted(study: ResultTables) -> Iterator[Line]:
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
        subject, case = f"{edge.label}: {edge.adds}", edges.loc[[edge.Index]]
        if ours is None or control is None:
            yield edge.device, "planted", subject, "a trace", "none", False, case
            continue
        moved = ours - control
        amount = delays[edge.label] if edge.variant in ("host", HIDDEN) else edge.seconds
        cause, expected = ("host", 0) if edge.variant == HIDDEN else (edge.variant, amount)
        if not amount > 0:
            yield edge.device, "planted", subject, "a slower call", "a faster one", False, case
            continue
        error = abs(moved[cause] - expected) / amount
        wanted = f"{wording.seconds(expected) if expected else 'nothing'} on {cause}"
        found = f"{moved[cause] * 1e6:,.1f} \N{MICRO SIGN}s"
        if edge.variant == HIDDEN:
            error = max(error, abs(edge.seconds) / amount)
            found += f", and {edge.seconds * 1e6:,.1f} \N{MICRO SIGN}s on the whole call"
        found += f", {error:.1%} of the amount off"
        yield edge.device, "planted", subject, wanted, found, bool(error <= PLANTED_TOLERANCE), case


def _twins(study: ResultTables) -> Iterator[Line]:
    edges = study.edges.query("variant == @SECOND")
    for (device, name), own in edges.groupby(["device", "framework"], sort=False):
        subject = f"{name}: cases that are under {TWIN_TOLERANCE:.0%} apart"
        yield _share(device, "twin", subject, (own["ratio"] - 1).abs() < TWIN_TOLERANCE, own)
        covers = (own["ratio_low"] <= 1) & (own["ratio_high"] >= 1)
        yield _share(device, "twin", f"{name}: intervals that cover 1", covers, own)


def _repeatable(rounds: pd.DataFrame, limit: float) -> pd.Series:
    """Whether each untraced round would pass the limit that a trace is held to."""
    rounds = rounds.assign(overhead=rounds["seconds"] - rounds["baseline_seconds"])
    calls = rounds.groupby(ROW)
    others = calls["overhead"].transform(lambda own: (own.sum() - own) / (own.count() - 1))
    left = (rounds["overhead"] - others) / calls["seconds"].transform("mean")
    return left.dropna().abs() < limit


def _unexplained(results: ResultTables) -> Iterator[Line]:
    """On devices where every cause can be seen. A trace that failed counts as unexplained."""
    on_gpu = results.measurements.query("device_kind == 'cuda'")["device"].unique()
    remainders = results.attribution.query("cause in ('unexplained', 'not_traced')")
    left = remainders.groupby(KEY)["seconds"].sum().rename("left").reset_index()
    calls = results.tracing[results.tracing["device"].isin(on_gpu)]
    for (device, mode), own in calls.groupby(["device", "mode"], sort=False):
        if mode not in UNEXPLAINED:
            continue
        limit, shortest = UNEXPLAINED[mode]
        own = own[own["seconds"] >= shortest].merge(left, on=KEY, validate="one_to_one")
        if own.empty:
            continue
        named = f"{wording.spaced(mode)} calls"
        named += f" of {wording.seconds(shortest)} or more" if shortest else ""
        met = own["left"].abs() < limit * own["seconds"]
        yield _share(device, "unexplained", f"{named} with under {limit:.0%} unexplained", met, own)
        rounds = results.rounds.merge(own[ROW], on=ROW, validate="many_to_one")
        if not (met := _repeatable(rounds, limit)).empty:
            subject = f"untraced rounds of those {named} within {limit:.0%} of the other rounds"
            yield _share(device, "noise", subject, met, own)


def _model(results: ResultTables) -> Iterator[Line]:
    held = results.model[results.model["held_out"].astype(bool)]
    for device, every in held.groupby("device", sort=False):
        if (own := every.dropna(subset="predicted")).empty:
            continue
        # Where a variant's other cases were all disturbed, nothing was fitted.
        is_noisy = is_disturbed(views.on(results.model, device)).any()
        unfitted = len(every) - len(own) if is_noisy else 0
        ours, plain = ((own[name] / own["measured"] - 1).abs() for name in ("predicted", "loglog"))
        for name, rank, limit in (
            ("median", 0.5, MEDIAN_ERROR),
            ("90th percentile", 0.9, TAIL_ERROR),
        ):
            found = f"{ours.quantile(rank):.1%} (a log-log fit: {plain.quantile(rank):.1%})"
            subject = f"{name} error on {len(own)} held-out cases"
            subject += f" ({unfitted} more have no fit to predict them)" * bool(unfitted)
            passed = bool(ours.quantile(rank) < limit)
            yield device, "model", subject, f"under {limit:.0%}", found, passed, own


def _edges(results: ResultTables) -> Iterator[Line]:
    edges = results.edges[results.edges["controlled"].astype(bool)].dropna(subset="agrees")
    for device, own in edges.groupby("device", sort=False):
        subject = "cases on controlled edges where the timeline and the tree agree"
        yield _share(device, "edges", subject, own["agrees"].astype(bool), own)


def _speeds_over(rows: pd.DataFrame, label: str) -> pd.DataFrame:
    """Each time is taken over the baseline's in its own job, so that shards compare."""
    own = rows.loc[rows["label"] == label, [*views.CASE, "ratio", "seconds", "disturbed"]]
    pairs = rows.merge(own, on=views.CASE, suffixes=("", "_own"), validate="many_to_one")
    disturbed = is_disturbed(pairs) | pairs["disturbed_own"]
    return pairs.assign(speed=pairs["ratio_own"] / pairs["ratio"], disturbed=disturbed)


def _rungs_over(ladder: Ladder, device: str, label: str) -> pd.DataFrame:
    rows = views.labelled(views.on(ladder.table, device))
    rows = rows[rows["yardstick"] == label]
    return rows.assign(speed=rows["share"], seconds_own=rows["share"] * rows["seconds"])


def _tuned(results: ResultTables) -> Iterator[Line]:
    for device, table in results.measurements.groupby("device", sort=False):
        rows = views.timed(table, "resident")
        for label, problems in results.workload.unbeaten.items():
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
            passed = bool(first["speed"] <= 1 + TUNED_LEAD)
            yield device, "tuned", subject, expected, found, passed, nearest


def _table(checks: list[tuple[ResultTables | None, CheckFunction]]) -> pd.DataFrame:
    lines = [
        (*line[:-1], disturbed_share(line[-1], study.measurements))
        for study, check in checks
        if study
        for line in check(study)
    ]
    return pd.DataFrame(lines, columns=COLUMNS).astype({"passed": bool, "disturbed_share": float})


OF_RECORDS = (_unexplained, _model, _edges, _tuned)


def record_checks(results: ResultTables) -> pd.DataFrame:
    """The checks that need only the study's own records."""
    return _table([(results, check) for check in OF_RECORDS])


def validation_table(results: ResultTables) -> pd.DataFrame:
    """The first two checks need the studies that `validate` leaves in the folder."""
    planted, twin = map(results.method_study, ("planted", "twin"))
    return _table([(planted, _planted), (twin, _twins), *((results, own) for own in OF_RECORDS)])
