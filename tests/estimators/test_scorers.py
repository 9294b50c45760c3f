"""A cross-validated model scores its folds as its `score` scores new rows, whatever the labels."""

from functools import partial

import numpy as np
import pytest
from samples import table
from sklearn import metrics
from sklearn.metrics import make_scorer

import fastconvex as fc

X, Y = table(150, 3, noise=1.0)
Y[:30] = 0  # so that the two classes have different scores
EVERY = np.arange(150)
LABELS = [["ham", "spam"], [1, 2], [-1, 1], [False, True], [0.0, 1.0], [3, 7], [b"a", b"b"]]


def fitted(scoring, y, kind=fc.LogisticRegressionCV, rows=X):
    """Its one fold trains and tests on every row, so that the fold's score is the model's."""
    return kind(Cs=[0.5], cv=[(EVERY, EVERY)], scoring=scoring, tol=1e-10).fit(rows, y)


def assert_both_scores(model, y, expected, rows=X):
    assert [model.scores_.item(), model.score(rows, y)] == pytest.approx([expected] * 2, rel=1e-4)


@pytest.mark.parametrize("labels", LABELS, ids=str)
@pytest.mark.parametrize(
    ("name", "metric"),
    [
        ("f1", lambda model: metrics.f1_score(Y, model.decision_function(X) > 0)),
        ("recall", lambda model: metrics.recall_score(Y, model.decision_function(X) > 0)),
        ("average_precision", lambda model: metrics.average_precision_score(Y, model.decision_function(X))),
        ("roc_auc", lambda model: metrics.roc_auc_score(Y, model.decision_function(X))),
        ("neg_brier_score", lambda model: -np.mean((Y - model.predict_proba(X)[:, 1]) ** 2)),
    ],
)
def test_a_named_scorer_takes_the_second_class_as_positive(name, metric, labels):
    model = fitted(name, y := np.take(labels, Y))
    assert_both_scores(model, y, metric(model))
    assert model.classes_.tolist() == labels


@pytest.mark.parametrize("kind", [fc.LogisticRegressionCV, fc.LinearSVMCV])
@pytest.mark.parametrize(
    ("labels", "options", "positive"),
    [
        (["ham", "spam"], {}, "spam"),
        (["ham", "spam"], {"pos_label": "ham"}, "ham"),
        ([3, 7], {}, 7),
        ([1, 2], {}, 1),  # the metric's own default
        ([1, 2], {"pos_label": 2}, 2),
        ([-1, 1], {"pos_label": -1}, -1),
        ([False, True], {}, True),
    ],
)
def test_a_made_scorer_keeps_its_positive_class_if_that_is_a_class(kind, labels, options, positive):
    y = np.take(labels, Y)
    for scorer in (
        make_scorer(metrics.fbeta_score, beta=2, **options),
        make_scorer(partial(metrics.fbeta_score, beta=2, **options)),
    ):
        model = fitted(scorer, y, kind)
        assert_both_scores(model, y, metrics.fbeta_score(y == positive, model.predict(X) == positive, beta=2))


def test_made_scorers_of_probabilities_take_text():
    y = np.take(["ham", "spam"], Y)
    for metric in metrics.brier_score_loss, metrics.average_precision_score:
        model = fitted(make_scorer(metric, response_method="predict_proba"), y)
        assert_both_scores(model, y, metric(Y, model.predict_proba(X)[:, 1]))


def test_the_users_own_functions_see_the_labels_as_they_are():
    y = np.take(["ham", "spam"], Y)
    for scoring in (
        make_scorer(lambda truth, predicted: np.mean(predicted[truth == "ham"] == "ham")),
        lambda model, rows, truth: np.mean(model.predict(rows[truth == "ham"]) == "ham"),
    ):
        model = fitted(scoring, y)
        assert_both_scores(model, y, np.mean(model.decision_function(X[Y == 0]) < 0))


def test_an_error_is_measured_in_the_values_of_ordered_classes():
    rows, places = table(150, 3, 3)
    model = fitted("neg_mean_absolute_error", y := np.take([1, 10, 100], places), rows=rows)
    assert_both_scores(model, y, -np.abs(y - model.predict(rows)).mean(), rows)


@pytest.mark.parametrize(
    ("scoring", "cause"), [(metrics.f1_score, "a metric, not a scorer"), ("neg_log_loss", "probability=True")]
)
def test_an_unusable_scorer_is_refused_before_any_fit(scoring, cause):
    with pytest.raises(ValueError, match=cause):
        fc.LinearSVMCV(scoring=scoring).fit(*table())


def test_new_rows_may_lack_a_class_or_bring_another():
    model = fitted("recall", y := np.take(["ham", "spam"], Y))
    assert model.score(X[Y == 1], y[Y == 1]) == model.score(X, y)
    y = np.where(EVERY < 9, "eggs", y)
    expected = metrics.f1_score(y, model.predict(X), average="macro")
    assert model.set_params(scoring="f1_macro").score(X, y) == pytest.approx(expected)
    with pytest.raises(ValueError, match="unlike the model's"):
        model.score(X, Y)
