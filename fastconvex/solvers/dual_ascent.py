"""Dual coordinate ascent, for any loss with an L2 penalty, when there are too many columns to factorise.

It visits rows in a random order and solves for one row's duals at a time. That is quick when rows
are nearly orthogonal, which a few heavy columns spoil, and the intercept most of all. So their
coefficients follow X' duals at a reduced rate, and close the distance between sweeps: the proximal
method of multipliers, which has the same optimum.

An iteration makes as many visits as there are rows, skipping those whose duals rest firmly at an
end of their range. Where the method crawls, it ends as soon as its own progress says so.
"""

import math
from collections.abc import Generator
from functools import partial

import numpy as np

from .._kernels.arrays import Floats, Indices
from .._kernels.workers import row_blocks
from ..problem.design import ROW_WORK, Design
from ..problem.duality import lower_bound
from ..problem.losses import MarginLoss
from ..problem.objective import Problem
from .driver import Iterate, Proof
from .sampling import shuffled
from .separation import best_scaling

HEAVIEST_SHARE = 0.005  # of the rows' squared length, for any one column
# Cost times a column's mean square. Below this it slows nothing, as the loss is soft enough.
HARMLESS_REACH = {"logistic": 0.2, "softmax": 0.2, "rounded_hinge": 0.025, "hinge": 0.005}
SAMPLED_ROWS = 20_000  # from which the columns' weights are judged
LONGEST_SLICE = 2e9  # of work, between chances for Ctrl-C
MOST_SWEEPS = 50  # in one iteration
WINDOW = 8  # the fewest iterations from which progress is judged


def dual_ascent(
    problem: Problem, tol: float, start: Floats | None, most_iterations: float
) -> Generator[Iterate, None, Floats | None]:
    """Returns, on giving up, the best start that it knows for another method."""
    ascent, gaps = _Ascent(problem, start), list[float]()
    while True:
        theta, objective = best_scaling(problem, ascent.theta, ascent.scores)
        dual = ascent.dual_estimate()
        expected_gap = abs(objective / dual - 1) if dual > 0 else math.inf
        yield Iterate(
            theta, objective, expected_gap, partial(_prove, problem, theta, objective, ascent.duals)
        )
        gaps.append(min([expected_gap, *gaps[-1:]]))
        if _iterations_needed(gaps, tol) > most_iterations:
            return theta if expected_gap < 10 else start
        ascent.iterate()


class _Ascent:
    def __init__(self, problem: Problem, start: Floats | None) -> None:
        self.problem, self.random = problem, np.random.default_rng(0)
        harmless = HARMLESS_REACH[problem.loss.kind] / float(problem.loss.costs.mean())
        self.rates, self.row_squares = problem.design.remembered(_rates, harmless)
        is_slow = self.rates < 1
        is_slow[-1] = problem.design.intercept
        self.slow, self.has_slow_columns = np.flatnonzero(is_slow), bool(is_slow[:-1].any())
        if start is not None:
            point = problem.evaluate(start)
            self.theta = point.combined.copy()
            self.theta[self.slow] = start[self.slow]
            self.duals, self.combined = point.duals, point.combined[self.slow]
            if self.dual_estimate() > 0:
                self.scores = problem.design.scores(self.theta)
                return
        per_row = problem.design.n_rows, problem.loss.width
        self.theta, self.duals, self.scores = np.zeros(problem.shape), np.zeros(per_row), np.zeros(per_row)
        self.combined = self.theta[self.slow]  # X' duals, in the slow columns

    def dual_estimate(self) -> float:
        """The dual objective, with the intercept standing in for its constraint. It is no bound."""
        design, kernel = self.problem.design, self.problem.loss.kernel
        rows_part = sum(design.over_rows(partial(kernel.dual_value, self.duals), self.duals.size * ROW_WORK))
        combined = self.theta.copy()
        combined[self.slow] = self.combined
        return rows_part - self.problem.penalty.value(combined) - float(self.theta[-1] @ combined[-1])

    def iterate(self) -> None:
        design = self.problem.design
        awake, visits = np.arange(design.n_rows), 0
        if self.duals.any():
            awake = _unsettled(self.problem, awake, self.duals, self.scores)
        for _ in range(MOST_SWEEPS):
            order = shuffled(awake, self.random)
            met = self._sweep(order)
            if (visits := visits + len(order)) >= 0.9 * design.n_rows:
                break
            awake = np.sort(_unsettled(self.problem, order, self.duals, met))
        self.scores = design.scores(self.theta)

    def _sweep(self, order: Indices) -> Floats:
        """Returns the scores that the rows had when they were visited."""
        design, slow, rates = self.problem.design, self.slow, self.rates[self.slow, None]
        penalised = (slow < design.n_columns)[:, None]
        self.theta[slow] += rates * (self.combined - penalised * self.theta[slow])
        before, met = self.theta[slow], np.empty(len(order))
        ascend = partial(design.matrix.ascend, self.problem.loss.kernel)
        work = self.problem.pass_work * len(order) / design.n_rows
        for start, stop in row_blocks(len(order), work, most=work / LONGEST_SLICE):
            design.workers.stop_if_cancelled()
            ascend(
                order[start:stop],
                self.row_squares,
                self.rates,
                self.has_slow_columns,
                self.theta,
                self.duals,
                met[start:stop],
            )
        self.combined += (self.theta[slow] - before) / rates
        return met[:, None]


def _rates(design: Design, harmless: float) -> tuple[Floats, Floats]:
    """Rates under which no column is much of the rows' squared length, and those lengths."""
    sample = design.take(np.arange(0, design.n_rows, math.ceil(design.n_rows / SAMPLED_ROWS)))
    squares = design.finite(sample.column_squares(np.full((sample.n_rows, 1), 1 / sample.n_rows)))[:-1, 0]
    share = max(HEAVIEST_SHARE, 10 / design.n_rows, 3 / (np.count_nonzero(squares) + 1))
    # With the k heaviest columns capped, cap = share * (k * cap + the sum of the others).
    heaviest = min(int(1 / share) // 2, len(squares) - 1)
    parted = np.partition(squares, len(squares) - heaviest - 1)
    top = np.sort(parted[len(squares) - heaviest - 1 :])
    others = parted[: len(squares) - heaviest - 1].sum() + top.cumsum()
    cap = max(float((share * others / (1 - share * np.arange(heaviest, -1, -1))).min()), harmless)
    rates = np.append(cap / np.maximum(squares, cap), cap * design.intercept)
    if np.minimum(squares, cap).sum() > 0.75 * squares.sum():  # too little gain to pay for reading rates
        rates[:-1] = 1
    return rates, design.row_squares(rates)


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
