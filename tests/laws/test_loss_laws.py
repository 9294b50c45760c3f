"""What must hold of every loss in the registry, on every storage and however the rows are split.

A loss is checked against the formula in its traits, as NumPy evaluates it, so a new one needs no line here.
"""

import itertools
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from platforms import needs_compiler
from scipy.optimize import brentq, minimize_scalar
from scipy.special import logsumexp

import fastconvex as fc
from fastconvex.certificate.primal import Point
from fastconvex.data.design import Design
from fastconvex.data.storage import storage_for
from fastconvex.problem import traits as registry
from fastconvex.problem.classification import SoftmaxLoss, margin_loss
from fastconvex.problem.loss import EVERY_ROW
from fastconvex.problem.penalty import Penalty
from fastconvex.problem.problem import Problem
from fastconvex.problem.traits import LOSSES
from fastconvex.runtime.workers import Workers

ROWS, COLUMNS = 301, 19  # neither fills whole vectors, and the rows span two tiles
EVERY_LOSS = [*LOSSES, "softmax"]
SMOOTH = [name for name, traits in LOSSES.items() if traits.is_smooth]
STORAGES = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "csr": sp.csr_array,
}
SPLITS = {"one block": [0, ROWS], "several blocks": [0, 1, 40, 297, ROWS]}
MARGINS = np.linspace(-8, 8, 1601) + np.e / 1000  # off any kink


def formula(name, margins):
    return eval(LOSSES[name].formula, {**vars(np), "m": np.asarray(margins, dtype=float)})


def slope(name, margins, step=1e-6):
    return (formula(name, margins + step) - formula(name, margins - step)) / (2 * step)


def random_loss(name, seed=0):
    random, width = np.random.default_rng(seed), 4 if name == "softmax" else 1
    costs = random.random(ROWS) + 0.1
    labels = np.minimum(random.integers(0, max(width, 2) + 1, ROWS, dtype=np.int32), max(width - 1, 1))
    return (
        SoftmaxLoss(costs, labels, width) if width > 1 else margin_loss(name, costs * (2 * labels - 1))
    ), random


def summed_formula(name, loss, scores):
    if name == "softmax":
        return loss.costs @ (logsumexp(scores, axis=1) - scores[np.arange(len(scores)), loss.labels])
    return loss.costs @ formula(name, (2 * loss.labels - 1) * scores[:, 0])


def terms(loss, scores):
    """The summed loss, the duals and the curvature."""
    duals, curvature = np.empty_like(scores), np.empty_like(scores)
    return loss.kernel.evaluate(scores, duals, curvature, 0, len(scores)), duals, curvature


def rows_part(loss, duals):
    return loss.kernel.dual_value(duals, 0, len(duals))


def dual_values(name, alphas):
    one_row = margin_loss(name, np.ones(1))
    return np.array([rows_part(one_row, np.full((1, 1), float(alpha))) for alpha in alphas])


def by_margin(name):
    """The dual variables and the curvature at MARGINS."""
    _, alphas, curvature = terms(margin_loss(name, np.ones(len(MARGINS))), MARGINS[:, None].copy())
    return alphas[:, 0], curvature[:, 0]


def design_of(X):
    """Without a centre or an intercept, so that blocks share their coordinates."""
    return Design(storage_for(X), False, Workers())


@pytest.mark.usefixtures("simd_level")
@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("name", EVERY_LOSS)
def test_every_storage_and_split_gives_the_formula_and_its_derivatives(name, storage, split):
    loss, random = random_loss(name)
    X = np.round(16 * random.normal(size=(ROWS, COLUMNS))) / 16 * (random.random((ROWS, COLUMNS)) < 0.6)
    theta, direction = 0.4 * random.normal(size=(2, COLUMNS + 1, loss.width))
    sums = np.zeros(7)
    for rows in itertools.starmap(slice, itertools.pairwise(SPLITS[split])):
        part = loss.with_rows(loss.costs[rows], loss.labels[rows])
        block = Problem(design := design_of(STORAGES[storage](X[rows])), part, Penalty())
        point, change = Point(block, theta), design.scores(direction)
        product = design.hessian_product(block.curvature(point.scores), direction)
        by_passes = point.value, np.vdot(point.gradient, direction), np.vdot(product, direction)
        by_duality = rows_part(part, point.duals) - np.vdot(point.correlations, theta)
        sums += [*by_passes, *block.loss_along(point.scores - change / 2, change, 0.5), by_duality]

    scores, change, step = X @ theta[:-1], X @ direction[:-1], 1e-7
    below, value, above = (
        summed_formula(name, loss, scores + length * change) for length in (-step, 0, step)
    )
    _, duals, _ = terms(loss, scores)
    turn = terms(loss, scores - step * change)[1] - terms(loss, scores + step * change)[1]
    assert_allclose(sums[[0, 3, 6]], value, rtol=1e-12)
    assert_allclose(sums[[1, 4]], -np.vdot(duals, change), rtol=1e-11)
    assert_allclose(sums[[1, 4]], (above - below) / (2 * step), rtol=1e-5)
    assert_allclose(sums[[2, 5]], np.vdot(turn, change) / (2 * step), rtol=1e-6)


