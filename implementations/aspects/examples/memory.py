from ..weaver.advice import Layout, Pointcut, Private, Shared

ASPECT = [
    Shared(Pointcut("MatrixProduct.*", loops="k", arrays="a | b"), tile=16),
    Private(Pointcut("MatrixProduct.*", arrays="c")),
    Shared(Pointcut("NBody.kick", loops="other", arrays="position | mass"), tile=128),
    Private(Pointcut("NBody.kick", arrays="position")),
    Layout(Pointcut("NBody.*", arrays="position | velocity"), order=(1, 0)),
]
