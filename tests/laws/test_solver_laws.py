"""What must hold of every solver in the table, on every problem that it applies to.

Solvers are called directly and alone. A new line in the table needs no line here.
"""

from dataclasses import replace
from functools import cache, partial
from itertools import islice
from types import SimpleNamespace

import gradient_solver
import numpy as np
import pytest
import scipy.sparse as sp
from in_blocks import as_dask, assert_proved, tight_optimum
from reference import best_known, objective
from samples import MODELS, shops, table, text

import fastconvex as fc
from fastconvex.certificate.proof import Certifier
from fastconvex.data.sources import source_of
from fastconvex.data.sources.scan import scan
from fastconvex.estimators.fitting.fit import problems_of
from fastconvex.problem.block_set import BlockProblemSet
from fastconvex.problem.blocks import BlockProblem
from fastconvex.runtime.workers import Workers
from fastconvex.solvers import table as solver_table
from fastconvex.solvers.driver import Stopping, drive
from fastconvex.solvers.iterate import Target
from fastconvex.solvers.table import SOLVERS, SolverEntry, Succession

GRADIENT_DESCENT = SolverEntry("gradient descent", "sums", gradient_solver.applies, gradient_solver.solve)
TOL = 1e-5


def separable():
    X = table(300, 4)[0]
    return X + 0.3 * np.sign(X[:, :1]), 1 * (X[:, 0] > 0)


DATA = {
    "table": partial(table, 300, 4),
    "three classes": partial(table, 300, 4, 3),
    "many classes": partial(table, 300, 20, 16),
    "wide classes": lambda: (table(400, 380, 16)[0] / 20, table(400, 380, 16)[1]),
    "sparse": lambda: (sp.csr_array(np.maximum(table(300, 4)[0], 0)), table(300, 4)[1]),
    "few rows": partial(table, 30, 140),
    "fewer rows": partial(table, 20, 500),
    "few sparse rows": partial(text, 20, 500),
    "text": partial(text, 1500, 4000),
    "one-hot": lambda: shops(4000, 1200)[:2],
    "squat": lambda: (table(900, 600)[0] / 25, table(900, 600)[1]),
    "wide signs": lambda: (text(60, 1200)[0], 2 * text(60, 1200)[1] - 1),
    "separable": separable,
    "signs": lambda: (table(300, 4)[0], 2 * table(300, 4)[1] - 1),
}
OBJECTIVES = MODELS | {
    "unpenalised": partial(fc.LogisticRegression, C=np.inf),
    "hard_margin": partial(fc.LinearSVM, C=np.inf),
    "hinge_l1": None,  # no estimator offers it
    "ridge": None,  # on targets of 1 and -1, so that it is a loss of the margin too
}
CASES = [
    *((data, name) for data in ("table", "sparse", "few rows") for name in [*MODELS, "hinge_l1"]),
    *(("three classes", name) for name in ("logistic", "lasso", "elastic_net", "unpenalised")),
    *(("text", name) for name in ("logistic", "hinge", "squared_hinge")),
    ("one-hot", "logistic"),
    ("many classes", "logistic"),
    ("wide classes", "logistic"),
    ("squat", "hinge"),
    ("table", "unpenalised"),
    ("signs", "ridge"),
    ("wide signs", "ridge"),
    ("fewer rows", "bounded"),
    ("few sparse rows", "bounded"),
    ("separable", "hard_margin"),
]


def model_of(name):
    if name == "ridge":
        model = SimpleNamespace(loss="squared_error", C=1.0, fit_intercept=False)
        return model, fc.Ridge(fit_intercept=False)._specification()
    if name == "bounded":  # so loosely that the optimum is as it is without bounds
        model = fc.LogisticRegression()
        return model, replace(model._specification(), bounds=np.outer([-100, 100], np.ones(500)))
    if name != "hinge_l1":
        return OBJECTIVES[name](), OBJECTIVES[name]()._specification()
    spec = fc.LinearSVM()._specification()
    return SimpleNamespace(loss="hinge", penalty="l1", C=1.0, fit_intercept=True), type(spec)(
        "hinge", 1.0, 1.0
    )


