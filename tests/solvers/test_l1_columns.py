"""L1 by descent on columns: collinear groups, weak penalties and many digits, against independent answers."""

import numpy as np
import pytest
import scipy.sparse as sp
from reference import objective, proved_bound
from samples import MODELS, labels_for, table, text
from sklearn import linear_model

import fastconvex as fc
from fastconvex.data.design import Design
from fastconvex.solvers.l1 import by_columns, steps, sweeps


@pytest.fixture
def calls(monkeypatch):
    """Forbids Gram matrices, as a large problem would, and records the arguments of a function's calls."""

    def install(owner, name):
        original, seen = getattr(owner, name), []
        monkeypatch.setattr(steps, "LARGEST_FACTOR", 0)
        monkeypatch.setattr(owner, name, lambda *arguments: (seen.append(arguments), original(*arguments))[1])
        return seen

    return install


def nested_fields(rows, classes=2):
    """One-hot fields that each group the one before, and a raw number that the finest field nearly fixes."""
    random = np.random.default_rng(0)
    codes = random.integers(0, 240, rows)
    fields = [codes, codes // 6, codes // 60, random.integers(0, 30, rows)]
    one_hot = sp.hstack([sp.csr_array((np.ones(rows), (np.arange(rows), field))) for field in fields])
    distance = random.uniform(100, 3000, 240)[codes] + random.normal(size=rows)
    return sp.hstack([distance[:, None], one_hot], format="csr"), labels_for(one_hot, classes, 1, random)


def long_rows(rows, columns):
    """About 60 entries to a row, in columns that run from common to rare."""
    random = np.random.default_rng(0)
    is_stored = random.random((rows, columns)) < 20 / (20 + np.arange(columns))
    X = sp.csr_array(is_stored * random.uniform(0.05, 0.3, is_stored.shape))
    return X, labels_for(X, 2, 1, random)


def assert_agrees(model, exact, X, y):
    best = objective(model, X, y, coef=exact.coef_, intercept=exact.intercept_)
    assert model.converged_
    assert proved_bound(model) <= best * (1 + 1e-12)
    assert model.objective_ <= best * (1 + model.tol)
    assert np.mean(model.predict(X) == exact.predict(X)) > 0.995


@pytest.mark.parametrize("tol", [1e-4, 1e-8])
@pytest.mark.parametrize(
    ("name", "classes"), [("lasso", 2), ("lasso", 3), ("elastic_net", 2), ("squared_hinge_l1", 2)]
)
def test_nested_one_hot_fields_are_proved_in_a_few_steps(calls, name, classes, tol):
    X, y = nested_fields(6000, classes)
    by_gram = MODELS[name](tol=1e-11).fit(X, y)
    projections, models = calls(by_columns, "project"), calls(steps, "step_by_columns")
    model = MODELS[name](tol=tol).fit(X, y)
    assert_agrees(model, by_gram, X, y)
    assert projections or name == "elastic_net"
    assert models
    assert len(model.history_) < 25


def test_a_weak_penalty_on_text_leaves_out_flat_rows_and_agrees_with_liblinear(calls, simd_level):
    X, y = text(800, 2000)
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    options = {"C": 100, "l1_ratio": 1.0, "fit_intercept": False}
    exact = linear_model.LogisticRegression(solver="liblinear", tol=1e-6, random_state=0, **options).fit(X, y)
    models = calls(steps, "step_by_columns")
    assert_agrees(fc.LogisticRegression(tol=1e-6, **options).fit(X, y), exact, X, y)
    assert min(model.hessian.design.n_rows for model, *_ in models) < 0.9 * len(y)


@pytest.mark.parametrize(("name", "classes"), [("lasso", 20), ("squared_hinge_l1", 2)])
def test_rows_that_cut_a_step_short_are_given_curvature(calls, without_solver, name, classes):
    X, y = text(400, 300, classes, normalised=classes == 2)
    by_gram = MODELS[name](C=100, tol=1e-9).fit(X, y)
    overshoots = calls(steps.Steps, "overshot")
    without_solver("L1 interior point")
    assert_agrees(MODELS[name](C=100).fit(X, y), by_gram, X, y)
    assert overshoots


@pytest.mark.parametrize("size", [1e-60, 1e60])
def test_columns_beyond_single_precision_give_the_same_model(calls, size):
    X, y = text(400, 300)
    plain = MODELS["lasso"](C=5, tol=1e-10).fit(X, y)
    models = calls(steps, "step_by_columns")
    scaled = MODELS["lasso"](C=5 / size, tol=1e-9).fit(X * size, y)
    np.testing.assert_allclose(scaled.decision_function(X * size), plain.decision_function(X), atol=1e-2)
    assert scaled.converged_
    assert models


def test_dense_columns_are_copied_only_as_they_are_needed(calls):
    X, y = table(400, 3000)
    by_gram = MODELS["lasso"](C=0.1, tol=1e-10).fit(X, y)
    copies = calls(Design, "sparse_columns")
    assert_agrees(MODELS["lasso"](C=0.1).fit(X, y), by_gram, X, y)
    assert 0 < max(len(columns) for _, columns in copies) < 1000


def test_one_copy_of_sparse_columns_serves_every_class(calls):
    X, y = text(400, 300, 4)
    copies = calls(Design, "sparse_columns")
    assert MODELS["lasso"](C=5, multi_class="ovr", n_jobs=1).fit(X, y).converged_
    assert len(copies) == 1


@pytest.fixture
def shards(monkeypatch, calls):
    """Runs even short sweeps in shards, and records the rounds."""
    monkeypatch.setattr(sweeps, "SETTINGS", sweeps.SETTINGS._replace(shard_overhead=1e4, merge_work=0))
    return lambda: calls(sweeps.Sweeps, "_in_shards")


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("name", ["lasso", "elastic_net"])
def test_rough_steps_on_long_rows_leave_few_models_to_make(calls, name, fit_intercept, simd_level):
    X, y = long_rows(1500, 500)
    options = {"C": 3, "fit_intercept": fit_intercept}
    weights = np.random.default_rng(0).uniform(0.2, 2, len(y))
    by_gram = MODELS[name](tol=1e-10, **options).fit(X, y, weights)
    rough, models = calls(steps, "rough_step"), calls(steps, "step_by_columns")
    model = MODELS[name](**options).fit(X, y, weights)
    assert model.converged_
    assert proved_bound(model) <= by_gram.objective_ * (1 + 1e-12)
    assert model.objective_ <= by_gram.objective_ * (1 + model.tol)
    assert rough
    assert len(models) <= 3


@pytest.mark.parametrize("size", [1e-60, 1e60])
def test_rough_steps_do_not_depend_on_the_units(calls, size):
    X, y = long_rows(600, 300)
    rough = calls(steps, "rough_step")
    plain = MODELS["lasso"](C=3).fit(X, y)
    count = len(rough)
    scaled = MODELS["lasso"](C=3 / size).fit(X * size, y)
    np.testing.assert_allclose(scaled.decision_function(X * size), plain.decision_function(X), atol=0.05)
    assert len(rough) == 2 * count > 0


def test_shards_find_the_optimum_with_the_same_bits_at_any_thread_count(shards):
    X, y = long_rows(1500, 500)
    by_gram = MODELS["lasso"](C=3, tol=1e-10).fit(X, y)
    rounds = shards()
    one, three = (MODELS["lasso"](C=3, tol=1e-7, n_jobs=threads).fit(X, y) for threads in (1, 3))
    assert_agrees(one, by_gram, X, y)
    assert np.array_equal(one.coef_, three.coef_)
    assert {changes.rows.ndim for _, _, changes, *_ in rounds} == {1, 2}  # models, and rough steps


def test_shards_that_clash_on_collinear_columns_take_turns(shards):
    X, y = nested_fields(6000)
    by_gram = MODELS["lasso"](tol=1e-11).fit(X, y)
    rounds = shards()
    assert_agrees(MODELS["lasso"]().fit(X, y), by_gram, X, y)
    assert rounds[-1][0].shards.clashes > 0


def test_descent_on_columns_gives_the_same_bits_at_any_thread_count(calls):
    X, y = text(20_000, 5000)
    models = calls(steps, "step_by_columns")
    one, three = (MODELS["lasso"](n_jobs=threads).fit(X, y) for threads in (1, 3))
    assert np.array_equal(one.coef_, three.coef_)
    assert models
