"""What must hold of every regression loss in the registry. Each is checked against its own formula."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize_scalar
from scipy.special import xlogy

from fastconvex.problem.loss import EVERY_ROW
from fastconvex.problem.regression import RegressionLoss
from fastconvex.problem.traits import EVERY_LOSS

ROWS, QUANTILE = 301, 0.3
pytestmark = pytest.mark.parametrize(
    "name", [name for name, each in EVERY_LOSS.items() if each.is_regression]
)


def random_loss(name):
    random, traits = np.random.default_rng(0), EVERY_LOSS[name]._replace(quantile=QUANTILE)
    targets, offsets = random.poisson(1.5, ROWS) * 0.7, random.normal(size=(ROWS, 1))
    loss = RegressionLoss(random.random(ROWS) + 0.1, traits=traits, targets=targets, offsets=offsets)
    return loss, random.normal(size=(ROWS, 1))


def formula(loss, scores):
    names = {**vars(np), "xlogy": xlogy, "q": QUANTILE, "y": loss.targets, "s": (scores + loss.offsets)[:, 0]}
    return loss.costs * eval(loss.traits.formula, names)


def terms(loss, scores):
    duals, curvature = np.empty_like(scores), np.empty_like(scores)
    return loss.kernel.evaluate(scores, duals, curvature, 0, len(scores)), duals, curvature


def test_the_value_and_derivatives_are_the_formulas(name, simd_level):
    loss, scores = random_loss(name)
    value, duals, curvature = terms(loss, scores)
    below, at, above = (formula(loss, scores + step) for step in (-1e-4, 0, 1e-4))
    assert value == pytest.approx(at.sum(), rel=1e-13) and at.min() >= 0
    assert_allclose(-duals[:, 0], (above - below) / 2e-4, atol=1e-6)
    assert_allclose(curvature[:, 0], (above - 2 * at + below) / 1e-8, atol=1e-5, rtol=1e-6)


def test_fenchel_young_is_an_equality_only_at_the_derivative(name, simd_level):
    loss, scores = random_loss(name)
    value, duals, _ = terms(loss, scores)
    assert loss.kernel.dual_value(duals, 0, ROWS) == pytest.approx(value + np.vdot(duals, scores), rel=1e-12)
    assert loss.kernel.dual_value(0 * duals, 0, ROWS) == 0
    for size in 0.01, 1, 100:
        other = loss.clip(duals + size * np.random.default_rng(1).normal(size=duals.shape), EVERY_ROW)
        assert -np.inf < loss.kernel.dual_value(other, 0, ROWS) < value + np.vdot(other, scores)


def test_duals_end_where_the_slopes_do(name):
    loss, scores = random_loss(name)
    for end, far in zip(loss.dual_range, (200, -200), strict=True):
        steepest = terms(loss, scores + far)[1]
        if np.isfinite(end).all():
            assert_allclose(steepest, end, atol=1e-12)
            assert loss.kernel.dual_value(end - 1e-9 * np.sign(far), 0, ROWS) == -np.inf
        else:
            assert (np.abs(steepest) > 10).all()


def test_the_best_intercept_is_the_best(name):
    loss, scores = random_loss(name)
    least = minimize_scalar(lambda b: formula(loss, 0 * scores + b).sum(), tol=1e-12).fun
    assert formula(loss, 0 * scores + loss.best_intercept()).sum() <= least * (1 + 1e-12)


def test_a_near_miss_keeps_its_digits(name):
    traits, target = EVERY_LOSS[name], 1.0
    loss = RegressionLoss(np.ones(1), traits=traits, targets=np.array([target]))
    perfect, miss = np.log(target) if traits.link == "log" else target, 2.0**-30
    expected = miss**2 / 2 if traits.is_smooth else miss / 2
    assert terms(loss, np.array([[perfect + miss]]))[0] == pytest.approx(expected, rel=1e-8, abs=0)


def test_nan_gets_through(name, simd_level):
    loss, scores = random_loss(name)
    scores[17] = np.nan
    assert np.isnan(terms(loss, scores)[0])
