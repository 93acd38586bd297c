"""The names in a step: its parameters, its variables, and what they are called in C."""

import ast
import inspect
import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, Any, get_args, get_origin

import numpy as np
import pymbolic.primitives as p
from pytools import UniqueNameGenerator

from .refusal import Place
from .steps import Assign, Parameter, Statement, Step
from .values import REAL_FUNCTIONS, STORAGE, UnsupportedError, Value, is_complex

# Words of C, C++, CUDA, OpenCL, isl and the generated code that are free to use in Python.
RESERVED = """
    asm auto bool case catch char const constexpr default delete do double enum explicit export
    extern false float friend goto inline int long mutable namespace new operator private protected
    public register restrict short signed sizeof static struct switch template this throw true
    typedef typeid typename union unsigned using virtual void volatile xor bitand bitor compl
    constant generic global half kernel local pipe uchar uint ulong ushort uniform read_only
    write_only read_write vec_step barrier float2 double2 get_group_id get_local_id linux unix
    exists implies infty infinity nan mod rat ceild floord min max fmin fmax floor_div
    floor_mod cis sincos pair
"""


@cache
def parsed(function: Callable[..., Any]) -> ast.FunctionDef:
    """Its syntax tree, with the line numbers of its file."""
    lines, first = inspect.getsourcelines(function)
    node = ast.increment_lineno(ast.parse(textwrap.dedent("".join(lines))), first - 1).body[0]
    if not isinstance(node, ast.FunctionDef):
        raise UnsupportedError("only a function made by `def` can be woven")
    return node


def uses(nodes: list[Any], name: str, context: type) -> int:
    return sum(
        isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, context)
        for tree in nodes
        for node in ast.walk(tree)
    )


def _element_type(hint: Any) -> Any:
    """`NDArray[x]` stands for `ndarray[shape, dtype[x]]` at once, or from NumPy 2.5 on, lazily."""
    arguments = get_args(hint)
    return _element_type(arguments[-1]) if arguments else hint


@dataclass
class Scope:
    """One call of a function. Calls are inlined, so `path` tells them apart."""

    function: Callable[..., Any]
    path: tuple[Any, ...] = ()
    bound: dict[str, Any] = field(default_factory=dict)


class Builder:
    """Collects a step's names and statements. `kinds` has each variable's type, as far as known."""

    def __init__(self, title: str, place: Place, kinds: dict[Any, type]) -> None:
        self._unique = UniqueNameGenerator({*RESERVED.split(), *REAL_FUNCTIONS.values()})
        self._extents: dict[str, str] = {}
        self.step = Step(title, self.fresh(title), place)
        self.kinds, self.place = kinds, place
        self.statements: list[Statement] = []
        self.fixed: set[str] = set()  # parameters and loop variables, which nothing assigns

    def fresh(self, label: str) -> str:
        return self._unique(re.sub(r"^(?![a-z])", "v", re.sub("[^a-z0-9]", "_", label.lower())))

    def variable(self, label: str, kind: type) -> Value:
        labels = [f"{label}_re", f"{label}_im"] if is_complex(kind) else [label]
        names = [self.fresh(each) for each in labels]
        self.step.variables |= dict.fromkeys(names, np.dtype(STORAGE[kind]))
        return Value(kind, tuple(map(p.Variable, names)))

    def emit(self, target: Any, value: Any) -> None:
        self.statements.append(Assign(target, value, self.place))

    def copied(self, part: Any, storage: type, label: str = "value") -> Any:
        variable = p.Variable(self.fresh(label))
        self.step.variables[variable.name] = np.dtype(storage)
        self.emit(variable, part)
        return variable

    def named(self, value: Value) -> Value:
        match value.parts:
            case p.Lookup(p.Call() as pair), _:
                whole = self.copied(pair, np.result_type(value.kind).type, "phasor")
                return Value(value.kind, (p.Lookup(whole, "x"), p.Lookup(whole, "y")))
        simple = int | float | np.number | p.Variable | p.Lookup
        storage = STORAGE[value.kind]
        parts = (x if isinstance(x, simple) else self.copied(x, storage) for x in value.parts)
        return Value(value.kind, tuple(parts))

    def _extent(self, extent: str | int) -> str | int:
        if isinstance(extent, str) and extent not in self._extents:
            self._extents[extent] = self.fresh(extent)
            self.fixed.add(self._extents[extent])
        return self._extents[extent] if isinstance(extent, str) else extent

    def parameter(self, label: str, hint: Any, of_self: bool = False) -> Value | Parameter:
        if hint in STORAGE and not is_complex(hint):
            name = self.fresh(label)
            self.fixed.add(name)
            self.step.parameters.append(
                Parameter(name, label, np.dtype(STORAGE[hint]), (), of_self)
            )
            return Value(hint, (p.Variable(name),))
        array, *extents = get_args(hint) if get_origin(hint) is Annotated else (None,)
        element = _element_type(array)
        if element not in STORAGE or not all(isinstance(each, str | int) for each in extents):
            raise UnsupportedError(
                f"`{label}` needs the type of a real number, or of a grid, such as "
                'Annotated[NDArray[np.float32], "rows", "columns"]'
            )
        shape = tuple(map(self._extent, extents))
        grid = Parameter(self.fresh(label), label, np.dtype(element), shape, of_self)
        self.step.parameters.append(grid)
        return grid
