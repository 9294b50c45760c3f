"""Frames and records with words, categories and gaps. Each fit is compared with one on a hand-made matrix."""

import datetime
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency

import fastconvex as fc

pytestmark = pytest.mark.filterwarnings("ignore:.*(edge of the grid|filled|gave|ignored|in no record)")
NAMES = ["soil=clay", "soil=loam", "soil=sand", "soil=(missing)", "rain", "is_shaded", "plot=2", "plot=10"]


def gardens(rows=240):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "soil": random.choice(["sand", "loam", "clay", None], rows),
            "rain": np.where(random.random(rows) < 0.1, np.nan, random.normal(600, 90, rows)),
            "is_shaded": random.random(rows) < 0.4,
            "plot": pd.Categorical(random.choice([10, 2], rows), [2, 7, 10]),
        }
    )
    growth = by_hand(frame) @ [1, 2, -1, 0, 0.02, -1, 1, 0] + random.logistic(size=rows)
    return frame, np.array(["bare", "green", "lush"])[np.digitize(growth, [11.5, 13.5])]


def by_hand(frame):
    soils = [frame.soil == soil for soil in ("clay", "loam", "sand")] + [frame.soil.isna()]
    plots = [frame["plot"] == plot for plot in (2, 10)]
    return np.column_stack([*soils, frame.rain.fillna(frame.rain.mean()), frame.is_shaded, *plots]).astype(
        float
    )


FRAME, Y = gardens()
MATRIX = by_hand(FRAME)
FORMS = {
    "pandas": lambda: FRAME,
    "objects": lambda: FRAME.astype(dict.fromkeys(["soil", "rain", "is_shaded"], object)),
    "nullable": FRAME.convert_dtypes,
    "arrow-backed": lambda: FRAME.convert_dtypes(dtype_backend="pyarrow"),
    "categorical": lambda: FRAME.astype({"soil": "category"}),
    "sparse": lambda: FRAME.astype({"rain": "Sparse[float]"}),
    "polars": lambda: pl.from_pandas(FRAME.astype({"plot": str}).astype({"plot": "category"})),
    "arrow": lambda: pa.Table.from_pandas(FRAME),
    "chunks": lambda: pa.concat_tables(map(pa.Table.from_pandas, (FRAME[:3], FRAME[3:]))),
    "batch": lambda: pa.RecordBatch.from_pandas(FRAME),
    "records": lambda: FRAME.astype({"plot": str}).to_dict("records"),
}


def sgd(**options):
    return fc.SGDClassifier("log_loss", max_iter=3, tol=None, random_state=0, **options)


MODELS = {
    "logistic": lambda **options: fc.LogisticRegression(tol=1e-10, **options),
    "svm": lambda **options: fc.LinearSVM(tol=1e-10, **options),
    "svc": lambda **options: fc.LinearSVC(tol=1e-10, **options),
    "logistic_cv": lambda **options: fc.LogisticRegressionCV(Cs=[0.1], cv=2, tol=1e-10, **options),
    "svm_cv": lambda **options: fc.LinearSVMCV(Cs=[0.1], cv=2, scoring="f1_macro", tol=1e-10, **options),
    "one_vs_one": lambda **options: fc.OneVsOneClassifier(MODELS["logistic"](**options)),
    "one_vs_one_cv": lambda **options: fc.OneVsOneClassifier(MODELS["logistic_cv"](**options)),
    "one_vs_rest": lambda **options: fc.OneVsRestClassifier(MODELS["logistic"](**options)),
    "nested": lambda **options: fc.OneVsRestClassifier(fc.OneVsOneClassifier(MODELS["logistic"](**options))),
    "sgd": sgd,
    "one_vs_rest_sgd": lambda **options: fc.OneVsRestClassifier(sgd(**options)),
}


@pytest.fixture(scope="module")
def model():
    return MODELS["logistic"]().fit(FRAME, Y)


