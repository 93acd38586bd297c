"""The paper's facts on the host, and on how each framework was built and run."""

from collections.abc import Iterator

import pandas as pd

from sarbench.analysis.paper.scope import Facts, Scope
from sarbench.analysis.tables import views

OPENCL = "opencl"


def _distinct(values: Iterator[object]) -> list[object]:
    return list(dict.fromkeys(value for value in values if value is not None))


def _host(scope: Scope) -> Facts:
    """Shards may have had different hosts, so each fact is a list."""
    machines = [run.machine for run in scope.runs]
    return {
        "count": len({machine.host for machine in machines}),
        "processors": _distinct(m.devices["cpu"].name for m in machines if "cpu" in m.devices),
        "systems": _distinct(machine.system for machine in machines),
        "drivers": _distinct(machine.driver for machine in machines),
        "cuda": _distinct(machine.cuda for machine in machines),
        "virtual": _distinct(machine.virtual for machine in machines),
    }


def _frameworks(table: pd.DataFrame) -> Iterator[Facts]:
    """What each framework reported of itself, and where it left the plain algorithm."""
    for name, own in table.fillna({"versions": "", "backend": ""}).groupby("framework"):
        versions = dict.fromkeys(part for text in own["versions"] for part in text.split("; "))
        backends = [*filter(None, own["backend"].unique())]
        departures = views.counted_once(own).query("algorithm != 'plain'")
        yield {
            "name": name,
            "versions": [*filter(None, versions)],
            "backends": backends,
            "opencl": OPENCL in {*backends, *(part.partition(" ")[0] for part in versions)},
            "departures": list(departures["problem"].unique()),
        }


def builds(scope: Scope) -> Facts:
    return {
        "host": _host(scope),
        "frameworks": list(_frameworks(scope.table[scope.table["status"] == "ok"])),
        "caveats": scope.results.caveats,
        "sarbench": _distinct(run.sarbench for run in scope.runs),
        "commits": _distinct(run.commit for run in scope.runs),
    }