@pytest.mark.usefixtures("simd_level")
@pytest.mark.parametrize("name", LOSSES)
def test_each_row_has_the_formulas_value_slope_and_curvature(name):
    alphas, curvature = by_margin(name)
    assert_allclose(alphas, -slope(name, MARGINS), rtol=1e-7, atol=1e-8)
    second = (slope(name, MARGINS + 1e-4, 1e-4) - slope(name, MARGINS - 1e-4, 1e-4)) / 2e-4
    assert_allclose(curvature, second, rtol=1e-5, atol=1e-5)
    public = getattr(fc.losses, name)
    assert_allclose(public(MARGINS), formula(name, MARGINS), rtol=1e-11)
    assert_allclose(public.derivative(MARGINS), -alphas, rtol=1e-14)


@pytest.mark.usefixtures("simd_level")
@pytest.mark.parametrize("name", EVERY_LOSS)
def test_fenchel_young_holds_with_equality_only_at_the_optimal_dual(name):
    loss, random = random_loss(name)
    scores = 3 * random.normal(size=(ROWS, loss.width))
    value, duals, _ = terms(loss, scores)
    assert rows_part(loss, duals) - np.vdot(duals, scores) == pytest.approx(value, rel=1e-12)
    for size in 1e-3, 1, 100:
        others = loss.clip(duals + size * random.normal(size=duals.shape), EVERY_ROW)
        assert -np.inf < rows_part(loss, others) - np.vdot(others, scores) < value


@pytest.mark.parametrize("name", LOSSES)
def test_the_dual_value_is_the_conjugate_across_its_domain(name):
    """One that is too high anywhere would make a false proof."""
    alphas = np.linspace(0, min(LOSSES[name].dual_bound, 20), 21)
    for alpha, value in zip(alphas, dual_values(name, alphas), strict=True):
        least = minimize_scalar(
            lambda m, alpha=alpha: formula(name, m) + alpha * m, bounds=(-40, 40), options={"xatol": 1e-9}
        )
        assert value == pytest.approx(least.fun, abs=1e-6)


@pytest.mark.parametrize("name", LOSSES)
def test_the_traits_are_true(name):
    traits, (alphas, curvature) = LOSSES[name], by_margin(name)
    steepest = -slope(name, np.array([-100.0, -30]), 1e-3)
    if traits.dual_bound < np.inf:
        assert steepest[0] == pytest.approx(traits.dual_bound, rel=1e-2)
    else:
        assert steepest[0] > 1.1 * steepest[1]
    jumps = -np.diff(alphas) / np.diff(MARGINS) - 1.1 * np.maximum(curvature[1:], curvature[:-1])
    assert traits.is_smooth == (jumps.max() < 0.1)
    if traits.max_curvature < np.inf:
        assert curvature.max() == pytest.approx(traits.max_curvature, rel=1e-3)
    else:
        assert not traits.is_smooth or curvature[0] > 1.1 * curvature[400]
    assert_array_equal(formula(name, MARGINS) == 0, traits.has_flat_region & (MARGINS >= 1))
    if traits.rho:
        assert_allclose(alphas, np.clip(traits.rho * (1 - MARGINS), 0, traits.dual_bound))
    assert traits.at_infinite_C in ("refused", "hard margin" if traits.has_flat_region else "no penalty")
    if traits.link:  # the score that is best for a row whose label is +1 with this probability
        score = minimize_scalar(lambda m: 0.8 * formula(name, m) + 0.2 * formula(name, -m)).x
        assert score == pytest.approx(
            {"logit": np.log(0.8 / 0.2), "linear": 0.8 - 0.2}[traits.link], rel=1e-6
        )


@pytest.mark.parametrize("name", LOSSES)
def test_what_solvers_assume(name):
    traits = LOSSES[name]
    assert traits.is_smooth or np.array_equal(formula(name, MARGINS), np.maximum(1 - MARGINS, 0))
    if traits.is_smooth and traits.has_flat_region:  # it stands in where no row has any curvature
        assert traits.max_curvature < np.inf


@pytest.mark.parametrize("name", EVERY_LOSS)
def test_the_null_models_intercept_is_optimal(name):
    loss, _ = random_loss(name)
    best = loss.best_intercept() if loss.is_smooth else np.sign(loss.best_intercept())
    least = summed_formula(name, loss, np.tile(best, (ROWS, 1)))
    for nudge in 1e-5 * np.vstack([np.eye(loss.width), -np.eye(loss.width)]):
        assert summed_formula(name, loss, np.tile(best + nudge, (ROWS, 1))) > least


