"""Formulas of known curvature (model-labelled), in pairs on the two sides of a rule's edge where possible."""

import numpy as np
import pytest
from declaring import declare
from random_formulas import Judge

import fastconvex as fc
from fastconvex.convexity import check

CONVEX = [
    ("-sum(log(array([5, 6, 7]) - array([[1, 2], [-1, 1], [2, -1]]) @ x))", "x=2 -1<x<1"),
    ("-log(exp(x[0])/sum(exp(x)))", "x=4"),
    ("-log(1 - 1/(1 + exp(-x)))", ""),
    ("sum(abs(x[1:] - x[:-1])) + exp(norm(x)**2)", "x=6"),
    ("(x @ x)/sum(x)", "x=3 x>0"),
    ("x**3/y**2", "x>0 y>0"),
    ("(x - y)*log(x/y)", "x>0 y>0"),
    ("y*logsumexp(x/y)", "x=3 y>0"),
    ("sum(x*log(x/sum(x)))", "x=4 x>0"),
    ("(x + y)/(x*y - z**2)", "x>1 y>1 -1<z<1"),
    ("(x + y)/2 + sqrt((x - y)**2/4 + z**2)", ""),
    ("x**4 + y**4 + 6*x**2*y**2", ""),
    ("x**4 + x**3*y + 2*x**2*y**2 + y**4", ""),
    ("x**4 - 4*x**3 + 6*x**2", ""),
    ("x**3 + y**3 - 3*x*y", "x>0.5 y>0.5"),
    ("x**2 + 2*cos(x)", ""),
    ("x**2 + 1e-12*sin(1e6*x)", ""),
    ("x**2 + y**2 + sin(x)*sin(y)", ""),
    ("x*log(x) + (1 - x)*log(1 - x) - 2*x**2", "0<x<1"),
    ("x/(exp(x) - 1)", "x>0"),
    ("log(sinh(x)/x)", "x>0"),
    ("exp(x) - x**3/6", ""),
    ("sum(x**2)/2 - logsumexp(x)", "x=3"),
    ("sum(x**2) - sum(x[1:]*x[:-1])", "x=30"),
    ("norm(x)**2 - maximum(norm(x) - 1, 0)**2", "x=3"),
    ("(1 + abs(x))*log(1 + abs(x)) - abs(x)", ""),
    ("maximum(x**3, x**2)", ""),
    ("where(x > 0, x**1.5, -x)", ""),
    ("max(x)**2/min(x)", "x=3 x>0"),
    ("sqrt(x**2 + 2*x + 1)", ""),
    ("(x**2 + 1)**0.5", ""),
    ("abs(x)**(pi/3) + maximum(y, 0)**e + norm(v)**sqrt(2)", "v=2"),
    ("(x**2)**(pi/6)", ""),
    ("where(x != 0, (exp(x) - 1)/x, 1)", ""),
    ("where(x != 0, log(sinh(x)/x), 0)", ""),
    ("gammaln(a) - a*log(b)", "a>0 b>0"),
    ("sum(gammaln(a)) - gammaln(sum(a))", "a=3 a>0"),
    ("-log(1 - ndtr(x))", ""),
    ("array([1, 2, 3]) @ sort(abs(x))", "x=3"),
    ("max(abs(eigvalsh(X)))", "X=3x3"),
    ("sqrt(lambda_max(X.T @ X))", "X=3x2"),
    ("x @ inv(X + X.T + 5*eye(2)) @ x", "x=2 X=2x2 -1<X<1"),
    ("1/prod(x)", "x=8 x>0"),  # needs products.log_convex
    ("abs(x**2 - x*y + y**2) - x**2/2", ""),  # needs kinks.never_reached
    ("sum(x)*log(sum(x))", "x=8 x>0"),  # needs composition.of_affine_map
    ("x @ x + 3*sum(x)**2 + sin(x[1:]) @ sin(x[:-1])/4", "x=7"),  # needs second_order._by_intervals
    ("(x @ (eye(10) + ones((10, 10))) @ x)**2", "x=10"),  # needs matrices.quadratic_signs
]
CONCAVE = [
    ("x*log(1 + y/x)", "x>0 y>0"),
    ("huber(x, 1) - x**2", ""),
    ("log_det(X) - log(trace(X))", "X=2x2"),
    ("1/tr_inv(X + X.T + 5*eye(2))", "X=2x2 -1<X<1"),
    ("sum(sort(sqrt(x))[:2])", "x=5 x>0"),
    ("det(X + X.T + 7*eye(3))**(1/3)", "X=3x3 -1<X<1"),
    ("x**0.4*y**0.6", "x>0 y>0"),
    ("(0.3*x**-2 + 0.7*y**-2)**-0.5", "x>0 y>0"),
    ("sqrt(x**2 - y**2)", "x>1 -1<y<1"),
    ("(x*y + y*z + x*z)/(x + y + z)", "x>0 y>0 z>0"),
    ("log(log(1 + exp(x)))", ""),
    ("log(x)*log(1 - x)", "0<x<1"),
    ("(1 + 1/x)**x", "x>0"),
    ("exp(-x**2)", "-0.7071<x<0.7071"),
    ("sin(x)", "0<x<3.14159"),
    ("log(x*y*z)", "x<0 y<0 z>0"),
    ("log(-x*y)", "x<0 y>0"),
    ("log(sqrt(2*x**2))", "x<0"),
]
AFFINE = [
    ("maximum(x, y) + minimum(x, y)", ""),
    ("log(1 + exp(x)) - log(1 + exp(-x))", ""),
    ("cosh(x)**2 - sinh(x)**2", ""),
    ("(x**2 - 1)/(x - 1)", "x>1"),
    ("logsumexp(x + y) - logsumexp(x)", "x=3"),
    ("0.1*x**2 + 0.2*x**2 - 0.3*x**2", ""),
    ("5", ""),
    ("0**x", "x>0"),
]
NEITHER = [
    ("x**2.999999/y**2", "x>0 y>0"),
    ("x**0.4*y**0.600001", "x>0 y>0"),
    ("x**4 + y**4 + 6.0001*x**2*y**2", ""),
    ("x**4 - 4*x**3 + 5.999999999*x**2", ""),
    ("x**3 + y**3 - 3*x*y", "x>0.4999 y>0.5"),
    ("x**2 + 2.000001*cos(x)", ""),
    ("x**2 + 1e-12*sin(1e7*x)", ""),
    ("x*log(x) + (1 - x)*log(1 - x) - 2.00001*x**2", "0<x<1"),
    ("exp(-x**2)", "-0.7072<x<0.7071"),
    ("sin(x)", "0<x<3.1416"),
    ("(x**2 + 1)**0.499", ""),
    ("abs(x)**(3/pi)", ""),
    ("where(x > 0, (exp(x) - 1)/x, 1 + 0.500001*x)", ""),
    ("(6*x - x**2)**2 - 107.9*sqrt(abs(6*x - x**2))", "0<x<5"),
    ("exp(x) - 1e-40*x**2", ""),
    ("log(x) + 1e-15*x**2", "x>0"),
    ("minimum(x**2, 1e100)", ""),
    ("abs(x**2 - 1e-12)", ""),
    ("x**2 + 1e-9*minimum(x - 1e6, 0)", ""),
    ("x**2 + y**2 - 1e-7*abs(x + 2*y - 5)", ""),
    ("x**2 + y**2 + 1e-9*exp(-1e12*((x - 0.3)**2 + (y - 0.7)**2))", ""),
    ("x**2 - 1e-7*sqrt((x - 3)**2)", ""),
    ("where(x > 1, x**2 + 1e-9, x**2)", ""),
    ("(1/(1 + exp(-x)) - 1)**2", ""),
]


