"""The method of multipliers, for a piecewise-linear loss whose interior-point steps would be costly.

Problem: minimise penalty(w) + sum of c_i loss(x_i . w + b), within bounds.

Method: as in hinge/augmented_lagrangian.py, but Newton or proximal Newton minimises each round's Huberised
loss. The duals that prove a round's optimum are feasible for the true loss too. The last digits come slowly,
but the first show which columns matter, and column_generation.py finishes on those if it can.

Source: Hestenes, "Multiplier and gradient methods" (1969).
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._kernels.arrays import Floats
from ...certificate.dual import Bound, relative_gap
from ...certificate.primal import Point, Primal
from ...certificate.proof import Candidate
from ...problem.problem import Problem
from ..hinge.augmented_lagrangian import SETTINGS as LAGRANGIAN
from ..hinge.augmented_lagrangian import huberised
from ..iterate import Iterate, Iterates, Target
from ..l1.proximal_newton import proximal_newton
from ..smooth.newton import newton
from . import column_generation
from .equations import is_affordable
from .programme import scalar_loss, typical_residual


class MultiplierSettings(NamedTuple):
    # After this many iterations, a round reports its progress before it goes on.
    round_iterations: int = 30
    # rho grows only if smoothing causes this share of the gap. Otherwise it would only spoil the duals.
    smoothing_share: float = 0.3
    # Below this gap, the duals show which columns matter.
    revealing_gap: float = 3e-3
    # After this many rounds that fail to halve the gap, even costly factorisations are quicker.
    slow_rounds: int = 3
    # It gives up if this many rounds together fail to halve the gap.
    patience: int = 20


SETTINGS = MultiplierSettings()


def solve(problem: Problem, target: Target, start: Floats | None = None) -> Iterates:
    theta, kinks = problem.null_model() if start is None else start, scalar_loss(problem).kinks
    if (model := Primal(problem, theta)).value == 0:  # as for a constant y
        yield Iterate(theta, 0.0, 0.0, partial(Candidate, model))
        return
    unit = typical_residual(problem, problem.null_model())
    smoothed = huberised(problem, rho := LAGRANGIAN.cold_rho / unit)
    least, greatest, gaps, slow_rounds, may_finish = math.inf, 0.0, [math.inf], 0, True
    while len(gaps) <= SETTINGS.patience or gaps[-1] < gaps[-SETTINGS.patience] / 2:
        accuracy = LAGRANGIAN.inexactness * min(max(gaps[-1], target.gap), 0.1)
        reached, is_solved = _solve_round(smoothed, theta, accuracy)
        point, bound = Point(smoothed, theta := reached.theta), Bound(problem, _duals_of(reached), near=theta)
        model = Primal(problem, point)
        yield Iterate(model.theta, model.value, 0.0, partial(Candidate, model, bound))
        least, greatest = min(least, model.value), max(greatest, bound.value)
        gaps.append(relative_gap(least, greatest))
        slow_rounds += not gaps[-1] < gaps[-2] / 2
        is_slow = slow_rounds >= SETTINGS.slow_rounds
        if may_finish and (is_slow or gaps[-1] <= SETTINGS.revealing_gap):
            columns = column_generation.likely_columns(problem, theta, point.correlations)
            if is_slow or not problem.penalty.l2 or is_affordable(problem, columns):
                may_finish = not (yield from column_generation.solve(problem, theta, columns))
        if is_solved:
            loss = problem.summed_loss(point.scores)
            smoothing_gap = loss - float(point.duals[:, 0] @ (kinks - point.scores[:, 0]))
            if not bound.value or smoothing_gap >= SETTINGS.smoothing_share * (model.value - bound.value):
                rho = min(rho * LAGRANGIAN.growth, LAGRANGIAN.greatest_rho / unit)
            smoothed = huberised(problem, rho, point.duals)


def _solve_round(smoothed: Problem, start: Floats, accuracy: float) -> tuple[Iterate, bool]:
    """The last iterate, and whether the round is solved.

    It is solved once the duals need hardly any scaling down to meet the L1 constraint.
    """
    solver = newton if smoothed.penalty.is_smooth else proximal_newton
    for count, iterate in enumerate(solver(smoothed, Target(accuracy), start)):
        if count > 0 and iterate.expected_gap <= accuracy:
            unshrunk = np.abs(Point(smoothed, iterate.theta).duals).sum()
            if np.abs(_duals_of(iterate)).sum() >= (1 - accuracy) * unshrunk:
                break
        if count == SETTINGS.round_iterations:
            return iterate, False
    return iterate, True


def _duals_of(iterate: Iterate) -> Floats:
    bound = iterate.candidate().duals
    assert isinstance(bound, Bound)
    return bound.duals
