"""One run from one starting point: iterate until a stopping rule is met, verify, and restart if need be."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from .derivative_checks import gradient_mismatch
from .history import History
from .kinks import Kinks
from .methods.choice import points_from
from .methods.level import level_bundle
from .methods.newton import newton
from .options import DEFAULT_TOLERANCE
from .oracles.differences import small_steps
from .oracles.oracle import Evaluation
from .stopping import STOPS, Ending, StoppingRules, Tolerance
from .verification import Verification, rescaled_at

MOST_RESTARTS = 20  # each costs a verification, and more of them suggest that there is no minimum


class Run:
    """Constructing a `Run` carries it out, and `diagnosis` interprets the result.

    `oracle` is the user's problem. `working` is the oracle that the current method sees: the same one, or a
    `Rescaled` once BFGS or the bundle method has taken over, at iteration `bfgs_from` or `bundle_from`.
    `last` and `best` are always in the user's units.
    """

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
        """How far the last value is above the minimum, by the proved bound or else by the verification."""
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
        """This has a meaning only if the run has converged."""
        return self.history.bound > 0 or (self.verification.is_bounded and bool(self.oracle.is_convex))

    @property
    def is_at_edge(self) -> bool:
        x = self._last_iterate.x
        return bool(((x <= self.working.low) | (x >= self.working.high)).any())

    @property
    def was_asked_to_stop_early(self) -> bool:
        options = self.options
        rule = {"gradient": options.gradient_tol, "step": options.step_tol}.get(self.ending, 0.0)
        return not self.is_second_order and rule > DEFAULT_TOLERANCE

    def _should_restart(self) -> bool:
        """Checks the ending, and prepares a restart if a stopping rule was met away from a minimum."""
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
        """Prepares to continue after the verification, and returns whether that is worth doing.

        BFGS takes over from the lower point that was found, in rescaled units. But a method with a given rate
        or with batches keeps its own steps, and its point is moved only if it is at a saddle.
        """
        options, rules = self.options, self._rules
        if not found.found_lower:
            return False
        if not (options.has_given_rate or options.is_stochastic):
            if not (start := found.rescaled.at(found.rescaled.flat(found.lowest.x))).is_finite:
                return False
            self.working, self.bfgs_from = found.rescaled, self.bfgs_from or self.history.n_iter + 1
        elif found.is_stationary:
            start, rules.target = found.first_lower, math.inf
        else:  # the same method continues once, towards a target value, if it is likely to get there
            is_close = found.excess < (self.start.value - self.last.value) / 100
            has_chance = self.ending == "gradient" or (self.ending == "step" and is_close)
            had_target, rules.target = rules.target < math.inf, found.lowest.value + found.allowed / 4
            return has_chance and not had_target
        self._kinks = None if options.is_stochastic else Kinks(self.oracle, self.last)
        self._points = chain([start], self._method(start))
        return True

    def _follow_kinks(self) -> bool:
        """Hands over to the bundle method, in rescaled units. That method decides for itself when to stop."""
        if self.restarts == MOST_RESTARTS or self.history.n_iter == self.options.max_iter:
            return False
        rescaled = rescaled_at(self.oracle, self.best, self._tolerance)
        if not (start := rescaled.at(rescaled.flat(self.best.x))).is_finite:
            return False
        self.working, self.bundle_from = rescaled, self.bundle_from or self.history.n_iter + 1
        self._points, self._kinks = chain([start], level_bundle(rescaled, start)), None
        return True

    def _polish(self) -> None:
        """Adopts the verification's lowest point, which may be a few digits more accurate."""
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
        """If an earlier verification found a point that is still clearly lower, no new one is needed."""
        found = self._verified
        if found is not None and self.last.value - found.lowest.value > found.allowed / 2:
            return False
        return not self.verification.found_lower

    def _is_stalled(self) -> bool:
        """Whether the run is at a minimum or a saddle. A verification is reused until the run beats it."""
        if self.history.bound > 0:
            return False
        found = self._verified
        if found is None or self.last.value < found.lowest.value:
            found = self.verification
        is_stuck = found.point is self.last and found.is_stationary
        return is_stuck or self.last.value - found.lowest.value <= found.allowed / 2
