"""From a Python method to a step. The functions that it calls are inlined."""

import ast
import inspect
from collections.abc import Callable
from functools import cache, partial
from typing import Any, get_type_hints

import numpy as np
import pymbolic.primitives as p

from .expressions import OPERATIONS, SELF, Expressions, outside
from .refusal import Place, RefusedError
from .scopes import Builder, Scope, parsed, uses
from .steps import Branch, Loop, Parameter, Step, assigned, is_formula, names, root
from .values import STORAGE, UnsupportedError, Value, arithmetic, call, common

RESULT = "result of"  # no Python name has a space
Store = tuple[Any, Any, type]  # a target, its new value and its storage


def _returns(nodes: list[ast.stmt]) -> bool:
    return any(isinstance(node, ast.Return) for tree in nodes for node in ast.walk(tree))


def _leaves_early(node: ast.stmt) -> bool:
    if isinstance(node, ast.If):
        return any(map(_leaves_early, node.body + node.orelse))
    return isinstance(node, ast.Return | ast.Continue)


def _always_returns(nodes: list[ast.stmt]) -> bool:
    return any(
        isinstance(node, ast.Return)
        or (
            isinstance(node, ast.If) and _always_returns(node.body) and _always_returns(node.orelse)
        )
        for node in nodes
    )


