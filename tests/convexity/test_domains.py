"""Constraints and natural domains, on both sides of the edge where possible."""

import numpy as np
import pytest
from declaring import declare

from fastconvex.convexity import (
    AffineImage,
    AffinePreimage,
    Ball,
    Box,
    Halfspace,
    Hyperplane,
    LineSegment,
    Sublevel,
    UndefinedError,
    check,
    check_set,
)

SEMIDEFINITE = ["P == P.T", "lambda_min(P) >= 0"]
DEFINITE = ["X == X.T", "lambda_min(X) > 0"]


@pytest.mark.parametrize(
    ("curvature", "text", "box", "words"),
    [
        ("concave", "log(x - y)", "", "on its natural domain (x > y)"),
        ("concave", "sqrt(1 - x**2 - y**2)", "", "(x**2 + y**2 <= 1)"),
        ("concave", "sqrt(x*(1 - x))", "", "(x*(1 - x) >= 0)"),
        ("concave", "log(log(x))", "", "(x > 0, log(x) > 0)"),
        ("concave", "sum(entr(x)) + entr(1 - sum(x))", "x=10", "(x > 0, sum(x) < 1)"),
        ("concave", "log(t**2 - x @ x)", "x=2 t>0", "natural"),
        ("concave", "log_det(X)", "X=3x3", "(X symmetric, X positive definite)"),
        ("convex", "lambda_max(X)", "X=2x2", "(X symmetric)"),
        ("convex", "1/x - sqrt(x)", "", "(x > 0)"),
        ("affine", "sign(x) + 0*sqrt(x)", "", "inside its natural domain (x > 0)"),
        ("neither", "x*log(x - y)", "", "(x > y)"),
    ],
)
def test_the_natural_domain_is_used_and_stated(curvature, text, box, words):
    verdict = check(text, declare(box), seconds=10)
    assert verdict.curvature == curvature
    assert words in verdict.domain
    assert verdict.domain in str(verdict)


@pytest.mark.parametrize(
    "text",
    [
        "1/x",
        "sqrt(x*y)",
        "log(1 - 1/x**2)",
        "sqrt(-x**2)",
        "sqrt(x**2*(x - 1))",
        "(exp(x) - 1)/x",
        "log(x*x - y*y)",
    ],
)
def test_a_natural_domain_that_is_not_convex_or_has_no_interior_is_an_error(text):
    with pytest.raises(UndefinedError):
        check(text)


@pytest.mark.parametrize(
    ("curvature", "text", "box", "where"),
    [
        ("convex", "x*y", "", "x == y"),
        ("concave", "x*y", "", "x + y == 1"),
        ("neither", "x*y*z", "", "x + y == 1"),
        ("affine", "x**2 - y**2", "", "x - y == 1"),
        ("convex", "sum(x*log(x))", "x=5", ["sum(x) == 1"]),
        ("convex", "(x + y)**3", "", "x + y >= 0"),
        ("neither", "(x + y)**3", "", "x + y >= -0.001"),
        ("concave", "cos(x + y)", "", "abs(x + y) <= 1.57"),
        ("neither", "cos(x + y)", "", "abs(x + y) <= 1.58"),
        ("convex", "1/(1 - x**2 - y**2)", "", "x**2 + y**2 < 1"),
        ("convex", "x**3 + y**3 - 3*x*y", "x>0 y>0", "4*x*y >= 1"),
        ("neither", "x**3 + y**3 - 3*x*y", "x>0 y>0", "4*x*y >= 0.99"),
        ("convex", "(x - y)**3 + (x - y)*y + y**2", "", "x - y > 1/12"),
        ("neither", "(x - y)**3 + (x - y)*y + y**2", "", "x - y > 1/13"),
        ("convex", "x @ P @ x/2 + q @ x", "x=3 ?P=3x3 ?q=3", SEMIDEFINITE),
        ("neither", "x @ P @ x", "x=2 ?P=2x2", ["P == P.T", "lambda_min(P) >= -1"]),
        ("concave", "log(det(X))", "X=3x3", DEFINITE),
        ("convex", "trace(inv(X)) + x @ inv(X) @ x", "x=3 X=3x3", DEFINITE),
        ("convex", "x @ solve(X, x)", "x=2 ?X=2x2", DEFINITE),
        ("concave", lambda X: np.linalg.slogdet(X)[1], "X=2x2", "lambda_min(X) >= 0.1"),
        ("neither", "det(X)", "X=2x2", DEFINITE),
        ("neither", "log(det(X))", "X=2x2", "lambda_min((X + X.T)/2) > 0"),
        ("convex", "x*y", "", LineSegment([0, 0], [1, 2])),
        ("concave", "x*y", "", Hyperplane([1, 1], 1)),
        ("affine", "x*y", "", Box([0, 1], [2, 1])),
        ("convex", "x[0]**3", "x=2", Ball([1, 0])),
        ("neither", "x[0]**3", "x=2", Ball([0.99, 0])),
        ("convex", "x*y", "", AffineImage(Ball([0]), [[1], [1]])),
        ("convex", "(x + y)**3", "", AffinePreimage(Box([0], [1]), [[1, 1]])),
        ("convex", "x**3", "", Sublevel("y**2 - x") & Halfspace([0, 1], 0)),
        ("convex", "x**3 + y**2", "", lambda x, y: x > y * y),
        ("convex", lambda x, y: x * y, "", "x == 2*y"),
        ("concave", "sin(x)", "", "0 <= x <= pi"),
        ("convex", "sin(x + y)", "", "-pi <= x + y <= 0"),
        ("convex", "cos(x)", "", "pi/2 < x < 3*pi/2"),
        ("convex", "tan(x)", "", "0 <= x < pi/2"),
        ("neither", "sin(x)", "", "0 <= x <= pi + 1e-9"),
        ("neither", "cos(x)", "", "-pi/2 - 1e-9 < x < pi/2"),
    ],
)
def test_constraints(curvature, text, box, where):
    assert check(text, declare(box), where=where, seconds=10).curvature == curvature


