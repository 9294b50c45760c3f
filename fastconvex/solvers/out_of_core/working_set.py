"""A working set of rows: solving in memory on those near their kinks, with the ordinary solvers.

Problem: minimise penalty(w) + sum of c_i loss(x_i . w + b), for a piecewise-linear loss, or for a loss of the
margin once few rows have curvature.

Method: a pass draws some rows, and puts mean rows in place of the others (drawn_rows.py). That relaxes the
problem (Jensen's inequality), so its duals are feasible for all rows, and optimal if no other row changes
sides. The next model comes from the same rows with their importance weights.

Source: the shrinking of Joachims, "Making large-scale SVM learning practical" (1999), and the
preprocessing of Portnoy and Koenker, "The Gaussian hare and the Laplacian tortoise" (1997).
"""

import math
from functools import partial
from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from ..._kernels.arrays import EPSILON, Floats
from ...certificate.dual import relative_gap
from ...certificate.primal import objective_of
from ...certificate.proof import Candidate
from ...problem.blocks import BlockProblem
from ...problem.problem import Problem
from ..driver import Stopping
from ..iterate import Iterate, Iterates, Target
from ..piecewise.programme import is_programme, typical_residual
from ..sampling import sample_rows
from .drawn_rows import RowDuals, Sides, draw, smaller_problems

if TYPE_CHECKING:
    from ..solve import SolverResult

MOST_ITERATIONS = 300  # of a solver in memory
SAMPLE_ITERATIONS = 50  # for a start, which need not converge
MOST_IDLE_ROUNDS = 2  # an idle round fails to divide the gap by 4. After these, the next solver takes over
# What an idle round counts if it still lowers the objective, and the problem is not plain.
GAINING_ROUND = 1 / 4
LEAST_ROWS_PER_COEFFICIENT = 10  # in the working set, so that it can determine the model
LEAST_SHARE = 1 / 300  # of all rows, so that it can hold those near the margin
# If all rows are in memory, the working set has the largest of these three sizes.
ROWS_PER_COEFFICIENT, FEWEST_ROWS, SMALLEST_SHARE = 200, 5000, 1 / 100
GROWTH = 3  # of that size, after the working set's optimum proves worse than an earlier model
LARGEST_SHARE = 1 / 8  # of the rows in memory, since about 8 working sets are solved


def applies(problem: BlockProblem) -> bool:
    sample, size = problem.sample, _size(problem)
    if problem.is_in_memory:
        return is_programme(sample) and size <= LARGEST_SHARE * problem.n_rows
    has_room = size >= max(LEAST_ROWS_PER_COEFFICIENT * sample.shape[0], LEAST_SHARE * problem.n_rows)
    return not sample.loss.is_smooth and not sample.is_hard_margin and has_room


def _size(problem: BlockProblem) -> float:
    if not problem.is_in_memory:
        return problem.most_rows
    return max(ROWS_PER_COEFFICIENT * problem.sample.shape[0], FEWEST_ROWS, SMALLEST_SHARE * problem.n_rows)


def solve(problem: BlockProblem, target: Target, start: Floats | None) -> Iterates:
    """Takes a pass for each round, while the gap closes quickly. Returns the best model that it found."""
    sample, design, size = problem.sample, problem.sample.design, _size(problem)
    spreads = design.finite(design.column_squares(sample.loss.costs[:, None].copy()))[:, 0]
    # Weights for the rows' leverages. The penalty, or else one row's cost, keeps them finite.
    column_weights = 1 / (spreads + (1 if sample.is_plain else (spreads < 1e-200) * sample.loss.costs.min()))
    theta = _first_model(sample, column_weights, size) if start is None else start
    unit = typical_residual(sample, sample.null_model())
    best, objective, bound, gap, idle = theta, math.inf, 0.0, math.inf, 0.0
    duals, was_tried = None, False
    for rounds in count():
        sides = Sides(theta, unit)
        drawn = problem.map_reduce(partial(draw, column_weights, size, size / problem.n_rows, rounds, sides))
        value = problem.penalty.value(theta) + drawn.loss
        idleness = 1 if sample.is_plain or not value < objective * (1 - target.gap / 100) else GAINING_ROUND
        has_overshot = value > objective * (1 + target.gap)
        if has_overshot and problem.is_in_memory and GROWTH * size <= LARGEST_SHARE * problem.n_rows:
            size, theta, was_tried = GROWTH * size, best, False
            continue
        if value < objective:
            best, objective = theta, value
        earlier, gap = gap, relative_gap(objective, bound)
        if not was_tried:
            yield Iterate(best, objective, gap + EPSILON, partial(Candidate, best, duals))
        if (idle := idle + idleness * (rounds > 0 and not gap < earlier / 4)) >= MOST_IDLE_ROUNDS:
            break
        relaxed, weighted = smaller_problems(problem, drawn)
        if not relaxed.loss.class_costs.all():
            break
        following = solved(weighted, target, design.uncentred(theta)).theta
        if (relaxation := solved(relaxed, target, following)).bound > bound:
            bound, duals = relaxation.bound, RowDuals.of(relaxed, relaxation.duals, sides)
        theta = problem.penalty.clip(design.centred(following))
        least = objective_of(BlockProblem.in_memory(relaxed), relaxed.design.centred(following))
        if was_tried := relative_gap(least, bound, relaxation.proof.floor) <= target.gap:
            yield Iterate(theta, least, 0.0, partial(Candidate, theta, duals))
    return best


def _first_model(problem: Problem, column_weights: Floats, size: float) -> Floats:
    """The rough optimum of a sample that favours heavy rows, outliers and rare categories."""
    design, leverage = problem.design, problem.design.row_squares(column_weights)
    rows, factors = sample_rows(problem.loss.costs * (leverage + leverage.mean() + 1e-300), size, 0)
    sample = Problem(design.take(rows), problem.loss.take(rows, factors), problem.penalty)
    return design.centred(rough_optimum(sample)) if sample.loss.class_costs.all() else problem.null_model()


def solved(smaller: Problem, target: Target, start: Floats | None) -> "SolverResult":
    """Solves a smaller problem in memory, to a quarter of the target gap."""
    return _solved(smaller, Stopping(target.gap / 4, MOST_ITERATIONS), start)


def rough_optimum(sample: Problem) -> Floats:
    """A sample's optimum in the user's coordinates, solved no more finely than its sampling error."""
    tol = float(np.clip(np.prod(sample.shape) / sample.design.n_rows / 4, 1e-3, 0.1))
    return _solved(sample, Stopping(tol, SAMPLE_ITERATIONS), None).theta


def _solved(smaller: Problem, stopping: Stopping, start: Floats | None) -> "SolverResult":
    from ..solve import solve_all  # which imports this module, through the table

    return solve_all(lambda _: smaller, [start], stopping, smaller.design.workers)[0]
