"""Finds the signs that an expression can have: by intervals, then by algebra, then by calculus.

Every answer is a set that contains the sign at each point of the box where the expression is defined.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import partial, reduce
from typing import Any

from ..graph import algebra
from ..graph.atoms import ATOMS
from ..graph.calculus import derivative, substitute
from ..graph.expression import Expr, enclosure, walk
from ..graph.identities import Identity, confirm
from ..graph.interval import Interval, is_finite, point
from ..graph.rationals import HALF, ONE, ZERO
from ..graph.sign_sets import ANY_SIGN, NOT_ZERO, ONLY_ZERO, POSITIVE, Signs, is_decided, sharpest, times
from ..limits import FormulaError
from . import bisection
from .asymptotics import sign_of_limit
from .matrices import quadratic_signs
from .polynomials import PolynomialSigns, coefficients, of_factors
from .rational import RationalForm
from .switches import find_cut, limit_at, resolve

_MOST_DERIVATIVES = 7
_MOST_SYMBOLS = 4  # for the arguments from calculus


class SignProver:
    def __init__(self) -> None:
        self._known: dict[tuple[Expr, int], Signs] = {}

    def of(self, expr: Expr, depth: int = 0) -> Signs:
        """The possible signs. `depth` counts the derivatives taken so far, and only depth 0 bisects."""
        if len(signs := expr.range.signs) == 1:
            return signs
        if (expr, depth) not in self._known:
            self._known[expr, depth] = signs  # a cyclic question gets this answer
            try:
                self._known[expr, depth] = sharpest(self._attempts(expr, depth))
            except (FormulaError, RecursionError):
                pass
            except BaseException:
                del self._known[expr, depth]
                raise
        return self._known[expr, depth]

    def bounds(self, expr: Expr) -> Interval:
        """An interval that contains the expression's values on the domain, which here is the box."""
        return expr.range

    def is_constrained(self, expr: Expr) -> bool:
        """Whether the domain may bound the expression more tightly than the box does."""
        return False

    def allows(self, expr: Expr, signs: Signs) -> bool:
        """Whether the expression has only these signs. Its range is tried first, which often saves work."""
        return expr.range.signs <= signs or self.of(expr) <= signs

    def side(self, expr: Expr) -> int:
        """1 if the expression is never negative, else -1 if it is never positive, and otherwise 0."""
        signs = expr.range.signs if is_decided(expr.range.signs) else self.of(expr)
        return 1 if -1 not in signs else -1 if 1 not in signs else 0

    def is_smooth(self, expr: Expr, everywhere: bool = False) -> bool:
        """Whether the expression is smooth wherever it is defined or, with `everywhere`, on the whole box."""
        if expr.has_kink:
            return False
        for node in walk([expr]):
            needs_positive = node.op == "log" or (node.op in ATOMS and ATOMS[node.op].needs_positive)
            if needs_positive and everywhere and node.mask and self.of(node.args[0]) != POSITIVE:
                return False
            for base, exponent in node.pairs if node.op == "product" else ():
                if not base.mask:
                    continue
                if exponent.q != 1 and (everywhere or exponent > 0) and self.of(base) != POSITIVE:
                    return False
                if exponent < 0 and everywhere and 0 in self.of(base):
                    return False
        return True

    def _attempts(self, expr: Expr, depth: int) -> Iterator[Signs]:
        yield expr.range.signs
        if _changes_sign(expr):
            if expr.op == "product":
                yield self._of_product(expr, depth)
            elif expr.has_jump:  # it may still miss zero
                yield self._by_branches(expr, depth)
            return
        if algebra.is_scaled(expr):
            yield times(self.of(expr.args[0], depth), point(expr.numbers[0]).signs)
            return
        if expr.op == "product":
            yield self._of_product(expr, depth)
        if expr.op == "sum" and expr.degree == 2:
            yield quadratic_signs(expr)
        if expr.op == "log":
            yield self.of(algebra.subtract(expr.args[0], expr.graph.one), depth)
        if expr.op == "abs":
            yield frozenset(map(abs, self.of(expr.args[0], depth)))
        if expr.has_kink:
            yield self._by_branches(expr, depth)
        if (enclosed := _without_polygammas(expr)) is not expr:
            yield self.of(enclosed, max(depth, 1))
        yield self._by_algebra(expr, depth)

    def _of_product(self, expr: Expr, depth: int) -> Signs:
        def of_power(base: Expr, exponent: Any) -> Signs:
            signs = self.of(base, depth) - (ONLY_ZERO if exponent < 0 else set())
            return signs if exponent.q == 1 and exponent.p % 2 else frozenset(map(abs, signs))

        return reduce(times, (of_power(*pair) for pair in expr.pairs)) or ANY_SIGN

    def _by_branches(self, expr: Expr, depth: int) -> Signs:
        if (plain := resolve(expr, partial(self.of, depth=depth))) is not expr:
            confirm([Identity(expr, plain)])
            return self.of(plain, depth)
        if (cut := find_cut(expr)) is None:
            return ANY_SIGN
        signs: Signs = frozenset()
        for image in (cut.side(-1), cut.side(1), expr.graph.number(cut.value)):
            signs |= self.of(part := substitute(expr, {cut.symbol: image}), depth)
            if signs == ANY_SIGN:
                return ANY_SIGN
            confirm([Identity(expr, part)], {cut.symbol: image})
        return signs

    def _by_algebra(self, expr: Expr, depth: int) -> Signs:
        """Write the expression as a ratio of polynomials, and multiply the signs of their factors."""
        try:
            form = RationalForm(expr)
        except FormulaError:
            return self._by_calculus(expr, depth)
        sign_of = partial(self._of_factor, form, depth)
        if form.reduced.top.is_zero():
            form.confirm(form.reduced)
            return ONLY_ZERO
        signs = ANY_SIGN
        for ratio in [form.reduced] if form.plain == form.reduced else [form.reduced, form.plain]:
            if not is_decided(signs) and (above := of_factors(ratio.top, sign_of)) != ANY_SIGN:
                form.confirm(ratio)
                signs &= times(above, of_factors(ratio.bottom, sign_of) & NOT_ZERO) or ANY_SIGN
        return signs

    def _of_factor(self, form: RationalForm, depth: int, factor: Any) -> Signs:
        expr = form.expression(factor)
        if len(signs := expr.range.signs) == 1:
            return signs
        if _changes_sign(expr):
            return ANY_SIGN
        ranges = [generator.range for generator in form.generators]
        signs &= PolynomialSigns(ranges, expr.graph.budget).of(factor)
        if len(factor) == 1 and expr.op != "symbol":
            signs &= self.of(expr, depth)
        if len(signs) > 1:
            signs &= self._by_squaring(form, factor, depth)
        if not is_decided(signs):
            signs &= self._by_freeing_a_logarithm(form, factor, depth)
        if not is_decided(signs) or (len(signs) > 1 and expr.mask.bit_count() == 1 and depth == 0):
            signs &= self._by_calculus(expr, depth)
        return signs or ONLY_ZERO

    def _by_squaring(self, form: RationalForm, factor: Any, depth: int) -> Signs:
        """a + b r, for a square root or absolute value r, has the sign of the term with the larger square."""
        for position, root in enumerate(form.generators):
            is_root = root.op == "abs" or (root.op == "product" and root.numbers == (HALF,))
            if is_root and factor.degrees()[position] == 1 and depth < _MOST_DERIVATIVES:
                a, b = map(form.expression, coefficients(factor, position))
                lead = algebra.subtract(algebra.power(a, 2), algebra.product([(b, 2 * ONE), (root, 2 * ONE)]))
                gap = self.of(lead, depth + 1)
                if not is_decided(gap):
                    continue
                larger = self.of(algebra.multiply(b, root) if -1 in gap else a, depth + 1)
                return larger | ONLY_ZERO if 0 in gap else larger - ONLY_ZERO or ANY_SIGN
        return ANY_SIGN

    def _by_freeing_a_logarithm(self, form: RationalForm, factor: Any, depth: int) -> Signs:
        """a + b log(g) is b (a/b + log(g)), and differentiating the second factor removes the logarithm."""
        for position, log in enumerate(form.generators):
            if log.op == "log" and log.mask and factor.degrees()[position] == 1:
                a, b = map(form.expression, coefficients(factor, position))
                if b.mask and (lead := self.of(b, depth + 1)) <= NOT_ZERO:
                    freed = algebra.add(log, algebra.product([(a, ONE), (b, -ONE)]))
                    return times(lead, self._by_calculus(freed, max(depth, 1)))
        return ANY_SIGN

    def _by_calculus(self, expr: Expr, depth: int) -> Signs:
        if not 0 < expr.mask.bit_count() <= _MOST_SYMBOLS or not self.is_smooth(expr, everywhere=True):
            return ANY_SIGN
        signs = self._by_slope(expr, depth)
        if is_decided(signs) or depth > 0:
            return signs
        return bisection.signs(expr, lambda piece: self.of(piece, 1))

    def _by_slope(self, expr: Expr, depth: int) -> Signs:
        """A function that starts on one side of zero at an edge of the box, and moves away, stays there."""
        if depth + 2 * (expr.mask.bit_count() - 1) >= _MOST_DERIVATIVES:
            return ANY_SIGN
        for symbol in expr.symbols:
            for end, inwards in ((symbol.range.low, 1), (symbol.range.high, -1)):
                if not is_decided(start := self._at_end(expr, symbol, end, inwards, depth)):
                    continue
                slope = times(self.of(derivative(expr, symbol), depth + 1), frozenset({inwards}))
                if is_decided(signs := start | slope):
                    is_strict = 0 not in slope or (0 not in start and expr.mask == symbol.mask)
                    return signs - ONLY_ZERO if is_strict else signs | ONLY_ZERO
        return ANY_SIGN

    def _at_end(self, expr: Expr, symbol: Expr, end: Any, inwards: int, depth: int) -> Signs:
        if is_finite(end):
            with suppress(FormulaError):
                return self.of(limit_at(expr, symbol, end), depth + 1)
        with suppress(FormulaError):
            return sign_of_limit(expr, end, inwards)
        return ANY_SIGN


