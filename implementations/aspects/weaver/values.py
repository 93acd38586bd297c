"""Typed arithmetic. An operation's type is found by trying it on samples, so it is NumPy's own.

A complex number is a pair of real expressions, because CUDA and OpenCL have no such type.
"""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymbolic.primitives as p
from loopy.symbolic import TypeCast

from .steps import Expression

# The type of a number, or of each of its parts, on the device.
STORAGE: dict[type, type] = {
    **dict.fromkeys((bool, np.bool_, int, np.int32), np.int32),
    np.int64: np.int64,
    **dict.fromkeys((np.float32, np.complex64), np.float32),
    **dict.fromkeys((float, complex, np.float64, np.complex128), np.float64),
}
IN_BOTH = (
    "sqrt exp log log2 log10 log1p expm1 sin cos tan sinh cosh tanh asin acos atan atan2 hypot fabs"
)
REAL_FUNCTIONS: dict[Any, str] = {
    **{getattr(module, name): name for module in (math, np) for name in IN_BOTH.split()},
    **{each: each.__name__ for each in (math.erf, math.erfc, math.pow, np.rint, np.floor, np.ceil)},
}


class UnsupportedError(Exception):
    """Python that is outside the subset. The reader adds the file and the line."""


@dataclass(frozen=True)
class Value:
    kind: type
    """Its type in the interpreter."""
    parts: tuple[Expression, ...]

    @classmethod
    def of(cls, number: Any) -> "Value":
        if (kind := type(number)) not in STORAGE:
            raise UnsupportedError(f"a {kind.__name__} is not a number that a step can use")
        parts = (number.real, number.imag) if is_complex(kind) else (number,)
        return cls(kind, tuple(int(x) if is_whole(kind) else float(x) for x in parts))

    @property
    def is_constant(self) -> bool:
        return all(isinstance(part, int | float) for part in self.parts)

    @property
    def number(self) -> Any:
        return self.kind(complex(*self.parts) if is_complex(self.kind) else self.parts[0])

    def to(self, kind: type) -> tuple[Expression, ...]:
        """Its parts, converted."""
        if is_complex(self.kind) and not is_complex(kind):
            raise UnsupportedError("a real number is needed here, and this one is complex")
        if is_truth(kind) and not is_truth(self.kind):
            return (p.Comparison(self.to(self.kind)[0], "!=", 0),)
        parts = (*self.parts, 0)[: 1 + is_complex(kind)]
        return tuple(_converted(part, STORAGE[self.kind], STORAGE[kind]) for part in parts)


Namer = Callable[[Value], Value]


def is_complex(kind: type) -> bool:
    return issubclass(kind, complex | np.complexfloating)


def is_truth(kind: type) -> bool:
    return kind in (bool, np.bool_)


def is_whole(kind: type) -> bool:
    return issubclass(STORAGE[kind], np.integer)


def _converted(part: Expression, old: type, new: type) -> Expression:
    if not isinstance(part, int | float | np.number):
        return part if old is new else TypeCast(np.dtype(new), part)
    if new is np.int32 and not -(2**31) < part < 2**31:
        raise UnsupportedError(f"{part} does not fit an int, which has 32 bits: use np.int64")
    return int(part) if new is np.int32 else new(part)


def kind_of(function: Callable[..., Any], *kinds: type) -> type:
    try:
        with np.errstate(all="ignore"):
            kind = type(function(*(kind(1) for kind in kinds)))
    except TypeError as error:
        raise UnsupportedError(str(error)) from error
    if kind not in STORAGE:
        raise UnsupportedError(f"the result is a {kind.__name__}, which a step cannot hold")
    return kind


def common(*kinds: type) -> type:
    return kinds[0] if len(set(kinds)) == 1 else kind_of(lambda x, *rest: sum(rest, x), *kinds)


def call(name: str, *arguments: Expression) -> Expression:
    return p.Call(p.Variable(name), arguments)


def _is_zero(part: Expression) -> bool:
    return isinstance(part, int | np.number) and part == 0


def negative(x: Expression) -> Expression:
    return -x if isinstance(x, int | float | np.number) else p.Product((-1, x))


def _plus(x: Expression, y: Expression) -> Expression:
    return x if _is_zero(y) else y if _is_zero(x) else p.Sum((x, y))


def _minus(x: Expression, y: Expression) -> Expression:
    return _plus(x, negative(y))


def _times(x: Expression, y: Expression) -> Expression:
    """Of two complex numbers' parts, where a zero marks a part that is absent."""
    return x if _is_zero(x) else y if _is_zero(y) else p.Product((x, y))


