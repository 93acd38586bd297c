"""Where arrays lie, and in what order."""

from ..weaver.advice import Constant, Layout, Pointcut, Private, Shared

ASPECT = [
    # A plane for each sum, so that neighbouring threads read neighbouring numbers.
    Layout(Pointcut(arrays="sums"), order=(2, 0, 1)),
    Shared(Pointcut("Echo.*", loops="k", arrays="position | amplitude"), tile=256),
    Private(Pointcut("Echo.*", arrays="wavenumber")),
    Constant(Pointcut("Backproject.*", arrays="antenna | reference_range")),
]
