"""One-vs-rest problems on dense rows, which share their sweeps."""

import tracemalloc
from functools import partial

import numpy as np
import pytest
import reference
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

import fastconvex as fc
from fastconvex.solvers.one_vs_rest import shared_ascent

SHARED = ("shared dual ascent",)
MODELS = {
    "hinge": fc.LinearSVM,
    "squared_hinge": fc.LinearSVC,
    "logistic": partial(fc.LogisticRegression, multi_class="ovr"),
}
each_model = pytest.mark.parametrize("name", MODELS)


def embeddings(rows=1500, columns=70, classes=12):
    random, y = np.random.default_rng(0), np.arange(rows) % classes
    X = random.normal(size=(rows, columns)) + 0.6 * random.normal(size=(classes, columns))[y]
    return X / np.linalg.norm(X, axis=1, keepdims=True), y


def fitted_apart(model, *data):
    """By the table's solvers, and tightly."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shared_ascent, "applies", lambda *_: False)
        return clone(model).set_params(tol=1e-9).fit(*data)


def assert_like(model, tight, X):
    assert model.converged_
    assert reference.proved_bound(model) <= tight.objective_ * (1 + 1e-11)
    assert model.objective_ <= tight.objective_ * (1 + model.tol)
    assert np.mean(model.predict(X) == tight.predict(X)) >= 0.997


@pytest.mark.parametrize(
    ("name", "peer"), [("hinge", SVC(kernel="linear", tol=1e-7)), ("logistic", LogisticRegression(tol=1e-10))]
)
def test_each_class_gets_the_model_that_scikit_learn_gives_it(name, peer):
    X, y = embeddings()
    model = MODELS[name]().fit(X, y)
    assert model.solvers_ == SHARED
    for label in 0, 5, 11:
        expected = clone(peer).fit(X, y == label).decision_function(X)
        np.testing.assert_allclose(model.decision_function(X)[:, label], expected, atol=0.02)


@each_model
@pytest.mark.parametrize("variant", ["float32", "offset", "weights", "no intercept", "standardize"])
def test_it_proves_the_optimum(name, variant):
    (X, y), weights = embeddings(), None
    model = MODELS[name](fit_intercept=variant != "no intercept")
    if variant == "weights":
        weights = np.random.default_rng(1).integers(0, 4, len(y)).astype(float)
    if variant == "standardize":
        model.set_params(standardize=True, C=0.01)
        X = X * np.geomspace(1e-3, 1e3, X.shape[1])
    X = X.astype(np.float32) if variant == "float32" else X + 1e6 * (variant == "offset")
    # On so few rows, the hinge's predictions may call for more digits than single precision has.
    assert model.fit(X, y, weights).solvers_[: 1 if name == "hinge" else None] == SHARED
    assert_like(model, fitted_apart(model, X, y, weights), X)


@pytest.mark.filterwarnings("ignore:.*optimum at w = 0")
@each_model
@pytest.mark.parametrize(
    ("scale", "options"), [(1, {"tol": 1e-11}), (np.geomspace(1, 1e3, 70), {}), (1e-25, {"C": 1e50})]
)
def test_the_table_takes_over_where_single_precision_or_ascent_falls_short(name, scale, options):
    X, y = embeddings()
    model = MODELS[name](**options).fit(X := X * scale, y)
    assert model.solvers_[:1] == SHARED != model.solvers_
    assert model.converged_
    assert model.objective_ == pytest.approx(fitted_apart(model, X, y).objective_, rel=model.tol + 1e-9)


@each_model
def test_a_strong_penalty_leaves_the_predictions_right(name):
    X, y = embeddings()
    model = MODELS[name](C=1e-3).fit(X, y)
    assert_like(model, fitted_apart(model, X, y), X)


@each_model
def test_the_same_bits_at_any_thread_count(name):
    X, y = embeddings(classes=37)
    first, *others = (MODELS[name](n_jobs=threads).fit(X, y) for threads in (1, 2, 9))
    assert all(np.array_equal(first.coef_, other.coef_) for other in others)


@each_model
@pytest.mark.usefixtures("simd_level")
def test_every_simd_level_proves_it(name):
    model = MODELS[name]().fit(*embeddings())
    assert (model.solvers_, model.converged_) == (SHARED, True)


@each_model
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_a_bad_cell_is_named(name, value, word):
    X, y = embeddings(rows=9000)
    X[4321, 7] = value
    with pytest.raises(ValueError, match=f"{word} at row 4321, column 7"):
        MODELS[name]().fit(X, y)


@pytest.mark.parametrize("member", [fc.LinearSVM(), fc.LogisticRegression(class_weight="balanced")])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix, sp.csc_array, sp.coo_array, sp.lil_array])
def test_labels_share_their_sweeps_whatever_form_y_has(member, form):
    X, y = embeddings()
    table = 1 * ((y[:, None] == np.arange(13)) | (y[:, None] == np.arange(1, 14)))  # no row has the last
    weights = 1.0 * (np.arange(len(y)) % 7 > 0)
    model = fc.OneVsRestClassifier(member).fit(X, form(table), weights)
    assert (model.solvers_[:1], model.converged_, model.estimators_[12]) == (SHARED, True, None)
    for label in 0, 11:
        alone = clone(member).set_params(tol=1e-9).fit(X, table[:, label], weights)
        assert model.estimators_[label].objective_ == pytest.approx(alone.objective_, rel=1e-4)
        assert np.mean(model.predict(X)[:, label] == alone.predict(X)) >= 0.997


def test_pairs_of_classes_have_rows_of_their_own():
    assert SHARED[0] not in fc.OneVsOneClassifier(fc.LinearSVC()).fit(*embeddings(classes=8)).solvers_


def peak_bytes(fit):
    tracemalloc.start()
    try:
        fit()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_memory_does_not_grow_as_rows_times_classes():
    X, y = embeddings(rows=4000, classes=128)
    assert peak_bytes(lambda: fc.LinearSVC(n_jobs=1).fit(X, y)) < 4000 * 128 * 8 * 0.75


def test_a_sparse_y_is_neither_made_dense_nor_changed():
    rows, labels = 20_000, 2000
    X = np.random.default_rng(0).normal(size=(rows, 2))
    y = sp.csr_array((1.0 * (X[:, 0] > 0), np.arange(rows) % 2, np.arange(rows + 1)), shape=(rows, labels))
    model = fc.OneVsRestClassifier(fc.LinearSVC(n_jobs=1))
    assert peak_bytes(lambda: model.fit(X, y)) < rows * labels / 4
    assert y.nnz == rows  # its stored zeros are still there
    assert model.estimators_[0].objective_ == pytest.approx(
        fc.LinearSVC().fit(X, y[:, [0]].toarray().ravel()).objective_
    )


def test_a_damaged_sparse_y_is_refused():
    y = sp.csr_array(np.eye(6))
    y.indices[2] = 99
    with pytest.raises(ValueError, match="matrix y has an index out of range"):
        fc.OneVsRestClassifier(fc.LinearSVC()).fit(np.eye(6), y)
