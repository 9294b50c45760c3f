"""`standardize=True` gives the model of the columns divided by their standard deviations, in X's units."""

import pickle
import tracemalloc

import dask.array as da
import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from samples import LAYOUTS, MODELS, table, text
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastconvex as fc

pytestmark = pytest.mark.filterwarnings("ignore:.*edge of the grid")


def in_odd_units(X):
    units = 10 ** np.random.default_rng(0).uniform(-5, 5, X.shape[1])
    return sp.csr_array(X.multiply(units)) if sp.issparse(X) else (X + 2) * units


def assert_equals_the_scaled_fit(model, X, y, weights=None, given=None, atol=2e-3):
    scaler = StandardScaler(with_mean=False).fit(X, sample_weight=weights)
    scaled = X.multiply(1 / scaler.scale_).tocsr() if sp.issparse(X) else X / scaler.scale_
    plain = clone(model).fit(scaled, y, sample_weight=weights)
    model.set_params(standardize=True).fit(*(given or (X, y, weights)))
    assert model.objective_ == pytest.approx(plain.objective_, rel=1e-7)
    assert_allclose(model.decision_function(X), plain.decision_function(scaled), atol=atol)
    return model


SHAPES = {
    "small": lambda classes: table(150, 5, classes),
    "tall": lambda classes: table(12_000, 25, classes),
    "few rows": lambda classes: table(40, 200, classes),
    "text": lambda classes: text(700, 1500, classes),
}


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", MODELS)
def test_every_solver(name, shape, classes):
    X, y = SHAPES[shape](classes)
    assert_equals_the_scaled_fit(
        MODELS[name](C=0.02 if shape == "text" else 0.3, tol=1e-9), in_odd_units(X), y
    )


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_with_weights_and_a_constant_column(layout, fit_intercept):
    X, y = table()
    X = LAYOUTS[layout](np.c_[in_odd_units(X), np.full(len(y), 0.1), np.zeros(len(y))])
    weights = np.random.default_rng(0).integers(0, 4, len(y)) * 1.0
    assert_equals_the_scaled_fit(fc.LogisticRegression(fit_intercept=fit_intercept), X, y, weights, atol=1e-6)


def test_class_weights_do_not_change_the_deviations():
    X, y = table()
    model = fc.LogisticRegression(C=0.05, class_weight={0: 1, 1: 20})
    assert_equals_the_scaled_fit(model, in_odd_units(X), y, atol=1e-6)


def test_a_column_that_is_constant_but_for_rounding_is_not_inflated():
    X, y = table()
    model = fc.LogisticRegression(standardize=True).fit(np.c_[X, np.where(y, 0.1 + 0.2, 0.3)], y)
    assert_allclose(model.coef_[:, :-1], fc.LogisticRegression(standardize=True).fit(X, y).coef_, rtol=1e-6)


def test_a_column_far_from_zero_keeps_its_deviation():
    X, y = table()
    near, far = (fc.LogisticRegression(standardize=True).fit(X + shift, y) for shift in (0, 1e9))
    assert_allclose(far.coef_, near.coef_, rtol=1e-5)


@pytest.mark.parametrize("name", [*MODELS, "hard margin"])
def test_in_blocks(name):
    X, y = table(20_000, 4, noise=0 if name == "hard margin" else 1)
    X, y = in_odd_units(X)[np.argsort(y)], np.sort(y)
    model = (
        MODELS[name](C=1e-3, tol=1e-9, class_weight={0: 3})
        if name in MODELS
        else fc.LinearSVM(C=np.inf, tol=1e-9)
    )
    blocks = da.from_array(X, (6000, -1)), da.from_array(y, 6000)
    assert_equals_the_scaled_fit(model, X, y, given=blocks, atol=2e-3 if name in MODELS else 1)


@pytest.mark.parametrize(
    ("search", "plain"), [(fc.LogisticRegressionCV, fc.LogisticRegression), (fc.LinearSVMCV, fc.LinearSVM)]
)
def test_each_fold_has_its_own_deviations(search, plain):
    X, y = table(200)
    X, train, test, Cs = in_odd_units(X), np.arange(60), np.arange(60, 200), np.logspace(-2, 5, 8)
    model = search(Cs=Cs, cv=[(train, test)], standardize=True).fit(X, y)
    for C, theta in zip(Cs, model.coefs_paths_.reshape(len(Cs), -1), strict=True):
        assert_allclose(theta[:-1], plain(C=C, standardize=True).fit(X[train], y[train]).coef_[0], rtol=2e-2)


def test_a_wrappers_members_are_those_that_would_be_fitted_alone():
    X, y = table(200, 4, 3)
    inner, X = fc.LogisticRegression(C=0.05, standardize=True), in_odd_units(X)
    first = fc.OneVsOneClassifier(inner).fit(X, y).estimators_[0]
    assert_allclose(first.coef_, clone(inner).fit(X[y < 2], y[y < 2]).coef_, rtol=1e-6)


def test_certify_summary_warm_starts_and_files_keep_to_it(tmp_path):
    X, y = table()
    raw, model = in_odd_units(X), fc.LogisticRegression(C=0.1, standardize=True, warm_start=True)
    assert fc.certify(model.fit(raw, y), raw, y).gap < 1e-8
    unit = X / X.std(axis=0)
    assert_allclose(
        model.summary(raw, y).z[1:], fc.LogisticRegression(C=0.1).fit(unit, y).summary(unit, y).z[1:]
    )
    assert model.fit(raw, y).n_iter_ == 1
    fc.save(model, tmp_path / "model.fcm")
    assert fc.load(tmp_path / "model.fcm").standardize is True


def test_a_pickle_without_the_argument_has_it_off():
    model = fc.LinearSVC().fit(*table())
    del model.standardize
    assert clone(pickle.loads(pickle.dumps(model))).standardize is False


@pytest.mark.parametrize("options", [{}, {"batch_size": 32}, {"early_stopping": True}])
@pytest.mark.parametrize("layout", ["C", "F", "csr32"])
def test_sgd_comes_as_near_its_optimum_as_on_scaled_columns(layout, options):
    X, y = table(4000, 8)
    X = LAYOUTS[layout](in_odd_units(X - 2 if layout == "csr32" else X))
    model = fc.SGDClassifier("log_loss", alpha=0.01, random_state=0, **options)
    ours = clone(model).set_params(standardize=True).fit(X, y)
    theirs = make_pipeline(StandardScaler(with_mean=layout != "csr32"), model).fit(X, y)
    assert fc.certify(ours, X, y).gap < 0.02 + 2 * fc.certify(model, theirs[0].transform(X), y).gap
    assert ours.score(X, y) == pytest.approx(theirs.score(X, y), abs=0.01)


def test_sgd_on_a_stream_and_in_parts(tmp_path):
    X, y = table(4000, 8)
    np.savez(tmp_path / "rows.npz", X=(X := in_odd_units(X)), y=y)
    model = fc.SGDClassifier("log_loss", alpha=0.01, random_state=0, standardize=True)
    assert fc.certify(model.fit(fc.stream(tmp_path / "rows.npz")), X, y).gap < 0.03
    with pytest.raises(ValueError, match="standardize=True needs all the rows"):
        model.partial_fit(X, y)


@pytest.mark.parametrize("model", [fc.LogisticRegression(), fc.SGDClassifier(max_iter=1, tol=None)], ids=str)
def test_X_is_not_copied(model):
    X, y = table(80_000, 100)
    model.set_params(standardize=True, n_jobs=2).fit(X[:100], y[:100])
    tracemalloc.start()
    try:
        model.fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 0.4 * X.nbytes
