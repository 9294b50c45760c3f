"""Some rows of a problem in memory, with mean rows in place of the rest, and the way back to all rows' duals.

Row i is drawn with a chance p_i that falls with its distance from its kink. Of the others, those that have a
loss become one mean row to each side of the kinks. A regression's rows on their kinks become a third.

Source: Park and Klabjan, "An aggregate and iterative disaggregate algorithm with proven optimality in machine
learning" (2016).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._kernels.arrays import Floats, Indices, Labels
from ...certificate.primal import Point
from ...data.design import Design
from ...data.storage import Storage, concatenate, storage_for
from ...problem.blocks import BlockProblem, Subproblem
from ...problem.loss import ScalarLoss
from ...problem.problem import Problem
from ..piecewise.programme import scalar_loss

TIE = 1e-9  # a residual, over a typical one, that counts as zero
BY_LEVERAGE = 1 / 8  # of the rows drawn, the share that every column is sure of its part in


class RowCopy(NamedTuple):
    storage: Storage
    costs: Floats
    labels: Labels
    numbers: Indices  # for a mean row, -1 less its side
    kinks: Floats | None  # unless the loss is plain


class Draw(NamedTuple):
    loss: float  # of all rows
    parts: list[RowCopy]
    weights: list[Floats]  # for each part, the importance weights, c_i / p_i
    aggregated: Floats | None  # for each side, sums over the rows not drawn: X' costs, costs, kinks' costs
    reweighted: Floats | None  # the same, less what the importance weights have taken over


class Sides(NamedTuple):
    """Where a model puts the rows: with a negative dual, a positive one, or on their kinks."""

    theta: Floats
    unit: float  # a typical residual

    def of(self, block: Problem, scores: Floats) -> NDArray[np.bool_]:
        """A mask of the rows for each side. A hinge's sides are its classes' violators."""
        loss = block.loss
        if loss.targets is None:
            return (loss.margins(scores) < 1) & (loss.labels == np.arange(2)[:, None])
        residuals, tie = scalar_loss(block).kinks - scores[:, 0], TIE * self.unit
        return np.array([residuals < -tie, residuals > tie, np.abs(residuals) <= tie])


@dataclass(frozen=True)
class RowDuals:
    """A guess for any block, from the duals of a smaller problem. Other rows get 0, or a mean row's."""

    numbers: Indices  # rising
    duals: Floats
    sides: Sides | None  # by which rows were aggregated
    by_side: Floats  # the mean rows' duals per unit of cost

    @classmethod
    def of(cls, smaller: Subproblem, duals: Floats | None, sides: Sides | None = None) -> "RowDuals":
        assert duals is not None
        numbers, places = np.unique(smaller.numbers, return_inverse=True)
        np.add.at(summed := np.zeros((len(numbers), duals.shape[1])), places, duals)
        means, by_side = np.flatnonzero(smaller.numbers < 0), np.zeros(3)
        by_side[-1 - smaller.numbers[means]] = duals[means, 0] / smaller.loss.costs[means]
        return cls(numbers, summed, sides if len(means) else None, by_side)

    def __call__(self, point: Point) -> Floats:
        block, guess = point.problem, np.zeros_like(point.duals)
        if self.sides is not None:
            masks = self.sides.of(block, block.design.scores(self.sides.theta))
            guess[:, 0] = block.loss.costs * (self.by_side[: len(masks)] @ masks)
        numbers = block.numbers if isinstance(block, Subproblem) else np.arange(len(guess))
        places = np.minimum(np.searchsorted(self.numbers, numbers), len(self.numbers) - 1)
        is_drawn = self.numbers[places] == numbers
        guess[is_drawn] = self.duals[places[is_drawn]]
        return guess


def copied(block: Subproblem, rows: Indices) -> RowCopy:
    loss, kinks = block.loss, None if block.loss.is_plain else scalar_loss(block).kinks[rows]
    storage = block.design.copy_rows(rows)
    return RowCopy(storage, loss.costs[rows], loss.labels[rows], block.numbers[rows], kinks)


