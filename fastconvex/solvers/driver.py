"""Runs any solver, asks for proofs when they look likely to succeed, keeps the history, and stops."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeAlias

from .._kernels.arrays import EPSILON
from ..certificate.dual import relative_gap
from ..certificate.proof import Certifier
from .iterate import Iterate, Target

PATIENCE = 50  # iterations without progress, after which a solver counts as stalled
FINEST = 1e-14  # a gap worth proving whatever tol is, since rounding may spoil the iterates after it

Reason: TypeAlias = Literal["proved", "flat", "separable", "stalled", "max_iter"]
Report: TypeAlias = Callable[[int, float, bool], None]  # the iteration, a gap, and whether it is proved


class Record(NamedTuple):  # released pickles look for it in this module
    """One iteration. `gap` is NaN if no proof was tried, and `seconds` count from the start of the solver."""

    objective: float
    gap: float
    seconds: float


@dataclass(frozen=True)
class Stopping:
    tol: float
    max_iter: int
    on_predictions: bool = False  # whether predictions must also be near the optimum's (stopping/rule.py)


def drive(
    iterates: Iterator[Iterate],
    certifier: Certifier,
    target: Target,
    stopping: Stopping,
    wanted_gap: Callable[[Iterate], float] | None = None,
    report: Report | None = None,
) -> tuple[Reason, list[Record]]:
    """Consumes iterates until the fit should stop, and returns the reason and the history.

    The first iterate is the starting point, and each later one ends an iteration. `wanted_gap` sees every
    iterate, and may ask for an expected gap below `tol`. Only `tol` must be proved.
    """
    began, tol, progress = time.perf_counter(), stopping.tol, _Progress()
    history: list[Record] = []
    reason: Reason | None = None
    iterate, iteration, previous_gap = next(iterates), 0, math.inf
    while True:
        if iteration >= stopping.max_iter:
            reason = "max_iter"
        elif progress.has_stalled(iterate):
            reason = "stalled"

        if iterate.objective < certifier.floor:  # a proof's gap is relative to the floor here
            share = iterate.objective / certifier.floor
            iterate = replace(iterate, expected_gap=min(iterate.expected_gap, 1) * share)

        verdict, is_tried = None, iterate.expected_gap == 0 or iterate.objective < certifier.vanishing
        if is_tried:
            verdict = certifier.consider(iterate.candidate())
            gap = certifier.gap + EPSILON
            iterate = Iterate(certifier.theta, certifier.objective, gap, iterate.candidate)
        elif (known := relative_gap(iterate.objective, certifier.bound) + EPSILON) < iterate.expected_gap:
            iterate = replace(iterate, expected_gap=known)

        expected_gap, wanted = iterate.expected_gap, wanted_gap(iterate) if wanted_gap else math.inf
        target.gap, is_enough = min(tol, wanted), expected_gap <= wanted
        # Far below tol, rounding may spoil the iterates. So tol is proved as soon as progress slows.
        is_at_risk = wanted < tol / 100 and expected_gap > previous_gap / 4 and certifier.gap > tol
        if not is_tried and (reason or (expected_gap <= max(tol, FINEST) and (is_enough or is_at_risk))):
            verdict, is_tried = certifier.consider(iterate.candidate()), True

        objective, gap = (certifier.objective, certifier.gap) if is_tried else (iterate.objective, math.nan)
        if is_tried:
            reason = verdict or ("proved" if gap <= tol and (is_enough or reason) else reason)
            if gap > tol:  # so that the solver sees that its proof fell short
                target.gap = tol
        if iteration > 0 or (reason and stopping.max_iter > 0):
            history[max(iteration - 1, 0) :] = [Record(objective, gap, time.perf_counter() - began)]
        if report:
            report(iteration, gap if is_tried else expected_gap, is_tried)
        if reason:
            return reason, history
        if (following := next(iterates, None)) is None:
            reason = "stalled"  # the loop runs once more, to prove the last iterate
        else:
            iterate, iteration, previous_gap = following, iteration + 1, expected_gap


class _Progress:
    """Counts the iterations since the objective or the expected gap last improved."""

    def __init__(self) -> None:
        self.objective = self.expected_gap = math.inf
        self.idle = 0

    def has_stalled(self, iterate: Iterate) -> bool:
        if iterate.is_checkpoint:  # the next iterates are not expected to beat it at once
            self.objective = self.expected_gap = math.inf
            return False
        self.idle += 1
        if iterate.objective > 2 * self.objective:  # the solver has begun afresh
            self.objective = self.expected_gap = math.inf
        if iterate.objective < self.objective * (1 - 1e-13) or math.isinf(iterate.objective):
            self.objective, self.idle = iterate.objective, 0
        if 0 < iterate.expected_gap < 0.9 * self.expected_gap:
            self.expected_gap, self.idle = iterate.expected_gap, 0
        return self.idle > PATIENCE
