"""Each stop of the tour runs, and shows what docs/tour.md says that it shows."""

import re
import runpy
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
from matplotlib import pyplot
from samples import table

import fastconvex as fc

ROOT = Path(__file__).parent.parent


@pytest.fixture
def run(monkeypatch):
    pyplot.switch_backend("agg")
    monkeypatch.setattr(pyplot, "show", lambda: None)
    yield lambda name: runpy.run_path(str(ROOT / "examples" / f"{name}.py"))
    pyplot.close("all")


def test_every_example_has_a_picture_a_section_and_a_test():
    names = {path.stem for path in ROOT.glob("examples/*.py")} - {"demo"}
    assert {path.stem for path in ROOT.glob("examples/pictures/*.png")} == names
    assert set(re.findall(r"pictures/(\w+)\.png", (ROOT / "docs" / "tour.md").read_text("utf-8"))) == names
    assert {f"test_{name}" for name in names} <= set(globals())


def test_log_odds(run):
    example = run("log_odds")
    summary, accuracy = example["logistic"].summary(), example["accuracy"]
    assert ((summary.ci_low < [-2.9, 4, -3]) & ([-2.9, 4, -3] < summary.ci_high)).all()
    assert accuracy["logistic regression"] == pytest.approx(accuracy["LDA"], abs=0.01)
    assert accuracy["naive Bayes"] < accuracy["LDA"] - 0.1


def test_convex_sets_and_functions(run):
    example = run("convex_sets_and_functions")
    names = "intersection", "union", "softplus", "two_valleys"
    assert [example[name].is_convex for name in names] == [True, False, True, False]
    assert (np.logaddexp(0, example["x"]) - example["tangent"]).min() == pytest.approx(0, abs=1e-15)


def test_learning_rates(run):
    example = run("learning_rates")
    runs = example["runs"]
    assert runs["about right"].converged
    assert "is too small" in runs["too small"].reason
    assert "is too large" in runs["too large"].reason
    lower, _, upper = np.sort(np.roots([4, 0, -6, 1]))
    assert [each.x for each in example["best"].runs] == pytest.approx([lower, lower, upper, upper], abs=1e-4)


def test_batch_sizes(run, capsys):
    example = run("batch_sizes")
    gaps = {name: np.array([step.gap for step in each.history]) for name, each in example["runs"].items()}
    assert re.findall(r"lead goes to (.*)\.", capsys.readouterr().out) == ["SGD", "batches of 32", "GD"]
    assert 10 * gaps["SGD"][1] < gaps["batches of 32"][1] < gaps["GD"][1]
    assert 10 * np.median(gaps["batches of 32"][15:36]) < min(
        np.median(gaps[n][15:36]) for n in ("GD", "SGD")
    )
    assert gaps["GD"][-1] < gaps["batches of 32"][-50:].min()


def test_any_margin(run):
    own, logistic, svm, scaled = run("any_margin")["found"].values()
    assert 0 < own.geometric.min() < logistic.geometric.min() < svm.geometric.min()
    assert scaled.functional == pytest.approx(10 * own.functional)
    assert scaled.geometric == pytest.approx(own.geometric)


@pytest.mark.parametrize(("model", "loss"), [(fc.LogisticRegression, "logistic"), (fc.LinearSVM, "hinge")])
def test_each_textbook_objective_maps_to_our_c(model, loss):
    (X, y), w, b, k = table(60, 3), cp.Variable(3), cp.Variable(), 7
    margins, squares, n = cp.multiply(2 * y - 1, X @ w + b), cp.sum_squares(w), len(X)
    mean = cp.sum(cp.logistic(-margins) if loss == "logistic" else cp.pos(1 - margins)) / n
    for objective, C in [
        (mean + squares / k, k / (2 * n)),
        (mean + squares * (1 / k), 1 / (2 * n * (1 / k))),
        (mean + (1 / k) / 2 * squares, 1 / (n * (1 / k))),
        (k * mean + squares / 2, k / n),
    ]:
        cp.Problem(cp.Minimize(objective)).solve(solver="CLARABEL")
        assert model(C=C, tol=1e-9).fit(X, y).coef_[0] == pytest.approx(w.value, abs=1e-4)


def test_maximum_margin(run, capsys):
    example = run("maximum_margin")
    assert 3 * example["squeezed"].margin_ < example["hard"].margin_ < example["soft"].margin_
    assert example["soft"].slack(example["X_outlier"], example["y_outlier"])[-1] > 1
    assert "No hyperplane separates" in capsys.readouterr().out


def test_surrogate_losses(run):
    curves = run("surrogate_losses")["curves"]
    errors = curves.pop("zero-one")
    assert np.diff(errors, 2).min() < 0
    for curve in curves.values():
        assert (curve >= errors).all()
        assert np.diff(curve, 2).min() > -1e-12
        assert errors[curve.argmin()] == errors.min()


def test_multiclass_rules(run):
    accuracy = run("multiclass_rules")["accuracy"]
    assert accuracy["One-vs-rest"] < 0.8 < 0.95 < accuracy["One-vs-one"]


def test_choosing_c(run):
    example = run("choosing_c")
    best, simple = example["best"], example["simple"]
    assert best.Cs_[0] < simple.C_ < best.C_ < best.Cs_[-1]
    assert simple.coef_[0, :4].all()
    assert np.count_nonzero(simple.coef_) < np.count_nonzero(best.coef_)


def test_claim_rates(run):
    example = run("claim_rates")
    ratios, true = example["ratios"], list(example["TRUE_RATIOS"].values())
    assert ratios["with exposure"] == pytest.approx(true, rel=0.15)
    assert ratios["without exposure"][0] < 1
    young, city, _, alarm, red = ratios["penalised and bounded"]
    assert young == pytest.approx(ratios["with exposure"][0], rel=0.01)
    assert 1 < city < ratios["with exposure"][1]
    assert alarm == red == 1


def test_the_comparison_of_rules_scores_each_pairing(tmp_path, monkeypatch, capsys):
    X, y = table(300, 4, 3, noise=0.1)
    np.savetxt(tmp_path / "table.csv", np.column_stack([y, X]), delimiter=",")
    monkeypatch.setattr("sys.argv", ["multiclass_rules.py", str(tmp_path / "table.csv")])
    runpy.run_path(str(ROOT / "benchmarks" / "multiclass_rules.py"))
    scores = [float(score) for score in re.findall(r"([\d.]+)%", capsys.readouterr().out)]
    assert len(scores) == 12
    assert min(scores) > 70
