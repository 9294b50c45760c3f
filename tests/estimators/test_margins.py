"""`fc.margins`, for any linear classifier and for a line of one's own."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from samples import table
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, Perceptron, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import fastconvex as fc

X, y = np.array([[0, 0], [1, 0.5], [3, 0], [0, 0.5]]), ["no", "no", "yes", "yes"]


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array, pd.DataFrame, np.ndarray.tolist])
def test_a_line_worked_by_hand(form):
    found = fc.margins(([3, 4], -5), form(X), y)
    assert_allclose(found, [[5, 0, 4, -3], [1, 0, 0.8, -0.6], [0, 1, 0, 4]])


@pytest.mark.parametrize(("label", "margin"), [(1, -5), (True, -5), (0, 5), (-1, 5)])
def test_a_single_row_is_placed_by_its_label(label, margin):
    assert fc.margins(([3, 4], -5), X[:1], [label]).functional == [margin]


def test_a_table_brings_its_labels():
    rows = fc.read_table(pd.DataFrame(X, columns=["a", "b"]).assign(label=y), target="label")
    assert_allclose(fc.margins(([3, 4], -5), rows).functional, [5, 0, 4, -3])


@pytest.mark.parametrize(
    "model",
    [
        fc.LogisticRegression(standardize=True),
        fc.LinearSVC(),
        Perceptron(),
        RidgeClassifier(),
        LinearDiscriminantAnalysis(),
        SVC(kernel="linear"),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_geometric_margin_is_the_distance_to_the_boundary(model):
    rows, labels = table(80, 3)
    found = fc.margins(model.fit(rows, labels), rows, labels)
    normal = np.ravel(model.coef_) / np.linalg.norm(model.coef_)
    feet = rows - np.outer((2 * labels - 1) * found.geometric, normal)
    assert_allclose(model.decision_function(feet), 0, atol=1e-9)
    assert ((found.slack > 1) == (model.predict(rows) != labels)).all()
    assert_allclose(fc.margins((model.coef_, model.intercept_), rows, labels), found, atol=1e-9)


def test_faults_are_named():
    for model, labels, message in [
        (([1, 2, 3], 0), y, "w has 3 entries"),
        (([0, 0], 1), y, "no boundary"),
        (([1, np.nan], 0), y, "NaN"),
        ([1, 2], y, "a vector and a number"),
        ((np.eye(2), 0), y, "a vector and a number"),
        (([1, 2], 0), [0, 1, 2, 2], "y has 3"),
        (([1, 2], 0), [0, 1], "y has 2"),
        (([1, 2], 0), None, "y"),
        (SVC().fit(X, y), y, "SVC is not one"),
        (LinearRegression().fit(X, X[:, 0]), y, "linear classifier"),
        (make_pipeline(Perceptron()).fit(X, y), y, "last step"),
        (Perceptron().fit(X, [0, 1, 2, 2]), y, "two classes"),
        (Perceptron().fit(X, y), [0, 0, 1, 1], "y contains 0"),
    ]:
        with pytest.raises(ValueError, match=message):
            fc.margins(model, X, labels)
    with pytest.raises(NotFittedError):
        fc.margins(Perceptron(), X, y)
