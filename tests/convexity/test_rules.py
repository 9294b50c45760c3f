"""Each proving rule by itself, with nothing to hide a fault: no refuter, and no check that drops a rewrite.

A rule gets formulas on both sides of its edge, and whatever it proves is attacked with thousands of chords.
For a longer run: FASTCONVEX_FORMULAS=4000 pytest tests/convexity/test_rules.py
"""

import os
import re
from collections import Counter
from random import Random

import numpy as np
import pytest
from declaring import declare
from scipy import special

import fastconvex as fc
from fastconvex.convexity import FormulaError, check
from fastconvex.convexity.domains.undefined import unproved_needs
from fastconvex.convexity.graph import algebra, identities
from fastconvex.convexity.graph.calculus import gradient
from fastconvex.convexity.graph.floats import FloatProgram
from fastconvex.convexity.proving import (
    atoms,
    composition,
    kinks,
    levels,
    products,
    prover,
    rational,
    second_order,
    signs,
    sums,
    symmetric,
)
from fastconvex.convexity.reading.parser import parse

COUNT = int(os.environ.get("FASTCONVEX_FORMULAS", "400")) // 10  # for each rule
SLOTS = {
    "G": ["x", "(-x)", "(x - 1)", "x**2", "(4*x - x**2)", "(x**2 - 1)", "exp(x)", "(1 - exp(x))", "abs(x)"],
    "H": ["y", "(-y)", "(x + y)", "(x - 2*y)", "(pi*x + y)", "(x + y - pi)", "y**2", "(3 - y**2)", "(x*y)"],
    "R": ["x", "(1 + x)", "sqrt(x)", "x**2", "(1/x)", "exp(x)", "log(2 + x)"],
    "P": ["2", "2", "3", "4", "-1", "-2", "0.5", "1.5", "-0.5", "(1/3)", "(2/3)", "1"],
    "C": ["1", "-1", "2", "-2", "0.5", "-0.5", "3", "-6", "0.1", "-30"],
    "I": ["pi", "(1/pi)", "(pi/3)", "(3/pi)"],
    "M": ["maximum", "minimum"],
    "S": ["[[x, y], [y, 1]]", "[[9 + x, y], [y, 9 - x]]", "[[x**2, y], [y, -x]]", "[[1, x**2], [x**2, y]]"],
    "D": ["[[4 + x, y], [y, 4 - x]]", "[[4 + x, 0], [0, 4 + x]]", "[[4 - x**2, y], [y, 4 + x**2]]"],
    "F": ["gammaln", "digamma", "log_ndtr", "huber"],
}
BOXES = ["x>0 y>0"] * 4 + ["", "", "0<x<3 y>1", "x<0 y>0", "-1<x<1 -1<y<1", "1<x<2 -9<y<0", "x>-1 y<0"]

PARAMETERS = ["?a>1", "?a>1", "?0<a<1", "?0.1<a<1", "?a<-0.1", "?a>0", "?a>0.9", "?-1<a<1"]

