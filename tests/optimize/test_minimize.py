"""`minimize` on functions and formulas whose minima are known."""

import math

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import rosen, rosen_der, rosen_hess
from sklearn.exceptions import ConvergenceWarning

import fastconvex as fc

VALLEY_START = [-1.2, 1.0]


def bowl(x):
    return (x - 3) ** 2


def ripples(x):
    return x**2 / 10 + 3 * np.sin(2 * x)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"gradient": rosen_der},
        {"method": "newton"},
        {"gradient": rosen_der, "hessian": rosen_hess},
        {"gradient": rosen_der, "method": "gd", "momentum": 0.9},
    ],
    ids="-".join,
)
def test_rosenbrocks_valley_is_followed_down(options):
    found = fc.minimize(rosen, VALLEY_START, **options)
    assert found.converged
    assert not found.is_global
    assert_allclose(found.x, [1, 1], atol=1e-4)
    assert (np.diff([record.objective for record in found.history]) <= 0).all()


def test_many_unknowns():
    bends = np.linspace(1, 100, 500)
    found = fc.minimize(lambda x: bends @ (x - 1) ** 2, np.zeros(500), gradient=lambda x: 2 * bends * (x - 1))
    assert_allclose(found.x, 1, atol=1e-6)


def test_one_newton_step_solves_a_quadratic():
    A, b = np.array([[3.0, 1], [1, 2]]), np.array([1.0, -4])
    found = fc.minimize(lambda x: x @ A @ x / 2 - b @ x, [5, 5], hessian=lambda x: A, keep_iterates=True)
    assert_allclose(found.history[1].x, np.linalg.solve(A, b), rtol=1e-8)


@pytest.mark.parametrize("method", ["auto", "newton", "gd"])
@pytest.mark.parametrize(
    ("function", "x0", "best"),
    [
        (lambda x: x * math.log(x), 3.0, 1 / math.e),
        (numba.njit(bowl), 0, 3),
        (lambda x: np.abs(x - [1, 2, 3]).sum(), np.zeros(3), [1, 2, 3]),
        (lambda x: max(x[0] + x[1], 1 - 2 * x[0], 2 - 3 * x[1]), [4, 4], np.array([2, 5]) / 11),
        (lambda x: ((x - np.eye(2)) ** 2).sum(), np.zeros((2, 2)), np.eye(2)),
    ],
    ids=["domain", "numba", "kinks", "maximum", "matrix"],
)
def test_known_minima_come_back_in_the_shape_of_x0(function, x0, best, method):
    found = fc.minimize(function, x0, method=method)
    assert found.converged
    assert np.shape(found.x) == np.shape(x0)
    assert_allclose(found.x, best, atol=1e-4)


@pytest.mark.parametrize(("scale", "best"), [(1e-9, 5.0), (1e-18, 1e9), (1e12, -2.0)])
def test_the_scale_of_the_function_does_not_matter(scale, best):
    assert fc.minimize(lambda x: scale * (x - best) ** 2, 0.0).x == pytest.approx(best, rel=1e-5)


@pytest.mark.parametrize(("rate", "rule"), [(0.9, "gradient_tol"), (0.1, "step_tol")])
def test_the_reason_names_the_rule_that_stopped_it(rate, rule):
    found = fc.minimize(bowl, 0.0, method="gd", learning_rate=rate, keep_iterates=True)
    assert found.converged
    assert rule in found.reason
    steps = np.arange(found.n_iter + 1)
    assert_allclose([record.x for record in found.history], 3 - 3 * (1 - 2 * rate) ** steps, atol=1e-8)


@pytest.mark.parametrize(
    ("rate", "complaint"),
    [(1e-9, "small"), (1e-4, "small"), (lambda step: 0.1 / step**2, "small"), (1, "large"), (1e200, "large")],
)
def test_a_bad_rate_is_named_and_the_suggestion_works(rate, complaint):
    with pytest.warns(ConvergenceWarning, match=f"too {complaint}: try"):
        found = fc.minimize(bowl, 0.0, learning_rate=rate, max_iter=1000)
    assert not found.converged
    assert np.isfinite([found.x, found.value]).all()
    suggested = float(found.reason.split("try ")[1].split(",")[0])
    assert fc.minimize(bowl, 0.0, learning_rate=suggested, max_iter=50).converged


@pytest.mark.parametrize("options", [{}, {"method": "gd"}, {"learning_rate": 0.1}], ids=str)
def test_a_wrong_gradient_is_named(options):
    with pytest.warns(ConvergenceWarning, match="gradient disagrees"):
        fc.minimize(bowl, 0.0, gradient=lambda x: 3 - x, **options)


@pytest.mark.parametrize("function", [lambda x: 2 * x, lambda x: -math.log(x), "-x**2"])
def test_a_function_without_a_minimum_is_named(function):
    with pytest.warns(ConvergenceWarning, match="no minimum"):
        assert not fc.minimize(function, 1.0).is_global


