"""The sign of a polynomial whose variables range over intervals, independently of each other."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from ..graph.interval import REALS, Interval, is_finite, point
from ..graph.precision import ball, precisely
from ..graph.sign_sets import (
    ANY_SIGN,
    NOT_NEGATIVE,
    NOT_POSITIVE,
    ONLY_ZERO,
    POSITIVE,
    Signs,
    is_decided,
    times,
)
from ..limits import Budget
from .rational import factorise, univariate

_MOST_TERMS = 5_000  # after a change of variables


def of_factors(polynomial: Any, sign_of: Callable[[Any], Signs]) -> Signs:
    """The signs of a polynomial, given a function that finds those of each irreducible factor."""
    constant, factors = factorise(polynomial)
    signs = point(constant).signs
    for factor, count in factors:
        if signs == ANY_SIGN:
            break
        found = sign_of(factor)
        signs = times(signs, found if count % 2 else frozenset(map(abs, found)))
    return signs


def coefficients(polynomial: Any, position: int) -> list[Any]:
    """The coefficients of the powers of one variable, from the constant term upwards."""
    parts = []
    for order in range(int(polynomial.degrees()[position]) + 1):
        parts.append(polynomial.subs({position: 0}) / math.factorial(order))
        polynomial = polynomial.derivative(position)
    return parts


class PolynomialSigns:
    def __init__(self, ranges: Sequence[Interval], budget: Budget) -> None:
        self._ranges, self._budget = ranges, budget

    def of(self, polynomial: Any, depth: int = 0) -> Signs:
        self._budget.check()
        used = [position for position, degree in enumerate(polynomial.degrees()) if degree > 0]
        if len(used) == 1:
            return self._by_roots(polynomial, used[0])
        signs = self._by_coefficients(polynomial, used, False)
        if not is_decided(signs) and any(self._ranges[position].is_bounded for position in used):
            signs = self._by_coefficients(polynomial, used, True)
        if is_decided(signs) or depth > 3 or len(used) > 5:
            return signs
        attempts = (self._by_one_variable(polynomial, position, depth) for position in used)
        return next(filter(is_decided, attempts), None) or self._by_scaling(polynomial, used[-1], depth)

    def _by_scaling(self, polynomial: Any, position: int, depth: int) -> Signs:
        """A homogeneous polynomial of even degree has no sign but 0 and those where one variable is 1."""
        degree, *others = {sum(powers) for powers in polynomial.monoms()}
        if others or degree % 2:
            return ANY_SIGN
        anywhere = PolynomialSigns([REALS] * len(self._ranges), self._budget)
        signs = of_factors(polynomial.subs({position: 1}), lambda factor: anywhere.of(factor, depth + 1))
        return signs | ONLY_ZERO

    def _by_roots(self, polynomial: Any, position: int) -> Signs:
        """A polynomial in one variable with no root in the interval has the sign of any one of its values."""
        bounds, curve = self._ranges[position], univariate(polynomial, position)
        if curve.degree() == 1:
            return bounds.scaled(curve[1]).plus(point(curve(0))).signs
        for root, _ in precisely(curve.numer().complex_roots):
            below = is_finite(bounds.low) and root.real < ball(bounds.low)
            above = is_finite(bounds.high) and root.real > ball(bounds.high)
            if root.imag.contains(0) and not below and not above:
                return ANY_SIGN
        return point(curve(bounds.middle())).signs

    def _by_coefficients(self, polynomial: Any, used: list[int], stretch: bool) -> Signs:
        """Shift each variable that has a bound to a non-negative p, and look for coefficients of one sign.

        With `stretch`, an interval (a, b) is the image of p > 0 under (a + b p) / (1 + p).
        """
        if math.prod(int(polynomial.degrees()[position]) + 1 for position in used) > _MOST_TERMS:
            return ANY_SIGN
        free, strict, reaches_infinity = set(), set(), False
        for position in used:
            bounds, p = self._ranges[position], polynomial.context().gen(position)
            top, bottom, is_open = p, p**0, bounds.low_open
            if stretch and bounds.is_bounded:
                top, bottom = bounds.low + bounds.high * p, 1 + p
                reaches_infinity |= not bounds.high_open
            elif is_finite(bounds.low):
                top = bounds.low + p
            elif is_finite(bounds.high):
                top, is_open = bounds.high - p, bounds.high_open
            else:
                free.add(position)
            if is_open and position not in free:
                strict.add(position)
            parts = coefficients(polynomial, position) or [polynomial]
            polynomial = sum(part * top**k * bottom ** (len(parts) - 1 - k) for k, part in enumerate(parts))
        monomials = list(polynomial.terms())
        if any(powers[position] % 2 for powers, _ in monomials for position in free):
            return ANY_SIGN
        signs = frozenset(1 if weight > 0 else -1 for _, weight in monomials)
        is_strict = any(all(powers[k] == 0 or k in strict for k in used) for powers, _ in monomials)
        return signs if is_strict and not reaches_infinity and len(signs) == 1 else signs | ONLY_ZERO

    def _by_one_variable(self, polynomial: Any, position: int, depth: int) -> Signs:
        """View it as a polynomial in one variable, whose coefficients are polynomials in the others.

        A linear one lies between its values at the ends, and a quadratic without two roots has one sign.
        """

        def sign(part: Any) -> Signs:
            return of_factors(part, lambda factor: self.of(factor, depth + 1))

        bounds, parts = self._ranges[position], coefficients(polynomial, position)
        if len(parts) == 3 and len(leading := sign(parts[2])) == 1 and leading != ONLY_ZERO:
            gap = sign(4 * parts[2] * parts[0] - parts[1] ** 2)  # minus the discriminant
            return (
                times(leading, POSITIVE if gap == POSITIVE else NOT_NEGATIVE) if -1 not in gap else ANY_SIGN
            )
        if len(parts) != 2 or not (is_finite(bounds.low) or is_finite(bounds.high)):
            return ANY_SIGN
        low, high = (
            sign(parts[0] + end * parts[1]) if is_finite(end) else sign(parts[1] * end.sign) - ONLY_ZERO
            for end in (bounds.low, bounds.high)
        )
        both = low | high
        return both if both <= NOT_NEGATIVE or both <= NOT_POSITIVE else ANY_SIGN
