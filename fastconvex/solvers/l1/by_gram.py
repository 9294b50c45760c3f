"""The step of proximal Newton, with the Hessian written out over a working set of columns.

It minimises the quadratic model plus the L1 penalty, within the bounds. Coordinate descent finds the face,
which is the coefficients' signs and the active bounds. An exact solve on that face follows, so
ill-conditioning costs little.
"""

from typing import NamedTuple

import numpy as np

from ..._kernels import native
from ..._kernels.arrays import Floats, Indices
from ...certificate.primal import Point
from ...problem.penalty import Terms
from ...runtime.workers import Workers
from ..linalg.cholesky import Cholesky
from ..linalg.hessian import Hessian
from ..linalg.preconditioner import centred_intercepts, hessian_matrix
from .settings import SETTINGS

DAMPING = 1e-15  # relative to the diagonal; it keeps steps finite along collinear columns
SHIFT_DAMPING = 1e-9  # the same along a shift of all classes, so that rounding is not magnified there
MOST_FIXED = 300  # coefficients that one exact solve may fix at zero, or at a bound


class Expansion(NamedTuple):
    """The point about which a quadratic model is made, with the gradient there."""

    theta: Floats
    gradient: Floats


def _restricted(hessian: Hessian, point: Point | Expansion, columns: Indices) -> tuple[Floats, Floats, Terms]:
    """The flattened coefficients, gradient and terms of the working set."""
    inside = np.append(columns, len(point.theta) - 1)
    terms = hessian.penalty.terms(hessian.shape, columns).take(slice(None))
    return point.theta[inside].ravel(), point.gradient[inside].ravel(), terms


def step_by_gram(
    hessian: Hessian, point: Point | Expansion, columns: Indices, accuracy: float
) -> tuple[Floats, float]:
    """The flattened step for the columns and the intercept, and the worst violation that is left."""
    start, first_gradient, terms = _restricted(hessian, point, columns)
    matrix = hessian_matrix(hessian, columns)
    x, violation, is_ill_conditioned = minimise_model(
        matrix, hessian.width, start, first_gradient, terms, accuracy, hessian.design.workers
    )
    return _refined_step(hessian, point, columns, matrix, x) if is_ill_conditioned else x - start, violation


def minimise_model(
    matrix: Floats,
    width: int,
    start: Floats,
    first_gradient: Floats,
    terms: Terms,
    accuracy: float,
    workers: Workers,
) -> tuple[Floats, float, bool]:
    """The minimum, the worst KKT violation there, and whether the matrix is ill-conditioned.

    It changes the matrix.
    """
    diagonal = matrix.reshape(-1)[:: len(matrix) + 1]
    diagonal *= 1 + DAMPING
    diagonal[diagonal <= 0] = 1
    if width > 1:  # a shift of all intercepts changes nothing, so it is held still
        matrix[-width:, -width:] += diagonal[-width:].min() / width
        free = np.flatnonzero(terms.thresholds[:-width:width] == 0)  # so is a free column's shift
        blocks = matrix.reshape(-1, width, len(matrix) // width, width)
        blocks[free, :, free, :] += (
            SHIFT_DAMPING * diagonal.reshape(-1, width)[free].max(axis=1)[:, None, None]
        )
    x, gradient = start.copy(), first_gradient.copy()
    for _ in range(30):
        workers.stop_if_cancelled()
        native.descend_gram(matrix, terms.thresholds, SETTINGS.gram_sweeps, x, gradient, np.array(terms[1:]))
        is_ill_conditioned = _solve_on_support(matrix, terms, x, gradient, workers)
        violations = terms.violations(x, gradient)
        if (violation := float((violations - 1e-13 * np.abs(first_gradient)).max())) <= accuracy:
            break
    return x, max(violation, 0.0), is_ill_conditioned


def _refined_step(
    hessian: Hessian, point: Point | Expansion, columns: Indices, matrix: Floats, x: Floats
) -> Floats:
    """Refines x by conjugate gradients on its support. Products with X keep digits that the matrix lost."""
    start, _, terms = _restricted(hessian, point, columns)
    width, support = hessian.width, np.flatnonzero(terms.is_inside(x))
    places = (width * np.append(columns, len(point.theta) - 1)[:, None] + np.arange(width)).ravel()
    factor = Cholesky(matrix[np.ix_(support, support)])

    def spread(values: Floats, where: Indices) -> Floats:
        whole = np.zeros_like(point.theta)
        whole.flat[where] = values
        return whole

    def precondition(residual: Floats) -> Floats:
        residual = centred_intercepts(residual)
        solution = spread(factor.solve(residual.flat[places[support]]), places[support])
        return centred_intercepts(solution)

    slopes = point.gradient + hessian.times(spread(x - start, places))
    slopes += spread(terms.thresholds * np.sign(x), places)
    step = hessian.solve(-slopes, precondition, lambda _, left: left < 1e-16, most_steps=8)[0].flat[places]
    ends, breakpoints = _breakpoints(terms.face(x), x, step)
    if not np.isfinite(step).all():
        return x - start
    length = min(breakpoints.min(), 1)
    # The step is added to x - start, since adding it to x would round it away.
    return np.where(breakpoints == length, ends - start, (x - start) + length * step)


def _breakpoints(face: tuple[Floats, Floats], x: Floats, step: Floats) -> tuple[Floats, Floats]:
    """For each coordinate, the end of its face that the step heads for, and the length that reaches it."""
    ends = np.where(step < 0, *face)
    return ends, np.where(step != 0, np.maximum((ends - x) / step, 0), np.inf)


def _solve_on_support(matrix: Floats, terms: Terms, x: Floats, gradient: Floats, workers: Workers) -> bool:
    """Move to the minimum on x's face, fixing each coefficient that reaches zero or a bound on the way.

    Returns whether the support's matrix was too ill-conditioned to be factorised faithfully.
    """
    support = np.flatnonzero(terms.is_inside(x))
    block, values, terms = matrix[np.ix_(support, support)], x[support], terms.take(support)
    face, slopes = terms.face(values), gradient[support] + terms.thresholds * np.sign(values)
    factor = Cholesky(block.copy())
    step, fixed = -factor.solve(slopes), np.zeros(len(support), bool)
    updates = np.empty((min(len(support), MOST_FIXED), len(support)))
    for count in range(len(updates)):
        workers.stop_if_cancelled()
        product = block @ step
        if not (descent := -float(slopes @ step)) > 0:
            break
        ends, breakpoints = _breakpoints(face, values, step)
        first, best = int(breakpoints.argmin()), descent / max(float(step @ product), descent / 2)
        length = min(best, float(breakpoints[first]))
        values += length * step
        slopes += length * product
        if length == best:
            break
        values[first], fixed[first] = ends[first], True
        # With one more coefficient fixed, the inverse Hessian changes by a term of rank one.
        column = factor.solve((np.arange(len(support)) == first) * 1.0)
        column -= updates[:count, first] @ updates[:count]
        if not column[first] > 0:
            break
        updates[count] = column / np.sqrt(column[first])
        step = np.where(fixed, 0, (1 - length) * (step - column * (step[first] / column[first])))
    gradient += (values - x[support]) @ matrix[support]
    x[support] = values
    return factor.is_ill_conditioned
