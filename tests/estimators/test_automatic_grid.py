import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import table
from sklearn.base import clone

import fastconvex as fc
from fastconvex.estimators.model_selection.automatic_grid import SETTINGS

pytestmark = pytest.mark.filterwarnings("error")
SEARCHES = [
    (fc.LogisticRegressionCV(Cs="auto", cv=3), 2),
    (fc.LogisticRegressionCV(Cs="auto", cv=3, l1_ratios=[1]), 1),
    (fc.LinearSVMCV(Cs="auto", cv=3, loss="squared_hinge", scoring="roc_auc"), 2),
]


@pytest.mark.parametrize(("search", "power"), SEARCHES, ids=str)
@pytest.mark.filterwarnings("ignore:.*edge of the grid")
def test_the_grid_follows_the_units_and_the_weights(search, power):
    X, y = table(150, 6)
    usual = clone(search).fit(X, y)
    for scale, weight in (1e-6, 1), (1e5, 1e-3):
        other = clone(search).fit(scale * (X + 7), y, np.full(150, weight))
        assert_allclose(other.Cs_ * scale**power * weight, usual.Cs_, rtol=1e-6)
        assert_allclose(other.coef_ * scale, usual.coef_, atol=1e-3)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "options", [{}, {"penalty_factor": {0: 0, 1: 0.1}}, {"bounds": (None, {0: 0, 2: 0})}], ids=str
)
def test_an_l1_grid_starts_at_the_last_empty_model(options, classes):
    X, y = table(120, 5, classes)
    offset = np.random.default_rng(0).normal(size=(120, 1 if classes == 2 else 3)) / 2
    search = fc.LogisticRegressionCV(Cs="auto", l1_ratios=[1], cv=2, **options).fit(X, y, offset=offset)
    assert search.Cs_[0] < search.C_ < search.Cs_[-1]
    for factor in 1, 1.02:
        model = fc.LogisticRegression(C=factor * search.Cs_[0], l1_ratio=1, tol=1e-10, **options)
        assert model.fit(X, y, offset=offset).coef_[:, int("penalty_factor" in options) :].any() == (
            factor > 1
        )


@pytest.mark.parametrize("scoring", ["neg_log_loss", "neg_brier_score"])
def test_a_grid_that_has_grown_is_the_search_of_its_values(scoring):
    X, y = table(200, 3, noise=0.05)
    options = {"l1_ratios": [0, 1], "scoring": scoring, "cv": 3, "tol": 1e-8}
    grown = fc.LogisticRegressionCV(Cs="auto", **options).fit(X, y)
    assert grown.C_ < grown.Cs_[-2]
    assert grown.Cs_[-1] > 10 * fc.path(fc.LogisticRegression(), X, y, 2).Cs[-1]
    given = fc.LogisticRegressionCV(Cs=grown.Cs_, **options).fit(X, y)
    assert_allclose(grown.scores_, given.scores_, atol=1e-5)
    assert_allclose(grown.coefs_paths_, given.coefs_paths_, atol=1e-2)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_small_column_is_reached_past_the_plateau_of_a_large_one(l1_ratio):
    X, y = table(300, 2, noise=0.3)
    search = fc.LogisticRegressionCV(Cs="auto", l1_ratios=[l1_ratio], cv=3)
    assert search.fit(X * [1e4, 1e-3], y).score(X * [1e4, 1e-3], y) > search.fit(X, y).score(X, y) - 0.01


def test_scores_that_rise_for_ever_meet_a_limit():
    X, y = table(60, 2)
    with pytest.warns(UserWarning, match="the largest in Cs"):
        search = fc.LogisticRegressionCV(Cs="auto", cv=2, scoring=lambda model, X, y: np.log(model.C)).fit(
            X, y
        )
    assert len(search.Cs_) == SETTINGS.most_points


def test_scores_that_level_off_end_the_grid_without_a_warning():
    X, y = np.array([[-5.0], [5.0]] * 10), [0, 1] * 10
    search = fc.LogisticRegressionCV(Cs="auto", cv=2).fit(X, y)
    assert len(search.Cs_) < SETTINGS.most_points / 2
    assert search.C_ < search.Cs_[-1]
    assert search.score(X, y) > -np.log(2) / 20


@pytest.mark.parametrize("X", [np.ones((40, 2)), np.zeros((40, 2))])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_columns_that_say_nothing(X, l1_ratio):
    with pytest.warns(UserWarning, match="almost zero"):
        search = fc.LogisticRegressionCV(alphas="auto", l1_ratios=[l1_ratio]).fit(X, np.arange(40) % 4 == 0)
    assert len(search.Cs_) < 12
    assert_array_equal(search.coef_, 0)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_columns_beyond_any_C(l1_ratio):
    (X, y), search = table(40, 2), fc.LogisticRegressionCV(Cs="auto", l1_ratios=[l1_ratio], cv=2)
    with pytest.raises(ValueError, match="overflowed"):
        search.fit(1e200 * X, y)
    with pytest.warns(UserWarning, match="almost zero"):
        search.fit(1e-200 * X, y)


def test_the_hinge_gets_past_its_flat_start():
    X, y = table(200, 4)
    y = X[:, 0] > 1
    search = fc.LinearSVMCV(Cs="auto").fit(X * 1e-3, y)
    assert search.Cs_[0] < search.C_ < search.Cs_[-1]
    assert search.score(X * 1e-3, y) > 0.97


def test_a_loss_that_falls_for_ever_ends_the_grid_once_it_is_that_of_one_row():
    y = np.arange(40) % 2
    X = np.random.default_rng(0).normal(size=(40, 200)) + 0.7 * y[:, None]
    search = fc.LogisticRegressionCV(Cs="auto").fit(X, y)
    assert search.Cs_[0] < search.C_ < search.Cs_[-1] < 1e8
    assert np.mean(search.scores_, axis=0).max() > -np.log(2) / 40
