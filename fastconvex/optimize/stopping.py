"""The rules that stop a method. They are cheap but can be met away from a minimum, so `Run` verifies them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

from .history import History
from .kinks import Kinks
from .methods.level import MOST_UNKNOWNS
from .oracles.oracle import INFINITE_NORM, Evaluation, Oracle, norm

Ending: TypeAlias = Literal[
    "gradient", "step", "gap", "plateau", "kinks", "max_iter", "callback", "diverged", "unbounded"
]

STOPS = "gradient", "step", "plateau"  # the endings that a verification must confirm
NEGLIGIBLE = 1e-9  # a smaller decrease in one step, relative to `Tolerance.scale`, counts as none
SLOW = 1e-3  # with a smaller decrease in a window, relative to `Tolerance.scale`, a bundle method is faster
LEVEL = 0.05  # the decrease in a window that is a plateau, as a share of the tolerance. More may yet follow


@dataclass(frozen=True)
class Tolerance:
    """A converged value may be up to `tol * scale(least)` above the minimum value, `least`.

    `is_loose` selects a more lenient scale, for a run that the user's own limits have cut short.
    """

    tol: float
    start: Evaluation
    is_loose: bool = False

    def scale(self, least: float) -> float:
        """min(|least|, the decrease since the start). A minimum of zero takes a share of that decrease."""
        decrease = self.start.value - least
        if self.is_loose:
            return min(decrease, max(abs(least), 1.0))
        is_zero = abs(least) < 1e-10 * decrease
        return max(abs(least), min(1e-4 * decrease, 1.0)) if is_zero else min(decrease, abs(least))


class StoppingRules:
    """Each rule returns an ending, or None. While the value is above `target`, small steps do not count."""

    def __init__(
        self,
        history: History,
        tolerance: Tolerance,
        is_stalled: Callable[[], bool],
        is_within_tol: Callable[[], bool],
    ) -> None:
        self._history, self._options, self._is_stalled = history, history.options, is_stalled
        self._tolerance, self._start = tolerance, tolerance.start
        self._improved_at, self._level, self.target = 0, self._start.value, math.inf
        self._is_within_tol = is_within_tol

    def divergence(self, point: Evaluation, is_best: bool) -> Ending | None:
        if point.value > self._start.value + 1e12 * (1 + abs(self._start.value)):
            return "diverged"
        if norm(point.x) > INFINITE_NORM and norm(self._start.x) < 1e-6 * norm(point.x):
            return "unbounded" if is_best else "diverged"
        return None

    def second_order(self, value: float, decrease: float, is_flat: bool) -> Ending | None:
        """Needs both a small gradient and a small decrease, since either alone occurs far from a minimum."""
        return "gradient" if is_flat and decrease <= NEGLIGIBLE * self._tolerance.scale(value) else None

    def first_order(self, before: Evaluation, point: Evaluation, is_best: bool) -> Ending | None:
        options = self._options
        if options.is_stochastic:
            return "gap" if self._history.gap(point.value) <= options.tol else self._plateau(point, is_best)
        if point.value <= self.target:
            if self.is_flat(self._history.oracle, point):
                return "gradient" if point.value <= self._start.value else "diverged"
            if norm(point.x - before.x) < options.step_tol:
                return "step"
        return self._plateau(point, is_best)

    def among_kinks(self, kinks: Kinks, point: Evaluation) -> Ending | None:
        """Near kinks a method would otherwise make tiny gains until `max_iter`."""
        options, scale = self._options, self._tolerance.scale(point.value)
        change = kinks.slow_change(point, SLOW * scale)
        if kinks.are_found and self._history.gap(point.value) <= options.tol:
            return "gap"
        is_level = change < LEVEL * options.tol * scale
        if options.has_given_rate:  # no other method will take over
            return "plateau" if is_level and self._history.bound <= 0 and self._is_within_tol() else None
        if len(point.x) > MOST_UNKNOWNS:
            return "plateau" if is_level else None
        return "kinks" if change < math.inf else None

    def is_flat(self, oracle: Oracle, point: Evaluation) -> bool:
        slope = norm(oracle.least_subgradient(point))
        return slope < self._options.gradient_tol or slope == 0

    def _plateau(self, point: Evaluation, is_best: bool) -> Ending | None:
        """At a constant rate, a value that has stopped falling is oscillating. Other rates may yet shrink."""
        options, n_iter = self._options, self._history.n_iter
        progress = options.is_stochastic * options.tol * self._tolerance.scale(point.value)
        if point.value < self._level - progress:
            self._improved_at, self._level = n_iter, point.value
        patience = max(10, n_iter / 3) if options.is_stochastic else 100 / (1 - (options.momentum or 0))
        tol = options.tol if options.is_stochastic else options.step_tol
        if n_iter < self._improved_at + patience or not tol:
            return None
        if isinstance(options.learning_rate, float):
            return "plateau" if not is_best or self._is_stalled() else None
        return "plateau" if options.is_stochastic and self._is_stalled() else None