@pytest.mark.parametrize(
    ("curvature", "text", "box"),
    [
        (curvature, *case)
        for curvature, cases in {"convex": CONVEX, "concave": CONCAVE, "affine": AFFINE}.items()
        for case in cases
    ],
)
def test_proofs(curvature, text, box):
    verdict = check(text, declare(box), seconds=10)
    assert verdict.curvature == curvature
    assert verdict.is_convex == (curvature != "concave")
    assert curvature in verdict.proof[-1] or "linear function" in verdict.proof[-1]


@pytest.mark.parametrize(("text", "box"), NEITHER)
def test_refutations(text, box):
    verdict, judge = check(text, declare(box), seconds=10), Judge(text)
    assert (verdict.curvature, verdict.is_convex) == ("neither", False)
    assert judge.excess(*verdict.not_convex) > 0 > judge.excess(*verdict.not_concave)


def test_a_witness_has_the_shapes_of_its_variables():
    a, b = check("sum((U @ v - 1)**2) + t", declare("U=3x2 v=2")).not_convex
    assert (a["U"].shape, a["v"].shape, type(a["t"])) == ((3, 2), (2,), float)
    ends, middle = [(p["U"], p["v"]) for p in (a, b)], ((a["U"] + b["U"]) / 2, (a["v"] + b["v"]) / 2)
    first, second, between = (np.sum((U @ v - 1) ** 2) for U, v in [*ends, middle])
    assert between > (first + second) / 2


def test_a_printed_proof_reads_from_the_inside_out():
    assert str(check("exp(-sqrt(x))", {"x": fc.Variable(low=0)})).splitlines() == [
        "exp(-sqrt(x)) is convex for x > 0.",
        "",
        "  1. sqrt(x) is concave: its second derivative is -0.25/x**1.5 < 0.",
        "  2. -sqrt(x) is convex: it is a negative multiple of a concave function.",
        "  3. exp(-sqrt(x)) is convex: exp(t) is convex and increasing, and t = -sqrt(x) is convex.",
    ]
    assert "second derivative is 1/x > 0" in str(check("x*log(x)", {"x": fc.Variable(low=0)}))


def test_unknown_says_what_was_established():
    verdict = check("norm(X @ X.T)", declare("X=2x2"), seconds=0.3)  # convex, by no rule that is known
    assert (verdict.curvature, verdict.is_convex, verdict.not_convex) == ("unknown", None, None)
    assert verdict.not_concave
    assert verdict.proof[0].startswith("It is not concave")
    assert verdict.proof[1] == "No rule proved it convex, and no chord refuted that."


def test_no_proof_stands_while_the_domain_is_in_doubt():
    """The logarithm's argument is 1, by an identity that the checker does not know."""
    verdict = check("x**2 + 0*log(sin(x + y) - sin(x)*cos(y) - cos(x)*sin(y) + 1)", seconds=0.3)
    assert verdict.curvature == "unknown"
    assert "It is convex if it is defined on the whole box." in verdict.proof


def test_a_verdict_has_no_truth_value():
    with pytest.raises(TypeError, match="is_convex"):
        bool(check("x**3"))
