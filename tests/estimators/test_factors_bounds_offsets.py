"""`penalty_factor`, `bounds` and `offset`: what they mean, how they are spelled, and what is refused."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from in_blocks import as_dask, as_stream
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

import fastconvex as fc

random = np.random.default_rng(0)
X, OFFSET = random.normal(size=(400, 4)), random.normal(size=400)
SCORES = X @ [1, -0.5, 0, 0.3] + OFFSET
LABELS, COUNTS = (SCORES + random.logistic(size=400) > 0) * 1, random.poisson(np.exp(SCORES / 2))
FRAME = pd.DataFrame(X, columns=list("abcd")).assign(city=random.choice(["Oslo", "Rome", "Lima"], 400))
MODELS = {
    "logistic": (fc.LogisticRegression(), LABELS),
    "L1": (fc.LogisticRegression(l1_ratio=1.0), LABELS),
    "squared hinge": (fc.LinearSVC(), LABELS),
    "ridge": (fc.Ridge(), COUNTS),
    "hinge": (fc.LinearSVM(), LABELS),
    "quantile": (fc.QuantileRegressor(alpha=0.01), COUNTS + SCORES),
    "poisson": (fc.PoissonRegressor(alpha=0.01), COUNTS),
}


def scores_of(model, X, **offset):
    return getattr(model, "decision_function", model.predict)(X, **offset)


@pytest.mark.parametrize("name", MODELS)
def test_an_offset_is_a_free_column_whose_coefficient_is_held_at_one(name):
    model, y = MODELS[name]
    wider, held = np.column_stack([X, OFFSET]), ({4: 1}, {4: 1})
    by_bounds = clone(model).set_params(penalty_factor={4: 0}, bounds=held).fit(wider, y)
    by_offset = clone(model).fit(X, y, offset=OFFSET)
    assert by_bounds.coef_.flat[4] == 1 and by_offset.has_offset_ and not by_bounds.has_offset_
    assert by_offset.objective_ == pytest.approx(by_bounds.objective_)
    assert_allclose(scores_of(by_offset, X, offset=OFFSET), scores_of(by_bounds, wider), atol=1e-6)
    if hasattr(by_offset, "classes_"):  # a regression's score also puts the offset in its null model
        assert by_offset.score(X, y, offset=OFFSET) == pytest.approx(by_bounds.score(wider, y))


@pytest.mark.parametrize("name", ["logistic", "poisson"])
def test_offsets_follow_their_rows_through_blocks(name, small_sample, tmp_path):
    model, y = MODELS[name]
    expected = clone(model).fit(X, y, offset=OFFSET)
    frame = dd.from_pandas(pd.DataFrame(X).assign(y=y, offset=OFFSET), npartitions=3)
    for rows, labels, offset in [
        (as_stream(X, y, tmp_path / "rows.npz"), None, OFFSET),
        (*as_dask(X, y), OFFSET),
        (*as_dask(X, y), as_dask(X, OFFSET, 170)[1]),
        (frame[list(range(4))], frame["y"], frame["offset"]),
    ]:
        fitted = clone(model).set_params(tol=1e-10).fit(rows, labels, offset=offset)
        assert fitted.solvers_ == ("block Newton",)
        assert_allclose(fitted.coef_, expected.coef_, atol=1e-5)
        found = np.asarray(scores_of(fitted, rows, offset=offset))
        assert_allclose(found, scores_of(expected, X, offset=OFFSET), atol=1e-4, rtol=1e-4)
        assert fitted.score(rows, labels, offset=offset) == pytest.approx(expected.score(X, y, offset=OFFSET))


def test_an_offset_is_not_forgotten_in_silence():
    model = fc.PoissonRegressor().fit(X, COUNTS, offset=OFFSET)
    with pytest.warns(UserWarning, match="fitted with an offset"):
        rates = model.predict(X)
    assert_array_equal(rates, model.predict(X, offset=0))
    with pytest.raises(ValueError, match="score needs one too"):
        model.score(X, COUNTS)
    assert not model.fit(X, COUNTS).has_offset_


def test_certify_measures_sgd_with_its_options():
    options = {"penalty_factor": {0: 0}, "bounds": ({1: 0}, None)}
    sgd = fc.SGDClassifier("log_loss", alpha=1 / 400, random_state=0, **options).fit(X, LABELS, offset=OFFSET)
    optimum = fc.LogisticRegression(**options).fit(X, LABELS, offset=OFFSET).objective_
    objective, gap = fc.certify(sgd, X, LABELS, offset=OFFSET)
    assert objective / optimum - 1 == pytest.approx(gap, rel=0.02)


def test_names_stand_for_features_and_for_whole_columns():
    by_name = fc.LogisticRegression(
        penalty_factor={"city=Rome": 0.5, "city": 9, "a": 0}, bounds=({"b": 0}, pd.Series({"a": 0.2}))
    ).fit(FRAME, LABELS)
    assert by_name.encoding_.feature_names[4:] == ["city=Lima", "city=Oslo", "city=Rome"]
    low, high = [None, 0, *[-np.inf] * 5], [0.2, *[None] * 6]
    by_place = fc.LogisticRegression(penalty_factor=[0, 1, 1, 1, 9, 9, 0.5], bounds=(low, high))
    assert_array_equal(by_name.coef_, by_place.fit(FRAME, LABELS).coef_)
    assert by_name.coef_[0, :2].tolist() == [0.2, 0]


@pytest.mark.parametrize(
    ("columns", "index"),
    [
        ([2020, 2021, 2022, 2023], [2021, 2020, 2023, 2022]),
        (range(4), [1, 0, 3, 2]),
        (list("1032"), list("0123")),
        (list("abcd"), None),
    ],
)
def test_a_series_is_matched_by_its_index_unless_that_is_the_default(columns, index, tmp_path):
    factors = pd.Series([0, 1, 1, 1], index)
    model = fc.Lasso(100, penalty_factor=factors).fit(pd.DataFrame(X, columns=columns), SCORES)
    assert np.flatnonzero(model.coef_).tolist() == [1 if index else 0]
    fc.save(model, tmp_path / "model.fcm")
    refitted = fc.load(tmp_path / "model.fcm").fit(pd.DataFrame(X, columns=columns), SCORES)
    assert_allclose(refitted.coef_, model.coef_)


def test_positive_factors_keep_the_hard_margin():
    apart, factors = X + 0.2 * np.sign(X[:, :1]), np.array([4, 1, 0.25, 1])
    model = fc.LinearSVM(C=np.inf, penalty_factor=factors).fit(apart, X[:, 0] > 0)
    rescaled = fc.LinearSVM(C=np.inf).fit(apart / np.sqrt(factors), X[:, 0] > 0)
    assert_allclose(model.coef_ * np.sqrt(factors), rescaled.coef_, atol=1e-2)


@pytest.mark.parametrize(
    ("options", "offset", "message"),
    [
        (
            {"bounds": ({"b": 2}, 1)},
            None,
            "bounds cross for the column 'b': the lower is 2, and the upper is 1",
        ),
        ({"bounds": (np.inf, None)}, None, "allow no number"),
        ({"bounds": (np.nan, None)}, None, "lower bound is NaN"),
        ({"bounds": {"a": (0, 1)}}, None, "must be a pair"),
        ({"bounds": np.array(0.0)}, None, "must be a pair"),
        ({"penalty_factor": {True: 0}}, None, "names True, which is no column"),
        ({"penalty_factor": pd.Series([0, 2], ["a", "a"])}, None, "names the column a twice"),
        ({"penalty_factor": [[1], 2, 3]}, None, "must hold numbers"),
        ({"bounds": ({"e": 0}, None)}, None, "names 'e', which is no column"),
        ({"bounds": (0, None), "positive": True}, None, "only one of them"),
        ({"penalty_factor": {"c": -1}}, None, "negative for the column 'c'"),
        ({"penalty_factor": {"c": np.inf}}, None, "out of range for the column 'c'"),
        ({"penalty_factor": {"town": 1}}, None, "names 'town', which is no column of X"),
        ({"penalty_factor": [1, 2]}, None, r"shape \(2,\), but X has 7 features"),
        ({"penalty_factor": "none"}, None, "must hold numbers"),
        ({}, OFFSET[1:], "X has 400 rows but offset has 399"),
        ({}, np.where(np.arange(400) == 9, np.nan, OFFSET), "offset contains NaN at row 9"),
        ({}, np.where(np.arange(400) == 9, -np.inf, OFFSET), "exposure of zero"),
        ({}, X, "offset has 4 number"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named(options, offset, message):
    with pytest.raises(ValueError, match=message):
        fc.Ridge(**options).fit(FRAME, COUNTS, offset=offset)


def test_the_bounds_of_two_features_cannot_be_mistaken_for_scipys_pairs():
    for bounds in [(0, 1), (0, 2)], ((0, 1), (0, 2)), [[0, 1], [0, 2]], np.array([[0, 1], [0, 2]]):
        with pytest.raises(ValueError, match="two ways"):
            fc.Ridge(bounds=bounds).fit(X[:, :2], SCORES)
    assert fc.Ridge(bounds=([0, 1], [0, 2])).fit(X[:, :2], SCORES).coef_.tolist() == [0, 1]


def test_the_hard_margin_refuses_what_it_cannot_prove():
    with pytest.raises(ValueError, match="takes no bounds"):
        fc.LinearSVM(C=np.inf, bounds=(0, 1)).fit(X, X[:, 0] > 0)


def with_telltale(y, is_inverted=False):
    """A column that marks five rows whose y is zero."""
    marks = np.isin(np.arange(400), np.flatnonzero(y == 0)[:5])
    return pd.DataFrame(X, columns=list("abcd")).assign(mark=1.0 * (marks != is_inverted))


@pytest.mark.parametrize("in_blocks", [False, True])
@pytest.mark.parametrize("is_inverted", [False, True])
@pytest.mark.parametrize(
    ("model", "y"),
    [
        (fc.PoissonRegressor(alpha=0), COUNTS),
        (fc.PoissonRegressor(alpha=0.01, penalty_factor={"mark": 0, "a": 0}), COUNTS),
        (fc.LogisticRegression(penalty_factor={"mark": 0}), LABELS),
        (fc.LogisticRegression(l1_ratio=1.0, penalty_factor={"mark": 0, "b": 0}), LABELS),
        (fc.LogisticRegression(C=np.inf, bounds=({"b": 0}, None)), LABELS),
        (fc.LogisticRegression(penalty_factor={"mark": 0}), np.minimum(COUNTS, 2)),
    ],
    ids=range(6),
)
def test_a_free_column_without_an_optimum_is_named(model, y, is_inverted, in_blocks, small_sample):
    frame = with_telltale(y, is_inverted)
    with pytest.warns(ConvergenceWarning, match="no optimum: .* by the column 'mark'"):
        model.fit(dd.from_pandas(frame, npartitions=2) if in_blocks else frame, y)
    assert not model.converged_


@pytest.mark.parametrize(
    "options", [{"penalty_factor": {"a": 0, "b": 0}}, {"C": np.inf, "bounds": (0, None)}]
)
def test_free_columns_that_separate_every_row_are_named(options):
    with pytest.warns(
        ConvergenceWarning, match="no optimum: .* combination of columns, most of all '[ab]', '[ab]'"
    ):
        model = fc.LogisticRegression(**options).fit(FRAME[list("abcd")], X[:, 0] + X[:, 1] > 0)
    assert len(model.history_) < 50


def test_counts_of_zero_have_no_optimum_when_every_row_can_be_met():
    wide = np.random.default_rng(0).normal(size=(12, 30))
    with pytest.warns(ConvergenceWarning, match="no optimum: some counts of zero"):
        fc.PoissonRegressor(alpha=0).fit(wide, np.arange(12) % 4)
    assert fc.PoissonRegressor(alpha=0).fit(wide, np.arange(12) % 4 + 1).converged_


@pytest.mark.parametrize("in_blocks", [False, True])
@pytest.mark.parametrize("share", [0.05, 0.6])
@pytest.mark.parametrize(
    "model",
    [
        fc.PoissonRegressor(alpha=0),
        fc.LogisticRegression(C=np.inf),
        fc.LogisticRegression(penalty_factor=[1, 0, 0, 0]),
    ],
    ids=range(3),
)
def test_a_separating_column_of_a_complete_one_hot_group_is_named(model, share, in_blocks, small_sample):
    codes = np.random.default_rng(1).choice(3, 400, p=[share, 0.3, 0.7 - share])
    rows, y = np.column_stack([X[:, 0], np.eye(3)[codes]]), LABELS * (codes > 0)
    with pytest.warns(ConvergenceWarning, match=r"no optimum: .* columns? 1\b"):
        model.fit(*(as_dask(rows, y) if in_blocks else (rows, y)))


def test_a_bound_can_restore_the_optimum():
    model = fc.LogisticRegression(penalty_factor={"mark": 0}, bounds=({"mark": -5}, None))
    assert model.fit(with_telltale(LABELS), LABELS).converged_ and model.coef_[0, -1] == -5


@pytest.mark.parametrize("size", [1e4, 1e8])
def test_an_outlier_in_a_free_column_is_no_separation(size):
    wild = X.copy()
    wild[LABELS.argmax(), 0] = size
    model = fc.LogisticRegression(penalty_factor=[0, 1, 1, 1]).fit(wild, LABELS)
    without = clone(model).fit(X, LABELS, np.arange(400) != LABELS.argmax())
    assert model.converged_
    assert_allclose(model.coef_, without.coef_, atol=1e-3)
