"""How loopy writes expressions: as a person would, and with the order of operations kept."""

from typing import Any

import numpy as np
import pymbolic.primitives as p
from loopy.target.c.codegen.expression import CExpressionToCodeMapper, ExpressionToCExpressionMapper
from pymbolic.mapper.stringifier import PREC_PRODUCT, PREC_SUM, PREC_UNARY

from .steps import Expression


def _negated(term: Expression) -> Expression | None:
    """The term without its minus sign, if it has one."""
    match term:
        case int() if term < 0:
            return -term
        case p.Product((int(factor), *rest)) if factor < 0:
            factors = (*rest,) if factor == -1 else (-factor, *rest)
            return p.Product(factors) if factors[1:] else factors[0]
    return None


def _sum(terms: list[Expression]) -> Expression:
    return p.Sum(tuple(terms)) if terms[1:] else terms[0] if terms else 0


class ToC(ExpressionToCExpressionMapper):
    """The reader has made every conversion explicit, so no constant takes its context's type."""

    def map_constant(self, expr: Any, type_context: Any) -> Expression:
        return expr if isinstance(expr, int) else super().map_constant(expr, type_context)

    def map_group_hw_index(self, expr: Any, type_context: Any) -> Expression:
        return p.Variable(self.kernel.target.block_index[expr.axis])

    def map_local_hw_index(self, expr: Any, type_context: Any) -> Expression:
        return p.Variable(self.kernel.target.thread_index[expr.axis])

    def _helper(self, name: str, expr: Any) -> Expression:
        suffix = "_long" if self.infer_type(expr).numpy_dtype == np.int64 else ""
        return p.Variable(name + suffix)(self.rec(expr.numerator), self.rec(expr.denominator))

    def map_floor_div(self, expr: p.FloorDiv, type_context: Any) -> Expression:
        return self._helper("floor_div", expr)

    def map_remainder(self, expr: p.Remainder, type_context: Any) -> Expression:
        return self._helper("floor_mod", expr)

    def map_comparison(self, expr: p.Comparison, type_context: Any) -> Expression:
        left, sign, right = expr.left, expr.operator, expr.right
        if (sign, right) == (">=", 0) and isinstance(right, int) and isinstance(left, p.Sum):
            # isl's `-1 + -1 * i + n >= 0` is `i < n`.
            terms = [term for term in left.children if term != -1]
            sign = "<" if len(terms) == len(left.children) - 1 else "<="
            terms = terms if sign == "<" else list(left.children)
            left = _sum([minus for term in terms if (minus := _negated(term)) is not None])
            right = _sum([term for term in terms if _negated(term) is None])
        return p.Comparison(self.rec(left), sign, self.rec(right))


class ToText(CExpressionToCodeMapper):
    def map_sum(self, expr: p.Sum, enclosing_prec: int) -> str:
        first, *rest = sorted(expr.children, key=lambda term: isinstance(term, int))
        text = self.rec(first, PREC_SUM)
        for term in rest:
            sign, shown = ("+", term) if (minus := _negated(term)) is None else ("-", minus)
            text += f" {sign} {self.rec(shown, PREC_SUM + 1)}"
        return self.parenthesize_if_needed(text, enclosing_prec, PREC_SUM)

    def map_product(self, expr: p.Product, enclosing_prec: int) -> str:
        first, *rest = expr.children
        if isinstance(first, int) and first == -1:
            shown = self.rec(_negated(expr), PREC_UNARY)
            text = f"-({shown})" if shown.startswith("-") else f"-{shown}"
        else:
            others = (self.rec(factor, PREC_PRODUCT + 1) for factor in rest)
            text = " * ".join((self.rec(first, PREC_PRODUCT), *others))
        return self.parenthesize_if_needed(text, enclosing_prec, PREC_PRODUCT)

    def map_comparison(self, expr: p.Comparison, enclosing_prec: int) -> str:
        left, sign, right = expr.left, expr.operator, expr.right
        terms = right.children if isinstance(right, p.Sum) else ()
        if sign == "<=" and [term for term in terms if isinstance(term, int)] == [-1]:
            sign, right = "<", _sum([term for term in terms if not isinstance(term, int)])
        return super().map_comparison(p.Comparison(left, sign, right), enclosing_prec)

    def map_literal(self, expr: Any, enclosing_prec: int) -> str:
        single = expr.s.endswith("f")  # with the digits that it has, not a double's
        return f"{np.float32(expr.s[:-1])!s}f" if single else expr.s
