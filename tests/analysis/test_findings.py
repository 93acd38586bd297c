"""The sentences that open the report's sections."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from sarbench.analysis.paper.causes import main_causes
from sarbench.analysis.report import findings
from sarbench.analysis.tables.variants import FRAMEWORK, TUNED


@pytest.mark.parametrize(
    ("sizes", "start", "near", "ahead"),
    [
        ([64], "1 of 1 pair", "comes", "overtakes"),
        ([64, None], "1 of 2 pairs", "comes", "overtakes"),
        ([64, 64], "2 of 2 pairs", "come", "overtake"),
    ],
)
def test_the_verbs_of_break_even_agree_with_the_count(sizes, start, near, ahead):
    rows = pd.DataFrame({"label": "a/x", "near_baseline_size": sizes, "ahead_of_cpu_size": sizes})
    first, second = findings.break_even(
        SimpleNamespace(break_even=rows, baseline="cuda/plain", prototypes=[])
    )
    assert first.startswith(f"{start} of variant and problem {near} within 10%")
    assert second.startswith(f"{start} of variant and problem {ahead} the CPU")


@pytest.mark.parametrize(
    ("controlled", "sentence"),
    [
        ([True, False], "1 of 2 resident edges is controlled."),
        ([True, True], "2 of 2 resident edges are controlled."),
    ],
)
def test_the_verb_of_controlled_edges_agrees_with_the_count(controlled, sentence):
    rows = pd.DataFrame({"label": "a/x", "mode": "resident", "controlled": controlled})
    assert (
        next(findings.abstractions(SimpleNamespace(abstractions=rows, prototypes=[]))) == sentence
    )


def test_the_report_and_the_paper_name_the_same_largest_cause():
    rows = [
        ("Small arrays", "a/x", FRAMEWORK, "host", 1),
        ("Large arrays", "a/x", FRAMEWORK, "host", 0.6),
        ("Large arrays", "a/x", FRAMEWORK, "extra_kernels", 0.7),
        ("Large arrays", "b/x", FRAMEWORK, "extra_kernels", -0.5),
        ("Large arrays", "cuda/tuned", TUNED, "host", -0.6),
        ("Heavy arithmetic", "a/x", FRAMEWORK, "extra_kernels", 1),
    ]
    factors = pd.DataFrame(rows, columns=["work", "label", "role", "cause", "log"])
    assert list(findings.causes(SimpleNamespace(factors=factors))) == [
        "The largest part of what the frameworks add is work on the host on small arrays (100%) "
        "and on large arrays (75%); it is extra kernels on heavy arithmetic (100%)."
    ]
    large = factors[(factors["work"] == "Large arrays") & (factors["role"] == FRAMEWORK)]
    found = main_causes(large.assign(factor=np.exp(large["log"])))
    assert found["largest"][0]["name"] == "work on the host"
