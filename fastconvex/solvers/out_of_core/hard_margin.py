"""The hard margin by constraint generation.

Problem: minimise |w|^2 / 2 subject to y_i (w.x_i + b) >= 1.

Method: solve on some rows in memory. Each pass adds the rows with the least margins to the support vectors so
far. Their duals, with zero for all other rows, are feasible for the whole. If even these rows cannot be
separated, their solver raises `NotSeparableError`.

Source: the chunking of Boser, Guyon and Vapnik, "A training algorithm for optimal margin classifiers" (1992).
"""

import math
from functools import partial

import numpy as np

from ..._kernels.arrays import EPSILON, Floats
from ...certificate.dual import relative_gap
from ...certificate.proof import Candidate
from ...problem.blocks import BlockProblem, Subproblem
from ..hinge.separation import NotSeparableError, listed, not_separable
from ..iterate import Iterate, Iterates, Target
from .drawn_rows import RowCopy, RowDuals, copied, joined
from .working_set import solved

IDLE = 1e-9  # a row whose dual is below this share of the largest is dropped


def applies(problem: BlockProblem) -> bool:
    return not problem.is_in_memory and problem.sample.is_hard_margin


def solve(problem: BlockProblem, target: Target, start: Floats | None) -> Iterates:
    smaller, design, bound = problem.sample, problem.sample.design, 0.0
    assert isinstance(smaller, Subproblem)
    while True:
        try:
            solution = solved(smaller, target, None)
        except NotSeparableError as error:
            rows = np.unique(smaller.numbers[error.rows])
            raise not_separable(rows, f"none does so even for {listed(rows)}") from None
        theta = design.centred(solution.theta)
        worst, margins = problem.map_reduce(partial(_worst_rows, theta, problem.most_rows / problem.n_rows))
        least = min(margins) - design.rounding_room(theta)
        objective = problem.penalty.value(theta / least) if least > 0 else math.inf
        candidate = partial(Candidate, theta, RowDuals.of(smaller, solution.duals))
        expected_gap = relative_gap(objective, solution.bound) + EPSILON
        yield Iterate(theta / least if least > 0 else theta, objective, expected_gap, candidate)
        if solution.bound <= bound and solution.reason != "proved":
            return
        assert solution.duals is not None
        bound, sizes = solution.bound, np.abs(solution.duals[:, 0])
        smaller = joined(problem, [copied(smaller, np.flatnonzero(sizes >= IDLE * sizes.max())), *worst])


def _worst_rows(theta: Floats, share: float, block: Subproblem) -> tuple[list[RowCopy], list[float]]:
    margins = block.loss.margins(block.design.finite(block.design.scores(theta)))
    count = min(math.ceil(share * len(margins)), len(margins))
    return [copied(block, np.sort(np.argpartition(margins, count - 1)[:count]))], [margins.min()]
