"""The parts of dual coordinate ascent that only large or awkward sparse problems reach."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from reference import objective, proved_bound
from samples import LAYOUTS, MODELS, text
from sklearn import linear_model

from fastconvex.solvers.dual import coordinate_ascent, heavy_columns, sweeps
from fastconvex.solvers.sampling import shuffled

ALONE = ("dual coordinate ascent",)


def use_shards(monkeypatch, shards):
    """So many, however small the problem."""
    settings = sweeps.SETTINGS._replace(shard_overhead=1e5, merge_work=0, shard_work=1, most_shards=shards)
    monkeypatch.setattr(sweeps, "SETTINGS", settings)


def assert_agrees(model, exact, X, y, weights=None):
    assert model.converged_
    assert model.solvers_ == ALONE
    assert model.objective_ == pytest.approx(objective(model, X, y, weights), rel=1e-9)
    ceiling = objective(model, X, y, weights, exact.coef_, exact.intercept_)
    assert proved_bound(model) <= ceiling * (1 + 1e-12) <= model.objective_ * (1 + 1e-5)
    assert np.mean(model.predict(X) == exact.predict(X)) > 0.99


def tight_logistic(C=1.0):
    return linear_model.LogisticRegression(C=C, solver="newton-cg", tol=1e-9, max_iter=1000)


@pytest.mark.parametrize("shards", [2, 8])
@pytest.mark.parametrize("normalised", [True, False])
@pytest.mark.parametrize(
    ("name", "classes"), [("logistic", 2), ("logistic", 4), ("hinge", 2), ("squared_hinge", 2)]
)
def test_shards_reach_the_optimum_with_the_same_bits(name, classes, normalised, shards, monkeypatch, watch):
    X, y = text(classes=classes, normalised=normalised)
    exact = (tight_logistic() if name == "logistic" else MODELS[name](tol=1e-8)).fit(X, y)
    use_shards(monkeypatch, shards)
    rounds = watch(sweeps.Sweeps, "_in_shards")
    alone, shared = (MODELS[name](n_jobs=threads).fit(X, y) for threads in (1, 3))
    assert rounds
    assert_agrees(alone, exact, X, y)
    assert_array_equal(alone.coef_, shared.coef_)
    assert_array_equal(alone.intercept_, shared.intercept_)


@pytest.mark.parametrize("options", [{"standardize": True, "C": 0.01}, {"fit_intercept": False}])
def test_shards_with_scaled_columns_or_no_intercept(options, monkeypatch, watch):
    X, y = text(normalised=False)
    exact = MODELS["logistic"](tol=1e-9, **options).fit(X, y)
    use_shards(monkeypatch, 2)
    rounds, model = watch(sweeps.Sweeps, "_in_shards"), MODELS["logistic"](**options).fit(X, y)
    assert rounds
    assert model.solvers_ == ALONE
    assert proved_bound(model) <= exact.objective_ <= model.objective_ <= exact.objective_ * (1 + 1e-4)


def long_duplicates(classes, changed):
    """Word counts, with long rows that come again under other labels, perhaps slightly changed."""
    X, y = text(600, 1500, classes, normalised=False)
    long = 12 * X[:40]
    edits = changed * sp.eye_array(40, 1500, k=700)
    labels = np.r_[y[40:], y[:40], (y[:40] + 1) % classes, y[:15]]
    return sp.vstack([X[40:], long, long + edits, long[:15]], format="csr"), labels


@pytest.mark.parametrize("changed", [0, 1])
@pytest.mark.parametrize(
    ("name", "classes"), [("logistic", 2), ("logistic", 4), ("hinge", 2), ("squared_hinge", 2)]
)
def test_long_duplicates_with_other_labels(name, classes, changed, watch):
    X, y = long_duplicates(classes, changed)
    weights, pairs = np.random.default_rng(0).uniform(0.5, 2, len(y)), watch(sweeps.Sweeps, "visit_pairs")
    model = MODELS[name]().fit(X, y, sample_weight=weights)
    assert sum(pairs) >= 40
    # Columns in Fortran's order go to other solvers.
    exact = MODELS[name](tol=1e-8).fit(np.asfortranarray(X.toarray()), y, sample_weight=weights)
    assert ALONE[0] not in exact.solvers_
    ceiling = exact.objective_
    assert model.solvers_ == ALONE
    assert proved_bound(model) <= ceiling <= model.objective_ * (1 + 1e-8) <= ceiling * (1 + 2e-4)
    assert np.mean(model.predict(X[:560]) == exact.predict(X[:560])) > 0.99


@pytest.mark.usefixtures("simd_level")
@pytest.mark.parametrize("layout", ["C", "csr64"])
@pytest.mark.parametrize("classes", [2, 4])
def test_pairs_at_each_simd_level(classes, layout, watch):
    X, y = long_duplicates(classes, 1)
    pairs, model = watch(sweeps.Sweeps, "visit_pairs"), MODELS["logistic"]()
    model.fit(LAYOUTS[layout](X.toarray().astype(np.float32)), y)
    assert sum(pairs) >= 40
    assert model.converged_
    assert model.solvers_ == ALONE


@pytest.mark.parametrize("name", ["logistic", "hinge", "squared_hinge"])
def test_balancing_raw_numbers_spares_the_proof_their_noise(name, watch):
    X, y = text(6000, 5000)
    numbers = np.random.default_rng(0).normal(size=(6000, 2)) * [1e3, 1e5] + [500, 0] * y[:, None]
    X, results = sp.hstack([X, numbers], format="csr"), watch(coordinate_ascent, "balanced")
    model = MODELS[name]().fit(X, y)
    duals, cost = results[-1]
    assert np.isfinite(cost)
    assert_allclose(numbers.T @ duals[:, 0], model.coef_[0, -2:], atol=1e-2)
    assert abs(duals.sum()) < 1e-6
    assert_agrees(model, MODELS[name](tol=1e-7).fit(X, y), X, y)


def test_a_column_that_is_huge_in_a_few_rows_keeps_its_rate(watch):
    X, y = text(normalised=False)
    X = sp.hstack([X, 1e4 * sp.eye_array(len(y), 1), 5e3 * sp.eye_array(len(y), 1)], format="csr")
    X = sp.hstack([X, sp.diags_array(30.0 * (np.arange(len(y)) == 0)) @ np.ones((len(y), 300))], format="csr")
    rates, model = watch(heavy_columns, "_rates"), MODELS["logistic"]().fit(X, y)
    assert rates[1][4000] > 10 * rates[0][4000]
    assert_agrees(model, tight_logistic().fit(X, y), X, y)


@pytest.mark.parametrize("name", ["logistic", "hinge"])
def test_a_weak_penalty_slows_every_column(name, monkeypatch, watch):
    X, y = text()
    exact = MODELS[name](C=100, tol=1e-7).fit(X, y)
    monkeypatch.setattr(coordinate_ascent, "SETTINGS", coordinate_ascent.SETTINGS._replace(catch_up_work=0))
    rates, model = watch(coordinate_ascent, "_common_rate"), MODELS[name](C=100, warm_start=True)
    assert_agrees(model.fit(X, y), exact, X, y)
    assert_agrees(model.set_params(C=70).fit(X, y).set_params(C=100).fit(X, y), exact, X, y)
    assert max(rates) < 1


@pytest.mark.parametrize("count", [1, 2048, 2049, 5000, 300_001, 2_200_000])
def test_a_shuffle_keeps_every_row_and_mixes_sorted_ones(count):
    rows = 3 * np.arange(count)
    order = shuffled(rows, np.random.default_rng(0))
    assert_array_equal(np.sort(order), rows)
    assert count < 10 or abs(order[:500].mean() / rows.mean() - 1) < 0.15
