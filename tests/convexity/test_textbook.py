"""The three textbook tests, with each worst case worked out again from the function's own formula."""

import math

import numpy as np
import pytest
from declaring import declare

import fastconvex as fc
from fastconvex.convexity import UndefinedError, check_chords, check_hessian, check_tangents, is_psd

each_test = pytest.mark.parametrize("test", [check_chords, check_tangents, check_hessian])
traced_or_sampled = pytest.mark.parametrize("cubic", ["x**3", lambda x: x**3 + 0 * math.atan(x)])


@traced_or_sampled
def test_the_worst_chord(cubic):
    case = check_chords(cubic)
    a, b = (point["x"] for point in case.points)
    assert case.violated
    assert case.slack == pytest.approx((a**3 + b**3) / 2 - ((a + b) / 2) ** 3)
    assert case.slack < -20  # the least in (-4, 4) is -28.4
    assert "breaks the chord inequality" in str(case)


@traced_or_sampled
def test_the_worst_tangent(cubic):
    case = check_tangents(cubic)
    a, b = (point["x"] for point in case.points)
    assert case.violated
    assert case.slack == pytest.approx(b**3 - a**3 - 3 * a**2 * (b - a), rel=1e-3)


@pytest.mark.parametrize(
    "saddle", ["x**2 + 4*x*y + y**2", lambda x, y: x * x + 4 * x * y + math.fsum([y * y])]
)
def test_the_offending_direction(saddle):
    case = check_hessian(saddle)
    assert case.violated
    assert case.slack == pytest.approx(-2, rel=1e-3)
    assert case.direction["x"] * case.direction["y"] == pytest.approx(-0.5, rel=1e-3)


@each_test
@pytest.mark.parametrize(
    ("function", "box"),
    [
        ("x*log(x)", "x>0"),
        ("3*x - y", ""),
        ("(x + 1e8)**2 - 2e8*x - 1e16", ""),
        ("logsumexp(x) + norm(x, 1)", "x=3"),
        ("norm(X, 2)", "X=2x2"),
        (math.lgamma, "x>0"),
        (fc.losses.hinge, ""),
    ],
)
def test_a_convex_function_passes_without_a_claim_of_proof(test, function, box):
    case = test(function, declare(box), samples=50)
    assert (case.violated, case.direction) == (False, None)
    assert case.slack >= 0
    assert "no proof" in str(case)


@each_test
def test_an_objective(test):
    X = np.random.default_rng(0).normal(size=(20, 2))
    assert not test(fc.Objective(X, X[:, 0] > 0), samples=10).violated


def test_only_the_hessian_misses_a_kink():
    assert check_chords("-abs(x)").violated
    assert check_tangents("-abs(x)").violated
    assert "kinks or jumps, which this test cannot see" in str(check_hessian("-abs(x)"))


@each_test
def test_bad_arguments(test):
    with pytest.raises(UndefinedError, match="Require x > 0"):
        test("log(x)")
    with pytest.raises(ValueError, match="samples"):
        test("x", samples=0)
    with pytest.raises(ValueError, match="no variable"):
        test("3")


@pytest.mark.parametrize("seed", range(20))
def test_is_psd_follows_the_signs_of_the_eigenvalues_in_any_units(seed):
    random = np.random.default_rng(seed)
    factor = np.linalg.qr(random.normal(size=(5, 5)))[0] * 10 ** random.uniform(-6, 6, (5, 1))
    assert is_psd(factor * [1, 2, 3, 0, 0] @ factor.T)
    found = is_psd(matrix := factor * [1, 2, 3, 0, -1e-6] @ factor.T)
    assert not found
    assert np.linalg.norm(found.direction) == pytest.approx(1)
    assert found.direction @ matrix @ found.direction < 0


@pytest.mark.parametrize(
    ("matrix", "message"), [([[1, 2], [0, 1]], "not symmetric"), ([[1, 2]], "square"), ([[np.nan]], "NaN")]
)
def test_is_psd_refuses(matrix, message):
    with pytest.raises(ValueError, match=message):
        is_psd(matrix)
