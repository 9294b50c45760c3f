"""Bad input gets a ValueError that names the cause and the place."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from samples import ESTIMATORS, LAYOUTS, MODELS, table, text

import fastconvex as fc


@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (-np.inf, "infinity")])
@pytest.mark.parametrize("layout", ["C", "F", "csr32"])
@pytest.mark.parametrize("shape", [(60, 5), (20, 170), (500, 900), (40_001, 9)])
@pytest.mark.parametrize("name", MODELS)
def test_a_bad_cell_is_found_by_every_solver(name, shape, layout, value, cause):
    X, y = table(*shape)
    for row in 13, shape[0] // 18:  # the second may be in the sample that centres the columns
        spoilt = X.copy()
        spoilt[row, 3] = value
        with pytest.raises(ValueError, match=f"{cause} at row {row}, column 3"):
            MODELS[name]().fit(LAYOUTS[layout](spoilt), y)


def test_a_bad_cell_is_found_where_it_could_not_matter():
    X, y = table()
    model = fc.LogisticRegression(l1_ratio=1, C=1e-6).fit(X, y)
    X[7, 1] = np.nan
    with pytest.raises(ValueError, match="NaN at row 7, column 1"):
        model.predict(X)
    with pytest.raises(ValueError, match="NaN at row 7, column 1"):
        model.fit(X, y, sample_weight=np.arange(len(y)) != 7)


def replaced(values, row, value, dtype=float):
    values = np.array(values, dtype=dtype)
    values[row] = value
    return values


X, Y = table(30, 4)
ONES = np.ones(30)
BAD_DATA = {
    "only one class, 1.0": (X, ONES, None),
    "Only one class, 1, has any weight": (X, Y, Y),
    "30 rows but y has 29": (X, Y[1:], None),
    "y contains NaN at row 4": (X, replaced(Y, 4, np.nan), None),
    "y contains infinity at row 4": (X, replaced(Y, 4, np.inf), None),
    "missing label: None at row 6": (X, replaced(Y.astype(str), 6, None, object), None),
    "missing label: nan at row 6": (X, pd.Series(replaced(Y.astype(str), 6, np.nan, object)), None),
    "missing label: nan at row 1": (X, ["a", np.nan, "b"] * 10, None),
    "continuous": (X, X[:, 0], None),
    "a negative weight at row 9": (X, Y, replaced(ONES, 9, -1)),
    "sample_weight contains NaN at row 9": (X, Y, replaced(ONES, 9, np.nan)),
    r"sample_weight has the shape \(29,\)": (X, Y, ONES[1:]),
    "Every sample weight is zero": (X, Y, 0 * ONES),
    "largest weight is 1e[+]300": (X, Y, 1e300 * ONES),
    "2D array": (X[:, 0], Y, None),
    "X is a string or a path": ("rows.csv", Y, None),
    "X is a series": (pd.Series({"town": "Ely", "age": 3}), Y, None),
    "not the name 'town'": (X, "town", None),
    "0 sample": (X[:0], Y[:0], None),
    "0 feature": (X[:, :0], Y, None),
    "Complex": (sp.csr_array(X * 1j), Y, None),
    "convert string": (np.array([["Ely"]] * 30, object), Y, None),
    "'day' of X holds dates": (pd.DataFrame({"day": pd.date_range("2020", periods=30)}), Y, None),
    "too large": (sp.csr_array((30, 2**40)), Y, None),
}


@pytest.mark.parametrize("message", BAD_DATA)
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_bad_data_is_named_and_the_earlier_model_survives(estimator, message):
    good, labels = table(columns=2, classes=3)
    model = estimator().fit(good, labels)
    before = model.decision_function(good)
    with pytest.raises(ValueError, match=message):
        model.fit(*BAD_DATA[message])
    assert_array_equal(model.decision_function(good), before)


@pytest.mark.parametrize("index", [4, -1, 2**31 - 1])
@pytest.mark.parametrize("place", [8, 9, 11])
@pytest.mark.parametrize("dtype", [np.float64, np.int64])
def test_a_csr_index_out_of_range(index, place, dtype):
    damaged = sp.csr_array((np.abs(X) + 1).astype(dtype))
    damaged.indices[place] = index
    for use in lambda: fc.LinearSVM().fit(damaged, Y), lambda: fc.LinearSVM().fit(X, Y).predict(damaged):
        with pytest.raises(ValueError, match=f"out of range: an entry at row 2, column {index}"):
            use()


def test_other_sparse_formats_are_checked_before_scipy_converts_them():
    by_column, coordinates = sp.csc_array(X), sp.coo_array(X)
    by_column.indices[31], coordinates.row[1] = 10**9, 10**9
    for damaged in by_column, coordinates:
        with pytest.raises(ValueError, match="row 1000000000, column 1"):
            fc.LogisticRegression().fit(damaged, Y)


@pytest.mark.parametrize(("place", "value"), [(0, 1), (5, 0), (5, -4), (-1, 10**6)])
def test_a_damaged_indptr(place, value):
    damaged, y = text(50, 200)
    damaged.indptr[place] = value
    with pytest.raises(ValueError, match="indptr"):
        fc.LogisticRegression().fit(damaged, y)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (fc.LogisticRegression(C=0), "C must be a number greater than 0"),
        (fc.LinearSVM(C=np.nan), "C must be"),
        (fc.LinearSVC(C="1"), "C must be"),
        (fc.LogisticRegression(tol=-1), "tol must be"),
        (fc.LogisticRegression(max_iter=2.5), "max_iter must be"),
        (fc.LogisticRegression(l1_ratio=1.5), "l1_ratio must be"),
        (fc.LogisticRegression(penalty="elasticnet", l1_ratio=None), "needs an l1_ratio"),
        (fc.LogisticRegression(solver="adam"), "solver must be one of"),
        (fc.LogisticRegression(fit_intercept="no"), "fit_intercept must be True or False"),
        (fc.LogisticRegression(n_jobs=0), "n_jobs must be"),
        (fc.LogisticRegression(multi_class="multinomial"), "doubling C"),
        (fc.LogisticRegression(class_weight="even"), "class_weight must be"),
        (fc.LogisticRegression(class_weight={"1": 2}), r"names \['1'\], but the classes in y are \[0, 1\]"),
        (fc.LogisticRegression(class_weight={0: -1}), "not negative"),
        (fc.LinearSVM(loss="log"), "loss must be one of"),
        (fc.LinearSVC(penalty="l1", loss="hinge"), "needs loss='squared_hinge'"),
        (fc.LinearSVC(multi_class="crammer_singer"), "nearest models"),
    ],
    ids=str,
)
def test_a_bad_argument(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, Y)
