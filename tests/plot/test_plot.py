"""The pictures are read back from their axes, and each is rendered."""

import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from matplotlib import pyplot
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from samples import table
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastconvex as fc

pytestmark = pytest.mark.filterwarnings("error", "ignore::DeprecationWarning", "ignore:.*edge of the grid")


@pytest.fixture
def ax():
    figure = Figure((5, 4), dpi=40)
    yield figure.subplots()
    figure.draw_without_rendering()


def labelled(ax, label):
    (artist,) = [artist for artist in [*ax.lines, *ax.collections] if artist.get_label() == label]
    return artist


def contours(ax):
    """The points of each contour line, by its level."""
    sets = [artist for artist in ax.collections if isinstance(artist, ContourSet)]
    return {level: path.vertices for s in sets for level, path in zip(s.levels, s.get_paths(), strict=True)}


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_the_boundary_margins_and_support_vectors_are_where_the_model_says(ax, form):
    X, y = table(80, 2, seed=1)
    X = X * [1, 500] + [0, 2000]
    model = fc.LinearSVM().fit(form(X), y)
    assert fc.plot.decision_boundary(model, form(X), y, ax=ax) is ax
    assert set(contours(ax)) == {-1, 0, 1}
    for level, points in contours(ax).items():
        assert_allclose(model.decision_function(points), level, atol=1e-9)
    assert_array_equal(labelled(ax, "support vector").get_offsets(), X[model.support_])
    assert sorted(labelled(ax, "1").get_offsets().tolist()) == sorted(X[y == 1].tolist())


@pytest.mark.parametrize("columns", [2, 5])
@pytest.mark.parametrize("kind", [fc.LinearSVM, RidgeClassifier, None])
def test_each_slack_runs_square_to_its_edge_of_the_margin(ax, kind, columns):
    X, y = table(60, columns)
    w = np.arange(1.0, columns + 1)
    model = kind().fit(X, y) if kind else (w, 0.5)
    fc.plot.decision_boundary(model, X, y, slacks=True, ax=ax)
    rows, feet, _ = labelled(ax, "slack").get_xydata().reshape(-1, 3, 2).transpose(1, 0, 2)
    drawn = np.sort(np.linalg.norm(feet - rows, axis=1))
    lengths = np.sort(fc.margins(model, X, y).slack) / np.linalg.norm(model.coef_ if kind else w)
    assert_allclose(drawn[drawn > 1e-6], lengths[lengths > 1e-6])
    assert set(contours(ax)) == {-1, 0, 1}
    if columns == 2:
        assert_allclose(np.abs(fc.margins(model, feet, np.ones(len(feet), int)).functional), 1)


@pytest.mark.parametrize(("margins", "levels"), [(None, {0}), (True, {-1, 0, 1})])
def test_any_model_has_margins_on_request(ax, margins, levels):
    X, y = table(60, 2)
    fc.plot.decision_boundary(fc.LogisticRegression().fit(X, y), X, y, margins=margins, ax=ax)
    assert set(contours(ax)) == levels


@pytest.mark.parametrize("columns", [2, 3])
def test_a_model_with_an_offset_is_drawn_with_one_warning(ax, columns):
    X, y = table(60, columns)
    model = fc.LogisticRegression().fit(X, y, offset=X[:, 0] ** 2)
    with pytest.warns(UserWarning, match="drawn at an offset of zero") as caught:
        fc.plot.decision_boundary(model, X, y, ax=ax)
    assert len(caught) == 1


def test_a_line_of_ones_own_is_drawn_among_named_columns(ax):
    X, y = table(60, 2)
    fc.plot.decision_boundary(([1, -2], 0.5), pd.DataFrame(X, columns=["a", "b"]), y, ax=ax)
    assert ax.get_xlabel() == "a"
    for level, points in contours(ax).items():
        assert_allclose(points @ [1, -2] + 0.5, level, atol=1e-9)


def test_many_columns_are_seen_edge_on(ax):
    X, y = table(100, 7)
    model = fc.LinearSVM().fit(X, y)
    fc.plot.decision_boundary(model, X, y, ax=ax)
    distances = model.geometric_margin(X, y)[y == 1]
    assert_allclose(np.sort(labelled(ax, "1").get_offsets()[:, 0]), np.sort(distances))
    assert_allclose(contours(ax)[1][:, 0], model.margin_)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_regions_have_their_classes_colours_and_names_stay_text(ax, frame):
    X, y = table(90, 2, 3, noise=0)
    named, labels = frame({r"$\oops$": X[:, 0], "b": X[:, 1]}), np.array(["_a", "$^$", "c"])[y]
    model = make_pipeline(StandardScaler(), fc.OneVsOneClassifier(fc.LinearSVM(1e3))).fit(named, labels)
    fc.plot.decision_boundary(model, named, labels, ax=ax)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["boundary", r"\$^\$", " _a", "c"]
    assert ax.get_ylabel() == "b"
    (left, right, bottom, top), tints = ax.images[0].get_extent(), ax.images[0].get_array()
    across, up = ((X[y == 2].mean(axis=0) - [left, bottom]) / [right - left, top - bottom] * 400).astype(int)
    assert_allclose(tints[up, across, :3], labelled(ax, "c").get_facecolor()[0, :3])


