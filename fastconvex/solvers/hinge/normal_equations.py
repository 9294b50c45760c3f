"""The normal equations of an interior-point step, (I + X' diag(cost * scaling) X) step = right side.

The rows near the margin come to outweigh the others by many powers of ten. So the preconditioner gives the
heaviest rows their own scaling, and all the rest their mean, as a multiple of one Gram matrix that is made
once. It is in single precision until that fails.

Source: Jung, O'Leary and Tits, "Adaptive constraint reduction for training support vector machines" (2008).
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.blas import strsv
from scipy.linalg.lapack import spotrf

from ..._kernels.arrays import Floats, Indices
from ...data.design import Design
from ...problem.problem import Problem
from ...runtime.workers import Block, row_blocks
from ..linalg.cholesky import Cholesky
from ..linalg.conjugate_gradients import conjugate_gradients

CHUNK_ENTRIES = 1 << 21  # of the rows that are copied and multiplied at once


class EquationSettings(NamedTuple):
    # The rows for each column that get their own scaling. At most one for each column can end on the margin.
    heavy_rows: float = 1.5
    # The share of the Newton decrement that conjugate gradients may leave.
    accuracy: float = 0.01
    # After more steps of conjugate gradients than this, a better preconditioner costs less.
    slow_steps: int = 8
    most_steps: int = 30
    # A thread needs this many rows for each column to repay a Gram matrix of its own.
    block_rows: float = 0.5


SETTINGS = EquationSettings()


class NormalEquations:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.costs = problem, problem.loss.costs
        self.is_single, self.n_heavy, self.steps = True, int(SETTINGS.heavy_rows * problem.shape[0]), 0
        self.even_gram: NDArray[Any] | None = None  # with every scaling at 1

    def factorise(self, scaling: Floats) -> None:
        """Takes the rows' new scaling, and builds the preconditioner for it."""
        self.curvature = (self.costs * scaling)[:, None]
        if self.steps > SETTINGS.slow_steps:
            self.n_heavy *= 2
        is_spoilt = self.steps == SETTINGS.most_steps
        if self.is_single and not is_spoilt and (solve := _single_cholesky(self._matrix(scaling))):
            self._solve = solve
            return
        if self.is_single:
            self.is_single, self.even_gram = False, None
        self._solve = Cholesky(self._matrix(scaling)).solve

    def precondition(self, right_side: Floats) -> Floats:
        return self._solve(right_side[:, 0])[:, None]

    def solve(self, right_side: Floats, allowed: float) -> Floats:
        """Runs conjugate gradients until the squared residual is at most `allowed`."""

        def is_enough(residual: Floats, share: float) -> bool:
            return share <= SETTINGS.accuracy and float(np.vdot(residual, residual)) <= allowed

        step, self.steps = conjugate_gradients(
            self._times, right_side, self.precondition, is_enough, SETTINGS.most_steps
        )
        return step

    def _times(self, step: Floats) -> Floats:
        return self.problem.design.hessian_product(self.curvature, step) + self.problem.penalty.ridge(step)

    def _matrix(self, scaling: Floats) -> NDArray[Any]:
        if self.even_gram is None:
            self.even_gram = self._gram(np.arange(len(scaling)), self.costs)
        light = np.argsort(scaling)[: max(len(scaling) - self.n_heavy, 1)]
        mean = float(np.average(scaling[light], weights=self.costs[light]))
        matrix = mean * self.even_gram
        if len(heavy := np.flatnonzero(scaling > scaling[light[-1]])):
            matrix += self._gram(heavy, self.costs[heavy] * np.maximum(scaling[heavy] - mean, 0))
        diagonal = matrix.reshape(-1)[:: len(matrix) + 1]
        diagonal[: -1 if self.problem.design.intercept else None] += 1
        return matrix

    def _gram(self, rows: Indices, weights: Floats) -> NDArray[Any]:
        design, side = self.problem.design.take(rows), self.problem.shape[0]
        if not self.is_single:
            return design.gram(weights)
        blocks = row_blocks(
            len(rows), len(rows) * side**2 / 2, min(len(rows) / (SETTINGS.block_rows * side), 8)
        )
        return reduce(np.add, design.workers.map(partial(_single_gram, design, weights), blocks))


def _single_gram(design: Design, weights: Floats, block: Block) -> NDArray[np.float32]:
    def of_chunk(first: int) -> NDArray[np.float32]:
        design.workers.stop_if_cancelled()
        rows = np.arange(first, min(first + step, block[1]))
        part = design.take(rows).dense_rows().astype(np.float32)
        part *= np.sqrt(weights[rows, None]).astype(np.float32)
        return part.T @ part

    step = CHUNK_ENTRIES // design.n_columns
    return reduce(np.add, map(of_chunk, range(*block, step)))


def _single_cholesky(matrix: NDArray[np.float32]) -> Callable[[Floats], Floats] | None:
    """A solver for the matrix, which it overwrites, unless single precision falls short."""
    lower, failed_at = spotrf(matrix.T, lower=True, clean=False, overwrite_a=True)

    def solve(right_side: Floats) -> Floats:
        size = np.abs(right_side).max() + 1e-300
        halfway = strsv(lower, right_side / size, lower=True)
        return size * strsv(lower, halfway, lower=True, trans=True).astype(np.float64)

    return None if failed_at or not np.isfinite(lower.diagonal()).all() else solve
