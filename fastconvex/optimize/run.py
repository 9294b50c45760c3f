"""One run from one start: follows a method's points until a rule ends it at a minimum."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from .history import History
from .kinks import Kinks
from .methods.choice import points_from
from .methods.level import level_bundle
from .methods.newton import newton
from .options import USUAL_TOLERANCE
from .oracles.oracle import Evaluation, small_steps
from .stopping import STOPS, Ending, StoppingRules, Tolerance
from .verification import Verification, gradient_mismatch, rescaled_at

MOST_RESTARTS = 20  # each costs a verification, and more of them suggest that there is no minimum


class Run:
    """`working` is the oracle that the method works in: the user's, until another method takes over."""

    def __init__(self, history: History, start: Evaluation, random: np.random.Generator) -> None:
        self.history, self.options, self.random = history, history.options, random
        self.oracle = self.working = history.oracle
        self.start = self.last = self.best = self._last_iterate = start
        self.restarts = self.bfgs_from = self.bundle_from = 0
        self.mismatch: str | None = None
        self._tolerance = Tolerance(self.options.tol, start)
        self._verified: Verification | None = None
        self._rules = StoppingRules(history, self._tolerance, self._is_stalled, self._is_within_tol)
        self._kinks = None if self.options.is_stochastic else Kinks(self.oracle, start)
        history.add(start.x, start.value)
        self._points = self._method(start)
        is_descent = not (self.is_second_order or self.options.is_stochastic)
        is_flat = is_descent and self._rules.is_flat(self.oracle, start)
        self.ending: Ending = "gradient" if is_flat else self._iterate()
        while self._should_restart():
            self.restarts += 1
            self.ending = self._iterate()

    @property
    def is_second_order(self) -> bool:
        return self.options.is_second_order or self.working is not self.oracle

    @property
    def verification(self) -> Verification:
        if self._verified is None or self._verified.point is not self.last:
            self._verified = Verification(self.oracle, self.last, self._tolerance)
        return self._verified

    @property
    def excess(self) -> float:
        """How far the last value is above the minimum nearby: proved if it can be, or else by a search."""
        return self.last.value - self.history.bound if self.history.bound > 0 else self.verification.excess

    @property
    def is_near_minimum(self) -> bool:
        if self.history.bound > 0:
            return self.history.gap(self.last.value) <= self.options.tol
        return self.verification.is_minimum

    @property
    def is_unbounded(self) -> bool:
        return self.history.bound <= 0 and self.verification.is_unbounded

    @property
    def is_global(self) -> bool:
        """For a run that has converged."""
        return self.history.bound > 0 or (self.verification.is_bounded and bool(self.oracle.is_convex))

    @property
    def is_at_edge(self) -> bool:
        x = self._last_iterate.x
        return bool(((x <= self.working.low) | (x >= self.working.high)).any())

    @property
    def was_asked_to_stop_early(self) -> bool:
        options = self.options
        rule = {"gradient": options.gradient_tol, "step": options.step_tol}.get(self.ending, 0.0)
        return not self.is_second_order and rule > USUAL_TOLERANCE

    def _should_restart(self) -> bool:
        """Judges an ending, and prepares a restart if a rule was met short of a minimum."""
        if self.ending == "diverged":
            self.last = self.best
        if self.ending == "callback":
            return False
        if self.ending == "kinks":
            if self._follow_kinks():
                return True
            self.ending = "plateau"
        if self.was_asked_to_stop_early or (self.ending == "max_iter" and self._rules.target < math.inf):
            self._tolerance, self._verified = replace(self._tolerance, is_loose=True), None
        self.mismatch = self._gradient_mismatch()
        if self.mismatch or self.ending not in STOPS:
            return False
        if self.is_near_minimum:
            if self.is_second_order and self.history.bound <= 0:
                self._polish()
            return False
        if self.is_unbounded:
            self.ending = "unbounded"
            return False
        is_exhausted = self.restarts == MOST_RESTARTS or self.history.n_iter == self.options.max_iter
        return not (is_exhausted or self.was_asked_to_stop_early) and self._restart(self.verification)

    def _gradient_mismatch(self) -> str | None:
        oracle, x = self.oracle, self.start.x
        if not oracle.has_given_gradient:
            return None
        if found := gradient_mismatch(oracle, x, small_steps(x), "start"):
            return found
        if self.ending in ("diverged", "unbounded") or self.verification.is_unbounded:
            return None
        return gradient_mismatch(oracle, self.last.x, self.verification.rescaled.widths, "end")

    def _restart(self, found: Verification) -> bool:
        """BFGS takes over, in the search's units. At given or stochastic rates, x only leaves a saddle."""
        options, rules = self.options, self._rules
        if not found.found_lower:
            return False
        if not (options.has_given_rate or options.is_stochastic):
            if not (start := found.rescaled.at(found.rescaled.flat(found.lowest.x))).is_finite:
                return False
            self.working, self.bfgs_from = found.rescaled, self.bfgs_from or self.history.n_iter + 1
        elif found.is_stationary:
            start, rules.target = found.first_lower, math.inf
        else:  # the same steps go on, if they have a chance
            is_close = found.excess < (self.start.value - self.last.value) / 100
            has_chance = self.ending == "gradient" or (self.ending == "step" and is_close)
            had_target, rules.target = rules.target < math.inf, found.lowest.value + found.allowed / 4
            return has_chance and not had_target
        self._kinks = None if options.is_stochastic else Kinks(self.oracle, self.last)
        self._points = chain([start], self._method(start))
        return True

    def _follow_kinks(self) -> bool:
        """A bundle method takes over, in the units of a search. It has its own rule for stopping."""
        if self.restarts == MOST_RESTARTS or self.history.n_iter == self.options.max_iter:
            return False
        rescaled = rescaled_at(self.oracle, self.best, self._tolerance)
        if not (start := rescaled.at(rescaled.flat(self.best.x))).is_finite:
            return False
        self.working, self.bundle_from = rescaled, self.bundle_from or self.history.n_iter + 1
        self._points, self._kinks = chain([start], level_bundle(rescaled, start)), None
        return True

    def _polish(self) -> None:
        """The search may have gained some digits."""
        found = self.verification
        if found.lowest is not self.last and self.history.n_iter < self.options.max_iter:
            self.last = self.best = found.point = found.lowest
            self.history.add(self.last.x, self.last.value)

    def _method(self, start: Evaluation) -> Iterator[Evaluation]:
        oracle, options = self.oracle, self.options
        if self.working is not oracle:
            return newton(self.working, start)
        if callable(schedule := options.learning_rate) and start is not self.start:
            done = self.history.n_iter + 1
            options = replace(options, learning_rate=lambda iteration: schedule(done + iteration))
        return points_from(oracle, start, options, self.random)

    def _iterate(self) -> Ending:
        rules, working = self._rules, self.working
        points = islice(self._points, self.options.max_iter - self.history.n_iter)
        for number, iterate in enumerate(points):
            point = working.original(iterate)
            if point.value == -math.inf:
                return "unbounded"
            if not (math.isfinite(point.value) if self.options.is_stochastic else iterate.is_finite):
                return "diverged"
            before, self.last, self._last_iterate = self.last, point, iterate
            self.best = min(self.best, point, key=lambda each: each.value)
            if self.history.add(point.x, point.value):
                return "callback"
            if ending := rules.divergence(point, point is self.best):
                return ending
            if number == 0 and self.restarts:
                continue  # the method has yet to take a step
            if ending := (
                rules.second_order(point.value, before.value - point.value, rules.is_flat(working, iterate))
                if self.is_second_order
                else rules.first_order(before, point, point is self.best)
            ):
                return ending
            if self._kinks and (ending := rules.among_kinks(self._kinks, point)):
                return ending
        if self.history.n_iter == self.options.max_iter:
            return "max_iter"
        return "gradient" if rules.is_flat(working, self._last_iterate) else "step"

    def _is_within_tol(self) -> bool:
        """A lower point from an earlier search saves another."""
        found = self._verified
        if found is not None and self.last.value - found.lowest.value > found.allowed / 2:
            return False
        return not self.verification.found_lower

    def _is_stalled(self) -> bool:
        """At a minimum or a saddle. One search serves until the value passes its lowest point."""
        if self.history.bound > 0:
            return False
        found = self._verified
        if found is None or self.last.value < found.lowest.value:
            found = self.verification
        is_stuck = found.point is self.last and found.is_stationary
        return is_stuck or self.last.value - found.lowest.value <= found.allowed / 2
