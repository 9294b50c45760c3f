"""Both sides of a gap in one pass over blocks, which keep their duals and return only sums.

dual.py adjusts the duals row by row, which is not possible from sums. Here they are made to sum to zero by
mixing them with a dual point that is known in closed form. The dual objective is concave, which bounds its
value at the mixture. With targets or offsets no such point is known, so the guess must already sum to zero.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from .._kernels.arrays import Floats
from ..problem.blocks import BlockProblem
from ..problem.loss import EVERY_ROW
from ..problem.penalty import Penalty
from ..problem.problem import Problem
from .dual import NEGLIGIBLE_SUM, best_multiple, clipped
from .primal import Point, best_scaling, loss_and_margin
from .separation import Gains, gains_of

BlockDuals = Callable[[Point], Floats]  # a guess for the rows of one block, from the model's point there

L1_FACTORS = [0.5, 0.9, 0.99, 0.999, 1.0]  # the factors on the duals at which L1's bound is sampled


class BlockSums(NamedTuple):
    dual_values: Floats  # the rows' part of the dual objective, at each factor on the duals
    correlations: Floats  # X' duals
    class_sums: Floats  # X' costs, for each class
    term_sizes: Floats  # or zeros, if the bound will not need them
    dual_sizes: Floats  # the sum of |duals|
    before: list[tuple[float, float]]  # each block's `loss_and_margin`
    after: list[tuple[float, float]]  # the same after the step
    gains: list[Gains]  # of the step, if there is no penalty


def evaluate_blocks(
    problem: BlockProblem, theta: Floats, duals: BlockDuals | None, step: Floats | None
) -> tuple[Floats, float, float, list[Gains]]:
    """The better of theta and theta + step, its objective, the bound, and what the step does to margins."""
    sample, penalty = problem.sample, problem.penalty
    step = None if step is None else penalty.clip_step(theta, step)
    sums = problem.map_reduce(partial(_block_sums, theta, duals, step, penalty))
    share, correlations = 1.0, sums.correlations
    if sample.design.intercept and sample.loss.is_plain:
        share, correlations = balanced(correlations, sums.class_sums)
    elif not (np.abs(correlations[-1]) <= NEGLIGIBLE_SUM * sums.dual_sizes).all():
        share, correlations = 0.0, np.zeros_like(correlations)

    def rows_part(factor: float) -> float:
        return share * float(np.interp(factor, [0, *_factors(penalty)], [0, *sums.dual_values]))

    bound, _ = best_multiple(penalty, correlations, rows_part, lambda: sums.term_sizes, theta)
    models = [best_scaling(sample, theta, sums.before)]
    if step is not None:
        models.append(best_scaling(sample, penalty.clip(theta + step), sums.after))
    return *min(models, key=lambda model: model[1]), bound, sums.gains


def balanced(correlations: Floats, class_sums: Floats) -> tuple[float, Floats]:
    """The duals' share in a mixture that sums to zero, and the mixture's X' duals.

    In the other part of the mixture, a row of class k has the duals cost * a_k * (onehot(k) - p). Here a_k is
    from 0 to 1, and is positive only if the duals for class k sum to less than zero. The distribution p is
    over the other classes. These duals are in the domain of every loss, and their dual value is not negative.
    """
    width, costs = correlations.shape[1], class_sums[-1]
    excess = correlations[-1] - correlations[-1].mean() if width > 1 else correlations[-1] * [-1, 1]
    surplus, deficit = np.maximum(excess, 0), np.maximum(-excess, 0) / costs
    if not np.isfinite(odds := float(deficit.max())):
        return 0.0, np.zeros_like(correlations)
    if odds == 0 or not surplus.any():
        return 1.0, correlations
    moved = class_sums * deficit
    moved -= np.outer(moved.sum(axis=1), surplus / surplus.sum())
    return 1 / (1 + odds), (correlations + moved[:, -width:]) / (1 + odds)


def _block_sums(
    theta: Floats, guess: BlockDuals | None, step: Floats | None, penalty: Penalty, block: Problem
) -> BlockSums:
    design, loss, point = block.design, block.loss, Point(block, theta)
    duals = clipped(block, guess(point) if guess else point.duals, EVERY_ROW)
    by_class = loss.costs[:, None] * (loss.labels[:, None] == np.arange(max(loss.width, 2) * loss.is_plain))
    correlations, class_sums = np.hsplit(design.rmatvec(np.hstack([duals, by_class])), [loss.width])
    change = None if step is None else design.scores(step)
    return BlockSums(
        np.array([loss.kernel.dual_value(factor * duals, 0, design.n_rows) for factor in _factors(penalty)]),
        correlations,
        class_sums,
        design.term_sizes(duals) if penalty.l1 or not penalty.holds_every_column else np.zeros((1, 1)),
        np.abs(duals).sum(axis=0),
        [loss_and_margin(block, point.scores)],
        [] if change is None else [loss_and_margin(block, point.scores + change)],
        [] if change is None or penalty else [gains_of(point, change)],
    )


def _factors(penalty: Penalty) -> list[float]:
    return L1_FACTORS if penalty.l1 else [1.0]
