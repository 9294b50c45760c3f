"""Piecewise-linear losses: the pinball, and the hinge with offsets, free columns or bounds."""

import numpy as np
import pytest
import scipy.sparse as sp
from in_blocks import as_dask, as_stream
from random_models import EXTRAS, random_case
from samples import text
from sklearn import linear_model
from sklearn.base import clone
from sklearn.metrics import mean_pinball_loss

import fastconvex as fc
from fastconvex.solvers import table as solver_table
from fastconvex.solvers.out_of_core import working_set
from fastconvex.solvers.piecewise import column_generation, equations


def table(rows, columns, seed=0):
    random = np.random.default_rng(seed)
    Z = random.normal(size=(rows, columns))
    y = Z[:, :3].sum(axis=1) + random.standard_t(3, rows)
    return Z * 10 ** random.uniform(-1, 2, columns) + 5, y


def dummies(rows):
    """Two full sets, each with rare categories, and a y of few values."""
    random = np.random.default_rng(0)
    codes = random.choice(10, (rows, 2), p=np.arange(1, 11) ** 3 / 3025)
    X = np.eye(10)[codes].reshape(rows, 20)
    return sp.csr_array(X), (X @ random.normal(size=20) + random.exponential(size=rows)).round()


def objective(model, X, y):
    loss = mean_pinball_loss(y, X @ model.coef_ + model.intercept_, alpha=model.quantile)
    return loss + model.alpha * np.abs(model.coef_).sum()


def assert_as_good(model, other, X, y):
    assert model.converged_
    assert model.objective_ == pytest.approx(objective(model, X, y), rel=1e-9)
    assert model.objective_ / (1 + model.gap_) <= objective(other, X, y) * (1 + 1e-10)


def simplex(model, X, y, weights=None):
    return linear_model.QuantileRegressor(quantile=model.quantile, alpha=model.alpha).fit(X, y, weights)


@pytest.fixture
def only(monkeypatch):
    def keep(*names):
        monkeypatch.setattr(solver_table, "SOLVERS", [s for s in solver_table.SOLVERS if s.name in names])

    return keep


@pytest.mark.parametrize("shape", [(201, 8), (41, 400)])
@pytest.mark.parametrize(("quantile", "alpha"), [(0.5, 0.05), (0.9, 0.01), (0.003, 0.002), (0.5, 1e3)])
def test_a_small_problem_ends_at_the_vertex_of_the_simplex_method(shape, quantile, alpha, watch):
    (X, y), weights = table(*shape), np.random.default_rng(0).uniform(0.5, 2, shape[0])
    by_rows = watch(equations.ByRows, "solve")
    model = fc.QuantileRegressor(quantile=quantile, alpha=alpha).fit(X, y, weights)
    theirs = simplex(model, X, y, weights)
    assert model.solvers_ == ("Frisch-Newton",)
    assert bool(by_rows) == (shape[1] > shape[0])
    np.testing.assert_allclose(model.coef_, theirs.coef_, atol=1e-7)
    np.testing.assert_array_equal(model.coef_ == 0, np.abs(theirs.coef_) < 1e-11)


def test_coefficients_are_exactly_on_their_bounds():
    X, y = table(300, 5)
    low, high = [-np.inf, -np.inf, 0.25, 0, -1e12], [0, 1e-3, 0.25, np.inf, 1e12]
    model = fc.QuantileRegressor(alpha=0, bounds=(low, high)).fit(X, y)
    assert model.converged_
    assert list(model.coef_[:3]) == [0, 1e-3, 0.25]


@pytest.mark.parametrize("alpha", [0, 1e-3])
@pytest.mark.parametrize("quantile", [0.5, 0.995])
def test_collinear_dummies_with_tied_targets(quantile, alpha):
    X, y = dummies(1500)
    model = fc.QuantileRegressor(quantile=quantile, alpha=alpha).fit(X, y)
    assert_as_good(model, simplex(model, X, y), X, y)
    assert np.abs(model.coef_).max() < 100


@pytest.mark.parametrize("seed", [12, 46])
def test_bounded_collinear_free_columns_do_not_drift_in_blocks(seed, small_sample):
    case = random_case(seed, "pinball", ["group", "bounds"], rows=400)
    model = case.fit(*as_dask(case.X, case.y))
    case.check()
    assert np.abs(model.coef_ * case.dense.std(axis=0)).max() < 50