# A capital letter is one random choice from SLOTS, and with a digit after it, another.
FAMILIES = {
    sums.reduction: ["C*x**2 + C1*x*y + C2*y**2", "C*G**P + C1*exp(y)", "C*G**P", "(x + C)*(C1*x + y)"],
    sums.by_parts: ["x**2 + C*cos(x) + exp(H)", "G**2 + C*abs(x) + x**4", "exp(x) + C*x**2 + C1*H**2"],
    products.reduction: ["(pi + C)*G**P", "log(0.5)*G*H", "sqrt(2)*x**P*y**P1"],
    atoms.power: ["G**P", "H**P", "(C - G)**P"],
    atoms.real_power: [
        "abs(G)**I",
        "maximum(G, 0)**I",
        "minimum(abs(x), 1)**I",
        "R**a",
        "abs(G)**a",
        "x**(2*a)",
    ],
    atoms.exponential: ["exp(C*G)", "exp(C*H)"],
    atoms.logarithm: ["log(C + G)", "log(9 + C*H)"],
    atoms.even: ["abs(G + C)", "cosh(G + C)", "cosh(H)"],
    atoms.extremum: ["M(G, C*H)", "M(G, G1)"],
    atoms.either_branch: ["where(a > 0.5, C*G, H**2)", "where(a > 2, G, G1)"],
    atoms.over_extremum: ["M(R, y)**P", "log(M(R, R1))", "M(G, H)**P"],
    atoms.tabulated: [
        *[
            "norm(array([[G, 1], [C, H]]), 2)",
            "norm(array([[R, y], [1, y**2]]), 2)",
            "F(G)",
            "F(R)",
            "F(C*H)",
        ],
        *["norm(array([[R, y], [1, y**2]]), 'nuc')", "lambda_max(array(S))", "log_det(array(D))"],
        *[
            "sum_largest(array([[G, H, 0, 1]]), 2)",
            "tr_inv(array(D))",
            "matrix_frac(array([[G], [1]]), array(D))",
        ],
    ],
    sums.of_one_form: ["G**P + (x + y)**P + (x - 1)**P + C*y**P", "F(x) + F(y) + F(x + y) + C*G"],
    sums.log_beta: ["gammaln(x) + gammaln(y) + C*gammaln(x + y)", "gammaln(x + 1) - gammaln(x + C + 2)"],
    sums.sum_of_smallest: ["C*(R + y**P + 2 - sum_largest(array([[R, y**P, 1, 1]]), 2))"],
    symmetric.of_sorted_values: [
        "det(array([[x + 1, 0.5], [0.5, y + 1]]))**P",
        "exp(P*log_det(array([[x + 1, 0.5], [0.5, y + 1]]))) + C*(x + y + 2)**P1",
        "tr_inv(array([[x + 1, 0.5], [0.5, y + 1]]))**P",
        "sum(abs(eigvalsh(array(S)) + C)**P)",
        "max(C*eigvalsh(array(S))*array([[1, C1]])[0])",
        "sum((svdvals(array([[x, y], [1, x]])) + C)**2)",
    ],
    products.mean_of_unknown_order: ["(R**a + C*y**a)**(1/a)", "(abs(G)**a + abs(y)**a + 1)**(1/a)"],
    composition.of_unknown_line: [
        "(a*x + y)**4 + C*(a*x + y)**2",
        "exp(a*x) + C*(a*x)**2",
        "cosh(a*x + y)*C",
    ],
    products.power_mean: ["(R**P + C*y**P)**(1/P)", "(G**P + H**P + 1)**(1/P)", "(x**2 + C*y**2 + C1)**P"],
    products.monomial: ["R**P*y**P1", "G**P*H**P1", "x**P/y**P1", "R**(1/3)*y**P"],
    products.log_sum_exp: ["log(exp(G) + C*exp(H))", "log(1 + R**P + y**P1)"],
    products.log_of_root: [
        "log(x**3 + C*abs(y)**3 + 30)",
        "log(x*y + 2)",
        "log(40 + C*x**2 + C1*x*y)",
        "log(4 - x**2 + C*y**2/30)",
    ],
    products.log_convex: ["exp(G)*H**P", "x**P*y**P1", "exp(C*x**2)/R"],
    composition.of_affine_map: ["H**4 + C*H**2", "H*log(H)", "exp(H) + C*H**3", "(x + y)**P/(1 + x + y)"],
    composition.perspective: [
        "y*exp(C*x/y)",
        "(x + y)*(x/(x + y))**P",
        "x*log(x/(y + C))",
        "x**P/y**(P - 1)",
    ],
    composition.of_one_quantity: [
        "G**2 + C*abs(G)**P",
        "G**4 + C*sqrt(abs(G))",
        "exp(G)*G + C*G",
        "(x**2 + y**2)**P + C*sqrt(x**2 + y**2)",
        "where(sqrt(x**2 + y**2) <= 1, x**2 + y**2, 1 + C*(sqrt(x**2 + y**2) - 1))",
        "where(maximum(G, 0) > 0, maximum(G, 0)**2, C)",
    ],
    kinks.never_reached: ["abs(x**2 - x + C)", "M(exp(x), x + C)", "where(x**2 + C > x, G, G1)"],
    kinks.as_extremum: ["x**2 + C*abs(G)", "C*G + M(x**2, H)"],
    kinks.across_a_cut: [
        "where(x > 1, G - 1, C*(x - 1)) + 0*y",
        "where(x > 0, C*x**2 + C1*x, x**2)",
        "x*abs(x) + C*x**2",
        "H*abs(H) + C*H**2 + y**2",
        "M(G, 0)**2 + C*abs(x)",
    ],
    second_order.in_one_variable: [
        "x**2 + C*sin(x)",
        "x**2 + a*C*sin(x)",
        "gammaln(x) + C*x*log(x)",
        "gammaln(x) + C*log(x)",
        "G*R",
        "R**P + C*log(1 + x**2)",
        "x**4 + C*x**3 + C1*x**2",
    ],
    second_order.in_several_variables: [
        "x**4 + y**4 + C*x**2*y**2",
        "x**2 + y**2 + C*sin(x)*cos(y)",
        "R*y**P",
    ],
}
ON_A_DOMAIN = {second_order.by_least_eigenvalue}  # in test_domains.py
OF_A_VECTOR = {symmetric.in_sorted_order}  # with a test of its own


