"""Runs any solver: pays for proofs when they look likely to succeed, keeps the history, and stops."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from .._kernels.arrays import Floats
from ..problem.duality import Bound, relative_gap
from ..problem.objective import Problem

PATIENCE = 50  # iterations without any progress, after which rounding has won
FINEST = 1e-14  # a gap worth proving whatever tol is, since rounding may spoil the iterates after it

Reason: TypeAlias = Literal["proved", "flat", "separable", "stalled", "max_iter"]


@dataclass(frozen=True)
class Proof:
    """A model with its true objective, and a lower bound on the optimum."""

    theta: Floats
    objective: float
    bound: Bound
    verdict: Reason | None = None  # a reason to stop that the gap does not show


@dataclass(frozen=True)
class Iterate:
    theta: Floats
    objective: float
    expected_gap: float  # the solver's guess at what `prove` would show; it is never reported
    prove: Callable[[], Proof]
    lift: Callable[[Floats], Floats] | None = None  # if theta belongs to a reduced problem

    def checkpoint(self) -> "Iterate":
        """To yield before starting afresh: the driver keeps the best model that it has tried to prove."""
        return replace(self, expected_gap=0.0)


Iterates: TypeAlias = Iterator[Iterate]
Solver: TypeAlias = Callable[[Problem, float, Floats | None], Iterates]  # given tol and a start


class Record(NamedTuple):
    """One iteration. `gap` is NaN where no proof was attempted; `seconds` run from the solver's start."""

    objective: float
    gap: float
    seconds: float


@dataclass(frozen=True)
class Solution:
    theta: Floats
    objective: float
    bound: float
    reason: Reason
    history: list[Record]
    duals: Floats | None


@dataclass(frozen=True)
class Stopping:
    tol: float
    max_iter: int


def drive(
    iterates: Iterates, stopping: Stopping, report: Callable[[int, float, bool], None] | None = None
) -> Solution:
    """The first iterate is the starting point, and each later one ends an iteration."""
    began = time.perf_counter()
    history: list[Record] = []
    progress = _Progress()
    best: Proof | None = None
    reason: Reason | None = None
    iterate, iteration = next(iterates), 0
    while True:
        if iteration >= stopping.max_iter:
            reason = "max_iter"
        elif progress.has_stalled(iterate):
            reason = "stalled"
        known_gap = relative_gap(iterate.objective, best.bound.value) if best else math.inf
        objective, gap = iterate.objective, math.nan
        if reason or min(iterate.expected_gap, known_gap) <= max(stopping.tol, FINEST):
            best = _better(best, iterate.prove())
            objective, gap = best.objective, relative_gap(best.objective, best.bound.value)
            reason = best.verdict or ("proved" if gap <= stopping.tol else reason)
        if iteration > 0 or (reason and stopping.max_iter > 0):
            history[max(iteration - 1, 0) :] = [Record(objective, gap, time.perf_counter() - began)]
        if report:
            report(iteration, iterate.expected_gap if math.isnan(gap) else gap, not math.isnan(gap))
        if reason and best:
            return Solution(best.theta, best.objective, best.bound.value, reason, history, best.bound.duals)
        if (following := next(iterates, None)) is None:
            reason = "stalled"  # go round once more, to prove what there is
        else:
            iterate, iteration = following, iteration + 1


def _better(old: Proof | None, new: Proof) -> Proof:
    """The lower objective and the higher bound need not come from the same iteration."""
    if old is None:
        return new
    model = old if old.objective < new.objective else new
    bound = old.bound if old.bound.value > new.bound.value else new.bound
    return Proof(model.theta, model.objective, bound, new.verdict)


class _Progress:
    def __init__(self) -> None:
        self.objective = self.expected_gap = math.inf
        self.idle = 0

    def has_stalled(self, iterate: Iterate) -> bool:
        self.idle += 1
        if iterate.objective > 2 * self.objective:  # the solver has begun afresh
            self.objective = self.expected_gap = math.inf
        if iterate.objective < self.objective * (1 - 1e-13) or np.isinf(iterate.objective):
            self.objective, self.idle = iterate.objective, 0
        if 0 < iterate.expected_gap < 0.9 * self.expected_gap:
            self.expected_gap, self.idle = iterate.expected_gap, 0
        return self.idle > PATIENCE
