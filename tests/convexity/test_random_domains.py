"""Random formulas with parameters, constraints and natural domains, with no refuter to hide a false proof.

For a longer run: FASTCONVEX_FORMULAS=20000 pytest tests/convexity/test_random_domains.py
"""

import os
from collections import Counter
from fractions import Fraction
from itertools import combinations
from random import Random

import pytest
from random_formulas import Judge, random_case

import fastconvex as fc
from fastconvex.convexity import FormulaError, check, check_set, trial
from fastconvex.convexity.domains import domain
from fastconvex.convexity.limits import OutOfTime
from fastconvex.convexity.refuting.family import FamilySearch

COUNT = int(os.environ.get("FASTCONVEX_FORMULAS", "400")) // 5
BOUNDS = [
    (None, None),
    (0, None),
    (0, None),
    (1, None),
    (None, 0),
    (0, 1),
    (-1, 1),
    (0.5, 2),
    (0, 0),
    (-2, 0),
]
WITH_A = [
    *[
        "a*({f})",
        "({f})**a",
        "abs({f})**a",
        "({f}) + a*x**2",
        "a*x + ({f})**2",
        "exp(a*({f}))",
        "({f})/(1 + a)",
    ],
    *["maximum({f}, a)", "abs(({f}) - a)", "where(a > 0, {f}, -x**2)", "sqrt(a + ({f})**2)", "log(a + {f})"],
    *["(abs(x)**a + abs({f})**a)**(1/a)", "x**a*({f})**(1 - a)", "a**({f})"],
]
FOR_X = ["x", "x", "(a*x)", "(x - a)", "(a*x + y)", "(a*x + 1)"]
SIDES = ["x", "y", "x + y", "x - y", "2*x - y", "x**2", "x**2 + y**2", "y - x**2", "x*y", "abs(x - y)"]
SIDES += ["x**2 - y**2", "x*(1 - x)", "x**2*(x - 1)", "maximum(x, y)", "x**3 - y**2", "a*x + y", "x - a", "a"]
SIDES += ["(x > 0) + y**2", "y + 2*(x <= 0)"]
ON_A_DOMAIN = [
    "(x - y)**3",
    "x*y",
    "1/(x + y)",
    "(x + y)*log(x + y)",
    "x**2/(y - x**2)",
    "sign(x)",
    "-sign(x - y)",
]
ON_A_DOMAIN += [
    "sqrt(x) - sign(x)",
    "sqrt(x - y) + x*y",
    "abs(x - y)*x",
    "x**3 + y**3",
    "a*x**2",
    "sqrt(a*x + y)",
]


@pytest.fixture
def no_refuter(monkeypatch):
    def give_up(*_):
        raise OutOfTime

    for module in trial, domain:
        monkeypatch.setattr(module, "is_refuted", lambda *_: False)
    monkeypatch.setattr(FamilySearch, "glance", lambda *_: None)
    monkeypatch.setattr(FamilySearch, "round", give_up)


def random_constraints(random):
    relations = ["<", "<=", "<=", ">", ">=", ">=", "=="]
    return [
        f"{random.choice(SIDES)} {random.choice(relations)} {random.choice([0, 0, 0, 1, 1, -1, 2])}"
        for _ in range(random.choice([1, 1, 2, 3]))
    ]


def random_family(seed, has_constraints):
    random = Random(f"{has_constraints} {seed}")
    text, variables = random_case(random)
    if has_constraints and random.random() < 0.5:
        text = random.choice(ON_A_DOMAIN)
    elif not has_constraints and random.random() < 0.7:
        text = text.replace("exp", "E").replace("max", "M").replace("x", random.choice(FOR_X))
        text = random.choice([*WITH_A, "{f}", "{f}"]).format(f=text.replace("E", "exp").replace("M", "max"))
    if random.random() < 0.5:
        variables = {}
    variables = (
        dict.fromkeys("xyz", fc.Variable()) | variables | {"a": fc.Parameter((), *random.choice(BOUNDS))}
    )
    return random, text, variables, random_constraints(random) if has_constraints else []


def meets(point, where):
    exact = {name: Fraction(value) for name, value in point.items()}
    return all(eval(each, {"maximum": max}, exact) for each in where)