def problem_of(data, name, in_blocks):
    (X, y), spec = DATA[data](), model_of(name)[1]
    if not in_blocks:
        return BlockProblem.in_memory(problems_of(spec, X, y, None, Workers()).problem(0))
    source = source_of(*as_dask(X, y, 110), None, is_regression=spec.traits.is_regression)
    blocks = BlockProblemSet(spec, scan(source, None, Workers()))

    def map_reduce(function):
        return blocks.map_reduce([(0, function)])[0]

    if data == "text":
        blocks.make_local()
    return replace(blocks.problem(0, map_reduce), most_rows=150)


@cache
def ceiling(data, name):
    """At least the optimum, and close to it. CVXPY is too slow for some data, and needs a finite C."""
    model, (X, y) = model_of(name)[0], DATA[data]()
    is_beyond = data in ("text", "one-hot", "wide classes", "squat") or np.isinf(model.C)
    return tight_optimum(model, X, y) if is_beyond else best_known(model, X, y)


def pairs():
    for data, name in CASES:
        for in_blocks in (
            [False] if data.startswith(("few", "wide")) or data in ("one-hot", "squat") else [False, True]
        ):
            problem = problem_of(data, name, in_blocks)
            for place, solver in enumerate(SOLVERS):
                is_quick = data != "text" or solver.takes == "duals" or solver.name == "block minimisation"
                if is_quick and solver.given(problem) is not None:
                    yield pytest.param(place, data, name, in_blocks, id=f"{solver.name}-{data}-{name}")


PAIRS = list(pairs())


def iterates_of(place, problem, target):
    """The solver at this place, and after it those that it hands over to."""
    start = None if problem.is_in_memory else problem.sample.null_model()
    return (solvers := Succession()).run(problem, target, start, place), solvers.names


def test_every_solver_meets_some_problem():
    assert {pair.values[0] for pair in PAIRS} == set(range(len(SOLVERS)))


@pytest.mark.parametrize(("place", "data", "name", "in_blocks"), PAIRS)
def test_a_solver_reaches_the_optimum_and_reports_its_objective(place, data, name, in_blocks, small_sample):
    problem, target = problem_of(data, name, in_blocks), Target(TOL)
    model, certifier, design = model_of(name)[0], Certifier(problem), problem.sample.design
    with np.errstate(all="ignore"):
        iterates, names = iterates_of(place, problem, target)
        assert drive(iterates, certifier, target, Stopping(TOL, 500))[0] == "proved"
        proof = certifier.proof()
        assert proof.bound <= ceiling(data, name) * (1 + 1e-9)
        assert proof.objective <= ceiling(data, name) * (1 + TOL + 1e-9)
        assert names[0] == SOLVERS[place].name
        if len(names) > 1:  # only those that are meant to hand over may do so on these easy problems
            assert SOLVERS[place].takes == "successors" or names[0] in ("proximal Newton", "row working set")
        if np.isinf(model.C):
            return
        rounding = 1e-6 if names[0] == "Newton on sampled classes" else 1e-9  # it works in single precision
        for iterate in islice(iterates_of(place, problem, Target(TOL))[0], 2):
            theta = design.uncentred(iterate.lift(iterate.theta) if iterate.lift else iterate.theta)
            true = objective(model, *DATA[data](), None, theta[:-1].T, theta[-1])
            # Block minimisation estimates its objective, to within its gap, and so saves a pass.
            error = iterate.expected_gap if names[0] == "block minimisation" else rounding
            assert iterate.objective == pytest.approx(true, rel=min(error, 1)) or iterate.expected_gap == 0


@pytest.mark.parametrize("source", ["dense", "sparse", "stream", "dask"])
@pytest.mark.parametrize(("name", "classes"), [("logistic", 2), ("logistic", 3), ("squared_hinge", 2)])
def test_a_new_solver_needs_only_its_file_and_a_line_in_the_table(
    name, classes, source, monkeypatch, streamed
):
    X, y = table(300, 4, classes, noise=2)
    data = {
        "dense": (X, y),
        "sparse": (sp.csr_array(X), y),
        "stream": (streamed(X, y),),
        "dask": as_dask(X, y),
    }
    monkeypatch.setattr(solver_table, "SOLVERS", (GRADIENT_DESCENT, *SOLVERS))
    model = MODELS[name](C=0.1).fit(*data[source])
    assert model.solvers_ == ("gradient descent",)
    assert_proved(model, X, y, best_known(model, X, y))
