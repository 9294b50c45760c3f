"""Grids of C that come from the data, so that they follow its units, its weights and its size.

Let r be the duals at the empty model, per unit of C, and g = X' r. Under L1, a weight leaves zero once
C |g| passes its threshold. Under L2, w is C g at first, and bends once C times the loss's curvature nears the
penalty's. Every loss is given the curvature of the squared error that has the same value and duals.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._kernels.arrays import Floats
from ...certificate.primal import Point
from ...problem.problem import Problem
from ...problem.problem_set import ProblemSet
from ...runtime.blas import single_threaded_blas
from ...solvers.driver import Stopping
from ..fitting.fit import solve
from .grid import usable_folds

WIDEST = 1e70  # of C times a weight, so that a grid can grow and stay within what a problem allows


class Settings(NamedTuple):
    first_share: float = 0.01  # of the best step along the gradient, at which an L2 model starts to matter
    last_multiple: float = 10  # of the C at which a column starts to count, by which it is mostly fitted
    clear_signal: float = 2  # standard errors. Wide data's other columns would only stretch the grid
    rows_per_column: int = 10  # with as many, every column can be estimated, and so stretches it
    l2_step: float = 10**0.5  # from one C to the next
    l1_step: float = 10**0.25  # L1 goes from empty to full in half as many decades
    least_path: float = 100  # the last C of a path over its first, as glmnet has it on wide data
    most_points: int = 60  # of a search
    points_past_best: int = 2  # that must score no better, and that a grid grows by
    negligible_rise: float = 1e-4  # of the scores' range. With less, they have levelled off


SETTINGS = Settings()


class Span(NamedTuple):
    """Of C. The model is empty, or all but, at `first`, and every useful column is in it by `last`."""

    first: float
    last: float
    entry: float  # at which the first weight leaves zero under L1; 0 under L2

    def path(self, count: int) -> Floats:
        return np.geomspace(self.first, max(self.last, SETTINGS.least_path * self.first), count)


def span_of(problems: ProblemSet, l1_ratio: float) -> Span:
    unit = problems.at(_usual_C(problems), l1_ratio)
    with single_threaded_blas(), np.errstate(all="ignore"):
        spans = np.array([_span(unit.problem(number)) for number in range(unit.n_problems)])
    if not len(spans := spans[np.isfinite(spans[:, 0])]):  # no C will change the model
        return Span(unit.spec.C, 100 * unit.spec.C, unit.spec.C if l1_ratio else 0.0)
    spans = np.clip(spans, [1 / WIDEST, 1 / WIDEST, bool(l1_ratio) / WIDEST], WIDEST) * unit.spec.C
    first, last, entry = float(spans[:, 0].min()), float(spans[:, 1].max()), float(spans[:, 2].min())
    if l1_ratio and not _has_known_null(unit.problem(0)):
        with single_threaded_blas():
            entry = _fitted_entry(unit, entry)
    first = max(first, entry)
    return Span(first, max(last, SETTINGS.last_multiple * first), entry)


def first_grid(problems: ProblemSet, l1_ratios: list[float]) -> Floats:
    spans = [span_of(problems, l1_ratio) for l1_ratio in l1_ratios]
    first, last = min(span.first for span in spans), max(span.last for span in spans)
    step = SETTINGS.l1_step if all(l1_ratios) else SETTINGS.l2_step
    steps = math.ceil(math.log(last / first, step) - 1e-6)
    most = 2 * SETTINGS.most_points // 3  # to leave room for growth
    return np.geomspace(first, first * step**steps, min(steps, most) + 1)


def is_rising(scores: Floats, n_rows: int) -> bool:
    """Whether a larger C may do better, from scores by fold, l1_ratio and C."""
    if not len(usable := usable_folds(scores)):
        return False
    means, past = usable.mean(axis=0), SETTINGS.points_past_best
    # Where held-out rows separate, a loss falls for ever. So few rows cannot show a risk under one row's.
    if means.min() / n_rows < means[:, :-past].max() <= means.max() <= 0:
        return False
    rise = means[:, -past:].max() - means[:, :-past].max()
    return bool(rise > SETTINGS.negligible_rise * np.ptp(means) + 1e-13 * np.abs(means).max())


def levelled(scores: Floats, n_rows: int) -> Floats:
    """Without a negligible rise at the end, which would have the weakest penalty chosen for nothing."""
    count = scores.shape[-1]
    return (
        scores
        if is_rising(scores, n_rows)
        else scores[..., np.minimum(range(count), count - SETTINGS.points_past_best - 1)]
    )


def further_Cs(scores: Floats, Cs: Floats, n_rows: int) -> Floats:
    """None once the best C is inside the grid, the scores have levelled off, or the grid is at its limit."""
    count = min(SETTINGS.points_past_best, SETTINGS.most_points - len(Cs)) if is_rising(scores, n_rows) else 0
    return Cs[-1] * (Cs[1] / Cs[0]) ** np.arange(1, count + 1)


def _usual_C(problems: ProblemSet) -> float:
    """One at which the largest cost is in range, whatever the weights."""
    weights = problems.response.weights
    return 1.0 if weights is None or problems.spec.is_mean else 1 / float(weights.max())


def _has_known_null(problem: Problem) -> bool:
    """Whether `null_model` is the best of the empty models, and its duals are its derivatives."""
    loss, penalty = problem.loss, problem.penalty
    has_exact_intercept = loss.offsets is None or loss.targets is not None
    is_zero = not problem.null_model()[:-1].any()
    return loss.is_smooth and has_exact_intercept and is_zero and penalty.holds_every_column


def _span(problem: Problem) -> tuple[float, float, float]:
    """As multiples of the problem's C. They are infinite if no weight can move."""
    design, penalty, costs = problem.design, problem.penalty, problem.loss.costs[:, None]
    null = Point(problem, problem.null_model())
    duals, correlations, total = null.duals, null.correlations, costs.sum()
    sums = design.rmatvec(costs.copy())
    if design.intercept:  # what a better intercept would leave of them
        shifts = duals.sum(axis=0) / total
        duals, correlations = duals - costs * shifts, correlations - sums * shifts
    pulls = penalty.dual_norms(correlations, null.theta)
    loss = null.value - penalty.value(null.theta)
    if not (penalty.l1 + penalty.l2 and pulls.max() > 0 and loss > 0):
        return math.inf, math.inf, math.inf
    variance = (duals**2 / costs).sum() / total / duals.shape[1]  # of a row's dual over its cost
    curvature = variance * duals.shape[1] * total / (2 * loss)
    factors = np.broadcast_to(penalty.by_column.factors if penalty.by_column else 1.0, pulls.shape)

    direction = np.vstack([np.sign(correlations[:-1]) * pulls / pulls.max(), np.zeros(pulls.shape[1])])
    change = design.scores(direction)
    change -= design.intercept * (costs * change).sum(axis=0) / total
    bend = curvature * max(float((costs * change**2).sum()), 1e-300)
    first = SETTINGS.first_share * penalty.l2 * float((factors * direction[:-1] ** 2).sum()) / bend

    squares = design.finite(design.column_squares(costs.copy()))[:-1]
    spreads = np.broadcast_to(squares - sums[:-1] ** 2 / total, pulls.shape)
    noise = np.sqrt(np.maximum(spreads, 0) * variance * costs.mean())  # the standard errors of g
    is_tall = design.n_rows >= SETTINGS.rows_per_column * design.n_columns
    counts = (
        (pulls > 0)
        & (spreads > 1e-12 * squares)
        & (is_tall | (pulls * factors > SETTINGS.clear_signal * noise))
    )
    starts = factors[counts] * (
        penalty.l2 / (curvature * spreads[counts]) + penalty.l1 / np.maximum(pulls * factors, noise)[counts]
    )
    last = SETTINGS.last_multiple * max(starts.max(initial=0), first / SETTINGS.first_share)
    return first, last, penalty.l1 / pulls.max()


def _fitted_entry(problems: ProblemSet, guess: float) -> float:
    """From the duals of a fit at so small a C that its model is empty."""
    for _ in range(4):
        fitted = problems.at(C := guess / 100, problems.spec.l1_ratio)
        greatest = 0.0
        for number, solution in enumerate(solve(fitted, Stopping(1e-12, 1000)).solutions):
            problem = fitted.problem(number)
            point = Point(problem, problem.design.centred(solution.theta))
            duals = None if problem.loss.is_smooth else solution.duals
            correlations = point.correlations if duals is None else problem.design.rmatvec(duals)
            greatest = max(greatest, problem.penalty.dual_norms(correlations, point.theta).max())
        if greatest < 1e-12 * fitted.penalty.l1:  # the free columns leave nothing to explain
            return guess
        guess = C * fitted.penalty.l1 / greatest
        if guess > 2 * C:
            break
    return (1 - 1e-5) * guess  # those duals are not exact
