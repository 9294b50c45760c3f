"""The inverse of a constant Hessian, X' C X + D, as accurately as X itself allows.

A Cholesky factor of that matrix squares X's condition number. Where it loses too many digits, the triangle
comes from a QR factorisation of the rows instead: the seminormal equations. Where columns are combinations
of others and have no penalty, the solution with the shortest w is taken.

Source: Bjorck, "Numerical Methods for Least Squares Problems" (1996), sections 2.7, 6.6.5 and 7.4.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_solve, qr
from scipy.linalg.lapack import dpocon

from ..._kernels.arrays import Floats
from ...data.collinearity import near_collinearity, null_space
from .cholesky import Cholesky
from .hessian import Hessian

Inverse = Callable[[Floats], Floats]

LEAST_EIGENVALUE = 1e-11  # with a smaller one, a step of refinement would restore under three digits
QR_ENTRIES = 1 << 18  # in the rows that one QR factorisation takes in, which then stay in cache
MOST_QR_WORK = 1e11  # about ten seconds. It applies to sparse rows, whose Gram matrix costs far less
MOST_REFINEMENTS = 30  # steps of conjugate gradients, where QR is not affordable
MOST_PRODUCTS = 5000  # in conjugate gradients without a factor. It is large, since a restart loses progress


def by_factor(hessian: Hessian, gram: Floats) -> Inverse:
    """The inverse from a factorisation, given `gram` = X' C X."""
    design, penalty = hessian.design, hessian.penalty
    matrix = gram + np.diag(penalty.diagonal(hessian.shape)[:, 0])
    factor, null = Cholesky(matrix.copy()), np.zeros((len(matrix), 0))
    moves, has_lost_digits = matrix.diagonal() > 0, _is_ill_conditioned(factor)
    if not penalty and (has_lost_digits or not moves[:-1].all()):
        redundant, null = null_space(design)
        moves[redundant] = False
        factor = Cholesky(matrix * moves * moves[:, None])
        has_lost_digits = _is_ill_conditioned(factor) or design.remembered(near_collinearity) is not None

    def roughly(gradient: Floats) -> Floats:
        return factor.solve(gradient[:, 0] * moves)[:, None]

    def by_products(gradient: Floats) -> Floats:
        return hessian.solve(gradient, roughly, lambda _, left: left < 1e-16, MOST_REFINEMENTS)[0]

    inverse: Inverse = roughly
    if has_lost_digits:
        is_affordable = design.storage.stores_zeros or design.n_rows * len(matrix) ** 2 <= MOST_QR_WORK
        inverse = _by_qr(hessian, moves) if is_affordable else by_products
    return _without(null, inverse) if null.size else inverse


def by_conjugate_gradients(hessian: Hessian) -> Inverse:
    """The inverse without a matrix. The preconditioner only centres the columns, so w has the least norm."""
    design, total = hessian.design, hessian.curvature.sum()
    means = design.rmatvec(hessian.curvature)[:-1] / total * design.intercept
    size = design.column_squares(hessian.curvature)[:-1].max() + 1e-300

    def precondition(gradient: Floats) -> Floats:
        weights = (gradient[:-1] - means * gradient[-1]) / size
        return np.vstack([weights, gradient[-1] / total - np.vdot(means, weights)])

    return lambda slopes: hessian.solve(slopes, precondition, lambda _, left: left < 1e-24, MOST_PRODUCTS)[0]


def _is_ill_conditioned(factor: Cholesky) -> bool:
    """The pivots alone may not show it, so LAPACK estimates the condition number too."""
    return factor.is_ill_conditioned or dpocon(factor.lower, 1.0, uplo="L")[0] < LEAST_EIGENVALUE


def _by_qr(hessian: Hessian, moves: NDArray[np.bool_]) -> Inverse:
    design, roots = hessian.design, np.sqrt(hessian.curvature)
    triangle = np.diag(np.sqrt(hessian.penalty.diagonal(hessian.shape)[moves, 0]))
    height = max(QR_ENTRIES // len(moves), len(moves))
    for first in range(0, design.n_rows, height):
        design.workers.stop_if_cancelled()
        rows = np.arange(first, min(first + height, design.n_rows))
        stacked = np.vstack([triangle, roots[rows] * design.take(rows).dense_rows()[:, moves]])
        triangle = qr(stacked, mode="r", check_finite=False)[0][: len(triangle)]

    def inverse(gradient: Floats) -> Floats:
        step = np.zeros_like(gradient)
        step[moves] = cho_solve((triangle, False), gradient[moves], check_finite=False)
        return step

    return inverse


def _without(null: Floats, inverse: Inverse) -> Inverse:
    """Takes from each step its projection on the null space, in a norm that leaves out the intercept."""
    basis, triangle = qr(null[:-1], mode="economic")
    basis = np.vstack([basis, np.linalg.solve(triangle.T, null[-1])])
    return lambda gradient: (step := inverse(gradient)) - basis @ (basis[:-1].T @ step[:-1])
