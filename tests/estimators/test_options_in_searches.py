"""`penalty_factor`, `bounds` and `offset` reach folds, members, scorers and scikit-learn's own searches."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import sklearn
from numpy.testing import assert_allclose
from samples import table, text
from sklearn.base import clone
from sklearn.metrics import accuracy_score, brier_score_loss, log_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastconvex as fc
from fastconvex.estimators.model_selection import narrowing

pytestmark = pytest.mark.filterwarnings("ignore:.*edge of the grid", "error:.*offset")
OPTIONS = {"penalty_factor": {"a": 0, "b": 20}, "bounds": ({"c": 0.1}, 1), "tol": 1e-10}
METRICS = {
    "neg_log_loss": lambda model, X, y, offset: -log_loss(y, model.predict_proba(X, offset=offset)),
    "accuracy": lambda model, X, y, offset: accuracy_score(y, model.predict(X, offset=offset)),
    "roc_auc": lambda model, X, y, offset: roc_auc_score(y, model.decision_function(X, offset=offset)),
    "neg_brier_score": lambda model, X, y, offset: (
        -brier_score_loss(y, model.predict_proba(X, offset=offset)[:, 1])
    ),
}


def sample(classes=2):
    X, y = table(120, 4, classes)
    offset = np.random.default_rng(1).normal(size=(120, classes)) + np.eye(classes)[y]
    return pd.DataFrame(X, columns=list("abcd")), y, offset if classes > 2 else offset[:, 1] - offset[:, 0]


@pytest.mark.parametrize(
    ("search", "plain", "scoring", "classes"),
    [
        (fc.LogisticRegressionCV(), fc.LogisticRegression(), "neg_log_loss", 3),
        (fc.LogisticRegressionCV(), fc.LogisticRegression(), "neg_brier_score", 2),
        (fc.LinearSVMCV(loss="squared_hinge"), fc.LinearSVC(), "accuracy", 3),
        (fc.LinearSVMCV(loss="squared_hinge"), fc.LinearSVC(), "roc_auc", 2),
    ],
)
def test_a_search_scores_what_separate_fits_do(search, plain, scoring, classes):
    X, y, offset = sample(classes)
    weights = np.arange(120) % 10 > 0
    search.set_params(Cs=[0.03, 1], cv=KFold(2), scoring=scoring, **OPTIONS).fit(X, y, weights, offset=offset)
    for scores, rows in zip(search.scores_.reshape(2, 2), KFold(2).split(X), strict=True):
        train, test = (each[weights[each]] for each in rows)
        for C, score in zip(search.Cs_, scores, strict=True):
            plain.set_params(C=C, **OPTIONS).fit(X.iloc[train], y[train], offset=offset[train])
            assert_allclose(score, METRICS[scoring](plain, X.iloc[test], y[test], offset[test]), atol=1e-5)
    plain.set_params(C=search.C_).fit(X, y, weights, offset=offset)
    assert_allclose(search.score(X, y, offset=offset), METRICS[scoring](plain, X, y, offset), atol=1e-5)
    assert fc.certify(search, X, y, weights, offset=offset).gap < 1e-8
    with pytest.raises(ValueError, match="fitted with an offset"):
        search.score(X, y)


@pytest.mark.parametrize("has_bounds", [False, True])
def test_a_search_on_fewer_columns_keeps_their_options(monkeypatch, has_bounds):
    monkeypatch.setattr(narrowing, "FEWEST_COEFFICIENTS", 0)
    X, y = text(40, 1500)
    X = sp.hstack([X, sp.csr_array((40, 2))], format="csr")
    options = (
        {"bounds": ({1501: 0.5}, {0: -0.1})} if has_bounds else {"penalty_factor": np.geomspace(0.1, 9, 1502)}
    )
    search = fc.LogisticRegressionCV(Cs=[1, 30], cv=2, tol=1e-10, **options)
    sparse, dense = (clone(search).fit(each, y) for each in (X, X.toarray()))
    assert_allclose(sparse.coefs_paths_, dense.coefs_paths_, atol=1e-3)


@pytest.mark.parametrize("wrapper", [fc.OneVsRestClassifier, fc.OneVsOneClassifier])
@pytest.mark.parametrize(
    "member",
    [
        fc.LogisticRegression(**OPTIONS),
        fc.LogisticRegressionCV(Cs=[0.1], cv=2, **OPTIONS),
        fc.LinearSVM(penalty_factor={"b": 50}, tol=1e-10),
    ],
)
def test_a_wrappers_members_keep_their_options(wrapper, member):
    X, y, offset = sample(5)
    X["town"] = np.where(X["d"] > 0, "Oslo", "Rome")
    rows = y < 2 if wrapper is fc.OneVsOneClassifier else y >= 0
    alone = clone(member).fit(X[rows], y[rows] == 1)
    fitted = wrapper(member).fit(X, y).estimators_[int(wrapper is fc.OneVsRestClassifier)]
    assert_allclose(fitted.decision_function(X), alone.decision_function(X), atol=1e-3)
    with pytest.raises(ValueError, match="takes no offset"):
        wrapper(member).fit(X, y, offset=offset)
    with (
        sklearn.config_context(enable_metadata_routing=True),
        pytest.raises(ValueError, match="takes no offset"),
    ):
        wrapper(clone(member).set_fit_request(offset="prior")).fit(X, y, prior=offset)


def test_platts_sigmoid_sees_the_offset():
    X, y, _ = sample()
    noise, offset = (
        np.random.default_rng(0).normal(size=(120, 2)),
        fc.LinearSVC().fit(X, y).decision_function(X),
    )
    model = fc.LinearSVM(loss="squared_hinge", probability=True, bounds=(0, None)).fit(
        noise, y, offset=offset
    )
    best = fc.LogisticRegression(C=np.inf).fit(offset[:, None], y).predict_proba(offset[:, None])
    assert log_loss(y, model.predict_proba(noise, offset=offset)) < log_loss(y, best) + 0.03


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (fc.PoissonRegressor(), {"alpha": [0.1]}),
        (fc.LogisticRegression(), {"C": [0.1]}),
        (fc.LogisticRegressionCV(Cs=[0.1, 1], cv=2, scoring="roc_auc"), {"rule": ["best"]}),
        (fc.ElasticNetCV(alphas=3, cv=2), {"rule": ["best"]}),
    ],
)
def test_scikit_learn_routes_offsets(model, grid):
    X, y, offset = sample()
    model, expected = model.set_params(**{name: each for name, (each,) in grid.items()}), []
    for train, test in KFold(2).split(X):
        fitted = clone(model).fit(X.iloc[train], y[train], offset=offset[train])
        expected.append(fitted.score(X.iloc[test], y[test], offset=offset[test]))
    with sklearn.config_context(enable_metadata_routing=True):
        model.set_fit_request(offset=True).set_score_request(offset=True)
        pipeline = make_pipeline(StandardScaler(with_std=False), model.set_predict_request(offset=True))
        scores = cross_validate(model, X, y, cv=KFold(2), params={"offset": offset}, error_score="raise")
        search = GridSearchCV(model, grid, cv=KFold(2), error_score="raise").fit(X, y, offset=offset)
        predictions = pipeline.fit(X, y, offset=offset).predict(X, offset=offset)
        in_pipeline = pipeline.score(X, y, offset=offset)
    assert_allclose(in_pipeline, search.best_estimator_.score(X, y, offset=offset), atol=1e-3)
    assert_allclose(scores["test_score"], expected, atol=1e-4)
    assert_allclose(search.best_score_, np.mean(expected))
    assert_allclose(predictions, search.best_estimator_.predict(X, offset=offset), atol=1e-3)
