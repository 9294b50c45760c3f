"""Factorised approximations of a Hessian: the best one that a budget of work allows.

With few coefficients it is the whole matrix. Otherwise each class gets a block of its own over the
heaviest columns, and the remaining columns get their diagonal.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..._kernels.arrays import Floats, Indices
from ...data.collinearity import near_collinearity
from ...data.cost import factor_work
from ...data.design import Design
from ..sampling import sample_rows
from .cholesky import Cholesky
from .hessian import Hessian

LARGEST_FACTOR = 3000  # the most unknowns in a factorisation, which cannot be interrupted
LARGEST_BLOCKS = 5e7  # entries in all classes' blocks together
ROWS_PER_UNKNOWN = 6  # in the smallest sample that is worth factorising


@dataclass(frozen=True)
class Preconditioner:
    solve: Callable[[Floats], Floats]
    diagonal: Floats  # of the Hessian, shaped like theta
    work: float  # that building it took
    is_whole: bool = False  # whether it is one factorisation over all coefficients
    has_every_column: bool = True
    is_ill_conditioned: bool = False  # whether rounding has made that factorisation inaccurate


def hessian_matrix(hessian: Hessian, columns: Indices | None = None) -> Floats:
    """The Hessian's matrix over the given columns and the constant one, ordered like a flattened theta."""
    width = hessian.width
    if width == 1:
        matrix = hessian.design.gram(hessian.curvature[:, 0], columns)
    else:
        roots = np.sqrt(hessian.curvature.sum(axis=1, keepdims=True)) + 1e-300
        matrix = -hessian.design.product_gram(hessian.curvature / roots, columns)
        # Each class's own block is minus the sum of the others, which cancels no digits.
        blocks, own = matrix.reshape(-1, width, len(matrix) // width, width), np.arange(width)
        blocks[:, own, :, own] = 0
        blocks[:, own, :, own] = -blocks.sum(axis=3).transpose(1, 0, 2)
    matrix.reshape(-1)[:: len(matrix) + 1] += hessian.penalty.diagonal(hessian.shape, columns).ravel()
    return matrix


def precondition(hessian: Hessian, budget: float, limit: float, seed: int) -> tuple[Preconditioner, Hessian]:
    """A preconditioner, and the Hessian that it was made from, which may be a sample of the given one.

    It spends about `budget` on the sample's rows. If even the smallest useful sample would cost more than
    `limit`, it factorises blocks in place of the whole matrix.
    """
    design = hessian.design
    side, per_row = (design.n_columns + 1) * hessian.width, hessian.row_work
    fewest = min(design.n_rows, ROWS_PER_UNKNOWN * side)
    if side > LARGEST_FACTOR or fewest * per_row + factor_work(side) > limit:
        return _by_class(hessian, budget, limit, seed), hessian
    sample = hessian.sampled(max(fewest, (budget + factor_work(side)) / per_row), seed)
    return whole(sample), sample


def whole(hessian: Hessian) -> Preconditioner:
    matrix, width = hessian_matrix(hessian), hessian.width
    diagonal = matrix.diagonal().reshape(-1, width).copy()
    factor, is_free = Cholesky(fill_null_space(matrix, width)), np.ones((len(diagonal), 1))
    is_ill_conditioned = factor.is_ill_conditioned and hessian.penalty.l2 > 0
    may_be_collinear = factor.is_ill_conditioned and not hessian.penalty
    if may_be_collinear and (near := hessian.design.remembered(near_collinearity)):
        is_ill_conditioned, is_free[near.redundant] = True, 0
        if len(near.redundant):
            entries = np.repeat(is_free, width)
            factor = Cholesky(fill_null_space(hessian_matrix(hessian), width) * entries * entries[:, None])
    work = hessian.design.n_rows * hessian.row_work + factor_work(len(matrix))

    def solve(gradient: Floats) -> Floats:
        return sum_to_zero(factor.solve(sum_to_zero(gradient * is_free).ravel()).reshape(gradient.shape))

    return Preconditioner(solve, diagonal, work, is_whole=True, is_ill_conditioned=is_ill_conditioned)


def fill_null_space(matrix: Floats, width: int) -> Floats:
    """The Hessian, changed in place to have curvature where all classes move alike.

    That move changes no loss, and no gradient points that way. So curvature there changes no step, and it
    keeps the matrix well conditioned.
    """
    if width > 1:
        filler = matrix.diagonal().reshape(-1, width).min(axis=1) / width
        column = np.arange(len(filler))
        matrix.reshape(len(column), width, len(column), width)[column, :, column, :] += filler[:, None, None]
    return matrix


def _by_class(hessian: Hessian, budget: float, limit: float, seed: int) -> Preconditioner:
    design, width, weights = hessian.design, hessian.width, hessian.row_diagonals

    def rows_for(size: int) -> float:
        affordable = budget / width / design.storage.gram_work(size)
        return min(design.n_rows, max(ROWS_PER_UNKNOWN * size, affordable))

    def work_for(size: int, grams: int = width) -> float:
        return grams * rows_for(size) * design.storage.gram_work(size) + width * factor_work(size)

    size = min(design.n_columns, LARGEST_FACTOR, int((LARGEST_BLOCKS / width) ** 0.5))
    while size > 1 and work_for(size) > limit + min(budget, limit):
        size = int(size * 0.7)

    columns, diagonal = None, np.empty(hessian.shape)
    if size < design.n_columns:
        diagonal = design.finite(design.column_squares(weights))
        diagonal += hessian.penalty.diagonal(hessian.shape)
        columns = np.sort(np.argpartition(-diagonal[:-1].sum(axis=1), size)[:size])
    inside = slice(None) if columns is None else np.append(columns, design.n_columns)

    def gram(part: Design, own: Floats) -> Floats:
        if rows_for(size) < design.n_rows / 2 and own.any():
            rows, factors = sample_rows(own, rows_for(size), seed)
            part, own = part.take(rows), own[rows] * factors
        return part.gram(own, columns)

    ridge = hessian.penalty.diagonal(hessian.shape, columns)
    shared = gram(design, weights[:, 0].copy()) if _are_proportional(weights) else None

    def factorise(k: int) -> Cholesky:
        if shared is None:
            block = gram(design.using(design.workers.alone()), weights[:, k].copy())
        else:
            block = shared if width == 1 else shared * (weights[0, k] / weights[0, 0])
        on_diagonal = block.reshape(-1)[:: len(block) + 1]
        on_diagonal += ridge[:, k]
        if columns is None:
            diagonal[:, k] = on_diagonal
        else:  # a sample can miss a column altogether
            np.maximum(on_diagonal, diagonal[inside, k] / 2, out=on_diagonal)
        return Cholesky(block)

    factors = design.workers.map(factorise, range(width))
    inverse = 1 / np.where(diagonal > 0, diagonal, 1)

    def solve(gradient: Floats) -> Floats:
        gradient = sum_to_zero(gradient)
        solution = gradient * inverse
        for k, factor in enumerate(factors):
            solution[inside, k] = factor.solve(gradient[inside, k])
        return sum_to_zero(solution)

    work = work_for(size, grams=width if shared is None else 1)
    return Preconditioner(solve, diagonal, work, has_every_column=columns is None)


def _are_proportional(weights: Floats) -> bool:
    """Whether the classes' weights differ only by factors, as they do until the rows' scores differ."""
    return weights.shape[1] == 1 or all(
        np.allclose(part, part[:, :1] * (weights[0] / weights[0, 0]), rtol=1e-6, atol=0)
        for part in (weights[:10], weights)
    )


def sum_to_zero(theta: Floats) -> Floats:
    """Softmax coefficients sum to zero over the classes at the optimum, and so do all steps."""
    return theta if theta.shape[1] == 1 else theta - theta.mean(axis=1, keepdims=True)


def centred_intercepts(theta: Floats) -> Floats:
    """Under L1, only the intercepts sum to zero."""
    return np.vstack([theta[:-1], sum_to_zero(theta[-1:])])
