"""Tests a step for separation, where some columns have no penalty and so an optimum need not exist.

Along a direction that separates some rows from the rest, the Newton decrement vanishes, but each step still
raises those rows' margins by about 1 and lowers none (Albert and Anderson, 1984). The verdict is then
"separable". Otherwise a vanishing decrement means an optimum. If rounding keeps X' duals from zero, and so
leaves no bound, the verdict is "flat".
"""

from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from .._kernels.arrays import Floats
from ..problem.blocks import BlockProblem
from ..problem.problem import Problem
from .primal import Point

MOVING = 0.05  # a change of margin that a step near an optimum would not make
LOWERING = 1e-4  # an inexact step may lower a margin by this share of the greatest rise
# A Poisson objective below this share of the least positive count has only zeros left to fit.
VANISHING = 1e-6
FLAT = 1e-11  # a Newton decrement below this share of the objective counts as zero

Verdict = Literal["separable", "flat"]


class Gains(NamedTuple):
    """What a step does to some rows: the least and greatest change of a margin, and the loss's slope."""

    least: float
    greatest: float
    slope: float


def gains_of(point: Point, change: Floats) -> Gains:
    gains = point.problem.loss.gains(change)
    return Gains(gains.min(), gains.max(), -float(np.vdot(point.duals, change)))


def judged(
    problem: BlockProblem, theta: Floats, objective: float, bound: float, gains: list[Gains]
) -> tuple[float, Verdict | None]:
    """The bound and a verdict, from what Newton's step does to the margins where there is no penalty.

    While margins still move, the bound is withheld, so that a fit cannot end before it is known to have an
    optimum.
    """
    lows, highs, slopes = zip(*gains, strict=True)
    if max(highs) > MOVING:
        return 0.0, "separable" if min(lows) > -LOWERING * max(highs) else None
    if bound > 0 or not abs(sum(slopes)) <= FLAT * objective:
        return bound, None
    # A step of zero has no slope either. A true decrement is at least gradient_j^2 / Hessian_jj for every j.
    gradient, diagonal = problem.map_reduce(partial(_gradient_and_diagonal, theta))
    return bound, "flat" if (gradient**2 <= 100 * FLAT * objective * diagonal).all() else None


def vanishing_objective(problem: Problem, floor: float) -> float:
    """An objective below this shows that there is no optimum. It is 0 where that test does not apply.

    All that is then left is the loss of rows that can approach zero and never reach it.
    """
    loss, penalty = problem.loss, problem.penalty
    if not (floor and loss.has_asymptote) or (loss.targets is not None and loss.targets.all()):
        return 0.0
    if penalty and not np.isinf(penalty.terms_at(penalty.free_columns)[1:]).any():
        return 0.0
    if loss.targets is None or not (counts := loss.costs * loss.targets).any():
        return floor
    return max(floor, VANISHING * float(counts[counts > 0].min()))


def judged_ray(problem: BlockProblem, ray: Floats, bound: float) -> tuple[float, Verdict | None]:
    """As `judged`, under a penalty with free columns. Only the ray's free and unbounded part is tested."""
    terms, is_free = problem.penalty.terms(ray.shape), np.zeros((len(ray), 1), bool)
    is_free[problem.penalty.free_columns] = is_free[-1] = True
    ray = ray * (is_free & np.isinf(np.where(ray > 0, terms.high, terms.low)))
    lows, highs, shares = zip(*problem.map_reduce(partial(_along, ray)), strict=True)
    if not max(highs) > MOVING:
        return bound, None
    return 0.0, "separable" if min(lows) > -LOWERING * max(highs) and min(shares) > -LOWERING else None


def _along(ray: Floats, block: Problem) -> list[tuple[float, float, float]]:
    """The least and the greatest change of a margin, and the least relative to its row's own terms.

    The last shows a falling margin even where an outlier makes the greatest change huge.
    """
    gains = block.loss.gains(block.design.scores(ray))
    terms = np.sqrt(block.design.row_squares(np.square(ray).sum(axis=1)))
    return [(gains.min(), gains.max(), (gains.min(axis=1) / (terms + 1e-300)).min())]


def _gradient_and_diagonal(theta: Floats, block: Problem) -> tuple[Floats, Floats]:
    point = Point(block, theta)
    return point.gradient, block.design.column_squares(block.curvature(point.scores))
