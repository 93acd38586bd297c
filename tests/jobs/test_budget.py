"""Which cases are launched, given the times of smaller ones."""

from types import SimpleNamespace

import pytest

from sarbench.jobs.budget import Budget
from sarbench.records.status import Failure


def require(flops, timed):
    budget = Budget(0.5, exempt="base/plain")
    for smaller, seconds in timed.items():
        budget.took("toy/v", SimpleNamespace(problem="p", flops=smaller), seconds)
    budget.require("toy/v", SimpleNamespace(problem="p", flops=flops))


@pytest.mark.parametrize(
    ("timed", "predicted"),
    [
        ({}, None),
        ({9e6: 0.4}, None),
        ({6e5: 0.087, 9e6: 0.038}, None),  # eager JAX's despeckle: all launch cost
        ({1e5: 0.0013, 3e5: 0.003}, None),  # CuPy's, with the second case on a slow core
        ({6e5: 0.004, 9e6: 0.02}, None),
        ({6e5: 0.004, 9e6: 0.04}, "0.8 s"),
    ],
)
def test_only_times_that_grow_with_the_work_refuse_a_case(timed, predicted):
    if predicted is None:
        assert require(1.8e8, timed) is None
    else:
        with pytest.raises(Failure) as refusal:
            require(1.8e8, timed)
        assert f"predicted to take {predicted}" in refusal.value.reason