@pytest.mark.parametrize("form", FORMS)
def test_every_library_and_dtype_gives_the_same_model(form, model):
    given = FORMS[form]()
    fitted, plain = MODELS["logistic"]().fit(given, Y), MODELS["logistic"]().fit(MATRIX, Y)
    assert fitted.encoding_.feature_names == NAMES
    assert fitted.encoding_.is_numeric.tolist() == [name in ("rain", "is_shaded") for name in NAMES]
    assert_allclose(fitted.coef_, plain.coef_, atol=1e-6)
    assert_allclose(model.predict_proba(given), plain.predict_proba(MATRIX), atol=1e-6)


@pytest.mark.parametrize("name", MODELS)
def test_every_estimator_scores_by_name_after_saving_and_pickling(name, tmp_path):
    fc.save(fitted := MODELS[name]().fit(FRAME, Y), tmp_path / "model.fcm")
    expected = MODELS[name]().fit(MATRIX, Y).decision_function(MATRIX)
    turned = FRAME.iloc[:, ::-1].assign(sown=pd.Timestamp("2024-04-01"))
    for copy in fitted, pickle.loads(pickle.dumps(fitted)), fc.load(tmp_path / "model.fcm"):
        for rows in turned, turned.to_dict("records"), MATRIX:
            assert_allclose(copy.decision_function(rows), expected, rtol=1e-6, atol=1e-5)
        assert copy.score(turned, Y) == pytest.approx(copy.score(MATRIX, Y), rel=1e-12)
        for member in getattr(copy, "estimators_", ()):
            assert_array_equal(member.predict(turned), member.predict(MATRIX))


@pytest.mark.parametrize("name", ["logistic", "svc", "logistic_cv", "svm_cv", "one_vs_rest", "nested"])
def test_standardize_leaves_one_hot_columns_alone(name):
    scaled = MATRIX / np.where(np.isin(NAMES, ["rain", "is_shaded"]), MATRIX.std(axis=0), 1)
    expected = MODELS[name]().fit(scaled, Y).decision_function(scaled)
    assert_allclose(
        MODELS[name](standardize=True).fit(FRAME, Y).decision_function(FRAME), expected, atol=1e-3
    )


def test_gaps_and_unseen_categories_are_reported_at_the_users_line(model):
    with pytest.warns(
        UserWarning, match=f"filled {FRAME.rain.isna().sum()} missing numbers .* 'rain'"
    ) as caught:
        fc.LinearSVC().fit(FRAME, Y)
    assert [warning.filename for warning in caught] == [__file__]
    with pytest.warns(UserWarning, match="ignored 1 cell of 'soil' that training never saw"):
        scores = model.decision_function([{"soil": "Clay", "rain": 500, "is_shaded": True, "plot": 2.0}])
    assert_allclose(scores, model.decision_function(np.array([[0, 0, 0, 0, 500, 1, 1, 0.0]])))


@pytest.mark.filterwarnings("error")
def test_a_plain_record_is_scored_as_its_row_of_a_frame():
    frame = FRAME.dropna().astype({"plot": str})
    for labels in Y[frame.index], Y[frame.index] == "lush":
        fitted = fc.LogisticRegression().fit(frame, labels)
        for count in 1, 7:
            records = frame[:count].to_dict("records")
            assert_allclose(fitted.predict_proba(records), fitted.predict_proba(frame)[:count])


