"""A model with its objective and a lower bound on the optimum, and how solvers' candidates become one."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, TypeGuard, TypeVar

import numpy as np

from .._kernels.arrays import EPSILON, Floats
from ..data.collinearity import LARGEST_GRAM, near_collinearity
from ..problem.blocks import BlockProblem
from ..problem.penalty import Penalty
from ..problem.problem import Problem
from .dual import NEGLIGIBLE_SUM, Bound, relative_gap
from .dual_blocks import BlockDuals, evaluate_blocks
from .immutable import Immutable
from .primal import Model, Point, Primal, checked_step, checked_theta, objective_of, theta_of
from .separation import Gains, Verdict, gains_of, judged, judged_ray, vanishing_objective
from .tiled import TiledPoint

GREATEST_ROUNDING = 1e-6  # relative. An objective that is further below its bound shows a fault
FINE_INTERCEPT = 1e-13  # a rounding error of the intercept that leaves the objective as it was
NEARLY_ZERO = 1e-7  # errors this small, relative to the null model's, would leave a gap to rounding

Evaluation = TypeVar("Evaluation", Point, Primal, Bound, TiledPoint)


class Candidate(NamedTuple):
    """What a solver hands in. Nothing in it needs to be right."""

    model: Model
    duals: Floats | Bound | BlockDuals | None = None  # by default, minus the loss's derivatives at the model
    step: Floats | None = None  # a Newton step: tried on blocks, and judged if there is no penalty
    rival: Floats | None = None  # another model to try
    ray: Floats | None = None  # Newton's step on the free columns, which shows if they separate the rows


class Proof(Immutable):
    """A model for the user's columns, with `bound <= optimum <= objective`."""

    def __init__(
        self, theta: Floats, objective: float, bound: float, penalty: float, floor: float = 0.0
    ) -> None:
        self.theta, self.objective, self.bound, self.penalty = theta, objective, bound, penalty
        self.floor, self.gap = floor, proved_gap(objective, bound, floor)

    def times(self, factor: float) -> "Proof":
        """The same proof for the objective times a factor."""
        return Proof(
            self.theta, *(factor * each for each in (self.objective, self.bound, self.penalty, self.floor))
        )

    def rescaled(self, growth: float) -> "Proof":
        """The proof for C times `growth`. That multiplies the optimum by at least min(growth, 1)."""
        loss = self.objective - self.penalty + 4 * EPSILON * self.objective  # never rounded down
        bound, floor = min(growth, 1.0) * self.bound, min(growth, 1.0) * self.floor
        return Proof(self.theta, self.penalty + growth * loss, bound, self.penalty, floor)


def proved_gap(objective: float, bound: float, floor: float = 0.0) -> float:
    """The relative gap, for two sides that this package has evaluated."""
    if objective < bound - GREATEST_ROUNDING * max(bound, floor):
        raise ArithmeticError(
            f"The objective {objective:.17g} is below its lower bound {bound:.17g}, so one of them is wrong. "
            "If X has columns of very different sizes, rescale them. Otherwise this is a bug in fastconvex."
        )
    return relative_gap(objective, bound, floor)


def summed(proofs: Sequence[Proof]) -> tuple[float, float]:
    """The objective and gap of several problems taken as one."""
    objective = sum(proof.objective for proof in proofs)
    bound, floor = sum(proof.bound for proof in proofs), sum(proof.floor for proof in proofs)
    return objective, proved_gap(objective, bound, floor)


def summed_gaps(pairs: Sequence[tuple[float, float]]) -> tuple[float, float]:
    """As `summed`, from (objective, gap) pairs. If any gap is NaN, which means no proof, so is the sum's."""
    objective, bound = sum(each for each, _ in pairs), sum(each / (1 + gap) for each, gap in pairs)
    return objective, math.nan if any(math.isnan(gap) for _, gap in pairs) else proved_gap(objective, bound)


