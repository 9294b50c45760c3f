"""Backfitting: the fields that it finds, and its answers beside scikit-learn's."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from reference import objective
from samples import shops
from sklearn.linear_model import LogisticRegression

import fastconvex as fc
from fastconvex.data.design import Design
from fastconvex.data.storage import storage_for
from fastconvex.runtime.workers import Workers
from fastconvex.solvers.smooth import backfitting
from fastconvex.solvers.smooth.fields import fields_of


def with_numbers(X, y):
    """A count that is often 0 or 1, a price, and a year, among the columns of a field."""
    random = np.random.default_rng(1)
    numbers = [random.poisson(0.5 + y), 500 * random.lognormal(0.3 * y), random.integers(2020, 2026, len(y))]
    return sp.hstack([X[:, :700], np.column_stack(numbers), X[:, 700:]], format="csr")


def shuffled_within_rows(X):
    order = np.lexsort((np.random.default_rng(0).random(X.nnz), X.tocoo().row))
    return sp.csr_array((X.data[order], X.indices[order], X.indptr), X.shape)


def with_stored_zeros(X):
    return sp.csr_array((X.data * (np.arange(X.nnz) % 37 > 0), X.indices, X.indptr), X.shape)


def with_a_late_number(X):
    return sp.csr_array((np.where(np.arange(X.nnz) == 4001, 2.5, X.data), X.indices, X.indptr), X.shape)


FORMS = {
    "one-hot": lambda X, _: X,
    "first levels dropped": lambda X, _: X[:, np.setdiff1d(np.arange(X.shape[1]), [0, 5, 1505, 1805])],
    "numbers": with_numbers,
    "unsorted": lambda X, y: shuffled_within_rows(with_numbers(X, y)),
    "stored zeros": lambda X, _: with_stored_zeros(X),
    "one entry of 2.5": lambda X, _: with_a_late_number(X),
    "a column of ones": lambda X, y: sp.hstack([np.ones((len(y), 1)), X], format="csr"),
    "float32": lambda X, _: X.astype(np.float32),
}


def found_in(X):
    return fields_of(Design(storage_for(X), True, Workers()))


@pytest.mark.parametrize("form", FORMS)
def test_the_table_holds_the_matrix(form):
    X, y, _ = shops()
    design = Design(storage_for(FORMS[form](X, y)), True, Workers())
    codes, numbers, spans, places, _ = fields_of(design)
    theta = np.random.default_rng(0).normal(size=(design.n_columns + 1, 1))
    by_code = np.zeros(spans[-1].stop + len(numbers))
    by_code[places] = theta[:, 0]
    scores = sum(by_code[span][line] for span, line in zip(spans, codes, strict=True))
    assert_allclose(scores + by_code[spans[-1].stop :] @ numbers, design.scores(theta)[:, 0], atol=1e-9)
    assert len(codes) == 5


def test_nested_fields_are_found_with_their_strays():
    X, _, codes = shops()
    fields = found_in(X)
    shop, product, town, region, constant = (span.start for span in fields.spans)
    strays = {(each.fine.start, each.coarse.start): len(each.strays) for each in fields.nestings}
    assert 0 < strays.pop((shop, town)) <= np.count_nonzero(codes[:, 1] % 60 != codes[:, 3])
    assert strays == {(town, region): 0} | {(fine, constant): 0 for fine in (shop, product, town, region)}


def test_words_are_not_taken_for_fields():
    words = sp.random_array((3000, 2000), density=0.004, format="csr", random_state=0)
    assert found_in(words) is None
    assert found_in(words.sign()) is None


@pytest.mark.parametrize("form", FORMS)
def test_it_reaches_the_optimum_in_few_sweeps(form):
    X, y, _ = shops()
    X = FORMS[form](X, y)
    model, tight = fc.LogisticRegression().fit(X, y), fc.LogisticRegression(tol=1e-10).fit(X, y)
    assert model.solvers_ == tight.solvers_ == ("backfitting",)
    assert model.n_iter_[0] <= 12
    assert model.objective_ == pytest.approx(objective(model, X, y), rel=1e-10)
    assert model.objective_ <= tight.objective_ * (1 + 1e-4)
    duals, coef = y - tight.predict_proba(X.astype(float))[:, 1], tight.coef_[0]
    assert np.abs((X.T @ duals - coef) / (1 + abs(X).T @ np.abs(duals))).max() < 1e-3


def test_it_agrees_with_scikit_learn_under_weights():
    X, y, _ = shops()
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    model = fc.LogisticRegression(C=3, tol=1e-12).fit(X, y, weights)
    peer = LogisticRegression(C=3, solver="newton-cg", tol=1e-10).fit(X, y, weights)
    assert model.solvers_ == ("backfitting",)
    assert_allclose(model.coef_, peer.coef_, atol=1e-4)
    assert not model.coef_[0, X.T @ weights == 0].any()


@pytest.mark.parametrize("model", [fc.LinearSVC(), fc.LogisticRegression(standardize=True)])
def test_other_losses_and_scales_agree_with_the_other_solvers(model, monkeypatch):
    X, y, _ = shops()
    X = with_numbers(X, y)
    assert model.fit(X, y).solvers_[0] == "backfitting"
    found = model.objective_
    monkeypatch.setattr(backfitting, "fields_of", lambda _: None)
    assert "backfitting" not in model.fit(X, y).solvers_
    assert found == pytest.approx(model.objective_, rel=1e-4)


@pytest.mark.usefixtures("simd_level")
def test_every_simd_level_reaches_the_optimum():
    X, y, _ = shops(8003)
    model = fc.LogisticRegression(tol=1e-8).fit(with_numbers(X, y), y)
    assert model.solvers_ == ("backfitting",)
    assert model.gap_ <= 1e-8


def test_a_frame_is_fitted_by_its_codes():
    _, y, codes = shops()
    frame = pd.DataFrame(codes).add_prefix("field").map("v{}".format).assign(price=100.0 * y + codes[:, 2])
    model = fc.LogisticRegression().fit(frame, y)
    assert model.solvers_ == ("backfitting",)
    assert fc.certify(model, frame, y).gap < 1e-3


def test_a_warm_start_needs_fewer_sweeps():
    X, y, _ = shops()
    model = fc.LogisticRegression(warm_start=True).fit(X, y)
    cold = model.n_iter_[0]
    assert model.set_params(C=1.05).fit(X, y).n_iter_[0] < cold
    assert model.solvers_ == ("backfitting",)


def test_it_hands_over_when_it_is_slow(monkeypatch):
    X, y, _ = shops()
    monkeypatch.setattr(backfitting, "SETTINGS", backfitting.SETTINGS._replace(window=1, patience=1))
    model = fc.LogisticRegression().fit(X, y)
    assert model.solvers_[:2] == ("backfitting", "dual coordinate ascent")
    assert model.gap_ <= 1e-4


def test_a_nan_is_named():
    X, y, _ = shops()
    X.data[4001] = np.nan
    with pytest.raises(ValueError, match=f"NaN at row 1000, column {X.indices[4001]}"):
        fc.LogisticRegression().fit(X, y)


def test_a_long_table_of_many_codes_has_the_same_bits_at_any_thread_count():
    X, y, _ = shops(450_000, 70_000)
    one, three = (fc.LogisticRegression(C=0.1, n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 3))
    assert one.solvers_ == ("backfitting",)
    assert_array_equal(one.coef_, three.coef_)
