"""Maximum likelihood: Newton's method with no penalty, where an optimum need not exist.

Problem: minimise sum of c_i loss(x_i . w + b).

Method: newton.py, with the exact Hessian at every step. Duals must satisfy X' duals = 0, which the Newton
step gives to rounding. The certificate is handed that step too, since it shows any separation of the classes.

Source: McCullagh and Nelder, "Generalized Linear Models" (1989), and for separation Albert and Anderson, "On
the existence of maximum likelihood estimates in logistic regression models" (1984).
"""

from functools import partial

import numpy as np

from ..._kernels.arrays import Floats
from ...certificate.primal import Point
from ...certificate.proof import Candidate
from ...certificate.separation import MOVING
from ...problem.problem import Problem
from ..iterate import Iterate, Iterates, Target
from ..linalg.hessian import Hessian
from ..linalg.preconditioner import Preconditioner, precondition
from .dual_step import moved_bound
from .newton import newton_states
from .settings import SETTINGS


def applies(problem: Problem) -> bool:
    return problem.loss.is_smooth and not problem.penalty


def solve(problem: Problem, target: Target, start: Floats | None) -> Iterates:
    negligible_loss = min(target.gap, 1e-4) * problem.loss.class_costs.min()
    for state in newton_states(problem, start):
        point, directions = state.point, state.directions
        if point.value <= max(negligible_loss, 1e-200) and problem.loss.margins(point.scores).min() > 0:
            # Theta itself is then a direction that raises every margin.
            yield Iterate(point.theta, point.value, 0.0, partial(Candidate, point, step=point.theta))
            return
        # The last digits cost little beside the exact Hessians before them, and `summary` needs them anyway.
        assert directions.hessian is not None
        candidate = partial(_candidate, problem, point, directions.hessian, directions.preconditioner)
        yield Iterate(point.theta, point.value, state.excess, candidate, is_cheap=True)


def _candidate(problem: Problem, point: Point, hessian: Hessian, preconditioner: Preconditioner) -> Candidate:
    step = _solved(hessian, preconditioner, -point.gradient)
    moving = np.flatnonzero(np.abs(problem.loss.gains(problem.design.scores(step))) > MOVING)
    if len(moving):
        # An outlier's margin moves too, but only along with a small move of the other rows. Remove that part.
        others = hessian.without(moving)
        factor = precondition(others, np.inf, np.inf, seed=0)[0]
        step = step - _solved(others, factor, others.design.hessian_product(others.curvature, step))
        if problem.loss.gains(problem.design.scores(step)).max() > MOVING:
            return Candidate(point, step=step)
    most_steps = _most_products(preconditioner)
    bound = moved_bound(problem, point, hessian, preconditioner, 0, most_steps, is_exact=most_steps == 0)
    return Candidate(point, bound, None if len(moving) or bound.value > 0 else step)


def _solved(hessian: Hessian, preconditioner: Preconditioner, right_side: Floats) -> Floats:
    if not (most_steps := _most_products(preconditioner)):
        return preconditioner.solve(right_side)
    return hessian.solve(right_side, preconditioner.solve, lambda _, left: left < 1e-14, most_steps)[0]


def _most_products(preconditioner: Preconditioner) -> int:
    """Zero after an accurate factorisation, where products would only chase noise along collinear columns."""
    refinements = SETTINGS.most_refinements if preconditioner.is_ill_conditioned else 0
    return refinements if preconditioner.is_whole else SETTINGS.most_products