class Certifier:
    """Keeps the best model and the best bound that it has been shown, which may come from two candidates."""

    theta: Floats

    def __init__(self, problem: BlockProblem) -> None:
        self.problem, self.objective, self.bound = problem, math.inf, 0.0
        self.duals: Floats | None = None  # those that gave the bound, unless they stayed in their blocks
        self.null_objective = math.nan if problem.sample.is_plain else _null_objective(problem)
        self.floor = _floor(problem.sample, self.null_objective)
        self.vanishing = vanishing_objective(problem.sample, self.floor)

    @property
    def gap(self) -> float:
        return relative_gap(self.objective, self.bound, self.floor)

    def consider(self, candidate: Candidate) -> Verdict | None:
        """Evaluate a candidate, keep what improves, and return any reason to stop other than the gap."""
        problem, step, verdict, duals = self.problem, candidate.step, None, None
        step = None if step is None else checked_step(problem.sample, step)
        start = checked_theta(problem.sample, theta_of(candidate.model))
        if problem.is_in_memory and is_own(point := candidate.model, TiledPoint, problem.sample):
            theta, objective, bound, gains = point.theta, point.value, point.bound, list[Gains]()
        elif problem.is_in_memory:
            theta, objective, found, gains = _evaluate_in_memory(problem.sample, candidate, step)
            bound, duals = found.value, found.duals
        else:
            guess = candidate.duals if callable(candidate.duals) else None
            theta, objective, bound, gains = evaluate_blocks(problem, start, guess, step)
        if gains:
            bound, verdict = judged(problem, start, objective, bound, gains)
        elif candidate.ray is not None and problem.penalty:
            bound, verdict = judged_ray(problem, checked_step(problem.sample, candidate.ray), bound)
        if objective < self.vanishing:
            bound, verdict = 0.0, "separable"
        if objective * (1 - 4 * EPSILON) <= self.objective:  # ties go to the later
            self.theta, self.objective = theta, objective
        if candidate.rival is not None:
            self.prefer(candidate.rival)
        if bound >= self.bound:
            self.bound, self.duals = bound, duals
        if problem.penalty.holds_every_column:  # otherwise `doubt` has yet to lower the bound
            proved_gap(self.objective, self.bound, self.floor)
        return verdict

    def prefer(self, theta: Floats, tolerance: float = 0.0) -> None:
        """Take another model, unless its objective is higher by more than a share `tolerance`."""
        theta = checked_theta(self.problem.sample, theta)
        if (objective := objective_of(self.problem, theta)) <= self.objective * (1 + tolerance):
            self.theta, self.objective = theta, objective

    def proof(self) -> Proof:
        """The best model, uncentred. If that rounds its intercept noticeably, it is evaluated again."""
        design, objective, bound = self.problem.sample.design, self.objective, self.bound
        theta = design.finite(design.uncentred(self.theta))
        if theta.shape[1] > 1:  # only the differences between softmax intercepts matter
            theta[-1] -= theta[-1].mean()
        if EPSILON * max(map(abs, theta[-1].tolist() + self.theta[-1].tolist())) >= FINE_INTERCEPT:
            objective = objective_of(self.problem, design.centred(theta))
        if doubt := self.doubt:
            bound = (1 - doubt) * min(bound, self.objective)
        return Proof(theta, objective, bound, self.problem.penalty.value(self.theta), self.floor)

    @property
    def doubt(self) -> float:
        """The relative excess that rounding could hide, on columns without a penalty.

        X' duals then counts as zero within `NEGLIGIBLE_SUM` of its terms. Along a nearly collinear column
        whose residual is r of its terms, that allows a slope of `NEGLIGIBLE_SUM / r`, and an excess of its
        square if the loss is smooth.
        """
        sample, free = self.problem.sample, self.problem.penalty.free_columns
        if sample.penalty.holds_every_column or (len(free) or sample.design.n_columns) >= LARGEST_GRAM:
            return 0.0
        near = sample.design.remembered(near_collinearity, *free.tolist())
        return min(NEGLIGIBLE_SUM / near.least_residual, 1.0) ** (1 + sample.loss.is_smooth) if near else 0.0


def _null_objective(problem: BlockProblem) -> float:
    """The objective of the intercept-only model, whatever the bounds."""
    if problem.is_in_memory:
        return problem.sample.null_loss
    free = replace(problem.sample, penalty=Penalty())
    return objective_of(replace(problem, sample=free), free.null_model())


def _floor(sample: Problem, null_objective: float) -> float:
    """The floor under a relative gap's divisor. It is positive only where the optimum can be zero."""
    loss = sample.loss
    if loss.targets is None:
        if not (len(sample.penalty.free_columns) or (loss.has_flat_region and loss.offsets is not None)):
            return 0.0
        # Where the classes separate, the optimum is all penalty, however large C makes the null model's loss.
        null_objective = min(null_objective, _penalty_of_unit_scores(sample))
    elif loss.traits.link == "log":  # exp(log(y)) misses even a constant y
        null_objective += 1e-6 * float(loss.costs @ loss.targets)
    return null_objective * NEARLY_ZERO ** (2 if loss.is_smooth else 1)


def _penalty_of_unit_scores(sample: Problem) -> float:
    """The least penalty at which a penalised column moves the scores by about 1."""
    design, penalty, shape = sample.design, sample.penalty, (sample.design.n_columns + 1, 1)
    squares = design.column_squares(np.full((design.n_rows, 1), 1 / design.n_rows))
    weights = 1 / np.sqrt(np.maximum(squares, 1e-300))
    penalties = weights * (penalty.thresholds(shape) + penalty.diagonal(shape) / 2 * weights)
    return float(penalties[penalties > 0].min(initial=math.inf))


def _evaluate_in_memory(
    problem: Problem, candidate: Candidate, step: Floats | None
) -> tuple[Floats, float, Bound, list[Gains]]:
    """Evaluate a candidate. Evaluations that this package made for the same problem are reused."""
    model, guess, gains = candidate.model, candidate.duals, []
    step = None if problem.penalty else step
    if guess is None or callable(guess) or step is not None:
        model = model if is_own(model, Point, problem) else Point(problem, theta_of(model))
        guess = model.duals if guess is None else guess(model) if callable(guess) else guess
        gains = [] if step is None else [gains_of(model, problem.design.scores(step))]
    # A point's value charges a hard margin's violations as if it were a hinge.
    if not (is_own(model, Point, problem) and not problem.is_hard_margin):
        model = model if is_own(model, Primal, problem) else Primal(problem, model)
    if not is_own(guess, Bound, problem):
        guess = Bound(problem, guess.duals if isinstance(guess, Bound) else guess, near=model.theta)
    return model.theta, model.value, guess, gains


def is_own(given: object, kind: type[Evaluation], problem: Problem) -> TypeGuard[Evaluation]:
    """Whether `given` is of exactly this class, not a subclass, and was evaluated for this problem."""
    return type(given) is kind and given.problem is problem
