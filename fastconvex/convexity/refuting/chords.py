"""How far a function rises above a chord. An excess refutes convexity, and a shortfall concavity."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from flint import arb

from ..._kernels.arrays import Floats
from ..graph.balls import BallProgram, precision
from ..graph.expression import Expr
from ..graph.floats import FloatProgram
from ..graph.interval import around
from ..reading.builder import Need

_BITS = 400
_SPACINGS = (1.1e-9, 1.3e-7, 1.7e-5, 1.9e-3)  # as shares of a chord


class Excess(NamedTuple):
    size: float
    sign: int  # 0 unless it is beyond the error of the arithmetic


class Chords(Protocol):
    def values(self, points: Floats) -> Floats:
        """In floating point, at each row."""

    def excess(self, a: Floats, b: Floats, t: float = 0.5) -> Excess:
        """f((1 - t) a + t b) - (1 - t) f(a) - t f(b)"""


class ExactChords:
    """`needs` are conditions that are not known to hold everywhere, and so are checked at each point."""

    def __init__(self, expr: Expr, symbols: Sequence[Expr], needs: Sequence[Need] = ()) -> None:
        self._floats = FloatProgram([expr], symbols)
        self._balls = BallProgram([expr, *(need.subject for need in needs)], symbols)
        self._needs, self.cost = needs, self._floats.cost

    def values(self, points: Floats) -> Floats:
        return self._floats(points)[0]

    def excess(self, a: Floats, b: Floats, t: float = 0.5) -> Excess:
        with precision(_BITS):
            ends, share = [list(map(arb, end.tolist())) for end in (a, b)], arb(t)
            between = [p * (1 - share) + q * share for p, q in zip(*ends, strict=True)]
            gap = self._value(between) - self._value(ends[0]) * (1 - share) - self._value(ends[1]) * share
            sign = 1 if gap > 0 else -1 if gap < 0 else 0
            return Excess(float(gap) if sign else 0.0 if gap.is_finite() else np.nan, sign)

    def _value(self, point: list[arb]) -> arb:
        value, *subjects = self._balls(point)
        for need, subject in zip(self._needs, subjects, strict=True):
            if not around(subject).signs <= need.signs:
                return arb.nan()
        return value


class SampledChords:
    """For a function that can only be called. Its rounding is measured, since it cannot be bounded."""

    def __init__(self, function: Callable[[Floats], float]) -> None:
        self._function = function

    def values(self, points: Floats) -> Floats:
        return np.array([self._function(point) for point in points])

    @np.errstate(all="ignore")
    def excess(self, a: Floats, b: Floats, t: float = 0.5) -> Excess:
        def along(shares: Floats) -> Floats:
            return self.values(np.outer(1 - shares, a) + np.outer(shares, b))

        values = along(np.array([0, t, 1]))
        gap = float(values[1] - (1 - t) * values[0] - t * values[2])
        is_short = np.abs(a - b).max() < 1e-3 * np.abs(a).max()  # too short to measure float32's steps on
        noise = (1e-6 if is_short else 1e-13) * np.abs(values).max()
        if (values == values.astype(np.float32)).all():  # its last step may have cancelled ordinary numbers
            noise = 1e-6 * max(np.abs(values).max(), 1)
        for share, inwards in ((0, 1), (t, 1), (1, -1)):
            for spacing in _SPACINGS:
                if abs(gap) > 20 * noise:  # high differences of a smooth curve are only noise
                    shares = share + inwards * spacing * np.arange(9)
                    noise = max(noise, np.median(np.abs(np.diff(along(shares), 4))))
        return Excess(gap, int(np.sign(gap)) if abs(gap) > 20 * noise and np.isfinite(gap) else 0)
