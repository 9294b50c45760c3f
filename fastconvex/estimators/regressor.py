"""The base class of the regressors. Each subclass names a loss and translates its arguments."""

import math
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import column_or_1d

from .._kernels.arrays import Floats
from ..data.sources import is_dask
from ..problem.specification import Specification
from ..problem.traits import EVERY_LOSS
from ..runtime import arguments
from ..solvers.solve import SolverResult
from .base import CertifiedModel
from .compatibility.parameters import column_options
from .fitting.outcome import FitResult
from .inputs.matrix import offset_for
from .prediction.explained import explained_share
from .prediction.scores import means

LARGEST_ALPHA = 1e100


class LinearRegressor(RegressorMixin, CertifiedModel):
    """Minimises `mean loss + alpha * penalty(w)`, which is alpha times the objective at C = 1 / alpha."""

    _loss: str  # a name in the registry of losses
    _score_loss = "squared_error"  # `score` is the fraction of this loss that the model explains
    _takes_several_outputs = False
    fit_intercept: bool
    intercept_: Any

    def _specification_at(self, alpha: Any, l1_ratio: float, **fields: Any) -> Specification:
        alpha = arguments.number("alpha", alpha, 0, LARGEST_ALPHA)
        fit_intercept = arguments.flag("fit_intercept", self.fit_intercept)
        spec = Specification(
            self._loss, 1 / alpha if alpha else math.inf, l1_ratio, fit_intercept, is_mean=True
        )
        return replace(spec, **column_options(self), **fields, has_one_output=not self._takes_several_outputs)

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: ArrayLike | None = None,
        *,
        offset: ArrayLike | None = None,
    ) -> Self:
        """Fit the model, until a relative gap of `tol` is proved and the predictions have settled.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The training data. Its columns need no scaling, and a frame may have text, categories and missing
            values. X may also be a table from `read_table`, a `stream`, or a Dask array or frame. Streams and
            Dask collections are read one block at a time.
        y : array of shape (n_samples,)
            The targets. Leave it out if X is a table or a stream that includes them. `LinearRegression`,
            `Ridge`, `Lasso` and `ElasticNet` also take the shape (n_samples, n_outputs).
        sample_weight : array of shape (n_samples,), optional
            The weight of each row, which must not be negative. A whole number acts as that many copies of the
            row.
        offset : float or array, optional
            A known number that is added to each row's `w.x + b`, such as the logarithm of an exposure in a
            Poisson model. It has the shape of y.

        Returns
        -------
        self
            The fitted estimator.
        """
        shape = (y if is_dask(y) else np.asarray(y)).shape
        if not self._takes_several_outputs and not is_dask(y) and shape[1:] == (1,):
            y = column_or_1d(y, warn=True)
        super().fit(X, y, sample_weight, offset=offset)
        if len(shape) == 2 and self._takes_several_outputs:
            self._keep_output_axis()
        return self

    def _keep_output_axis(self) -> None:
        """Give the attributes the shapes that scikit-learn gives them when y has two axes."""
        self.intercept_ = np.atleast_1d(self.intercept_)

    def _loss_weight(self, total_weight: float) -> float:
        """The factor on the weighted sum of the losses in `objective_`."""
        return 1 / total_weight

    def _record(self, result: FitResult) -> None:
        problems, weight = result.problems, self._loss_weight(result.total_weight)
        factors = np.broadcast_to(weight / problems.output_costs, len(result.solutions))
        super()._record(result._replace(solutions=list(map(_in_units, result.solutions, factors))))
        if len(self.coef_) == 1:
            self.coef_, self.intercept_ = self.coef_[0], self.intercept_[0]

    def predict(self, X: Any, *, offset: ArrayLike | None = None) -> Floats:
        """Predict y for each row, as `w.x + b + offset` or, in a Poisson model, the exponential of that.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The rows, in any form that `fit` accepts.
        offset : float or array, optional
            The offset of each row, as in `fit`. Pass it if the model was fitted with one.

        Returns
        -------
        array of shape (n_samples,) or (n_samples, n_outputs)
            The predictions. If X is a Dask collection, so is the result.
        """
        is_column = np.shape(getattr(self, "coef_", ()))[:-1] == (1,)
        finish = _as_column if is_column else means
        return self._by_rows(X, partial(finish, link=EVERY_LOSS[self._loss].link), offset)

    def score(
        self,
        X: Any,
        y: Any = None,
        sample_weight: ArrayLike | None = None,
        *,
        offset: ArrayLike | None = None,
    ) -> float:
        """Return R squared or, for a Poisson model, the fraction of the deviance that is explained.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            The rows, in any form that `fit` accepts.
        y : array of shape (n_samples,)
            The true targets. Leave it out if X is a table or a stream that includes them.
        sample_weight : array of shape (n_samples,), optional
            The weight of each row in the score.
        offset : float or array, optional
            The offset of each row, as in `fit`. Pass it if the model was fitted with one.

        Returns
        -------
        float
            The score is 1 for perfect predictions, and 0 for predictions that are only as good as the mean of
            y. With several outputs, it is the mean of their scores. With an offset, the comparison is with
            the best intercept plus that offset, so the model gets no credit for what the offset explains.
        """
        self._need_offset(offset := offset_for(self, X, offset))
        with self._workers() as workers:
            return explained_share(self, EVERY_LOSS[self._score_loss], X, y, sample_weight, offset, workers)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self._takes_several_outputs
        return tags


def _as_column(scores: Floats, link: str) -> Floats:
    return means(scores, link)[:, None]


def _in_units(solution: SolverResult, factor: float) -> SolverResult:
    """The solution with its objectives multiplied by `factor`, to be in the units of `objective_`."""
    history = [record._replace(objective=float(factor) * record.objective) for record in solution.history]
    return replace(solution, proof=solution.proof.times(float(factor)), history=history)
