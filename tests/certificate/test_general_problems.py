"""Every loss with factors, free columns, bounds and offsets: the bound is true, by CVXPY's optimum."""

import itertools
import warnings
from dataclasses import replace

import numpy as np
import pytest
from in_blocks import as_dask
from random_models import EXTRAS, LOSSES, random_case
from samples import text
from scipy.optimize import minimize
from scipy.special import expit

import fastconvex as fc
from fastconvex.certificate.dual import Bound
from fastconvex.certificate.primal import Point
from fastconvex.certificate.proof import Candidate, Certifier
from fastconvex.estimators.fitting.fit import for_columns, problems_of
from fastconvex.problem.blocks import BlockProblem
from fastconvex.problem.penalty import ByColumn
from fastconvex.runtime.workers import Workers
from fastconvex.solvers.l1 import steps as l1_steps
from fastconvex.solvers.l1.by_columns import step_by_columns

MIXTURES = [[], *([each] for each in EXTRAS), EXTRAS]
pytestmark = pytest.mark.filterwarnings("ignore:.*optimum at w = 0")


@pytest.mark.parametrize("extras", MIXTURES, ids="+".join)
@pytest.mark.parametrize("loss", LOSSES)
def test_a_fit_is_proved(loss, extras, small_sample):
    for seed in range(MIXTURES.index(extras), 18, len(MIXTURES)):
        case = random_case(seed, loss, extras)
        case.fit(*as_dask(case.X, case.y, 80)) if seed < len(MIXTURES) else case.fit()
        case.check()


@pytest.mark.parametrize("extras", [["group"], ["group", "bounds", "offset"]], ids="+".join)
@pytest.mark.parametrize("loss", LOSSES)
def test_collinear_free_columns_keep_small_coefficients(loss, extras, small_sample):
    for seed in 0, 6, 54:
        case = random_case(seed, loss, extras, rows=300, columns=9)
        model = case.fit(*as_dask(case.X, case.y, 160)) if seed == 0 else case.fit()
        case.check()
        assert (np.abs(model.coef_) @ np.abs(case.dense).max(axis=0) < 1e4).all()


@pytest.mark.parametrize("loss", LOSSES)
def test_the_bound_holds_however_early_the_stop(loss):
    for seed, max_iter in itertools.product(range(3), range(3)):
        case = random_case(seed, loss, EXTRAS)
        optimum = case.fit().objective_
        with warnings.catch_warnings(action="ignore"):
            case.model.set_params(max_iter=max_iter)
            model = case.fit()
        assert model.objective_ == pytest.approx(case.objective(model.coef_, model.intercept_), rel=1e-9)
        assert model.objective_ / (1 + model.gap_) <= optimum * (1 + 1e-11)


def solved_problem(seed, loss, extras):
    """With its optimal theta."""
    case = random_case(seed, loss, extras)
    case.model.set_params(tol=1e-9)
    model = case.fit()
    spec = for_columns(model._specification(), model)
    problems = problems_of(spec, case.X, case.y, case.weights, Workers(), case.offset)
    theta = problems.split(np.atleast_2d(model.coef_), model.intercept_)[0]
    return problems.problem(0), problems.design.centred(theta)


@pytest.mark.parametrize("extras", MIXTURES[1:], ids="+".join)
@pytest.mark.parametrize("loss", ["logistic", "softmax", "squared_hinge", "squared_error", "poisson"])
def test_any_guess_at_the_duals_gives_a_true_bound(loss, extras):
    problem, theta = solved_problem(1, loss, extras)
    optimum, random = Point(problem, theta), np.random.default_rng(0)
    for size in 0, 1e-6, 1e-2, 1, 1e3:
        other = Point(problem, theta * (1 + min(size, 1) * random.normal(size=theta.shape)))
        for guess in other.duals, optimum.duals * (1 + size * random.normal(size=optimum.duals.shape)):
            for near in None, other.theta:
                assert Bound(problem, guess, near=near).value <= optimum.value * (1 + 1e-12)


