"""The compiled passes against NumPy, for every storage, type and SIMD level."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import MARGIN_LOSSES, MARGIN_SLOPES
from samples import LAYOUTS
from scipy.special import expit, log_softmax, softmax

from fastconvex._kernels import native
from fastconvex.certificate.primal import Point
from fastconvex.data.design import Design
from fastconvex.data.storage import storage_for
from fastconvex.problem.classification import SoftmaxLoss, margin_loss
from fastconvex.problem.penalty import Penalty
from fastconvex.problem.problem import Problem
from fastconvex.runtime.workers import Workers
from fastconvex.solvers.sampling import shuffled

pytestmark = pytest.mark.usefixtures("simd_level")
CLOSE = {"rtol": 1e-11, "atol": 1e-11}


@pytest.fixture(params=LAYOUTS)
def layout(request):
    return LAYOUTS[request.param]


@pytest.fixture(params=[np.float32, np.float64])
def designs(request, layout):
    """Designs of awkward shapes, whole and in part, each beside the plain matrix that it stands for."""
    random, made = np.random.default_rng(0), []
    for rows, columns, intercept in [
        (1, 1, True),
        (7, 3, False),
        (531, 21, True),
        (70, 130, True),
        (9, 8, False),
    ]:
        X = (random.normal(size=(rows, columns)) * (random.random((rows, columns)) < 0.6)).astype(
            request.param
        )
        X[:, 0] = 4096 + random.integers(0, 3, rows) if intercept else 1
        design = Design(storage_for(layout(X)), intercept, Workers())
        plain = np.c_[X - design.centre, np.full(rows, float(intercept))]
        some = random.integers(0, rows, rows // 2 + 1)
        made += [(design, plain), (design.take(some), plain[some])]
    return made


@pytest.mark.parametrize("name", MARGIN_LOSSES)
def test_margin_loss_and_gradient(designs, name):
    random = np.random.default_rng(0)
    for design, plain in designs:
        costs, signs = random.random(len(plain)) + 0.1, random.choice([-1.0, 1.0], len(plain))
        theta = random.normal(size=(plain.shape[1], 1))
        point = Point(Problem(design, margin_loss(name, signs * costs), Penalty()), theta)
        margins = signs * (plain @ theta[:, 0])
        assert_allclose(point.value, costs @ MARGIN_LOSSES[name](margins), **CLOSE)
        assert_allclose(
            point.gradient[:, 0], -plain.T @ (signs * costs * -MARGIN_SLOPES[name](margins)), **CLOSE
        )


@pytest.mark.parametrize("width", [3, 10])
def test_softmax_loss_gradient_and_hessian(designs, width):
    random = np.random.default_rng(0)
    for design, plain in designs:
        costs, labels = random.random(len(plain)) + 0.1, random.integers(0, width, len(plain), dtype=np.int32)
        theta, direction = random.normal(size=(2, plain.shape[1], width))
        problem = Problem(design, SoftmaxLoss(costs, labels, width), Penalty())
        point, scores, change = Point(problem, theta), plain @ theta, plain @ direction
        p, hot = softmax(scores, axis=1), np.eye(width)[labels]
        assert_allclose(point.value, -costs @ (hot * log_softmax(scores, axis=1)).sum(axis=1), **CLOSE)
        assert_allclose(point.gradient, plain.T * costs @ (p - hot), **CLOSE)
        by_row = p * (change - (p * change).sum(axis=1, keepdims=True))
        product = design.hessian_product(problem.curvature(scores), direction)
        assert_allclose(product, plain.T * costs @ by_row, **CLOSE)
        line = point.value, np.vdot(point.gradient, direction), np.vdot(product, direction)
        assert_allclose(problem.loss_along(scores - change / 2, change, 0.5), line, rtol=1e-9, atol=1e-9)


def test_logistic_loss_is_accurate_at_every_margin():
    margins = np.concatenate([np.linspace(-690, 690, 1999), np.linspace(-3, 3, 999), [0, 1e-300, -1e300]])
    kernel, scores = margin_loss("logistic", np.ones(len(margins))).kernel, margins[:, None].copy()
    duals, curvature = np.empty_like(scores), np.empty_like(scores)
    values = [kernel.evaluate(scores, duals, curvature, row, row + 1) for row in range(len(scores))]
    kernel.evaluate(scores, duals, curvature, 0, len(scores))
    assert_allclose(values, np.logaddexp(0, -margins), rtol=2e-15)
    assert_allclose(duals[:, 0], expit(-margins), rtol=2e-15)
    assert_allclose(curvature[:, 0], expit(margins) * expit(-margins), rtol=2e-15)


def test_softmax_keeps_its_digits_near_certainty():
    kernel, duals = SoftmaxLoss(np.ones(1), np.zeros(1, np.int32), 3).kernel, np.empty((1, 3))
    assert kernel.evaluate(np.array([[100.0, 0, 0]]), duals, None, 0, 1) == pytest.approx(
        2 * np.exp(-100), 1e-14, 0
    )
    assert_allclose(duals[0], np.exp(-100) * np.array([2, -1, -1]), rtol=1e-14)


@pytest.mark.parametrize("count", [0, 1, 7, 2048, 2049, 50_001])
def test_a_shuffle_holds_every_row_once(count):
    rows = 3 * np.arange(count)
    assert_array_equal(np.sort(shuffled(rows, np.random.default_rng(0))), rows)


def test_a_shuffle_mixes_sorted_rows_and_differs_each_time():
    random, rows = np.random.default_rng(0), np.arange(100_000)
    first, second = shuffled(rows, random), shuffled(rows, random)
    assert np.abs((first < 30_000).reshape(-1, 500).mean(axis=1) - 0.3).max() < 0.08
    assert np.mean(np.abs(np.diff(first)) < 8) < 0.01
    assert np.abs(np.corrcoef([rows, np.argsort(first), np.argsort(second)]) - np.eye(3)).max() < 0.05


@pytest.mark.parametrize("shape", [(1, 1), (38, 1131), (150, 380)])
@pytest.mark.parametrize("dtype", [np.float16, np.float64])
@pytest.mark.parametrize("order", "CF")
def test_the_gram_matrix_of_dense_rows(shape, dtype, order):
    random = np.random.default_rng(0)
    X, scale = random.normal(3, 1, shape).astype(dtype, order=order), random.random(shape[1])
    design = Design(storage_for(X), True, Workers(), scale=scale)
    plain, some = (X - design.centre) * scale, random.integers(0, len(X), len(X) // 2 + 1)
    none = np.empty(0, np.int64)
    assert_allclose(design.row_gram(none), plain @ plain.T, **CLOSE)
    assert_allclose(design.take(some).row_gram(none), plain[some] @ plain[some].T, **CLOSE)


def test_the_check_of_csr_agrees_with_a_search_of_each_row():
    random = np.random.default_rng(0)
    for _ in range(300):
        lengths = random.integers(0, 4, random.choice([2, 600]))
        rows = [np.sort(random.choice(20, length, replace=False)) for length in lengths]
        columns, starts = np.concatenate([*rows, [0]]), np.append(0, lengths.cumsum())
        columns[random.integers(len(columns))] = random.integers(-1, 22)
        rows = np.split(columns, starts)[1:-1]
        expected = "duplicates" if any(len(set(row)) < len(row) for row in rows) else "sound"
        expected = expected if set(columns[:-1]) <= set(range(20)) else "out of range"
        assert native.inspect_csr(columns, starts, 20, 0, len(lengths)) == expected
