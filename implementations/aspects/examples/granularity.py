from ..weaver.advice import Parallel, Pointcut

ASPECT = [
    Parallel(Pointcut("MatrixProduct.*", loops="i | j"), threads=16),
    Parallel(Pointcut(loops="body | option"), threads=128),
]
