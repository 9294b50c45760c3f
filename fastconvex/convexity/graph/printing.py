"""Expressions as short text. A node that the user wrote is shown as the user wrote it."""

import re
from fractions import Fraction
from typing import Any

from .algebra import as_power
from .atoms import ATOMS
from .expression import Expr
from .interval import Interval, is_finite, to_float

WIDTH = 70
_MOST_DIGITS = 10  # of a number that is shown exactly
_DATA = re.compile(r"array\(\[[-+\d.,e\[\] ]{36,}\]\)")
_LARGEST = {"lambda_sum_largest": "lambda_max", "sigma_sum_largest": "sigma_max"}


def show(expr: Expr) -> str:
    """The expression as text, cut to fit in a sentence."""
    return shorten(spelled(expr))


def spelled(expr: Expr) -> str:
    """The expression as text, which may be longer than `show` allows."""
    return expr.label or _Text().of(expr)


def shorten(text: str) -> str:
    text = _DATA.sub("array(...)", text) if len(text) > WIDTH else text
    return text if len(text) <= WIDTH else f"{text[: WIDTH - 4]} ..."


def show_rational(value: Any) -> str:
    """The exact value if that is short, and otherwise six digits."""
    decimal = repr(to_float(value)).removesuffix(".0")
    is_short = "inf" not in decimal and float(f"{float(decimal):.{_MOST_DIGITS}g}") == float(decimal)
    if is_short and Fraction(decimal) == Fraction(int(value.p), int(value.q)):
        return decimal
    return str(value) if value.height_bits() < 20 else f"{to_float(value):.6g}"


def show_range(name: str, bounds: Interval) -> str:
    below, above = ("<" if is_open else "<=" for is_open in (bounds.low_open, bounds.high_open))
    if bounds.is_bounded:
        return f"{show_rational(bounds.low)} {below} {name} {above} {show_rational(bounds.high)}"
    if is_finite(bounds.low):
        return f"{name} {below.replace('<', '>')} {show_rational(bounds.low)}"
    return f"{name} {above} {show_rational(bounds.high)}" if is_finite(bounds.high) else f"all {name}"


class _Text:
    """Writes an expression, but only a line's worth of nodes: shared nodes can expand to any length."""

    def __init__(self) -> None:
        self.nodes_left = WIDTH

    def of(self, expr: Expr) -> str:
        self.nodes_left -= 1
        if self.nodes_left < 0:
            return "..."
        match expr.op:
            case "number":
                return show_rational(expr.constant)
            case "pi":
                return "pi"
            case "sum":
                return self._sum(expr)
            case "product":
                return self._product(expr)
            case "where":
                return "where({} > 0, {}, {})".format(*map(self.of, expr.args))
        if not expr.args or (expr.label and len(expr.args) > 2 and expr.op in ATOMS):
            return expr.label or show_rational(expr.constant)
        if expr.op == "ball":
            return show_rational(expr.constant)
        if expr.op in ("exp", "power") and (power := as_power(expr)):
            return "**".join(self.of(part) if _is_tight(part) else f"({self.of(part)})" for part in power)
        if expr.rows or expr.op == "sum_largest":
            return self._of_array(expr)
        if expr.op == "polygamma":
            return f"polygamma({expr.order}, {self.of(expr.args[0])})"
        name = {"max": "maximum", "min": "minimum"}.get(expr.op, expr.op)
        return f"{name}({', '.join(map(self.of, expr.args[:WIDTH]))})"

    def _of_array(self, expr: Expr) -> str:
        split = expr.rows if expr.op == "matrix_frac" else 0
        parts = [self._array(expr.args[:split], 0)] if split else []
        parts.append(self._array(expr.args[split:], expr.rows))
        if expr.order == 1:
            return f"{_LARGEST[expr.op]}({parts[0]})"
        return f"{expr.op}({', '.join(parts + [str(expr.order)] * bool(expr.order))})"

    def _array(self, entries: tuple[Expr, ...], rows: int) -> str:
        if label := entries[0].graph.labels.get(entries):
            return label
        if not rows:
            return f"[{', '.join(map(self.of, entries[:WIDTH]))}]"
        width = len(entries) // rows
        return f"[{', '.join(self._array(entries[k * width : (k + 1) * width], 0) for k in range(rows))}]"

    def _sum(self, expr: Expr) -> str:
        parts = [(weight, self._weighted(term, abs(weight))) for term, weight in expr.pairs[:WIDTH]]
        if expr.constant != 0:
            leads = expr.constant > 0 and (expr.numbers[0] < 0 or expr.degree > 1)
            parts.insert(0 if leads else len(parts), (expr.constant, show_rational(abs(expr.constant))))
        text = "".join(f" {'+' if weight > 0 else '-'} {part}" for weight, part in parts)
        return text[3:] if parts[0][0] > 0 else f"-{text[3:]}"

    def _weighted(self, term: Expr, weight: Any) -> str:
        text = self.of(term)
        if weight == 1:
            return text
        return show_rational(weight) + (text[1:] if text.startswith("1/") else f"*{text}")

    def _product(self, expr: Expr) -> str:
        above = [self._power(base, exponent) for base, exponent in expr.pairs if exponent > 0]
        below = [self._power(base, -exponent) for base, exponent in expr.pairs if exponent < 0]
        text = "*".join(above) or "1"
        if len(below) > 1:
            return f"{text}/({'*'.join(below)})"
        return f"{text}/{below[0]}" if below else text

    def _power(self, base: Expr, exponent: Any) -> str:
        text, raised = self.of(base), show_rational(exponent)
        if raised == "0.5":
            return f"sqrt({text})"
        if (
            base.op == "sum"
            or (exponent != 1 and "**" in text and not text.endswith(")"))
            or (base.op == "number" and "/" in text)
        ):
            text = f"({text})"
        if exponent == 1:
            return text
        return f"{text}**({raised})" if "/" in raised else f"{text}**{raised}"


def _is_tight(expr: Expr) -> bool:
    """Whether the expression needs no brackets beside **."""
    return expr.op not in ("sum", "product", "number") and not as_power(expr)