def test_a_key_that_is_left_out_is_a_gap_and_a_misspelt_one_is_an_error(model):
    record = {"soil": "clay", "is_shaded": False, "plot": 2, "owner": ["Ann"]}
    with pytest.warns(UserWarning, match="found 'rain' in no record"):
        scores = model.decision_function([record])
    for rain in None, np.nan, "", FRAME.rain.mean(), str(FRAME.rain.mean()):
        assert_allclose(model.decision_function([record | {"rain": rain}]), scores)
    with pytest.raises(ValueError, match=r"lacks \['rain'\]"):
        model.predict([record | {"rains": 500}])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (FRAME.drop(columns="soil"), r"lacks \['soil'\]"),
        (FRAME.set_axis(range(4), axis=1), "lacks"),
        (pd.concat([FRAME, FRAME.rain], axis=1), "more than one column 'rain'"),
        (FRAME.assign(rain="wet"), "row 0, column 'rain': 'wet' is not a finite number"),
        (FRAME.assign(rain=np.inf), "row 0, column 'rain': 'inf' is not a finite number"),
        (FRAME[:0], "0 sample"),
        ([{"soil": "clay", "rain": 10**400, "is_shaded": 1, "plot": 2}], "column 'rain': 'inf'"),
        (
            [{"soil": ["clay"], "rain": 1, "is_shaded": 1, "plot": 2}],
            "'soil' of X holds values of the type list",
        ),
        ([{"colour": "red"}], "lacks"),
        ([{"soil": "clay"}, 3], "row 1"),
        (FRAME.fillna({"soil": "sand", "rain": 0}).to_numpy(), "give a frame or a list of dicts"),
        ({"soil": "clay"}, "Put one record in a list"),
        (pl.LazyFrame({"soil": ["clay"]}), "collect"),
    ],
)
def test_rows_that_cannot_be_scored(model, rows, message):
    with pytest.raises((TypeError, ValueError), match=message):
        model.predict(rows)


@pytest.mark.parametrize(
    "cells",
    [
        pd.Timestamp("2024-04-01"),
        datetime.date(2024, 4, 1),
        datetime.time(9),
        pd.Period("2024-04"),
        b"seed",
        1j,
        [[1]] * len(Y),
        [{"a": 1}] * len(Y),
        ["spring", datetime.date(2024, 4, 1)] * (len(Y) // 2),
    ],
    ids=lambda cells: str(cells)[:20],
)
def test_an_unusable_column_is_named(cells):
    with pytest.raises(ValueError, match="The column 'sown' of X holds"):
        fc.LinearSVC().fit(FRAME.assign(sown=cells), Y)


@pytest.mark.parametrize("name", ["logistic", "svm_cv", "sgd", "one_vs_one", "one_vs_rest_sgd"])
@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas, pa.RecordBatch.from_pandas])
def test_nan_among_numbers_only_is_an_error_that_names_its_column(name, library):
    numbers = FRAME[["is_shaded", "rain"]]
    message = rf"NaN at row {numbers.rain.isna().argmax()}, column 1 \('rain'\)"
    with pytest.raises(ValueError, match=message):
        MODELS[name]().fit(library(numbers), Y)
    with pytest.raises(ValueError, match=message):
        MODELS[name]().fit(library(numbers.fillna(0)), Y).predict(library(numbers))


def test_a_model_of_numbers_keeps_scikit_learns_order_but_takes_records_and_spare_columns():
    check_dataframe_column_names_consistency("LinearSVC", fc.LinearSVC())
    whole = FRAME.fillna({"rain": 0})
    fitted = fc.LinearSVC().fit(numbers := whole[["rain", "is_shaded"]], Y)
    for rows in whole, whole.iloc[:, ::-1].to_dict("records"):
        assert_allclose(fitted.decision_function(rows), fitted.decision_function(numbers))
    with pytest.raises(ValueError, match="same order"):
        fitted.predict(whole.iloc[:, ::-1])


@pytest.mark.parametrize(
    "cells",
    [
        ["", " NA", "NA", "Na", "nan"],
        ["0420", "420", "420.0"],
        ["Yes", "yes", "yes "],
        pd.Categorical([2**62, 2**62 + 1]),
        pd.cut([1, 2, 3], 3),
        np.array([1, "a", 2.5], object),
    ],
    ids=str,
)
def test_categories_stay_exactly_as_spelled(cells):
    y = np.arange(60) % len(cells)
    frame = pd.DataFrame({"code": cells}).iloc[y]
    fitted = fc.LogisticRegression().fit(frame, y)
    assert fitted.n_features_in_ == len(cells)
    assert fitted.score(frame, y) == fitted.score(frame.astype(object).to_dict("records"), y) == 1


def test_a_column_may_be_named_like_an_attribute():
    frame = FRAME.set_axis(["encoding", "column_names", "X", "sparse"], axis=1)
    assert_allclose(
        sgd().partial_fit(frame, Y, np.unique(Y)).coef_, sgd().partial_fit(FRAME, Y, np.unique(Y)).coef_
    )
    with pytest.raises(ValueError, match="classes must be passed"):
        sgd().partial_fit(frame, Y)


