"""What the page needs to explain any variant on any case."""

from typing import Any

import pandas as pd

from sarbench.analysis import views, wording
from sarbench.analysis.figures.style import CAUSE_COLOURS
from sarbench.analysis.report import timelines
from sarbench.analysis.report.chapters import Chapter
from sarbench.analysis.results import Results
from sarbench.analysis.rounds import ROW

ACTIVITIES = [
    *("kernel", "transfer", "communication", "compilation", "allocation"),
    *("synchronisation", "host", "unexplained"),
]
RATIOS = ["ratio", "ratio_low", "ratio_high"]
EDGE = [*RATIOS, "controlled", "cause"]
MEASURED = [
    *("run_id", "label", "problem", "case_id", "mode", "status", "reason", "algorithm"),
    *("seconds", "baseline_seconds", *RATIOS),
]
TRACED = [
    *("status", "reason", "unseen", "traced_seconds", "kernels"),
    *("transfers", "transfer_bytes", "allocations", "waits", "dropped", "peak_bytes", "joules"),
]
MODELLED = ["bottleneck", "floor_share", "remedy"]


def _keyed(table: pd.DataFrame, columns: list[str], prefix: str) -> pd.DataFrame:
    return table.drop_duplicates(ROW).set_index(ROW)[columns].add_prefix(prefix)


def _spread(table: pd.DataFrame, by: str, names: list[str], prefix: str) -> pd.DataFrame:
    wide = table.drop_duplicates([*ROW, by]).pivot(index=ROW, columns=by, values="seconds")
    return wide.reindex(columns=names).add_prefix(prefix)


def _details(results: Results) -> list[pd.DataFrame]:
    """Tables by `ROW`. A column's prefix names the group in which the page puts it."""
    return [
        _keyed(results.tracing, TRACED, "trace."),
        _keyed(results.edges, EDGE, "edge."),
        _keyed(results.model, MODELLED, "model."),
        _spread(results.attribution, "cause", list(CAUSE_COLOURS), "causes."),
        _spread(results.time_spent, "activity", ACTIVITIES, "spent."),
    ]


def _opening(part: Chapter) -> dict[str, str]:
    """The case shown first: a headline variant's, at the upper quartile of their overheads."""
    rows = views.leading(views.anchored(part.rows, "resident")).sort_values("ratio")
    row = part.rows.iloc[0] if rows.empty else rows.iloc[len(rows) * 3 // 4]
    return row[["label", "problem", "case_id", "mode"]].to_dict()


def _case_name(case: Any) -> str:
    name = f"{case.dataset}, {wording.count(case.size)} elements"
    return (
        f"{name}, {case.knob} {case.intensity:g}"
        if isinstance(case.knob, str) and case.knob
        else name
    )


def _device(part: Chapter, details: list[pd.DataFrame], thin: timelines.Thinned) -> dict[str, Any]:
    rows = part.rows.sort_values(["label", "size", "intensity"], kind="stable")
    index = pd.MultiIndex.from_frame(rows[ROW])
    tables = [table.reindex(index) for table in details if not table.empty]
    table = pd.concat([rows[MEASURED].set_axis(index), *tables], axis="columns")
    columns = {name: column.tolist() for name, column in table.items()}
    means = part.abstractions.sort_values("mode", key=lambda modes: modes != "resident")
    means = means.drop_duplicates("label").set_index("label")[[*EDGE, "cases", "mode"]]
    variants = part.variants.set_index("label")[["parent", "adds", "controlled"]]
    cases = rows.drop_duplicates(views.CASE)
    return {
        "name": part.name,
        "baseline": part.baseline,
        "problems": part.problems,
        "opening": _opening(part),
        "anchors": views.anchored(rows, "resident").groupby("problem")["case_id"].first().to_dict(),
        "stale": part.stale,
        "variants": variants.to_dict("index"),
        "means": means.to_dict("index"),
        "cases": {
            f"{case.problem} {case.case_id}": _case_name(case) for case in cases.itertuples()
        },
        "columns": columns | {"timeline": [thin.timelines.get(key) for key in index]},
    }


def explorer(results: Results, parts: list[Chapter]) -> dict[str, Any]:
    details, thin = _details(results), timelines.thinned(results.timelines)
    return {
        "devices": [_device(part, details, thin) for part in parts],
        "causes": list(CAUSE_COLOURS),
        "lanes": timelines.LANES,
        "kinds": timelines.KINDS,
        "ticks": timelines.TICKS,
        "names": thin.names,
    }
