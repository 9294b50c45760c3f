"""The path of an L1 or elastic-net problem, where its models use few columns.

Problem: minimise penalty(w) + growth * sum of cost * loss(score), for each of an increasing sequence of
growths. A growth is the ratio of a point's C to that of the first point.

Method: Newton's method on an active set solves one point after another, in native code, on a dense copy of a
working set of columns. One pass then proves a batch of points, and shows which columns the working set lacked
and which it will need next. The squared error on tall data runs on its Gram matrix instead.

Source: Osborne, Presnell and Turlach, "A new approach to variable selection in least squares problems"
(2000), and Tibshirani et al., "Strong rules for discarding predictors in lasso-type problems" (2012).
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._kernels import native
from ..._kernels.arrays import Floats, Indices
from ...certificate.path import PathCertifier, covers, has_gram
from ...certificate.primal import Point
from ...certificate.proof import Proof
from ...data.cost import NEGLIGIBLE_WORK
from ...problem.problem import Problem
from ..driver import Stopping

NAME = "active set"


class ActiveSetSettings(NamedTuple):
    # The columns in a working set beyond twice its support. They cost less than a batch that fails.
    spare_columns: int = 128
    # The greatest growth of C within a batch. Beyond it, a working set seldom has every column that enters.
    batch_growth: float = 3.0
    # The most entries in a batch's arrays, which are models by rows or models by columns.
    batch_entries: int = 1 << 21
    # The most entries in the copied columns, which every step reads.
    most_entries: int = 1 << 23
    # The most rows if the Hessian changes with the model. With more, the other solvers are as quick.
    most_rows: int = 8192
    # The most nonzero coefficients without a Gram matrix, so that a factorisation stays short.
    most_active: int = 1500
    # The passes that other solvers take for a point. A Gram matrix or a Hessian must not cost more.
    passes_per_point: int = 10
    # The work for each row and each entry of the Hessian, which is built a row at a time.
    entry_work: float = 2
    # The work of all steps at one point, for each row and active column, if the Hessian is constant.
    point_work: float = 128
    # The most steps at one point. It usually takes under ten.
    most_steps: int = 100


SETTINGS = ActiveSetSettings()


def applies(problem: Problem, n_points: int) -> bool:
    design = problem.design
    if not covers(problem):
        return False
    if has_gram(problem):
        work = design.n_rows * design.storage.gram_work(design.n_columns)
        return work <= n_points * _usual_work(problem)
    has_room = _most_columns(problem) >= min(design.n_columns, SETTINGS.spare_columns)
    return has_room and (problem.loss.traits.is_quadratic or design.n_rows <= SETTINGS.most_rows)


def solve(problem: Problem, growths: Floats, stopping: Stopping) -> Iterator[Proof]:
    """Proofs within `tol` for the first growths. It ends early where other solvers will do better."""
    design, l1, certifier = problem.design, problem.penalty.l1, PathCertifier(problem)
    theta, columns, is_stuck = problem.null_model()[:, 0], np.arange(design.n_columns), False
    if certifier.gram is None:
        priority = problem.penalty.dual_norms(Point(problem, theta[:, None]).correlations)[:, 0]
    longest = design.n_columns if certifier.gram is not None else max(design.n_rows, design.n_columns)
    while len(growths):
        if certifier.gram is None:
            columns = _working_set(columns if is_stuck else np.flatnonzero(theta[:-1]), priority)
            if len(columns) > _most_columns(problem):
                return
        reach = math.inf if len(columns) == design.n_columns else growths[0] * SETTINGS.batch_growth
        batch = growths[growths <= reach][: SETTINGS.batch_entries // longest + 1]
        thetas = _solved(certifier, columns, theta, batch, stopping)
        if not len(thetas):
            return
        with np.errstate(all="ignore"):  # what overflows is not proved
            proofs, norms = certifier.prove(columns, thetas, batch[: len(thetas)])
        is_lacking = np.delete(norms, columns, axis=0).max(axis=0, initial=0) > l1
        count = int(np.append(is_lacking, True).argmax())
        for proof in proofs[:count]:
            if not proof.gap <= stopping.tol:
                return
            yield proof
        if count == len(thetas) < len(batch):
            return
        theta = np.zeros_like(theta)
        theta[np.append(columns, -1)] = thetas[min(count, len(thetas) - 1)]
        growths, priority, is_stuck = growths[count:], norms[:, -1], not count
        if count < len(thetas):
            priority = np.maximum(priority, norms[:, count] * (priority.max() / l1))


def _usual_work(problem: Problem) -> float:
    """The work that the other solvers need for one point."""
    return SETTINGS.passes_per_point * problem.pass_work + NEGLIGIBLE_WORK


def _most_active(problem: Problem) -> int:
    """The most nonzero coefficients with which a point costs less than it does the other solvers."""
    by_row = _usual_work(problem) / problem.design.n_rows
    is_kept = problem.loss.traits.is_quadratic and not problem.penalty.l2
    most = by_row / SETTINGS.point_work if is_kept else math.sqrt(by_row / SETTINGS.entry_work)
    return min(int(most), SETTINGS.most_active)


def _most_columns(problem: Problem) -> int:
    return SETTINGS.most_entries // problem.design.n_rows


def _working_set(kept: Indices, priority: Floats) -> Indices:
    """The kept columns, and those of the others that have the highest priority."""
    if (size := 2 * len(kept) + SETTINGS.spare_columns) >= len(priority):
        return np.arange(len(priority))
    ranks = -priority
    ranks[kept] = -np.inf
    return np.sort(np.argpartition(ranks, size)[:size])


def _solved(
    certifier: PathCertifier, columns: Indices, start: Floats, growths: Floats, stopping: Stopping
) -> Floats:
    """The optimal coefficients of the columns and the intercept: a row for each growth that was solved."""
    problem, gram = certifier.problem, certifier.gram
    design, loss, penalty = problem.design, problem.loss, problem.penalty
    terms = np.array([penalty.diagonal((0, 1), columns), *penalty.terms((0, 1), columns)])[:, :, 0]
    table = np.ascontiguousarray(design.dense_rows(columns).T if gram is None else gram)
    kernel, start = loss.kernel if gram is None else None, start[np.append(columns, -1)]
    method = native.ActiveSet(table, kernel, loss.traits.is_quadratic, terms, start)
    precision = min(max(1e-8 * stopping.tol**2, 1e-26), 1e-16)  # the gap goes as sqrt(excess)
    limits = min(stopping.max_iter, SETTINGS.most_steps), _most_active(problem) if gram is None else len(gram)
    thetas = np.empty((len(growths), len(start)))
    for place, growth in enumerate(growths.tolist()):
        design.workers.stop_if_cancelled()
        if not method.solve(1 / growth, precision, *limits, thetas[place]):
            return thetas[:place]
    return thetas
