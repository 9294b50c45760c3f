"""`converged` and `is_global` are true at a minimum and nowhere else, in any units."""

import math

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import table
from scipy.optimize import linprog, rosen, rosen_der
from sklearn.exceptions import ConvergenceWarning

import fastconvex as fc

each_method = pytest.mark.parametrize("method", ["auto", "newton", "gd", "lbfgs", "nesterov", "adam"])
POSITIVE = {"t": fc.Variable(low=0)}
TILT = np.cos(np.arange(45.0)) / np.linalg.norm(np.cos(np.arange(45.0)))


def skewed_well(v):
    return (v[0] + 2 * v[1]) ** 2 + ((v[0] - v[1]) ** 2 / 200 - 1) ** 2 + 50


STATIONARY = {  # a function, a start, and the least value
    "maximum": (math.cos, 0.0, -1),
    "maximum lost in rounding": (lambda t: math.cos(t) - 1, 0.0, -2),
    "flat maximum": (lambda t: t**8 - t**4, 0.0, -1 / 4),
    "inflection": (lambda t: 3 * t**4 + 4 * t**3, 0.0, -1),
    "saddle on the way": (lambda v: v[0] ** 2 + (v[1] ** 2 - 2) ** 2 - 5, [3, 0], -5),
    "saddle between the axes": (lambda v: v @ v + 3 * v[0] * v[1] + (v @ v) ** 2, [0, 0], -1 / 16),
    "third-order saddle": (lambda v: 4 * v.prod() + (v**4).sum(), [0, 0, 0], -1),
    "saddle in one quadrant": (lambda v: (max(v[0], 0) * v[1] - 2) ** 2 + 1, [0, 0], 1),
    "saddle in tiny units": (lambda v: skewed_well(1e9 * v), [0, 0], 50),
    "kinked maximum": (lambda t: t * t - 2 * abs(t), 0.0, -1),
    "narrow maximum": (lambda t: ((t * 1e10) ** 2 - 1) ** 2 + 1, 0.0, 1),
    "faint maximum": (lambda t: 1e-40 * math.cos(t), 0.0, -1e-40),
    "plateau": (lambda t: 2 - math.exp(-((t - 2) ** 2)), 10.0, 1),
}
UNITS = np.array([1e-10, 1e8])
SCALED = {
    "tiny variable": (lambda t: math.cosh(1e7 * t - 3), 0.0, 1),
    "tinier variable": (lambda t: (1e25 * t - 2) ** 4 + 1, 0.0, 1),
    "huge variable": (lambda t: (t / 1e16 + 1) ** 2 + 3, 0.0, 3),
    "huge variable, large value": (lambda t: (t / 1e14 - 30) ** 2 + 1e6, 0.0, 1e6),
    "offset variable": (lambda t: math.exp(t - 1e7) + 1e7 - t, 1e7 + 2, 1),
    "tiny value": (lambda t: 1e-150 * (1 + (t - 4) ** 2), 0.0, 1e-150),
    "tiny value, far start": (lambda v: 1e-14 * (1 + ((v * [1, 0.2]) ** 4).sum()), [90, 70], 1e-14),
    "mixed": (lambda v: 1e-12 * (rosen(v / UNITS) + 1), UNITS * [-1, 2], 1e-12),
    "tiny kinks": (lambda v: np.abs(1e9 * v - [3, -1]).sum() + 1, [0, 0], 1),
}


@each_method
@pytest.mark.parametrize("name", STATIONARY | SCALED)
def test_a_run_goes_on_to_the_minimum(name, method):
    function, x0, least = (STATIONARY | SCALED)[name]
    found = fc.minimize(function, x0, method=method)
    assert found.converged
    assert found.value == pytest.approx(least, rel=1e-4 if method == "adam" else 1e-6, abs=0)
    assert found.value == function(found.x) == found.history[-1].objective
    assert method == "adam" or (np.diff([record.objective for record in found.history]) <= 0).all()


def test_a_saddle_among_many_unknowns_is_left():
    found = fc.minimize(
        lambda v: v @ v - 2 * (TILT @ v) ** 2 + (TILT @ v) ** 4,
        np.zeros(45),
        gradient=lambda v: 2 * v + 4 * ((TILT @ v) ** 3 - TILT @ v) * TILT,
    )
    assert found.value == pytest.approx(-1 / 4)


def test_a_given_rate_leaves_a_saddle_and_keeps_its_schedule():
    asked = []
    function, x0, least = STATIONARY["saddle on the way"]
    found = fc.minimize(function, x0, learning_rate=lambda step: asked.append(step) or 0.05)
    assert found.converged
    assert found.value == pytest.approx(least)
    assert asked == sorted(set(asked))
    assert asked[-1] == found.n_iter