@pytest.mark.usefixtures("simd_level")
@pytest.mark.parametrize("name", EVERY_LOSS)
def test_what_the_certificate_assumes(name):
    loss, random = random_loss(name)
    shape = ROWS, loss.width
    for size in 1, 30, 1e3, 1e100:  # no loss is negative or NaN, even where it overflows
        scores = size * random.normal(size=shape)
        assert all(loss.kernel.evaluate(scores, None, None, row, row + 1) >= 0 for row in range(ROWS))
    assert rows_part(loss, np.zeros(shape)) == 0

    # The streamed proof mixes in the duals of rows that all predict the same distribution.
    classes = max(loss.width, 2)
    for distribution in [*np.eye(classes), *random.dirichlet(np.full(classes, 0.3), 30)]:
        duals = loss.costs[:, None] * (np.eye(classes)[loss.labels] - distribution)[:, -loss.width :]
        inside = loss.clip(duals, EVERY_ROW)
        assert_allclose(inside, duals, atol=1e-15)
        assert min(loss.kernel.dual_value(inside, row, row + 1) for row in range(ROWS)) >= -1e-15

    # Shrinking is feasible, and the value between two factors is at least that of the chord.
    duals = terms(loss, random.normal(size=shape))[1]
    values = [rows_part(loss, factor * duals) for factor in np.linspace(0, 1, 11)]
    assert np.isfinite(values).all()
    assert np.diff(values, 2).max() <= 1e-12 * np.abs(values).max()

    for wrong in -1e-9, np.nan, np.inf, 1e9 * loss.dual_bound:
        spoilt = duals.copy()
        spoilt[np.abs(duals[:, 0]).argmax()] *= wrong
        assert not rows_part(loss, spoilt) > -np.inf


@pytest.mark.parametrize("name", LOSSES)
def test_the_dual_value_is_never_above_the_loss_at_zero(name):
    """Even where an unbounded dual variable overflows its formula."""
    alphas = np.minimum(np.geomspace(1e-320, 1e308, 200), LOSSES[name].dual_bound)
    assert (dual_values(name, alphas) <= formula(name, 0) * (1 + 1e-15)).all()


@pytest.mark.parametrize("name", EVERY_LOSS)
def test_repairs_stay_in_the_domain(name):
    loss, random = random_loss(name)
    duals = loss.clip(5 * random.normal(size=(ROWS, loss.width)), EVERY_ROW)
    assert_allclose(loss.clip(duals, EVERY_ROW), duals, rtol=1e-14)
    balanced = loss.cancel(duals, duals.sum(axis=0), EVERY_ROW)
    assert_allclose(balanced.sum(axis=0), 0, atol=1e-11)
    assert np.isfinite([rows_part(loss, duals), rows_part(loss, balanced)]).all()
    assert loss.cancel(duals[:2], 1e3 * duals.sum(axis=0), slice(2)) is None


@pytest.mark.usefixtures("simd_level")
@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("name", EVERY_LOSS)
def test_the_coordinate_step_is_optimal(name, storage):
    """Each row has a column to itself, so a sweep takes one independent step for each."""
    loss, random = random_loss(name)
    lengths, shape = 2.0 ** random.integers(-3, 5, ROWS), (ROWS, loss.width)
    design = design_of(STORAGES[storage](np.diag(lengths)))
    old, start = terms(loss, 2 * random.normal(size=shape))[1], 3 * random.normal(size=shape)
    theta, duals = np.vstack([start / lengths[:, None], np.zeros(loss.width)]), old.copy()

    def shortfall_after(sweeps):
        """Of the step's objective, by Fenchel-Young: it is zero only at the optimum."""
        rates, unused = np.append(np.ones(ROWS), 0), (np.empty(shape), np.empty(ROWS))
        for _ in range(sweeps):
            design.matrix.ascend(
                loss.kernel, np.arange(ROWS), lengths**2, rates, False, theta, duals, *unused
            )
        scores = start + lengths[:, None] ** 2 * (duals - old)
        assert_allclose(design.scores(theta), scores, atol=1e-9)
        return summed_formula(name, loss, scores) - rows_part(loss, duals) + np.vdot(duals, scores)

    before = shortfall_after(0)
    assert shortfall_after(1) < 0.01 * before  # a step may be rough
    assert abs(shortfall_after(20)) < 1e-12 * before


