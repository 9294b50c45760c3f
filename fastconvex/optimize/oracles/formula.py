"""The oracle of a formula, which has an exact gradient, a box and perhaps a proof of convexity."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np

from ..._kernels.arrays import Floats
from ...convexity.checker import is_defined, judge
from ...convexity.limits import UndefinedError
from ...convexity.subject import subject_of
from ...convexity.variable import Space, Variable
from ..bounds import checked_bounds
from .oracle import Evaluation, Oracle


class FormulaOracle(Oracle):
    low: Floats
    high: Floats

    def __init__(self, formula: str, variables: Mapping[str, Variable] | None, bounds: Any = None) -> None:
        subject = subject_of(formula, variables)
        self.space = subject.space
        if not self.space.size:
            raise ValueError(f"The formula {formula!r} has no variable to minimise over.")
        narrow = subject if bounds is None else subject_of(formula, _within(self.space, bounds))
        try:
            is_defined(subject)  # raises if it finds a point at which the formula has no value
        except UndefinedError:
            if narrow is subject:
                raise
            is_defined(subject := narrow)
        assert subject.formula
        # Without jumps, convexity on the open box inside the bounds extends to its boundary by continuity.
        self._judged = subject if subject.formula.expr.has_jump else narrow
        self._program = subject.formula.in_floats
        self._box = low, high = subject.space.low, subject.space.high
        # The bounds are open, and the formula may be infinite on them.
        self.low, self.high = low + _inset(low, high - low), high - _inset(high, high - low)

    @cached_property
    def domain(self) -> tuple[Floats, Floats]:
        low, high = self._box
        return low + _least_inset(low), high - _least_inset(high)

    def at(self, x: Floats) -> Evaluation:
        return Evaluation(x, float(self._program(x[None])[0, 0]), partial(self._program.gradient, x))

    def flat(self, given: Any) -> Floats:
        if given is None:
            return self._default_start()
        if not isinstance(given, Mapping):
            names = list(self.space.variables)
            if len(names) > 1:
                raise ValueError(
                    f"A starting point must be a dict with a value for each of {', '.join(names)}."
                )
            given = {names[0]: given}
        x = self.space.flatten(given)
        if not (np.isfinite(x) & (self.space.low <= x) & (x <= self.space.high)).all():
            raise ValueError(f"The starting point {given!r} is not inside the variables' bounds.")
        return np.clip(x, self.low, self.high)

    def shown(self, x: Floats) -> Any:
        return self.space.named(x)

    @cached_property
    def is_convex(self) -> bool:
        return judge(self._judged).curvature in ("convex", "affine")

    def _default_start(self) -> Floats:
        """Near zero, but off the kinks and saddles that formulas have at round numbers."""
        radius = np.minimum((self.high - self.low) / 2, 1 + 1e-6 * np.abs(np.clip(0, self.low, self.high)))
        near_zero = np.clip(0, self.low + radius, self.high - radius)
        return near_zero + radius * np.random.default_rng(0).uniform(0.1, 0.5, len(radius))


def _within(space: Space, bounds: Any) -> dict[str, Variable]:
    """Each variable, narrowed to a range that holds the bounds of all its entries."""
    low, high = checked_bounds(bounds, space.named(space.low))
    lows, highs = space.named(np.maximum(low, space.low)), space.named(np.minimum(high, space.high))
    ranges = {name: (np.min(lows[name]), np.max(highs[name])) for name in space.variables}
    return {
        name: Variable(each.shape, *ranges[name])
        if np.nextafter(ranges[name][0], np.inf) < ranges[name][1]
        else each
        for name, each in space.variables.items()
    }


def _least_inset(bound: Floats) -> Floats:
    return np.where(np.isfinite(bound), np.maximum(np.spacing(np.abs(bound)), 1e-300), 0)


def _inset(bound: Floats, width: Floats) -> Floats:
    return np.where(np.isfinite(bound), np.minimum(1e-12 * np.maximum(np.abs(bound), 1), 1e-6 * width), 0)
