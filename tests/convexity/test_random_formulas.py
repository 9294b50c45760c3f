"""Every proof is attacked in high precision, and every witness is confirmed there.

For a longer run: FASTCONVEX_FORMULAS=20000 pytest tests/convexity/test_random_formulas.py
"""

import os
from collections import Counter
from random import Random

from random_formulas import Judge, random_case, random_point

import fastconvex as fc
from fastconvex import convexity
from fastconvex.convexity.domains.undefined import unproved_needs
from fastconvex.convexity.proving.prover import Prover
from fastconvex.convexity.proving.signs import SignProver
from fastconvex.convexity.reading.parser import parse

COUNT = int(os.environ.get("FASTCONVEX_FORMULAS", "400"))


def judged_cases(first_seed):
    """Those formulas that are not found to be undefined."""
    for seed in range(first_seed, first_seed + COUNT):
        random = Random(seed)
        text, variables = random_case(random)
        try:
            verdict = convexity.check(text, variables, seconds=0.15)
        except convexity.UndefinedError:
            continue
        yield random, text, variables, verdict


def test_no_proof_is_refuted_and_every_witness_holds():
    seen = Counter()
    for random, text, variables, verdict in judged_cases(0):
        judge, case = Judge(text), (text, variables)
        seen[verdict.curvature] += 1
        for sense, word, witness in (1, "convex", verdict.not_convex), (-1, "concave", verdict.not_concave):
            if verdict.curvature in (word, "affine"):
                assert witness is None, case
                assert judge.broken_chord(sense, random, variables) is None, case
            if witness:
                excess = sense * judge.excess(*witness)
                assert not excess <= 0, case
                seen["confirmed" if excess > 0 else "unclear"] += 1
                assert all(is_inside(end, variables) for end in witness), case
    assert min(seen["convex"], seen["neither"], 3 * seen["concave"]) > COUNT / 10
    assert seen["unknown"] < COUNT / 10
    assert seen["unclear"] < seen["confirmed"] / 50


def is_inside(point, variables):
    return all(
        (each.low is None or point[name] > each.low) and (each.high is None or point[name] < each.high)
        for name, each in variables.items()
    )


def is_proved_defined(formula, signs):
    try:
        return not unproved_needs(formula, signs, 0.05)
    except convexity.UndefinedError:  # `check` may have run out of time just short of finding this
        return False


def test_no_rule_proves_what_a_witness_refutes():
    """`check` drops a goal that a glance refutes, which would hide an unsound rule. Here none is dropped."""
    attempts = 0
    for _, text, variables, verdict in judged_cases(10**9):
        for sense in [1] * bool(verdict.not_convex) + [-1] * bool(verdict.not_concave):
            formula, signs, proof = parse(text, variables), SignProver(), None
            if not is_proved_defined(formula, signs):
                continue
            with formula.expr.graph.budget.allow(0.03):
                proof = Prover(signs, lambda *_: False, 0.01).prove(formula.expr, sense)
            assert proof is None, (text, variables, proof.steps())
            attempts += 1
    assert attempts > COUNT / 2


def test_proved_signs_hold_at_random_points():
    """The second-order condition and every domain rest on these."""
    decided = 0
    for seed in range(COUNT):
        random = Random(f"signs {seed}")
        text, variables = random_case(random)
        text += random.choice(["", " - 1", " - x", " - 1 - x", " + 0.5"])
        try:
            expr = parse(text, variables).expr
        except convexity.UndefinedError:
            continue
        signs, judge = {-1, 0, 1}, Judge(text)
        with expr.graph.budget.allow(0.03):
            signs = SignProver().of(expr)
        decided += len(signs) < 3
        for _ in range(30 if len(signs) < 3 else 0):
            value = judge.value(point := random_point(random, variables))
            found = {sign for sign, holds in [(-1, value < 0), (0, value.is_zero()), (1, value > 0)] if holds}
            assert found <= signs, (text, variables, point)
    assert decided > COUNT / 4


def test_the_judge_sees_through_false_claims():
    x = {"x": fc.Variable()}
    for text in "x**3", "x**2 + 1e-3*x**3", "sqrt(abs(x))", "where(x > 1, x**2 + 1, x**2)":
        assert Judge(text).broken_chord(1, Random(0), x, count=200)
    assert not Judge("(x + 1e8)**2 - 2e8*x").broken_chord(1, Random(0), x, count=200)
