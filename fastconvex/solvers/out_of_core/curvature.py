"""The Hessian as it comes from the blocks: summed matrices over some columns, and a diagonal elsewhere."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..._kernels.arrays import Floats, Indices
from ...problem.penalty import Penalty
from ...problem.problem import Problem
from ...runtime.workers import Workers
from ..l1.by_gram import minimise_model
from ..linalg.cholesky import Cholesky
from ..linalg.preconditioner import fill_null_space
from ..linalg.singular import damped, singular_columns
from .block_sums import Derivatives

LARGEST_WHOLE = 1500  # the most coefficients for which one whole matrix is summed
MOST_ENTRIES = 7e6  # in the classes' matrices together, if they can cover every column
HEAVY_ENTRIES = 5e5  # the same, if they can cover only the heaviest columns


def matrix_columns(shape: tuple[int, int]) -> int | None:
    """How many columns each class's matrix covers. None means one matrix over all coefficients."""
    side, width = shape
    if side * width <= LARGEST_WHOLE:
        return None
    if side <= LARGEST_WHOLE and width * side**2 <= MOST_ENTRIES:
        return side - 1
    return min(side - 1, int((HEAVY_ENTRIES / width) ** 0.5))


def result_bytes(shape: tuple[int, int]) -> int:
    """The most that one block's sums take, for a theta of this shape."""
    (side, width), columns = shape, matrix_columns(shape)
    return 8 * (4 * side * width + ((side * width) ** 2 if columns is None else width * (columns + 1) ** 2))


@dataclass(frozen=True)
class BlockHessian:
    matrices: Floats
    places: Indices  # for each matrix, the entries of a flattened theta that it covers
    diagonal: Floats  # shaped like theta
    penalty: Penalty

    @classmethod
    def of(cls, sums: Derivatives, columns: Indices | None, sample: Problem) -> "BlockHessian":
        """Adds the penalty's part to the matrices of `sums`, in place."""
        (side, width), matrices = sums.correlations.shape, sums.matrices
        if columns is None:
            places = np.arange(side * width)[None]
        else:
            places = width * np.append(columns, side - 1) + np.arange(width)[:, None]
        inside = np.einsum("kii->ki", matrices)
        diagonal = inside.reshape(side, width).copy() if sums.diagonal is None else sums.diagonal
        np.maximum(inside, diagonal.flat[places] / 2, out=inside)  # a sample can miss a column altogether
        singular = singular_columns(sample)
        penalty = damped(sample.penalty, singular, diagonal) if len(singular) else sample.penalty
        ridge = penalty.diagonal(diagonal.shape)
        inside += ridge.flat[places]
        return cls(matrices, places, diagonal + ridge, penalty)

    def solver(self, free: NDArray[np.bool_] | None = None) -> Callable[[Floats], Floats]:
        """A function that multiplies by the inverse. With `free`, the other coefficients are held fixed."""
        inverse = (True if free is None else free) / np.where(self.diagonal > 0, self.diagonal, 1)
        factors, width = [], self.diagonal.shape[1] // len(self.matrices)
        for matrix, places in zip(self.matrices, self.places, strict=True):
            if free is None:
                factors.append((places, Cholesky(fill_null_space(matrix.copy(), width))))
            elif (kept := free.flat[places]).any():
                part = matrix[np.ix_(kept, kept)]
                part = fill_null_space(part, width) if self.penalty.is_smooth else part
                factors.append((places[kept], Cholesky(part)))

        def solve(gradient: Floats) -> Floats:
            solution = gradient * inverse
            for places, factor in factors:
                solution.flat[places] = factor.solve(gradient.flat[places])
            return solution

        return solve

    def lasso(self, theta: Floats, gradient: Floats, workers: Workers) -> Floats:
        """The minimum of the quadratic model at theta, plus the L1 penalty, within the bounds."""
        diagonal = np.where(self.diagonal > 0, self.diagonal, 1)
        target = self.penalty.prox(theta - gradient / diagonal, diagonal)
        terms = self.penalty.terms(theta.shape)
        width, accuracy = theta.shape[1] // len(self.matrices), 1e-8 * self.penalty.l1
        for matrix, at in zip(self.matrices, self.places, strict=True):
            restricted = theta.flat[at], gradient.flat[at], terms.take(at)
            target.flat[at] = minimise_model(matrix.copy(), width, *restricted, accuracy, workers)[0]
        return target
