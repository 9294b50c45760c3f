"""Samples of rows, and the smaller problem whose optimum is a good start for a tall one."""

from itertools import islice
from typing import NamedTuple

import numpy as np

from .._kernels import native
from .._kernels.arrays import Floats, Indices
from ..data.cost import NEGLIGIBLE_WORK
from ..data.design import Design
from ..problem.problem import Problem
from .iterate import Iterate, Solver, Target


class SamplingSettings(NamedTuple):
    reduction: int = 8  # from a problem's rows to its subsample's, whose whole fit then costs about a pass
    rows_per_coefficient: int = 5  # with fewer, the subsample's optimum is a poor start
    fewest_runs: int = 200  # of consecutive rows, so that sorted data is sampled fairly
    least_run_bits: int = 3  # shorter runs would waste most of each fetch from memory
    spread_rows: int = 2000  # for estimates that need only a digit
    worst_start: float = 3  # a start's loss over that of a model of zeros


SETTINGS = SamplingSettings()
GOLDEN = (5**0.5 - 1) / 2  # its multiples fall evenly, and in step with no period in the rows


def sample_rows(importance: Floats, wanted: float, seed: int, run_bits: int = 0) -> tuple[Indices, Floats]:
    """About `wanted` rows, drawn in proportion to importance, and the factors that make sums unbiased."""
    rate = wanted / importance.sum()
    for _ in range(8):  # chances stop at 1, and what is cut off there goes to the other rows
        expected = wanted if rate * importance.max() <= 1 else np.minimum(rate * importance, 1).sum()
        if expected > 0.8 * wanted:
            break
        rate *= (wanted / expected) ** 1.5
    kept = np.empty(len(importance), np.int64)
    rows = kept[: native.sample_rows(importance, rate, run_bits, seed, kept)].copy()
    return rows, np.maximum(1 / (rate * importance[rows]), 1)


def spread_rows(n_rows: int, count: int) -> Indices:
    """At most `count` rows from all over the data, in order."""
    return (
        np.sort((np.arange(count) * GOLDEN % 1 * n_rows).astype(np.int64))
        if count < n_rows
        else np.arange(n_rows)
    )


def spread_sample(problem: Problem) -> Problem:
    """A few thousand rows from all over the data, with their own costs."""
    if problem.design.n_rows <= SETTINGS.spread_rows:
        return problem
    rows = spread_rows(problem.design.n_rows, SETTINGS.spread_rows)
    return Problem(problem.design.take(rows), problem.loss.take(rows, 1.0), problem.penalty)


def is_usable_start(problem: Problem, start: Floats) -> bool:
    """Once a column has moved, an earlier model may be far worse than none."""
    problem = spread_sample(problem)
    scores = problem.design.scores(start)
    return problem.summed_loss(scores) <= SETTINGS.worst_start * problem.summed_loss(np.zeros_like(scores))


def shuffled(rows: Indices, random: np.random.Generator) -> Indices:
    """A random order. It is quickest to read if `rows` ascend."""
    order = np.empty_like(rows)
    native.shuffle(rows, int(random.integers(2**63)), order)
    return order


def run_bits_for(design: Design, wanted: float) -> int:
    """Columns are read quickly only in long stretches, so their rows are sampled in runs of 2^bits."""
    if design.storage.rows_are_contiguous:
        return 0
    return min(max(int(wanted / SETTINGS.fewest_runs).bit_length() - 1, SETTINGS.least_run_bits), 9)


def solve_subsample(problem: Problem, solver: Solver) -> Iterate | None:
    """Solve on a share of the rows, no more finely than so few rows can resolve."""
    wanted, coefficients = problem.design.n_rows / SETTINGS.reduction, problem.shape[0] * problem.shape[1]
    if wanted < SETTINGS.rows_per_coefficient * coefficients or problem.pass_work < NEGLIGIBLE_WORK:
        return None
    loss = problem.loss
    run_bits = max(run_bits_for(problem.design, wanted), SETTINGS.least_run_bits)
    rows, factors = sample_rows(loss.importance(), wanted, 0, run_bits)
    if len(rows) > problem.design.n_rows / 2:  # a few huge weights can leave every other row's chance at 1
        return None
    smaller = Problem(problem.design.take(rows), loss.take(rows, factors), problem.penalty)
    if not smaller.loss.class_costs.all():
        return None
    tolerance = min(coefficients / wanted, 0.1)
    for iterate in islice(solver(smaller, Target(tolerance), None), 40):
        if iterate.expected_gap <= tolerance:
            break
    return iterate
