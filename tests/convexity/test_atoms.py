"""Each function of the notation against NumPy's or SciPy's own: values, gradients, ranges and curvature."""

import numpy as np
import pytest
from numpy.linalg import det, eigvalsh, inv, norm, svdvals
from numpy.testing import assert_allclose
from scipy import special

import fastconvex as fc
from fastconvex import convexity
from fastconvex.convexity.graph.atoms import ATOMS as TABLE
from fastconvex.convexity.graph.balls import BallProgram
from fastconvex.convexity.graph.calculus import derivative
from fastconvex.convexity.graph.expression import enclosure, walk
from fastconvex.convexity.graph.floats import FloatProgram
from fastconvex.convexity.graph.interval import Interval, to_float
from fastconvex.convexity.graph.rationals import exact
from fastconvex.convexity.reading.functions import FUNCTIONS
from fastconvex.convexity.reading.parser import parse

REAL, POSITIVE, NEGATIVE = fc.Variable(), fc.Variable(low=0), fc.Variable(high=0)
VECTOR, POSITIVES, MATRIX = fc.Variable(3), fc.Variable(3, low=0), fc.Variable((2, 3))
SQUARE, SMALL = fc.Variable((3, 3)), fc.Variable((3, 3), low=-1, high=1)
DEFINITE = "x + x.T + 7*eye(3)"


def definite(x):
    return x + x.T + 7 * np.eye(3)


