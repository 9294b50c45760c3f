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
    # A subsample has this many times fewer rows, so that its whole fit costs about one pass.
    reduction: int = 8
    # With fewer rows for each coefficient, a subsample's optimum is a poor start.
    rows_per_coefficient: int = 5
    # The fewest runs of consecutive rows in a sample, so that sorted data is sampled fairly.
    fewest_runs: int = 200
    # A run has at least 2^bits rows. Shorter ones would waste most of each fetch from memory.
    least_run_bits: int = 3
    # The rows of a sample for estimates that need only one digit.
    spread_rows: int = 2000
    # A start is dropped if its loss exceeds this multiple of the loss at theta = 0.
    worst_start: float = 3


SETTINGS = SamplingSettings()
GOLDEN = (5**0.5 - 1) / 2  # its multiples modulo 1 are evenly spread, and follow no period of the rows


def sample_rows(importance: Floats, wanted: float, seed: int, run_bits: int = 0) -> tuple[Indices, Floats]:
    """About `wanted` rows, drawn in proportion to `importance`, and their inverse probabilities."""
    rate = wanted / importance.sum()
    for _ in range(8):  # probabilities are capped at 1, so the rate grows to make up for that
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
    """The problem on a few thousand rows from all over the data, whose costs are not rescaled."""
    if problem.design.n_rows <= SETTINGS.spread_rows:
        return problem
    rows = spread_rows(problem.design.n_rows, SETTINGS.spread_rows)
    return Problem(problem.design.take(rows), problem.loss.take(rows, 1.0), problem.penalty)


def is_usable_start(problem: Problem, start: Floats) -> bool:
    """False if the start is far worse than zeros, as an earlier model can be after the data has changed."""
    problem = spread_sample(problem)
    scores = problem.design.scores(start)
    return problem.summed_loss(scores) <= SETTINGS.worst_start * problem.summed_loss(np.zeros_like(scores))


def shuffled(rows: Indices, random: np.random.Generator) -> Indices:
    """The rows in a random order. A pass in that order is quickest if `rows` was sorted."""
    order = np.empty_like(rows)
    native.shuffle(rows, int(random.integers(2**63)), order)
    return order


def run_bits_for(design: Design, wanted: float) -> int:
    """Column-major data is read quickly only in long stretches, so it is sampled in runs of 2^bits rows."""
    if design.storage.rows_are_contiguous:
        return 0
    return min(max(int(wanted / SETTINGS.fewest_runs).bit_length() - 1, SETTINGS.least_run_bits), 9)


def solve_subsample(problem: Problem, solver: Solver) -> Iterate | None:
    """A rough optimum of a sample of the rows, or None if the problem is too small to gain from one."""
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
