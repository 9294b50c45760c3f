import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model
from sklearn.metrics import mean_pinball_loss, mean_poisson_deviance

import fastconvex as fc

random = np.random.default_rng(0)
X, WEIGHTS = random.normal(size=(100, 4)) + 1, random.choice([0.5, 1, 3], 100)
Y = random.poisson(np.exp(X @ [0.5, -0.3, 0, 0.2])).astype(float)


def objective(model, y):
    """As scikit-learn's documentation states it."""
    predictions, coef = model.predict(X), np.atleast_2d(model.coef_)
    alpha, squares = getattr(model, "alpha_", getattr(model, "alpha", 0)), (coef**2).sum(axis=1)
    if isinstance(model, linear_model.PoissonRegressor):
        return (mean_poisson_deviance(y, predictions, sample_weight=WEIGHTS) + alpha * squares[0]) / 2
    if isinstance(model, linear_model.QuantileRegressor):
        loss = mean_pinball_loss(y, predictions, sample_weight=WEIGHTS, alpha=model.quantile)
        return loss + alpha * np.abs(coef).sum()
    errors = np.sum(WEIGHTS @ (y - predictions) ** 2)
    if isinstance(model, linear_model.LinearRegression | linear_model.Ridge):
        return errors + np.sum(alpha * squares)
    ratio = getattr(model, "l1_ratio_", getattr(model, "l1_ratio", 1))
    return errors / WEIGHTS.sum() / 2 + alpha * (ratio * np.abs(coef).sum() + (1 - ratio) / 2 * squares.sum())


@pytest.mark.parametrize(
    ("model", "outputs"),
    [
        (linear_model.LinearRegression(), 2),
        (linear_model.LinearRegression(positive=True, fit_intercept=False), 1),
        (linear_model.Ridge(np.array([3.0, 50.0])), 2),
        (linear_model.Lasso(0.1, tol=1e-10), 2),
        (linear_model.ElasticNet(0.1, l1_ratio=0.2, positive=True, tol=1e-10), 1),
        (linear_model.ElasticNetCV(l1_ratio=[0.2, 0.9], alphas=[0.1, 1], tol=1e-10), 1),
        (linear_model.LassoCV(alphas=[0.1, 1], tol=1e-10), 1),
        (linear_model.PoissonRegressor(alpha=0.1, tol=1e-10), 1),
        (linear_model.QuantileRegressor(quantile=0.8, alpha=0.02), 1),
    ],
    ids=str,
)
def test_scikit_learns_regressors_are_measured(model, outputs):
    y = Y if outputs == 1 else np.column_stack([Y, X[:, 0] ** 2])
    least = objective(model.fit(X, y, WEIGHTS), y)
    certificate = fc.certify(model, X, y, WEIGHTS)
    assert_allclose(certificate.objective, least, rtol=1e-12)
    assert certificate.gap < 1e-7
    model.coef_ = 0.8 * model.coef_
    excess = objective(model, y) / least - 1
    assert excess - 1e-9 <= fc.certify(model, X, y, WEIGHTS).gap <= 1.01 * excess


def test_our_own_are_measured_with_their_options():
    offset, options = (
        X[:, 2] / 4,
        {"penalty_factor": {0: 0, "x3": 4}, "bounds": (-0.1, None), "standardize": True},
    )
    for model in fc.PoissonRegressor(**options), fc.Ridge(**options), fc.LogisticRegression(**options):
        y = Y > 1 if hasattr(model, "C") else Y
        certificate = fc.certify(model.fit(X, y, offset=offset), X, y, offset=offset)
        assert_allclose(certificate.objective, model.objective_, rtol=1e-10)
        assert certificate.gap <= model.gap_ + 1e-9
        with pytest.raises(ValueError, match="fitted with an offset"):
            fc.certify(model, X, y)
        model.coef_ = model.coef_ - 1
        with pytest.raises(ValueError, match="outside its bounds"):
            fc.certify(model, X, y, offset=offset)


def test_an_exact_fit_has_a_finite_gap():
    y = X @ [1.0, 2, 3, 4]
    assert fc.certify(linear_model.LinearRegression().fit(X, y), X, y).gap < 1e-9


def test_other_objectives_are_refused():
    for model, y in (linear_model.MultiTaskLasso(), X[:, :2]), (linear_model.GammaRegressor(), Y + 1):
        with pytest.raises(ValueError, match="Cannot certify"):
            fc.certify(model.fit(X, y), X, y)
    with pytest.raises(ValueError, match="takes no offset"):
        fc.certify(linear_model.Ridge().fit(X, Y), X, Y, offset=Y)
