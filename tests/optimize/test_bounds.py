"""`bounds`, against SciPy and CVXPY."""

import math

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import table
from scipy import optimize
from sklearn.exceptions import ConvergenceWarning

import fastconvex as fc

each_method = pytest.mark.parametrize("method", ["auto", "newton", "lbfgs", "gd", "nesterov", "adam"])
LOW, HIGH = np.array([0, -np.inf, 0.3, 2, -1, -5]), np.array([np.inf, -0.5, 0.3, 2 + 1e-9, 0.1, 5])


@each_method
@pytest.mark.parametrize("has_gradient", [False, True])
def test_least_squares_is_never_called_outside_its_bounds(method, has_gradient):
    random = np.random.default_rng(1)
    A, b = random.normal(size=(20, 6)), 3 * random.normal(size=20)

    def residuals(x):
        assert ((x >= LOW) & (x <= HIGH)).all()
        return A @ x - b

    found = fc.minimize(
        lambda x: (residuals(x) ** 2).sum() / 2,
        np.zeros(6),
        gradient=(lambda x: residuals(x) @ A) if has_gradient else None,
        bounds=(LOW, HIGH),
        method=method,
        starts=2,
        random_state=0,
    )
    best = optimize.lsq_linear(A, b, (LOW, HIGH + 1e-14), method="bvls")
    assert all(run.converged for run in found.runs)
    assert "edge of its bounds" in found.reason
    assert_allclose(found.x, best.x, atol=1e-3)
    assert_array_equal(found.x[best.active_mask < 0][:1], LOW[best.active_mask < 0][:1])


@each_method
@pytest.mark.parametrize(
    ("function", "x0", "bounds", "least"),
    [
        (optimize.rosen, [-1.2, 1], [(None, 0.5), (None, None)], 0.25),
        (lambda t: t * math.log(t), 1, (0, None), -1 / math.e),  # no value on the bound
        (lambda t: math.sqrt(t) + t + 1, 1, (0, None), 1),  # no slope on the bound
        (lambda t: 1e9 * t - math.log(t), 1, (0, 1), 1 + math.log(1e9)),
        (lambda t: 2 - t * t, 0, (0, 1), 1),  # it starts on a maximum
        (lambda v: 3 - v[0] * v[1], [0, 0], (0, 1), 2),
        (lambda v: v.sum(), [[0, 0], [0, 0]], (-2, 1), -8),
        (lambda t: 1 - 1e-12 * t, 0, (0, 1e15), -999),
        (lambda t: t, 7, (2, 2), 2),
    ],
)
def test_known_minima(function, x0, bounds, least, method):
    found = fc.minimize(function, x0, bounds=bounds, method=method)
    assert found.converged
    assert found.value == pytest.approx(least, rel=1e-4)


@pytest.mark.parametrize(
    ("bounds", "best"),
    [
        ((-1, 2), [-1, 2]),
        ((None, 2), [-9, 2]),
        (([0, 1], [2, 3]), [0, 3]),
        ((np.array([0, 1]), 3), [0, 3]),
        ([(0, 1), (2, 3)], [0, 3]),
        ([(1, 2), (None, 4)], [1, 4]),
        (((0, None), (0, None)), [0, 9]),
        (((0, 0), (1, 2)), [0, 2]),
        (np.array([[0, 1], [0, 2]]), [0, 2]),
        (optimize.Bounds([0, 1], [2, 3]), [0, 3]),
        (optimize.Bounds(-1, 2), [-1, 2]),
    ],
    ids=str,
)
def test_each_way_to_write_bounds(bounds, best):
    assert_allclose(
        fc.minimize(lambda x: ((x - [-9, 9]) ** 2).sum(), [0, 0], bounds=bounds).x, best, atol=1e-5
    )


@pytest.mark.parametrize("form", [list, tuple, np.array])
def test_a_pair_to_each_of_three_unknowns(form):
    assert_array_equal(fc.minimize(np.sum, np.zeros(3), bounds=form([(1, 2), (3, 4), (-5, 6)])).x, [1, 3, -5])


@each_method
@pytest.mark.parametrize("bounds", [{"x": (None, 0.25), "v": ([2, 0], 3)}, ({"v": [2, 0]}, {"x": 0.25})])
def test_a_formulas_bounds_go_by_name(bounds, method):
    variables = {"x": fc.Variable(low=0), "v": fc.Variable(2)}
    found = fc.minimize("x*log(x) + sum((v - 1)**2)", variables=variables, bounds=bounds, method=method)
    assert found.is_global
    assert_allclose([found.x["x"], *found.x["v"]], [0.25, 2, 1], atol=1e-2)