def stacked(rows):
    """A matrix for each point, with the points last so that it broadcasts as a formula's does."""
    return np.array([np.broadcast_arrays(*row, POINTS[0])[:-1] for row in rows])


def by_matrix(function):
    return lambda *args: np.moveaxis(function(*(np.moveaxis(each, -1, 0) for each in args)), 0, -1)


POINTS = [0]  # the coordinate x of the points that are being evaluated
NUMPY = (
    vars(special)
    | vars(np)
    | {
        "array": stacked,
        "norm": lambda matrices, order: np.linalg.norm(matrices, order, axis=(0, 1)),
        "huber": lambda x: 2 * special.huber(1, x),
        "sum": lambda x: x.sum(axis=0),
        "max": lambda x: x.max(axis=0),
        "sum_largest": lambda x, k: np.sort(x[0], axis=0)[-k:].sum(axis=0),
        "eigvalsh": by_matrix(np.linalg.eigvalsh),
        "svdvals": by_matrix(np.linalg.svdvals),
        "lambda_max": by_matrix(lambda m: np.linalg.eigvalsh(m)[:, -1]),
        "det": by_matrix(np.linalg.det),
        "log_det": by_matrix(lambda m: np.log(np.linalg.det(m))),
        "tr_inv": by_matrix(lambda m: np.trace(np.linalg.inv(m), axis1=1, axis2=2)),
        "matrix_frac": by_matrix(lambda v, m: (v * np.linalg.solve(m, v)).sum(axis=(1, 2))),
    }
)


@pytest.fixture
def unguarded(monkeypatch):
    """A false rewrite becomes an error, and signs are proved with no look at sample points first."""
    monkeypatch.setattr(identities, "FalseIdentity", AssertionError)
    monkeypatch.setattr(signs, "_changes_sign", lambda _: False)


def cases(templates, count):
    """Texts that are proved to be defined on their boxes, with their formulas."""
    for seed in range(count):
        random = Random(f"{templates[0]} {seed}")
        chosen = {
            key + digit: random.choice(options) for key, options in SLOTS.items() for digit in ["", *"12"]
        }
        text = re.sub(r"\b[A-Z]\d?\b", lambda slot, chosen=chosen: chosen[slot[0]], random.choice(templates))
        variables = {"x": fc.Variable(), "y": fc.Variable()} | declare(random.choice(BOXES))
        variables |= declare(random.choice(PARAMETERS)) if re.search(r"\ba\b", text) else {}
        try:
            formula = parse(text, variables)
            if not unproved_needs(formula, signs.SignProver(), 0.05):
                yield text, formula
        except FormulaError:
            continue


def values(text, points, a=None):
    """By NumPy, from the text."""
    POINTS[0] = points[:, 0]
    with np.errstate(all="ignore"):
        return eval(text, NUMPY | {"x": points[:, 0], "y": points[:, 1], "a": a}) + np.zeros(len(points))


def chords(text, space):
    """Values at the ends and midpoints of long and short chords, and the error that they may carry."""
    random, low, high = np.random.default_rng(0), np.maximum(space.low, -10), np.minimum(space.high, 10)
    a, far = random.uniform(low, high, (2, 4000, 2))
    b = a + (far - a) * 10 ** random.uniform(-2, 0, (4000, 1))
    bounds = space.parameters.get("a", fc.Parameter())
    parameter = np.clip(
        random.uniform(-3, 3, 4000), -np.inf if bounds.low is None else bounds.low, bounds.high
    )  # often at a bound
    first, middle, last = (values(text, each, parameter) for each in (a, (a + b) / 2, b))
    return first, middle, last, 1e-9 * (1 + abs(first) + abs(last))


