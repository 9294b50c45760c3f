"""A function with kinks is minimised to `tol`, and the run then stops."""

import cvxpy as cp
import numpy as np
import pytest
from samples import table

import fastconvex as fc


def regression(rows, columns):
    random = np.random.default_rng(5)
    A = random.normal(size=(rows, columns)).round(3)
    return A, (A @ random.normal(size=columns) + random.laplace(size=rows)).round(3)


def least(value, columns, bounds=None):
    return cp.Problem(cp.Minimize(value(cp.Variable(columns, bounds=bounds)))).solve(solver="CLARABEL")


def test_a_large_l1_regression_stops_soon():
    A, b = regression(120, 40)
    best, calls = least(lambda x: cp.norm1(A @ x - b), 40), []
    found = fc.minimize(
        lambda x: np.abs(A @ x - b).sum(),
        np.zeros(40),
        gradient=lambda x: calls.append(x) or np.sign(A @ x - b) @ A,
    )
    assert found.converged
    assert found.value == pytest.approx(best, rel=1e-5)
    assert "bundle method took over" in found.reason
    assert found.n_iter < 300
    assert len(calls) < 4000


def test_a_formula_with_kinks_has_a_global_minimum():
    A, b = regression(30, 10)
    found = fc.minimize(f"sum(abs({A.tolist()} @ x - {b.tolist()}))", variables={"x": fc.Variable(10)})
    assert found.is_global
    assert found.value == pytest.approx(least(lambda x: cp.norm1(A @ x - b), 10), rel=1e-5)
    assert found.n_iter < 150


@pytest.mark.parametrize("method", ["auto", "newton", "lbfgs", "gd", "nesterov", "adam"])
@pytest.mark.parametrize(("order", "bounds"), [(1, [-0.5, 1]), (np.inf, None)])
def test_each_method_reaches_the_least_residual_without_a_gradient(method, order, bounds):
    A, b = regression(30, 8)
    found = fc.minimize(lambda x: np.linalg.norm(A @ x - b, order), np.zeros(8), bounds=bounds, method=method)
    assert found.converged
    assert found.value == pytest.approx(least(lambda x: cp.norm(A @ x - b, order), 8, bounds), rel=1e-4)
    assert found.n_iter < 500


def test_a_falling_rate_keeps_its_own_steps_and_stops_within_tol():
    A, b = regression(30, 3)
    found = fc.minimize(
        lambda x: np.abs(A @ x - b).sum(),
        np.zeros(3),
        gradient=lambda x: np.sign(A @ x - b) @ A,
        learning_rate=lambda step: 0.1 / step,
    )
    assert found.converged
    assert found.value == pytest.approx(least(lambda x: cp.norm1(A @ x - b), 3), rel=1e-4)
    assert "took over" not in found.reason
    assert found.n_iter < 5000


def test_the_subgradient_method_stops_at_the_proved_gap():
    objective = fc.Objective(*table(100, 3), "hinge")
    found = fc.minimize(objective, learning_rate=lambda step: 0.2 / step, tol=1e-3)
    assert "proved gap" in found.reason
    assert found.n_iter < 2 * next(record.iteration for record in found.history if record.gap <= 1e-3) + 20


@pytest.mark.parametrize("method", ["auto", "lbfgs", "nesterov"])
def test_a_slow_smooth_run_is_not_taken_for_a_kinked_one(method):
    bends = np.geomspace(1, 1e4, 30)
    options = {"gradient": lambda x: 2 * bends * (x - 1), "method": method}
    found = fc.minimize(lambda x: bends @ (x - 1) ** 2 + 1, np.zeros(30), **options)
    assert found.converged
    assert "kinks" not in found.reason
