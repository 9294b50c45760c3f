"""SGDClassifier with penalty factors, bounds and offsets: its steps, and the optimum that they approach."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from samples import table
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning

import fastconvex as fc

X, Y = table(200, 6, noise=1)
X[np.abs(X) < 0.4] = 0
OFFSET = np.random.default_rng(1).normal(size=len(Y)) + Y
FACTORS = np.array([0, 0.3, 1, 1, 5, 1])
LOW, HIGH = np.array([[-np.inf, -0.1, 0.2, 0, -np.inf, -1], [np.inf, 0.1, np.inf, np.inf, np.inf, -0.1]])
TERMS = {"penalty_factor": FACTORS, "bounds": (LOW, HIGH)}
IN_ORDER = {"shuffle": False, "tol": None, "max_iter": 2}


def theta_of(model):
    return np.c_[model.coef_, model.intercept_]


def by_hand(batch, rate, alpha):
    """Every iterate of two epochs. The part of a factor that is above 1 is taken in a proximal step."""
    signs, w, b, iterates = 2 * Y - 1, np.clip(0, LOW, HIGH), 0, []
    for first in 2 * list(range(0, len(Y), batch)):
        part = slice(first, first + batch)
        duals = signs[part] * expit(-signs[part] * (X[part] @ w + b + OFFSET[part]))
        w = w + rate * (duals @ X[part] / len(duals) - alpha * np.minimum(FACTORS, 1) * w)
        w, b = (
            np.clip(w / (1 + rate * alpha * np.maximum(FACTORS - 1, 0)), LOW, HIGH),
            b + rate * duals.mean(),
        )
        iterates.append([*w, b])
    return np.array(iterates)


def objective(model, alpha, l1_ratio):
    w, margins = model.coef_[0], (2 * Y - 1) * model.decision_function(X, offset=OFFSET)
    w = w * X.std(axis=0) if model.standardize else w
    return np.logaddexp(0, -margins).mean() + alpha * FACTORS @ (
        (1 - l1_ratio) * w * w / 2 + l1_ratio * abs(w)
    )


@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("average", [False, True])
@pytest.mark.parametrize("batch_size", [1, 16, None])
def test_steps_match_the_formula(batch_size, average, layout):
    iterates = by_hand(batch_size or len(Y), rate=0.1, alpha=0.8)
    model = fc.SGDClassifier("log_loss", alpha=0.8, learning_rate="constant", eta0=0.1, **IN_ORDER, **TERMS)
    model.set_params(batch_size=batch_size, average=average).fit(layout(X), Y, offset=OFFSET)
    assert_allclose(theta_of(model)[0], iterates.mean(axis=0) if average else iterates[-1], 1e-8, 1e-11)


@pytest.mark.parametrize(
    "options",
    [{}, {"average": True}, {"batch_size": 16}, {"batch_size": None}, {"standardize": True}],
    ids=str,
)
@pytest.mark.parametrize("alpha", [0.003, 0.3])
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_long_runs_approach_the_certified_optimum(l1_ratio, alpha, options):
    shared = {"l1_ratio": l1_ratio, "standardize": "standardize" in options, **TERMS}
    best = fc.LogisticRegression(C=1 / (alpha * len(Y)), tol=1e-10, **shared).fit(X, Y, offset=OFFSET)
    model = fc.SGDClassifier(
        "log_loss", penalty="elasticnet", alpha=alpha, tol=None, max_iter=300, random_state=0
    )
    model.set_params(**shared | options).fit(X, Y, offset=OFFSET)
    excess = objective(model, alpha, l1_ratio) / objective(best, alpha, l1_ratio) - 1
    assert -1e-9 < excess < (1e-6 if options == {"batch_size": None} else 2e-3)
    assert_array_equal(model.coef_[0], np.clip(model.coef_[0], LOW, HIGH))
    assert model.history_[-1].objective == pytest.approx(best.objective_, rel=0.03)
    if l1_ratio and alpha > 0.1:
        assert model.coef_[0, 4] == best.coef_[0, 4] == 0


def test_a_common_factor_is_a_change_of_alpha():
    scaled, plain = (
        fc.SGDClassifier("log_loss", tol=None, max_iter=5, random_state=0, **options).fit(X, Y)
        for options in ({"alpha": 1, "penalty_factor": 0.01}, {"alpha": 0.01})
    )
    assert_allclose(scaled.coef_, plain.coef_, rtol=1e-10)


def test_each_class_has_its_own_column_of_offsets():
    y, offsets = np.arange(len(Y)) % 3, np.outer(OFFSET, [1, -2, 0.5])
    model = fc.SGDClassifier("log_loss", **IN_ORDER, **TERMS).fit(X, y, offset=offsets)
    for k in range(3):
        alone = fc.SGDClassifier("log_loss", **IN_ORDER, **TERMS).fit(X, y == k, offset=offsets[:, k])
        assert_array_equal(theta_of(model)[k], theta_of(alone)[0])
    probabilities = expit(X @ model.coef_.T + model.intercept_ + offsets)
    assert_allclose(
        model.predict_proba(X, offset=offsets), probabilities / probabilities.sum(axis=1, keepdims=True)
    )
    assert_allclose(
        np.exp(model.predict_log_proba(X, offset=offsets)), model.predict_proba(X, offset=offsets)
    )
    with pytest.warns(UserWarning, match="fitted with an offset"):
        model.predict(X)
    with warnings.catch_warnings(action="error"):  # a new fit forgets the offset
        model.fit(X, y).predict(X)


@pytest.mark.parametrize("average", [False, True])
def test_parts_give_the_model_of_the_whole(average):
    options = {"penalty": "elasticnet", "alpha": 0.05, "average": average, **IN_ORDER, **TERMS, "max_iter": 1}
    whole, model = fc.SGDClassifier(**options).fit(X, Y, offset=OFFSET), fc.SGDClassifier(**options)
    for part in np.split(np.arange(len(Y)), 4):
        model = pickle.loads(pickle.dumps(model.partial_fit(X[part], Y[part], [0, 1], offset=OFFSET[part])))
    assert_array_equal(theta_of(model), theta_of(whole))
    with pytest.raises(ValueError, match="Earlier rows had an offset"):
        model.partial_fit(X, Y)


def test_a_stream_takes_factors_and_bounds_by_name(tmp_path):
    pd.DataFrame(X, columns=[*"abcdef"]).assign(y=Y).to_csv(tmp_path / "rows.csv", index=False)
    stream, terms = (
        fc.stream(tmp_path / "rows.csv", target="y"),
        {"penalty_factor": {"a": 0}, "bounds": ({"c": 0.2}, 1)},
    )
    in_memory = {"penalty_factor": {0: 0}, "bounds": ({2: 0.2}, 1)}
    exact = {
        "batch_size": None,
        "tol": None,
        "max_iter": 60,
        "alpha": 0.1,
        "learning_rate": "constant",
        "eta0": 1,
    }
    streamed = fc.SGDClassifier("log_loss", **exact, **terms).fit(stream, offset=OFFSET)
    assert_allclose(
        theta_of(streamed),
        theta_of(fc.SGDClassifier("log_loss", **exact, **in_memory).fit(X, Y, offset=OFFSET)),
    )
    part = fc.SGDClassifier(shuffle=False, **terms).partial_fit(stream, classes=[0, 1], offset=OFFSET)
    expected = fc.SGDClassifier(shuffle=False, **in_memory).partial_fit(X, Y, [0, 1], offset=OFFSET)
    assert_allclose(theta_of(part), theta_of(expected))


def test_batches_that_are_summed_in_parts_take_the_same_steps(monkeypatch):
    model = fc.SGDClassifier(
        "log_loss",
        penalty="elasticnet",
        alpha=0.1,
        batch_size=16,
        average=True,
        tol=None,
        max_iter=3,
        random_state=0,
        **TERMS,
    )
    expected = theta_of(model.fit(X, Y, offset=OFFSET))
    monkeypatch.setattr("fastconvex.solvers.sgd.descent.SHARED_ENTRIES", 10)
    assert_allclose(theta_of(model.fit(X, Y, offset=OFFSET)), expected, atol=1e-12)


def test_early_stopping_scores_with_the_offsets():
    model = fc.SGDClassifier(
        early_stopping=True, validation_fraction=0.5, n_iter_no_change=30, random_state=0, **TERMS
    )
    assert model.fit(X, Y, offset=OFFSET).n_iter_ > 31
    assert model.fit(X, Y, offset=1e30 * OFFSET).n_iter_ == 31


def test_an_objective_that_bounds_or_offsets_make_large_is_not_divergence():
    """The first two fits must not warn: the suite turns a ConvergenceWarning into an error."""
    model = fc.SGDClassifier(learning_rate="constant", **IN_ORDER)
    model.fit(X, Y, offset=100 * OFFSET[::-1])
    model.set_params(bounds=(50, None)).fit(X, Y)
    with pytest.warns(ConvergenceWarning, match="too large"):
        model.set_params(bounds=(0, None), eta0=1000).fit(X, Y)


@pytest.mark.parametrize(
    ("options", "offset", "cause"),
    [
        ({"penalty_factor": -FACTORS}, None, "negative"),
        ({"penalty_factor": {"age": 0}}, None, "no column"),
        ({"bounds": (1, 0)}, None, "cross"),
        ({}, OFFSET[1:], "offset has 199"),
        ({}, np.append(OFFSET[1:], np.nan), "offset contains NaN"),
        ({}, X, "6 number"),
    ],
)
def test_bad_arguments_are_named(options, offset, cause):
    with pytest.raises(ValueError, match=cause):
        fc.SGDClassifier(**options).fit(X, Y, offset=offset)
    with pytest.raises(ValueError, match=cause):
        fc.SGDClassifier(**options).partial_fit(X, Y, [0, 1], offset=offset)
