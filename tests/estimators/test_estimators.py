"""The scikit-learn protocol, input formats, weights and deprecated arguments."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from reference import best_known, objective, proved_bound
from samples import ESTIMATORS, LAYOUTS, MODELS, table, text
from scipy.special import log_softmax
from sklearn import linear_model
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastconvex as fc


def assert_same_model(a, b, atol=1e-4):
    assert_allclose(a.coef_, b.coef_, atol=atol, rtol=0)
    assert_allclose(a.intercept_, b.intercept_, atol=atol, rtol=0)


@parametrize_with_checks([make() for make in MODELS.values()])
def test_scikit_learn_protocol(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_grid_search_over_a_pipeline(estimator):
    pipeline = make_pipeline(StandardScaler(), estimator())
    name = f"{estimator.__name__.lower()}__C"
    search = GridSearchCV(pipeline, {name: [1e-6, 1]}).fit(*load_wine(return_X_y=True))
    assert search.best_params_ == {name: 1}
    assert search.best_score_ > 0.95


@pytest.mark.parametrize("options", [{}, {"fit_intercept": False}, {"class_weight": {0: 3.0}}, {"C": 0.01}])
@pytest.mark.parametrize("classes", [2, 4])
def test_logistic_regression_is_scikit_learns(classes, options):
    X, y = table(classes=classes)
    ours = fc.LogisticRegression(tol=1e-12, **options).fit(X, y)
    theirs = linear_model.LogisticRegression(solver="newton-cg", tol=1e-12, **options).fit(X, y)
    assert_same_model(ours, theirs, atol=1e-5)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-5)
    assert ours.n_iter_.shape == theirs.n_iter_.shape


def in_pieces(X):
    """Each entry split in two, with the columns backwards, in arrays that cannot be written."""
    rows, columns = X.shape
    data, indices = np.tile(X[:, ::-1] / 2, 2).ravel(), np.tile(np.arange(columns)[::-1], 2 * rows)
    pieces = sp.csr_array((data, indices, np.arange(rows + 1) * 2 * columns), shape=X.shape)
    for array in pieces.data, pieces.indices, pieces.indptr:
        array.flags.writeable = False
    return pieces


def unsorted(X):
    backwards = sp.csr_array(X[:, ::-1])
    return sp.csr_array((backwards.data, X.shape[1] - 1 - backwards.indices, backwards.indptr), shape=X.shape)


def unaligned(array):
    return np.frombuffer(b"." + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


FORMATS = {
    **LAYOUTS,
    **{
        kind: lambda X, kind=kind: sp.csr_matrix(X).asformat(kind)
        for kind in ("csc", "coo", "lil", "dok", "bsr")
    },
    "pieces": in_pieces,
    "integer pieces": lambda X: sp.csr_array((in_pieces(X).data.astype(int), *_structure(in_pieces(X)))),
    "unsorted": unsorted,
    "float32": lambda X: X.astype(np.float32),
    "sparse float32": lambda X: sp.csr_array(X.astype(np.float32)),
    "integers": lambda X: X.astype(np.int16),
    "big-endian": lambda X: X.astype(">f8"),
    "unaligned": unaligned,
    "sparse unaligned": lambda X: sp.csr_array(
        tuple(map(unaligned, (sp.csr_array(X).data, *_structure(sp.csr_array(X))))), shape=X.shape
    ),
    "lists": lambda X: X.tolist(),
    "pandas": pd.DataFrame,
    "polars": lambda X: pl.DataFrame(X, orient="row"),
}


def _structure(X):
    return X.indices, X.indptr


@pytest.mark.parametrize("shape", [(120, 5), (14, 140)], ids=["tall", "wide"])
@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_every_format_gives_one_model_and_is_left_unchanged(estimator, form, shape):
    X, y = table(*shape)
    X = 2 * X.round()
    stored = FORMATS[form](X)
    entries = (stored.data.copy(), stored.indices.copy()) if getattr(stored, "format", "") == "csr" else None
    model = estimator(tol=1e-11).fit(stored, y)
    assert_same_model(model, estimator(tol=1e-11).fit(X, y))
    assert_allclose(model.decision_function(stored), X @ model.coef_[0] + model.intercept_, atol=1e-12)
    assert_array_equal(stored.toarray() if sp.issparse(stored) else np.asarray(stored), X)
    if entries:
        assert_array_equal(stored.data, entries[0])
        assert_array_equal(stored.indices, entries[1])


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_read_only_memory_map(estimator, tmp_path):
    X, y = table()
    np.save(tmp_path / "X.npy", X)
    y.flags.writeable = False
    assert_same_model(
        estimator().fit(np.load(tmp_path / "X.npy", mmap_mode="r"), y), estimator().fit(X, y), 0
    )


@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 2.5}])
@pytest.mark.parametrize("name", MODELS)
def test_whole_weights_are_repeated_rows(name, class_weight):
    X, y = table(classes=4)
    counts = np.random.default_rng(0).integers(0, 4, len(y))
    X[counts == 0] = 1e30  # rows without weight must not matter at all
    weighted = MODELS[name](class_weight=class_weight, tol=1e-11).fit(X, y, counts)
    repeated = MODELS[name](class_weight=class_weight, tol=1e-11).fit(
        X.repeat(counts, axis=0), y.repeat(counts)
    )
    assert weighted.objective_ == pytest.approx(repeated.objective_, rel=1e-10)
    assert_allclose(np.diff(weighted.coef_, axis=0), np.diff(repeated.coef_, axis=0), atol=1e-3)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("classes", [3, 4])
@pytest.mark.parametrize("name", MODELS)
def test_a_class_without_weight_keeps_its_place(name, classes, fit_intercept):
    X, y = table(classes=classes)
    model, weights = MODELS[name](fit_intercept=fit_intercept), (y != 1) * 1.0
    assert model.fit(X, y, weights).decision_function(X).shape == (len(y), classes)
    assert model.objective_ == pytest.approx(objective(model, X, y, weights), rel=1e-12)
    assert proved_bound(model) <= best_known(model, X, y, weights) * (1 + 1e-9)
    assert fc.certify(model, X, y, weights).gap <= model.gap_ + 1e-9
    assert not fit_intercept or 1 not in model.predict(X)


def test_balanced_classes_get_equal_total_weight():
    X, y = np.zeros((40, 1)), np.arange(40) < 5
    assert_allclose(fc.LogisticRegression(class_weight="balanced").fit(X, y).predict_proba(X), 0.5)


@pytest.mark.parametrize("names", [["c", "a", "b"], [7, -3, 10**12], [2.0, -1.0, 0.0], np.uint8([255, 0, 9])])
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_renaming_the_classes_renames_the_predictions(estimator, names):
    (X, y), names = table(classes=3), np.array(names)
    renamed = estimator(tol=1e-10).fit(X, names[y]).predict(X)
    assert_array_equal(renamed, names[estimator(tol=1e-10).fit(X, y).predict(X)], strict=True)


@pytest.mark.parametrize("data", [table(300, 8), table(20, 160), text()], ids=["tall", "wide", "text"])
@pytest.mark.parametrize("name", ["logistic", "lasso", "squared_hinge"])
def test_a_warm_start_saves_iterations(name, data):
    model = MODELS[name](C=3, warm_start=True, tol=1e-8).fit(*data)
    cold, value = len(model.history_), model.objective_
    model.fit(*data)
    assert len(model.history_) <= max(cold / 2, 1)
    assert model.objective_ == pytest.approx(value, rel=2e-8)


@pytest.mark.parametrize("name", MODELS)
def test_a_warm_start_from_other_data_does_no_harm(name):
    X, y = table()
    model = MODELS[name](warm_start=True).fit(X * 1e-3, 1 - y)
    for data in (X * 1e4, y), table(columns=3, classes=3):
        assert model.fit(*data).objective_ == pytest.approx(MODELS[name]().fit(*data).objective_, rel=1e-4)


def test_a_softmax_start_need_not_sum_to_zero_over_the_classes():
    X, y = table(classes=4)
    model = fc.LogisticRegression(l1_ratio=1, warm_start=True).fit(X, y)
    assert_allclose(model.set_params(l1_ratio=0).fit(X, y).coef_.sum(axis=0), 0, atol=1e-12)
    assert model.converged_


@pytest.mark.parametrize("classes", [2, 3])
def test_log_probabilities_stay_finite(classes):
    X, y = table(classes=classes)
    model = fc.LogisticRegression().fit(X, y)
    scores = model.decision_function(1e4 * X)
    expected = log_softmax(np.c_[0 * scores, scores] if classes == 2 else scores, axis=1)
    assert_allclose(model.predict_log_proba(1e4 * X), expected, atol=1e-9)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_pickle_keeps_labels_and_column_names(estimator):
    X, y = table(columns=2, classes=3)
    frame = pd.DataFrame(X, columns=["age", "dose"])
    model = estimator().fit(frame, pd.Series(y).map({0: "low", 1: "mid", 2: "top"}))
    restored = pickle.loads(pickle.dumps(model))
    assert_array_equal(restored.predict(frame), model.predict(frame))
    with pytest.raises(ValueError, match="same order"):
        restored.predict(frame[["dose", "age"]])
    assert not hasattr(model.fit(X, y), "feature_names_in_")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"penalty": "l2", "solver": "liblinear", "dual": True, "intercept_scaling": 5}, {}),
        ({"multi_class": "multinomial", "l1_ratio": None, "random_state": 3}, {}),
        ({"penalty": "l1", "solver": "saga"}, {"l1_ratio": 1}),
        ({"penalty": "elasticnet", "l1_ratio": 0.3}, {"l1_ratio": 0.3}),
        ({"penalty": "none"}, {"C": np.inf}),
        ({"penalty": None}, {"C": np.inf}),
    ],
)
def test_deprecated_arguments_give_the_equivalent_model(old, new):
    X, y = table(classes=3)
    assert_same_model(fc.LogisticRegression(**old).fit(X, y), fc.LogisticRegression(**new).fit(X, y), 0)


def test_multi_class_ovr_fits_one_model_per_class():
    X, y = table(classes=3)
    expected = OneVsRestClassifier(fc.LogisticRegression()).fit(X, y).predict_proba(X)
    assert_allclose(fc.LogisticRegression(multi_class="ovr").fit(X, y).predict_proba(X), expected)


@pytest.mark.parametrize("options", [{"penalty": "l2", "l1_ratio": 0.5}, {"penalty": None, "C": 5}])
def test_an_overridden_argument_is_not_silent(options):
    with pytest.warns(UserWarning, match="overrides"):
        fc.LogisticRegression(**options).fit(*table())


@pytest.mark.parametrize(("alpha", "C"), [(4, 0.25), (0, np.inf), (1, 1)])
def test_alpha_is_one_over_C(alpha, C):
    X, y = table()
    by_alpha = fc.LogisticRegression(alpha=alpha, solver="auto", dual="deprecated").fit(X, y)
    by_C = fc.LogisticRegression(C=C).fit(X, y)
    assert_array_equal(by_alpha.coef_, by_C.coef_)
    assert_array_equal(by_alpha.summary(X, y).p_value, by_C.summary(X, y).p_value)
    with pytest.raises(ValueError, match="only one of them"):
        fc.LogisticRegression(C=2, alpha=3).fit(X, y)
