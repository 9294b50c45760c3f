"""The reduction of a wide problem to the span of its rows, where the L2 penalty puts the optimum.

Problem: minimise |w|^2 / 2 + sum of c_i loss(x_i . w + b), with fewer rows than columns.

Method: the rows of a Cholesky factor L of X X' have the same inner products as those of X, so other solvers
can work on L. Columns so large that they would swamp the others in X X' are kept as they are. Proofs are made
on X itself.

Source: Hastie and Tibshirani, "Efficient quadratic regularization for expression arrays" (2004).
"""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.linalg.lapack import dpotrf, dpstrf, dtrtrs

from ..._kernels.arrays import Floats, Indices
from ...certificate.dual import Bound
from ...certificate.primal import theta_of
from ...certificate.proof import Candidate
from ...data.design import Design
from ...data.storage import storage_for
from ...problem.problem import Problem
from ..iterate import Iterate, Iterates, Solver, Target

MOST_ROWS = 2000  # since a factorisation cannot be interrupted
FEWEST_COLUMNS = 128  # with fewer, nothing would be saved
MOST_FAILED_PROOFS = 10  # after which X X' must have lost too many digits
LARGE_RATIO = 1e6  # of columns' squared lengths, past which X X' loses too many digits
EXACT = 1e-20  # an expected gap, at which the duals give w to ten digits
LEAST_PIVOT = 1000 / LARGE_RATIO  # relative to its row's squared length. A smaller one calls for pivoting


class RowSpaceProblem(Problem):
    """A wide problem after the reduction. Its steps are cheap, but reporting one involves the original X."""


def applies(problem: Problem) -> bool:
    rows, columns = problem.design.n_rows, problem.design.n_columns
    return problem.penalty.is_l2 and columns >= FEWEST_COLUMNS and rows <= min(MOST_ROWS, columns / 1.5)


def solve(problem: Problem, target: Target, start: Floats | None, solver: Solver) -> Iterates:
    """Runs `solver` on the reduced problem."""
    basis = _Basis(problem.design)
    reduced = RowSpaceProblem(basis.design, problem.loss, problem.penalty)
    failed_proofs = 0
    for iterate in solver(reduced, target, None if start is None else basis.project(start)):
        yield replace(iterate, candidate=partial(_lifted, problem, basis, iterate), lift=basis.lift)
        if (failed_proofs := failed_proofs + (iterate.expected_gap <= target.gap)) == MOST_FAILED_PROOFS:
            break
    return basis.lift(iterate.theta)


class _Basis:
    """A basis of the rows. `spanning` holds the rows that form it, and `triangle` is their part of L."""

    def __init__(self, original: Design) -> None:
        self.original, self.large = original, np.empty(0, np.int64)
        gram = original.row_gram(self.large)
        upper, has_failed = dpotrf(gram.T)
        if not has_failed and (upper.diagonal() ** 2 > LEAST_PIVOT * gram.diagonal()).all():
            self.spanning, self.triangle = original, upper.T
            X = self.triangle
        else:
            X = self._pivoted(gram)
        centre = np.zeros(X.shape[1]) if original.storage.stores_zeros else None  # dense rows came centred
        self.design = Design(storage_for(X), original.intercept, original.workers, centre=centre)

    def _pivoted(self, gram: Floats) -> Floats:
        """Factorises nearly dependent rows. Returns the reduced rows, with the large columns last."""
        original, self.large = self.original, _large_columns(self.original)
        gram = original.row_gram(self.large) if len(self.large) else gram
        lengths = np.sqrt(gram.diagonal()) + (gram.diagonal() == 0)
        factor, pivots, rank, _ = dpstrf(gram / lengths / lengths[:, None], lower=True)
        order = pivots.astype(np.int64) - 1
        X = np.zeros((original.n_rows, max(rank + len(self.large), 1)))
        X[order, :rank] = np.tril(factor[:, :rank]) * lengths[order, None]
        if len(self.large):
            X[:, rank:] = original.dense_rows(self.large)[:, :-1]
        self.spanning, self.triangle = original.take(order[:rank]), X[order[:rank], :rank]
        return X

    def lift(self, reduced: Floats) -> Floats:
        """A theta for the original columns, from one for the reduced problem."""
        rank, reduced = len(self.triangle), self.design.uncentred(reduced)
        mixture = dtrtrs(self.triangle.T, reduced[:rank])[0] if rank else reduced[:0]
        theta = self.spanning.rmatvec(np.ascontiguousarray(mixture))
        theta[self.large], theta[-1] = reduced[rank : rank + len(self.large)], reduced[-1]
        return theta

    def project(self, theta: Floats) -> Floats:
        """The reverse of `lift`, which drops any part of theta outside the span of the rows."""
        rank, small = len(self.triangle), theta.copy()
        small[self.large] = small[-1] = 0
        reduced = np.zeros((self.design.n_columns + 1, theta.shape[1]))
        if rank:
            reduced[:rank] = dtrtrs(self.triangle.T, self.spanning.scores(small), trans=1)[0]
        reduced[rank : rank + len(self.large)], reduced[-1] = theta[self.large], theta[-1]
        return self.design.centred(reduced)


def _large_columns(design: Design) -> Indices:
    squares = design.finite(design.column_squares(np.ones((design.n_rows, 1))))[:-1, 0]
    present = squares[squares > 0]
    place = max(len(present) - design.n_rows, 0)
    typical = np.partition(present, place)[place] if len(present) else 0
    return np.flatnonzero(squares > LARGE_RATIO * typical)


def _lifted(problem: Problem, basis: _Basis, iterate: Iterate) -> Candidate:
    """The original problem's candidate. At the optimum w = X' duals, which the bound computes anyway."""
    reduced, is_whole = iterate.candidate(), basis.spanning is basis.original
    if (
        iterate.expected_gap <= EXACT
        and is_whole
        and isinstance(reduced.duals, np.ndarray)
        and problem.loss.is_smooth
    ):
        bound = Bound(problem, reduced.duals)
        theta = bound.correlations / problem.penalty.l2
        theta[-1] = basis.design.uncentred(theta_of(reduced.model))[-1]
        return Candidate(theta, bound)
    return Candidate(basis.lift(theta_of(reduced.model)), reduced.duals)
