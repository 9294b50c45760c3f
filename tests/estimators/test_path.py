"""`fc.path`, the active-set method behind its L1 paths, and the certificate that proves them in batches."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from samples import table
from sklearn import linear_model
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

import fastconvex as fc
from fastconvex.certificate.path import PathCertifier
from fastconvex.estimators.fitting.fit import problems_of
from fastconvex.problem.specification import Specification
from fastconvex.runtime.workers import Workers
from fastconvex.solvers.l1 import active_set


def data_for(model, rows, columns, classes=2):
    X, labels = table(rows, columns, classes)
    random = np.random.default_rng(1)
    scores = X[:, :3] @ [1.0, -0.6, 0.3]
    if isinstance(model, fc.PoissonRegressor):
        return X, random.poisson(np.exp(scores / 2))
    return X, labels if hasattr(model, "C") else 5 + scores + random.normal(size=rows)


def assert_are_separate_fits(path, places, X, y, **given):
    assert path.converged
    for place in places:
        model = path[place]
        exact = clone(model).set_params(tol=1e-9).fit(X, y, **given)
        assert exact.objective_ * (1 - 2e-9) <= path.objectives[place]
        assert path.objectives[place] <= exact.objective_ * (1 + path.gaps[place] + 1e-12)
        assert_allclose(
            [model.objective_, model.gap_], [path.objectives[place], path.gaps[place]], atol=1e-14
        )
        assert_array_equal(model.coef_, path.coefs[place])
        assert_array_equal(model.intercept_, path.intercepts[place])
        assert_allclose(fc.certify(model, X, y, **given).objective, model.objective_, rtol=1e-8)


L1_MODELS = [
    fc.Lasso(),
    fc.Lasso(positive=True, fit_intercept=False),
    fc.ElasticNet(l1_ratio=0.3, standardize=True, penalty_factor={0: 3, 2: 0.2}, bounds=(None, {1: 0})),
    fc.LogisticRegression(l1_ratio=1, class_weight="balanced", penalty_factor={1: 4}),
    fc.LogisticRegression(l1_ratio=0.5, bounds=(0, None)),
    fc.PoissonRegressor(l1_ratio=1),
    fc.LinearSVC(penalty="l1"),
]


@pytest.mark.parametrize("model", L1_MODELS, ids=str)
@pytest.mark.parametrize("is_wide", [False, True])
def test_an_l1_path_starts_at_the_last_empty_model_and_is_proved(model, is_wide):
    X, y = data_for(model, *((30, 400) if is_wide else (150, 8)))
    random = np.random.default_rng(2)
    X[:, 4], X[:, 5], X[:, 0] = X[:, 1], 3.0, X[:, 0] + 20 * model.fit_intercept  # a copy, and a constant
    given = {"sample_weight": random.choice([0, 1, 2.5], len(y)), "offset": random.normal(size=len(y)) / 3}
    X = X if is_wide else sp.csr_array(X)
    path = fc.path(model, X, y, **given)
    assert len(path) == 100
    assert not path.coefs[0].any()
    assert clone(path[0]).set_params(tol=1e-9, **_weaker(path[0])).fit(X, y, **given).coef_.any()
    assert {each.solvers_ for each in path} == {("active set",)}
    assert_are_separate_fits(path, [0, 1, 40, 99], X, y, **given)


def _weaker(model):
    return {"C": 1.01 * model.C} if hasattr(model, "C") else {"alpha": model.alpha / 1.01}


@pytest.mark.parametrize(
    ("model", "classes"),
    [
        (fc.Ridge(), 2),
        (fc.PoissonRegressor(), 2),
        (fc.Lasso(penalty_factor={0: 0}), 2),
        (fc.Lasso(bounds=({1: 0.2}, 0.5)), 2),
        (fc.LogisticRegression(l1_ratio=1, penalty_factor={0: 0}), 2),
        (fc.LogisticRegression(l1_ratio=1), 3),
        (fc.LogisticRegression(multi_class="ovr"), 3),
        (fc.LinearSVM(), 3),
    ],
    ids=str,
)
def test_other_paths_start_at_a_model_that_is_empty_or_nearly_so(model, classes):
    X, y = data_for(model, 150, 5, classes)
    path = fc.path(model, X, y, 8)
    assert_are_separate_fits(path, [0, 3, 7], X, y)
    penalised = path.coefs.reshape(8, -1, 5)[:, :, 2:]
    if getattr(model, "l1_ratio", 0):
        assert not penalised[0].any()
        weaker = clone(path[0]).set_params(tol=1e-9, **_weaker(path[0])).fit(X, y)
        assert np.count_nonzero(weaker.coef_ - path[0].coef_) >= 1
    else:
        assert np.abs(penalised[0]).max() < 0.05 * np.abs(penalised[-1]).max()


@pytest.mark.parametrize("shape", [(200, 10), (25, 300)])
@pytest.mark.parametrize("l1_ratio", [1.0, 0.5])
def test_it_is_scikit_learns_path(shape, l1_ratio):
    X, y = data_for(fc.Lasso(), *shape)
    alphas, coefs, _ = linear_model.enet_path(X, y, l1_ratio=l1_ratio, eps=0.02, tol=1e-13, max_iter=100_000)
    path = fc.path(fc.ElasticNet(l1_ratio=l1_ratio, fit_intercept=False), X, y, alphas=alphas)
    assert_array_equal(path.alphas, alphas)
    assert_allclose(path.coefs, coefs.T, atol=1e-6)


def test_a_path_whose_columns_are_all_free_is_flat():
    X, y = data_for(fc.Lasso(), 50, 3)
    path = fc.path(fc.Lasso(penalty_factor=0), X, y, 2)
    assert_allclose(path.coefs, [linear_model.LinearRegression().fit(X, y).coef_] * 2)


def test_several_outputs_and_no_penalty():
    X, y = data_for(fc.Lasso(), 80, 4)
    y = np.column_stack([y, 10 * X[:, 3] + X[:, 0] ** 2])
    for model in fc.Ridge(alpha=[1, 2]), fc.Lasso():
        path = fc.path(model, X, y, alphas=[0.1, 0, 3])
        assert path.coefs.shape == (3, 2, 4)
        assert_allclose(path.coefs[1], linear_model.LinearRegression().fit(X, y).coef_, atol=1e-8)
        assert_are_separate_fits(path, range(3), X, y)


@pytest.mark.parametrize("limit", [{"most_active": 5}, {"most_steps": 1}, {"most_entries": 30 * 140}])
def test_the_other_solvers_take_over(monkeypatch, limit):
    monkeypatch.setattr(active_set, "SETTINGS", active_set.SETTINGS._replace(**limit))
    X, y = data_for(fc.Lasso(), 30, 400)
    path = fc.path(fc.Lasso(), X, y, 12)
    assert path[0].solvers_ == ("active set",) != path[-1].solvers_
    assert_are_separate_fits(path, [5, 11], X, y)


def test_a_working_set_grows_until_it_holds_the_support(monkeypatch):
    X, y = data_for(fc.Lasso(), 30, 400)
    usual = fc.path(fc.Lasso(), X, y, 12)
    monkeypatch.setattr(active_set, "SETTINGS", active_set.SETTINGS._replace(spare_columns=1))
    narrow = fc.path(fc.Lasso(), X, y, 12)
    assert narrow[-1].solvers_ == ("active set",)
    assert_allclose(narrow.coefs, usual.coefs, atol=1e-8)


@pytest.mark.parametrize(
    "model", [fc.ElasticNet(), fc.LogisticRegression(l1_ratio=1), fc.Lasso(positive=True)], ids=str
)
@pytest.mark.parametrize("shape", [(60, 6), (10, 30)])
def test_the_batched_certificate_holds_for_any_coefficients(model, shape):
    X, y = data_for(model, *shape)
    X, random, growths = X + 3, np.random.default_rng(0), np.repeat([0.5, 4, 30], 8)
    spec = model._specification()
    bounds = spec.bounds and (np.zeros(shape[1]), np.full(shape[1], np.inf))
    spec = Specification(spec.loss, 1.0, spec.l1_ratio, is_mean=spec.is_mean, bounds=bounds)
    problems, exact = problems_of(spec, X, y, None, Workers()), fc.path(model, X, y, alphas=1 / growths)
    thetas = np.column_stack([exact.coefs.reshape(24, -1), exact.intercepts])
    thetas = problems.design.centred(thetas.T.copy()).T - np.eye(shape[1] + 1)[-1] * problems.origin
    thetas += random.normal(size=thetas.shape) * np.tile(np.geomspace(1e-7, 1e3, 8), 3)[:, None]
    proofs, _ = PathCertifier(problems.problem(0)).prove(np.arange(shape[1]), thetas, growths)
    for proof, fitted, growth in zip(proofs, exact, growths, strict=True):
        units, optimum = growth if spec.is_mean else 1, fitted.objective_
        coef, intercept = problems.join([proof.theta])
        fitted.coef_, fitted.intercept_ = coef.reshape(fitted.coef_.shape), intercept
        assert proof.bound <= units * optimum * (1 + 1e-12)
        assert_allclose(proof.objective, units * fc.certify(fitted, X, y).objective, rtol=1e-9)
    assert max(proof.gap for proof in proofs[::8]) < 1e-3


def test_an_exact_fit_is_not_proved_from_a_gram_matrix_that_rounding_has_spoilt():
    X = table(500, 3)[0]
    y = X @ [1.0, 2, 3]
    path = fc.path(fc.Lasso(), X, y, alphas=[0.1, 1e-11])
    assert path[0].solvers_ == ("active set",) != path[1].solvers_
    assert "alpha from 1e-11 to 0.1" in repr(path)
    assert_allclose(path.objectives[1], 6e-11, rtol=1e-4)


def test_frames_probabilities_and_pickles():
    X, y = table(90, 2)
    frame = pd.DataFrame({"a": X[:, 0], "town": np.where(X[:, 1] > 0, "Oslo", "Rome")})
    estimator = fc.LinearSVM(probability=True, penalty_factor={"town": 5})
    path = pickle.loads(pickle.dumps(fc.path(estimator, frame, y, [1.0, 0.1])))
    assert not hasattr(estimator, "n_features_in_")
    assert_allclose(path[0].predict_proba(frame), estimator.fit(frame, y).predict_proba(frame), atol=1e-4)
    assert [model.C for model in path[::-1]] == [0.1, 1]
    assert repr(path).startswith("<Path of 2 LinearSVM models, C from 0.1 to 1, gaps <=")
    assert b"ProblemSet" not in pickle.dumps(fc.path(fc.Lasso(), frame, X[:, 0], 3))


def test_faults_are_named():
    X, y = table()
    with pytest.warns(ConvergenceWarning, match="fits fell short"):
        assert not fc.path(fc.LogisticRegression(l1_ratio=1, max_iter=1), X, y, 3).converged
    for model, options, cause in [
        (fc.LinearRegression(), {}, "a C or an alpha"),
        (fc.SGDClassifier(), {}, "proves its fits"),
        (fc.ElasticNetCV(), {}, "a C or an alpha"),
        (fc.LogisticRegression(penalty=None), {}, "no penalty"),
        (fc.Lasso(), {"Cs": 3, "alphas": 3}, "only one of them"),
        (fc.Lasso(), {"alphas": [-1]}, "Each of alphas"),
        (fc.Lasso(), {"Cs": "all"}, "Cs must be 'auto'"),
        (fc.Lasso(), {"alphas": [1, 1e-200]}, "1e100"),
        (fc.Lasso(), {"Cs": [0.1, 1]}, "Lasso has no C"),
    ]:
        with pytest.raises(ValueError, match=cause):
            fc.path(model, X, y, **options)
    X[5, 1] = np.nan
    for alphas in "auto", [1.0]:
        for model in fc.Lasso(), fc.LogisticRegression(l1_ratio=1):
            with pytest.raises(ValueError, match="NaN at row 5, column 1"):
                fc.path(model, X, y, alphas=alphas)