def test_a_given_rate_is_not_stopped_by_the_units_of_the_value():
    def faint(t):
        return 1e-10 * (t - 7) ** 2

    found = fc.minimize(faint, 0.0, learning_rate=1e9, keep_iterates=True)
    assert found.converged
    assert found.x == pytest.approx(7, rel=1e-4)
    assert_allclose([r.x for r in found.history], 7 - 7 * 0.8 ** np.arange(found.n_iter + 1), atol=1e-6)
    with pytest.warns(ConvergenceWarning, match="too small"):
        fc.minimize(faint, 0.0, learning_rate=0.1, max_iter=50)


def test_a_higher_gradient_tol_stops_the_run_as_asked():
    options = {"x0": 5.0, "learning_rate": 0.25}  # the gradient halves at each step, from 10
    assert fc.minimize(np.square, gradient_tol=0.01, **options).n_iter == 10
    with pytest.warns(ConvergenceWarning, match="Lower gradient_tol"):
        assert fc.minimize(np.square, gradient_tol=2, **options).n_iter == 3


@each_method
@pytest.mark.parametrize(
    ("function", "x0"),
    [
        (lambda v: v @ v, np.zeros(3)),
        (lambda t: math.exp(t) - 1 - t, 0.0),
        (lambda t: t * t - 6 * t + 9, 3 + 1e-9),
        (lambda v: 4.0, [1, 2]),
        (lambda v: np.logaddexp.reduce(v) - v.mean(), np.full(6, 2.0)),
        (lambda v: np.linalg.norm(v - 1), np.ones(4) + 2e-16),
        (rosen, [1 + 1e-8, 1 + 2e-8]),
        (lambda t: (t * t - 1) ** 2 + t / 4, 0.9671489),  # the higher of two valleys
        (lambda t: math.sqrt(t) + t, 0.0),
    ],
)
def test_a_start_at_a_minimum_has_converged(function, x0, method):
    found = fc.minimize(function, x0, method=method)
    assert found.converged
    assert_allclose(found.x, x0, atol=1e-5)


@each_method
@pytest.mark.parametrize(
    "gradient",
    [
        lambda v: 2 * (v - 5),  # right at the start
        lambda v: 0 * v,
        lambda v: (2 * (v - 5) + 4 * v**3) * [1, 1, 0],
        lambda v: v - 5 + 2 * v**3,  # zero at the minimum
        lambda v: 1e12 * (v - 5 + 2 * v**3),
    ],
    ids=["lacks a term", "zero", "lacks an entry", "halved", "far too large"],
)
@pytest.mark.parametrize("unit", [1, 1e-9])
def test_a_wrong_gradient_never_converges(gradient, method, unit):
    with pytest.warns(ConvergenceWarning, match="gradient disagrees"):
        found = fc.minimize(
            lambda v: ((v / unit - 5) ** 2 + (v / unit) ** 4).sum(),
            np.zeros(3),
            gradient=lambda v: gradient(v / unit) / unit,
            method=method,
            max_iter=30,
        )
    assert not found.converged


def test_a_right_gradient_is_accepted_in_tiny_units():
    assert fc.minimize(
        lambda t: math.cos(1e15 * t), 2e-15, gradient=lambda t: -1e15 * math.sin(1e15 * t)
    ).converged


def test_no_claim_rests_on_the_hessian():
    options = {"gradient": rosen_der, "hessian": lambda v: 1e10 * np.eye(2)}
    assert_allclose(fc.minimize(rosen, [-1, 1.5], **options).x, 1, atol=1e-6)
    with pytest.warns(ConvergenceWarning, match="Hessian disagrees"):
        fc.minimize(rosen, [-1, 1.5], max_iter=20, **options)


@pytest.mark.parametrize("method", ["auto", "gd"])
@pytest.mark.parametrize("seed", range(3))
def test_the_least_greatest_residual_matches_a_linear_program(seed, method):
    random = np.random.default_rng(seed)
    A, b = random.uniform(-1, 1, (40, 7)), random.uniform(-1, 1, 40)
    sides = np.column_stack([np.vstack([A, -A]), np.full(80, -1)])
    least = linprog([0] * 7 + [1], sides, np.append(b, -b), bounds=(None, None)).fun
    found = fc.minimize(lambda v: np.abs(A @ v - b).max(), np.ones(7), method=method)
    assert found.converged
    assert found.value == pytest.approx(least, rel=1e-4)


def test_a_run_that_jams_on_a_slanted_edge_has_not_converged():
    with pytest.warns(ConvergenceWarning, match="edge of the function's domain"):
        fc.minimize(lambda v: (v[0] - 3) ** 2 + 5 * (v[1] - 2) ** 2 if v.sum() <= 1 else math.inf, [0, 0])