WIDE = np.array([[1, -2, 3], [0.5, 4, -1]])
ATOMS = [
    ("exp(x)", np.exp, REAL, "convex"),
    ("expm1(x)", np.expm1, REAL, "convex"),
    ("2**x", np.exp2, REAL, "convex"),
    ("log(x)", np.log, POSITIVE, "concave"),
    ("log1p(x)", np.log1p, fc.Variable(low=-1), "concave"),
    ("log2(x)", np.log2, POSITIVE, "concave"),
    ("log10(x)", np.log10, POSITIVE, "concave"),
    ("sqrt(x)", np.sqrt, POSITIVE, "concave"),
    ("square(x)", np.square, REAL, "convex"),
    ("power(x, 2.5)", lambda x: x**2.5, POSITIVE, "convex"),
    ("abs(x)", np.abs, REAL, "convex"),
    ("sign(x)", np.sign, REAL, "neither"),
    ("sin(x)", np.sin, fc.Variable(low=0, high=3), "concave"),
    ("sin(x)", np.sin, fc.Variable(low=-3, high=0), "convex"),
    ("cos(x)", np.cos, fc.Variable(low=-1.5, high=1.5), "concave"),
    ("cos(pi*x)", lambda x: np.cos(np.pi * x), REAL, "neither"),
    ("tan(x)", np.tan, fc.Variable(low=0, high=1.5), "convex"),
    ("sinh(x)", np.sinh, NEGATIVE, "concave"),
    ("cosh(x)", np.cosh, REAL, "convex"),
    ("tanh(x)", np.tanh, NEGATIVE, "convex"),
    ("expit(x)", special.expit, POSITIVE, "concave"),
    ("expit(x)", special.expit, REAL, "neither"),
    ("entr(x)", special.entr, POSITIVE, "concave"),
    ("logaddexp(x, 1)", lambda x: np.logaddexp(x, 1), REAL, "convex"),
    ("hypot(x, 2)", lambda x: np.hypot(x, 2), REAL, "convex"),
    ("maximum(x, 1)", lambda x: np.maximum(x, 1), REAL, "convex"),
    ("minimum(x, 1)", lambda x: np.minimum(x, 1), REAL, "concave"),
    ("max(x, 1, -x)", lambda x: max(x, 1, -x), REAL, "convex"),
    ("clip(x, -1, 2)", lambda x: np.clip(x, -1, 2), REAL, "neither"),
    ("where(x >= 1, x**2, 2*x - 1)", lambda x: np.where(x >= 1, x**2, 2 * x - 1), REAL, "convex"),
    ("sum(x[::-1]*array([1, 2, 3]))", lambda x: x[::-1] @ [1, 2, 3], VECTOR, "affine"),
    ("mean(x)", np.mean, VECTOR, "affine"),
    ("dot(x, x)", lambda x: x @ x, VECTOR, "convex"),
    ("prod(x)", np.prod, POSITIVES, "neither"),
    ("prod(x)**(1/3)", lambda x: np.cbrt(np.prod(x)), POSITIVES, "concave"),
    ("max(x)", np.max, VECTOR, "convex"),
    ("min(x)", np.min, VECTOR, "concave"),
    ("logsumexp(x)", special.logsumexp, VECTOR, "convex"),
    ("entropy(x)", lambda x: special.entr(x).sum(), POSITIVES, "concave"),
    ("norm(x)", norm, VECTOR, "convex"),
    *[(f"norm(x, {p})", lambda x, p=p: norm(x, p), VECTOR, "convex") for p in (1, 1.5, 2, 3, np.inf)],
    *[(f"norm(x, {p})", lambda x, p=p: norm(x, p), POSITIVES, "concave") for p in (0.5, -1, -np.inf)],
    ("norm(x, 0.5)", lambda x: norm(x, 0.5), VECTOR, "neither"),
    *[(f"norm(x, {p!r})", lambda x, p=p: norm(x, p), MATRIX, "convex") for p in (None, "fro", 1, 2, np.inf)],
    ("norm(exp(x.T), 2)", lambda x: norm(np.exp(x.T), 2), MATRIX, "convex"),
    ("norm(x**2 - 4, 2)", lambda x: norm(x**2 - 4, 2), MATRIX, "neither"),
    ("sum(norm(x, axis=1))", lambda x: norm(x, axis=1).sum(), MATRIX, "convex"),
    ("min(mean(x, axis=0))", lambda x: x.mean(axis=0).min(), MATRIX, "concave"),
    ("sum(logsumexp(x, axis=1))", lambda x: special.logsumexp(x, axis=1).sum(), MATRIX, "convex"),
    (f"trace(array({WIDE.tolist()}).T @ x)", lambda x: np.trace(WIDE.T @ x), MATRIX, "affine"),
    ("multiply(x, pos(x)) + neg(x)", lambda x: x * max(x, 0) + max(-x, 0), REAL, "convex"),
    ("inv_pos(x)", np.reciprocal, POSITIVE, "convex"),
    ("1*all(x > 0)", lambda x: 1.0 * np.all(x > 0), VECTOR, "neither"),
    ("softplus(x)", lambda x: np.logaddexp(0, x), REAL, "convex"),
    ("log_expit(x)", special.log_expit, REAL, "concave"),
    ("logit(x)", special.logit, fc.Variable(low=0.5, high=1), "convex"),
    ("huber(x, 1.5)", lambda x: 2 * special.huber(1.5, x), REAL, "convex"),
    ("special.huber(1.5, x)", lambda x: special.huber(1.5, x), REAL, "convex"),
    ("pseudo_huber(1.5, x)", lambda x: special.pseudo_huber(1.5, x), REAL, "convex"),
    ("gammaln(x)", special.gammaln, POSITIVE, "convex"),
    ("gamma(x)", special.gamma, POSITIVE, "convex"),
    ("digamma(x)", special.digamma, POSITIVE, "concave"),
    ("betaln(x[0], x[1])", lambda x: special.betaln(x[0], x[1]), POSITIVES, "convex"),
    ("log_ndtr(x)", special.log_ndtr, REAL, "concave"),
    ("ndtr(x)", special.ndtr, NEGATIVE, "convex"),
    ("erfc(x)", special.erfc, POSITIVE, "convex"),
    ("erf(x)", special.erf, REAL, "neither"),
    ("xlogy(x, x) + xlogy(0, -x)", lambda x: special.xlogy(x, x), POSITIVE, "convex"),
    ("xlog1py(2, x)", lambda x: special.xlog1py(2, x), POSITIVE, "concave"),
    (
        "sum(rel_entr(array([0, 1, 2]), x))",
        lambda x: special.rel_entr([0, 1, 2], x).sum(),
        POSITIVES,
        "convex",
    ),
    ("kl_div(x[0], x[1])", lambda x: special.kl_div(x[0], x[1]), POSITIVES, "convex"),
    ("softmax(x)[0]", lambda x: special.softmax(x)[0], VECTOR, "neither"),
    ("sum(log_softmax(x, axis=1)[:, 0])", lambda x: special.log_softmax(x, 1)[:, 0].sum(), MATRIX, "concave"),
    ("median(x)", np.median, MATRIX, "neither"),
    ("sum(sort(x, axis=1)[:, 1:])", lambda x: np.sort(x, axis=1)[:, 1:].sum(), MATRIX, "convex"),
    ("sum_largest(x, 4)", lambda x: np.sort(x, axis=None)[-4:].sum(), MATRIX, "convex"),
    ("sum_smallest(x, 2)", lambda x: np.sort(x, axis=None)[:2].sum(), MATRIX, "concave"),
    ("sum(var(x, axis=1))", lambda x: x.var(axis=1).sum(), MATRIX, "convex"),
    ("std(x, ddof=1)", lambda x: x.std(ddof=1), VECTOR, "convex"),
    ("ptp(x)", np.ptp, VECTOR, "convex"),
    ("geo_mean(x)", lambda x: np.cbrt(np.prod(x)), POSITIVES, "concave"),
    ("harmonic_mean(x)", lambda x: 1 / np.mean(1 / x), POSITIVES, "concave"),
    ("max(cumsum(x, axis=0))", lambda x: x.cumsum(axis=0).max(), MATRIX, "convex"),
    ("sum_squares(diff(x, 2))", lambda x: (np.diff(x, 2) ** 2).sum(), MATRIX, "convex"),
    ("tv(x)", lambda x: np.abs(np.diff(x)).sum(), VECTOR, "convex"),
    ("norm1(x) + norm_inf(x)", lambda x: np.abs(x).sum() + np.abs(x).max(), MATRIX, "convex"),
    ("norm2(x) + pnorm(x, 3)", lambda x: norm(x) + norm(x, 3), VECTOR, "convex"),
    ("quad_form(x, eye(3) + ones((3, 3)))", lambda x: x @ x + x.sum() ** 2, VECTOR, "convex"),
    ("quad_over_lin(x[1:], x[0])", lambda x: x[1:] @ x[1:] / x[0], POSITIVES, "convex"),
    ("sum(matmul(diag(x), outer(x, zeros(3) + 1)))", lambda x: 3 * x @ x, VECTOR, "convex"),
    ("sigma_max(x)", lambda x: norm(x, 2), MATRIX, "convex"),
    ("normNuc(x)", lambda x: norm(x, "nuc"), MATRIX, "convex"),
    ("svdvals(x)[1]", lambda x: svdvals(x)[1], MATRIX, "neither"),
    ("eigvalsh(x)[1]", lambda x: eigvalsh(x)[1], SQUARE, "neither"),
    ("lambda_max(x + x.T)", lambda x: eigvalsh(x + x.T)[-1], SQUARE, "convex"),
    ("lambda_min(x + x.T)", lambda x: eigvalsh(x + x.T)[0], SMALL, "concave"),
    ("lambda_sum_largest(x + x.T, 2)", lambda x: eigvalsh(x + x.T)[1:].sum(), SMALL, "convex"),
    ("lambda_sum_smallest(x + x.T, 2)", lambda x: eigvalsh(x + x.T)[:2].sum(), SQUARE, "concave"),
    ("det(x)", det, SQUARE, "neither"),
    (
        "inv(x + 4*eye(3))[0, 1]",
        lambda x: inv(x + 4 * np.eye(3))[0, 1],
        fc.Variable((3, 3), -0.5, 0.5),
        "neither",
    ),
    (f"log_det({DEFINITE})", lambda x: np.log(det(definite(x))), SMALL, "concave"),
    (f"slogdet({DEFINITE})[1]", lambda x: np.log(det(definite(x))), SMALL, "concave"),
    (f"tr_inv({DEFINITE})", lambda x: np.trace(inv(definite(x))), SMALL, "convex"),
    (f"solve({DEFINITE}, ones(3))[0]", lambda x: inv(definite(x))[0].sum(), SMALL, "neither"),
    (f"matrix_frac(x[0], {DEFINITE})", lambda x: x[0] @ inv(definite(x)) @ x[0], SMALL, "convex"),
]
for power in (-3, -2, -1, -0.5, 0.3, 1.5, 2, 3, 4):
    ATOMS.append((f"x**{power}", lambda x, p=power: x**p, POSITIVE, "concave" if power == 0.3 else "convex"))