@pytest.mark.parametrize("loss", ["logistic", "squared_error", "poisson"])
def test_the_optimum_of_a_penalised_column_is_not_proved_once_it_is_free(loss):
    penalised, theta = solved_problem(2, loss, [])
    by_column = ByColumn(
        np.minimum(np.arange(6.0), 1)[:, None], *np.full((2, 6, 1), [[[-np.inf]], [[np.inf]]])
    )
    free = replace(penalised, penalty=replace(penalised.penalty, by_column=by_column))
    duals = Point(penalised, theta).duals
    assert Bound(free, duals).value == 0 < Bound(penalised, duals).value


def test_a_model_outside_its_bounds_is_not_accepted():
    bounded, best = solved_problem(1, "logistic", ["bounds"])
    _, outside = solved_problem(1, "logistic", [])
    assert not bounded.penalty.allows(outside)
    (certifier := Certifier(BlockProblem.in_memory(bounded))).consider(Candidate(outside))
    assert bounded.penalty.allows(certifier.theta)
    assert certifier.objective >= Point(bounded, best).value * (1 - 1e-9)


@pytest.mark.parametrize("l1_ratio", [0.0, 1.0])
def test_wide_text_with_free_columns_and_bounds(l1_ratio, monkeypatch):
    """With no negative weight, the L1 part is linear, so L-BFGS-B gives the optimum."""
    (X, y), steps = text(1500, 4000), []
    monkeypatch.setattr(
        l1_steps, "step_by_columns", lambda *given: steps.append(1) or step_by_columns(*given)
    )
    factors, signs = (
        np.where(np.argsort(np.argsort(-np.bincount(X.indices, minlength=4000))) < 5, 0, 1.0),
        2 * y - 1,
    )

    def value_and_gradient(theta):
        w, margins = theta[:-1], signs * (X @ theta[:-1] + theta[-1])
        slopes = -30 * signs * expit(-margins)
        value = factors @ (w if l1_ratio else w * w / 2) + 30 * np.logaddexp(0, -margins).sum()
        return value, np.append(X.T @ slopes + factors * (1 if l1_ratio else w), slopes.sum())

    limits = [(0, 3)] * 4000 + [(None, None)]
    best = minimize(value_and_gradient, np.zeros(4001), jac=True, bounds=limits, tol=1e-12)
    model = fc.LogisticRegression(C=30, l1_ratio=l1_ratio, penalty_factor=factors, bounds=(0, 3)).fit(X, y)
    assert steps and model.converged_ and (model.coef_.min(), model.coef_.max()) == (0, 3)
    assert model.objective_ == pytest.approx(value_and_gradient(np.append(model.coef_, model.intercept_))[0])
    assert model.objective_ / (1 + model.gap_) <= best.fun


@pytest.mark.parametrize(("loss", "units"), [("hinge", 1e3), ("squared_hinge", 1e6), ("logistic", 1e7)])
@pytest.mark.parametrize("extra", ["bounds", "free", "offset"])
def test_an_optimum_that_is_all_penalty_keeps_its_relative_gap(extra, loss, units):
    """The classes separate, on large columns. Each extra leaves the optimum as it is without it."""
    X = np.random.default_rng(0).normal(size=(300, 4))
    X = X[np.abs(X.sum(axis=1)) > 0.5]
    X, y = np.column_stack([units * X, np.ones(len(X))]), X.sum(axis=1) > 0
    model = fc.LogisticRegression(C=1e3) if loss == "logistic" else fc.LinearSVC(loss=loss, C=1e3)
    optimum = model.set_params(tol=1e-7).fit(X, y).objective_
    options = {"bounds": {"bounds": (0, None)}, "free": {"penalty_factor": {4: 0}}}.get(extra, {})
    model.set_params(tol=1e-4, **options).fit(X, y, offset=0 * y if extra == "offset" else None)
    assert model.converged_ and model.objective_ / (1 + model.gap_) <= optimum * (1 + 1e-9)
