"""`Objective`, and each method of `minimize` on it."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from reference import MARGIN_LOSSES, MARGIN_SLOPES, best_known, objective
from samples import table
from sklearn.exceptions import ConvergenceWarning

import fastconvex as fc

X, Y = table(150, 4, noise=1)
THETA = np.array([0.3, -0.7, 0.2, 0.5, -0.1])
WEIGHTS = np.random.default_rng(0).integers(0, 3, len(Y)).astype(float)
unfinished = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def differences(function, theta, step=1e-6):
    return np.array([function(theta + e) - function(theta - e) for e in step * np.eye(len(theta))]) / (
        2 * step
    )


@pytest.mark.parametrize("layout", [np.asfortranarray, sp.csr_array])
@pytest.mark.parametrize("loss", MARGIN_LOSSES)
def test_derivatives_match_finite_differences(loss, layout):
    goal = fc.Objective(layout(X), Y, loss, 0.7, l1_ratio=0.3, sample_weight=WEIGHTS)
    assert goal.value(THETA) == pytest.approx(objective(goal, X, Y, WEIGHTS, THETA[None, :-1], THETA[-1]))
    assert_allclose(goal.gradient(THETA), differences(goal.value, THETA), rtol=1e-6)
    assert_allclose(goal.hessian(THETA), differences(goal.gradient, THETA), atol=1e-6)


@pytest.mark.parametrize("loss", MARGIN_LOSSES)
def test_the_mean_of_the_rows_gradients_is_the_gradient(loss):
    goal = fc.Objective(X, Y, loss, 2.0, l1_ratio=0.5, sample_weight=WEIGHTS)
    singles = np.array([goal.gradient(THETA, [row]) for row in range(len(Y))])
    assert singles.std(axis=0).min() > 1
    assert_allclose(singles.mean(axis=0), goal.gradient(THETA), rtol=1e-11)


@unfinished
@pytest.mark.parametrize("loss", MARGIN_LOSSES)
@pytest.mark.parametrize(("method", "batch_size"), [("gd", None), ("minibatch", len(Y))])
def test_two_steps_with_momentum_match_the_formula(loss, method, batch_size):
    signs, rows = 2 * Y - 1, np.c_[X, np.ones(len(Y))]
    rate = 1e-3 * (1 if method == "gd" else 2 * len(Y))

    def gradient(theta):
        return np.append(theta[:-1], 0) + 2 * (signs * MARGIN_SLOPES[loss](signs * (rows @ theta))) @ rows

    first = THETA - 1e-3 * gradient(THETA)
    second = first - 0.5e-3 * gradient(first) + 0.6 * (first - THETA)
    options = {
        "method": method,
        "batch_size": batch_size,
        "momentum": 0.6,
        "max_iter": 2,
        "keep_iterates": True,
        "random_state": 0,
    }
    found = fc.minimize(fc.Objective(X, Y, loss, 2), THETA, learning_rate=lambda step: rate / step, **options)
    assert_allclose([record.x for record in found.history], [THETA, first, second], rtol=1e-12)


@pytest.mark.parametrize("method", ["auto", "newton", "gd", "sgd", "minibatch"])
@pytest.mark.parametrize("l1_ratio", [0, 0.5])
@pytest.mark.parametrize("loss", MARGIN_LOSSES)
def test_every_method_reaches_the_certified_optimum(loss, l1_ratio, method):
    goal = fc.Objective(X, Y, loss, 0.1, l1_ratio=l1_ratio)
    found, optimum = fc.minimize(goal, method=method, random_state=0), best_known(goal, X, Y)
    assert found.converged
    assert found.is_global
    assert found.value == pytest.approx(goal.value(found.x), rel=1e-12)
    assert found.gap <= 1e-4
    assert all(record.objective / optimum - 1 <= record.gap + 1e-9 for record in found.history)
    assert (found.history[-1].objective, len(found.history)) == (found.value, found.n_iter + 1)


def test_sgd_frees_a_small_coefficient_that_its_first_steps_held_at_zero():
    goal = fc.Objective(X, Y, "squared_hinge", 0.1, l1_ratio=0.5)
    assert 0 < fc.minimize(goal, tol=1e-10).x[0] < 0.01
    for seed in range(5):
        assert fc.minimize(goal, method="sgd", tol=1e-5, random_state=seed).x[0] > 0


@pytest.mark.parametrize("seed", [*range(12), 13, 43, 115])
@pytest.mark.parametrize("loss", ["hinge", "modified_huber"])
def test_l1_bounds_hold_on_random_problems(loss, seed):
    random = np.random.default_rng(seed)
    X, y = table(random.integers(15, 200), random.integers(2, 30), seed=seed)
    X *= 10 ** random.uniform(-1, 2, X.shape[1])
    goal = fc.Objective(X, y, loss, 10 ** random.uniform(-2, 2), l1_ratio=random.choice([0.15, 1]))
    found, ceiling = fc.minimize(goal), best_known(goal, X, y)
    assert found.value / (1 + found.gap) <= ceiling * (1 + 1e-9) <= found.value * (1 + 1e-5)


@pytest.mark.parametrize("method", ["gd", "sgd", "minibatch"])
@pytest.mark.parametrize(("rate", "complaint"), [(1e-8, "too small"), (50.0, "too large")])
def test_a_bad_rate_is_named_and_the_suggestion_helps(method, rate, complaint):
    goal, options = fc.Objective(X, Y, "squared_hinge"), {"method": method, "max_iter": 50, "random_state": 0}
    with pytest.warns(ConvergenceWarning, match=complaint):
        found = fc.minimize(goal, learning_rate=rate, **options)
    assert np.isfinite([*found.x, found.value]).all()
    suggested = float(found.reason.split("try ")[1].split(",")[0])
    assert fc.minimize(goal, learning_rate=suggested, tol=0.1, **options).converged


def test_the_callback_can_stop_the_certified_solver():
    seen = []
    found = fc.minimize(
        fc.Objective(X + 9, Y), tol=1e-12, callback=lambda record: seen.append(record) or True
    )
    assert (found.n_iter, found.converged) == (1, False)
    assert_allclose(seen[0].x, found.x)


def test_without_an_intercept_or_a_penalty():
    goal = fc.Objective(X, Y, C=np.inf, fit_intercept=False)
    found = [fc.minimize(goal, method=method, tol=1e-9).x for method in ("auto", "gd")]
    assert_allclose(*found, atol=1e-4)
    assert_allclose(goal.gradient(found[0]), np.zeros(4), atol=1e-3)


def test_one_seed_gives_one_run():
    first, second = (fc.minimize(fc.Objective(X, Y), method="sgd", random_state=3) for _ in range(2))
    assert_array_equal(first.x, second.x)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: fc.Objective(*table(classes=3)), "two classes"),
        (lambda: fc.Objective(np.where(X > 2.5, np.nan, X), Y), "NaN at row"),
        (lambda: fc.Objective(X, Y).value([1, 2]), "5 numbers"),
        (lambda: fc.Objective(X, Y).gradient(THETA, []), "at least one row"),
        (lambda: fc.minimize(fc.Objective(X, Y), gradient=abs), "does not apply"),
    ],
)
def test_bad_input_is_named(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()
