"""The coordinate kernels, with a penalty and bounds of its own for each coefficient, against L-BFGS-B."""

import numpy as np
import pytest
from samples import text
from scipy.optimize import minimize

from fastconvex._kernels import native
from fastconvex.certificate.primal import Point
from fastconvex.data.design import Design
from fastconvex.data.storage import storage_for
from fastconvex.problem.classification import margin_loss
from fastconvex.problem.penalty import Penalty
from fastconvex.problem.problem import Problem
from fastconvex.runtime.workers import Workers
from fastconvex.solvers.l1 import column_model, coordinate_newton
from fastconvex.solvers.l1.column_model import ColumnCopy, ColumnModel
from fastconvex.solvers.linalg.hessian import Hessian

SIZE = 40
PLACES = np.arange(SIZE)
CHOICES = [0, 0.3, 1], [0, 0.5], [-np.inf, -0.4, 0], [0, 0.2, np.inf]  # threshold, ridge, low and high
TERMS = np.column_stack([np.random.default_rng(k).choice(each, SIZE) for k, each in enumerate(CHOICES)])


@pytest.fixture
def point(monkeypatch):
    for module in column_model, coordinate_newton:
        monkeypatch.setattr(module, "penalty_terms", lambda _, __, places: TERMS[places])
    X, y = text(300, SIZE)
    problem = Problem(
        Design(storage_for(X), True, Workers()), margin_loss("logistic", 6.0 * y - 3), Penalty(l1=1)
    )
    return Point(problem, problem.null_model())


def minimum(smooth):
    """Of smooth(w, b) and the terms, with w split into its positive and negative parts."""
    thresholds, ridges, low, high = TERMS.T

    def objective(parts):
        w = parts[:SIZE] - parts[SIZE:-1]
        value, gradient = smooth(np.append(w, parts[-1]))
        slopes = gradient[:-1] + ridges * w
        value += thresholds @ (parts[:SIZE] + parts[SIZE:-1]) + ridges @ w**2 / 2
        return value, np.concatenate([thresholds + slopes, thresholds - slopes, gradient[-1:]])

    bounds = [*((0, end) for end in np.append(high, -low)), (None, None)]
    options = {"ftol": 0, "gtol": 1e-10}
    parts = minimize(objective, np.zeros(2 * SIZE + 1), jac=True, bounds=bounds, options=options).x
    w = parts[:SIZE] - parts[SIZE:-1]
    assert (w == 0.2).any()
    assert (w == -0.4).any()
    return np.append(w, parts[-1])


def quadratic(point):
    hessian = Hessian.at(point.problem, point.scores)
    matrix, gradient = hessian.design.gram(hessian.curvature[:, 0]), point.gradient[:, 0]
    return hessian, matrix, minimum(lambda d: (gradient @ d + d @ matrix @ d / 2, gradient + matrix @ d))


def test_a_model_on_columns(point, simd_level):
    hessian, _, best = quadratic(point)
    model = ColumnModel(ColumnCopy(hessian.design, PLACES), hessian, 0.0, point, PLACES)
    random = np.random.default_rng(0)
    worst = [model.descend(random).max() for _ in range(100)]
    np.testing.assert_allclose(model.direction()[:, 0], best, atol=1e-5)
    assert ((TERMS[:, 2] <= model.step) & (model.step <= TERMS[:, 3])).all()
    assert max(worst[-1], model.project(random).max()) < 1e-9 * worst[0]


def test_a_gram_matrix(point, simd_level):
    _, matrix, best = quadratic(point)
    terms = np.vstack([TERMS, [0, 0, -np.inf, np.inf]]).T.copy()
    x, gradient = np.zeros(SIZE + 1), point.gradient[:, 0].copy()
    assert native.descend_gram(matrix + np.diag(terms[1]), terms[0], 3000, x, gradient, terms[2:]) < 1e-9
    np.testing.assert_allclose(x, best, atol=1e-5)


def test_a_rough_step(point, simd_level, monkeypatch):
    def loss(step):
        moved = Point(point.problem, point.theta + step[:, None])
        return moved.value - np.abs(step[:-1]).sum(), moved.gradient[:, 0]

    patient = coordinate_newton.SETTINGS._replace(rough_forcing=0, rough_rate=np.inf, entering=-1e9)
    monkeypatch.setattr(coordinate_newton, "SETTINGS", patient)
    step = coordinate_newton.rough_step(ColumnCopy(point.problem.design, PLACES), point, PLACES, 1e-12)
    np.testing.assert_allclose(step.direction[:, 0], minimum(loss), atol=3e-3)


@pytest.mark.parametrize("is_uniform", [True, False])
def test_columns_are_scaled_again_only_if_the_curvature_has_changed(point, is_uniform):
    design, random = point.problem.design, np.random.default_rng(0)
    curvature = np.ones((300, 1)) if is_uniform else random.random((300, 1))
    hessian = Hessian(design, curvature, point.problem.penalty)

    def swept(copy):
        model = ColumnModel(copy, hessian, 0.3, point, PLACES)
        model.descend(np.random.default_rng(0))
        return model.state

    copy = ColumnCopy(design, PLACES)
    copy.scale(Hessian(design, 2 * curvature, hessian.penalty), 0.3, PLACES)
    copy.scale(hessian, 0.3, PLACES[::2])
    assert np.array_equal(swept(copy), swept(ColumnCopy(design, PLACES)))
    assert copy.used == copy.starts[-1]  # each was copied once