@each_method
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_an_objective_within_bounds(method, l1_ratio):
    X, y = table(150, 5)
    low, high = np.array([0.2, 0, 0, -0.1, -1, -np.inf]), np.array([0.3, 0.4, np.inf, -0.05, 0, np.inf])
    theta = cp.Variable(6, bounds=[low, high])
    losses = cp.logistic(cp.multiply(1 - 2 * y, X @ theta[:5] + theta[5]))
    penalty = cp.norm1(theta[:5]) if l1_ratio else cp.sum_squares(theta[:5]) / 2
    least = cp.Problem(cp.Minimize(cp.sum(losses) + penalty)).solve(solver="CLARABEL")
    found = fc.minimize(fc.Objective(X, y, l1_ratio=l1_ratio), bounds=(low, high), method=method)
    assert found.is_global
    assert found.gap == math.inf
    assert found.value == pytest.approx(least, rel=1e-4)
    assert ((low <= found.x) & (found.x <= high)).all()


def test_bounds_that_hold_the_optimum_keep_the_proof():
    assert fc.minimize(fc.Objective(*table()), bounds=(-50, 50)).gap <= 1e-4


def test_a_wrong_gradient_is_named_on_a_bound():
    with pytest.warns(ConvergenceWarning, match="gradient disagrees"):
        fc.minimize(lambda x: ((x - 0.5) ** 2).sum(), np.zeros(9), gradient=lambda x: 0.5 - x, bounds=(0, 1))


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (np.sum, {"bounds": (1, 0)}, "no value for unknown 0"),
        (np.sum, {"bounds": (0, [1, np.nan])}, "no value for unknown 1"),
        (np.sum, {"bounds": (np.inf, None)}, "no value"),
        (np.sum, {"bounds": ([0, 0, 0], 1)}, r"shape \(2,\)"),
        (np.sum, {"bounds": 3}, "low, high"),
        (np.sum, {"bounds": ("a", "b")}, "low, high"),
        (np.sum, {"bounds": {"x": (0, 1)}}, "low, high"),
        (np.sum, {"bounds": ((0, 1), (2, 3))}, "two ways"),
        ("s + t", {"x0": None, "bounds": {"u": (0, 1)}}, "names 'u'"),
        ("s + t", {"x0": None, "bounds": [(0, 1), (2, 3)]}, "a dict"),
        ("t", {"x0": None, "bounds": (-2, -1), "variables": {"t": fc.Variable(low=0)}}, "no point"),
        (fc.Objective([[0], [1]], [0, 1]), {"bounds": (0, 1), "method": "sgd"}, "method='adam'"),
    ],
)
def test_bad_bounds_are_named(function, options, message):
    with pytest.raises(ValueError, match=message):
        fc.minimize(function, **{"x0": [0, 0]} | options)


@pytest.mark.parametrize("size", [3, 12])
@pytest.mark.parametrize("weight", [3, 100, 1e4, 1e6])
def test_a_corner_where_each_axis_rises_and_the_diagonal_falls_is_left(size, weight):
    gains = np.random.default_rng(size).random(size)
    found = fc.minimize(
        lambda x: 2 * size + weight * abs(np.diff(x)).sum() - gains @ x, np.zeros(size), bounds=(0, 1)
    )
    assert found.value == pytest.approx(2 * size - gains.sum(), rel=1e-3)


@pytest.mark.parametrize(("low", "width"), [(1e9, 1), (0, 2**-20)])
def test_a_valley_between_close_bounds_is_not_stepped_over(low, width):
    found = fc.minimize(lambda x: 1 + ((x - low) / width - 0.5) ** 2, low, bounds=(low, low + width))
    assert found.value == pytest.approx(1, rel=1e-4)


@pytest.mark.parametrize(
    ("formula", "bounds", "least", "is_global"),
    [
        ("x - log(x)", (2, 5), 2 - math.log(2), True),
        ("x*log(x)", (0, None), -1 / math.e, True),
        ("x**3 - 3*x", (0, 5), -2, True),
        ("x**3 - 3*x", (-5, 5), -2, False),
        ("where(x > 0, (x - 1)**2, -1)", (0, 5), 0, False),
    ],
)
def test_a_formula_is_judged_within_its_bounds(formula, bounds, least, is_global):
    found = fc.minimize(formula, {"x": 0.9}, bounds=bounds)
    assert (found.converged, found.is_global) == (True, is_global)
    assert found.value == pytest.approx(least, abs=1e-4)