def test_a_witness_meets_the_constraints():
    for end in check("x*y*z", where=["x + y == 1", "z**2 + x**2 < 0.01"]).not_convex:
        assert end["x"] + end["y"] == pytest.approx(1)
        assert end["z"] ** 2 + end["x"] ** 2 < 0.01


def test_an_error_names_no_point_that_only_rounding_puts_in_the_domain():
    assert check("log(det(2*X))", declare("X=3x3"), where=DEFINITE, seconds=1).curvature in (
        "concave",
        "unknown",
    )


def test_a_width_that_may_be_negative_is_an_error_of_the_domain():
    with pytest.raises(UndefinedError, match="Huber"):
        check("std(cumsum(huber(x, a)))", declare("x=2 x>0 ?-1<a<1"))


def test_a_jump_on_the_boundary_counts():
    assert check("sign(x)", where="x > 0").curvature == "affine"
    assert not check("sign(x)", where="x >= 0", seconds=0.2).is_convex
    assert not check("sign(x) + 0*sqrt(x)", where="x >= 0", seconds=0.2).domain.endswith("x >= 0")


def test_a_strict_constraint_on_a_root_includes_the_roots_zero():
    a, b = check("where(x > 0, x**2, -5)", where="sqrt(x) < 1", seconds=10).not_convex
    assert a["x"] == 0 < b["x"] < 1


@pytest.mark.parametrize(
    "jumping", ["y + 5*(x <= 0) >= 1", "sign(x) + y**2 >= 1", "where(x > 0, y, y**2 - 1) == 0"]
)
def test_a_constraint_that_jumps_on_the_boundary_is_not_judged_by_the_interior(jumping):
    """Each makes a convex set for x > 0, and adds points at x = 0 that spoil it."""
    assert not check_set(["x >= 0", jumping], seconds=0.1).is_convex
    assert check("x + y**2", where=["x >= 0", jumping]).domain.endswith("without the boundary")


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("x**2 >= 1", "not provably so"),
        ("x**2 + y**2 == 1", "not provably so"),
        ("x > 0 or y > 0", "not provably so"),
        (Ball([0, 0]) | Ball([3, 0]), "is a union"),
        ("x > 1 and x < 0", "No point was found"),
        (["x == 1", "x == 2"], "No point was found"),
        ("x**2 + y**2 <= 0", "No point was found"),
        ("x + y", "compares nothing"),
        ("x = y", "with =="),
        ("z > 0", "names z"),
        (Ball([0, 0, 0]), "3 entries"),
        (3, "takes constraints"),
    ],
)
def test_bad_constraints(where, message):
    with pytest.raises((ValueError, TypeError), match=message):
        check("x*y", where=where)
