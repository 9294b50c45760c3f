"""Expressions as short text, in the user's own words where there are some."""

from fractions import Fraction
from typing import Any

from .expression import Expr
from .interval import Interval, is_finite, to_float

WIDTH = 70


def show(expr: Expr) -> str:
    return shorten(spelled(expr))


def spelled(expr: Expr) -> str:
    return expr.label or _Text().of(expr)


def shorten(text: str) -> str:
    return text if len(text) <= WIDTH else f"{text[: WIDTH - 4]} ..."


def show_rational(value: Any) -> str:
    """Exact if that is short, and otherwise rounded."""
    decimal = repr(to_float(value)).removesuffix(".0")
    if "inf" not in decimal and Fraction(decimal) == Fraction(int(value.p), int(value.q)):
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
    """Stops after enough nodes to fill a line, since shared nodes can spell out to any length."""

    def __init__(self) -> None:
        self.room = WIDTH

    def of(self, expr: Expr) -> str:
        self.room -= 1
        if self.room < 0:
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
        if expr.op == "symbol" or (expr.label and expr.op == "spectral"):
            return expr.label
        name = {"max": "maximum", "min": "minimum", "spectral": "spectral_norm"}.get(expr.op, expr.op)
        return f"{name}({', '.join(map(self.of, expr.args[:WIDTH]))})"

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
        if base.op == "sum" or (base.op == "number" and "/" in text):
            text = f"({text})"
        if exponent == 1:
            return text
        return f"{text}**({raised})" if "/" in raised else f"{text}**{raised}"
