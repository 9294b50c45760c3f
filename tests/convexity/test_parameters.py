"""A verdict with parameters holds for every value within their closed bounds."""

import numpy as np
import pytest
from declaring import declare
from scipy import special

import fastconvex as fc
from fastconvex.convexity import UndefinedError, check, check_chords

DATA = "w=3 ?X=6x3 ?y=6"


@pytest.mark.parametrize(
    ("curvature", "text", "box"),
    [
        ("affine", "trace(A.T @ X) + b", "X=2x3 ?A=2x3 ?b"),
        ("convex", "exp(a*x)", "?a"),
        ("convex", "x**a", "x>0 ?a>1"),
        ("convex", "x**a", "x>0 ?a<0"),
        ("concave", "x**a", "?0<a<1"),
        ("convex", "norm(x, p)", "x=3 ?p>1"),
        ("concave", "(a*x**r + (1 - a)*y**r)**(1/r)", "x>0 y>0 ?0<a<1 ?0.1<r<1"),
        ("concave", "x**a*y**(1 - a)", "x>0 y>0 ?0<a<1"),
        ("convex", "x**2 + a*sin(x)", "?-2<a<2"),
        ("convex", "huber(x, M)", "?M>0"),
        ("convex", "x @ A.T @ A @ x", "x=3 ?A=4x3"),
        ("convex", "-sum(log(b - A @ x))", "x=3 ?A=4x3 ?b=4"),
        ("convex", "sum(rel_entr(p, q))", "q=3 q>0 ?p=3 ?p>0"),
        ("convex", "sum(log(1 + exp(-y*(X @ w + b)))) + w @ w / C", f"{DATA} ?C>0.01"),
        ("convex", "mean(maximum(0, 1 - y*(X @ w + b))) + lam*norm(w, 1)", f"{DATA} ?lam>0"),
        ("convex", "sum(log(cosh(X @ w - y)))", DATA),
    ],
)
def test_a_family_is_proved(curvature, text, box):
    assert check(text, declare(box), seconds=10).curvature == curvature


@pytest.mark.parametrize(
    ("text", "box"),
    [
        ("x**a", "x>0 ?a>0.999"),
        ("x**a", "x>0 ?a>0"),
        ("abs(x)**a", "?0<a<1"),
        ("x**2 + a*sin(x)", "?-2<a<2.001"),
        ("x @ P @ x", "x=2 ?P=2x2 ?P>0"),
        ("norm(x, p)", "x=2 ?p>0.9"),
    ],
)
def test_a_refutation_gives_the_value_that_breaks_it(text, box):
    declarations = declare(box)
    verdict = check(text, declarations, seconds=10)
    a, b = verdict.not_convex
    middle = {name: (a[name] + b[name]) / 2 for name in a}
    first, between, last = (
        eval(text, {"sin": np.sin, "norm": np.linalg.norm}, point) for point in (a, middle, b)
    )
    assert between > (first + last) / 2
    (name,) = (name for name, each in declarations.items() if isinstance(each, fc.Parameter))
    assert np.all(a[name] == b[name])
    assert np.all(a[name] >= declarations[name].low)
    assert f"It is not convex for {name} = " in verdict.proof[0]


def test_zero_to_the_zero_is_one():
    assert check("abs(x)**a", declare("?0<a<0"), seconds=10).is_convex
    assert check("0**a*x**2 - x**2", declare("?0<a<1"), seconds=1).is_convex is False


@pytest.mark.parametrize("text", ["x**2/a", "a**x", "x**2 + log(a)"])
def test_a_bound_at_which_it_is_undefined_is_an_error(text):
    with pytest.raises(UndefinedError, match="may equal its bounds") as caught:
        check(text, declare("?a>0"))
    assert caught.value.point["a"] == 0
    assert check(text, declare("?a>0"), where="a > 0").is_convex


def test_constraints_may_tie_parameters_together():
    assert check("(b - a)*x**2", declare("?a ?b"), where="a <= b").is_convex
    assert check("(b - a)*x**2", declare("?a ?b"), where="a <= b + 1").is_convex is False
    assert check("x**2", declare("?a"), where="a > 1 and a < 0").notes


def test_python_functions_take_parameters():
    assert check(lambda w, X, y: np.logaddexp(0, -y * (X @ w)).sum(), declare(DATA)).is_convex
    assert check(lambda a, x: x * x if a > 0 else abs(x), declare("?a")).is_convex
    a, b = check(lambda x, a: a * special.i0(x), declare("?a")).not_convex  # which is only sampled
    assert a["a"] == b["a"] < 0


@pytest.mark.parametrize(
    ("text", "box", "words"),
    [
        ("a*x + b", "", '{"a": fc.Parameter(), "b": fc.Parameter()}'),
        ("x**p", "x>0", "p is not declared, so it was taken for a variable"),
        ("norm(x) + sum(x**2)", "", '{"x": fc.Variable(3)}'),
        (lambda x: np.prod(x - 1), "", '{"x": fc.Variable(3)}'),
        ("x**3", "X>0", "X is declared, but the formula has x"),
        ("x**2 + y**2 <= 1", "", "use check_set"),
        (lambda x, y: max(x, y) + np.sum([x, y]), "", None),
        (lambda x: np.prod(x - 1), "x", None),
        ("a*x", "a>0", None),
        ("a*b", "", None),
        ("max(x, y) + sum(v*t)", "v=2", None),
    ],
)
def test_the_verdict_says_what_it_assumed_of_undeclared_names(text, box, words):
    verdict = check(text, declare(box), seconds=0.1)
    assert words in verdict.notes[0] if words else not verdict.notes
    assert ("Note:" in str(verdict)) == bool(words)


def test_what_takes_one_function_refuses_a_parameter():
    for call in check_chords, lambda text, given: fc.minimize(text, variables=given):
        with pytest.raises(ValueError, match="a is a Parameter"):
            call("a*x**2", declare("?a>1"))
    with pytest.raises(ValueError, match="No number lies between"):
        fc.Parameter(low=1, high=0)