def joined(problem: BlockProblem, parts: list[RowCopy], centre: Floats | None = None) -> Subproblem:
    """By default it has a centre of its own."""
    storages, costs, labels, numbers, kinks = zip(*parts, strict=True)
    whole = problem.sample.loss.with_rows(np.concatenate(costs), np.concatenate(labels))
    if not problem.sample.loss.is_plain:
        assert isinstance(whole, ScalarLoss)
        whole = whole.with_kinks(np.concatenate(kinks))
    like = problem.sample.design
    design = Design(concatenate(storages), like.intercept, like.workers, scale=like.scale, centre=centre)
    return Subproblem(design, whole, problem.penalty, numbers=np.concatenate(numbers))


def smaller_problems(problem: BlockProblem, drawn: Draw) -> tuple[Subproblem, Problem]:
    """The problem that lies below the whole one, and the one that resembles it."""
    design = problem.sample.design
    weights = [part._replace(costs=costs) for part, costs in zip(drawn.parts, drawn.weights, strict=True)]
    relaxed = joined(problem, drawn.parts + _mean_rows(drawn.aggregated, design))
    if drawn.reweighted is not None and (drawn.reweighted[-2] < 0).any():
        return relaxed, relaxed
    return relaxed, joined(problem, weights + _mean_rows(drawn.reweighted, design))


def _mean_rows(sums: Floats | None, design: Design) -> list[RowCopy]:
    if sums is None or not sums[-2].any():
        return []
    sides = np.flatnonzero(sums[-2])
    costs = sums[-2, sides]
    means = design.scaled(sums[:-1, sides] / costs, -1)[:-1].T + design.centre
    return [RowCopy(storage_for(means), costs, sides.astype(np.int32), -1 - sides, sums[-1, sides] / costs)]


def draw(
    column_weights: Floats, size: float, share: float, seed: int, sides: Sides, block: Subproblem
) -> Draw:
    """About `size` rows are drawn from all blocks, which is a `share` of them."""
    design, loss, costs = block.design, block.loss, block.loss.costs
    scores = design.finite(design.scores(sides.theta))
    if loss.is_smooth:
        beyond = np.maximum(loss.margins(scores) - 1, 0)
    else:
        beyond = np.abs((kinks := scalar_loss(block).kinks) - scores[:, 0])
    # The scores of outliers, and of rows in rare categories, are the least certain.
    leverage = design.row_squares(column_weights) + 1e-200
    distances = (beyond / sides.unit + TIE) / np.sqrt(leverage)
    if loss.targets is not None:  # beside an extreme quantile, the far bulk would otherwise take most places
        distances *= distances
    chances = _chances(distances, share * design.n_rows)
    if not loss.is_plain:  # there may be no penalty to restrain a column that only mean rows have
        chances = np.clip(costs * leverage * (BY_LEVERAGE * size / len(column_weights)), chances, 1)
    random = np.random.default_rng([seed, block.numbers[0]])
    near = np.flatnonzero(random.random(design.n_rows) < chances)
    weights, aggregated, reweighted = costs[near] / chances[near], None, None
    if not loss.is_smooth:
        masks = sides.of(block, scores)
        # Far rows keep their own cost, so that a mean row is left to carry the linear part.
        for mask in masks[:2]:
            reach = 1.0 if loss.targets is None else np.median(beyond[mask]) if mask.any() else 0.0
            weights = np.where(mask[near] & (beyond[near] >= reach), costs[near], weights)
        outside = masks * costs
        outside[:, near] = 0
        aggregated = _sums(design, kinks, outside)
        taken = masks[:2, near] * (weights - costs[near])
        reweighted = aggregated[:, :2] - _sums(design.take(near), kinks[near], taken)
    return Draw(block.summed_loss(scores), [copied(block, near)], [weights], aggregated, reweighted)


def _sums(design: Design, kinks: Floats, by_side: Floats) -> Floats:
    sums = design.rmatvec(np.ascontiguousarray(by_side.T))
    return np.vstack([sums[:-1], by_side.sum(axis=1), by_side @ kinks])


def _chances(distances: Floats, wanted: float) -> Floats:
    """min(1, r / distance), with the r at which they sum to `wanted`."""
    ordered = np.sort(distances)
    tails = np.cumsum(1 / ordered[::-1])[::-1]
    certain = int(np.searchsorted(np.arange(len(ordered)) + ordered * tails, wanted))
    if certain == len(ordered):
        return np.ones_like(distances)
    return np.minimum((wanted - certain) / tails[certain] / distances, 1)
