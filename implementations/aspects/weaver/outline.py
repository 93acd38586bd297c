"""A program's grids and steps, with what dependence analysis found, as plain data."""

import ast
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .accesses import accesses
from .dependence import analyse
from .language import Program
from .schedule import worth_spreading
from .scopes import parsed
from .steps import Step, walk
from .weaving import steps_of

ON_HOST = "the host runs it, and starts the steps of each turn in order"
TOO_SHORT = "its turns are independent, but other loops give the threads enough work"


def _loop(name: str, line: int, depth: int, verdict: str, reason: str = "") -> dict[str, Any]:
    return {"name": name, "line": line, "depth": depth, "verdict": verdict, "reason": reason}


def _loops(step: Step, depth: int) -> Iterator[dict[str, Any]]:
    analysis = analyse(step)
    for loop in step.loops:
        around = sum(any(each is loop for each in walk(other.body)) for other in step.loops)
        if loop not in worth_spreading(analysis):
            verdict = "sequential", analysis.obstacles.get(loop.name, TOO_SHORT)
        elif analysis.reductions:
            verdict = "reduction", f"its turns share only `{'`, `'.join(analysis.reductions)}`"
        else:
            verdict = "parallel", ""
        yield _loop(loop.label, loop.place.line, depth + around, *verdict)


def _calls(node: ast.AST, loops: tuple[ast.AST, ...] = ()) -> Iterator[tuple[ast.Call, tuple]]:
    """The calls of methods on `self`, each with the loops around it."""
    for child in ast.iter_child_nodes(node):
        yield from _calls(child, (*loops, node) if isinstance(node, ast.For | ast.While) else loops)
    match node:
        case ast.Call(ast.Attribute(ast.Name("self"))):
            yield node, loops


def _stages(
    program: type[Program], method: str, around: tuple, grids: dict[str, str]
) -> Iterator[dict[str, Any]]:
    steps = steps_of(program)
    for call, own in _calls(parsed(getattr(program, method))):
        name, given, loops = (
            ast.unparse(call.func).removeprefix("self."),
            list(map(ast.unparse, call.args)),
            around + own,
        )
        outer = [
            _loop(
                ast.unparse(x.target if isinstance(x, ast.For) else x.test),
                x.lineno,
                n,
                "sequential",
                ON_HOST,
            )
            for n, x in enumerate(loops)
        ]
        if name in steps:
            step = steps[name]
            passed = dict(
                zip((x.name for x in step.parameters if not x.of_self), given, strict=False)
            )
            labels = {key: passed.get(key, grid.label) for key, grid in step.grids.items()}
            for key, grid in step.grids.items():
                grids.setdefault(labels[key], f"{grid.dtype} [{', '.join(map(str, grid.extents))}]")
            used = list(accesses(step.body))
            reads, writes = (
                list(dict.fromkeys(labels[x.grid] for x in used if x.is_write == writing))
                for writing in (False, True)
            )
            yield {
                "name": name,
                "reads": reads,
                "writes": writes,
                "loops": [*outer, *_loops(step, len(outer))],
            }
        elif name == "inverse_fft":
            yield {"name": name, "reads": given, "writes": given, "loops": outer}
        elif not hasattr(Program, name) and name != method:
            yield from _stages(program, name, loops, grids)


def outline(program: type[Program]) -> dict[str, Any]:
    """The steps are in the order in which `run` calls them, and the grids have its names."""
    grids: dict[str, str] = {}
    steps = list(_stages(program, "run", (), grids))
    file = Path(next(iter(steps_of(program).values())).place.file).name
    return {"name": program.__name__, "file": file, "grids": grids, "steps": steps}
