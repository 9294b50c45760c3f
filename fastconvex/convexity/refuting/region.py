"""Random points of an open box: of ordinary size, near its edges, and at extreme scales."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._kernels.arrays import Floats
from ..graph.expression import Expr
from ..graph.interval import to_float


class Region:
    def __init__(self, low: Floats, high: Floats, seed: Any = 0) -> None:
        self.low, self.high, self.size = low, high, len(low)
        self.random = np.random.default_rng(seed)
        # A window of ordinary numbers, as near to zero as the box allows.
        with np.errstate(over="ignore"):
            width = 2.0 ** np.ceil(np.log2(np.clip(np.maximum(low, -high), 8, 2.0**1023)))
            self._start = np.maximum(np.maximum(low, np.minimum(-4, high - width)), -1.7e308)
            self._width = np.minimum(np.minimum(high, self._start + width), 1.7e308) - self._start

    @classmethod
    def of(cls, symbols: Sequence[Expr]) -> "Region":
        ends = np.array([[to_float(x.range.low), to_float(x.range.high)] for x in symbols]).reshape(-1, 2)
        return cls(ends[:, 0], ends[:, 1])

    def holds(self, points: Floats) -> Any:
        return ((points > self.low) & (points < self.high)).all(axis=-1)

    def centre(self) -> Floats:
        return self._start + self._width / 2

    def plain(self, count: int, parts: int = 32) -> Floats:
        """Random points of a grid that cuts each side of the window into this many parts."""
        return self._start + self._width * (self.random.integers(1, parts, (count, self.size)) / parts)

    def ordinary(self, count: int) -> Floats:
        """Random points of the window, which almost surely lie on no kink."""
        return self.plain(count, 2**40)

    @np.errstate(over="ignore")
    def wide(self, count: int, decades: float) -> Floats:
        """Random points, whose distances from an edge or from zero range from 10**-decades to 10**decades."""
        shape, random = (count, self.size), self.random

        def per_point_or_entry(values: Floats) -> Floats:
            return np.where(random.random((count, 1)) < 0.5, values[:, :1], values)

        exponents = decades * per_point_or_entry(random.uniform(-1, 1, shape))
        sizes = 10**exponents * random.uniform(0.5, 1, shape)
        kinds, ordinary = per_point_or_entry(random.random(shape)), self.ordinary(count)
        up = np.where(np.isfinite(self.low) & (kinds < 0.3), self.low, 0) + sizes
        down = np.where(np.isfinite(self.high) & (kinds < 0.7), self.high, 0) - sizes
        points = np.where(kinds < 0.4, up, np.where(kinds < 0.8, down, ordinary))
        return np.where((points > self.low) & (points < self.high), points, ordinary)

    @np.errstate(all="ignore")
    def moved(self, points: Floats, steps: Floats) -> Floats:
        """Add the steps. A coordinate that would leave the box stops short of the edge."""
        ends = points + steps
        ends = np.where(ends <= self.low, self.low + (points - self.low) / 8, ends)
        ends = np.where(ends >= self.high, self.high - (self.high - points) / 8, ends)
        return np.where((ends > self.low) & (ends < self.high), ends, points)

    @np.errstate(all="ignore")
    def near(self, points: Floats, decades: float) -> Floats:
        """A random neighbour of each point, at a relative distance down to 10**-decades."""
        random, count = self.random, len(points)
        steps = random.normal(size=points.shape) * 10 ** random.uniform(-decades, 0.5, (count, 1))
        is_axial = random.random((count, 1)) < 0.3
        steps *= ~is_axial | (np.arange(self.size) == random.integers(self.size, size=(count, 1)))
        scales = np.where(random.random((count, 1)) < 0.5, np.abs(points), self._width / 8)
        return self.moved(points, steps * scales)