def grid_points(random, variables, where, jitter=0):
    """For one value of the parameter. They are on a grid, so many lie on the boundary and meet equations."""
    low, high = variables["a"].low, variables["a"].high
    values = [
        v
        for v in (0, 0, 1, -1, 0.5, 2, -2, 0.25, 3)
        if (low is None or v >= low) and (high is None or v <= high)
    ]
    a, points = random.choice(values), []
    for _ in range(150 if where else 25):
        step = random.choice([1, 1, 0.5, 0.125])
        point = {name: step * random.randint(-4, 4) + jitter * random.randint(1, 999) for name in "xyz"}
        is_inside = all(
            (variables[k].low is None or v > variables[k].low)
            and (variables[k].high is None or v < variables[k].high)
            for k, v in point.items()
        )
        if is_inside and meets(point | {"a": a}, where):
            points.append(point | {"a": a})
    return points[:9]


def attack(random, text, variables, where, verdict):
    judge, case = Judge(text), (text, variables, where, str(verdict))
    senses = {"convex": [1], "concave": [-1], "affine": [1, -1]}[verdict.curvature]
    is_open = "inside" in verdict.domain or "without" in verdict.domain
    for _ in range(3):
        points = grid_points(random, variables, where, 2**-12 * is_open)
        if "natural" not in verdict.domain:
            assert all(judge.value(point).is_finite() or judge.is_delicate(point) for point in points), case
        for a, b in combinations([point for point in points if judge.value(point).is_finite()], 2):
            middle = {name: (a[name] + b[name]) / 2 for name in a}
            assert meets(middle, where), (case, a, b)
            assert judge.value(middle).is_finite() or judge.is_delicate(middle), (case, a, b)
            assert not any(sense * judge.excess(a, b) > 0 for sense in senses), (case, a, b)


@pytest.mark.usefixtures("no_refuter")
@pytest.mark.parametrize("has_constraints", [False, True])
def test_no_proof_is_broken_for_any_value_or_on_the_boundary(has_constraints):
    seen = Counter()
    for seed in range(COUNT):
        random, text, variables, where = random_family(seed, has_constraints)
        try:
            verdict = check(text, variables, where=where, seconds=0.06)
        except FormulaError:
            continue
        if verdict.curvature != "unknown":
            attack(random, text, variables, where, verdict)
            seen.update(proved=1, natural="natural" in verdict.domain)
    assert seen["proved"] > COUNT / 10
    assert seen["natural"] > COUNT / 50


@pytest.mark.parametrize("has_constraints", [False, True])
def test_every_witness_is_in_the_domain_and_has_one_value_of_the_parameter(has_constraints):
    confirmed = 0
    for seed in range(COUNT // 2):
        _, text, variables, where = random_family(-seed, has_constraints)
        try:
            verdict = check(text, variables, where=where, seconds=0.05)
        except FormulaError:
            continue
        low, high, case = variables["a"].low, variables["a"].high, (text, variables, where)
        for sense, ends in (1, verdict.not_convex), (-1, verdict.not_concave):
            if ends:
                a, b = ends
                assert a["a"] == b["a"], case
                assert (low is None or a["a"] >= low) and (high is None or a["a"] <= high), case
                if not any("==" in each for each in where):  # which hold only to rounding
                    assert meets(a, where) and meets(b, where), case
                    assert not sense * Judge(text).excess(a, b) <= 0, case
                confirmed += sense * Judge(text).excess(a, b) > 0
    assert confirmed > COUNT / 10


def test_no_proved_set_of_inequalities_is_left_by_a_segment():
    proved, variables = 0, dict.fromkeys("xyz", fc.Variable()) | {"a": fc.Parameter()}
    for seed in range(COUNT // 2):
        random = Random(seed)
        where = [
            each
            for each in random_constraints(random)
            if "a" not in each.replace("abs", "").replace("max", "")
        ]
        if where and check_set(where, seconds=0.02).is_convex:
            proved += 1
            for a, b in combinations(grid_points(random, variables, where), 2):
                assert meets({name: (a[name] + b[name]) / 2 for name in a}, where), (where, a, b)
    assert proved > COUNT / 10
