"""Which coefficients an L1 step works on. One enters when its gradient exceeds the threshold."""

import numpy as np
from numpy.typing import NDArray

from ..._kernels.arrays import Floats, Indices
from ...certificate.primal import Point
from ...problem.problem import Problem
from .by_gram import Expansion
from .settings import SETTINGS


class WorkingSet:
    """The coefficients that are in use or near to entering, which on wide data are few."""

    def __init__(self, problem: Problem, point: Point | Expansion) -> None:
        self.problem, penalty = problem, problem.penalty
        thresholds = penalty.thresholds(problem.shape)[:-1].ravel()
        theta, gradient = point.theta[:-1].ravel(), point.gradient[:-1].ravel()
        is_near = np.abs(gradient) > SETTINGS.entering * thresholds
        self.places = np.flatnonzero((theta != 0) | is_near)  # in a flattened theta
        self.owners = self.places // problem.loss.width  # the column of each place
        theta, gradient, terms = theta[self.places], gradient[self.places], penalty.terms_at(self.owners)
        self.violations, is_in_use = terms.violations(theta, gradient), terms.is_inside(theta)
        # Those in use rank first.
        self.excess = np.where(is_in_use, np.inf, terms.steepest_descent(theta, gradient))
        self.worst = float(self.violations.max(initial=0))

    def columns(self) -> Indices:
        """The columns in use, and those nearest to entering."""
        firsts = np.flatnonzero(np.diff(self.owners, prepend=-1))
        columns, excess = self.owners[firsts], np.maximum.reduceat(self.excess, firsts)
        used = int(np.count_nonzero(excess == np.inf))
        tall = self.problem.design.n_rows // SETTINGS.rows_per_entering
        most = used + max(SETTINGS.fewest_entering, 2 * used, tall)
        return columns if len(columns) <= most else np.sort(columns[np.argpartition(-excess, most)[:most]])

    def within_reach(self, columns: Indices, needed: float) -> Indices:
        """The set's places in these columns, except those too far from entering to do so in one step."""
        least = -SETTINGS.reach * max(self.worst, needed)
        return self.places[(self.excess >= least) & self._is_among(columns)]

    def worst_outside(self, columns: Indices) -> float:
        """The largest KKT violation in any other column."""
        return float(self.violations[~self._is_among(columns)].max(initial=0))

    def _is_among(self, columns: Indices) -> NDArray[np.bool_]:
        if len(columns) == self.problem.design.n_columns:
            return np.ones(len(self.owners), bool)
        is_given = np.zeros(self.problem.design.n_columns, bool)
        is_given[columns] = True
        return is_given[self.owners]


def spread_step(problem: Problem, step: Floats, columns: Indices) -> Floats:
    """A flattened step for some columns and the intercept, shaped like theta."""
    direction = np.zeros(problem.shape)
    direction[np.append(columns, -1)] = step.reshape(-1, problem.loss.width)
    return direction
