"""A single-precision copy of X in its principal components, on which a diagonal preconditioner works."""

import math
import operator
from collections.abc import Callable
from functools import reduce

import numpy as np

from ..._kernels.arrays import LINE, Floats, Singles, aligned_zeros
from ...data.design import Design
from ...problem.problem import MOST_SUMS
from ...runtime.workers import Block, row_blocks
from ..sampling import spread_rows
from .settings import SETTINGS

PER_LINE = LINE // 4  # floats in a cache line


class Whitened:
    """X = the design's rows times `basis`, so theta = basis W', where W has a row for each class.

    The columns of X are the components, zeros up to a whole cache line, and then the constant one.
    """

    def __init__(self, design: Design) -> None:
        side, self.workers = design.n_columns, design.workers
        sample = design.take(spread_rows(design.n_rows, SETTINGS.covariance_rows * side)).dense_rows()[:, :-1]
        mean = design.finite(sample.mean(axis=0)) * design.intercept
        sample -= mean
        variances, components = np.linalg.eigh(design.finite(sample.T @ sample / len(sample)))
        self.variances = np.full(PER_LINE * math.ceil((side + 1) / PER_LINE), variances.mean() or 1.0)
        # Single precision resolves no smaller component, and other rows may vary where the sample does not.
        self.variances[:side] = np.maximum(variances, 1e-7 * self.variances[-1])
        self.basis = np.zeros((side + 1, len(self.variances)))
        self.basis[:side, :side] = components / np.sqrt(self.variances[:side])
        self.basis[-1], self.basis[-1, -1] = -mean @ self.basis[:-1], design.intercept
        self.X = aligned_zeros((design.n_rows, len(self.variances)), np.float32)
        alone, basis = design.using(self.workers.alone()), self.basis.astype(np.float32)

        def fill(block: Block) -> None:
            for tile in self.tiles(block):
                rows = alone.take(np.arange(tile.start, tile.stop)).dense_rows()
                np.matmul(design.finite(rows).astype(np.float32), basis, out=self.X[tile])

        self.workers.map(fill, self.blocks(design.n_rows * side**2, design.n_rows))

    def coefficients(self, theta: Floats) -> Floats:
        """The W of a theta."""
        W = theta[:-1].T @ self.basis[:-1] * self.variances
        W[:, -1] = theta[-1] - W @ self.basis[-1]
        return W

    def blocks(self, work: float, most: float = MOST_SUMS) -> list[Block]:
        return list(row_blocks(len(self.X), work, min(most, MOST_SUMS)))

    def tiles(self, block: Block) -> list[slice]:
        return [
            slice(row, min(row + SETTINGS.tile_rows, block[1])) for row in range(*block, SETTINGS.tile_rows)
        ]

    def summed(self, add: Callable[[int, int, Singles], None], blocks: list[Block], *shape: int) -> Singles:
        """The sum of what `add` writes for each block, into an array of zeros for that block."""

        def run(block: Block) -> Singles:
            add(*block, sums := aligned_zeros(shape, np.float32))
            return sums

        return reduce(operator.iadd, self.workers.lazy_map(run, blocks))
