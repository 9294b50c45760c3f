"""Sweeps of dual coordinate ascent: serial, in parallel shards, or on pairs of near duplicates.

A shard is a part of the rows, with a private copy of the coefficients. The shards' changes are added after
each round. A shard cannot see the changes of the others, so it magnifies its own to stand for them. With a
factor above half the number of shards, the sum still converges, as in block Jacobi iteration. The changes in
slow columns (coordinate_ascent.py) are averaged instead, since every shard fits them fully, and the
multipliers' update would amplify any overshoot. The shards depend only on the problem's shape, so the number
of threads changes no bit.

Source: Ma and others, "Adding vs. averaging in distributed primal-dual optimization" (2015), and Ioannou,
Mendler-Duenner and Parnell, "SySCD: a system-aware parallel coordinate descent algorithm" (2019).
"""

import math
from collections.abc import Callable
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from ..._kernels.arrays import Floats, Indices
from ...data.cost import LONGEST_CALL
from ...problem.problem import Problem
from ...runtime.workers import Block, row_blocks
from .settings import SETTINGS


class Sweeps:
    """Its methods change `theta`, `duals` and `scores` in place. That theta is in the user's units.

    `row_squares` are the rows' squared lengths under the given `rates`. Coefficients move at `self.rates`,
    which are damped for shards.
    """

    def __init__(self, problem: Problem, rates: Floats, slow: Indices | slice, row_squares: Floats) -> None:
        self.design, self.loss, self.shape = problem.design, problem.loss, problem.shape
        self.row_work, self.row_squares, self.slow = problem.pass_work / self.design.n_rows, row_squares, slow
        self.shards, self.rates = _shard_count(problem), rates.copy()
        if self.shards > 1:
            self.rates[slow] *= SETTINGS.shard_damping
        self.kernel_rates = self.design.scaled(self.rates, 2)
        self.has_rates = bool((self.kernel_rates[:-1] != 1).any())

    def visit(self, order: Indices, theta: Floats, duals: Floats, scores: Floats) -> Floats:
        """Returns each visit's gain: the squared length of its step."""
        gains, work = np.empty(len(order)), self.row_work * len(order)

        def ascend(block: Block, squares: Floats, rates: Floats, theta: Floats) -> None:
            state, part = (squares, rates, self.has_rates, theta, duals, scores), slice(*block)
            self.design.workers.stop_if_cancelled()
            self.design.matrix.ascend(self.loss.kernel, order[part], *state, gains[part])

        if not 1 < self.shards <= len(order) or work < _least_round(self.shards, self.shape):
            for block in row_blocks(len(order), work, most=work / LONGEST_CALL):
                ascend(block, self.row_squares, self.kernel_rates, theta)
        else:
            self._in_shards(ascend, len(order), theta)
        return gains

    def _in_shards(
        self, ascend: Callable[[Block, Floats, Floats, Floats], None], size: int, theta: Floats
    ) -> None:
        squares, rates, copies = self._shard_state

        def run(blocks: list[Block], shard: int) -> None:
            own = copies[shard]
            own[:] = theta
            ascend(blocks[shard], squares, rates, own)
            own -= theta
            own *= 1 / (SETTINGS.shard_damping * self.shards)
            own[self.slow] *= SETTINGS.shard_damping  # so that the sum is the shards' mean

        longest = min(
            SETTINGS.longest_round * _least_round(self.shards, self.shape), self.shards * LONGEST_CALL
        )
        count = self.shards * min(math.ceil(self.row_work * size / longest), size // self.shards)
        blocks = list(pairwise(size * block // count for block in range(count + 1)))
        for first in range(0, count, self.shards):
            self.design.workers.map(partial(run, blocks[first : first + self.shards]), range(self.shards))
            for change in copies:
                theta += change

    def visit_pairs(self, rows: Indices, theta: Floats, duals: Floats, random: np.random.Generator) -> int:
        """Takes steps on pairs of the rows that are long and nearly the same. Returns how many there were."""
        rows = rows.compress(self.loss.costs[rows] * self.row_squares[rows] > SETTINGS.stiff_row)
        if len(rows) < 2:
            return 0
        matrix, work, (scales, zeros) = self.design.matrix, self.row_work * len(rows), self._pair_state
        hashes, seed = np.empty_like(rows), int(random.integers(2**63))
        hash_rows = partial(matrix.hash_rows, rows, scales, hashes)
        self.design.workers.map(lambda block: hash_rows(*block, seed), row_blocks(len(rows), work))
        order, pairs = rows[np.argsort(hashes, kind="stable")], 0
        for block in row_blocks(len(order), work, most=10 * work / LONGEST_CALL):
            self.design.workers.stop_if_cancelled()
            state = self.row_squares, self.kernel_rates, theta, duals, zeros
            pairs += matrix.ascend_pairs(self.loss.kernel, order, *state, *block)
        return pairs

    @cached_property
    def has_stiff_rows(self) -> bool:
        return bool((self.loss.costs * self.row_squares).max() > SETTINGS.stiff_row)

    @cached_property
    def _shard_state(self) -> tuple[Floats, Floats, Floats]:
        factor = SETTINGS.shard_damping * self.shards
        rates = factor * self.kernel_rates
        rates[self.slow] = self.shards * self.kernel_rates[self.slow]
        return factor * self.row_squares, rates, np.empty((self.shards, *self.shape))

    @cached_property
    def _pair_state(self) -> tuple[Floats, Floats]:
        return np.sqrt(self.kernel_rates), np.zeros(self.design.n_columns)


def _shard_count(problem: Problem) -> int:
    """Shards do not pay on dense rows, which share every column, or if each thread has its own problem."""
    if problem.design.storage.stores_zeros or problem.has_rivals:
        return 1
    shards = min(1 << int(math.log2(max(problem.pass_work / SETTINGS.shard_work, 2))), SETTINGS.most_shards)
    while shards > 1 and problem.pass_work < 2 * _least_round(shards, problem.shape):
        shards //= 2
    return shards


def _least_round(shards: int, shape: tuple[int, int]) -> float:
    """The least work in a round that repays running it in shards."""
    return shards * (SETTINGS.shard_overhead + SETTINGS.merge_work * math.prod(shape))
