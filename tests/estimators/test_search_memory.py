"""A search of wide sparse data runs on few columns, and makes `coefs_paths_` only when it is read."""

import pickle
import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from samples import text
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold

import fastconvex as fc
from fastconvex.estimators.model_selection import cross_validation, narrowing, search

pytestmark = pytest.mark.filterwarnings("ignore:.*scored best at")

SEARCHES = {
    "softmax": fc.LogisticRegressionCV,
    "scorer": lambda **options: fc.LogisticRegressionCV(scoring="roc_auc_ovr", **options),
    "mean": lambda **options: fc.LogisticRegressionCV(refit=False, fit_intercept=False, **options),
    "mixed": lambda **options: fc.LogisticRegressionCV(l1_ratios=[0, 0.5], **options),
    "standardized": lambda **options: fc.LogisticRegressionCV(standardize=True, **options),
    "svm": lambda **options: fc.LinearSVMCV(loss="squared_hinge", **options),
}


@pytest.fixture
def widths(monkeypatch):
    """The columns that each search ran on. Small data is treated as large data would be."""
    monkeypatch.setattr(narrowing, "FEWEST_COEFFICIENTS", 0)
    monkeypatch.setattr(cross_validation, "MOST_PATH_ENTRIES", 0)
    seen = []

    def watched(*arguments):
        problems, basis = narrowing.narrowed(*arguments)
        seen.append(problems.design.n_columns)
        return problems, basis

    monkeypatch.setattr(search, "narrowed", watched)
    return seen


def words():
    X, y = text(60, 3000, 3)
    X.data[::3] *= -1
    X.data[::17] = 0
    return X, y


@pytest.mark.parametrize("name", SEARCHES)
def test_fewer_columns_give_the_search_of_the_dense_array(widths, name):
    X, y = words()
    sparse, dense = (SEARCHES[name](Cs=[1, 30], cv=2, tol=1e-11).fit(each, y) for each in (X, X.toarray()))
    used = len(np.unique(X.indices))
    assert widths[0] == used if name in ("mixed", "standardized") else widths[0] < used / 2
    assert widths[1] == 3000
    assert_allclose(sparse.scores_, dense.scores_, atol=1e-4)
    assert_allclose(sparse.coefs_paths_, dense.coefs_paths_, atol=2e-3)
    assert_allclose(sparse.decision_function(X), dense.decision_function(X), atol=1e-3)


@pytest.mark.usefixtures("widths")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_each_gap_and_score_holds_on_the_columns_of_x(dtype):
    X, y = words()
    model = fc.LogisticRegressionCV(Cs=[1, 30], cv=2).fit(X := X.astype(dtype), y)
    for fold, (train, test) in enumerate(StratifiedKFold(2).split(X, y)):
        for index, C in enumerate(model.Cs_):
            exact = fc.LogisticRegression(C=C, tol=1e-12).fit(X[train], y[train])
            exact.coef_, exact.intercept_ = np.split(model.coefs_paths_[fold, 0, index], [-1], axis=1)
            exact.intercept_ = exact.intercept_.ravel()
            loss = log_loss(y[train], exact.predict_proba(X[train]), normalize=False)
            excess = ((exact.coef_**2).sum() / 2 + C * loss) / exact.objective_ - 1
            assert -1e-11 <= excess <= model.gaps_[fold, 0, index] + 1e-11
            assert_allclose(model.scores_[fold, 0, index], -log_loss(y[test], exact.predict_proba(X[test])))


@pytest.mark.usefixtures("widths")
@pytest.mark.parametrize("name", ["softmax", "mean", "svm"])
def test_paths_that_were_never_read_are_saved(name, tmp_path):
    X, y = words()
    model = SEARCHES[name](Cs=[1, 30], cv=2).fit(X, y)
    fc.save(model, tmp_path / "small.fcm")
    copies = [fc.load(tmp_path / "small.fcm"), pickle.loads(pickle.dumps(model))]
    assert b"Coefficients" not in pickle.dumps(model)
    assert model.coefs_paths_ is model.coefs_paths_
    fc.save(model, tmp_path / "large.fcm")
    for each in [*copies, fc.load(tmp_path / "large.fcm")]:
        assert_array_equal(each.coefs_paths_, model.coefs_paths_)
    assert model.set_params(cv=3).fit(X, y).coefs_paths_.shape[0] == 3
    assert not hasattr(SEARCHES[name](), "coefs_paths_")


@pytest.mark.usefixtures("widths")
@pytest.mark.parametrize("value", [np.nan, np.inf, 1e300])
def test_a_bad_value_is_named_by_its_own_column(value):
    X, y = words()
    X = sp.hstack([X, sp.csr_array(([value], ([7], [0])), shape=(60, 1))], format="csr")
    with pytest.raises(ValueError, match="row 7, column 3000"):
        fc.LogisticRegressionCV(Cs=[1, 30], cv=2).fit(X, y)


def test_a_search_takes_a_fraction_of_the_memory_of_its_paths():
    X, y = text(100, 40_000, 3)
    tracemalloc.start()
    try:
        model = fc.LogisticRegressionCV(n_jobs=1).fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < model.coefs_paths_.nbytes / 2
