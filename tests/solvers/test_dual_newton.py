"""Wide data with an L2 penalty, solved by its duals."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from random_models import random_case
from samples import text
from scipy.optimize import nnls

import fastconvex as fc
from fastconvex.solvers.dual import newton

RANDOM = np.random.default_rng(0)
X, y = RANDOM.normal(size=(30, 600)) + RANDOM.normal(size=(30, 1)), RANDOM.normal(size=30)


@pytest.mark.parametrize("units", [1, 1e2, 1e4])
def test_a_positive_ridge_that_fits_every_row(units):
    model = fc.Ridge(positive=True, fit_intercept=False, max_iter=5).fit(units * X, y)
    best = nnls(np.vstack([units * X, np.eye(600)]), np.append(y, np.zeros(600)), maxiter=10_000)[0]
    assert model.solvers_ == ("dual Newton",)
    assert_allclose(units * model.coef_, units * best, atol=1e-6)


def test_it_takes_over_where_proximal_newton_is_slow_on_sparse_data(monkeypatch):
    monkeypatch.setattr(newton, "SETTINGS", newton.SETTINGS._replace(proximal_steps=1))
    rows = 100 * X * (X > 0.5)
    model = fc.Ridge(positive=True, fit_intercept=False, max_iter=5).fit(sp.csr_array(rows), y + 2)
    best = nnls(np.vstack([rows, np.eye(600)]), np.append(y + 2, np.zeros(600)), maxiter=10_000)[0]
    assert model.solvers_ == ("proximal Newton", "dual Newton")
    assert_allclose(100 * model.coef_, 100 * best, atol=1e-6)


def test_free_columns_are_projected_out():
    model = fc.Ridge(penalty_factor={0: 0, 1: 0}, max_iter=5).fit(1e3 * X, y)
    rest = np.linalg.svd(np.column_stack([X[:, :2], np.ones(30)]))[0][:, 3:].T
    rows = rest @ X[:, 2:] * 1e3
    assert model.solvers_ == ("dual Newton",)
    assert_allclose(model.coef_[2:], rows.T @ np.linalg.solve(rows @ rows.T + np.eye(27), rest @ y))


@pytest.mark.parametrize("loss", ["logistic", "squared_hinge", "squared_error", "poisson"])
def test_random_problems_are_proved(loss):
    extras = [["bounds", "factors"], ["free", "offset"]]
    cases = (random_case(seed, loss, extras[seed % 2], rows=25, columns=400) for seed in range(40))
    cases = [case for case in cases if not case.l1_ratio and getattr(case.model, "C", 0) < np.inf]
    cases = [case for case in cases if getattr(case.model, "alpha", None) != 0][:4]
    assert "dual Newton" in {name for case in cases for name in case.fit().solvers_}
    for case in cases:
        case.check()


@pytest.mark.parametrize("options", [{}, {"fit_intercept": False}, {"penalty_factor": {0: 0, 1: 5}}], ids=str)
def test_a_ridge_on_raw_counts_of_words(options):
    random, n_rows = np.random.default_rng(1), 2100
    counts = sp.csr_array(sp.diags(random.integers(1, 30, n_rows) * 1.0) @ text(n_rows, 4000)[0])
    target, weights = random.normal(size=n_rows), random.uniform(0.5, 2, n_rows)
    model = fc.Ridge(**options).fit(counts, target, weights)
    assert model.solvers_ == ("dual conjugate gradients",) and model.converged_
    factors = np.append([0, 5] if "penalty_factor" in options else [1, 1], np.ones(3998))
    objective = weights @ (target - model.predict(counts)) ** 2 + factors @ model.coef_**2
    assert model.objective_ == pytest.approx(objective)
