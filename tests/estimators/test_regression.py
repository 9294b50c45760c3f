"""The regressors, against closed forms, exact arithmetic, statsmodels and scikit-learn."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import statsmodels.api as sm
from in_blocks import as_dask
from numpy.testing import assert_allclose, assert_array_equal
from samples import shops
from scipy.optimize import nnls
from sklearn import linear_model
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastconvex as fc

random = np.random.default_rng(0)
X = random.normal(size=(400, 5)) * [1, 10, 0.1, 1, 1] + [0, 0, 3, 100, 0]
SCORES = (X - X.mean(axis=0)) @ [1, -0.05, 4, 0, 0.3]
AMOUNTS = SCORES + random.normal(size=400)
EXPOSURE, WEIGHTS = random.uniform(0.1, 2, 400), random.integers(0, 4, 400) * 1.0
COUNTS = random.poisson(EXPOSURE * np.exp(SCORES / 2))
TIGHT = {"tol": 1e-14, "max_iter": 100_000}
PAIRS = {
    "LinearRegression": ({}, {}),
    "Ridge": ({"alpha": 30.0}, {}),
    "Lasso": ({"alpha": 0.1}, TIGHT),
    "ElasticNet": ({"alpha": 0.1, "l1_ratio": 0.3}, TIGHT),
    "PoissonRegressor": ({"alpha": 0.1}, {"solver": "newton-cholesky", "tol": 1e-12}),
}


def y_for(name):
    return COUNTS if name == "PoissonRegressor" else AMOUNTS


@parametrize_with_checks([getattr(fc, name)() for name in PAIRS])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("name", PAIRS)
def test_a_regressor_is_scikit_learns(name, fit_intercept):
    (options, tight), y = PAIRS[name], y_for(name)
    ours = getattr(fc, name)(**options, fit_intercept=fit_intercept).fit(X, y, WEIGHTS)
    theirs = getattr(linear_model, name)(**options, **tight, fit_intercept=fit_intercept).fit(X, y, WEIGHTS)
    assert ours.converged_ and isinstance(ours.intercept_, float)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-7)
    assert_array_equal(ours.coef_ == 0, theirs.coef_ == 0)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-6)
    assert ours.score(X, y, WEIGHTS) == pytest.approx(theirs.score(X, y, WEIGHTS), abs=1e-7)


def test_the_objective_is_in_scikit_learns_units():
    ridge, plain = fc.Ridge(30.0).fit(X, AMOUNTS, WEIGHTS), fc.LinearRegression().fit(X, AMOUNTS, WEIGHTS)
    for model, penalty in (ridge, 30 * ridge.coef_ @ ridge.coef_), (plain, 0):
        assert model.objective_ == pytest.approx(WEIGHTS @ (AMOUNTS - model.predict(X)) ** 2 + penalty)
        assert model.history_[-1].objective == model.objective_


@pytest.mark.parametrize("name", ["LinearRegression", "Ridge", "Lasso"])
def test_several_outputs_are_fitted_each_by_itself(name, small_sample):
    Y = np.column_stack([AMOUNTS, COUNTS, 1e6 - SCORES**2])
    alphas = {"LinearRegression": None, "Ridge": [1.0, 50.0, 3.0], "Lasso": 0.1}[name]
    options = [{} if alphas is None else {"alpha": alpha} for alpha in [alphas, *np.broadcast_to(alphas, 3)]]
    alone = [getattr(fc, name)(**own).fit(X, y) for own, y in zip(options[1:], Y.T, strict=True)]
    for data in (X, Y), (as_dask(X, Y[:, 0])[0], Y):
        model = getattr(fc, name)(**options[0], tol=1e-9).fit(*data)
        assert_allclose(model.predict(X).T, [each.predict(X) for each in alone], atol=1e-4)
        assert model.objective_ == pytest.approx(sum(each.objective_ for each in alone))
        assert model.score(*data) == pytest.approx(
            np.mean([m.score(X, y) for m, y in zip(alone, Y.T, strict=True)])
        )


def exact_least_squares(X, y):
    """The intercept and the weights, from the normal equations in rational numbers."""
    A = np.vectorize(Fraction)(np.column_stack([np.ones(len(y)), X, y]).astype(object))
    rows = A[:, :-1].T @ A
    for k in range(len(rows)):
        rows[k] /= rows[k, k]
        others = np.arange(len(rows)) != k
        rows[others] -= np.outer(rows[others, k], rows[k])
    return rows[:, -1].astype(float)


def ill_conditioned(name):
    noise = np.random.default_rng(1).normal(size=60)
    if name == "Longley":
        longley = sm.datasets.longley.load_pandas()
        return longley.exog.to_numpy(), longley.endog.to_numpy()
    if name == "start and end times":
        starts = 1.7e9 + 1e7 * X[:60, 0]
        return np.column_stack([starts, starts + X[:60, 1]]), X[:60, 1] + noise
    if name == "far from zero":
        return X[:60] + 1e9, AMOUNTS[:60] + 1e12
    powers = np.linspace(*{"quintic": (0, 20), "ninth degree": (-9, -3)}[name], 60)[:, None]
    powers = powers ** np.arange(1, 6 if name == "quintic" else 10)
    return powers, powers[:, :5].sum(axis=1) + noise * (0 if name == "quintic" else 100)


@pytest.mark.parametrize(
    ("name", "digits"),
    [("Longley", 11), ("quintic", 8), ("start and end times", 7), ("far from zero", 10), ("ninth degree", 5)],
)
def test_least_squares_keeps_its_digits(name, digits):
    X, y = ill_conditioned(name)
    model = fc.LinearRegression().fit(X, y)
    assert model.converged_
    assert_allclose(model.coef_, exact_least_squares(X, y)[1:], rtol=10.0**-digits)


@pytest.mark.parametrize("shape", [(200, 8), (20, 50), (30, 400), (25, 3100)], ids=str)
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_the_shortest_of_several_optima_is_taken(shape, fit_intercept):
    random = np.random.default_rng(0)
    X, y = random.normal(size=shape) + 2, random.normal(size=shape[0])
    X[:, :3], X[:, 3], X[:, 4] = np.eye(3)[np.arange(shape[0]) % 3], 7 * X[:, 5], 5
    model = fc.LinearRegression(fit_intercept=fit_intercept).fit(X, y)
    centred = X - fit_intercept * X.mean(axis=0)
    assert model.converged_
    assert_allclose(model.coef_, np.linalg.pinv(centred, 1e-12) @ y, atol=1e-8)


@pytest.mark.parametrize("in_blocks", [False, True])
@pytest.mark.parametrize(
    ("model", "y"),
    [
        (fc.LinearRegression(), SCORES + 1e3),
        (fc.LinearRegression(bounds=(-1, 4)), SCORES),
        (fc.Ridge(penalty_factor=[0, 0, 0, 1, 0]), SCORES),
        (fc.PoissonRegressor(alpha=0), np.exp(SCORES)),
        *((model, np.full(400, 0.7)) for model in (fc.LinearRegression(), fc.Lasso(), fc.PoissonRegressor())),
    ],
    ids=lambda value: type(value).__name__,
)
def test_an_optimum_of_zero_is_proved(model, y, in_blocks, small_sample):
    model.fit(*(as_dask(X, y) if in_blocks else (X, y)))
    assert model.converged_ and model.gap_ <= model.tol
    assert_allclose(model.predict(X), y, rtol=1e-8, atol=1e-8)


def test_a_nearly_exact_fit_has_a_relative_gap():
    y = 1e5 * SCORES + np.random.default_rng(1).normal(size=400)
    best = exact_least_squares(X, y)
    least = np.sum((y - X @ best[1:] - best[0]) ** 2)
    with pytest.warns(ConvergenceWarning):
        start = fc.LinearRegression(max_iter=0).fit(X, y)
    for model in start, fc.LinearRegression().fit(X, y):
        assert model.objective_ / least - 1 <= model.gap_ * (1 + 1e-6) + 1e-8
    assert model.gap_ < 1e-8


def test_positive_is_non_negative_least_squares():
    model = fc.LinearRegression(positive=True, fit_intercept=False).fit(X, AMOUNTS)
    expected = nnls(X, AMOUNTS)[0]
    assert_allclose(model.coef_, expected, atol=1e-9)
    assert_array_equal(model.coef_ == 0, expected == 0)


@pytest.mark.parametrize("convert", [np.asfortranarray, sp.csr_array, pd.DataFrame])
def test_an_exposure_is_an_offset_or_else_a_weight_on_rates(convert):
    expected = sm.GLM(COUNTS, sm.add_constant(X), sm.families.Poisson(), exposure=EXPOSURE).fit(tol=1e-13)
    by_offset = fc.PoissonRegressor(alpha=0).fit(convert(X), COUNTS, offset=np.log(EXPOSURE))
    by_weight = fc.PoissonRegressor(alpha=0).fit(convert(X), COUNTS / EXPOSURE, EXPOSURE)
    assert_allclose(by_offset.predict(convert(X), offset=np.log(EXPOSURE)), expected.mu, rtol=1e-8)
    assert_allclose(by_weight.predict(convert(X)) * EXPOSURE, expected.mu, rtol=1e-8)
    assert 2 * 400 * by_offset.objective_ == pytest.approx(expected.deviance)
    explained = pytest.approx(1 - expected.deviance / expected.null_deviance)
    assert by_offset.score(convert(X), COUNTS, offset=np.log(EXPOSURE)) == explained
    assert by_weight.score(convert(X), COUNTS / EXPOSURE, EXPOSURE) == explained


def test_a_score_gives_no_credit_for_the_offset():
    offset = 100 * EXPOSURE
    model = fc.LinearRegression().fit(X, AMOUNTS + offset, offset=offset)
    expected = sm.OLS(AMOUNTS, sm.add_constant(X)).fit().rsquared
    assert model.score(X, AMOUNTS + offset, offset=offset) == pytest.approx(expected)
    with pytest.raises(ValueError, match=r"offset=np.log\(exposure\)"):
        fc.PoissonRegressor().fit(X, COUNTS).score(X, COUNTS, offset=1000 * EXPOSURE)


@pytest.mark.parametrize("rows", [X, as_dask(X, COUNTS)[0]], ids=["array", "Dask"])
def test_a_y_that_the_offset_explains_is_scored_like_a_constant(rows):
    offset = np.log(EXPOSURE)
    assert fc.Ridge().fit(X, AMOUNTS).score(rows, offset + 0.1, offset=offset) == 0
    assert fc.PoissonRegressor().fit(X, COUNTS).score(rows, 3 * EXPOSURE, offset=offset) == 0


@pytest.mark.parametrize("scale", [1e-30, 1e30])
@pytest.mark.parametrize("name", ["LinearRegression", "Lasso", "PoissonRegressor"])
def test_the_units_of_y_do_not_matter(name, scale):
    def predictions(scale):
        options = {} if name == "LinearRegression" else {"alpha": 0.1 * scale}
        return getattr(fc, name)(**options).fit(X, y_for(name) * scale).predict(X) / scale

    assert_allclose(predictions(scale), predictions(1), rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("in_blocks", [False, True])
@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (fc.PoissonRegressor(), np.where(np.arange(400) == 271, -2, COUNTS), r"negative at row 271 \(-2\)"),
        (fc.PoissonRegressor(), np.zeros(400), "zero in every row"),
        (fc.PoissonRegressor(), np.ones((400, 2)), "y has 2 columns"),
        (fc.Ridge([1.0, 2.0]), AMOUNTS, "alpha has 2 values"),
        (fc.Ridge(-1), AMOUNTS, "alpha must be a number from 0"),
        (fc.Ridge(), np.where(np.arange(400) == 271, np.nan, AMOUNTS), "y contains NaN at row 271"),
        (fc.Ridge(), AMOUNTS * 1e200, "beyond 1e100"),
        (fc.Ridge(), np.full(400, "high"), "y must hold numbers"),
        (fc.Lasso(), AMOUNTS[1:], "X has 400 rows but y has 399"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named(model, y, message, in_blocks):
    with pytest.raises(ValueError, match=message):
        model.fit(as_dask(X, AMOUNTS)[0] if in_blocks else X, y)
    assert not hasattr(model, "coef_")


@pytest.mark.parametrize("name", PAIRS)
def test_a_bad_cell_is_found(name):
    with pytest.raises(ValueError, match="NaN at row 7, column 2"):
        getattr(fc, name)().fit(np.where(X == X[7, 2], np.nan, X), y_for(name))


def test_a_prediction_that_overflows_is_refused():
    with pytest.raises(ValueError, match="at row 1 is exp"):
        fc.PoissonRegressor().fit(X, COUNTS).predict([X[0], X[0] + [1e5, 0, 0, 0, 0]])


@pytest.mark.parametrize("name", ["Ridge", "PoissonRegressor"])
def test_one_hot_fields_are_fitted_by_backfitting(name, without_solver):
    X, labels = shops(4000, 1200)[:2]
    y, offset = np.random.default_rng(0).poisson(1 + labels), np.random.default_rng(1).normal(0, 0.3, 4000)
    model = getattr(fc, name)(alpha=1.0 if name == "Ridge" else 1e-3).fit(X, y, offset=offset)
    without_solver("backfitting")
    newton = clone(model).set_params(tol=1e-10).fit(X, y, offset=offset)
    assert (model.solvers_, newton.solvers_) == (("backfitting",), ("Newton",))
    errors = model.predict(X, offset=0) - (expected := newton.predict(X, offset=0))
    assert errors.std() < 0.01 * expected.std()


@pytest.mark.parametrize("name", ["LinearRegression", "Ridge", "Lasso"])
def test_a_table_of_one_target_gives_the_shapes_of_scikit_learn(name, tmp_path):
    """Or else `y - model.predict(X)` would compare every row with every other."""
    y, model = AMOUNTS[:, None], getattr(fc, name)(warm_start=True)
    peer = getattr(linear_model, name)(**({} if name == "LinearRegression" else {"tol": 1e-12})).fit(X, y)
    fc.save(model.fit(X, y).fit(X, pd.DataFrame(y)), tmp_path / "model.fcm")
    for each in model, fc.load(tmp_path / "model.fcm"):
        assert_allclose(each.coef_, peer.coef_, atol=1e-6, strict=True)
        assert_allclose(each.intercept_, peer.intercept_, atol=1e-4, strict=True)
        assert_allclose(each.predict(X), peer.predict(X), atol=1e-6, strict=True)
    rows = as_dask(X, AMOUNTS, 100)[0]
    for offset in None, 0 * AMOUNTS:
        assert_allclose(model.predict(rows, offset=offset).compute(), model.predict(X), strict=True)
    assert model.score(X, y) == pytest.approx(peer.score(X, y))
    assert fc.certify(model, X, y).gap < 1e-4
    assert model.fit(X, AMOUNTS).predict(X).shape == (400,)


def test_huge_targets_of_next_to_no_weight_cost_the_others_no_digits():
    counts = np.arange(400) >= 250
    model = fc.Ridge().fit(X, np.where(counts, AMOUNTS, 1e15), counts + 1e-60)
    assert_allclose(model.predict(X), fc.Ridge().fit(X[counts], AMOUNTS[counts]).predict(X))
