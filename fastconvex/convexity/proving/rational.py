"""Writes an expression as a ratio of polynomials in a few generators, so that it cancels and factorises.

The generators are its symbols, logarithms, roots, exponentials, sines and cosines. exp(2x) and cosh(x)
share one, and so do sin(2x) and cos(x). The ratio is then reduced by r^n = base for each root, and by
sin^2 + cos^2 = 1. Identities beyond these go unseen, which loses proofs and never makes a false one.
"""

import math
from collections import defaultdict
from functools import reduce
from operator import truediv
from typing import Any, NamedTuple

from flint import arb, fmpq, fmpq_mpoly_ctx, fmpq_poly

from ..graph import algebra
from ..graph.balls import weighted_sum
from ..graph.expression import Expr
from ..graph.identities import confirm_function
from ..graph.precision import ball, precisely
from ..graph.printing import spelled
from ..graph.rationals import ONE
from ..limits import FormulaError

_MOST_GENERATORS = 24
_MOST_DEGREE = 120
_MOST_PRODUCTS = 40_000  # of terms, in one multiplication
_MOST_TERMS_TO_FACTORISE = 600
_EXPONENTIALS = ("exp", "sinh", "cosh", "tanh")


class Ratio(NamedTuple):
    top: Any
    bottom: Any


