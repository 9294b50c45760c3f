"""Conjugate gradients on the duals, for a ridge regression of wide sparse data.

Problem: minimise sum of d_j w_j^2 / 2 + sum of c_i (y_i - x_i . w - b)^2 / 2. Its dual is a linear system
with one unknown for each row, whose squared residual is twice the duality gap.

Method: raw counts have long rows and heavy columns, and each would slow the iteration. So the preconditioner
includes the heaviest columns exactly, by Woodbury's identity, and only the diagonal of X X' for the others.

Source: Saunders, Gammerman and Vovk, "Ridge regression learning algorithm in dual variables" (1998).
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._kernels.arrays import EPSILON, Floats
from ...certificate.primal import Point
from ...certificate.proof import Candidate
from ...problem.problem import Problem
from ..iterate import Iterate, Iterates, Target
from ..linalg.cholesky import Cholesky
from .newton import RowModel, has_few_free_columns


class ConjugateGradientSettings(NamedTuple):
    # With fewer columns for each row, the primal system is the better one.
    columns_per_row: float = 1.5
    # The columns in the preconditioner. More save steps, but their factor then costs as much as a pass.
    heavy_columns: int = 500
    # The steps between iterates, so that evaluating them costs little.
    steps_per_iterate: int = 50
    most_steps: int = 10_000
    # After this many failed proofs, rounding must be the cause.
    most_failed_proofs: int = 50


SETTINGS = ConjugateGradientSettings()


def applies(problem: Problem) -> bool:
    design, penalty = problem.design, problem.penalty
    is_ridge = problem.loss.traits.is_quadratic and penalty.l2 > 0 and penalty.is_smooth
    is_wide = design.n_columns >= max(SETTINGS.columns_per_row * design.n_rows, 2 * SETTINGS.heavy_columns)
    return is_ridge and is_wide and not design.storage.stores_zeros and has_few_free_columns(problem)


def solve(problem: Problem, target: Target, start: Floats | None) -> Iterates:
    """The start is ignored, since its residuals would be far from any good duals."""
    point = Point(problem, problem.null_model())
    yield Iterate(point.theta, point.value, np.inf, partial(Candidate, point))
    model, scores = RowModel(point), problem.design.scores
    precondition, residuals, left = _preconditioner(model), 0 * model.roots, model.projected(model.targets)
    direction, size, dual, failed_proofs = 0 * left, np.inf, 0.0, 0
    for count in range(1, SETTINGS.most_steps + 1):
        descent = model.projected(precondition(left))
        previous, size = size, float(np.vdot(left, descent))
        if not size > 0:
            break
        direction = descent + size / previous * direction
        product = model.projected(direction + model.roots * scores(model.unclipped(direction)))
        length = size / float(np.vdot(direction, product))
        residuals, left = residuals + length * direction, left - length * product
        dual += length * size / 2
        gap = float(np.vdot(left, left)) / 2 / dual
        if gap <= target.gap or count % SETTINGS.steps_per_iterate == 0:
            theta = model.unclipped(residuals)
            theta = model.with_free(theta, model.targets - model.roots * scores(theta) - residuals)
            if (found := Point(problem, theta)).value < point.value:
                point = found
            candidate = partial(Candidate, point, model.roots * residuals)
            yield Iterate(point.theta, point.value, gap + EPSILON, candidate)
            if (failed_proofs := failed_proofs + (gap <= target.gap)) > SETTINGS.most_failed_proofs:
                break
    return point.theta


def _preconditioner(model: RowModel) -> Callable[[Floats], Floats]:
    design, inverse, curvature = model.design, model.inverse, model.roots**2

    def weights_for(inverse: Floats) -> Floats:
        return 1 / (1 + curvature * design.row_squares(inverse[:, 0])[:, None])

    sizes = (inverse * design.column_squares(curvature * weights_for(inverse)))[:-1, 0]
    heavy = np.sort(np.argpartition(-sizes, SETTINGS.heavy_columns)[: SETTINGS.heavy_columns])
    if not len(heavy := heavy[sizes[heavy] > 0]):
        return np.copy
    light = inverse.copy()
    light[heavy] = 0
    weights = weights_for(light)
    factor = Cholesky(
        design.gram((curvature * weights)[:, 0], heavy)[:-1, :-1] + np.diag(1 / inverse[heavy, 0])
    )

    def precondition(left: Floats) -> Floats:
        theta = np.zeros_like(inverse)
        theta[heavy, 0] = factor.solve(design.rmatvec(model.roots * weights * left)[heavy, 0])
        return weights * (left - model.roots * design.scores(theta))

    return precondition
