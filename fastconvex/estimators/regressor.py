"""The one class that every regressor is a preset of."""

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
    """Minimises `mean loss + alpha * penalty(w)`, which is a multiple of the objective at C = 1 / alpha."""

    _loss: str  # a name in the registry
    _score_loss = "squared_error"  # of which `score` gives the share that is explained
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
        is_matrix = (y if is_dask(y) else np.asarray(y)).ndim == 2
        if not self._takes_several_outputs and not is_dask(y) and np.asarray(y).shape[1:] == (1,):
            y = column_or_1d(y, warn=True)
        super().fit(X, y, sample_weight, offset=offset)
        if is_matrix and self._takes_several_outputs:
            self._keep_output_axis()
        return self

    def _keep_output_axis(self) -> None:
        """scikit-learn's shapes, for a y that is a table of one column."""
        self.intercept_ = np.atleast_1d(self.intercept_)

    def _loss_weight(self, total_weight: float) -> float:
        """What `objective_` multiplies the weighted sum of the losses by."""
        return 1 / total_weight

    def _record(self, result: FitResult) -> None:
        problems, weight = result.problems, self._loss_weight(result.total_weight)
        factors = np.broadcast_to(weight / problems.output_costs, len(result.solutions))
        super()._record(result._replace(solutions=list(map(_in_units, result.solutions, factors))))
        if len(self.coef_) == 1:
            self.coef_, self.intercept_ = self.coef_[0], self.intercept_[0]

    def predict(self, X: Any, *, offset: ArrayLike | None = None) -> Floats:
        """Each row's prediction. Give an `offset` if the fit had one."""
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
        """R squared or, for a Poisson regression, the share of the deviance that the model explains.

        Both compare it with the mean of y. A table or a stream brings its own y.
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
    history = [record._replace(objective=float(factor) * record.objective) for record in solution.history]
    return replace(solution, proof=solution.proof.times(float(factor)), history=history)
