"""The witness plot and the `convexity` command."""

import json

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import fastconvex as fc
from fastconvex.cli import main
from fastconvex.convexity import check


def drawn(verdict, which=None):
    """The heights of the curve, of the chord's ends, and of the chord and the curve at the midpoint."""
    figure = Figure((5, 4), dpi=40)
    ax = fc.plot.witness(verdict, which, ax=figure.subplots())
    figure.draw_without_rendering()
    return ax, *(line.get_xydata() for line in ax.lines)


@pytest.mark.parametrize(("which", "side"), [(None, 1), ("not_concave", -1)])
def test_the_curve_is_drawn_with_its_chord(which, side):
    verdict = check("x**3")
    _, curve, chord, gap = drawn(verdict, which)
    assert_allclose(curve[:, 1], curve[:, 0] ** 3, atol=1e-12)
    assert_allclose(chord, [[end["x"], end["x"] ** 3] for end in getattr(verdict, which or "not_convex")])
    assert_allclose(gap[0], chord.mean(axis=0))
    assert side * (gap[1, 1] - gap[0, 1]) > 0


@pytest.mark.parametrize(
    ("function", "variables"),
    [
        ("x**2 - 1e-6*abs(x - 3.25)", None),
        ("trace(X @ X)", {"X": fc.Variable((2, 2))}),
        ("log(x)", {"x": fc.Variable(low=0)}),
        (fc.losses.zero_one, None),
        ("log(x - y)", None),
        ("x**a", {"x": fc.Variable(low=0), "a": fc.Parameter(low=0.999)}),
    ],
)
def test_the_gap_is_large_enough_to_see(function, variables):
    ax, curve, _, gap = drawn(check(function, variables))
    assert np.isfinite(curve[len(curve) // 4 : -len(curve) // 4]).all()
    assert gap[1, 1] - gap[0, 1] > 0.01 * np.ptp(ax.get_ylim())


def test_a_proof_has_no_witness_to_draw():
    with pytest.raises(ValueError, match="the curvature is convex"):
        fc.plot.witness(check("x**2"), "not_convex")


@pytest.mark.parametrize(
    ("arguments", "headline"),
    [
        (["x*log(x)", "--where", "x>0"], "x*log(x) is convex for x > 0."),
        (["x**a", "--where", "x>0", "--parameter", "a>=1"], "convex for x > 0, for every a >= 1."),
        (["x**2/C + a*x", "--parameter", "C>0, a"], "is convex where C>0"),
        (["trace(A.T @ X)", "--shape", "X=2x3", "--parameter", "A=2x3"], "is affine"),
        (["x*y", "--where", "x + y == 1, maximum(x, y) < 2"], "is concave where"),
        (["-x**2"], "-x**2 is concave for real x."),
        (["x/y", "--where", "0<x<1 and 2>y", "--where", "y>1/2"], "for 0 < x < 1, 0.5 < y < 2."),
        (["sin(x)", "--where", "0 < x < pi"], "sin(x) is concave for 0 < x < 3.14159265358979"),
        (["norm(X, 2)", "--shape", "X=2x3"], "norm(X, 2) is convex for X in R^2x3."),
    ],
)
def test_the_command_prints_the_verdict(arguments, headline, capsys):
    assert main(["convexity", *arguments]) == 0
    assert headline in capsys.readouterr().out.splitlines()[0]


def test_the_command_writes_the_proof_that_is_asked_for_and_notes_in_flags(capsys):
    assert main(["convexity", "x**2 + b**2", "--by", "first-order"]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert "first-order condition" in printed
    assert "--parameter b." in printed


def test_the_command_prints_json(capsys):
    assert main(["convexity", "prod(x)", "--shape", "x=2", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    a, b = (np.array(end["x"]) for end in result["not_convex"])
    assert result["curvature"] == "neither"
    assert np.prod((a + b) / 2) > (np.prod(a) + np.prod(b)) / 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["x^2"], "Did you mean x**2?"),
        (["1/x"], 'Try --where "x > 0".'),
        (["x*y", "--where", "x**2>y"], "not provably so"),
        (["x/C", "--parameter", "C>=0"], "add a constraint with --where"),
        (["trace(A.T @ X)"], "--parameter A=2x3"),
        (["a*x", "--parameter", "a+1"], "Cannot read the parameter"),
        (["x", "--where", "y>0"], "no variable y"),
        (["sum(x)", "--shape", "x=big"], "Write x=3"),
        (["9**9**9"], "limit of 1,000"),
    ],
)
def test_the_command_explains_its_errors(arguments, message, capsys):
    assert main(["convexity", *arguments]) == 1
    printed = capsys.readouterr()
    assert not printed.out
    assert message in printed.err
