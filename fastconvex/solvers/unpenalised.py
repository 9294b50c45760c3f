"""Maximum likelihood: Newton's method with no penalty, where an optimum need not exist.

A dual point must then satisfy X' duals = 0. If the Newton step does not give that to rounding, the
fit stops on the Newton decrement with no bound. Along a direction that separates some rows from the
rest, the decrement vanishes too, but the step keeps raising those rows' margins by about 1.
"""

from functools import partial

import numpy as np

from .._kernels.arrays import Floats
from ..problem.duality import lower_bound
from ..problem.objective import Point, Problem
from .driver import Iterate, Iterates, Proof, Reason
from .directions import Directions
from .dual_move import moved_bound
from .newton import newton_states

FLAT = 1e-11  # a relative Newton decrement


def unpenalised(problem: Problem, tol: float, start: Floats | None = None) -> Iterates:
    negligible_loss = min(tol, 1e-4) * problem.loss.class_costs.min()
    for state in newton_states(problem, start):
        point = state.point
        if point.value <= max(negligible_loss, 1e-200) and problem.loss.margins(point.scores).min() > 0:
            proof = Proof(point.theta, point.value, lower_bound(problem, 0 * point.duals), "separable")
            yield Iterate(point.theta, point.value, 0.0, lambda: proof)  # noqa: B023 (the loop ends here)
            return
        yield Iterate(
            point.theta, point.value, state.excess, partial(_prove, problem, point, state.directions)
        )


def _prove(problem: Problem, point: Point, directions: Directions) -> Proof:
    preconditioner, hessian = directions.preconditioner, directions.hessian
    assert hessian is not None
    most_steps = 1 if preconditioner.is_whole else 200  # more would chase noise along collinear columns
    step, _ = hessian.solve(-point.gradient, preconditioner.solve, lambda _, left: left < 1e-12, most_steps)
    decrement = abs(np.vdot(point.gradient, step))
    is_flat = decrement <= max(FLAT * point.value, 1e-6 * problem.loss.costs.min())
    verdict: Reason | None
    if np.abs(problem.design.scores(step)).max() > 0.2:
        # No bound is offered yet, lest the fit end without learning whether an optimum exists.
        bound, verdict = lower_bound(problem, 0 * point.duals), "separable" if is_flat else None
    else:
        bound = moved_bound(problem, point, hessian, preconditioner, 0, most_steps)
        verdict = "flat" if decrement <= FLAT * point.value and bound.value <= 0 else None
    return Proof(point.theta, point.value, bound, verdict)
