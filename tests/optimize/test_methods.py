"""L-BFGS, Nesterov's method and Adam follow their textbook steps, on each kind of objective."""

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import table
from scipy import optimize
from sklearn.exceptions import ConvergenceWarning

import fastconvex as fc

each_method = pytest.mark.parametrize("method", ["lbfgs", "nesterov", "adam"])
BENDS = np.geomspace(1, 1000, 12)
BOWL = {"function": lambda x: BENDS @ (x - 1) ** 2 / 2 + 1, "gradient": lambda x: BENDS * (x - 1)}


@numba.njit
def squared_error(x, a, b):
    return ((a * x).sum() - b) ** 2 / 2


@numba.njit
def error_gradient(x, a, b):
    return ((a * x).sum() - b) * a


def first_steps(count, **options):
    stop = {"callback": lambda record: record.iteration == count, "keep_iterates": True}
    return [record.x for record in fc.minimize(**BOWL, x0=np.zeros(12), **stop, **options).history[1:]]


@pytest.mark.parametrize("momentum", [None, 0.8])
def test_nesterovs_steps(momentum):
    before = x = np.zeros(12)
    for k, reached in enumerate(first_steps(20, method="nesterov", learning_rate=1e-3, momentum=momentum)):
        y = x + (momentum or (k - 1) / (k + 2)) * (x - before)
        before, x = x, y - 1e-3 * BOWL["gradient"](y)
        assert_allclose(reached, x)


@pytest.mark.parametrize(("momentum", "b1"), [(None, 0.9), (0, 0)])
def test_adams_steps(momentum, b1):
    x = m = v = np.zeros(12)
    for k, reached in enumerate(first_steps(20, method="adam", learning_rate=0.1, momentum=momentum), 1):
        g = BOWL["gradient"](x)
        m, v = b1 * m + (1 - b1) * g, 0.999 * v + 0.001 * g**2
        x = x - 0.1 * m / (1 - b1**k) / (np.sqrt(v / (1 - 0.999**k)) + 1e-8)
        assert_allclose(reached, x)


@pytest.mark.parametrize("rate", ["auto", 1e-3])
def test_nesterov_needs_far_fewer_steps_than_gradient_descent(rate):
    slow, fast = (
        fc.minimize(**BOWL, x0=np.zeros(12), method=method, learning_rate=rate)
        for method in ("gd", "nesterov")
    )
    assert fast.converged
    assert "took over" not in fast.reason
    assert 5 * fast.n_iter < slow.n_iter


def test_lbfgs_takes_about_as_many_steps_as_scipys():
    x0, options = np.zeros(20), {"maxcor": 20, "ftol": 0, "gtol": 1e-7}
    theirs = optimize.minimize(optimize.rosen, x0, jac=optimize.rosen_der, method="L-BFGS-B", options=options)
    ours, full = (
        fc.minimize(optimize.rosen, x0, gradient=optimize.rosen_der, method=m) for m in ("lbfgs", "auto")
    )
    assert_allclose(ours.x, theirs.x, atol=1e-6)
    assert full.n_iter != ours.n_iter < 1.5 * theirs.nit


@each_method
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_an_objective_gets_a_proved_gap_and_exact_zeros(method, l1_ratio):
    X, y = table(200, 8)
    found = fc.minimize(fc.Objective(X, y, C=0.05, l1_ratio=l1_ratio), method=method)
    model = fc.LogisticRegression(C=0.05, l1_ratio=l1_ratio, tol=1e-10).fit(X, y)
    assert found.is_global
    assert found.value / model.objective_ - 1 <= found.gap + 1e-9 <= 1e-4
    assert ((found.x[:-1] == 0) == (model.coef_[0] == 0)).all()
    assert "took over" not in found.reason


@pytest.mark.parametrize("bounds", [None, (0, 1.5)])
@pytest.mark.parametrize(
    "options",
    [{"method": method} for method in ("auto", "lbfgs", "nesterov", "adam", "sgd", "minibatch")]
    + [{"method": "adam", "batch_size": 20}],
    ids=str,
)
def test_a_mean_over_rows(options, bounds):
    random = np.random.default_rng(0)
    A = random.normal(size=(200, 3))
    b = A @ [-1, 1, 2] + random.normal(size=200)
    rows = {"gradient": error_gradient, "data": (A, b), "random_state": 0}
    found = fc.minimize(squared_error, np.zeros(3), bounds=bounds, **rows, **options)
    best = optimize.lsq_linear(A, b, bounds or (-np.inf, np.inf), method="bvls")
    assert found.converged
    assert found.value == pytest.approx(best.cost / 200, rel=1e-4)


def test_adam_takes_batches_of_an_objective():
    objective = fc.Objective(*table(400, 4))
    batches = fc.minimize(objective, method="adam", batch_size=40, random_state=0)
    assert batches.gap <= 1e-4
    assert batches.history[1].gap < fc.minimize(objective, method="adam").history[1].gap / 2


@pytest.mark.parametrize(
    ("method", "rate", "complaint"),
    [("nesterov", 1, "large"), ("nesterov", 1e-12, "small"), ("adam", 1e-5, "small"), ("adam", 1e8, "large")],
)
def test_a_bad_rate_is_named_and_the_suggestion_works(method, rate, complaint):
    options = BOWL | {"x0": np.zeros(12), "method": method}
    with pytest.warns(ConvergenceWarning, match=f"too {complaint}: try"):
        found = fc.minimize(**options, learning_rate=rate, max_iter=100)
    assert fc.minimize(**options, learning_rate=float(found.reason.split("try ")[1].split(",")[0])).converged
