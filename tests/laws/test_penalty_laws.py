"""What solvers and the certificate rely on in a penalty, checked by brute force and convex analysis."""

import numpy as np
import pytest

from fastconvex.problem.penalty import ByColumn, Penalty

PENALTIES = [Penalty(l2=1), Penalty(l1=1), Penalty(l2=0.6, l1=0.4), Penalty()]
GRID = np.linspace(-6, 6, 12_001)

pytestmark = [
    pytest.mark.parametrize("penalty", PENALTIES, ids=str),
    pytest.mark.parametrize("width", [1, 3]),
]


def sparse_theta(width, seed=0):
    """Both signs and some zeros, in the intercept's row too."""
    theta = np.random.default_rng(seed).uniform(-2, 2, (9, width))
    theta[::3] = 0
    return theta


def on_grid(factor, term, rows=9):
    """The term at each point of the grid, for each row of theta. The last row has no penalty."""
    return (factor * (np.arange(rows) < rows - 1))[:, None, None] * term


def test_the_value_is_the_sum_over_coordinates_and_spares_the_intercept(penalty, width):
    theta = sparse_theta(width)
    expected = sum(penalty.l2 * w**2 / 2 + penalty.l1 * abs(w) for w in theta[:-1].flat)
    terms = penalty.diagonal(theta.shape) * theta**2 / 2 + penalty.thresholds(theta.shape) * np.abs(theta)
    assert penalty.value(theta) == pytest.approx(expected)
    assert terms.sum() == pytest.approx(expected)
    assert np.array_equal(penalty.ridge(theta), penalty.diagonal(theta.shape) * theta)


def test_the_arrays_for_some_columns_are_rows_of_the_whole(penalty, width):
    columns = np.array([1, 4, 7])
    for array in penalty.diagonal, penalty.thresholds:
        assert np.array_equal(array((9, width), columns), array((9, width))[[1, 4, 7, 8]])


def test_prox_finds_the_minimum_on_a_grid(penalty, width):
    theta, curvature = sparse_theta(width), np.random.default_rng(1).uniform(0.3, 3, (9, width))
    values = curvature[..., None] * (GRID - theta[..., None]) ** 2 / 2 + on_grid(penalty.l1, np.abs(GRID))
    assert penalty.prox(theta, curvature) == pytest.approx(GRID[values.argmin(axis=-1)], abs=1e-3)


def test_fenchel_young_is_an_equality_only_at_a_subgradient(penalty, width):
    theta, noise = sparse_theta(width), np.random.default_rng(1).uniform(-1, 1, (9, width))
    subgradient = penalty.ridge(theta) + penalty.thresholds(theta.shape) * np.where(
        theta == 0, noise, np.sign(theta)
    )
    other = subgradient + noise
    other[-1] = 0  # the certificate makes the duals sum to zero
    if penalty.l2:
        assert penalty.value(theta) + penalty.conjugate(subgradient) == pytest.approx(
            np.vdot(theta, subgradient)
        )
        assert penalty.value(theta) + penalty.conjugate(other) > np.vdot(theta, other) + 1e-3
        gains = other[..., None] * GRID - on_grid(1, penalty.l2 * GRID**2 / 2 + penalty.l1 * np.abs(GRID))
        assert penalty.conjugate(other) == pytest.approx(gains.max(axis=-1).sum(), abs=1e-5)
    else:  # the conjugate is zero where no dual norm exceeds l1
        feasible = other * penalty.l1 / penalty.dual_norms(other).max()
        assert penalty.value(theta) == pytest.approx(np.vdot(theta, subgradient))
        assert penalty.value(theta) >= np.vdot(theta, feasible)
        assert np.abs(feasible).max() == pytest.approx(penalty.l1)


def test_the_kkt_violation_vanishes_exactly_at_fixed_points_of_prox(penalty, width):
    """Quarters and powers of two keep the arithmetic exact."""
    penalty = Penalty(penalty.l2, round(4 * penalty.l1) / 4)
    theta, gradient = np.random.default_rng(0).integers(-5, 6, (2, 400, width)) / 4
    is_fixed = penalty.prox(theta - gradient / 2, np.full_like(theta, 2)) == theta
    assert np.array_equal(penalty.kkt_violation(theta, gradient) == 0, is_fixed[:-1])
    distances = penalty.terms(theta.shape).violations(theta, gradient)
    assert np.array_equal(distances == 0, is_fixed)
    assert 0 < is_fixed.mean() < 1


def test_the_kkt_violation_is_the_length_of_a_short_proximal_gradient_step(penalty, width):
    theta, gradient, curvature = sparse_theta(width), sparse_theta(width, 1)[::-1], np.full((9, width), 1e6)
    moves = curvature * np.abs(penalty.prox(theta - gradient / curvature, curvature) - theta)
    assert penalty.kkt_violation(theta, gradient) == pytest.approx(moves[:-1], abs=1e-8)


def test_the_l1_change_keeps_the_digits_of_a_fine_step(penalty, width):
    theta, step = sparse_theta(width), sparse_theta(width, 1)[::-1]
    lasso = Penalty(l1=penalty.l1)
    assert penalty.l1_change(theta, step) == pytest.approx(lasso.value(theta + step) - lasso.value(theta))
    step = 1e-30 * (theta == 0)
    assert 1e30 * penalty.l1_change(theta, step) == pytest.approx(3 * width * penalty.l1)


def test_factors_and_bounds_give_the_prox_and_conjugate_of_a_grid(penalty, width):
    factors = np.array([0, 0, 0.5, 2, 1, 0, 3, 1])[:, None]
    low, high = np.array([[-1, 0, -3, 0.5, -2, 1, -4, 0], [2, 3, 3, 4, -1, 1, 0, 0]], float)[:, :, None]
    penalty = Penalty(penalty.l2, penalty.l1, ByColumn(factors, low, high))
    is_allowed = (low - 1e-9 <= GRID) & (GRID <= high + 1e-9)
    kinks = np.where(is_allowed, factors * penalty.l1 * np.abs(GRID), np.inf)[:, None]
    theta, curvature = 2 * sparse_theta(width), np.random.default_rng(1).uniform(0.3, 3, (9, width))
    values = (curvature[..., None] * (GRID - theta[..., None]) ** 2 / 2)[:-1] + kinks
    nearest = penalty.prox(theta, curvature)
    assert nearest[:-1] == pytest.approx(GRID[values.argmin(axis=-1)], abs=1e-3)
    assert penalty.kkt_violation(nearest, curvature * (nearest - theta)) == pytest.approx(0, abs=1e-12)
    gains = theta[:-1, :, None] * GRID - kinks - (factors * penalty.l2 * GRID**2 / 2)[:, None]
    assert penalty.conjugate(theta) == pytest.approx(gains.max(axis=-1).sum(), abs=1e-5)
    assert penalty.value(theta) == np.inf > penalty.value(nearest)