def test_exact_fits():
    X = table(100, 4)[0]
    model = fc.QuantileRegressor(alpha=0, quantile=0.8).fit(X, X @ [1, -2, 0, 3] + 7)
    np.testing.assert_allclose(model.coef_, [1, -2, 0, 3], atol=1e-7)
    constant = fc.QuantileRegressor(alpha=0).fit(X, np.full(100, 0.1))
    assert (constant.intercept_, constant.gap_, constant.coef_.any()) == (0.1, 0, False)


@pytest.mark.parametrize("rows", [301, 45_001])
def test_the_size_of_an_outlier_changes_nothing(rows):
    X, y = table(rows, 4)
    near, far = (
        fc.QuantileRegressor(alpha=0).fit(X, np.append(y[:-1], outlier)).predict(X) for outlier in (1e2, 1e11)
    )
    np.testing.assert_allclose(far, near, atol=3e-3)


@pytest.mark.parametrize(("data", "quantile", "alpha"), [(0, 0.5, 0), (0, 0.99, 1e-3), (1, 0.9, 0)])
def test_tall_data_is_solved_on_a_working_set(data, quantile, alpha, only):
    X, y = dummies(45_000) if data else table(45_000, 6)
    model = fc.QuantileRegressor(quantile=quantile, alpha=alpha).fit(X, y)
    assert model.solvers_[0] == "row working set"
    assert data or len(model.solvers_) == 1
    only("Frisch-Newton")
    assert_as_good(model, clone(model).fit(X, y), X, y)


def test_a_stream_gives_the_optimum(tmp_path):
    X, y = table(12_000, 5)
    y = (20 * y).astype(int)
    model = fc.QuantileRegressor(quantile=0.2, alpha=1e-2).fit(as_stream(X, y, tmp_path / "rows.npz"))
    assert model.solvers_ == ("row working set",)
    assert_as_good(model, clone(model).fit(X, y), X, y)


def test_wide_text_ends_on_a_few_columns(watch):
    X, labels = text(3100, 4000)
    y, finishes = labels + np.random.default_rng(0).normal(size=3100), watch(column_generation, "solve")
    model = fc.QuantileRegressor(alpha=5e-4).fit(X, y)
    assert model.solvers_ == ("method of multipliers",)
    assert finishes
    assert model.converged_
    assert 0 < np.count_nonzero(model.coef_) < 500


@pytest.mark.parametrize(
    "solver", ["Frisch-Newton", "method of multipliers", "row working set", "block Newton"]
)
@pytest.mark.parametrize("loss", ["pinball", "hinge"])
@pytest.mark.parametrize("seed", [8, 10, 13, 14])
def test_each_solver_agrees_with_cvxpy(seed, loss, solver, only, small_sample):
    case = random_case(seed, loss, [extra for k, extra in enumerate(EXTRAS) if seed >> k & 1], rows=400)
    if solver in ("Frisch-Newton", "method of multipliers"):
        only(solver)
        assert case.fit().solvers_ == (solver,)
    else:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(working_set, "LEAST_ROWS_PER_COEFFICIENT", 1e9 if solver == "block Newton" else 1)
            assert case.fit(*as_dask(case.X, case.y)).solvers_[0] == solver
    case.check()


@pytest.mark.parametrize("rows", [200, 45_000])
def test_support_vectors_allow_for_offsets(rows):
    X, y = table(rows, 4)
    signs, offset = np.where(y > 0, 1, -1), np.random.default_rng(0).normal(size=rows)
    model = fc.LinearSVM(C=0.1, tol=1e-10, penalty_factor=[0, 1, 1, 1]).fit(X, signs, offset=offset)
    margins = signs * model.decision_function(X, offset=offset)
    assert set(np.flatnonzero(margins < 1 - 1e-4)) <= set(model.support_)
    assert margins[model.support_].max() < 1 + 1e-4
    np.testing.assert_allclose(model.dual_coef_ @ X[model.support_], model.coef_ * [0, 1, 1, 1], atol=1e-3)


def test_a_free_column_can_leave_the_hinge_no_loss():
    X = table(200, 3)[0]
    model = fc.LinearSVM(penalty_factor=[0, 1, 1]).fit(X, X[:, 0] > 5)
    assert model.converged_
    assert model.objective_ < 1e-8
    assert model.score(X, X[:, 0] > 5) == 1
