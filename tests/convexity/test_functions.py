"""Python functions, losses and objectives."""

import math

import numpy as np
import pytest
from declaring import declare
from numpy.testing import assert_allclose
from scipy import special

import fastconvex as fc
from fastconvex.convexity import UndefinedError, check
from fastconvex.convexity.subject import subject_of

X = np.random.default_rng(0).normal(size=(30, 3))
SIGNS = np.where(X[:, 0] + X[:, 1] > 0.3, 1, -1)


def huber(x, width=1.5):
    if abs(x) <= width:
        return x * x / 2
    return width * (abs(x) - width / 2)


@pytest.mark.parametrize(
    ("function", "box", "curvature"),
    [
        (huber, "", "convex"),
        (np.exp, "", "convex"),
        (math.log, "x>0", "concave"),
        (lambda x, y: math.exp(x) + max(y, 0) + huber(x - 1), "", "convex"),
        (lambda x: max(abs(entry) for entry in x), "x=10", "convex"),
        (lambda x: 2 * min(x), "x=10", "concave"),
        (lambda x: sum(huber(entry - 1) for entry in x), "x=3", "convex"),
        (lambda x: np.linalg.norm(x - 1) + special.logsumexp(x), "x=3", "convex"),
        (lambda w: np.logaddexp(0, -SIGNS * (X @ w)).mean() + w @ w, "w=3", "convex"),
        (lambda x, y, z: (x * y * z) ** (1 / 3), "x>0 y>0 z>0", "concave"),
        (lambda x: x * x + (1e-9 if x > 1234.5 else 0), "", "neither"),
    ],
)
def test_a_function_is_traced(function, box, curvature):
    assert check(function, declare(box), seconds=10).curvature == curvature


def test_sampling_refutes():
    verdict = check(math.atan)
    a, b = (end["x"] for end in verdict.not_convex)
    assert verdict.curvature == "neither"
    assert math.atan((a + b) / 2) > (math.atan(a) + math.atan(b)) / 2


@pytest.mark.parametrize(
    ("function", "box"),
    [
        (math.atan, "x<0"),
        (lambda x: (x + 1e8) ** 2 - 2e8 * x - 1e16 + 0 * math.atan(x), ""),  # its rounding is not convex
        (lambda x: float(np.float32(x)) ** 2, "-9<x<9"),
        (lambda x: np.exp(np.float32(x)) - 1, ""),
    ],
)
def test_sampling_never_proves_and_is_not_misled_by_rounding(function, box):
    verdict = check(function, declare(box))
    assert (verdict.curvature, verdict.not_convex) == ("unknown", None)
    assert "could only be sampled" in str(verdict)


def test_a_trace_that_differs_from_the_function_is_not_believed():
    def swallows_the_failure(x):
        try:
            return -math.cosh(math.atan(x))
        except Exception:
            return x * x

    assert check(swallows_the_failure).is_convex is False
    assert check(lambda x: -x * x if isinstance(x, float) else x * x).is_convex is False


def test_a_function_that_fails():
    with pytest.raises(UndefinedError, match="Require x > 0"):
        check(lambda x: 1 + math.log(x * x))
    with pytest.raises(UndefinedError, match=r"fails at x = .*: (math domain|expected a)"):
        check(lambda x: math.acos(x) if x < 2 else math.gamma(-1))
    for of_a_vector in lambda x: x[0] ** 2, lambda x: x.sum(), lambda x: sum(X @ x):
        with pytest.raises((TypeError, UndefinedError), match="x is not declared"):
            check(of_a_vector)
    with pytest.raises(ValueError, match="one number"):
        check(lambda x: x, declare("x=2"))
    with pytest.raises(ValueError, match="parameters are"):
        check(lambda x, y: x + y, declare("x>0 z>0"))


@pytest.mark.parametrize("name", fc.losses.__all__)
def test_the_built_in_losses(name):
    loss, margins = getattr(fc.losses, name), np.arange(-4, 4, 0.25)
    assert check(loss).is_convex is (name != "zero_one")
    assert_allclose(subject_of(loss, None).chords().values(margins[:, None]), loss(margins))


def test_the_zero_one_loss_has_a_witness():
    a, b = (end["m"] for end in check(fc.losses.zero_one).not_convex)
    assert fc.losses.zero_one((a + b) / 2) > fc.losses.zero_one([a, b]).mean()


@pytest.mark.parametrize("loss", ["logistic", "hinge", "squared_hinge", "modified_huber"])
@pytest.mark.parametrize("options", [{}, {"l1_ratio": 0.5}, {"C": np.inf}])
def test_an_objective_is_proved_from_its_loss(loss, options):
    verdict = check(fc.Objective(X, SIGNS, loss, **options))
    assert verdict.curvature == "convex"
    assert ("penalty" in str(verdict)) == ("C" not in options)


@pytest.mark.parametrize("function", [lambda margin: math.exp(-margin), lambda t, /: math.exp(-t), np.cosh])
def test_a_users_convex_loss(function):
    loss = fc.margin_loss(function)
    assert check(loss).curvature == check(fc.Objective(X, SIGNS, loss)).curvature == "convex"


def test_a_users_loss_that_is_not_convex():
    ramp = fc.margin_loss(lambda m: min(max(1 - m, 0.0), 2.0))
    objective = fc.Objective(X, SIGNS, ramp, C=100)
    assert check(ramp).curvature == "neither"
    a, b = (end["theta"] for end in check(objective).not_convex)
    assert objective.value((a + b) / 2) > (objective.value(a) + objective.value(b)) / 2
