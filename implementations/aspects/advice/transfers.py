"""What stays on the device between steps, and when it comes back."""

from ..weaver.advice import Pointcut, Resident

ASPECT = [
    Resident(Pointcut(arrays="*"), back="when read"),
    Resident(Pointcut("Detect.add_up", arrays="total"), back="at once"),  # it sizes the output
]
