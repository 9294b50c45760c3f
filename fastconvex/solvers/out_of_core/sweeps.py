"""Dual coordinate ascent on whichever rows are in memory, while the duals of all the others are held fixed.

The weights are X' duals. The intercept and a few heavy columns would make all rows nearly parallel, and so
the steps short. Their coefficients follow X' duals at a reduced rate, and catch up between sweeps, as in
dual/coordinate_ascent.py.

That solver has every row's dual at hand, and works on one problem throughout. Here the rows come and go, so
the state that lasts is only theta and X' duals, and the rates are estimated from a weighted sample. The two
share their kernel and the settings of a sweep.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._kernels.arrays import Floats, Indices
from ...problem.blocks import BlockProblem
from ...problem.problem import Problem
from ..dual.heavy_columns import capped_rates
from ..dual.settings import SETTINGS as ASCENT
from ..null_model import null_theta
from ..sampling import shuffled


class SweepSettings(NamedTuple):
    # A column's rate is reduced if it holds more than this share of the rows' squared length.
    heaviest_share: float = 0.005
    # That share is of the reduced lengths, so the cap is found by this many fixed-point iterations.
    cap_rounds: int = 12
    # A column that gives the objective less curvature than this for each row slows nothing.
    harmless_curvature: float = 0.05
    # The smallest class's duals must be able to move the intercept this far. With less, it oscillates.
    intercept_range: float = 20
    # For the sake of that range, a column may keep at most this share of the rows' squared length.
    greatest_share: float = 0.125
    # The most rounds of revisits after one sweep.
    most_revisits: int = 4
    # The most sweeps in `Sweeper.settle`.
    most_sweeps: int = 100
    # Inactive rows are visited again after this many sweeps.
    recall: int = 8


SETTINGS = SweepSettings()


class Rows(NamedTuple):
    """Some rows, with what sweeps read and write for each."""

    problem: Problem
    duals: Floats
    squares: Floats  # their squared lengths, from `Sweeper.row_squares`
    scores: Floats  # from each row's last visit, if the loss has a flat region


class Sweeper:
    """Holds the model that the duals of all rows imply, and improves it. The duals start as zeros."""

    def __init__(self, problem: BlockProblem) -> None:
        design, self._random = problem.sample.design, np.random.default_rng(0)
        self.theta = null_theta(problem.sample, problem.class_costs)
        self._rates = _rates(problem, is_at_kink=not problem.sample.loss.is_smooth and bool(self.theta.any()))
        self._kernel_rates = design.scaled(self._rates, 2)
        self._has_rates = bool((self._kernel_rates[:-1] != 1).any())
        self._slow = np.flatnonzero(np.append(self._rates[:-1] < 1, design.intercept))
        self._is_penalised = (self._slow < design.n_columns)[:, None]
        self._slow_correlations = np.zeros_like(self.theta[self._slow])

    @property
    def correlations(self) -> Floats:
        """X' duals"""
        correlations = self.theta.copy()
        correlations[self._slow] = self._slow_correlations
        return correlations

    def resume(self, theta: Floats, correlations: Floats) -> None:
        """Goes on from the duals of the model `theta`, given their `correlations`, X' duals."""
        self.theta, self._slow_correlations = correlations.copy(), correlations[self._slow]
        self.theta[self._slow] = theta[self._slow]

    def row_squares(self, problem: Problem) -> Floats:
        return problem.design.row_squares(self._rates / ASCENT.over_relaxation)

    def improve(self, rows: Rows) -> float:
        """One sweep, whose gain it returns, and further visits to the rows that moved most."""
        order, gains = self.sweep(rows, np.arange(len(rows.duals)))
        gain, enough = float(gains.sum()), ASCENT.revisit_gain * gains.mean()
        for _ in range(SETTINGS.most_revisits):
            if len(order := order.compress(gains > enough)) <= len(rows.duals) / 100:
                break
            order, gains = self.sweep(rows, np.sort(order))
        return gain

    def settle(self, rows: Rows, most_visits: float) -> None:
        """Many sweeps with shrinking, for a loss with a flat region."""
        visits = 0
        for sweeps in range(SETTINGS.most_sweeps):
            if sweeps % SETTINGS.recall == 0:
                active = np.arange(len(rows.duals))
            if len(active):
                visits += len(self.sweep(rows, active)[0])
            if visits >= most_visits:
                break
            active = active.compress(slacks(rows, active) < ASCENT.shrinking)

    def sweep(self, rows: Rows, active: Indices) -> tuple[Indices, Floats]:
        """Returns the order of the visits, and each one's gain: the squared length of its step."""
        design, slow, rates = rows.problem.design, self._slow, self._rates[self._slow, None]
        design.workers.stop_if_cancelled()
        self.theta[slow] += rates * (self._slow_correlations - self._is_penalised * self.theta[slow])
        before, order, gains = self.theta[slow], shuffled(active, self._random), np.empty(len(active))
        theta = design.scaled(self.theta)  # the kernel reads X in the user's units
        state = self._kernel_rates, self._has_rates, theta, rows.duals, rows.scores
        design.matrix.ascend(rows.problem.loss.kernel, order, rows.squares, *state, gains)
        self.theta = design.scaled(theta, -1)
        self._slow_correlations += (self.theta[slow] - before) / rates
        return order, gains


def slacks(rows: Rows, chosen: Indices | slice) -> Floats:
    """How far each margin is from moving a dual that rests at an end of its range, in typical errors.

    It is negative for the rows whose duals are free to move. The loss has a flat region.
    """
    loss = rows.problem.loss
    costs = loss.signed_costs[chosen]
    alphas = rows.duals[:, 0][chosen] / costs
    errors = np.sign(costs) * rows.scores[:, 0][chosen] - 1
    if loss.rho:
        errors += alphas / loss.rho
    sides = (alphas == 0).astype(float) - (alphas == loss.dual_bound)
    free = np.abs(errors) * (sides == 0)
    typical = np.sqrt(free @ free / max(np.count_nonzero(free), 1)) or 1.0
    return (sides * errors - free) / typical


def _rates(problem: BlockProblem, is_at_kink: bool) -> Floats:
    """Rates under which no column dominates the rows' squared lengths, as the sample shows them.

    `is_at_kink` says that the start puts a class on the hinge's kink, where even a tiny curvature slows the
    ascent.
    """
    design, loss = problem.sample.design, problem.sample.loss
    squares = design.finite(design.column_squares(loss.costs[:, None] / loss.costs.sum()))[:-1, 0]
    used = squares[squares > 0]
    share, cap = max(SETTINGS.heaviest_share, 3 / (len(used) + 1)), math.inf
    for _ in range(SETTINGS.cap_rounds):
        cap = max(share * float(np.minimum(used, cap).sum()), 1e-300)
    for_range = SETTINGS.intercept_range / problem.class_costs.min()
    cap = max(cap, min(for_range, SETTINGS.greatest_share * used.sum()))
    if not is_at_kink:
        curvature = min(loss.max_curvature, 10) * problem.class_costs.sum() / problem.n_rows
        cap = max(cap, SETTINGS.harmless_curvature / curvature)
    return capped_rates(squares, cap, design.intercept)