for power in (-3, -2, -1, 2, 3, 4):
    ATOMS.append((f"x**{power}", lambda x, p=power: x**p, NEGATIVE, "concave" if power % 2 else "convex"))

each_atom = pytest.mark.parametrize(
    ("text", "function", "variable", "curvature"), ATOMS, ids=[atom[0] for atom in ATOMS]
)


def sample(variable, count):
    low, high = -4 if variable.low is None else variable.low, 4 if variable.high is None else variable.high
    return np.random.default_rng(0).uniform(low + 0.01, high - 0.01, (count, *variable.shape))


def test_every_function_is_in_the_table():
    assert [name for name in FUNCTIONS if not any(f"{name}(" in atom[0] for atom in ATOMS)] == []
    used = {node.op for text, _, x, _ in ATOMS for node in walk([parse(text, {"x": x}).expr])}
    assert used >= TABLE.keys()


@pytest.mark.parametrize(
    ("function", "variable", "curvature"),
    [
        (lambda x: eigvalsh(x).max(), SQUARE, "convex"),
        (lambda x: np.linalg.svd(x, compute_uv=False).sum(), MATRIX, "convex"),
        (lambda x: np.linalg.slogdet(definite(x)).logabsdet, SMALL, "concave"),
        (lambda x: x[0] @ np.linalg.solve(definite(x), x[0]), SMALL, "convex"),
        (lambda x: np.trace(inv(definite(x))), SMALL, "convex"),
        (
            lambda x: np.sort(x)[1:].sum() + x.var() + np.abs(np.diff(x)).sum() + x.cumsum().max(),
            VECTOR,
            "convex",
        ),
        (lambda x: x.sort() or x[0], VECTOR, "concave"),
        (lambda x: special.kl_div(x, x[::-1]).sum() + special.gammaln(x).sum(), POSITIVES, "convex"),
        (lambda x: special.huber(2, x[0]) - x[0] ** 2 / 2 + special.log_ndtr(x[1]), VECTOR, "concave"),
        (lambda x: np.log(special.softmax(x)[0]), VECTOR, "concave"),
    ],
)
def test_python_functions_get_the_atoms(function, variable, curvature):
    assert convexity.check(function, {"x": variable}, seconds=10).curvature == curvature