def test_no_column_is_left_out():
    count = len(Y)
    frame = pd.DataFrame(
        {"id": np.arange(count), "tag": [f"t{k}" for k in range(count)], "a": np.nan, "b": None}
    )
    with pytest.warns(UserWarning, match="'tag' became a category, although nearly every row"):
        fitted = fc.LogisticRegression().fit(frame, Y)
    assert [column.width for column in fitted.encoding_.columns] == [1, count, 1, 1]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [object, str])
def test_numbers_that_a_stray_cell_turned_into_text_are_reported(kind):
    frame = pd.DataFrame({"rain": np.array(["?", *(np.arange(1, len(Y)) % 50).tolist()], kind)})
    with pytest.warns(UserWarning, match="'rain' became a category.*most values are numbers"):
        fc.LinearSVC().fit(frame, Y)
    fc.LinearSVC().fit(frame.astype(str).astype("category"), Y)


def test_decimals_and_durations_are_numbers():
    hours = np.arange(len(Y)) % 9
    frame = pd.DataFrame(
        {"cost": [Decimal(k) / 4 for k in range(len(Y))], "sun": pd.to_timedelta(hours, "h")}
    )
    matrix = np.column_stack([np.arange(len(Y)) / 4, 3600 * hours])
    fitted = MODELS["logistic"]().fit(frame, Y)
    assert_allclose(fitted.coef_, MODELS["logistic"]().fit(matrix, Y).coef_)
    for rows in frame.astype({"sun": "m8[ms]"}), pl.from_pandas(frame), frame.to_dict("records"):
        assert_allclose(fitted.decision_function(rows), fitted.decision_function(matrix))


def test_a_weight_counts_as_copies_also_in_the_mean():
    weights = np.where(FRAME.rain > 600, 3, 1)
    copies = np.repeat(np.arange(len(Y)), weights)
    weighted = MODELS["logistic"]().fit(FRAME, Y, sample_weight=weights)
    assert_allclose(weighted.coef_, MODELS["logistic"]().fit(FRAME.iloc[copies], Y[copies]).coef_, atol=1e-4)


@pytest.mark.parametrize("name", ["logistic", "logistic_cv", "sgd", "one_vs_one", "one_vs_rest_sgd"])
def test_a_new_fit_forgets_the_encoding_and_a_failed_one_keeps_it(name):
    fitted = MODELS[name]().fit(FRAME, Y)
    with pytest.raises(ValueError, match="rows"):
        fitted.fit(FRAME[["soil"]], Y[1:])
    assert fitted.encoding_.feature_names == NAMES
    assert not hasattr(fitted.fit(MATRIX, Y), "encoding_")
    with pytest.raises(ValueError, match="without names"):
        fitted.predict(FRAME.to_dict("records"))


def test_summary_certify_and_messages_use_the_names(model):
    assert fc.certify(model, FRAME.iloc[:, ::-1], Y).gap < 1e-8
    y = Y == "lush"
    summary, plain = (MODELS["logistic"]().fit(rows, y).summary(rows, y) for rows in (FRAME, MATRIX))
    assert summary.names == ["intercept", *NAMES]
    assert_allclose(summary.std_error, plain.std_error, rtol=1e-6)
    with pytest.warns(UserWarning, match="separable.*'soil=clay'"):
        fc.LogisticRegression(C=np.inf).fit(FRAME, y & (FRAME.soil != "clay"))


@pytest.mark.parametrize("form", ["pandas", "polars", "arrow"])
def test_a_scorer_of_the_users_gets_the_frame(form):
    def scorer(fold_model, rows, y):
        seen.add(type(rows))
        return -log_loss(y, fold_model.predict_proba(rows))

    seen, given = set(), FORMS[form]()
    ours = fc.LogisticRegressionCV(Cs=2, cv=2, scoring=scorer, use_legacy_attributes=False).fit(given, Y)
    plain = fc.LogisticRegressionCV(Cs=2, cv=2, scoring="neg_log_loss", use_legacy_attributes=False).fit(
        MATRIX, Y
    )
    assert seen == {type(given)}
    assert_allclose(ours.scores_, plain.scores_, atol=1e-6)


