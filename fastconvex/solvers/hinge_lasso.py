"""The hinge loss with an L1 or elastic-net penalty: the method of multipliers around proximal Newton.

Each round solves the problem with the hinge's corner rounded, as in multipliers.py. The duals that
prove a round's optimum are feasible for the hinge too, and its pulls are the next round's preloads.
"""

import math
from functools import partial
from itertools import islice

import numpy as np

from .._kernels.arrays import Floats
from ..problem.duality import Bound, lower_bound, relative_gap
from ..problem.objective import Problem
from .driver import Iterate, Iterates, Proof
from .multipliers import COLD_STIFFNESS, GREATEST_STIFFNESS, GROWTH, rounded_hinge
from .proximal_newton import proximal_newton

ROUND_ITERATIONS = 30


def hinge_lasso(problem: Problem, tol: float, start: Floats | None = None) -> Iterates:
    theta = problem.blank_model() if start is None else start
    stiffness, pulls, gap = COLD_STIFFNESS, None, math.inf
    while True:
        rounded = rounded_hinge(problem, stiffness, pulls)
        theta, pulls, bound = _solve_round(problem, rounded, theta, accuracy=0.03 * min(max(gap, tol), 0.1))
        objective = problem.value(theta, problem.design.scores(theta))
        gap = relative_gap(objective, bound.value)
        yield Iterate(theta, objective, 0.0, partial(Proof, theta, objective, bound))
        stiffness = min(stiffness * GROWTH, GREATEST_STIFFNESS)


def _solve_round(
    problem: Problem, rounded: Problem, start: Floats, accuracy: float
) -> tuple[Floats, Floats, Bound]:
    """A round is solved once its duals need hardly any shrinking to meet the L1 threshold."""
    for count, iterate in enumerate(islice(proximal_newton(rounded, accuracy, start), ROUND_ITERATIONS)):
        if count > 0 and iterate.expected_gap <= accuracy:
            pulls = rounded.evaluate(iterate.theta).duals
            if np.abs(iterate.prove().bound.duals).sum() >= (1 - accuracy) * np.abs(pulls).sum():
                break
    pulls = rounded.evaluate(iterate.theta).duals
    return iterate.theta, pulls, lower_bound(problem, iterate.prove().bound.duals)
