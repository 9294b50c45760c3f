"""The heavy columns that would slow dual ascent, such as raw numbers, stop words and the intercept.

They make all rows nearly parallel. So each one's coefficient moves by only a fraction, its rate, of the
change in X' r. The difference that a sweep leaves between such a coefficient and X' r is noise. Its square
enters the gap, but a tiny change of the duals removes it, which is called balancing here.
"""

import numpy as np

from ..._kernels.arrays import Floats, Indices
from ...data.design import Design
from ...problem.problem import Problem
from .settings import SETTINGS


def rates_and_squares(design: Design, harmless: float) -> tuple[Floats, Floats]:
    """Rates under which no column dominates the rows' squared lengths, and those lengths under the rates.

    A column keeps a rate of 1 if its mean square is below `harmless`.
    """
    size = max(design.n_rows // 16, SETTINGS.sampled_rows)
    sample = design.take(_spread(design.n_rows, size)) if 2 * size < design.n_rows else design
    rates = _rates(sample, np.full(sample.n_rows, 1 / sample.n_rows), harmless)
    squares = design.row_squares(rates / SETTINGS.over_relaxation)
    # A column that is huge in a few rows slows only them, and a low rate would keep it from its optimum.
    limit = SETTINGS.long_row * squares.mean()
    if (
        squares.max() > limit
        and (squares[squares > limit] - limit).sum() > SETTINGS.long_rows_share * squares.sum()
    ):
        rates = _rates(design, limit / np.maximum(squares, limit) / design.n_rows, harmless)
        squares = design.row_squares(rates / SETTINGS.over_relaxation)
    return rates, squares


def _rates(design: Design, row_weights: Floats, harmless: float) -> Floats:
    squares = design.finite(design.column_squares(row_weights[:, None]))[:-1, 0]
    by_rows = SETTINGS.few_rows_share / design.n_rows**0.5
    share = max(SETTINGS.heaviest_share, by_rows, 3 / (np.count_nonzero(squares) + 1))
    # With the k heaviest columns capped, cap = share * (k * cap + the sum of the others).
    heaviest = min(int(1 / share) // 2, len(squares) - 1)
    parted = np.partition(squares, len(squares) - heaviest - 1)
    top = np.sort(parted[len(squares) - heaviest - 1 :])
    others = parted[: len(squares) - heaviest - 1].sum() + top.cumsum()
    cap = max(float((share * others / (1 - share * np.arange(heaviest, -1, -1))).min()), harmless, 1e-300)
    return capped_rates(squares, cap, design.intercept)


def capped_rates(squares: Floats, cap: float, has_intercept: bool) -> Floats:
    """Rates that cut each column's mean square to `cap`, unless that would shorten the rows too little."""
    rates = np.append(cap / np.maximum(squares, cap), cap * has_intercept)
    if np.minimum(squares, cap).sum() > (1 - SETTINGS.least_cut) * squares.sum():
        rates[:-1] = 1
    return rates


def heaviest(rates: Floats) -> Indices:
    """The columns that are worth balancing, in order."""
    columns = np.flatnonzero(rates[:-1] < SETTINGS.balanced_rate)
    return np.sort(columns[np.argsort(rates[columns], kind="stable")[: SETTINGS.most_balanced]])


def balanced(
    problem: Problem, duals: Floats, row_squares: Floats, columns: Indices, excess: Floats
) -> tuple[Floats, float]:
    """Two-class duals that are moved to cancel the `excess` of X' r in the columns and the constant one.

    The move is a Newton step of the dual objective on a sample of the rows, each weighted by its dual's
    distance from the ends of its range. The second result estimates how far the dual objective then falls
    short of what it would be with no excess. It is infinite if the step is not feasible.
    """
    design, loss = problem.design, problem.loss
    rows = _spread(design.n_rows, min(design.n_rows, SETTINGS.balancing_rows))
    block, costs, sizes = design.take(rows).dense_rows(columns), loss.costs[rows], np.abs(duals[rows, 0])
    room = np.maximum(np.minimum(sizes, costs * loss.dual_bound - sizes), 0)
    gram = block.T @ (room[:, None] * block) + np.diag(np.append(np.ones(len(columns)), not design.intercept))
    scale = 1 / np.sqrt(gram.diagonal() + 1e-300)
    unit = gram * scale * scale[:, None] + 1e-12 * np.eye(len(gram))
    step = scale * np.linalg.solve(unit, scale * excess)
    if not np.abs(shares := block @ step)[room > 0].max(initial=0) < 1:
        return duals, np.inf
    moved = duals.copy()
    moved[rows, 0] -= room * shares
    return moved, float(step[:-1] @ step[:-1] + (room * (1 + room * row_squares[rows])) @ shares**2) / 2


def _spread(n_rows: int, count: int) -> Indices:
    """A random row from each of `count` stretches. Even steps could fall in with a period of the data."""
    edges = np.arange(count + 1) * n_rows // count
    return np.random.default_rng(0).integers(edges[:-1], edges[1:])