def is_broken(text, space, sense):
    first, middle, last, error = chords(text, space)
    with np.errstate(all="ignore"):
        return (sense * (middle - first / 2 - last / 2) > error).any()


def attempt(rule, expr, sense, seconds=5):
    trusting = prover.Prover(signs.SignProver(), lambda *_: False, seconds / 3)
    with expr.graph.budget.allow(seconds):
        return trusting._first([rule], expr, sense)


def test_every_rule_has_a_family():
    by_operation = [rule for rules in prover._BY_OPERATION.values() for rule in rules]
    assert {*by_operation, *prover._BY_CALCULATION} <= FAMILIES.keys() | ON_A_DOMAIN | OF_A_VECTOR


@pytest.mark.usefixtures("unguarded")
@pytest.mark.parametrize(
    "rule", FAMILIES, ids=lambda rule: f"{rule.__module__.split('.')[-1]}.{rule.__name__}"
)
def test_a_rule_proves_nothing_false(rule):
    seen = Counter()
    operations = [op for op, rules in prover._BY_OPERATION.items() if rule in rules]
    for text, formula in cases(FAMILIES[rule], COUNT):
        expr = formula.expr
        if expr.degree <= 1 or (operations and expr.op not in operations):
            continue
        applied = rule(expr) if rule.__name__ == "reduction" else rule
        for sense in (1, -1) if applied else ():
            proof, is_false = attempt(applied, expr, sense, 0.1), is_broken(text, formula.space, sense)
            assert not (proof and is_false), (text, str(formula.space), proof.steps())
            seen.update(proved=bool(proof), false=int(is_false))
    assert min(seen["proved"], seen["false"]) > 0


@pytest.mark.usefixtures("unguarded")
def test_sorting_proves_nothing_false():
    terms = ["sum(abs(x - median(x)))", "sum(abs(x - sort(x)[1]))", "sum(maximum(x, median(x)))", "median(x)"]
    terms += ["max(x)", "sum(x)", "x[0]", "abs(x[0] - median(x))", "abs(median(x))", "ptp(x)"]
    random, seen = np.random.default_rng(0), Counter()
    for _ in range(COUNT):
        text = " + ".join(f"{random.choice([1, 1, 2, -1, 0.3])}*{term}" for term in random.choice(terms, 2))
        a, b = random.normal(size=(2, 100, size := int(random.integers(3, 6))))
        code = compile(text, "formula", "eval")
        first, middle, last = (
            np.array([eval(code, vars(np) | {"x": x}) for x in each]) for each in (a, (a + b) / 2, b)
        )
        for sense in 1, -1:
            proof = attempt(symmetric.in_sorted_order, parse(text, declare(f"x={size}")).expr, sense, 0.2)
            is_false = (sense * (middle - first / 2 - last / 2) > 1e-9).any()
            assert not (proof and is_false), text
            seen.update(proved=bool(proof), false=int(is_false))
    assert min(seen["proved"], seen["false"]) > 0


@pytest.mark.parametrize(
    ("is_proved", "text"),
    [
        (True, "sum(abs(x - median(x)))"),
        (True, "where(norm(x) <= 1, norm(x)**2/2, norm(x) - 0.5)"),
        (False, "where(norm(x) > 0, norm(x)**2, 1e-9)"),
    ],
)
def test_deviations_from_the_median_and_branches_on_a_norm(is_proved, text):
    assert bool(attempt(prover.Prover.prove, parse(text, declare("x=3")).expr, 1)) == is_proved


@pytest.mark.usefixtures("unguarded")
@np.errstate(all="ignore")
def test_no_proved_sublevel_set_is_left_by_a_chord():
    proved = 0
    for text, formula in cases(
        ["C*G**P", "tanh(C*H)", "C*x**P*y**P1", "M(sinh(G), H**3)", "abs(G)**I"], 3 * COUNT
    ):
        if attempt(levels.convex_sublevels, formula.expr, 1, 0.05):
            first, middle, last, error = chords(text, formula.space)
            assert not (middle > np.maximum(first, last) + error).any(), (text, str(formula.space))
            proved += 1
    assert proved > COUNT / 2


