"""A two-class training objective as a function of its coefficients, for `minimize` and for study."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._kernels.arrays import Floats, Indices
from ._kernels.rows import LabelledRows
from .data.checks.response import checked_response
from .data.checks.size import check_data
from .data.design import Design
from .data.storage import storage_for
from .estimators.fitting.fit import solve
from .estimators.inputs.matrix import checked_matrix
from .estimators.linear_model import LinearModel
from .losses import Loss, trainable
from .problem.classification import margin_loss
from .problem.penalty import Penalty
from .problem.problem import Problem
from .problem.problem_set import ProblemSet
from .problem.specification import Specification
from .problem.traits import LOSSES
from .runtime import arguments
from .runtime.workers import Workers, thread_count
from .solvers.driver import Stopping
from .solvers.sgd.descent import batch_sums, rule_for
from .solvers.solve import SolverResult

LARGEST_HESSIAN = 20_000  # the most rows and columns


class Objective:
    """The function `penalty(w) + C * sum of weighted losses`, which the two-class estimators minimise.

    Its argument `theta` is a vector of `size` numbers: the coefficients, and then the intercept.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (n_samples, n_features)
        The training rows. C-ordered float arrays and CSR matrices are not copied, so leave them unchanged.
    y : array of shape (n_samples,)
        The labels, which must have two classes. The class that sorts last is the positive one.
    loss : {"logistic", "hinge", "squared_hinge", "modified_huber"} or a `margin_loss`, default="logistic"
        The loss of each row, as a function of its margin.
    C : float, default=1.0
        The factor on the summed loss. With `inf`, the objective is the summed loss and has no penalty.
    l1_ratio : float, default=0.0
        The penalty is `(1 - l1_ratio) / 2 * |w|^2 + l1_ratio * |w|_1`.
    fit_intercept : bool, default=True
        Whether `theta` ends with an intercept, which is not penalised.
    sample_weight : array of shape (n_samples,), optional
        The weight of each row's loss. By default, every weight is 1.

    Attributes
    ----------
    size : int
        The length of `theta`.
    loss : Loss
        The loss, as a callable of the margin.
    C, l1_ratio, fit_intercept
        The arguments of those names. Treat them as read-only.

    Examples
    --------
    >>> import fastconvex as fc
    >>> objective = fc.Objective([[0], [2]], [0, 1], loss="hinge")
    >>> objective.value([1, -1])  # both margins are 1, so this is the penalty alone
    0.5
    """

    def __init__(
        self,
        X: Any,
        y: ArrayLike,
        loss: str | Loss = "logistic",
        C: float = 1.0,
        *,
        l1_ratio: float = 0.0,
        fit_intercept: bool = True,
        sample_weight: ArrayLike | None = None,
    ) -> None:
        self.loss = trainable(loss)
        self.C = arguments.number("C", C, 0, open_below=True)
        self.l1_ratio = arguments.number("l1_ratio", l1_ratio, 0, 1)
        self.fit_intercept = arguments.flag("fit_intercept", fit_intercept)
        self._X = storage_for(checked_matrix(LinearModel(), X, Workers(), reset=True))
        self._response = checked_response(y, sample_weight, None, self._X.shape[0])
        if (count := len(self._response.classes)) > 2:
            raise ValueError(
                f"An Objective has two classes, but y has {count}. Pass y == label for one of them."
            )
        check_data(self._X.shape, self._X.n_entries, count)
        self.size = self._X.shape[1] + self.fit_intercept
        self._cost = self.C if self.C < math.inf else 1.0
        self._penalty = Penalty(1 - self.l1_ratio, self.l1_ratio) if self.C < math.inf else Penalty()
        self._scores(np.zeros(self.size), Workers())  # finds any NaN

    def value(self, theta: ArrayLike) -> float:
        """Return the value of the objective.

        Parameters
        ----------
        theta : array of shape (size,)
            The coefficients, and then any intercept.

        Returns
        -------
        float
        """
        return self._value_and_gradient(self._checked(theta))[0]

    def gradient(self, theta: ArrayLike, rows: ArrayLike | None = None) -> Floats:
        """Return the gradient of the objective or, at a kink, a subgradient.

        Parameters
        ----------
        theta : array of shape (size,)
            The coefficients, and then any intercept.
        rows : array of row indices or boolean mask, optional
            A mini-batch from which to estimate the gradient. The estimate is unbiased: its mean over all
            single rows is the gradient.

        Returns
        -------
        array of shape (size,)
        """
        theta, batch = self._checked(theta), self._rows
        if rows is not None:
            batch = batch.gathered(_chosen(rows, batch.n_rows))
        return self._value_and_gradient(theta, batch)[1] + self._l1_weights * np.sign(theta)

    def hessian(self, theta: ArrayLike) -> Floats:
        """Return the matrix of second derivatives. Kinks, as in the hinge loss and L1 penalty, add nothing.

        Parameters
        ----------
        theta : array of shape (size,)
            The coefficients, and then any intercept. `size` may be at most 20,000.

        Returns
        -------
        array of shape (size, size)
        """
        if self.size > LARGEST_HESSIAN:
            raise ValueError(
                f"A Hessian may have at most {LARGEST_HESSIAN:,} rows, but theta has {self.size:,} entries."
            )
        with _every_core() as workers:
            design, scores = self._scores(self._checked(theta), workers)
            signs = 2.0 * self._rows.labels - 1
            if self.loss.function is None:
                problem = Problem(design, margin_loss(self.loss.name, signs), Penalty())
                curvatures = problem.curvature(scores)[:, 0]
            else:
                above, below = self.loss.derivative(signs * scores[:, 0] + [[1e-5], [-1e-5]])
                curvatures = (above - below) / 2e-5
            curvatures *= self._cost * (self._rows.weights if len(self._rows.weights) else 1.0)
            matrix = design.gram(np.maximum(curvatures, 0))
            if curvatures.min() < 0:
                matrix -= design.gram(np.maximum(-curvatures, 0))
        matrix[np.diag_indices(len(matrix) - 1)] += self._penalty.l2
        return matrix[: self.size, : self.size]

    def __repr__(self) -> str:
        rows, columns = self._X.shape
        return f"<Objective: {self.loss.name} loss, C={self.C:g}, {rows:,} rows, {columns:,} columns>"

    @cached_property
    def _rows(self) -> LabelledRows:
        response = self._response.with_every_row(self._X.n_rows)
        return LabelledRows.of(self._X.to_matrix(), response.labels, response.weights)

    @cached_property
    def _l1_weights(self) -> Floats:
        return np.append(np.full(self._X.shape[1], self._penalty.l1), 0)[: self.size]

    @property
    def _has_proof(self) -> bool:
        traits = LOSSES[self.loss.name] if self.loss.function is None else None
        return traits is not None and (self.C < math.inf or traits.at_infinite_C == "no penalty")

    def _value_and_gradient(self, theta: Floats, batch: LabelledRows | None = None) -> tuple[float, Floats]:
        """Both come from one pass. The gradient leaves out the L1 part."""
        rows, whole = batch or self._rows, self._with_intercept(theta)
        with _every_core() as workers:
            sums, correlations = batch_sums(rows, 0, rows.n_rows, rule_for(self.loss, True), whole, workers)
        cost = self._cost * self._rows.n_rows / rows.n_rows
        gradient = self._penalty.ridge(whole) - cost * np.append(correlations, sums.dual_sum)
        return self._penalty.value(whole) + cost * sums.loss, gradient[: self.size]

    def _solve(
        self, start: Floats | None, stopping: Stopping, watch: Callable[[Floats, float], bool] | None = None
    ) -> SolverResult:
        """Minimise with the estimators' solvers. The objective must be one that `_has_proof`."""
        spec = Specification(self.loss.name, self.C, self.l1_ratio, self.fit_intercept)
        starts = [None if start is None else self._with_intercept(start)[:, None]]
        with _every_core() as workers:
            problems = ProblemSet(spec, self._X, self._response, workers)
            return solve(problems, stopping, starts, watch=watch).solutions[0]

    def _scores(self, theta: Floats, workers: Workers) -> tuple[Design, Floats]:
        design = Design(self._X, True, workers, centre=np.zeros(self._X.n_columns))
        return design, design.finite(design.scores(self._with_intercept(theta)[:, None]))

    def _with_intercept(self, theta: Floats) -> Floats:
        return theta if self.fit_intercept else np.append(theta, 0.0)

    def _checked(self, given: ArrayLike) -> Floats:
        theta = np.array(given, dtype=np.float64)
        if theta.shape != (self.size,):
            parts = "the coefficients and then the intercept" if self.fit_intercept else "the coefficients"
            raise ValueError(f"theta must be {self.size} numbers, {parts}, but its shape is {theta.shape}.")
        if not np.isfinite(theta).all():
            raise ValueError(f"theta contains NaN or infinity at position {np.isfinite(theta).argmin()}.")
        return theta


def _chosen(rows: ArrayLike, n_rows: int) -> Indices:
    try:
        chosen = np.arange(n_rows)[np.asarray(rows) if np.size(rows) else slice(0)].ravel()
    except IndexError as error:
        raise ValueError(f"rows must be row numbers or a mask: {error}.") from None
    if not len(chosen):
        raise ValueError("rows is empty, and a mini-batch needs at least one row.")
    return chosen


def _every_core() -> Workers:
    return Workers(thread_count(None))
