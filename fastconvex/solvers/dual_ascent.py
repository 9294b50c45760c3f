"""Dual coordinate ascent, for any loss with an L2 penalty, when there are too many columns to factorise.

It visits rows in a random order and solves for one row's duals at a time. An iteration makes as many
visits as there are rows, skipping those whose duals rest firmly at an end of their range, and then
scores all rows afresh. The method is quick on well-scaled data and crawls otherwise, so it ends as
soon as its own progress says so.
"""

import math
from collections.abc import Generator
from functools import partial

import numpy as np

from .._kernels.arrays import Floats, Indices
from .._kernels.workers import row_blocks
from ..problem.design import ROW_WORK
from ..problem.duality import lower_bound
from ..problem.losses import MarginLoss
from ..problem.objective import Problem
from .driver import Iterate, Proof
from .separation import best_scaling

INTERCEPT_RATE = 0.01  # times the mean squared length of a row
LONGEST_SLICE = 2e9  # of work, between chances for Ctrl-C
MOST_SWEEPS = 50  # in one iteration
WINDOW = 5  # the fewest iterations from which progress is judged


def dual_ascent(
    problem: Problem, tol: float, start: Floats | None = None
) -> Generator[Iterate, None, Floats | None]:
    """Returns, on giving up, the best start that it knows for another method."""
    design, is_hinge = problem.design, problem.loss.kind == "hinge"
    rate = INTERCEPT_RATE * (float(design.row_squares.mean()) or 1.0) if design.intercept else 0.0
    theta, duals, scores = _starting_point(problem, start)
    random, everyone = np.random.default_rng(0), np.arange(design.n_rows)
    gaps: list[float] = []
    while True:
        model, objective = best_scaling(problem, theta, scores)
        imbalance = duals.sum(axis=0)
        dual = _dual_objective(problem, theta, duals) - float(theta[-1] @ imbalance)
        expected_gap = abs(objective / dual - 1) if dual > 0 else math.inf
        yield Iterate(model, objective, expected_gap, partial(_prove, problem, model, objective, duals))
        gaps.append(min([expected_gap, *gaps[-1:]]))
        if _iterations_needed(gaps, tol) > (300 if is_hinge else 100):
            return model if expected_gap < 0.5 else start

        awake, visits = _unsettled(problem, everyone, duals, scores) if duals.any() else everyone, 0
        for _ in range(MOST_SWEEPS):
            order = random.permutation(awake)
            theta[-1] += rate * imbalance
            met, imbalance = _sweep(problem, order, rate, theta, duals, imbalance)
            if (visits := visits + len(order)) >= 0.9 * design.n_rows:
                break
            awake = _unsettled(problem, order, duals, met)
        scores = design.scores(theta)


def _starting_point(problem: Problem, start: Floats | None) -> tuple[Floats, Floats, Floats]:
    """Theta, duals and scores: those that a given model implies if they beat zero, or else zero."""
    if start is not None:
        point = problem.evaluate(start)
        theta = np.vstack([point.combined[:-1], start[-1:]])
        if _dual_objective(problem, theta, point.duals) > 0:
            return theta, point.duals, problem.design.scores(theta)
    per_row = problem.design.n_rows, problem.loss.width
    return np.zeros(problem.shape), np.zeros(per_row), np.zeros(per_row)


def _sweep(
    problem: Problem, order: Indices, rate: float, theta: Floats, duals: Floats, imbalance: Floats
) -> tuple[Floats, Floats]:
    """Returns the scores that the rows had when visited, and the duals' new sums."""
    design, met, intercepts = problem.design, np.empty(len(order)), theta[-1].copy()
    work = problem.pass_work * len(order) / design.n_rows
    for start, stop in row_blocks(len(order), work, most=work / LONGEST_SLICE):
        design.workers.stop_if_cancelled()
        design.matrix.ascend(
            problem.loss.kernel, order[start:stop], design.row_squares, rate, theta, duals, met[start:stop]
        )
    return met[:, None], imbalance + (theta[-1] - intercepts) / (rate or 1)


def _dual_objective(problem: Problem, theta: Floats, duals: Floats) -> float:
    """Ignores the intercept's constraint, so it is an estimate and no bound."""
    parts = problem.design.over_rows(partial(problem.loss.kernel.dual_value, duals), duals.size * ROW_WORK)
    return sum(parts) - problem.penalty.value(theta)


def _unsettled(problem: Problem, rows: Indices, duals: Floats, scores: Floats) -> Indices:
    """All rows but those at an end whose margin is on that end's side by more than margins still move."""
    loss = problem.loss
    if not isinstance(loss, MarginLoss) or loss.kind == "logistic":
        return rows
    costs = loss.signed_costs[rows]
    pulls, surplus = duals[rows, 0] / costs, np.sign(costs) * scores[:, 0] - 1
    at_zero, at_cap = pulls == 0, pulls == loss.cap
    errors = (surplus + pulls / (loss.stiffness or math.inf))[~(at_zero | at_cap)]
    band = 3 * math.sqrt(errors @ errors / len(errors)) if len(errors) else 1.0
    unsettled = rows[~(at_zero & (surplus > band) | at_cap & (surplus < -band))]
    return unsettled if len(unsettled) else rows


def _iterations_needed(gaps: list[float], tol: float) -> float:
    """In all, if the gap goes on falling as it has over the later half of the iterations."""
    if len(gaps) <= WINDOW + 1:
        return 0.0
    span = max(len(gaps) // 2, WINDOW)
    earlier, latest, target = gaps[-1 - span], gaps[-1], max(tol, 1e-16)
    if not 0 < latest < earlier:
        return math.inf
    return len(gaps) + span * max(math.log(latest / target), 0) / math.log(earlier / latest)


def _prove(problem: Problem, theta: Floats, objective: float, duals: Floats) -> Proof:
    return Proof(theta.copy(), objective, lower_bound(problem, duals))
