"""No sentence names a largest cause while a larger part of the overhead is not traced."""

from types import SimpleNamespace

import pandas as pd
import pytest

from sarbench.analysis.advice import ranking
from sarbench.analysis.compare import moved_causes
from sarbench.analysis.report import findings
from sarbench.analysis.tables.factors import cause_factors
from sarbench.analysis.tables.variants import FRAMEWORK

CASE = {"run_id": "r", "device": "d", "framework": "toy", "variant": "one", "label": "toy/one"}
CASE |= {"problem": "p", "case_id": "c", "mode": "end_to_end", "size": 1, "intensity": 1}
TIMES = {"baseline_seconds": 10.0, "seconds": 12.0, "ratio": 1.2, "disturbed": False}
MEASURED = pd.DataFrame([CASE | TIMES])


@pytest.fixture(params=[(30, False), (-5, False), (1, True), (-1, True)], ids=str)
def split(request):
    """Transfers of 2 s beside an untraced part, and whether they may be called the largest."""
    untraced, named = request.param
    parts = {"transfer": 2.0, "not_traced": untraced, "unexplained": 0}
    return pd.DataFrame([CASE | {"cause": c, "seconds": s} for c, s in parts.items()]), named


def test_the_report(split):
    attribution, named = split
    factors = cause_factors(MEASURED.assign(work="Host to host"), attribution)
    (sentence,) = findings.causes(SimpleNamespace(factors=factors.assign(role=FRAMEWORK)))
    assert ("transfers from host to host (67%)" if named else "is not traced") in sentence
    assert ("transfers" in sentence) == named


@pytest.mark.parametrize("remainder", ["not_traced", "unexplained"])
def test_advise(split, remainder):
    attribution, named = split
    asked = SimpleNamespace(size=1, intensity=1)
    found = ranking._overhead(MEASURED, attribution.replace("not_traced", remainder), asked)
    assert found == "transfers" * named


def test_compare(split):
    attribution, named = split
    moves = attribution.assign(case=0, share=attribution["seconds"])
    leading = moved_causes._leading(moves, "case", pd.Series(["slower"]))
    assert list(leading["cause"]) == ["transfer" if named else "not_traced"]