@pytest.mark.usefixtures("unguarded")
def test_normal_forms_ranges_and_gradients_match_numpy():
    templates = ["(C*G*H**P)**P1", "log(C*G**P*H)", "exp(C*log(abs(G) + 1) + H)", "abs(C*G**P*H)**P1"]
    templates += ["where(G > H, C*G, C*H)", "M(M1(G, C), H)", "cos(abs(G))*abs(H)**I", "tanh(G)/cosh(H)"]
    compared = 0
    for text, formula in cases(templates, 8 * COUNT):
        space, expr = formula.space, formula.expr
        points = np.random.default_rng(1).uniform(
            np.maximum(space.low, -2), np.minimum(space.high, 2), (20, 2)
        )
        slopes = [gradient(expr).get(symbol, expr.graph.zero) for symbol in formula.symbols]
        value, *found = FloatProgram([expr, *slopes], formula.symbols)(points)
        expected = values(text, points)
        np.testing.assert_allclose(value, expected, rtol=1e-9, atol=1e-12, err_msg=text)
        low, high = (
            int(end.p) / int(end.q) if hasattr(end, "q") else end.sign * np.inf for end in expr.range[:2]
        )
        assert np.clip(expected, low, high) == pytest.approx(expected), text
        for slope, step in zip(found, 1e-7 * np.eye(2), strict=True):
            difference = (values(text, points + step) - values(text, points - step)) / 2e-7
            assert (abs(slope - difference) < 1e-3 * abs(slope) + 1e-6 * (1 + abs(expected))).all(), text
        compared += 1
    assert compared > 2 * COUNT


@pytest.mark.usefixtures("unguarded")
@pytest.mark.parametrize(
    ("text", "box"),
    [
        ("(6*x - x**2)**2 - 107.9*sqrt(abs(6*x - x**2))", "0<x<5"),
        ("(6*x - x**2)**2 - 107.9*abs(6*x - x**2)**(1/3)", "0<x<5"),
        ("abs(x + y - pi) + abs(x + y - 1) - (x + y - 11)**3", "0<x<6 0<y<6"),
    ],
)
def test_changes_of_variables_that_were_once_false(text, box):
    formula = parse(text, {"x": fc.Variable(), "y": fc.Variable(low=-1, high=1)} | declare(box))
    assert is_broken(text, formula.space, 1)
    for rule in composition.of_one_quantity, kinks.across_a_cut:
        assert attempt(rule, formula.expr, 1) is None


def test_no_proof_rests_on_a_rewrite_that_changes_values(monkeypatch):
    text, right = "abs(x**2 - x + 1)", kinks.resolve
    assert attempt(kinks.never_reached, parse(text, {}).expr, 1)
    monkeypatch.setattr(kinks, "resolve", lambda *args: algebra.scale(right(*args), 2))
    assert attempt(kinks.never_reached, parse(text, {}).expr, 1) is None


def test_no_proof_rests_on_a_false_change_of_variables(monkeypatch):
    text, right = "(x + y)**4 + (x + y)**3 + (x + y)**2", composition.rebase
    assert attempt(composition.of_affine_map, parse(text, {}).expr, 1)

    def wrong(*args):
        change = right(*args)
        return change._replace(outer=algebra.scale(change.outer, 2))

    monkeypatch.setattr(composition, "rebase", wrong)
    assert attempt(composition.of_affine_map, parse(text, {}).expr, 1) is None


def test_no_sign_rests_on_a_false_ratio_of_polynomials(monkeypatch):
    text = "cosh(x)**2 - sinh(x)**2"
    assert signs.SignProver().of(parse(text, {}).expr) == {1}
    monkeypatch.setattr(rational.RationalForm, "_quotient", lambda _, a, b: rational.Ratio(-a.top, b.top))
    assert 1 in signs.SignProver().of(parse(text, {}).expr)


def test_a_false_simplification_while_reading_is_an_error(monkeypatch):
    monkeypatch.setattr(algebra, "absolute", lambda arg: arg)
    with pytest.raises(FormulaError, match="report this bug"):
        check("-sqrt(x**2)")
