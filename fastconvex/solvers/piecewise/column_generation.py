"""The interior-point method on the columns that are likely to be in use, with the others held at zero.

Method: the duals at that optimum show which other columns would lower the objective. They are added, until
there are none.

Source: Dedieu, Mazumder and Wang, "Solving L1-regularized SVMs and related linear programs: revisiting the
effectiveness of column and constraint generation" (2022).
"""

from collections.abc import Generator

import numpy as np

from ..._kernels.arrays import Floats, Indices
from ...problem.problem import Problem
from ..iterate import Iterate, Target
from .equations import equations_for
from .interior_point import follow_path
from .programme import Programme

NEARLY_ENTERING = 0.1  # a column is likely to enter if its gradient is within this share of its threshold


def likely_columns(problem: Problem, theta: Floats, correlations: Floats) -> Indices:
    terms = problem.penalty.terms(theta.shape)
    is_near = terms.steepest_descent(theta, -correlations) >= -NEARLY_ENTERING * terms.thresholds
    return np.flatnonzero(((theta != 0) | is_near)[:-1])


def solve(problem: Problem, theta: Floats, columns: Indices) -> Generator[Iterate, None, bool]:
    """Returns True if no column is left to add, and False if they have become too many to factorise."""
    while equations_for(problem, columns) is not None:
        iterates = follow_path(Programme(problem, columns), Target(0.0), theta)
        yield (vertex := next(each for each in iterates if each.expected_gap == 0))
        theta, duals = vertex.theta, vertex.candidate().duals
        assert isinstance(duals, np.ndarray)
        more = np.union1d(columns, likely_columns(problem, theta, problem.design.rmatvec(duals)))
        if len(more) == len(columns):
            return True
        columns = more
    return False
