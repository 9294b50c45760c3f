"""Wide data with an L2 penalty, and bounds or free columns."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from random_models import random_case
from scipy.optimize import nnls

import fastconvex as fc

RANDOM = np.random.default_rng(0)
X, y = RANDOM.normal(size=(30, 600)) + RANDOM.normal(size=(30, 1)), RANDOM.normal(size=30)


@pytest.mark.parametrize("units", [1, 1e2, 1e4])
def test_a_positive_ridge_that_fits_every_row(units):
    model = fc.Ridge(positive=True, fit_intercept=False, max_iter=5).fit(units * X, y)
    best = nnls(np.vstack([units * X, np.eye(600)]), np.append(y, np.zeros(600)), maxiter=10_000)[0]
    assert model.solvers_ == ("dual Newton",)
    assert_allclose(units * model.coef_, units * best, atol=1e-6)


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