def test_scikit_learn_cross_validates_a_frame():
    ours, plain = (cross_val_score(MODELS["logistic"](), rows, Y, cv=3) for rows in (FRAME, MATRIX))
    assert_allclose(ours, plain, atol=0.03)  # each fold has its own mean


def test_partial_fit_keeps_the_first_encoding_with_its_declared_categories():
    soils = ["clay", "loam", "sand"]
    frame = (
        FRAME.dropna().sort_values("soil")[["soil", "is_shaded"]].astype({"soil": pd.CategoricalDtype(soils)})
    )
    y, matrix = Y[frame.index], MATRIX[frame.index][:, [0, 1, 2, 5]]
    ours = sgd().partial_fit(frame[:20], y[:20], np.unique(Y)).partial_fit(frame.iloc[20:, ::-1], y[20:])
    plain = sgd().partial_fit(matrix[:20], y[:20], np.unique(Y)).partial_fit(matrix[20:], y[20:])
    assert_allclose(ours.coef_, plain.coef_)


def test_a_warm_start_of_sgd_follows_the_names():
    turned, same = (sgd(warm_start=True, standardize=True).fit(FRAME, Y) for _ in range(2))
    turned.fit(FRAME.iloc[:, ::-1], Y)
    assert_allclose(turned.decision_function(FRAME), same.fit(FRAME, Y).decision_function(FRAME), atol=1e-6)


def test_a_dask_frame_is_scored_by_name(model):
    dd = pytest.importorskip("dask.dataframe")
    whole = dd.from_pandas(FRAME.assign(y=Y).iloc[:, ::-1], npartitions=3)
    assert_array_equal(model.predict(whole).compute(), model.predict(MATRIX))
    assert model.score(whole, whole.y) == model.score(MATRIX, Y)
    with pytest.raises(TypeError, match="Give its files"):
        fc.read_table(whole)
    with pytest.raises(ValueError, match="Text, as in 'soil', is encoded only"):
        fc.LinearSVC().fit(whole[["soil"]].fillna("sand"), whole.y)
    numbers = FRAME[["rain", "is_shaded"]].fillna(0)
    fitted, whole = (
        fc.LinearSVC().fit(numbers, Y),
        dd.from_pandas(numbers.assign(y=Y), npartitions=3),
    )
    assert fitted.score(whole, whole.y) == pytest.approx(fitted.score(numbers, Y))


def test_pictures_name_the_features():
    figure = pytest.importorskip("matplotlib.figure")
    y, two = Y == "lush", FRAME[["rain", "plot"]].assign(plot="east")
    ax = fc.plot.decision_boundary(
        fc.LinearSVM().fit(two, y), two.iloc[:, ::-1], y, ax=figure.Figure().subplots()
    )
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("rain", "plot=east")
    search = fc.LogisticRegressionCV(Cs=3, cv=2).fit(FRAME, y)
    ax = fc.plot.coefficient_path(search, ax=figure.Figure().subplots())
    assert set(NAMES) < {line.get_label() for line in ax.lines}


def test_the_frame_is_left_as_it_was():
    before = FRAME.copy()
    fc.LinearSVC().fit(FRAME, Y).predict(FRAME)
    pd.testing.assert_frame_equal(FRAME, before)


def test_a_prediction_reports_missing_values_only_where_training_had_none(recwarn):
    frame = pd.DataFrame({"c": ["u", None, "v", "u"], "x": [1, 2, None, 4], "z": [1.0, 2, 3, 4]})
    model = fc.LogisticRegression().fit(frame, [0, 1, 0, 1])
    recwarn.clear()
    model.predict(frame)
    assert not recwarn.list
    with pytest.warns(UserWarning, match=r"filled 4 missing numbers with the training mean: 4 in 'z'\.$"):
        model.predict(frame.assign(z=np.nan))
