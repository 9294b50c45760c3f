"""The primal side of a gap: the objective of a model."""

import math
from functools import partial

import numpy as np

from .._kernels.arrays import Floats
from ..problem.blocks import BlockProblem
from ..problem.problem import Problem
from .immutable import Immutable

LONGEST_EXTRAPOLATION = 2  # the greatest length at which a line reuses its scores, whose errors grow with it


class Point(Immutable):
    """A model with its objective and gradient, from one pass. The gradient leaves out the L1 part."""

    def __init__(self, problem: Problem, theta: Floats) -> None:
        theta = checked_theta(problem, theta)
        self._fill(problem, theta, *problem.design.loss_and_gradient(problem.loss.kernel, theta))

    def under(self, problem: Problem) -> "Point":
        """The same model under another loss on the same rows."""
        if not _have_same_models(problem, self.problem):
            return Point(problem, self.theta)
        return self._near(problem, self.theta, self.scores)

    def _near(self, problem: Problem, theta: Floats, scores: Floats) -> "Point":
        """A point with known scores. Only the rows whose duals differ from this point's are read."""
        point, duals = object.__new__(Point), np.empty_like(scores)
        loss = problem.summed_loss(scores, duals)
        correlations = problem.design.rmatvec_near(duals, self.duals, self.correlations)
        point._fill(problem, theta, loss, scores, duals, correlations)
        return point

    def _fill(
        self,
        problem: Problem,
        theta: Floats,
        loss: float,
        scores: Floats,
        duals: Floats,
        correlations: Floats,
    ) -> None:
        if math.isnan(loss):  # X' duals would not show it, since a sparse row with a zero dual is skipped
            problem.design.blame_data()
        self.problem, self.theta, self.scores, self.duals = problem, theta, scores, duals
        self.correlations = problem.design.finite(correlations)  # X' duals
        self.value = problem.penalty.value(theta) + loss
        self.gradient = problem.penalty.ridge(theta) - correlations


class Line(Immutable):
    """The models start + length * direction. One pass gives the scores of them all.

    With `has_end`, that pass also gives `end`, the point at length 1.
    """

    def __init__(self, start: Point, direction: Floats, has_end: bool = True) -> None:
        self.start = start
        self.direction = start.problem.penalty.clip_step(start.theta, checked_step(start.problem, direction))
        self.end = Point(start.problem, start.theta + self.direction) if has_end else None

    @property
    def change(self) -> Floats:
        """X direction"""
        if "_change" not in vars(self):
            start, end = self.start, self.end
            scores = end.scores if end else start.problem.design.scores(start.theta + self.direction)
            self._change = scores - start.scores
        return self._change

    def at(self, length: float) -> Point:
        start, theta = self.start, self.start.theta + length * self.direction
        problem = start.problem
        is_kept = not problem.penalty.by_column or np.array_equal(checked_theta(problem, theta), theta)
        if not (0 <= length <= LONGEST_EXTRAPOLATION and is_kept):
            return Point(problem, theta)
        scores = length * self.change
        scores += start.scores
        return start._near(problem, theta, scores)


class Primal(Immutable):
    """A model and its objective.

    If the loss has a flat region and the model separates the rows, `theta` may be rescaled so that it has no
    loss. `scores` are always those of the given model.
    """

    def __init__(self, problem: Problem, model: "Model") -> None:
        if type(model) is Point and _have_same_models(model.problem, problem):
            theta, scores = model.theta, model.scores
        elif (theta := checked_theta(problem, theta_of(model)))[:-1].any():
            scores = problem.design.scores(theta)
        else:
            scores = np.tile(theta[-1], (problem.design.n_rows, 1))
        self.problem, self.scores = problem, scores
        self.theta, self.value = best_scaling(problem, theta, [loss_and_margin(problem, scores)])


Model = Floats | Immutable  # coefficients, or one of this package's evaluations of them


def theta_of(model: Model) -> Floats:
    return vars(model)["theta"] if isinstance(model, Immutable) else model


