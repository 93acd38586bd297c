"""From Python's expressions to typed values."""

import ast
import builtins
import inspect
import operator
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any, ClassVar, Final, get_args, get_origin, get_type_hints

import numpy as np
import pymbolic.primitives as p
from loopy.symbolic import TypeCast

from .scopes import Builder, Scope
from .steps import Assign, Block, Branch, Parameter
from .values import (
    STORAGE,
    UnsupportedError,
    Value,
    applied,
    arithmetic,
    common,
    is_complex,
    is_truth,
    is_whole,
    kind_of,
    negative,
)

OPERATIONS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
}
COMPARISONS = {
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
}
SELF = object()


def outside(node: ast.AST) -> UnsupportedError:
    text = ast.unparse(node).partition("\n")[0]
    return UnsupportedError(f"`{text}` is outside the Python that a step may use")


def _constant(found: Any) -> Any:
    if isinstance(found, tuple):
        return tuple(map(_constant, found))
    return found if callable(found) or isinstance(found, ModuleType) else Value.of(found)


class Expressions:
    """An expression gives a value, a grid, a tuple, `SELF`, a module or a function."""

    def __init__(self, builder: Builder, owner: type | None) -> None:
        self.builder, self.owner = builder, owner
        self.scope: Scope
        self._attributes: dict[str, Value | Parameter] = {}

    def inline(self, function: Callable[..., Any], arguments: list[Any], node: ast.AST) -> Any:
        raise NotImplementedError

    def apart(self, action: Callable[[], Any]) -> tuple[Any, Block]:
        """What `action` returns, and the statements that it needs."""
        before, self.builder.statements = self.builder.statements, []
        result = action()
        block, self.builder.statements = tuple(self.builder.statements), before
        return result, block

    def value(self, node: ast.expr) -> Value:
        if not isinstance(found := self.evaluate(node), Value):
            raise UnsupportedError(f"`{ast.unparse(node)}` is not a single number")
        return found

    def whole(self, node: ast.expr) -> Any:
        if not is_whole((value := self.value(node)).kind) or is_truth(value.kind):
            raise UnsupportedError(f"`{ast.unparse(node)}` is not an integer")
        return value.to(int)[0]

    def evaluate(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=number):
                return Value.of(number)
            case ast.Name(id=name):
                return self._name(name)
            case ast.Tuple(elts=items):
                return tuple(map(self.evaluate, items))
            case ast.Attribute():
                return self._attribute(node)
            case ast.Subscript():
                return self._subscript(node)
            case ast.BinOp(left, op, right) if type(op) in OPERATIONS:
                sides = self.value(left), self.value(right)
                return arithmetic(OPERATIONS[type(op)], *sides, self.builder.named)
            case ast.UnaryOp(ast.USub(), operand):
                value = self.value(operand)
                return Value(kind_of(operator.neg, value.kind), tuple(map(negative, value.parts)))
            case ast.UnaryOp(ast.UAdd(), operand):
                return self.value(operand)
            case ast.UnaryOp(ast.Not(), operand):
                return Value(bool, (p.LogicalNot(*self.value(operand).to(bool)),))
            case ast.Compare(left, ops, others) if all(type(op) in COMPARISONS for op in ops):
                return self._compare(self.value(left), ops, others)
            case ast.BoolOp(op, [first, *rest]):
                second = ast.BoolOp(op, rest) if rest[1:] else rest[0]
                return self._join(op, self.value(first), partial(self.value, second))
            case ast.IfExp(test, body, orelse):
                choices = (self.apart(partial(self.value, side)) for side in (body, orelse))
                return self._choose(self.value(test), *choices)
            case ast.Call(keywords=[]):
                return self._call(node)
        raise outside(node)

    def _name(self, name: str) -> Any:
        function = self.scope.function
        if name in self.scope.bound:
            return self.scope.bound[name]
        if name in function.__code__.co_varnames:
            raise UnsupportedError(f"`{name}` is read before it is assigned, or outside its loop")
        for known in (
            inspect.getclosurevars(function).nonlocals,
            function.__globals__,
            vars(builtins),
        ):
            if name in known:
                return _constant(known[name])
        raise UnsupportedError(f"`{name}` is not defined")

    def _of_self(self, name: str) -> Any:
        hints = get_type_hints(self.owner, include_extras=True)
        if get_origin(hints.get(name)) in (ClassVar, Final):
            hints[name] = get_args(hints[name])[0]
        if name in hints:
            if name not in self._attributes:
                self._attributes[name] = self.builder.parameter(name, hints[name], of_self=True)
            return self._attributes[name]
        if not inspect.isfunction(method := getattr(self.owner, name, None)):
            raise UnsupportedError(f"`self.{name}` needs a type: annotate it in the class")
        is_static = isinstance(inspect.getattr_static(self.owner, name), staticmethod)
        return method if is_static else partial(method, SELF)

    def _attribute(self, node: ast.Attribute) -> Any:
        found, name = self.evaluate(node.value), node.attr
        if found is SELF:
            return self._of_self(name)
        if isinstance(found, ModuleType) and hasattr(found, name):
            return _constant(getattr(found, name))
        if isinstance(found, Parameter) and name == "shape":
            extents = (p.Variable(e) if isinstance(e, str) else e for e in found.extents)
            return tuple(Value(int, (extent,)) for extent in extents)
        if isinstance(found, Value) and name in ("real", "imag"):
            kind = kind_of(operator.attrgetter(name), found.kind)
            return Value(kind, ((*found.parts, 0)[name == "imag"],))
        if isinstance(found, Value) and name == "conjugate":
            return partial(np.conj, found)
        raise outside(node)

    def element(self, grid: Parameter, node: ast.Subscript) -> Value:
        """As something to assign to."""
        indices = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        if len(indices) != len(grid.extents):
            raise UnsupportedError(f"`{grid.label}` takes {len(grid.extents)} indices")
        index = tuple(map(self.whole, indices))
        if any(isinstance(each, int) and each < 0 for each in index):
            raise UnsupportedError("an index cannot count from the end")
        element, kind = p.Subscript(p.Variable(grid.name), index), grid.dtype.type
        if is_complex(kind):
            return Value(kind, (p.Lookup(element, "x"), p.Lookup(element, "y")))
        return Value(kind, (element,))

    def _subscript(self, node: ast.Subscript) -> Any:
        found = self.evaluate(node.value)
        if isinstance(found, Parameter):
            value = self.element(found, node)
            if is_truth(value.kind):  # stored as a byte
                return Value(value.kind, (TypeCast(np.dtype(STORAGE[bool]), *value.parts),))
            return value
        if isinstance(found, tuple) and self.whole(node.slice) in range(-len(found), len(found)):
            return found[self.whole(node.slice)]
        raise outside(node)

    def _compare(self, left: Value, ops: list[ast.cmpop], others: list[ast.expr]) -> Value:
        right = self.value(others[0])
        if is_complex(kind := common(left.kind, right.kind)):
            raise UnsupportedError("complex numbers are compared part by part")
        sign = COMPARISONS[type(ops[0])]
        result = Value(bool, (p.Comparison(*left.to(kind), sign, *right.to(kind)),))
        if not ops[1:]:
            return result
        return self._join(ast.And(), result, partial(self._compare, right, ops[1:], others[1:]))

    def _join(self, op: ast.boolop, first: Value, rest: Callable[[], Value]) -> Value:
        second, block = self.apart(rest)
        if not is_truth(first.kind) or not is_truth(second.kind):
            raise UnsupportedError("`and` and `or` join truth values: compare the numbers first")
        both = isinstance(op, ast.And)
        if not block:
            return Value(
                bool, ((p.LogicalAnd if both else p.LogicalOr)(first.parts + second.parts),)
            )
        sides = (second, block), (Value.of(not both), ())
        return self._choose(first, *(sides if both else reversed(sides)))

    def _choose(self, test: Value, *sides: tuple[Value, Block]) -> Value:
        """Only the chosen side is evaluated: the other may read outside a grid."""
        kind, (condition,) = common(*(value.kind for value, _ in sides)), test.to(bool)
        if not any(block for _, block in sides):
            pairs = zip(*(value.to(kind) for value, _ in sides), strict=True)
            return Value(kind, tuple(p.If(condition, *pair) for pair in pairs))
        result, place = self.builder.variable("chosen", kind), self.builder.place
        then, otherwise = (
            (*block, *(Assign(*pair, place) for pair in zip(result.parts, x.to(kind), strict=True)))
            for x, block in sides
        )
        self.builder.statements.append(Branch(condition, then, otherwise, place))
        return result

    def _call(self, node: ast.Call) -> Any:
        function, arguments = self.evaluate(node.func), list(map(self.evaluate, node.args))
        if isinstance(function, partial):
            arguments = [*function.args, *arguments]
            function = function.func
        if function is len and len(arguments) == 1 and isinstance(arguments[0], Parameter):
            return self._attribute(ast.Attribute(node.args[0], "shape"))[0]
        if inspect.isfunction(function):
            return self.inline(function, arguments, node)
        are_numbers = all(isinstance(each, Value) for each in arguments)
        if are_numbers and (result := applied(function, arguments, self.builder.named)):
            return result
        raise outside(node)