class Reader(Expressions):
    def _block(self, nodes: list[ast.stmt]) -> None:
        for number, node in enumerate(nodes):
            self.builder.place = Place(self.scope.function.__code__.co_filename, node.lineno)
            rest = nodes[number + 1 :]
            if isinstance(node, ast.If) and _leaves_early(node):
                # What follows a `return` or a `continue` belongs to the other branch.
                return self._branch(node.test, node.body + rest, node.orelse + rest)
            self._statement(node, rest)
            if _leaves_early(node):
                break
        return None

    def _statement(self, node: ast.stmt, rest: list[ast.stmt]) -> None:
        match node:
            case ast.Pass() | ast.Continue() | ast.Expr(ast.Constant()):
                pass
            case ast.Expr(ast.Call() as value):
                self.evaluate(value)
            case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                self._store(self._bind(target, self.evaluate(value), rest))
            case ast.Assign(targets, ast.Constant() | ast.Call(args=[ast.Constant()]) as value):
                self._store([s for t in targets for s in self._bind(t, self.evaluate(value), rest)])
            case ast.AugAssign(target, op, value) if type(op) in OPERATIONS:
                sides = self.value(target), self.value(value)
                result = arithmetic(OPERATIONS[type(op)], *sides, self.builder.named)
                self._store(self._bind(target, result, rest))
            case ast.If(test, body, orelse):
                self._branch(test, body, orelse)
            case ast.For(ast.Name(label), ast.Call(ast.Name("range"), [_] | [_, _] as ends), _, []):
                if self._name("range") is not range:
                    raise UnsupportedError("`range` is not Python's own here")
                self._loop(label, ends, node.body)
            case ast.Return(ast.expr() as value) if self.scope.path:
                self._store(self._result(self.evaluate(value)))
            case _:
                raise outside(node)

    def _branch(self, test: ast.expr, *sides: list[ast.stmt]) -> None:
        place, (condition,) = self.builder.place, self.value(test).to(bool)
        then, otherwise = (self.apart(partial(self._block, side))[1] for side in sides)
        self.builder.statements.append(Branch(condition, then, otherwise, place))

    def _loop(self, label: str, ends: list[ast.expr], nodes: list[ast.stmt]) -> None:
        if _returns(nodes):
            raise UnsupportedError("a loop cannot be left by `return`")
        if label in self.scope.bound or uses(nodes, label, ast.Store):
            raise UnsupportedError(f"`{label}` is a loop's variable, and is assigned elsewhere too")
        place, name = self.builder.place, self.builder.fresh(label)
        start, stop = [0, *map(self.whole, ends)][-2:]
        self.builder.fixed.add(name)
        self.scope.bound[label] = Value(int, (p.Variable(name),))
        _, body = self.apart(partial(self._block, nodes))
        del self.scope.bound[label]
        if body:
            self.builder.statements.append(Loop(name, label, start, stop, body, place))

    def _is_settled(self, label: str, rest: list[ast.stmt]) -> bool:
        """Whether this is its one assignment, and comes before every use."""
        function = parsed(self.scope.function)
        stores = uses([function], label, ast.Store) + any(
            a.arg == label for a in function.args.args
        )
        return stores == 1 and uses(rest, label, ast.Load) == uses([function], label, ast.Load)

    def _bind(self, target: ast.expr, found: Any, rest: list[ast.stmt]) -> list[Store]:
        match target:
            case ast.Tuple(items) if isinstance(found, tuple) and len(found) == len(items):
                pairs = zip(items, found, strict=True)
                return [store for pair in pairs for store in self._bind(*pair, rest)]
            case ast.Subscript() if isinstance(found, Value):
                if isinstance(grid := self.evaluate(target.value), Parameter):
                    return self._stores(self.element(grid, target), found)
            case ast.Name(label) if self._is_settled(label, rest):
                return self._settle(label, found)
            case ast.Name(label) if isinstance(found, Value):
                return self._assign(label, found)
        raise UnsupportedError(f"a step cannot make this assignment to `{ast.unparse(target)}`")

    def _settle(self, label: str, found: Any) -> list[Store]:
        builder, step = self.builder, self.builder.step
        if isinstance(found, tuple):
            raise UnsupportedError(f"`{label}` cannot hold a tuple: unpack it")
        if not isinstance(found, Value) or all(
            isinstance(part, int | float)
            or (isinstance(part, p.Variable) and part.name in builder.fixed)
            for part in found.parts
        ):
            self.scope.bound[label] = found
            return []
        stores = self._assign(label, found)
        variable, value, storage = stores[0]
        formula = step.expanded(value)
        if storage is np.int32 and is_formula(formula) and names(formula) <= builder.fixed:
            step.definitions[variable.name] = formula
        return stores

    def _assign(self, label: str, value: Value, key: str = "") -> list[Store]:
        """A variable has one type, which holds all that is ever assigned to it."""
        kinds, bound, key = self.builder.kinds, self.scope.bound, key or label
        kind = common(kinds.get((self.scope.path, key), value.kind), value.kind)
        kinds[self.scope.path, key] = kind
        is_single = STORAGE[kind] is np.float32
        if is_single and value.kind in (int, float, complex) and not value.is_constant:
            raise UnsupportedError(
                f"`{label}` is {kind.__name__} elsewhere, which would round this "
                f"{value.kind.__name__}: convert it with np.{kind.__name__}, or use another name"
            )
        if key not in bound or bound[key].kind is not kind:
            bound[key] = self.builder.variable(label, kind)
        return self._stores(bound[key], value)

    def _stores(self, target: Value, value: Value) -> list[Store]:
        if isinstance(part := target.parts[0], p.Lookup):  # a complex element is stored whole
            return [(part.aggregate, call("pair", *value.to(target.kind)), target.kind)]
        pairs = zip(target.parts, value.to(target.kind), strict=True)
        return [(*pair, STORAGE[target.kind]) for pair in pairs]

    def _store(self, stores: list[Store]) -> None:
        """All values are taken before any is stored."""
        values, changed = [], set[str]()
        for target, value, storage in stores:
            values.append(self.builder.copied(value, storage) if names(value) & changed else value)
            changed.add(root(target))
        for (target, _, _), value in zip(stores, values, strict=True):
            self.builder.emit(target, value)

    def _result(self, found: Any) -> list[Store]:
        values, label = (
            found if isinstance(found, tuple) else (found,),
            self.scope.function.__name__,
        )
        if not all(isinstance(value, Value) for value in values):
            raise UnsupportedError("a function in a step returns numbers")
        keys = [f"{RESULT} {number}" for number in range(len(values))]
        stores = [s for k, v in zip(keys, values, strict=True) for s in self._assign(label, v, k)]
        results = tuple(self.scope.bound[key] for key in keys)
        self.scope.bound[RESULT] = results if isinstance(found, tuple) else results[0]
        return stores

    def enter(self, scope: Scope, arguments: list[Any]) -> None:
        self.scope, node = scope, parsed(scope.function)
        labels = list(inspect.signature(scope.function).parameters)
        if hasattr(scope.function, "__wrapped__") or not len(arguments) == len(labels) == len(
            node.args.args
        ):
            raise UnsupportedError(
                f"`{node.name}` must be undecorated, and get each argument by position"
            )
        for label, argument in zip(labels, arguments, strict=True):
            self._store(self._bind(ast.Name(label), argument, node.body))
        self._block(node.body)

    def inline(self, function: Callable[..., Any], arguments: list[Any], node: ast.AST) -> Any:
        caller, place, body = self.scope, self.builder.place, parsed(function).body
        if any(function is earlier for earlier, _ in caller.path):
            raise UnsupportedError(f"`{function.__name__}` calls itself")
        scope = Scope(function, (*caller.path, (function, node)))
        _, block = self.apart(partial(self.enter, scope, arguments))
        self.scope, self.builder.place = caller, place
        if _returns(body) and (
            assigned(block) & set(self.builder.step.grids) or not _always_returns(body)
        ):
            raise UnsupportedError(
                f"`{function.__name__}` returns a value, so it must always do so, "
                "and change no grid"
            )
        self.builder.statements += block
        return scope.bound.get(RESULT)


def _read(function: Callable[..., Any], owner: type | None, builder: Builder) -> None:
    hints = get_type_hints(function, include_extras=True)
    labels = list(inspect.signature(function).parameters)[bool(owner) :]
    arguments = [builder.parameter(label, hints.get(label)) for label in labels]
    Reader(builder, owner).enter(Scope(function), [SELF, *arguments] if owner else arguments)
    builder.step.body = tuple(builder.statements)


@cache
def read_step(function: Callable[..., Any], owner: type | None = None) -> Step:
    """`owner` is the class, if the function is a method."""
    title = f"{owner.__name__}.{function.__name__}" if owner else function.__name__
    place = Place(function.__code__.co_filename, function.__code__.co_firstlineno)
    kinds: dict[Any, type] = {}
    while True:  # until no variable's type widens
        builder, known = Builder(title, place, kinds), dict(kinds)
        try:
            _read(function, owner, builder)
        except (UnsupportedError, ArithmeticError, ValueError, OSError) as error:
            raise RefusedError(builder.place, str(error)) from None
        if kinds == known:
            return builder.step
