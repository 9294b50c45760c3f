"""Translates scikit-learn's regressors into those of fastconvex that minimise the same objectives."""

from typing import Any

from sklearn import linear_model
from sklearn.utils.validation import check_is_fitted

from ..least_squares import ElasticNet, LinearRegression, Ridge
from ..poisson import PoissonRegressor
from ..quantile import QuantileRegressor
from ..regressor import LinearRegressor

COUNTERPARTS: dict[type, Any] = {
    linear_model.LinearRegression: LinearRegression,
    linear_model.Ridge: Ridge,
    linear_model.ElasticNet: ElasticNet,  # of which Lasso is a subclass
    linear_model.ElasticNetCV: ElasticNet,
    linear_model.LassoCV: ElasticNet,
    linear_model.PoissonRegressor: PoissonRegressor,
    linear_model.QuantileRegressor: QuantileRegressor,
}
OBJECTIVE_ARGUMENTS = "alpha", "l1_ratio", "quantile", "fit_intercept", "positive"


def own_regressor(model: Any) -> LinearRegressor | None:
    """A regressor of fastconvex's with the model's objective, or None if the model is not a known one."""
    if isinstance(model, LinearRegressor):
        return model
    kind = next((ours for theirs, ours in COUNTERPARTS.items() if isinstance(model, theirs)), None)
    if kind is None or isinstance(model, linear_model.MultiTaskElasticNet):  # it has a group penalty
        return None
    check_is_fitted(model)
    regressor = ElasticNet(l1_ratio=1.0) if isinstance(model, linear_model.LassoCV) else kind()
    for name in OBJECTIVE_ARGUMENTS:
        chosen = getattr(model, f"{name}_", getattr(model, name, None))
        if chosen is not None:
            setattr(regressor, name, chosen)
    return regressor
