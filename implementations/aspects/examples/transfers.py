from ..weaver.advice import Pointcut, Resident

ASPECT = [Resident(Pointcut("NBody.*"), back="when read")]
