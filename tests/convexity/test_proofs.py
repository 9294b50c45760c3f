"""Proofs of a requested kind, and how proofs read in a terminal and in a notebook."""

import re

import numpy as np
import pytest
from declaring import declare

from fastconvex.convexity import check, check_set
from fastconvex.convexity.explaining.notebook import markdown

METHODS = {
    "definition": "the definition",
    "first-order": "first-order condition",
    "second-order": "second-order condition",
}
SMOOTH = [
    ("x**2", ""),
    ("log(x)", ""),
    ("log(1 + exp(-x))", ""),
    ("x**a", "x>0 ?a>1"),
    ("x**2/y", "y>0"),
    ("logsumexp(x)", "x=4"),
    ("sum((A @ x - b)**2) + x @ x / C", "x=4 ?A=5x4 ?b=5 ?C>1"),
    ("sum((A @ x - b)**2)", "x=2 ?A=4x2 ?b=4"),
]


def written(verdict, pattern):
    """The formula in a step of the proof, as a function of its names."""
    text = re.search(pattern, " ".join(verdict.proof))[1]
    return lambda **names: eval(text, vars(np), names)


@pytest.mark.parametrize("by", METHODS)
@pytest.mark.parametrize(("text", "box"), SMOOTH)
def test_each_kind_of_proof_can_be_asked_for(text, box, by):
    verdict = check(text, declare(box), by=by, seconds=10)
    assert verdict.curvature == check(text, declare(box)).curvature
    assert verdict.proof[-1].endswith(f"{METHODS[by]}.")
    assert not verdict.notes


def test_what_is_written_out_is_right():
    def f(x):
        return 1 / x + x**2

    x, y, theta, h, positive = 0.7, 1.9, 0.3, 1e-4, declare("x>0")
    verdict = check("1/x + x**2", positive, by="second-order")
    slope = written(verdict, r"f'\(x\) = (.*?)\. ")(x=x)
    assert slope == pytest.approx((f(x + h) - f(x - h)) / (2 * h), rel=1e-5)
    second = written(verdict, r"f''\(x\) = (.*?) > 0")(x=x)
    assert second == pytest.approx((f(x + h) - 2 * f(x) + f(x - h)) / h**2, rel=1e-5)
    gap = written(check("1/x + x**2", positive, by="first-order"), r"\(y - x\) = (.*?), which")
    assert gap(x=x, y=y) == pytest.approx(f(y) - f(x) - slope * (y - x))
    gap = written(check("1/x", positive, by="definition"), r"\*y\) = (.*?), which")
    assert gap(x=x, y=y, theta=theta) == pytest.approx(
        theta / x + (1 - theta) / y - 1 / (theta * x + (1 - theta) * y)
    )


def test_a_kink_has_a_proof_by_the_definition_and_none_by_derivatives():
    text, box = "exp(abs(x[0])) + max(x) + norm(x - 1, 3)", declare("x=2")
    assert "triangle inequality" in str(check(text, box, by="definition"))
    verdict = check(text, box, by="second-order")
    assert verdict.is_convex
    assert "kinks" in verdict.notes[0]


def test_asking_for_a_proof_does_not_change_a_refutation():
    assert check("x**3", by="definition").curvature == "neither"
    with pytest.raises(ValueError, match="'first-order'"):
        check("x**2", by="first")


def test_the_square_is_not_proved_from_itself():
    assert check("x**2").proof == ["x**2 is convex: its second derivative is 2 > 0."]


def test_the_rows_of_a_data_set_share_one_step():
    X, y = np.random.default_rng(0).normal(size=(2, 50, 4))
    verdict = check(lambda w: np.sum((X @ w - y[:, 0]) ** 2), declare("w=4"))
    assert len(verdict.proof) == 2
    assert "each of its 50 terms is t**2 at an affine map" in verdict.proof[1]
    assert not re.search(r"\d{8}", str(verdict))


@pytest.mark.parametrize("by", METHODS)
def test_least_squares_on_data_is_not_multiplied_out(by):
    A = np.random.default_rng(0).normal(size=(10, 3))
    verdict = check(lambda w: ((A @ w - 1) ** 2).sum(), declare("w=3"), by=by, seconds=10)
    assert not verdict.notes
    assert max(map(len, verdict.proof)) < 300


def test_a_notebook_gets_latex():
    shown = check("x**2/y", declare("y>0"), by="second-order")._repr_markdown_()
    assert shown.startswith(r"**$\frac{x^{2}}{y}$ is convex for real $x$, $y > 0$.**")
    assert r"\begin{bmatrix} \frac{2}{y} & " in shown
    assert "`" not in shown
    for verdict in check("a*x + b"), check("x**2", by="definition"), check_set("x**2 <= y"):
        prose = re.sub(r"\$[^$]*\$|`[^`]*`", "", verdict._repr_markdown_())
        assert not re.search(r"[$^]|\w\*+\w", prose)


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("2*(1/3)", r"$2 \cdot \frac{1}{3}$"),
        ("(x > 0) + np.exp(x)", r"$\left(x > 0\right) + e^{x}$"),
        ("norm(X, 'nuc')", r"$\left\Vert X \right\Vert_{\operatorname{nuc}}$"),
        ("f''(x) = 1e-09", r"$f''\left(x\right) = 10^{-9}$"),
        ("a sum for every A in R^2", r"a sum for every $A$ in $\mathbb{R}^{2}$"),
    ],
)
def test_typesetting_keeps_a_formulas_meaning(text, latex):
    assert markdown(text, [], []).startswith(f"**{latex}.**")