class RationalForm:
    """The expression as a ratio: `plain` before the generators' relations are applied, and `reduced` after.

    Raises FormulaError if the polynomials grow too large.
    """

    def __init__(self, expr: Expr) -> None:
        self._graph, self._expr = expr.graph, expr
        self._multiples: dict[tuple[str, Expr], set[Any]] = defaultdict(set)
        self._seen: set[Expr] = set()
        self._collect(expr)
        self._units = {key: _common_unit(key[0], found) for key, found in self._multiples.items()}
        self._positions: dict[tuple[str, Expr, Any], int] = {}
        self.generators: list[Expr] = []
        for (kind, base), multiples in reversed(self._multiples.items()):  # roots before their bases
            for multiple in sorted(multiples):
                self._declare(kind, base, self._unit(kind, base, multiple))
        if len(self.generators) > _MOST_GENERATORS:
            raise FormulaError("Too many generators.")
        self.ring: Any = fmpq_mpoly_ctx.get(("g", max(len(self.generators), 1)), "lex")
        self._one = self.ring.constant(1)
        self._ratios: dict[Expr, Ratio] = {}
        self.plain = self._ratio(expr)
        self.reduced = self._quotient(self._reduce(self.plain.top), self._reduce(self.plain.bottom))

    def confirm(self, ratio: Ratio) -> None:
        """Raise FalseIdentity unless the ratio has the expression's value."""

        def value(generators: list[arb]) -> arb:
            return precisely(truediv, *(_evaluate(polynomial, generators) for polynomial in ratio))

        confirm_function(self._expr, self.generators, value)

    def expression(self, polynomial: Any) -> Expr:
        """Convert a polynomial in the generators back into an expression."""
        one = self._graph.one
        monomials = [
            (algebra.product([(one, ONE), *zip(self.generators, map(fmpq, powers), strict=False)]), weight)
            for powers, weight in polynomial.terms()
        ]
        return algebra.combine(monomials) if monomials else self._graph.zero

    def factorised(self) -> Expr:
        """The whole expression as a product of powers of its factors."""
        powers = []
        for polynomial, side in zip(self.reduced, (1, -1), strict=True):
            constant, found = factorise(polynomial)
            powers.append((self._graph.number(constant), fmpq(side)))
            powers += [(self.expression(factor), fmpq(side * count)) for factor, count in found]
        return algebra.product(powers)

    def _collect(self, node: Expr) -> None:
        if node in self._seen:
            return
        self._seen.add(node)
        if node.op in ("sum", "product", "abs"):
            for arg in node.args:
                self._collect(arg)
        if node.op == "product":
            for base, exponent in node.pairs:
                if exponent.q != 1:
                    self._multiples["root", base].add(exponent - exponent.floor())
        elif node.op in _EXPONENTIALS:
            for term, weight in self._summands(node.args[0]):
                self._multiples["exp", term].add(abs(weight))
        elif node.op in ("sin", "cos"):
            angle, multiple = _angle(node.args[0])
            self._multiples["wave", angle].add(abs(multiple))
        elif node.op not in ("sum", "number"):
            self._multiples["plain", node].add(ONE)

    def _summands(self, arg: Expr) -> list[tuple[Expr, Any]]:
        pairs, constant = algebra.terms(arg)
        return [*pairs, (self._graph.one, constant)] if constant != 0 else pairs

    def _unit(self, kind: str, base: Expr, multiple: Any) -> Any:
        return self._units.get((kind, base)) or abs(multiple)

    def _declare(self, kind: str, base: Expr, unit: Any) -> None:
        if (kind, base, unit) in self._positions or (kind == "plain" and self._is_root_power(base)):
            return
        self._positions[kind, base, unit] = len(self.generators)
        if kind == "wave":
            self.generators += [algebra.apply(op, algebra.scale(base, unit)) for op in ("sin", "cos")]
        elif kind == "exp":
            self.generators.append(algebra.exp(algebra.scale(base, unit)))
        else:
            self.generators.append(algebra.power(base, unit))

    def _is_root_power(self, node: Expr) -> bool:
        """A symbol under a root needs no generator of its own: it is a power of the root."""
        return node.op == "symbol" and self._units.get(("root", node)) is not None

    def _generator(self, kind: str, base: Expr, multiple: Any, offset: int = 0) -> tuple[Any, int]:
        """The generator for this multiple of the base, and the multiple in units of that generator."""
        unit = self._unit(kind, base, multiple)
        return self.ring.gen(self._positions[kind, base, unit] + offset), int((multiple / unit).p)

    def _generator_power(self, kind: str, base: Expr, multiple: Any) -> Ratio:
        generator, count = self._generator(kind, base, multiple)
        return self._power(Ratio(generator, self._one), count)

    def _ratio(self, node: Expr) -> Ratio:
        if node not in self._ratios:
            self._ratios[node] = self._convert(node)
        return self._ratios[node]

    def _convert(self, node: Expr) -> Ratio:
        if node.op in ("sum", "number"):
            total = Ratio(self.ring.constant(node.constant), self._one)
            for arg, weight in node.pairs:
                top, bottom = self._ratio(arg)
                total = self._plus(total, Ratio(top * weight, bottom))
            return total
        if node.op == "product":
            return reduce(self._times, (self._factor(base, exponent) for base, exponent in node.pairs))
        if node.op in _EXPONENTIALS:
            return self._exponential(node)
        if node.op in ("sin", "cos"):
            return self._wave(node)
        return self._generator_power("root" if self._is_root_power(node) else "plain", node, ONE)

    def _factor(self, base: Expr, exponent: Any) -> Ratio:
        whole = self._power(self._ratio(base), int(exponent.floor()))
        if exponent.q == 1:
            return whole
        return self._times(whole, self._generator_power("root", base, exponent - exponent.floor()))

    def _exponential(self, node: Expr) -> Ratio:
        parts = (self._generator_power("exp", *summand) for summand in self._summands(node.args[0]))
        up, down = reduce(self._times, parts)
        if node.op == "exp":
            return Ratio(up, down)
        top = up * up + down * down if node.op == "cosh" else up * up - down * down
        return Ratio(top, up * up + down * down if node.op == "tanh" else 2 * up * down)

    def _wave(self, node: Expr) -> Ratio:
        angle, multiple = _angle(node.args[0])
        (sine, count), (cosine, _) = (self._generator("wave", angle, multiple, offset) for offset in (0, 1))
        sin, cos = self._one * 0, self._one
        for _ in range(abs(count)):
            sin, cos = sin * cosine + cos * sine, cos * cosine - sin * sine
        return Ratio(cos if node.op == "cos" else sin if count > 0 else -sin, self._one)

    def _reduce(self, polynomial: Any) -> Ratio:
        """An equal ratio, in which no generator reaches the power that a relation removes."""
        bottom = self._one
        for (kind, base, unit), position in self._positions.items():
            generator, degree = self.ring.gen(position), int(polynomial.degrees()[position])
            if kind == "wave" and degree >= 2:
                polynomial %= generator**2 + self.ring.gen(position + 1) ** 2 - 1
                continue
            if kind == "root" and unit.p == 1 and degree >= unit.q and not self._is_root_power(base):
                order, value = int(unit.q), self._ratio(base)
            elif kind == "plain" and base.op == "abs" and degree >= 2:
                order, value = 2, self._power(self._ratio(base.args[0]), 2)
            else:
                continue
            self._power(value, degree // order)  # refuses what would grow too large
            multiplier = value.bottom ** (degree // order)
            relation = generator**order * value.bottom - value.top
            polynomial = self._multiply(polynomial, multiplier) % relation
            bottom = self._multiply(bottom, multiplier)
        return Ratio(polynomial, bottom)

    def _quotient(self, a: Ratio, b: Ratio) -> Ratio:
        return self._times(a, Ratio(b.bottom, b.top))

    def _plus(self, a: Ratio, b: Ratio) -> Ratio:
        shared = a.bottom.gcd(b.bottom)
        left, right = b.bottom / shared, a.bottom / shared
        top = self._multiply(a.top, left) + self._multiply(b.top, right)
        return _cancel(top, self._multiply(a.bottom, left))

    def _times(self, a: Ratio, b: Ratio) -> Ratio:
        return _cancel(self._multiply(a.top, b.top), self._multiply(a.bottom, b.bottom))

    def _power(self, base: Ratio, exponent: int) -> Ratio:
        top, bottom = self._one, self._one
        for _ in range(abs(exponent)):
            top, bottom = self._multiply(top, base.top), self._multiply(bottom, base.bottom)
        return Ratio(top, bottom) if exponent >= 0 else _cancel(bottom, top)

    def _multiply(self, a: Any, b: Any) -> Any:
        self._graph.budget.check()
        if len(a) * len(b) > _MOST_PRODUCTS or a.total_degree() + b.total_degree() > _MOST_DEGREE:
            raise FormulaError("The polynomial is too large.")
        return a * b


def simplified(expr: Expr) -> Expr:
    """The expression or its factorised form, whichever has the shorter text."""
    try:
        return min(RationalForm(expr).factorised(), expr, key=lambda each: len(spelled(each)))
    except FormulaError:
        return expr


def _evaluate(polynomial: Any, generators: list[arb]) -> arb:
    monomials = [precisely(math.prod, map(pow, generators, powers)) for powers in polynomial.monoms()]
    return ball(weighted_sum(monomials, polynomial.coeffs()))


def _cancel(top: Any, bottom: Any) -> Ratio:
    if bottom.is_zero():
        raise FormulaError("A denominator is zero everywhere.")
    shared = top.gcd(bottom)
    return Ratio(top / shared, bottom / shared)


def _angle(arg: Expr) -> tuple[Expr, Any]:
    return arg.pairs[0] if algebra.is_scaled(arg) else (arg, ONE)


def _common_unit(kind: str, multiples: set[Any]) -> Any:
    """The greatest common divisor of the multiples, and of 1 for roots, or None if it is too small."""
    found = [*multiples, ONE] if kind == "root" else list(multiples)
    unit = fmpq(math.gcd(*(int(each.p) for each in found)), math.lcm(*(int(each.q) for each in found)))
    return unit if max(found) / unit <= 12 else None


def factorise(polynomial: Any) -> tuple[Any, list[tuple[Any, int]]]:
    """Return a constant, and the factors with their multiplicities. A long polynomial is left whole."""
    if polynomial.is_zero():
        return fmpq(0), []
    if len(polynomial) > _MOST_TERMS_TO_FACTORISE:
        return ONE, [(polynomial, 1)]
    return polynomial.factor()


def univariate(polynomial: Any, position: int) -> Any:
    """Convert a polynomial that has only the variable at this position."""
    weights = {int(powers[position]): weight for powers, weight in polynomial.terms()}
    return fmpq_poly([weights.get(order, 0) for order in range(max(weights) + 1)])