def _have_same_models(first: Problem, second: Problem) -> bool:
    return first.design is second.design and first.penalty.by_column is second.penalty.by_column


def checked_theta(problem: Problem, theta: Floats) -> Floats:
    """As `checked_step`, and within the bounds."""
    theta, penalty = problem.penalty.clip(checked_step(problem, theta)), problem.penalty
    if theta.shape[1] > 1 and penalty.by_column:  # as with intercepts, a free column's mean is removed
        free, (_, low, high) = penalty.free_columns, penalty.terms(theta.shape)
        least, greatest = (theta - high)[free].max(axis=1), (theta - low)[free].min(axis=1)
        shifts = np.clip(theta[free].mean(axis=1), least, greatest)
        theta[free] -= (shifts * (np.abs(shifts) > 10 * np.ptp(theta[free], axis=1)))[:, None]
    return penalty.clip(theta)


def checked_step(problem: Problem, theta: Floats) -> Floats:
    """A copy that kernels can read. Without an intercept they ignore the last row, so it is made zero."""
    if np.shape(theta) != problem.shape:
        raise ValueError(f"A solver gave coefficients of shape {np.shape(theta)}, not {problem.shape}.")
    theta = np.array(theta, np.float64, order="C")
    if not problem.design.intercept:
        theta[-1] = 0
    elif theta.shape[1] > 1 and abs(theta[-1, 0]) > 1 + np.ptp(theta[-1]):
        theta[-1] -= theta[-1].mean()  # a shift of all classes changes nothing, but would round the scores
    return theta


def loss_and_margin(block: Problem, scores: Floats) -> tuple[float, float]:
    """The summed loss, and the least margin if the loss has a flat region (or else 0)."""
    least = float(block.loss.margins(scores).min()) if block.loss.has_flat_region else 0.0
    return block.summed_loss(scores), least


def best_scaling(problem: Problem, theta: Floats, blocks: list[tuple[float, float]]) -> tuple[Floats, float]:
    """The better of theta and theta / its least margin, and its objective, from each `loss_and_margin`."""
    losses, margins = zip(*blocks, strict=True)
    objective, least = _objective(problem, theta, sum(losses)), min(margins)
    may_scale = problem.loss.is_plain and not problem.penalty.has_bounds
    if (
        may_scale
        and least > 0
        and least > (room := problem.design.rounding_room(theta))
        and not math.isnan(sum(losses))
    ):
        scaled = theta / (least - room)  # a large C would magnify a margin that rounds to below 1
        if (value := problem.penalty.value(scaled)) < objective * (1 + 3 * room):
            return scaled, value
    return theta, objective


def objective_of(problem: BlockProblem, theta: Floats) -> float:
    """The objective at theta. It reads X only if the model has more than an intercept."""
    sample, theta = problem.sample, checked_theta(problem.sample, theta)
    if theta[:-1].any() or not sample.loss.is_plain:
        return _objective(sample, theta, problem.map_reduce(partial(_loss_at, theta)))
    scores = theta[-1:].repeat(len(problem.class_costs), axis=0)
    loss = sample.loss.by_class(problem.class_costs).kernel.evaluate(scores, None, None, 0, len(scores))
    return _objective(sample, theta, loss)


def _loss_at(theta: Floats, block: Problem) -> float:
    if not theta[:-1].any():
        return block.summed_loss(np.tile(theta[-1], (block.design.n_rows, 1)))

    def of_tile(tile: Problem) -> tuple[float]:
        return (tile.summed_loss(tile.design.finite(tile.design.scores(theta))),)

    return block.sum_over_tiles(of_tile)[0]


def _objective(problem: Problem, theta: Floats, loss: float) -> float:
    """Infinite if the arithmetic overflowed, or a row violates a hard margin."""
    objective = problem.penalty.value(theta) + loss
    return math.inf if math.isnan(objective) or (problem.is_hard_margin and loss > 0) else objective
