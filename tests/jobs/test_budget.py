"""Which cases are launched, given the times of smaller ones."""

from types import SimpleNamespace

import pytest

from sarbench.jobs.budget import Budget
from sarbench.records.status import Failure


def case(size, intensity=1):
    return SimpleNamespace(problem="p", size=size, intensity=intensity, flops=size * intensity)


def require(flops, timed):
    budget = Budget(0.5, exempt="base/plain")
    for smaller, seconds in timed.items():
        budget.took("toy/v", case(smaller), seconds)
    budget.require("toy/v", case(flops))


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


def test_more_iterations_of_a_tiny_image_predict_more_iterations_but_no_larger_image():
    budget = Budget(0.5, exempt="base/plain")
    budget.took("toy/v", case(256**2, 2), 0.0028)  # CuPy's despeckle
    budget.took("toy/v", case(84 * 338, 8), 0.0113)
    budget.require("toy/v", case(6144**2, 2))  # which takes 0.02 s
    with pytest.raises(Failure, match=r"predicted to take 1\.4 s"):
        budget.require("toy/v", case(256**2, 1000))
