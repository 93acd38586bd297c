"""From statements to loopy's instructions, domains and temporaries."""

from typing import Any

import loopy as lp
import numpy as np
import pymbolic.primitives as p
from loopy.kernel.creation import parse_domains
from pytools import UniqueNameGenerator

from .steps import Assign, Block, Branch, Expression, Loop, Step
from .targets import PAIRS

QUIET = ["write_race(*)"]
# The weaver has made these checks, with more knowledge than loopy has here.
OPTIONS = {
    "enforce_variable_access_ordered": "no_check",
    "enforce_array_accesses_within_bounds": "no_check",
    "check_dep_resolution": False,
    "disable_global_barriers": True,
}


class Instructions:
    """They keep Python's order, because each depends on the one before it."""

    def __init__(self, step: Step, fresh: UniqueNameGenerator, integers: set[str]) -> None:
        self.fresh, self._integers = fresh, integers
        self.items: list[Any] = []
        self.domains: list[str] = []
        self.nestings: list[tuple[str, ...]] = []
        self.temporaries: dict[str, Any] = {}
        self.declared: set[str] = set()
        """The loops whose domain the caller gives."""
        for name, dtype in step.variables.items():
            self.declare(name, dtype)

    def declare(self, name: str, dtype: Any, shared: int = 0) -> p.Variable:
        space = lp.AddressSpace.LOCAL if shared else lp.AddressSpace.PRIVATE
        stored, shape = PAIRS.get(dtype, dtype), (shared,) if shared else ()
        self.temporaries[name] = lp.TemporaryVariable(name, stored, shape, address_space=space)
        return p.Variable(name)

    def _assign(self, target: Any, value: Any, loops: tuple[str, ...], tests: tuple) -> None:
        self.items.append(
            lp.Assignment(
                target,
                value,
                id=f"statement_{len(self.items)}",
                depends_on=frozenset(each.id for each in self.items[-1:]),
                depends_on_is_final=True,
                within_inames=frozenset(loops),
                within_inames_is_final=True,
                predicates=frozenset(tests),
            )
        )

    def _end(self, label: str, end: Expression, loops: tuple[str, ...], tests: tuple) -> str:
        """A bound as isl can read it: a number, an argument, or a variable that holds it."""
        if isinstance(end, int) or (isinstance(end, p.Variable) and end.name in self._integers):
            return str(end)
        variable = self.declare(self.fresh(label), np.dtype(np.int32))
        self._assign(variable, end, loops, tests)
        return variable.name

    def _loop(self, loop: Loop, loops: tuple[str, ...], tests: tuple) -> None:
        if isinstance(loop.start, int) and isinstance(loop.stop, int) and loop.start >= loop.stop:
            return
        if loop.name not in self.declared:
            start = self._end(f"{loop.name}_start", loop.start, loops, tests)
            stop = self._end(f"{loop.name}_stop", loop.stop, loops, tests)
            self.domains.append(f"{{[{loop.name}]: {start} <= {loop.name} < {stop}}}")
        self.nestings.append((*loops, loop.name))
        self.add(loop.body, (*loops, loop.name), tests)

    def add(self, block: Block, loops: tuple[str, ...] = (), tests: tuple = ()) -> None:
        for statement in block:
            match statement:
                case Assign(target, value):
                    self._assign(target, value, loops, tests)
                case Branch(condition, then, otherwise):
                    test = self.declare(self.fresh("test"), np.dtype(np.bool_))
                    self._assign(test, condition, loops, tests)
                    self.add(then, loops, (*tests, test))
                    self.add(otherwise, loops, (*tests, p.LogicalNot(test)))
                case Loop():
                    self._loop(statement, loops, tests)

    def kernel(self, name: str, arguments: list[Any], target: Any) -> Any:
        """An instruction may name a loop that a later transformation makes."""
        unit = lp.make_kernel(
            "{:}",
            [],
            arguments + list(self.temporaries.values()),
            name=name,
            target=target,
            lang_version=(2018, 2),
            silenced_warnings=QUIET,
            options=lp.Options(**OPTIONS),
        )
        domains = parse_domains(self.domains) or unit[name].domains
        return unit.with_kernel(unit[name].copy(domains=domains, instructions=self.items))
