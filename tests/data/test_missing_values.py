"""Masked cells, NaT and each library's null are missing values, and are refused as NaN is."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from samples import table
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

import fastconvex as fc

pytestmark = pytest.mark.filterwarnings("ignore:.*edge of the grid")
X, Y = table(40, 2)
X = (10 * X).round() + 100
IS_MISSING = np.arange(40) == 17
MODELS = {
    "logistic": fc.LogisticRegression,
    "cv": lambda: fc.LinearSVMCV(Cs=2, cv=2, scoring="f1"),
    "sgd": lambda: fc.SGDClassifier(max_iter=2, tol=None),
    "one_vs_one": lambda: fc.OneVsOneClassifier(fc.LinearSVC()),
    "one_vs_rest": lambda: fc.OneVsRestClassifier(MODELS["sgd"]()),
}


def masked(values):
    return np.ma.array(values, mask=IS_MISSING if values.ndim == 1 else np.outer(IS_MISSING, [False, True]))


def with_nat(values, dtype="m8[us]"):
    return masked(values.astype(np.int64).astype(dtype)).filled(np.array("NaT", dtype))


def with_object(values, missing):
    cells = values.astype(object)
    cells[(17, 1)[: values.ndim]] = missing
    return cells


def beside_numbers(column):
    return pd.DataFrame({0: X[:, 0], 1: column})


CELLS = {
    "masked": lambda: masked(X),
    "masked integers": lambda: masked(X.astype(int)),
    "masked rows": lambda: list(masked(X)),
    "durations": lambda: with_nat(X),
    "dates": lambda: with_nat(X, "M8[D]"),
    "lists of dates": lambda: list(map(list, with_nat(X, "M8[s]"))),
    "NaT among objects": lambda: with_object(X, np.datetime64("NaT")),
    "pandas' NaT among objects": lambda: with_object(X, pd.NaT),
    "pandas' NA among objects": lambda: pd.DataFrame(with_object(X, pd.NA)),
    "pandas durations": lambda: pd.DataFrame(with_nat(X)),
    "pandas dates and numbers": lambda: beside_numbers(with_nat(X[:, 1], "M8[s]")),
    "pandas zoned dates": lambda: beside_numbers(pd.to_datetime(with_nat(X[:, 1], "M8[s]"), utc=True)),
    "pandas Arrow durations": lambda: pd.DataFrame(with_nat(X)).astype("duration[us][pyarrow]"),
    "pandas categories": lambda: beside_numbers(pd.Categorical(with_nat(X[:, 1]))),
    "pandas integers": lambda: beside_numbers(pd.array(masked(X[:, 1]).filled(np.nan), "Int64")),
    "polars durations": lambda: pl.DataFrame(dict(zip("ab", with_nat(X).T, strict=True))),
    "polars dates and numbers": lambda: pl.DataFrame({"a": X[:, 0], "b": with_nat(X[:, 1], "M8[us]")}),
    "polars booleans": lambda: pl.DataFrame({"a": Y > 0, "b": with_object(Y > 0, None).tolist()}),
    "Arrow durations": lambda: pa.table(dict(zip("ab", with_nat(X).T.copy(), strict=True))),
}
# `fit` encodes the categories of a frame, and refuses its dates.
NOT_ONLY_NUMBERS = (
    "pandas dates and numbers",
    "pandas zoned dates",
    "pandas categories",
    "polars dates and numbers",
)


@pytest.mark.parametrize("cells", CELLS)
@pytest.mark.parametrize("name", MODELS)
@pytest.mark.filterwarnings("ignore:X has feature names")
def test_a_missing_cell_is_named(name, cells):
    model, spoilt = MODELS[name]().fit(X, Y), CELLS[cells]()
    uses = model.predict, lambda rows: model.score(rows, Y), lambda rows: model.fit(rows, Y)
    for use in uses[:2] if cells in NOT_ONLY_NUMBERS else uses:
        with pytest.raises(ValueError, match="NaN at row 17, column 1"):
            use(spoilt)


LABELS = {
    "masked": lambda: masked(Y),
    "masked text": lambda: masked(np.array(["no", "yes"])[Y]),
    "dates": lambda: with_nat(Y, "M8[D]"),
    "pandas dates": lambda: pd.Series(with_nat(Y, "M8[s]")),
    "pandas zoned dates": lambda: pd.Series(pd.to_datetime(with_nat(Y, "M8[s]"), utc=True)),
    "pandas booleans": lambda: pd.Series(with_object(Y > 0, None), dtype="boolean"),
    "polars dates": lambda: pl.Series(with_nat(Y, "M8[D]")),
    "polars text": lambda: pl.Series(with_object(Y.astype(str), None).tolist()),
}
WEIGHTS = {
    "masked": lambda: masked(X[:, 0]),
    "durations": lambda: with_nat(X[:, 0]),
    "pandas durations": lambda: pd.Series(with_nat(X[:, 0])),
    "pandas' NA": lambda: pd.Series(with_object(X[:, 0], pd.NA)),
    "polars durations": lambda: pl.Series(with_nat(X[:, 0])),
    "polars null": lambda: pl.Series(with_object(X[:, 0], None).tolist()),
}


ANSWERS = {"y": LABELS, "sample_weight": WEIGHTS}


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(("argument", "kind"), [(key, kind) for key in ANSWERS for kind in ANSWERS[key]])
def test_a_missing_label_or_weight_is_named(name, argument, kind):
    model, answers = MODELS[name]().fit(X, Y), {"y": Y, argument: ANSWERS[argument][kind]()}
    for use in model.score, model.fit:
        with pytest.raises(ValueError, match=f"^{argument} .* at row 17"):
            use(X, **answers)


def test_other_ways_in_see_the_mask():
    model = fc.LinearSVM().fit(X, Y)
    for use in (
        lambda: fc.certify(model, masked(X), Y),
        lambda: fc.Objective(masked(X), Y),
        lambda: model.slack(X, masked(Y)),
        lambda: fc.SGDClassifier().partial_fit(masked(X), Y, [0, 1]),
        lambda: fc.LinearSVMCV().fit(X, Y, groups=masked(np.arange(40) // 4)),
        lambda: fc.OneVsRestClassifier(model).fit(X, masked(np.column_stack([Y, 1 - Y]))),
    ):
        with pytest.raises(ValueError, match="at row 17"):
            use()


def test_a_mask_that_hides_nothing_changes_nothing():
    plain = fc.LogisticRegression().fit(X, Y, X[:, 0])
    wrapped = fc.LogisticRegression().fit(*(np.ma.array(part, mask=False) for part in (X, Y, X[:, 0])))
    assert_array_equal(wrapped.coef_, plain.coef_)


def test_dates_are_labels_when_none_is_missing():
    days = np.datetime64("2020-01-01") + Y
    assert fc.LinearSVC().fit(X, days).classes_.tolist() == [datetime.date(2020, 1, day) for day in (1, 2)]


def test_a_member_that_imputes_gets_masked_cells_as_nan():
    cells = masked(np.where(masked(X).mask, -9999, X))
    model = fc.OneVsRestClassifier(make_pipeline(SimpleImputer(), fc.LogisticRegression()))
    expected = model.fit(cells.filled(np.nan), Y).predict_proba(cells.filled(np.nan))
    assert_array_equal(model.fit(cells, Y).predict_proba(cells), expected)
    assert cells.data[17, 1] == -9999
