"""A sample of a problem's rows with mean rows in place of the rest, and the map from its duals to all rows'.

Row i is drawn with a probability p_i that falls with its distance from its kink. Of the other rows, those
that have a loss are replaced by their mean, one on each side of the kink. In a regression, the rows that lie
on their kinks form a third side.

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

TIE = 1e-9  # a residual below this share of a typical one counts as zero
BY_LEVERAGE = 1 / 8  # the share of the rows that is drawn by leverage, so that every column has some


class RowCopy(NamedTuple):
    storage: Storage
    costs: Floats
    labels: Labels
    numbers: Indices  # in the whole data. A mean row has -1 - side
    kinks: Floats | None  # None for a classification without offsets


class Draw(NamedTuple):
    loss: float  # of all rows
    parts: list[RowCopy]
    weights: list[Floats]  # for each part, the importance weights, c_i / p_i
    aggregated: Floats | None  # for each side, over the rows not drawn: X' costs, sum of costs, costs . kinks
    reweighted: Floats | None  # the same, less the part that the importance weights stand for


class Sides(NamedTuple):
    """Sorts rows by a model's residuals: below their kinks, above them, or on them."""

    theta: Floats
    unit: float  # a typical residual

    def of(self, block: Problem, scores: Floats) -> NDArray[np.bool_]:
        """A mask of the rows for each side.

        A hinge has one side for each class: its rows with margins below 1.
        """
        loss = block.loss
        if loss.targets is None:
            return (loss.margins(scores) < 1) & (loss.labels == np.arange(2)[:, None])
        residuals, tie = scalar_loss(block).kinks - scores[:, 0], TIE * self.unit
        return np.array([residuals < -tie, residuals > tie, np.abs(residuals) <= tie])


@dataclass(frozen=True)
class RowDuals:
    """A guess at any block's duals, from a smaller problem's. Rows not drawn get 0, or their mean row's."""

    numbers: Indices  # of the drawn rows, sorted
    duals: Floats
    sides: Sides | None  # by which rows were aggregated, if any were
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
    """The problem on these rows. Without `centre`, it is centred on them."""
    storages, costs, labels, numbers, kinks = zip(*parts, strict=True)
    whole = problem.sample.loss.with_rows(np.concatenate(costs), np.concatenate(labels))
    if not problem.sample.loss.is_plain:
        assert isinstance(whole, ScalarLoss)
        whole = whole.with_kinks(np.concatenate(kinks))
    like = problem.sample.design
    design = Design(concatenate(storages), like.intercept, like.workers, scale=like.scale, centre=centre)
    return Subproblem(design, whole, problem.penalty, numbers=np.concatenate(numbers))


def smaller_problems(problem: BlockProblem, drawn: Draw) -> tuple[Subproblem, Problem]:
    """The relaxation, which gives a lower bound, and the importance sample, which gives the next model."""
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
    """This block's part of a draw of about `size` rows, which are a `share` of the rows of all blocks."""
    design, loss, costs = block.design, block.loss, block.loss.costs
    scores = design.finite(design.scores(sides.theta))
    if loss.is_smooth:
        beyond = np.maximum(loss.margins(scores) - 1, 0)
    else:
        beyond = np.abs((kinks := scalar_loss(block).kinks) - scores[:, 0])
    # The scores of outliers, and of rows in rare categories, are the least certain.
    leverage = design.row_squares(column_weights) + 1e-200
    distances = (beyond / sides.unit + TIE) / np.sqrt(leverage)
    if loss.targets is not None:  # at an extreme quantile, the many far rows would otherwise fill the draw
        distances *= distances
    chances = _chances(distances, share * design.n_rows)
    if not loss.is_plain:  # there may be no penalty to restrain a column that only mean rows have
        chances = np.clip(costs * leverage * (BY_LEVERAGE * size / len(column_weights)), chances, 1)
    random = np.random.default_rng([seed, block.numbers[0]])
    near = np.flatnonzero(random.random(design.n_rows) < chances)
    weights, aggregated, reweighted = costs[near] / chances[near], None, None
    if not loss.is_smooth:
        masks = sides.of(block, scores)
        # Far rows are not reweighted, so that a mean row is left to carry the linear part of the loss.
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