def _without_polygammas(expr: Expr) -> Expr:
    """Replace each polygamma(k, x) with k > 0 by Stirling's series at x + 1.

    The remainder is a fraction of the next term (Alzer, 1997). A new symbol in (0, 1) stands for that
    fraction.
    """
    images = {}
    for node in walk([expr]):
        if node.op == "polygamma" and (k := node.order) > 0:
            x, share = node.args[0], expr.graph.symbol(f"#share{node.serial}", Interval(ZERO, ONE))
            y, weight = algebra.add(x, expr.graph.one), (-ONE) ** (k + 1) * math.factorial(k)
            series = [
                (algebra.power(x, -k - 1), weight),
                (algebra.power(y, -k), weight / k),
                (algebra.power(y, -k - 1), weight / 2),
                (algebra.multiply(share, algebra.power(y, -k - 2)), weight * (k + 1) / 12),
            ]
            images[node] = algebra.combine(series)
    return substitute(expr, images) if images else expr


def _changes_sign(expr: Expr) -> bool:
    """Whether five sample points show both signs. This saves long attempts that could not succeed."""
    if not expr.mask or is_decided(expr.range.signs):
        return False
    enclose = enclosure(expr)
    seen: set[int] = set()
    for turn in range(5):
        sample = {
            symbol: point(bisection.probe(symbol.range, (turn * (k + 1) + k // 2) % 5))
            for k, symbol in enumerate(expr.symbols)
        }
        if len(signs := enclose(sample).signs) == 1:
            seen |= signs
        if seen >= NOT_ZERO:
            return True
    return False
