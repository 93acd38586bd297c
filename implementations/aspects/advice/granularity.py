"""Which loops become blocks and threads, and how much each thread does."""

from ..weaver.advice import Parallel, Pointcut

SUMS = "Despeckle.find_mean | Despeckle.find_level"

ASPECT = [
    Parallel(Pointcut(loops="column | run"), threads=64),
    Parallel(Pointcut(loops="row"), threads=4, work=4),
    Parallel(Pointcut(SUMS, loops="row"), threads=4, work=32),
    Parallel(Pointcut(loops="sample"), threads=256),
    Parallel(Pointcut(loops="line | detection"), threads=64),
]