def test_formulas_with_the_atoms_can_be_minimised():
    assert fc.minimize("gammaln(x)", variables={"x": POSITIVE}).x["x"] == pytest.approx(1.4616321)
    found = fc.minimize("normNuc(x) + sum((x - 2)**2)", variables={"x": fc.Variable((2, 2))})
    assert_allclose(found.x["x"], 1.75, rtol=1e-4)


@each_atom
def test_floats_balls_and_intervals_agree_with_numpy(text, function, variable, curvature):
    formula, points = parse(text, {"x": variable}), sample(variable, 20)
    expected, flat = [float(function(point)) for point in points], points.reshape(20, -1)
    assert_allclose(FloatProgram([formula.expr], formula.symbols)(flat)[0], expected, rtol=1e-11)
    for row, value in zip(flat.tolist(), expected, strict=True):
        (ball,) = BallProgram([formula.expr], formula.symbols)(row)
        assert abs(ball.mid() - value) <= ball.rad() + 1e-11 * abs(value)
        assert ball.rad() <= 1e-3 * abs(value) + 1e-12
    assert to_float(formula.expr.range.low) <= min(expected)
    assert to_float(formula.expr.range.high) >= max(expected)


@each_atom
def test_the_range_on_a_smaller_box_holds_the_values_there(text, function, variable, curvature):
    formula, points = parse(text, {"x": variable}), sample(variable, 6)
    for a, far, share in zip(points, points[::-1], [1, 0.1, 0.001] * 2, strict=True):
        b = a + share * (far - a)
        sides = [
            Interval(*map(exact, sorted(ends)), False, False) for ends in zip(a.flat, b.flat, strict=True)
        ]
        bounds = enclosure(formula.expr)(dict(zip(formula.symbols, sides, strict=True)))
        for value in map(function, (a, (a + b) / 2, b)):
            assert to_float(bounds.low) - 1e-9 <= value <= to_float(bounds.high) + 1e-9


@each_atom
def test_gradients_agree_with_differences(text, function, variable, curvature):
    formula = parse(text, {"x": variable})
    for point in sample(variable, 5):
        steps = 1e-6 * np.eye(point.size).reshape(point.size, *variable.shape)
        expected = [(function(point + step) - function(point - step)) / 2e-6 for step in steps]
        assert_allclose(formula.in_floats.gradient(point.ravel()), expected, rtol=1e-5, atol=1e-7)
        if all(
            node.op == "huber" or TABLE[node.op].is_smooth
            for node in walk([formula.expr])
            if node.op in TABLE
        ):
            symbolic = FloatProgram([derivative(formula.expr, x) for x in formula.symbols], formula.symbols)
            assert_allclose(symbolic(point.reshape(1, -1))[:, 0], expected, rtol=1e-5, atol=1e-7)


@each_atom
def test_the_verdict_agrees_with_numpys_chords(text, function, variable, curvature):
    def excess(a, b):
        return function((a + b) / 2) - (function(a) + function(b)) / 2

    verdict = convexity.check(text, {"x": variable})
    assert verdict.curvature == curvature
    excesses = np.array([excess(a, b) for a, b in zip(*np.split(sample(variable, 200), 2), strict=True)])
    for sense, word, witness in (1, "convex", verdict.not_convex), (-1, "concave", verdict.not_concave):
        if curvature in (word, "affine"):
            assert (sense * excesses).max() < 1e-12
        else:
            assert sense * excess(*(end["x"] for end in witness)) > 0