@each_method
@pytest.mark.parametrize(
    ("formula", "variables", "least"),
    [
        ("1e18*t - log(t)", POSITIVE, 1 + math.log(1e18)),
        ("1e40*t + 1/t", POSITIVE, 2e20),
        ("(1e16*t + 2)**2 + 1", {"t": fc.Variable(high=0)}, 1),
        ("1e8*(t - 1e9 - 1e-4)**2 + 1", {"t": fc.Variable(low=1e9)}, 1),
        ("1e20*t + 1", POSITIVE, 1),
        ("s**2 - 1e-12*t", {"t": fc.Variable(low=0, high=1e15)}, -1000),
        ("1e-9*(t - 500)**2 + 1e-9", None, 1e-9),
        ("s**2/t + t + 1", POSITIVE, 1),
        ("(r + 2*s - 3*t)**2 + 1", None, 1),
        ("abs(s - 3*t) + 1", None, 1),
        ("log(sum(exp(v))) - sum(v)/6", {"v": fc.Variable(6)}, math.log(6)),
        ("log(sum(exp(v))) - sum(v)/100", {"v": fc.Variable(100)}, math.log(100)),
        ("sum((v + 1)**2)", {"v": fc.Variable(35, low=0)}, 35),
    ],
)
def test_the_infimum_of_a_convex_formula_is_reached_and_claimed(formula, variables, least, method):
    found = fc.minimize(formula, variables=variables, method=method)
    assert found.is_global
    assert found.value == pytest.approx(least, rel=1e-4, abs=0)


@pytest.mark.parametrize("options", [{}, {"method": "newton"}, {"method": "gd"}, {"learning_rate": 0.05}])
@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        ("(s + 2*t)**2 + 1e-8*s", {}),
        ("abs(3*s - t) - 1e-10*t", {}),
        ("s**2 + 1e-30*t", {}),
        ("(s - t)**2 - 1e-6*log(t)", {"variables": POSITIVE}),
        ("t**3", {"x0": 0.0}),
        (lambda v: (v[0] + v[1]) ** 2 + 1e-7 * v[0], {"x0": [1, 2]}),
    ],
)
def test_a_function_with_no_lower_bound_never_converges(function, arguments, options):
    with pytest.warns(ConvergenceWarning):
        found = fc.minimize(function, max_iter=100, **arguments, **options)
    assert not found.converged
    assert not found.is_global


@pytest.mark.parametrize("is_formula", [False, True])
@pytest.mark.parametrize("x0", [(5, 2), (1e4, 3e3), (-7, 1e6)])
@pytest.mark.parametrize("weight", [1e-3, 1e-5, 1e-7])
def test_a_narrow_valley_that_falls_ever_more_slowly_never_converges(weight, x0, is_formula):
    def valley(v):
        return (v[0] - 1.3 * v[1]) ** 2 - weight * np.log(v[1]) + 1

    formula, point = f"(s - 1.3*t)**2 - {weight}*log(t) + 1", {"s": x0[0], "t": x0[1]}
    with pytest.warns(ConvergenceWarning):
        found = fc.minimize(formula, point, variables=POSITIVE) if is_formula else fc.minimize(valley, x0)
    assert not found.converged
    assert not found.is_global


@pytest.mark.parametrize("method", ["auto", "nesterov"])
@pytest.mark.parametrize("x0", [(1e4, 3e3), (-7, 1e6)])
def test_a_minimum_far_along_a_narrow_valley_is_reached(x0, method):
    found = fc.minimize(
        lambda v: (v[0] - 1.3 * v[1]) ** 2 + 1e-3 * (v[1] / 1e8 - np.log(v[1])) + 1, x0, method=method
    )
    assert found.converged
    assert found.value == pytest.approx(1 + 1e-3 * (1 - math.log(1e8)), rel=1e-4)


@pytest.mark.parametrize("formula", ["exp(t)", "1/t"])
def test_an_infimum_that_no_point_attains_is_claimed_for_the_value(formula):
    found = fc.minimize(formula, variables=POSITIVE if formula == "1/t" else None)
    assert found.is_global
    assert found.value < 1e-8


@numba.njit
def factored_error(v, a, b):
    return (v[0] * v[1] * a - b) ** 2 / 2


@numba.njit
def factored_gradient(v, a, b):
    return (v[0] * v[1] * a - b) * a * v[::-1]


@pytest.mark.parametrize("method", ["auto", "gd", "sgd", "minibatch"])
def test_a_mean_over_rows_leaves_a_saddle_of_every_row(method):
    a, noise = np.random.default_rng(0).normal(size=(2, 150))
    b = 2 * a + noise
    found = fc.minimize(
        factored_error, np.zeros(2), gradient=factored_gradient, data=(a, b), method=method, random_state=0
    )
    assert found.converged
    assert found.value == pytest.approx((b @ b - (a @ b) ** 2 / (a @ a)) / 300, rel=1e-4)


@pytest.mark.parametrize(("scale", "C"), [(1, 1e-9), (1e-9, np.inf)])
@pytest.mark.parametrize("is_own", [False, True])
def test_gradient_descent_on_an_objective_with_a_tiny_gradient(scale, C, is_own):
    X, y = table()
    loss = fc.margin_loss(lambda margin: np.log1p(np.exp(-margin))) if is_own else "logistic"
    found = fc.minimize(fc.Objective(scale * X, y, loss, C), method="gd")
    assert found.is_global
    assert found.value == pytest.approx(fc.LogisticRegression(C=C, tol=1e-9).fit(X, y).objective_, rel=1e-4)
