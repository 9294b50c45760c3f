"""`minimize` on a mean over rows of the user's own term."""

import itertools

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning

import fastconvex as fc

RANDOM = np.random.default_rng(0)
A = RANDOM.normal(size=(200, 3))
B = A @ [1.0, -2, 3] + RANDOM.normal(size=200)
BEST, (RESIDUAL,) = np.linalg.lstsq(A, B)[:2]


@numba.njit
def squared_error(x, a, b):
    return (a @ x - b) ** 2 / 2


@numba.njit
def its_gradient(x, a, b):
    return (a @ x - b) * a


def least_squares(data=(A, B), **options):
    return fc.minimize(
        squared_error, np.zeros(3), gradient=its_gradient, data=data, random_state=0, **options
    )


@pytest.mark.parametrize("method", ["auto", "newton", "gd", "sgd", "minibatch"])
def test_least_squares_is_solved(method):
    found = least_squares(method=method)
    assert found.converged
    assert found.value == pytest.approx(RESIDUAL / 400, rel=1e-4)
    assert_allclose(found.x, BEST, atol=0.02)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("batch_size", [1, 3, 9])
def test_an_epoch_matches_the_formula_in_some_order_of_the_rows(batch_size):
    def epoch(order):
        x, step = np.zeros(3), 0
        for first in range(0, 4, batch_size):
            rows = list(order[first : first + batch_size])
            step = 0.5 * step - 0.1 * (A[rows] @ x - B[rows]) @ A[rows] / len(rows)
            x = x + step
        return x

    found = least_squares((A[:4], B[:4]), batch_size=batch_size, learning_rate=0.1, momentum=0.5, max_iter=1)
    assert any(np.allclose(found.x, epoch(order), rtol=1e-12) for order in itertools.permutations(range(4)))


@pytest.mark.parametrize(("rate", "complaint"), [(1e-8, "too small"), (0.2, "too large"), (1e3, "too large")])
def test_a_bad_rate_is_named(rate, complaint):
    with pytest.warns(ConvergenceWarning, match=complaint):
        assert np.isfinite(least_squares(method="sgd", learning_rate=rate, max_iter=100).x).all()


def test_a_term_that_numba_cannot_compile_still_runs():
    def distance(x, point):
        return float(sum(sorted((x - point) ** 2, key=str)))

    with pytest.warns(UserWarning, match="Python's speed"):
        found = fc.minimize(distance, np.zeros(3), data=A[:20])
    assert_allclose(found.x, A[:20].mean(axis=0), atol=1e-6)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ((A, B[:5]), "same number of rows"),
        ((A, np.where(B > 5, np.nan, B)), r"data\[1\] has NaN"),
        (("a", B), "numbers"),
        ([A, B], "not a list"),
    ],
)
def test_bad_data_is_named(data, message):
    with pytest.raises(ValueError, match=message):
        least_squares(data)
