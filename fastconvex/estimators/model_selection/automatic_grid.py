"""Grids of C that are computed from the data, so that they adapt to its units, its weights and its size.

Let r be the dual variables at the null model (w = 0), per unit of C, and let g = X' r. Under L1, coefficient
j leaves zero once C |g_j| exceeds its penalty. Under L2, w is about C g while C is small, and levels off once
C times the loss's curvature is comparable to the penalty's. Each loss is given the curvature of the squared
error that has the same value and the same dual variables at the null model.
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

WIDEST = 1e70  # limit on C times a weight, which leaves a grid room to grow within COST_RANGE


class Settings(NamedTuple):
    first_share: float = 0.01  # an L2 grid starts at this fraction of the best step along the gradient
    last_multiple: float = 10  # a column is mostly fitted at this multiple of the C at which it enters
    clear_signal: float = 2  # on wide data, only columns with |g| over this many standard errors count
    rows_per_column: int = 10  # with this many, every column can be estimated, so all of them count
    l2_step: float = 10**0.5  # the ratio of one C to the one before
    l1_step: float = 10**0.25  # an L1 model goes from null to full in half as many decades
    least_path: float = 100  # the least ratio of a path's last C to its first, as in glmnet on wide data
    most_points: int = 60  # in the grid of a search
    points_past_best: int = 2  # points that must score no better than the best; a grid grows by as many
    negligible_rise: float = 1e-4  # a rise under this fraction of the scores' range is a tie


SETTINGS = Settings()


class Span(NamedTuple):
    """The useful range of C, from a nearly null model at `first` to every useful column at `last`."""

    first: float
    last: float
    entry: float  # the C at which the first coefficient leaves zero under L1; 0 under L2

    def path(self, count: int) -> Floats:
        """A grid of `count` values of C over the range."""
        return np.geomspace(self.first, max(self.last, SETTINGS.least_path * self.first), count)


def span_of(problems: ProblemSet, l1_ratio: float) -> Span:
    """The range that covers all the problems of the set."""
    unit = problems.at(_reference_C(problems), l1_ratio)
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
    """The grid with which `Cs="auto"` begins. `further_Cs` may extend it."""
    spans = [span_of(problems, l1_ratio) for l1_ratio in l1_ratios]
    first, last = min(span.first for span in spans), max(span.last for span in spans)
    step = SETTINGS.l1_step if all(l1_ratios) else SETTINGS.l2_step
    steps = math.ceil(math.log(last / first, step) - 1e-6)
    most = 2 * SETTINGS.most_points // 3  # to leave room for growth
    return np.geomspace(first, first * step**steps, min(steps, most) + 1)


def is_rising(scores: Floats, n_rows: int) -> bool:
    """Whether a larger C may score better. `scores` has the axes (fold, l1_ratio, C)."""
    if not len(usable := usable_folds(scores)):
        return False
    means, past = usable.mean(axis=0), SETTINGS.points_past_best
    # If the held-out rows are separable, their loss falls for ever. So stop once the mean loss is under
    # 1 / n_rows of the worst, which is the least that n_rows rows can measure.
    if means.min() / n_rows < means[:, :-past].max() <= means.max() <= 0:
        return False
    rise = means[:, -past:].max() - means[:, :-past].max()
    return bool(rise > SETTINGS.negligible_rise * np.ptp(means) + 1e-13 * np.abs(means).max())


def levelled(scores: Floats, n_rows: int) -> Floats:
    """The scores, with a negligible rise at the end flattened so that it does not select the largest C."""
    count = scores.shape[-1]
    return (
        scores
        if is_rising(scores, n_rows)
        else scores[..., np.minimum(range(count), count - SETTINGS.points_past_best - 1)]
    )


def further_Cs(scores: Floats, Cs: Floats, n_rows: int) -> Floats:
    """The values to add to the grid. There are none once the scores stop rising or the grid is full."""
    count = min(SETTINGS.points_past_best, SETTINGS.most_points - len(Cs)) if is_rising(scores, n_rows) else 0
    return Cs[-1] * (Cs[1] / Cs[0]) ** np.arange(1, count + 1)


def _reference_C(problems: ProblemSet) -> float:
    """A C at which C times the largest weight is in the allowed range, whatever the weights."""
    weights = problems.response.weights
    return 1.0 if weights is None or problems.spec.is_mean else 1 / float(weights.max())


def _has_known_null(problem: Problem) -> bool:
    """Whether `null_model` is the optimum at w = 0, and its dual variables are the loss's derivatives."""
    loss, penalty = problem.loss, problem.penalty
    has_exact_intercept = loss.offsets is None or loss.targets is not None
    is_zero = not problem.null_model()[:-1].any()
    return loss.is_smooth and has_exact_intercept and is_zero and penalty.holds_every_column


def _span(problem: Problem) -> tuple[float, float, float]:
    """One problem's `Span`, as multiples of its C. They are infinite if no coefficient can leave zero."""
    design, penalty, costs = problem.design, problem.penalty, problem.loss.costs[:, None]
    null = Point(problem, problem.null_model())
    duals, correlations, total = null.duals, null.correlations, costs.sum()
    sums = design.rmatvec(costs.copy())
    if design.intercept:  # remove the part that a better intercept would explain
        shifts = duals.sum(axis=0) / total
        duals, correlations = duals - costs * shifts, correlations - sums * shifts
    dual_norms = penalty.dual_norms(correlations, null.theta)
    loss = null.value - penalty.value(null.theta)
    if not (penalty.l1 + penalty.l2 and dual_norms.max() > 0 and loss > 0):
        return math.inf, math.inf, math.inf
    variance = (duals**2 / costs).sum() / total / duals.shape[1]  # of dual / cost, over the rows
    curvature = variance * duals.shape[1] * total / (2 * loss)
    factors = np.broadcast_to(penalty.by_column.factors if penalty.by_column else 1.0, dual_norms.shape)

    direction = np.vstack(
        [np.sign(correlations[:-1]) * dual_norms / dual_norms.max(), np.zeros(dual_norms.shape[1])]
    )
    change = design.scores(direction)
    change -= design.intercept * (costs * change).sum(axis=0) / total
    curvature_along = curvature * max(float((costs * change**2).sum()), 1e-300)
    first = SETTINGS.first_share * penalty.l2 * float((factors * direction[:-1] ** 2).sum()) / curvature_along

    squares = design.finite(design.column_squares(costs.copy()))[:-1]
    spreads = np.broadcast_to(squares - sums[:-1] ** 2 / total, dual_norms.shape)
    noise = np.sqrt(np.maximum(spreads, 0) * variance * costs.mean())  # the standard errors of g
    is_tall = design.n_rows >= SETTINGS.rows_per_column * design.n_columns
    is_useful = (
        (dual_norms > 0)
        & (spreads > 1e-12 * squares)
        & (is_tall | (dual_norms * factors > SETTINGS.clear_signal * noise))
    )
    starts = factors[is_useful] * (
        penalty.l2 / (curvature * spreads[is_useful])
        + penalty.l1 / np.maximum(dual_norms * factors, noise)[is_useful]
    )
    last = SETTINGS.last_multiple * max(starts.max(initial=0), first / SETTINGS.first_share)
    return first, last, penalty.l1 / dual_norms.max()


def _fitted_entry(problems: ProblemSet, guess: float) -> float:
    """The C at which the first coefficient leaves zero, from the duals of a fit at a much smaller C."""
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
    return (1 - 1e-5) * guess  # a little lower, since those duals are not exact