def test_convergence_is_measured_from_the_best_proved_bound(ax):
    X, y = table()
    exact, rough = (fc.LogisticRegression(tol=tol).fit(X, y) for tol in (1e-12, 0.1))
    descent = fc.minimize(fc.Objective(X, y), method="gd")
    assert fc.plot.convergence({"exact": exact, "rough": rough, "gd": descent}, ax=ax) is ax
    for name, history in ("rough", rough.history_), ("gd", descent.history):
        expected = np.array([record.objective for record in history]) / exact.objective_ - 1
        assert_allclose(labelled(ax, name).get_ydata(), expected, atol=1e-11)
    assert labelled(ax, "gd").get_xdata()[0] == 0
    assert labelled(ax, "rough").get_xdata()[0] == 1


def test_runs_on_different_objectives_keep_their_own_bounds(ax):
    models = [fc.LinearSVC(C=C, tol=0.01).fit(*table()) for C in (1, 10)]
    fc.plot.convergence(models, x="seconds", ax=ax)
    assert_allclose([line.get_ydata()[-1] for line in ax.lines], [model.gap_ for model in models], atol=1e-14)
    assert ax.lines[1].get_xdata()[-1] == models[1].history_[-1].seconds


def test_sgd_on_another_objective_is_pointed_out(ax):
    X, y = table(100, 3)
    exact, epochs = fc.LinearSVM().fit(X, y), {"max_iter": 3, "tol": None, "random_state": 0}
    for batch_size in 1, 32, None:
        sgd = fc.SGDClassifier(alpha=1 / 100, batch_size=batch_size, **epochs).fit(X, y)
        fc.plot.convergence([sgd, exact], ax=ax)
    for other in {"alpha": 1e-4}, {"alpha": 1 / 100, "loss": "squared_hinge"}:
        with pytest.warns(UserWarning, match="different objective"):
            fc.plot.convergence([fc.SGDClassifier(**other, **epochs).fit(X, y), exact], ax=ax)


def test_without_a_bound_the_floor_is_the_lowest_value(ax):
    run = fc.minimize(lambda x: x * x - 5, 1.0, method="gd", learning_rate=0.25)
    assert_allclose(fc.plot.convergence(run, ax=ax).lines[0].get_ydata()[:3], [1, 1 / 4, 1 / 16], atol=1e-9)


def test_paths_lie_over_the_functions_contours(ax):
    def bowl(x):
        return x[0] ** 2 + 4 * (x[1] - 1) ** 2

    run = fc.minimize(bowl, [2.0, 2.0], method="gd", learning_rate=0.1, keep_iterates=True)
    assert fc.plot.trajectories(bowl, {"gd": run}, ax=ax) is ax
    assert_allclose(labelled(ax, "gd").get_xydata()[:3], [[2, 2], [1.6, 1.2], [1.28, 1.04]], atol=1e-7)
    assert len(contours(ax)) > 10
    for level, points in contours(ax).items():
        assert_allclose(bowl(points.T), level, atol=0.01)


def test_a_formulas_contours_stay_in_its_domain(ax):
    formula, variables = "(z - 1)**2 + a*log(a)", {"a": fc.Variable(low=0)}
    run = fc.minimize(formula, {"a": 3, "z": 0}, variables=variables, keep_iterates=True)
    fc.plot.trajectories(formula, run, variables=variables, ax=ax)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("a", "z")
    for level, (a, z) in ((level, points.T) for level, points in contours(ax).items()):
        assert_allclose((z - 1) ** 2 + a * np.log(a), level, atol=0.02)


def test_every_start_is_drawn_on_a_curve_of_one_variable(ax):
    run = fc.minimize(np.cos, starts=[1.0, 8.0], keep_iterates=True)
    fc.plot.trajectories(np.cos, run, ax=ax)
    ends = sorted(line.get_xydata()[0].tolist() for line in ax.lines if line.get_marker() == "*")
    assert_allclose(ends, [[np.pi, -1], [3 * np.pi, -1]], atol=1e-3)


def test_a_path_in_a_plane_keeps_its_lengths_among_many_variables(ax):
    def bowl(x):
        return x @ ([1, 1, 3, 3, 3] * x)

    run = fc.minimize(bowl, np.arange(1.0, 6), method="gd", learning_rate=0.1, keep_iterates=True)
    drawn = labelled(fc.plot.trajectories(bowl, {"gd": run}, ax=ax), "gd").get_xydata()
    assert_allclose(np.hypot(*drawn.T), [np.linalg.norm(r.x - run.x) for r in run.history], atol=1e-6)


