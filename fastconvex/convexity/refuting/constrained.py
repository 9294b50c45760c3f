"""Random points of the part of a box that meets some inequalities, which should make a convex set."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from ..._kernels.arrays import Floats
from ..graph.expression import Expr
from ..graph.floats import FloatProgram
from ..graph.sign_sets import ONLY_ZERO
from ..reading.formula import Need
from .region import Region

_MOST_STEPS = 400
_OVERSHOOT = 1.7  # the relaxation factor: above 1 to enter the set, and below 2 to converge
_MOST_HALVINGS = 50


class ConstrainedRegion(Region):
    """Draws points of the box, and moves each that breaks an inequality towards an interior point."""

    def __init__(self, symbols: Sequence[Expr], conditions: Sequence[Need]) -> None:
        self._box = Region.of(symbols)
        super().__init__(self._box.low, self._box.high)
        inequalities = [each for each in conditions if each.signs != ONLY_ZERO]
        self._symbols, self._subjects = symbols, [each.subject for each in inequalities]
        self._program = FloatProgram(self._subjects, symbols)
        self._allowed = np.array([[sign in each.signs for sign in (-1, 0, 1)] for each in inequalities])
        self.inside = self._interior_point()  # None if none was found

    def holds(self, points: Floats) -> Any:
        values = self._program(np.atleast_2d(points))
        is_met = (np.stack([values < 0, values == 0, values > 0], 1) & self._allowed[..., None]).any(axis=1)
        return super().holds(points) & is_met.all(axis=0).reshape(points.shape[:-1])

    def centre(self) -> Floats:
        assert self.inside is not None
        return self.inside

    def plain(self, count: int, parts: int = 32) -> Floats:
        return self._drawn_in(self._box.plain(count, parts), self.centre())

    def wide(self, count: int, decades: float) -> Floats:
        return self._drawn_in(self._box.wide(count, decades), self.centre())

    def moved(self, points: Floats, steps: Floats) -> Floats:
        ends = super().moved(points, steps)
        return np.where(self.holds(ends)[:, None], ends, points)

    def _drawn_in(self, points: Floats, centre: Floats) -> Floats:
        outside = np.arange(len(points))
        for _ in range(_MOST_HALVINGS):
            if not len(outside := outside[~self.holds(points[outside])]):
                break
            points[outside] = points[outside] / 2 + centre / 2
        points[outside] = centre
        return points

    def _margins(self, point: Floats) -> Floats:
        values = self._program(point[None])[:, 0]
        return np.where(self._allowed[:, 0], np.abs(values), values)

    @np.errstate(all="ignore")
    def _interior_point(self) -> Floats | None:
        """Find one by the relaxation method: step past the tangent plane of the first violated inequality."""
        program = cache(lambda k: FloatProgram([self._subjects[k]], self._symbols))
        point = self._box.centre()
        for turn in range(_MOST_STEPS if self.size else 1):
            margins = self._margins(point)
            if (margins > 0).all():
                return self._deeper(point)
            slopes = program(k := int((margins > 0).argmin())).gradient(point)
            step = slopes * (_OVERSHOOT * -margins[k] / (slopes @ slopes))
            if margins[k] == 0 and slopes.any():
                step = slopes * 0.7**turn
            is_stuck = not np.isfinite(step).all() or turn % 150 == 149
            point = self._box.ordinary(1)[0] if is_stuck else self._box.moved(point[None], step[None])[0]
        return None

    def _deeper(self, point: Floats) -> Floats:
        """Move an interior point further from the boundary, and round it to few digits."""
        for _ in range(2):
            mean = self._drawn_in(self._box.ordinary(24), point).mean(axis=0)
            point = mean if (self._margins(mean) > 0).all() else point
        least = self._margins(point) / 2
        rounded = (point.round(digits) for digits in (1, 2, 4, 8))
        return next((x for x in rounded if self._box.holds(x) and (self._margins(x) > least).all()), point)
