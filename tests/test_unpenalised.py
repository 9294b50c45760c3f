import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import table
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning

import fastconvex as fc


def test_a_saturated_model_gives_the_observed_frequencies():
    counts = np.array([[3, 1, 4], [2, 6, 1]])
    model = fc.LogisticRegression(C=np.inf, tol=1e-12)
    model.fit(np.repeat([[0.0], [1.0]], 3, axis=0), [0, 1, 2] * 2, sample_weight=counts.ravel())
    assert_allclose(model.predict_proba([[0], [1]]), counts / counts.sum(axis=1, keepdims=True), atol=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
def test_agrees_with_scikit_learn_whatever_the_scale(classes):
    X, y = table(300, 4, classes)
    theirs = linear_model.LogisticRegression(C=1e15, tol=1e-12, solver="newton-cg").fit(X, y)
    raw = (X + 100) * np.logspace(-2, 9, 4)
    ours = fc.LogisticRegression(penalty=None, tol=1e-10).fit(raw, y)
    assert ours.converged_
    assert ours.gap_ <= 1e-10
    assert_allclose(ours.predict_proba(raw), theirs.predict_proba(X), atol=1e-5)


def test_collinear_columns_keep_small_coefficients():
    X, y = table(60_000, 3)
    category = np.minimum(np.random.default_rng(0).geometric(0.5, len(y)), 11) - 1
    model = fc.LogisticRegression(C=np.inf).fit(np.c_[X, X[:, 0], np.eye(11)[category]], y)
    assert model.converged_
    assert np.abs(model.coef_).max() < 10


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_signal_below_the_hessians_precision_is_not_certified_away():
    X, y = table(200, 2)
    hidden = np.c_[X[:, 0], X[:, 0] + 1e-10 * X[:, 1]]
    optimum = fc.LogisticRegression(C=np.inf, tol=1e-10).fit(X, y).objective_
    model = fc.LogisticRegression(C=np.inf).fit(hidden, y)
    assert model.objective_ / optimum - 1 <= model.gap_ + 1e-6


@pytest.mark.parametrize("far", [1e3, 1e6, 1e9])
@pytest.mark.parametrize("seed", range(10))
def test_an_outlier_is_not_taken_for_separation(far, seed):
    X, y = table(200, 3, seed=seed)
    without = fc.LogisticRegression(C=np.inf, tol=1e-10).fit(X[1:], y[1:])
    column = np.abs(without.coef_).argmax()
    X[0, column] = far * np.sign(without.coef_[0, column]) * (2 * y[0] - 1)
    assert fc.LogisticRegression(C=np.inf).fit(X, y).objective_ == pytest.approx(without.objective_, rel=1e-4)


@pytest.mark.parametrize("shape", [(80, 3, 2), (80, 3, 3), (20, 60, 2)])
def test_separable_data_warns_and_is_still_classified(shape):
    X, y = table(*shape, noise=0)
    with pytest.warns(ConvergenceWarning, match="separable"):
        model = fc.LogisticRegression(C=np.inf).fit(X, y)
    assert not model.converged_
    assert model.gap_ == np.inf
    assert_array_equal(model.predict(X), y)


@pytest.mark.parametrize("is_baseline", [False, True])
@pytest.mark.parametrize(("rows", "classes"), [(100, 2), (50_000, 2), (300, 3)])
def test_a_category_with_one_class_warns_too(rows, classes, is_baseline):
    X, y = table(rows, classes=classes)
    category = np.isin(np.arange(rows), np.flatnonzero(y == 1)[:3]) != is_baseline
    with pytest.warns(ConvergenceWarning, match="separable"):
        fc.LogisticRegression(C=np.inf).fit(np.c_[X, category], y)
