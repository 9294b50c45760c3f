"""Rounding is no witness against a Python function, and a real dent of 1e-11 still is."""

import math

import numpy as np
import pytest
from declaring import declare
from scipy import special

from fastconvex.convexity import Sublevel, check, check_chords, check_hessian, check_set, check_tangents

RETURNS = np.random.default_rng(3).normal(size=(3, 5)) * [1, 2, 0.1, 5, 1]
COVARIANCE = np.cov(RETURNS, rowvar=False)  # of rank 2
SINGLE = np.cov(RETURNS, rowvar=False, dtype=np.float32)
EIGENVALUES = np.array([-2.7755575615628914e-17, math.e])
CENTRING = np.eye(3) - math.pi / 3 / math.pi - np.finfo(float).eps / 4


def guarded(x):
    if x <= 0.1:
        raise ValueError("x is too small.")
    return math.pi * x * x


def huber(delta, step=0.0):
    return lambda r: r * r / 2 if abs(r) < delta else delta * abs(r) - delta * delta / 2 + step


def cobb_douglas(*shares):
    return lambda q: -np.prod(q ** np.array([*shares, 1 - sum(shares)]))


def untraced(function):
    return lambda x: function(np.asarray(x, dtype=np.longdouble).astype(float))


@pytest.mark.parametrize(
    ("function", "box"),
    [
        *[(huber(delta), "") for delta in (0.1, 0.7, 1.345, 1 / 7, 123.4, 1e-5)],
        *[(cobb_douglas(share), "q=2 q>0") for share in (0.7, 0.9, 1 / 3)],
        (cobb_douglas(0.1, 0.2), "q=3 q>0"),
        (lambda x: -np.log(x - (1 - 0.9)), f"x>{1 - 0.9}"),
        (guarded, "x>0.1"),
        (lambda x: -np.log(x - 1 / 3), f"x>{1 / 3}"),
    ],
)
def test_a_constant_is_read_as_it_was_before_rounding(function, box):
    assert check(function, declare(box), seconds=10).curvature == "convex"


def test_the_proof_says_how_it_read_a_constant():
    assert check(huber(0.1)).proof[0].endswith("0.005000000000000001 as 0.005.")


CONVEX_BUT_FOR_ROUNDING = [
    *[(huber(delta), "") for delta in (math.pi, math.sqrt(2) * 1e3, 0.123456789, np.float32(0.3))],
    (lambda r: huber(math.e)(r) - math.e**2 / 2, ""),
    *[(cobb_douglas(share), "q=2 q>0") for share in (0.999999, 1 / math.e, math.log(2) / 7)],
    (lambda w: w @ COVARIANCE @ w, "w=5"),
    (lambda w: w @ SINGLE @ w, "w=5"),
    (lambda w: w @ SINGLE.astype(float) @ w, "w=5"),
    (lambda w: sum(COVARIANCE[i, j] * w[i] * w[j] for i in range(5) for j in range(5)), "w=5"),
    (lambda w: np.sqrt(w @ COVARIANCE @ w), "w=5"),
    (lambda w: np.sqrt(w @ CENTRING @ w), "w=3"),
    (lambda z: EIGENVALUES @ z**2, "z=2"),
    (lambda x: abs(x) + (math.sqrt(2) ** 2 * x * x - 2 * x * x) * -1, ""),
    (lambda x, y: math.pi * x * x + 2 * math.sqrt(math.pi * math.e) * x * y + math.e * y * y, ""),
]


@pytest.mark.parametrize(("function", "box"), CONVEX_BUT_FOR_ROUNDING)
def test_rounded_constants_refute_nothing(function, box):
    assert check(function, declare(box), seconds=0.3).not_convex is None
    for test in check_chords, check_tangents, check_hessian:
        assert not test(function, declare(box), samples=20).violated


def test_rounded_constants_refute_no_set():
    valley = Sublevel(lambda z: EIGENVALUES * 1e14 @ z**2, 1, declare("z=2"))
    assert check_set(valley, seconds=0.6).is_convex is None
    assert check_set(Sublevel(lambda z: z**2 @ [-0.003, 1], 1, declare("z=2")), seconds=10).is_convex is False


@pytest.mark.parametrize(
    ("function", "box"),
    [
        (untraced(lambda x: special.log_softmax(x) @ [0, -1, 0]), "x=3"),
        (untraced(lambda x: special.log_softmax(x)[1] / -3), "x=2"),
        (untraced(lambda x: -1e6 * special.log_softmax(x)[0] + 1e-20 * x @ x), "x=2 -300<x<300"),
        (untraced(lambda x: np.log(1 + np.exp(-x)) / 7), "x>33"),
        (untraced(lambda x: (np.hypot(x, 1) - x) / 3), "x>1e5"),
        (untraced(lambda x: (1e8 + np.exp(-x) - 1e8) / 3), "x>10"),
        (untraced(lambda w: w @ COVARIANCE @ w), "w=5"),
        (untraced(huber(0.1)), ""),
        (untraced(lambda x: -np.log(1 - special.expit(x))), ""),
        (untraced(lambda x: float(special.log_softmax(x.astype("f4"))[0]) / -3), "x=2 -1e4<x<1e4"),
    ],
)
def test_the_rounding_of_a_sampled_function_refutes_nothing(function, box):
    verdict = check(function, declare(box), seconds=0.5)
    assert "could only be sampled" in str(verdict)
    assert verdict.not_convex is None
    assert not check_chords(function, declare(box)).violated
    assert not check_tangents(function, declare(box)).violated


@pytest.mark.parametrize(
    ("function", "box"),
    [
        (huber(math.pi, step=1e-11), ""),
        (lambda x, y: -(x ** (1 / math.e)) * y ** (1 - 1 / math.e + 1e-11), "x>0 y>0"),
        (lambda w: w @ (COVARIANCE - 1e-10 * np.eye(5)) @ w, "w=5"),
        (lambda z: z**2 @ np.array([-1e-20, 1]), "z=2"),
        (lambda x: math.pi * x * x - math.e * 1e-25 * abs(x), ""),
        (lambda x: 1e-30 * math.erf(x), ""),
        (lambda x: math.floor(x) / 1000, ""),
        (untraced(lambda x: x * x * (abs(x) < 30)), ""),
        (untraced(lambda x: np.minimum(x * x, 900)), ""),
        (untraced(lambda x: np.minimum(np.maximum(x, 0), 1) / 3), ""),
        ("x**0.7*y**0.30000000000000004*-1", "x>0 y>0"),
        ("where(abs(x) < 0.1, x**2/2, 0.1*abs(x) - 0.005000000000000001)", ""),
    ],
)
def test_a_slight_dent_is_still_refuted(function, box):
    assert check(function, declare(box), seconds=10).is_convex is False
