import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model
from sklearn.model_selection import GroupKFold, KFold
from sklearn.utils.estimator_checks import check_estimator

import fastconvex as fc


def amounts(rows=90, columns=6):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, columns)) + 1
    return X, 100 + X[:, :3] @ [1.0, -2, 0.5] + random.normal(size=rows)


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks():
    check_estimator(fc.ElasticNetCV(alphas=8, cv=3))


@pytest.mark.parametrize(
    "options",
    [
        {"l1_ratio": [0.2, 1.0], "alphas": 12, "eps": 0.02},
        {"l1_ratio": [0.5, 0.9], "alphas": [0.1, 1, 0.03], "fit_intercept": False},
        {"l1_ratio": 1.0, "alphas": 12, "eps": 0.02, "cv": KFold(3, shuffle=True, random_state=0)},
        {"alphas": [0.3, 0.05], "positive": True},
    ],
    ids=str,
)
@pytest.mark.parametrize("is_wide", [False, True])
def test_it_is_scikit_learns(options, is_wide):
    X, y = amounts(30, 150) if is_wide else amounts()
    y -= 100 * ("fit_intercept" in options)
    weights = None if is_wide else np.random.default_rng(0).choice([0, 1, 2.5], len(y))
    is_older = "n_alphas" in linear_model.ElasticNetCV().get_params() and np.ndim(options["alphas"]) == 0
    options = options | {"alphas": None, "n_alphas": options["alphas"]} if is_older else options
    theirs = linear_model.ElasticNetCV(**options, tol=1e-12, max_iter=100_000).fit(X, y, weights)
    ours = fc.ElasticNetCV(**options).fit(X if is_wide else sp.csr_array(X), y, weights)
    for name in "alphas_", "mse_path_", "alpha_", "l1_ratio_":
        assert np.shape(getattr(ours, name)) == np.shape(getattr(theirs, name))
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-6)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-3)
    assert 0 <= ours.dual_gap_ <= 1e-4 * ours.objective_
    assert ours.converged_
    assert ours.gaps_.max() <= 1e-4


def test_the_options_reach_the_folds_and_their_errors():
    X, y = amounts()
    frame, groups, offset = pd.DataFrame(X, columns=list("abcdef")), np.arange(90) % 3, X[:, 0] ** 2
    options = {
        "penalty_factor": {"a": 0, "d": 3},
        "bounds": ({"b": -1}, None),
        "standardize": True,
        "tol": 1e-10,
    }
    model = fc.ElasticNetCV(alphas=4, **options).fit(frame, y, groups=groups, offset=offset)
    for fold, (train, test) in enumerate(GroupKFold(3).split(X, groups=groups)):
        for alpha, error in zip(model.alphas_, model.mse_path_[:, fold], strict=True):
            plain = fc.ElasticNet(alpha, **options).fit(frame.iloc[train], y[train], offset=offset[train])
            residuals = y[test] - plain.predict(frame.iloc[test], offset=offset[test])
            assert_allclose(error, np.mean(residuals**2), rtol=1e-4)
    assert fc.certify(model, frame, y, offset=offset).gap <= 1e-9


def test_counts_and_rules():
    X, y = amounts()
    for options, count in [({}, 100), ({"n_alphas": 7}, 7), ({"alphas": None, "n_alphas": 5}, 5)]:
        assert fc.ElasticNetCV(**options).fit(X, y).alphas_.shape == (count,)
    best, simple = (fc.ElasticNetCV(rule=rule).fit(X, y) for rule in ("best", "1se"))
    assert simple.alpha_ > best.alpha_
    ridge = fc.ElasticNetCV(l1_ratio=0, alphas=15).fit(X, y)
    assert ridge.alphas_[0] > ridge.alpha_
    assert ridge.score(X, y) > best.score(X, y) - 0.01
    assert fc.ElasticNetCV(alphas=3).fit(X, np.full(90, 0.1)).predict(X[:1]) == 0.1


def test_wide_sparse_data_is_searched_on_its_used_columns():
    X, y = amounts(40, 30)
    wide = sp.hstack([sp.csr_array((40, 70_000)), sp.csr_array(X)], format="csr")
    narrow, model = (fc.ElasticNetCV(alphas=5, cv=2).fit(each, y) for each in (X, wide))
    assert_allclose(model.mse_path_, narrow.mse_path_)
    assert_allclose(model.coef_path_[:, 70_000:].toarray(), narrow.coef_path_.toarray(), atol=1e-6)


def test_threads_change_nothing():
    X, y = amounts(3000, 40)
    alone, together = (fc.ElasticNetCV(alphas=10, n_jobs=jobs).fit(X, y) for jobs in (1, 3))
    assert_array_equal(alone.mse_path_, together.mse_path_)
    assert_array_equal(alone.coef_, together.coef_)


def test_faults_are_named():
    X, y = amounts()
    for options, cause in [
        ({"l1_ratio": []}, "l1_ratio must be"),
        ({"l1_ratio": [0.5, 2]}, "l1_ratio must be"),
        ({"alphas": 0}, "alphas must be"),
        ({"alphas": [1, -1]}, "Each of alphas"),
        ({"alphas": 5, "n_alphas": 6}, "only one of them"),
        ({"eps": 0}, "eps must be"),
    ]:
        with pytest.raises(ValueError, match=cause):
            fc.ElasticNetCV(**options).fit(X, y)
    with pytest.raises(ValueError, match="y has 2 columns"):
        fc.ElasticNetCV().fit(X, X[:, :2])
