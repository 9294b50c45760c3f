"""`evaluate`, and `predict`'s scores and threshold, held against scikit-learn."""

import io
import tracemalloc
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics

import fastconvex as fc
from fastconvex.cli.console import json_text
from fastconvex.cli.metrics import auc

NAMES = np.array(["calm", "gale", "storm"])


def winds(n_classes, make=fc.LogisticRegression):
    """Saves a model as m, and other rows, which have many ties, as the files a.csv and b.csv."""
    random = np.random.default_rng(n_classes)
    X = pd.DataFrame(random.integers(0, 6, (400, 2)).astype(float), columns=["swell", "cloud"])
    level = X.swell - X.cloud / 2 + random.logistic(size=400)
    y = NAMES[np.digitize(level, [2.5, 4][: n_classes - 1])]
    fc.save(model := make().fit(X[:200], y[:200]), "m")
    rows = X.assign(hours=random.integers(0, 8, 400) / 2, wind=y)[200:]
    rows[:70].to_csv("a.csv", index=False)
    rows[70:].to_csv("b.csv", index=False)
    return model, X[200:], y[200:], rows.hours.to_numpy()


@pytest.mark.parametrize("weight", ["", "--weight hours"])
@pytest.mark.parametrize("threshold", [None, 0.3])
@pytest.mark.parametrize("positive", [None, "calm"])
def test_two_classes(results, weight, threshold, positive):
    model, X, y, hours = winds(2)
    flags = f"{weight} " + f"--threshold {threshold} " * bool(threshold) + "--positive calm" * bool(positive)
    found = results(f"evaluate m a.csv b.csv --target wind {flags}")
    weights = {"sample_weight": hours if weight else None}
    positive, negative = ("calm", "gale") if positive else ("gale", "calm")
    chances = model.predict_proba(X)[:, int(positive == "gale")]
    predicted = np.where(chances >= (threshold or 0.5), positive, negative)
    expected = {
        "accuracy": metrics.accuracy_score(y, predicted, **weights),
        "baseline": metrics.accuracy_score(y, ["calm"] * len(y), **weights),
        "auc": metrics.roc_auc_score(y == positive, chances, **weights),
        "precision": metrics.precision_score(y, predicted, pos_label=positive, **weights),
        "recall": metrics.recall_score(y, predicted, pos_label=positive, **weights),
        "log_loss": metrics.log_loss(y, model.predict_proba(X), **weights),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert (found["positive"], found["majority"], found["rows"]) == (positive, "calm", 200)
    assert found["correct"] == (predicted == y).sum()
    assert_allclose(found["confusion_matrix"], metrics.confusion_matrix(y, predicted, **weights))


@pytest.mark.parametrize("weight", ["", "--weight hours"])
@pytest.mark.parametrize(
    "make", [fc.LogisticRegression, fc.LinearSVM, lambda: fc.OneVsOneClassifier(fc.LogisticRegression())]
)
def test_many_classes(results, weight, make):
    model, X, y, hours = winds(3, make)
    found = results(f"evaluate m a.csv b.csv --target wind {weight}")
    weights = {"sample_weight": hours if weight else None}
    scores = getattr(model, "predict_proba", model.decision_function)(X)
    areas = metrics.roc_auc_score(y[:, None] == NAMES, scores, average=None, **weights)
    precisions, recalls, *_ = metrics.precision_recall_fscore_support(
        y, model.predict(X), zero_division=0, **weights
    )
    one = results(f"evaluate m a.csv b.csv --target wind --positive storm {weight}")
    for name, expected in {"auc": areas, "precision": precisions, "recall": recalls}.items():
        assert_allclose([row[name] or 0 for row in found["by_class"]], expected)
        assert (found[name], one[name] or 0) == pytest.approx((expected.mean(), expected[2]))


def test_the_report_shows_the_baseline_beside_the_accuracy(run):
    model, X, y, _ = winds(2, fc.LinearSVM)
    report = {
        line[:16].strip(): line[16:] for line in run("evaluate m a.csv b.csv --target wind").out.splitlines()
    }
    assert report["baseline"] == f"{np.mean(y == 'calm'):.4f} (always calm)"
    assert report["AUC"] == f"{metrics.roc_auc_score(y, model.decision_function(X)):.4f} (for gale)"


def test_what_one_class_cannot_show_is_undefined(run, results):
    winds(2)
    Path("still.csv").write_text("swell,cloud,wind\n0,5,calm\n1,4,calm\n")
    found = results("evaluate m still.csv")
    assert [found[name] for name in ("auc", "precision", "recall", "baseline")] == [None, None, None, 1]
    assert "AUC             undefined" in run("evaluate m still.csv").out


def test_json_has_null_for_a_number_that_is_not_finite():
    assert json_text({"a": np.nan, "b": [[1.5, -np.inf]]}) == '{"a": null, "b": [[1.5, null]]}'


def test_a_label_that_the_model_lacks_is_a_negative(results):
    winds(2)
    Path("odd.csv").write_text("swell,cloud,wind\n0,5,calm\n5,1,gale\n5,0,fog\n")
    found = results("evaluate m odd.csv")
    assert [found[name] for name in ("auc", "precision", "recall", "log_loss")] == [0.5, 0.5, 1, None]


@pytest.mark.parametrize("order", ["mixed", "rising", "tied"])
def test_the_area_is_exact_in_little_memory(monkeypatch, order):
    monkeypatch.setattr(auc, "MOST_SCORES", 4000)
    random = np.random.default_rng(0)
    scores = random.normal(size=100_000)
    scores = {"mixed": scores, "rising": np.sort(scores), "tied": scores.round(2).clip(0)}[order]
    labels, weights = (random.logistic(size=len(scores)) < scores).astype(int), random.random(len(scores))
    with TemporaryFile() as file:
        curves = auc.RocCurves([1], file)
        tracemalloc.start()
        for rows in np.s_[:7], *(np.s_[k : k + 1500] for k in range(7, len(scores), 1500)):
            curves.add(scores[rows, None], labels[rows], weights[rows])
        areas, peak = curves.areas(), tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert areas == pytest.approx([metrics.roc_auc_score(labels, scores, sample_weight=weights)], rel=1e-12)
    assert peak < scores.nbytes


@pytest.mark.parametrize(("flags", "sign"), [("", 1), ("--positive calm", -1), ("--positive GALE", 1)])
def test_a_score_rises_with_the_positive_class(run, results, flags, sign):
    model, X, *_ = winds(2, fc.LinearSVM)
    written = pd.read_csv(io.StringIO(run(f"predict m a.csv b.csv --scores {flags}").out))
    assert list(written) == ["prediction", "score"]
    assert written.prediction.tolist() == model.predict(X).tolist()
    assert_allclose(written.score, sign * model.decision_function(X), atol=1e-12)
    assert_allclose(results(f"predict m a.csv b.csv --scores {flags}")["scores"], written.score, atol=1e-12)


def test_a_threshold_among_many_classes_leaves_the_rest_to_the_best_rival(run):
    model, X, *_ = winds(3)
    out = run("predict m a.csv b.csv --scores --proba --positive gale --threshold 0.2").out
    written, (calm, gale, storm) = pd.read_csv(io.StringIO(out)), model.predict_proba(X).T
    expected = np.where(gale >= 0.2, "gale", np.where(calm > storm, "calm", "storm"))
    assert written.prediction.tolist() == expected.tolist() != model.predict(X).tolist()
    assert_allclose(written[[f"score_{name}" for name in NAMES]], model.decision_function(X))


@pytest.mark.parametrize(
    ("n_classes", "make", "flags", "cause"),
    [
        (2, fc.LinearSVM, "--threshold 0.3", "gives no probabilities, which --threshold needs"),
        (3, fc.LogisticRegression, "--threshold 0.3", "needs --positive"),
        (2, fc.LogisticRegression, "--threshold 30", "from 0 to 1"),
        (2, fc.LogisticRegression, "--threshold nan", "from 0 to 1"),
        (2, fc.LogisticRegression, "--positive fog", "which are 'calm', 'gale'"),
    ],
)
@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_refusals(refusal, command, n_classes, make, flags, cause):
    winds(n_classes, make)
    assert cause in refusal(f"{command} m a.csv {flags}")


@pytest.mark.parametrize(("typed", "label"), [("-1", -1), ("+1", 1), ("-1.0", -1)])
def test_the_positive_class_is_saved_with_the_model(results, typed, label):
    Path("rows.svm").write_text("+1 1:2\n-1 2:1\n+1 1:1\n")
    assert results(f"train rows.svm --positive {typed} -o m")["train"]["positive"] == label
    assert results("evaluate m rows.svm")["positive"] == label
    assert label * results("predict m rows.svm --scores")["scores"][0] > 0
    assert results(f"evaluate m rows.svm --positive {-label}")["positive"] == -label
