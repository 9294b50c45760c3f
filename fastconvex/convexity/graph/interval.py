"""Interval arithmetic with exact rational ends, each of which is open, closed or infinite.

Arb's balls cannot be half-lines, and cannot tell x > 0 from x >= 0. So the ends are kept here, and Arb only
bounds functions at single points. The image of an interval covers only the points at which the function is
defined.
"""

import math
from collections.abc import Callable
from operator import truediv
from typing import Any, NamedTuple

from flint import arb, fmpq, fmpz

from .precision import ball, precisely
from .rationals import HALF, ONE, ZERO, exact_root, simplest
from .sign_sets import NOT_NEGATIVE, NOT_POSITIVE, ONLY_ZERO, Signs

_MOST_BITS = 4096  # longer ends are rounded outwards
_HUGE = fmpq(2) ** (_MOST_BITS // 2)


class Infinity:
    """An infinite end of an interval. It compares with rationals, and absorbs them in a sum."""

    def __init__(self, sign: int) -> None:
        self.sign = sign

    def __lt__(self, other: Any) -> bool:
        return self.sign < 0 and other is not self

    def __gt__(self, other: Any) -> bool:
        return self.sign > 0 and other is not self

    def __le__(self, other: Any) -> bool:
        return not self > other

    def __ge__(self, other: Any) -> bool:
        return not self < other

    def __neg__(self) -> "Infinity":
        return MINUS_INF if self.sign > 0 else INF

    def __add__(self, _: Any) -> "Infinity":
        return self

    def __mul__(self, other: Any) -> Any:
        return self if other > 0 else -self if other < 0 else ZERO

    __radd__, __rmul__ = __add__, __mul__


INF, MINUS_INF = Infinity(1), Infinity(-1)


def is_finite(end: Any) -> bool:
    return not isinstance(end, Infinity)


class Interval(NamedTuple):
    low: Any
    high: Any
    low_open: bool = True
    high_open: bool = True

    @property
    def signs(self) -> Signs:
        """The signs that the interval's members have."""
        low, high = self.low, self.high
        zero = (low < 0 or (low == 0 and not self.low_open)) and (
            high > 0 or (high == 0 and not self.high_open)
        )
        return frozenset([-1] * (low < 0) + [0] * zero + [1] * (high > 0))

    @property
    def is_bounded(self) -> bool:
        return is_finite(self.low) and is_finite(self.high)

    @property
    def is_single(self) -> bool:
        return bool(self.low == self.high)

    @property
    def is_empty(self) -> bool:
        return bool(self.low > self.high or (self.is_single and (self.low_open or self.high_open)))

    def surrounds(self, value: Any) -> bool:
        """Whether the value is in the interior."""
        return bool(self.low < value and self.high > value)

    def middle(self) -> Any:
        """A simple rational that is well inside the interval: 0 if possible, and far out on a half-line."""
        low, high = self.low, self.high
        if self.is_single:
            return low
        if self.surrounds(0):
            return ZERO
        if high <= 0:
            return -self.scaled(-ONE).middle()
        if not is_finite(high) or high > 4 * (low + 1):
            return fmpq((2 * low).floor() + 1)
        return simplest(low + (high - low) / 4, high - (high - low) / 4)

    def at_share(self, share: Any) -> Any:
        """The member that moves from one end to the other as `share` goes from 0 to 1."""
        if self.is_bounded:
            return self.low + (self.high - self.low) * share
        odds = share / (1 - share)
        if is_finite(self.low):
            return self.low + odds
        return self.high - odds if is_finite(self.high) else odds - 1 / odds

    def plus(self, other: "Interval") -> "Interval":
        low_open, high_open = self.low_open or other.low_open, self.high_open or other.high_open
        return Interval(self.low + other.low, self.high + other.high, low_open, high_open)

    def scaled(self, factor: Any) -> "Interval":
        """Multiply by a rational that is not zero."""
        if factor > 0:
            return Interval(self.low * factor, self.high * factor, self.low_open, self.high_open)
        return Interval(self.high * factor, self.low * factor, self.high_open, self.low_open)

    def times(self, other: "Interval") -> "Interval":
        corners = [
            (a * b, (a_open or b_open) and (a_open or a != 0) and (b_open or b != 0))
            for a, a_open in ((self.low, self.low_open), (self.high, self.high_open))
            for b, b_open in ((other.low, other.low_open), (other.high, other.high_open))
        ]
        low, low_open = min(corners)
        high, high_closed = max((end, not is_open) for end, is_open in corners)
        return Interval(_shorten(low, -1), _shorten(high, 1), low_open, not high_closed)

    def hull(self, other: "Interval") -> "Interval":
        """The smallest interval that contains both."""
        low, low_open = min((self.low, self.low_open), (other.low, other.low_open))
        high, high_closed = max((self.high, not self.high_open), (other.high, not other.high_open))
        return Interval(low, high, low_open, not high_closed)

    def meet(self, other: "Interval") -> "Interval":
        """The intersection, which may be empty."""
        low, low_open = max((self.low, self.low_open), (other.low, other.low_open))
        high, high_closed = min((self.high, not self.high_open), (other.high, not other.high_open))
        return Interval(low, high, low_open, not high_closed)

    def maximum(self, other: "Interval") -> "Interval":
        low, low_open = max((self.low, self.low_open), (other.low, other.low_open))
        return self.hull(other)._replace(low=low, low_open=low_open)

    def abs(self) -> "Interval":
        if self.low >= 0:
            return self
        mirrored = self.scaled(-ONE)
        return mirrored if self.high <= 0 else self.hull(mirrored)._replace(low=ZERO, low_open=False)

    def power(self, exponent: Any) -> "Interval":
        if exponent == 1:
            return self
        if exponent < 0:
            return self.power(-exponent)._reciprocal()
        base = self
        if exponent.q != 1:
            if self.high < 0:
                return REALS
            base = self if self.low >= 0 else self._replace(low=ZERO, low_open=False)
        elif exponent.p % 2 == 0:
            base = self.abs()
        return base.increasing(lambda end: _raise(end, exponent), MINUS_INF, INF)

    def exp(self) -> "Interval":
        clipped = Interval(
            MINUS_INF if self.low < -1000 else min(self.low, fmpq(1000)),
            INF if self.high > 1000 else max(self.high, fmpq(-1000)),
            self.low_open or self.low < -1000,
            self.high_open,
        )
        return clipped.increasing(lambda end: precisely(arb.exp, ball(end)), ZERO, INF)

    def log(self) -> "Interval":
        return self.increasing_above_zero(lambda end: precisely(arb.log, ball(end)), INF)

    def sinh(self) -> "Interval":
        growth = self.exp()
        image = growth.plus(growth._reciprocal().scaled(-ONE)).scaled(HALF)
        return image.maximum(self) if self.low >= 0 else image

    def cosh(self) -> "Interval":
        return self.sinh().power(fmpq(2)).plus(point(ONE)).power(HALF)

    def tanh(self) -> "Interval":
        return self.scaled(fmpq(2)).exp().plus(point(ONE))._reciprocal().scaled(fmpq(-2)).plus(point(ONE))

    def sin(self) -> "Interval":
        return self._wave(arb.sin, HALF)

    def cos(self) -> "Interval":
        return self._wave(arb.cos, ZERO)

    def _wave(self, function: Callable[[arb], arb], peak: Any) -> "Interval":
        """The image under sin or cos, which is 1 at pi * (peak + k) for even k, and -1 for odd k."""
        if not self.is_bounded or self.high - self.low > 7 or max(-self.low, self.high) > 2**50:
            return Interval(-ONE, ONE, False, False)
        low, high, pi = ball(self.low), ball(self.high), precisely(arb.pi)
        first = (_round(precisely(truediv, low, pi), -1) - peak).ceil()
        last = (_round(precisely(truediv, high, pi), 1) - peak).floor()
        ends = [(precisely(function, low), self.low_open), (precisely(function, high), self.high_open)]
        left, right = (
            Interval(max(_round(value, -1), -ONE), min(_round(value, 1), ONE), is_open, is_open)
            for value, is_open in ends
        )
        image = left.hull(right)
        for turn in range(int(first), int(last) + 1):
            image = image.hull(point(-ONE if turn % 2 else ONE))
        return image

    def _reciprocal(self) -> "Interval":
        if self.high <= 0 and self.low < 0:
            return self.scaled(-ONE)._reciprocal().scaled(-ONE)
        if self.low < 0 or self.high == 0:
            return REALS
        low = 1 / self.high if is_finite(self.high) else ZERO
        high = INF if self.low == 0 else 1 / self.low
        return Interval(low, high, self.high_open or low == 0, self.low_open or high is INF)

    def increasing(self, function: Callable[[Any], Any], bottom: Any, top: Any) -> "Interval":
        """The image under a strictly increasing function, whose limits at infinity are `bottom` and `top`."""
        low = _round(function(self.low), -1) if is_finite(self.low) else bottom
        high = _round(function(self.high), 1) if is_finite(self.high) else top
        return Interval(low, high, self.low_open, self.high_open)

    def increasing_above_zero(self, function: Callable[[Any], Any], top: Any) -> "Interval":
        """As `increasing`, for a function of positive numbers that tends to minus infinity at zero."""
        if self.high <= 0:
            return REALS
        inside = self if self.low > 0 else self._replace(low=MINUS_INF, low_open=True)
        return inside.increasing(function, MINUS_INF, top)


REALS = Interval(MINUS_INF, INF)


def point(value: Any) -> Interval:
    return Interval(value, value, False, False)


def with_signs(signs: Signs) -> Interval:
    """The smallest interval that contains all the numbers with these signs."""
    low, high = MINUS_INF if -1 in signs else ZERO, INF if 1 in signs else ZERO
    return Interval(low, high, signs & NOT_POSITIVE != ONLY_ZERO, signs & NOT_NEGATIVE != ONLY_ZERO)


def around(value: arb) -> Interval:
    """A closed interval that contains the ball."""
    return Interval(_round(value, -1), _round(value, 1), False, False)


def to_float(value: Any) -> float:
    """The float nearest to a rational or an infinite end."""
    if not is_finite(value):
        return value.sign * math.inf
    try:
        return int(value.p) / int(value.q)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def _raise(base: Any, exponent: Any) -> Any:
    if base in (0, 1):
        return base
    root = base if exponent.q == 1 else exact_root(base, int(exponent.q))
    if root is not None and root.height_bits() * exponent.p <= _MOST_BITS:
        return root ** int(exponent.p)
    return precisely(pow, ball(base), exponent)


def _shorten(end: Any, direction: int) -> Any:
    """Round an end down (-1) or up (1) if it has too many bits."""
    return _round(ball(end), direction) if is_finite(end) and end.height_bits() > _MOST_BITS else end


def _round(value: Any, direction: int) -> Any:
    """A rational or infinite end that is below (-1) or above (1) the whole ball."""
    if not isinstance(value, arb):
        return value
    if not value.is_finite():
        return INF * direction
    mantissa, exponent = precisely(value.upper if direction > 0 else value.lower).man_exp()
    size, outwards = exponent + mantissa.bit_length(), mantissa * direction > 0
    if size > _MOST_BITS // 2:
        return INF * direction if outwards else -direction * _HUGE
    if size < -_MOST_BITS // 2:
        return direction / _HUGE if outwards else ZERO
    return fmpq(mantissa * fmpz(2) ** exponent) if exponent >= 0 else fmpq(mantissa, fmpz(2) ** -exponent)
