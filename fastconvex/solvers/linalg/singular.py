"""A little curvature for free columns that are combinations of others, such as a whole one-hot group.

Along such a combination the Hessian is singular, and the gradient is only rounding. Newton's method would
divide the one by the other. A proximal term keeps that step tiny, and leaves the optimum where it is.

Source: Levenberg, "A method for the solution of certain non-linear problems in least squares" (1944).
"""

from dataclasses import replace

import numpy as np

from ..._kernels.arrays import Floats, Indices
from ...data.collinearity import LARGEST_GRAM, near_collinearity, redundant_columns
from ...problem.penalty import Penalty
from ...problem.problem import Problem

DAMPING = 1e-9  # of a column's own curvature. It must outweigh the rounding of a Gram matrix


def singular_columns(problem: Problem) -> Indices:
    """The free columns that need damping. If only some rows have curvature, that may be any of them."""
    design, loss, free = problem.design, problem.loss, problem.penalty.free_columns
    if not problem.penalty and design.n_columns < LARGEST_GRAM:
        among, free = (), np.arange(design.n_columns)
    elif not (among := tuple(free.tolist())) or len(free) >= LARGEST_GRAM:
        return free
    if loss.has_linear_pieces:
        return free
    if near := design.remembered(near_collinearity, *among):  # nearly collinear ones keep their curvature
        return np.intersect1d(near.redundant, free)
    # Without an intercept, the constant column is zero, and so is always among them.
    redundant = redundant_columns(design, *among)
    return free if len(redundant) > (not design.intercept) else free[:0]


def damped(penalty: Penalty, columns: Indices, diagonal: Floats) -> Penalty:
    """The penalty with damping on these columns, for a Hessian with the given diagonal."""
    damping = np.zeros((len(diagonal), 1))
    damping[columns, 0] = DAMPING * diagonal[columns].max(axis=1)
    return replace(penalty, damping=damping)
