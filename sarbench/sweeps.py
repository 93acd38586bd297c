"""Which cases a preset holds, and which of them each variant runs in each mode."""

import hashlib
import math
from dataclasses import dataclass
from functools import cache
from typing import Any

from sarbench.cases import Case
from sarbench.config import Preset, Sweep
from sarbench.contract import DeviceKind
from sarbench.errors import UserError, choose
from sarbench.files import digest, source_digest
from sarbench.frameworks import Variant
from sarbench.machine import Machine
from sarbench.models import Mode
from sarbench.paths import PACKAGE
from sarbench.records import StudyCase
from sarbench.team import Team
from sarbench.workload import Problem, Trial
from sarbench.workloads import PROBLEMS

DATASET_SOURCES = ("workloads", "workload.py", "dataset.py", "expectation.py")
GENERATOR_ROOTS = [(PACKAGE / name).resolve() for name in DATASET_SOURCES]
# Of a case's arrays: the baseline and each variant hold it at once, with their temporaries.
COPIES = 8


def largest_footprint(machine: Machine, kind: DeviceKind, memory_gib: float | None) -> float:
    """The bytes of the largest case that fits. Every case passes through the host's memory too."""
    memory = min(machine.devices[each].memory_bytes for each in (kind, "cpu"))
    return (memory_gib * 2**30 if memory_gib else memory) / COPIES


@cache
def _generator_digest() -> str:
    return source_digest(*GENERATOR_ROOTS)


def _in_study(case: Case, device: DeviceKind, content: object = None, **place: Any) -> StudyCase:
    return StudyCase(
        **case.model_dump(),
        **place,
        knob=PROBLEMS[case.problem].knob,
        digest=digest(_generator_digest(), device, case.key, content),
    )


def _real(problem: Problem, trial: Trial, device: DeviceKind) -> StudyCase:
    content = [hashlib.sha256(array.tobytes()).hexdigest() for array in trial.inputs]
    return _in_study(Case.of(problem, trial.name, trial), device, [content, trial.parameters])


def _simulated(
    problem: Problem, side: int, intensity: int, sweep: Sweep, device: DeviceKind
) -> StudyCase:
    member = {"size": intensity == problem.intensity, "intensity": side == sweep.anchor}
    return _in_study(
        Case.laid_out(problem, "simulated", *problem.layout(side, intensity)),
        device,
        side=side,
        sweeps=[name for name, belongs in member.items() if belongs],
    )


def _anchored(problem: Problem, sweep: Sweep, device: DeviceKind, room: float) -> Sweep:
    """The sweep, with its anchor moved down to a side that fits if it does not."""
    smaller = sorted((side for side in sweep.sides if side < sweep.anchor), reverse=True)
    for side in sweep.anchor, *smaller:
        if _simulated(problem, side, problem.intensity, sweep, device).footprint <= room:
            return sweep.model_copy(update={"anchor": side})
    raise UserError(
        f"no case of {problem.name} fits in the memory of {device}: "
        "give the preset smaller `sides`, or raise `memory_gib`"
    )


def _divided(case: StudyCase, team: Team) -> StudyCase:
    """The same data, so the same digest."""
    changes = {"case_id": case.case_id + team.suffix, "team": team, "sweeps": ("ranks",)}
    return case.model_copy(update=changes)


@dataclass(frozen=True)
class Cases:
    """One device's cases, by key."""

    all: dict[str, StudyCase]
    anchors: list[str]
    """One case of each problem: the anchor side, at the default intensity."""
    common: list[str]
    """The anchors, the extra cases and the real ones, which every variant runs."""
    too_large: list[StudyCase]
    """Those that were left out."""
    divided: dict[str, StudyCase]
    """Each problem's anchor and largest side on each team of ranks. They are not in `all`."""

    @classmethod
    def on(
        cls,
        device: DeviceKind,
        sweep: Sweep,
        problems: list[str],
        real: list[tuple[str, Trial]],
        room: float = math.inf,
    ) -> "Cases":
        """`room` is the largest footprint that a case may have."""
        intensities = {choose("problem", key, PROBLEMS): v for key, v in sweep.intensities.items()}
        extras = [(choose("problem", extra.problem, PROBLEMS), extra) for extra in sweep.extra]
        anchors, common, swept = [], [], []
        for name in problems:
            problem = PROBLEMS[name]
            own = _anchored(problem, sweep, device, room)
            anchor = _simulated(problem, own.anchor, problem.intensity, own, device)
            anchors.append(anchor)
            common += [
                anchor,
                *(
                    _simulated(problem, e.side, e.intensity, own, device)
                    for n, e in extras
                    if n == name
                ),
                *(_real(problem, trial, device) for n, trial in real if n == name),
            ]
            points = [(side, problem.intensity) for side in sweep.sides]
            points += [(own.anchor, intensity) for intensity in intensities.get(name, ())]
            swept += [_simulated(problem, *point, own, device) for point in points]
        ordered = sorted(swept + common, key=lambda c: (problems.index(c.problem), c.flops))
        distinct = {case.key: case for case in ordered}
        fitting = {key: case for key, case in distinct.items() if case.footprint <= room}
        largest = {case.problem: case for case in fitting.values() if "size" in case.sweeps}
        ends = [case for case in fitting.values() if case in (*anchors, *largest.values())]
        divided = [_divided(case, team) for team in sweep.teams for case in ends]
        return cls(
            divided={case.key: case for case in divided},
            all=fitting,
            anchors=[case.key for case in anchors],
            common=[case.key for case in common if case.footprint <= room],
            too_large=[case for case in distinct.values() if case.footprint > room],
        )

    def of(self, variant: Variant, preset: Preset, modes: list[Mode]) -> dict[Mode, list[str]]:
        leading = variant.is_headline or variant.is_baseline or preset.everything
        own = variant.manifest.modes
        cold_problems = [choose("problem", name, PROBLEMS) for name in preset.cold_problems]
        cold = [key for key in self.anchors if self.all[key].problem in cold_problems]
        end_to_end = self.anchors if leading or "resident" not in own else []
        sized = [key for key, case in self.all.items() if "size" in case.sweeps]
        resident = self.common + sized * variant.manifest.swept
        chosen: dict[Mode, list[str]] = {
            "resident": list(self.all) if leading else resident,
            "end_to_end": list(self.all) if preset.everything else end_to_end,
            "cold": cold if leading else [],
        }
        for key, case in self.divided.items() if variant.framework.manifest.distributed else ():
            for mode in "resident", "end_to_end":
                if case.undivided_key in chosen[mode] and not variant.declines(case.steps):
                    chosen[mode] = [*chosen[mode], key]
        return {
            mode: [key for key in self.all | self.divided if key in keys]
            for mode, keys in chosen.items()
            if keys and mode in own and mode in modes
        }
