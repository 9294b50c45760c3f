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
from .directions import Directions
from .driver import Iterate, Iterates, Proof, Reason
from .dual_move import moved_bound
from .newton import newton_states
from .preconditioner import precondition

MOVING = 0.05  # a change of margin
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
    step, _ = hessian.solve(-point.gradient, preconditioner.solve, _is_exact, most_steps)
    moving = np.flatnonzero(np.abs(margin_gains(problem, step)) > MOVING)
    if len(moving):
        # An outlier moves too, but only by moving the other rows a little. Take that part away.
        others = hessian.without(moving)
        factor = precondition(others, np.inf, np.inf, seed=0)[0]
        gains = margin_gains(
            problem, step - others.solve(others.times(step), factor.solve, _is_exact, most_steps)[0]
        )
        if gains.max() > MOVING:
            # No bound is offered, lest the fit end without learning whether an optimum exists.
            verdict: Reason | None = "separable" if gains.min() > -1e-4 * gains.max() else None
            return Proof(point.theta, point.value, lower_bound(problem, 0 * point.duals), verdict)
    bound = moved_bound(problem, point, hessian, preconditioner, 0, most_steps)
    is_flat = not len(moving) and abs(np.vdot(point.gradient, step)) <= FLAT * point.value
    return Proof(point.theta, point.value, bound, "flat" if is_flat and bound.value <= 0 else None)


def margin_gains(problem: Problem, step: Floats) -> Floats:
    """How much a step raises each row's score for its own class, against each rival."""
    change, loss = problem.design.scores(step), problem.loss
    if loss.width == 1:
        return loss.margins(change)
    return np.take_along_axis(change, loss.labels[:, None], axis=1) - change


def _is_exact(_: Floats, left: float) -> bool:
    return left < 1e-12