def _power(base: Value, exponent: Value, kind: type, named: Namer) -> Value:
    if exponent.is_constant and exponent.kind is int and 1 <= exponent.number <= 4:
        product = base = named(base)
        for _ in range(exponent.number - 1):
            product = arithmetic(operator.mul, product, base, named)
        return product
    if is_whole(kind) or is_complex(kind):
        raise UnsupportedError("an integer or a complex number takes only the powers 1 to 4")
    return Value(kind, (call("pow", *base.to(kind), *exponent.to(kind)),))


def arithmetic(operation: Callable[..., Any], left: Value, right: Value, named: Namer) -> Value:
    """`named` puts a value in a variable, so that using it twice does not compute it twice."""
    kind = kind_of(operation, left.kind, right.kind)
    if left.is_constant and right.is_constant:
        return Value.of(operation(left.number, right.number))
    if is_truth(kind):
        raise UnsupportedError("truth values are joined with `and` and `or`")
    if operation is operator.pow:
        return _power(left, right, kind, named)
    if operation is operator.mul and is_complex(kind):
        (a, b), (c, d) = (named(Value(kind, side.to(kind))).to(kind) for side in (left, right))
        return Value(kind, (_minus(_times(a, c), _times(b, d)), _plus(_times(a, d), _times(b, c))))
    x, y = left.to(kind), right.to(kind)
    if operation in (operator.add, operator.sub):
        return Value(kind, tuple(map(_plus if operation is operator.add else _minus, x, y)))
    if operation is operator.mul:
        return Value(kind, (p.Product(x + y),))
    if operation is operator.truediv:
        if is_complex(right.kind):
            raise UnsupportedError("a divisor must be real: multiply by the conjugate")
        return Value(kind, tuple(p.Quotient(part, y[0]) for part in x))
    if not is_whole(kind):
        raise UnsupportedError("`//` and `%` take integers")
    return Value(kind, ((p.FloorDiv if operation is operator.floordiv else p.Remainder)(*x, *y),))


def _extreme(name: str, values: list[Value]) -> Value:
    kind = common(*(value.kind for value in values))
    if len(values) < 2 or is_complex(kind):
        raise UnsupportedError(f"`{name}` takes two or more real numbers")
    result, *others = (value.to(kind)[0] for value in values)
    for other in others:
        whole = (p.Min if name == "min" else p.Max)((result, other))
        result = whole if is_whole(kind) else call(f"f{name}", result, other)
    return Value(kind, (result,))


def _magnitude(value: Value) -> Value:
    kind, parts = kind_of(abs, value.kind), value.to(value.kind)
    if is_whole(kind):
        return Value(kind, (p.Max((parts[0], negative(parts[0]))),))
    return Value(kind, (call("hypot" if is_complex(value.kind) else "fabs", *parts),))


def _complex_exp(value: Value, named: Namer) -> Value:
    kind = kind_of(np.exp, value.kind)
    real, imaginary = value.to(kind)
    both = call("cis", imaginary)  # cosine and sine, for little more than the price of one
    turn = named(Value(kind, (p.Lookup(both, "x"), p.Lookup(both, "y"))))
    if _is_zero(real):
        return turn
    return arithmetic(operator.mul, Value(STORAGE[kind], (call("exp", real),)), turn, named)


def applied(function: Any, values: list[Value], named: Namer) -> Value | None:
    """The result of a function of Python, `math` or NumPy. None if it is not one that is known."""
    if function in (min, max, np.minimum, np.maximum):
        return _extreme("min" if function in (min, np.minimum) else "max", values)
    if function in (pow, np.power) and len(values) == 2:
        return arithmetic(operator.pow, values[0], values[1], named)
    if function not in (*STORAGE, *REAL_FUNCTIONS, abs, np.abs, np.conj, math.floor, math.ceil):
        return None
    kind, first = kind_of(function, *(value.kind for value in values)), values[:1]
    if all(value.is_constant for value in values):
        return Value.of(function(*(value.number for value in values)))
    if function in STORAGE:
        if len(values) == 1:
            return Value(kind, values[0].to(kind))
        return Value(kind, tuple(part for value in values for part in value.to(STORAGE[kind])))
    if function in (abs, np.abs):
        return _magnitude(*first)
    if function is np.conj:
        real, *imaginary = values[0].parts
        return Value(values[0].kind, (real, *map(negative, imaginary)))
    if function in (math.floor, math.ceil):
        return Value(int, Value(float, (call(function.__name__, *values[0].to(float)),)).to(int))
    if function is np.exp and is_complex(kind):
        return _complex_exp(values[0], named)
    if is_whole(kind) or is_complex(kind):
        raise UnsupportedError(f"`{function.__name__}` takes real numbers")
    return Value(kind, (call(REAL_FUNCTIONS[function], *(v.to(kind)[0] for v in values)),))