@pytest.mark.parametrize("legacy", [False, True])
def test_the_cross_validation_curve_and_the_coefficient_path(ax, legacy):
    X, y = table(90, 3, 3)
    options = {"Cs": [1, 0.01, 10, 0.1], "l1_ratios": [0, 1], "cv": 3}
    model = fc.LogisticRegressionCV(**options).fit(X, y)
    drawn = fc.LogisticRegressionCV(**options, use_legacy_attributes=legacy).fit(X, y)
    assert fc.plot.cv_curve(drawn, ax=ax) is ax
    curve, rising = labelled(ax, "l1_ratio=1"), [1, 3, 0, 2]
    assert_allclose(curve.get_xydata().T, [[0.01, 0.1, 1, 10], model.scores_[:, 1, rising].mean(axis=0)])
    assert labelled(ax, f"chosen C={model.C_:.3g}").get_xdata()[0] == model.C_
    fc.plot.coefficient_path(drawn, label=2, ax=ax)
    by_fold = model.coefs_paths_[:, int(model.l1_ratio_), rising, 2, 1]
    assert_allclose(labelled(ax, "x1").get_ydata(), np.median(by_fold, axis=0))


def test_an_svms_search_is_drawn_too(ax):
    model = fc.LinearSVMCV(Cs=4).fit(*table(60, 14))
    assert_allclose(fc.plot.cv_curve(model, ax=ax).lines[0].get_ydata(), model.scores_.mean(axis=0))
    ax.clear()
    fc.plot.coefficient_path(model, ax=ax)
    assert len(ax.lines) == 14 + 1
    assert len(ax.get_legend().get_texts()) == 10 + 1


def test_a_regressors_search_is_drawn_against_alpha(ax):
    X = table(60, 4)[0]
    model = fc.ElasticNetCV(l1_ratio=[0.1, 1], alphas=6, cv=3).fit(X, X[:, 1] + X[:, 0] ** 2)
    curve = fc.plot.cv_curve(model, ax=ax).lines[1].get_data()
    assert_allclose(curve, [model.alphas_[1, ::-1], model.mse_path_[1, ::-1].mean(axis=1)])
    assert ax.xaxis_inverted()
    ax.clear()
    line = fc.plot.coefficient_path(model, ax=ax).lines[0]
    assert line.get_label() == "x1"
    assert line.get_ydata()[0] == pytest.approx(1, abs=0.3)


def test_a_path_on_all_the_rows_is_drawn(ax):
    X, y = table(60, 4, 3)
    path = fc.path(fc.LogisticRegression(l1_ratio=1), pd.DataFrame(X, columns=list("abcd")), y, [1, 0.1, 3])
    line = next(
        each for each in fc.plot.coefficient_path(path, label=2, ax=ax).lines if each.get_label() == "b"
    )
    assert_allclose(line.get_data(), [[0.1, 1, 3], path.coefs[[1, 0, 2], 2, 1]])
    ax.clear()
    fc.plot.coefficient_path(fc.path(fc.Lasso(), X, X[:, 1:3], alphas=[0, 0.1, 2]), label=1, ax=ax)
    assert (ax.lines[0].get_label(), list(ax.lines[0].get_xdata())) == ("x2", [0.1, 2])


def test_losses_stand_beside_the_zero_one_loss(ax):
    assert fc.plot.losses("hinge", np.exp, ax=ax) is ax
    assert [line.get_label() for line in ax.lines] == ["zero-one", "hinge", "exp"]
    margins = ax.lines[0].get_xdata()
    assert_allclose([line.get_ydata() for line in ax.lines[:2]], [margins <= 0, np.maximum(1 - margins, 0)])


def test_without_axes_there_is_a_new_figure():
    pyplot.switch_backend("agg")
    ax = fc.plot.losses()
    assert len(ax.lines) == 5
    assert ax.figure is pyplot.gcf()
    pyplot.close(ax.figure)


def test_without_matplotlib_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match="pip install matplotlib"):
        fc.plot.losses()


def test_faults_are_named(ax):
    X, y = table(classes=3)
    model, run = fc.LinearSVM().fit(X, y), fc.minimize(np.cos, 1.0)
    for error, cause, draw, *arguments in [
        (ValueError, "fit this one on two columns", fc.plot.decision_boundary, model, X, y),
        (ValueError, "fitted on 5", fc.plot.decision_boundary, model, X[:, :2], y),
        (ValueError, "y contains 3", fc.plot.decision_boundary, model, X, y + 1),
        (NotFittedError, "not fitted", fc.plot.decision_boundary, fc.LinearSVM(), X, y),
        (ValueError, "no history", fc.plot.convergence, fc.LinearSVM()),
        (ValueError, "no runs", fc.plot.convergence, []),
        (ValueError, "keep_iterates", fc.plot.trajectories, np.cos, run),
        (ValueError, "keep_iterates", fc.plot.trajectories, np.cos, model),
        (TypeError, "LinearSVMCV", fc.plot.cv_curve, model),
        (ValueError, "label must name", fc.plot.coefficient_path, fc.LinearSVMCV(Cs=1).fit(X, y)),
        (ValueError, "loss must be", fc.plot.losses, "hing"),
    ]:
        with pytest.raises(error, match=cause):
            draw(*arguments, ax=ax)
