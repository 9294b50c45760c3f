"""How far a function lies above a chord. A positive excess refutes convexity, a negative one concavity."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from flint import arb
from numpy.typing import ArrayLike

from ..._kernels.arrays import Floats
from ..graph.balls import BallProgram, weighted_sum
from ..graph.expression import Expr
from ..graph.floats import FloatProgram
from ..graph.interval import around
from ..graph.precision import precision
from ..graph.rationals import exact
from ..reading.formula import Formula, Need
from .region import Region

_BITS = 400
_SPACINGS = (1.1e-9, 1.3e-7, 1.7e-5, 1.9e-3)  # as shares of a chord
_MARGIN = 20  # by which a sampled excess must exceed the noise
_LEAST_JUMP = 1e-5  # relative to a function's usual size: a smaller step may be its rounding
_BISECTIONS = 40

Curve = Callable[[ArrayLike], Floats]  # the values at these shares of a chord


class Excess(NamedTuple):
    size: float
    sign: int  # 0 unless it is beyond the error of the arithmetic


class Chords(Protocol):
    def values(self, points: Floats) -> Floats:
        """The function at each row, in floating point."""

    def excess(self, a: Floats, b: Floats, t: float = 0.5) -> Excess:
        """f((1 - t) a + t b) - (1 - t) f(a) - t f(b)"""


class ExactChords:
    """Chords of a formula, in ball arithmetic.

    `needs` are conditions that are not known to hold everywhere, so they are checked at each point.
    """

    def __init__(
        self, expr: Expr, symbols: Sequence[Expr], needs: Sequence[Need] = (), widened: Formula | None = None
    ) -> None:
        self._floats = FloatProgram([expr], symbols)
        if widened:
            expr, symbols, needs = widened.expr, widened.inputs, widened.needs if needs else ()
        self._balls = BallProgram([expr, *(need.subject for need in needs)], symbols)
        self._needs = needs

    @classmethod
    def of(cls, formula: Formula, needs: Sequence[Need]) -> "ExactChords":
        return cls(formula.expr, formula.inputs, needs, formula.widened)

    def values(self, points: Floats) -> Floats:
        return self._floats(points)[0]

    def excess(self, a: Floats, b: Floats, t: float = 0.5) -> Excess:
        with precision(_BITS):
            ends, shares = [list(map(arb, end.tolist())) for end in (a, b)], (1 - exact(t), exact(t))
            between = [weighted_sum(pair, shares) for pair in zip(*ends, strict=True)]
            gap = weighted_sum([self._value(each) for each in (between, *ends)], (1, -shares[0], -shares[1]))
            sign = 1 if gap > 0 else -1 if gap < 0 else 0
            return Excess(float(gap) if sign else 0.0 if gap.is_finite() else np.nan, sign)

    def _value(self, point: list[arb]) -> arb:
        value, *subjects = self._balls(point)
        for need, subject in zip(self._needs, subjects, strict=True):
            if not around(subject).signs <= need.signs:
                return arb.nan()
        return value


class SampledChords:
    """Chords of a function that can only be called. Its rounding cannot be bounded, so it is measured."""

    def __init__(self, function: Callable[[Floats], float], region: Region) -> None:
        self._function, self._region = function, region

    def values(self, points: Floats) -> Floats:
        return np.array([self._function(point) for point in points], dtype=float)

    @np.errstate(all="ignore")
    def excess(self, a: Floats, b: Floats, t: float = 0.5) -> Excess:
        def along(given: ArrayLike) -> Floats:
            shares = np.asarray(given, dtype=float)
            return self.values(np.outer(1 - shares, a) + np.outer(shares, b))

        values = along([0, t, 1])
        gap = float(values[1] - (1 - t) * values[0] - t * values[2])
        noises = self._noises(along, values, t, _is_short(a, b))
        is_clear = np.isfinite(gap) and not any(abs(gap) <= _MARGIN * noise for noise in noises)
        return Excess(gap, int(np.sign(gap)) if is_clear else 0)

    def _noises(self, along: Curve, values: Floats, t: float, is_short: bool) -> Iterator[float]:
        """Estimates of the rounding error at the chord's three points, the cheapest first."""
        yield (1e-6 if is_short else 1e-13) * np.abs(values).max()
        if (values == values.astype(np.float32)).all():  # float32 values, perhaps after a cancellation
            yield 1e-6 * max(np.abs(values).max(), 1)
        yield 1e-15 * self._usual_size  # a much smaller value may be left by a cancellation
        starts = ((0, 1), (t, 1), (1, -1))
        for share, inwards in starts:
            for spacing in _SPACINGS:  # high differences of a smooth curve are only noise
                yield np.median(np.abs(np.diff(along(share + inwards * spacing * np.arange(9)), 4)))
        for share, inwards in starts:
            step, is_flat_beyond = _first_step(along, share, 1 if inwards > 0 else 0)
            if step < _LEAST_JUMP * max(self._usual_size, 1) or (is_flat_beyond and self._usually_slopes):
                yield step

    @cached_property
    def _usual_size(self) -> float:
        sizes = np.abs(self.values(self._region.ordinary(9)))
        return float(np.median(np.nan_to_num(sizes, posinf=0)))

    @cached_property
    def _usually_slopes(self) -> bool:
        """Whether the function is nowhere flat at ordinary points.

        If so, a staircase elsewhere is rounding, however high its steps: `-log(1 - expit(x))` has one near
        35.
        """
        points, others = self._region.ordinary(9), self._region.ordinary(9)
        return bool((self.values(points) != self.values(points + 1e-4 * (others - points))).all())


def _is_short(a: Floats, b: Floats) -> bool:
    """Whether the chord is too short to show the steps of float32 rounding."""
    return bool(np.abs(a - b).max() < 1e-3 * np.abs(a).max())


def _first_step(along: Curve, start: float, end: float) -> tuple[float, bool]:
    """The height of the first step of a curve that is flat at `start`, and whether it is flat again beyond.

    Rounding turns a slope into a staircase, and between its steps differences see no noise.
    """
    nudge = (end - start) * _SPACINGS[0]
    value, beside = along([start, start + nudge])
    if beside != value:
        return 0, False
    for _ in range(_BISECTIONS):
        middle = start / 2 + end / 2
        start, end = (middle, end) if along([middle])[0] == value else (start, middle)
    after, beyond = along([end, min(max(end + nudge, 0), 1)])
    return abs(after - value), after == beyond
