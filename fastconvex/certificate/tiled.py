"""Both sides of a gap for softmax with the L2 penalty, from one pass that keeps nothing for each row.

The duals are minus the loss's derivatives at the model. They are made to sum to zero as in dual_blocks.py.
"""

from functools import partial

import numpy as np

from .._kernels.arrays import Floats
from ..problem.problem import Problem
from .dual_blocks import balanced
from .immutable import Immutable
from .primal import checked_theta


class TiledPoint(Immutable):
    """A model with its objective `value`, its `gradient` and a `bound` on the optimum."""

    def __init__(self, problem: Problem, theta: Floats) -> None:
        assert problem.loss.width > 1 and problem.penalty.is_l2
        self.problem, self.theta = problem, checked_theta(problem, theta)
        loss, dual_value, correlations = problem.sum_over_tiles(partial(_sums, self.theta))
        self.value = problem.penalty.value(self.theta) + loss
        self.gradient = problem.penalty.ridge(self.theta) - problem.design.finite(correlations)
        if problem.design.intercept:
            share, correlations = balanced(correlations, _class_sums(problem))
            dual_value *= share
        # The dual value is concave and is zero at zero, so a multiple of the duals keeps at least that share.
        conjugate = problem.penalty.conjugate(correlations)
        factor = min(dual_value / max(2 * conjugate, 1e-300), 1.0)
        self.bound = factor * (dual_value - factor * conjugate) if factor > 0 else 0.0


def _sums(theta: Floats, tile: Problem) -> tuple[float, float, Floats]:
    loss, _, duals, correlations = tile.design.loss_and_gradient(tile.loss.kernel, theta)
    return loss, tile.loss.kernel.dual_value(duals, 0, len(duals)), correlations


def _class_sums(problem: Problem) -> Floats:
    """X' costs, for each class."""
    design, loss = problem.design, problem.loss
    ends = np.bincount(loss.labels, minlength=loss.width).cumsum()
    by_class = np.split(np.argsort(loss.labels, kind="stable"), ends[:-1])
    alone = design.using(design.workers.alone())
    return np.hstack(
        design.workers.map(lambda rows: alone.take(rows).rmatvec(loss.costs[rows, None]), by_class)
    )