@needs_compiler
def test_the_generic_coordinate_step_is_optimal(tmp_path):
    source, program = Path(__file__).with_name("newton_step.cpp"), tmp_path / "step"
    headers = source.parents[2] / "csrc"
    subprocess.check_call(["c++", "-std=c++17", "-Wno-psabi", "-I", headers, source, "-o", program])
    slopes = {-1: lambda m: -np.exp(min(-m, 600))}
    slopes |= {list(LOSSES).index(name): getattr(fc.losses, name).derivative for name in SMOOTH}
    cases = list(
        itertools.product(slopes, [-2000, -40, -1, 0.3, 2, 800], [0, 0.4, 1], [1e-9, 0.1, 7, 1e4, 1e9])
    )
    lines = "\n".join(" ".join(map(str, case)) for case in cases)
    steps = map(float, subprocess.check_output([program], input=lines, text=True).split())
    for (number, margin, old, q), alpha in zip(cases, steps, strict=True):

        def excess(moved, number=number, margin=margin, old=old, q=q):
            return margin - q * (slopes[number](moved) + old) - moved

        best = -slopes[number](brentq(excess, -1e10, 1e10, xtol=1e-14, maxiter=2000))
        assert alpha == pytest.approx(best, rel=1e-5, abs=1e-12), (number, margin, old, q)


@pytest.mark.parametrize("name", EVERY_LOSS)
def test_a_loss_on_other_rows_is_the_same_loss(name):
    loss, random = random_loss(name)
    scores, rows = random.normal(size=(ROWS, loss.width)), random.integers(0, ROWS, 50)
    expected = [2 * each[rows] for each in terms(loss, scores)[1:]]
    for other in loss.take(rows, 2.0), loss.with_rows(2 * loss.costs[rows], loss.labels[rows]):
        assert_allclose(terms(other, scores[rows])[1:], expected, rtol=1e-14)
    factors, same = random.random(len(loss.class_costs)), np.tile(scores[0], (ROWS, 1))
    assert_allclose(loss.costs_times(factors), loss.costs * factors[loss.labels])
    by_class = loss.by_class(loss.class_costs)
    assert terms(by_class, same[: len(factors)])[0] == pytest.approx(terms(loss, same)[0])


def test_a_huberised_hinge_keeps_each_rows_multiplier():
    hinge, random = random_loss("hinge")
    multipliers, scores = random.random(ROWS), random.normal(size=(ROWS, 1))
    alphas = np.clip(multipliers + 0.3 * (1 - hinge.margins(scores)), 0, 1)
    some = hinge.huberised(0.3, multipliers).take(rows := np.arange(5, ROWS, 3), 1.0)
    assert_allclose(terms(some, scores[rows])[1][:, 0], (hinge.signed_costs * alphas)[rows])


@pytest.mark.parametrize("name", EVERY_LOSS)
def test_no_solver_can_change_a_loss(name):
    loss, _ = random_loss(name)
    for each in loss, loss.take(np.arange(9), 2.0):
        for array in each.signed_costs, each.class_costs:
            with pytest.raises(ValueError, match="read-only"):
                array[:] = 0
        for array in each.costs, each.labels:
            if array.flags.writeable:  # then it must be a copy
                array[:] = 0
        assert each.costs.all()
        assert each.labels.any()


@pytest.mark.parametrize("name", LOSSES)
def test_users_reach_a_loss_by_its_name(name):
    random, traits = np.random.default_rng(0), LOSSES[name]
    X = random.normal(size=(200, 3)) / 2
    y = X[:, 0] + random.normal(size=200) / 2 > 0
    best = fc.minimize(objective := fc.Objective(X, y, name))
    margins = (2 * y - 1) * (X @ best.x[:-1] + best.x[-1])
    assert best.gap < 1e-4
    assert objective.value(best.x) == pytest.approx(
        best.x[:-1] @ best.x[:-1] / 2 + formula(name, margins).sum()
    )
    model = fc.SGDClassifier(name, alpha=1 / 200, random_state=0).fit(X, y)
    assert fc.certify(model, X, y).gap < 0.1
    assert hasattr(model, "predict_proba") == bool(traits.link)
    assert fc.convexity.check(getattr(fc.losses, name)).is_convex
    if traits.is_svm_loss:
        assert fc.LinearSVM(loss=name).fit(X, y).objective_ == pytest.approx(best.value, rel=2e-4)
    else:
        with pytest.raises(ValueError, match="loss must be one of 'hinge', 'squared_hinge'"):
            fc.LinearSVM(loss=name).fit(X, y)


def test_a_loss_may_refuse_an_infinite_C(monkeypatch):
    refusing = LOSSES["squared_hinge"]._replace(at_infinite_C="refused")
    monkeypatch.setitem(registry.EVERY_LOSS, "squared_hinge", refusing)
    with pytest.raises(ValueError, match="C=inf is not offered with loss='squared_hinge'"):
        fc.LinearSVC(C=np.inf).fit([[0.0], [1.0]], [0, 1])