@pytest.mark.parametrize("options", [{}, {"learning_rate": 0.05}], ids=str)
def test_several_starts_find_the_lowest_of_several_minima(options):
    grid = np.linspace(-10, 10, 200_001)
    lowest = grid[ripples(grid).argmin()]
    found = fc.minimize(ripples, 6.0, starts=20, random_state=0, **options)
    assert abs(fc.minimize(ripples, 6.0, **options).x - lowest) > 1
    assert found.x == pytest.approx(lowest, abs=1e-3)
    assert len(found.runs) == 20
    assert found.value == found.runs[0].value < found.runs[-1].value


def test_starts_may_be_listed():
    found = fc.minimize(lambda x: (x * x - 1) ** 2 + x / 4, starts=[2.0, -2.0])
    assert [round(run.x) for run in found.runs] == [-1, 1]


def test_the_callback_sees_each_iterate_and_may_stop():
    seen = []
    found = fc.minimize(rosen, VALLEY_START, callback=lambda record: seen.append(record) or len(seen) == 3)
    assert [record.iteration for record in seen] == [1, 2, 3]
    assert (found.value, found.converged) == (rosen(seen[-1].x), False)
    assert found.history[-1].x is None


def test_a_function_that_changes_its_argument_harms_nothing():
    def careless(x):
        x -= 1
        return x @ x

    x0 = np.zeros(2)
    assert_allclose(fc.minimize(careless, x0).x, 1, atol=1e-6)
    assert not x0.any()


@pytest.mark.parametrize("method", ["auto", "newton", "gd"])
@pytest.mark.parametrize(
    ("formula", "variables", "best"),
    [
        ("x*log(x) + (y - 1)**2", {"x": fc.Variable(low=0)}, {"x": 1 / math.e, "y": 1}),
        ("(x - 5)**2 + (x - y)**2", {"x": fc.Variable(low=0, high=2)}, {"x": 2, "y": 2}),
        ("10*x - sqrt(x)", {"x": fc.Variable(low=0)}, {"x": 1 / 400}),
        ("abs(x - y) + (x + y - 2)**2 + abs(x - 1)/10", None, {"x": 1, "y": 1}),
        ("sum(exp(v)) - 2*sum(v)", {"v": fc.Variable(shape=(3,))}, {"v": np.full(3, math.log(2))}),
    ],
)
def test_a_convex_formula_has_a_global_minimum(formula, variables, best, method):
    found = fc.minimize(formula, variables=variables, method=method, keep_iterates=True)
    assert found.is_global
    for name, value in best.items():
        assert_allclose(found.x[name], value, atol=2e-4)
    if variables and "x" in variables:
        assert all(0 < record.x["x"] < (variables["x"].high or np.inf) for record in found.history)


def test_a_formula_that_is_not_convex_suggests_more_starts():
    found = fc.minimize("x**4 - 3*x**2 + x", 1.0)
    assert found.converged
    assert not found.is_global
    assert "starts=" in found.reason
    assert fc.minimize("x**4 - 3*x**2 + x", 1.0, starts=20, random_state=0).x["x"] < 0


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((bowl,), {}, "needs x0"),
        ((bowl, [0, 1]), {}, "one real number"),
        ((lambda x: (x @ x, 2 * x), [0, 1]), {}, "one real number, but it returned"),
        ((bowl, [0, [1, 2]]), {}, "A starting point must be"),
        ((np.dot, [0]), {"data": np.ones((3, 1)), "gradient": True}, "gradient must be a function"),
        ((bowl, np.nan), {}, "NaN"),
        ((np.log, -1.0), {}, "NaN or infinite at the starting point"),
        ((rosen, [0, 0]), {"gradient": lambda x: 1.0}, "2 real numbers"),
        ((bowl, 0), {"method": "sgd"}, "sum over rows"),
        ((bowl, 0), {"method": "BFGS"}, "use method='auto'"),
        ((bowl, 0), {"method": "simplex"}, "method must be"),
        ((bowl, 0), {"method": "adam", "batch_size": 8}, "sum over rows"),
        ((bowl, 0), {"method": "nesterov", "batch_size": 8}, "minibatch"),
        ((bowl, 0), {"method": "lbfgs", "learning_rate": 0.1}, "own step"),
        ((bowl, 0), {"learning_rate": -1}, "learning_rate"),
        ((bowl, 0), {"learning_rate": lambda step: None}, r"learning_rate\(1\)"),
        ((bowl, 0), {"method": "newton", "momentum": 0.5}, "own step"),
        ((bowl, 0), {"method": "gd", "batch_size": 8}, "minibatch"),
        ((bowl, 0), {"starts": 0}, "starts"),
        ((3, 0), {}, "a function, a formula or an Objective"),
        (("x", -1), {"variables": {"x": fc.Variable(low=0)}}, "not inside"),
        (("x**2 + y**2", 1), {}, "dict"),
    ],
)
def test_bad_input_is_named(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        fc.minimize(*arguments, **options)
