"""The model's tables, from those of a result folder. They cover the devices that have ceilings."""

from typing import TYPE_CHECKING

import pandas as pd

from sarbench.analysis.measurements import KEY
from sarbench.analysis.model.break_even import break_even
from sarbench.analysis.model.cases import VARIANT, case_table, joined
from sarbench.analysis.model.diagnosis import diagnosis, with_causes
from sarbench.analysis.model.holdout import held_out, predictions

if TYPE_CHECKING:
    from sarbench.analysis.results import Results

TYPES = {
    "measured": float,
    "predicted": float,
    "held_out": bool,
    "loglog": float,
    "bottleneck": object,
    "application_ratio": float,
    "floor_seconds": float,
    "floor_share": float,
    "remedy": object,
}


def modelled_cases(results: "Results") -> pd.DataFrame:
    measurements, ceilings = results.measurements, results.ceilings
    covered = measurements[measurements["device"].isin(ceilings["device"])]
    cases = case_table(covered, results.tracing, ceilings)
    return joined(cases, results.distortion, VARIANT, ["launch_seconds"])


def model_table(results: "Results") -> pd.DataFrame:
    """A row for each resident time."""
    cases = modelled_cases(results).query("mode == 'resident'")
    if cases.empty:
        return pd.DataFrame(columns=[*KEY, *TYPES]).astype(TYPES)
    cases = cases.assign(measured=cases["seconds"], held_out=held_out(cases, results.measurements))
    cases = cases.join([predictions(cases), diagnosis(with_causes(cases, results.attribution))])
    table = cases.sort_values("order", ignore_index=True)[[*KEY, *TYPES]]
    return table.astype({"size": int, "intensity": int})


def break_even_table(results: "Results") -> pd.DataFrame:
    hosts = {run.run_id: run.machine.devices["cpu"].name for run in results.study.runs}
    return break_even(modelled_cases(results), results.ceilings, hosts)
