"""float16 is read exactly, where it lies."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import LAYOUTS, MODELS, table
from sklearn import linear_model

import fastconvex as fc
from fastconvex.data.design import Design
from fastconvex.data.storage import storage_for
from fastconvex.runtime.workers import Workers

OTHERS = {
    "sgd": lambda: fc.SGDClassifier(random_state=0, standardize=True),
    "search": lambda: fc.LogisticRegressionCV(Cs=[1.0], standardize=True),
    "one_vs_one": lambda: fc.OneVsOneClassifier(fc.LinearSVM(probability=True)),
}


@pytest.mark.usefixtures("simd_level")
@pytest.mark.parametrize("layout", ["C", "F", "strided"])
def test_every_value_is_converted_exactly(layout):
    every = np.arange(2**16, dtype=np.uint16).view(np.float16)
    X = LAYOUTS[layout](every.reshape(-1, 32))
    design, finite = Design(storage_for(X), False, Workers()), np.flatnonzero(np.isfinite(X).all(axis=1))
    with np.errstate(invalid="ignore"):  # ARM reports the NaNs that signal
        assert_array_equal(design.dense_rows()[:, :-1], X.astype(np.float64))
    for column in range(32):
        assert_array_equal(
            design.take(finite).scores(np.eye(33)[:, [column]].copy())[:, 0], X[finite, column]
        )


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", MODELS | OTHERS)
def test_the_model_is_that_of_the_same_values_in_float64(name, classes):
    X, y = table(300, 13, classes)
    X = (X * 3 + 20).astype(np.float16)
    half, double = ((MODELS | OTHERS)[name]().fit(each, y) for each in (X, X.astype(np.float64)))
    for rows in X[:1], X[::-2], np.tile(X, (40, 1)):
        expected = double.decision_function(rows.astype(np.float64))
        assert_allclose(half.decision_function(rows), expected, atol=1e-7)


def test_the_largest_values_overflow_nothing():
    X, y = table(40, 200)
    X = np.where(X > 0, 65504, -65504).astype(np.float16)
    for options in {}, {"standardize": True}:
        half, double = (fc.LogisticRegression(**options).fit(each, y) for each in (X, X.astype(np.float64)))
        assert_allclose(half.objective_, double.objective_, rtol=1e-4)


def test_a_foreign_model_is_certified():
    X, y = table()
    X = X.astype(np.float16)
    model = linear_model.LogisticRegression(solver="liblinear").fit(X, y)
    assert fc.certify(model, X, y).objective == pytest.approx(fc.certify(model, X.astype(float), y).objective)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_bad_cell_is_found(value):
    X, y = table(300, 13)
    model = fc.LogisticRegression().fit(X, y)
    X[7, 9] = value
    for call in model.predict, lambda X: model.fit(X, y):
        with pytest.raises(ValueError, match="row 7, column 9"):
            call(X.astype(np.float16))


def test_it_is_not_copied():
    X, y = table(30_000, 200)
    X, model = X.astype(np.float16), fc.LogisticRegression(n_jobs=1)
    tracemalloc.start()
    try:
        model.fit(X, y).predict_proba(X)
        assert tracemalloc.get_traced_memory()[1] < X.nbytes
    finally:
        tracemalloc.stop()
