"""The same rows get the same scores, however their keys, cells and labels are spelled."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fastconvex as fc

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
RANDOM = np.random.default_rng(3)
WELLS = pd.DataFrame(
    {
        "depth": RANDOM.normal(40, 9, 80).round(2),
        "flow": RANDOM.normal(5, 1, 80).round(2),
        "rock": RANDOM.choice(["chalk", "shale"], 80),
    }
)
IS_DRY = (WELLS.depth + RANDOM.normal(0, 6, 80) > 40).to_numpy()
MODEL = fc.LogisticRegression().fit(WELLS, IS_DRY)


def written(path, frame, **options):
    frame.to_csv(path, index=False, **options)
    return path


@pytest.mark.parametrize("categorical", [[], ["rock"]])
def test_cells_declared_missing_are_missing_in_every_kind_of_input(tmp_path, categorical):
    wells = WELLS.assign(y=IS_DRY)
    wells.loc[::7, "depth"], wells.loc[1::9, "rock"] = -999, "unlogged"
    path = written(tmp_path / "wells.csv", wells)
    table = fc.read_table(path, missing=["-999", "unlogged"], categorical=categorical)
    model = fc.LogisticRegression().fit(table)
    expected = table.X @ model.coef_[0] + model.intercept_
    for X in wells, wells.astype(str), wells.to_dict("records"), fc.read_table(path), fc.stream(path):
        assert_allclose(model.decision_function(X), expected)
    assert_allclose(model.decision_function(wells[:1].to_dict("records")), expected[:1])


def test_a_missing_cell_of_free_text_has_no_words():
    notes = pd.DataFrame({"note": ["no water here", "good water", "no log", "here too"], "y": [0, 1, 0, 1]})
    model = fc.LogisticRegression().fit(fc.read_table(notes, text=["note"], missing=["no log"]))
    assert_allclose(model.decision_function([{"note": "no log"}]), model.intercept_)


def test_each_record_is_matched_by_its_own_keys():
    rest = {"flow": 5.0, "rock": "chalk"}
    records = [{key: 70.0} | rest for key in ("depth", "Depth", "DEPTH ")]
    expected = MODEL.coef_[0] @ [70, 5, 1, 0] + MODEL.intercept_[0]
    assert_allclose(MODEL.decision_function(records), [expected] * 3)
    for odd in {"dept": 70.0} | rest, {"DEPT": 70.0} | rest, {"owner": "Ida"}:
        with pytest.raises(ValueError, match=r"lacks \['depth'"):
            MODEL.predict([*records, odd])


@pytest.mark.parametrize("columns", [["depth", "flow"], ["depth", "flow", "rock"]])
@pytest.mark.parametrize("rows", [lambda f: list(f.itertuples()), lambda f: [r for _, r in f.iterrows()]])
def test_series_and_named_tuples_are_records(columns, rows):
    model = fc.LogisticRegression().fit(WELLS[columns], IS_DRY)
    assert_allclose(model.decision_function(rows(WELLS[columns[::-1]])), model.decision_function(WELLS))


def test_rows_go_by_position_if_either_side_has_no_names():
    numbers = WELLS[["depth", "flow"]]
    model = fc.LogisticRegression().fit(list(map(pd.Series, numbers.to_numpy())), IS_DRY)
    expected = numbers.to_numpy() @ model.coef_[0] + model.intercept_
    assert_allclose(model.decision_function(list(numbers.itertuples(index=False))), expected)


def test_rows_whose_names_are_lost_or_repeated_are_refused():
    wells = WELLS.rename(columns={"depth": "depth (m)"})
    with pytest.raises(ValueError, match=r"lacks \['depth \(m\)'\]"):
        fc.LogisticRegression().fit(wells, IS_DRY).predict(list(wells.itertuples(index=False)))
    with pytest.raises(ValueError, match="more than once in row 0"):
        MODEL.predict([pd.Series([1, 2, 3], ["depth", "flow", "depth"])])


def test_a_point_is_ambiguous_after_decimal_commas(tmp_path):
    path = written(tmp_path / "wells.csv", WELLS[["depth"]].assign(y=IS_DRY), sep=";", decimal=",")
    model = fc.LogisticRegression().fit(fc.read_table(path))
    scores = model.decision_function([{"depth": cell} for cell in ("2,375", 2.375, "2.375,5")])
    assert_allclose(scores, np.array([2.375, 2.375, 2375.5]) * model.coef_[0] + model.intercept_)
    for X in [{"depth": "2.375"}], pd.DataFrame({"depth": ["2.375"]}):
        with pytest.raises(ValueError, match=r"2\.375.*decimal comma"):
            model.predict(X)


def test_a_float32_category_is_found_however_it_is_printed(tmp_path):
    bores = pd.DataFrame({"bore": pd.Categorical(np.where(IS_DRY, 0.3, 0.7).astype(np.float32))})
    bores.assign(y=IS_DRY).to_parquet(path := tmp_path / "bores.parquet")
    for training in (bores, IS_DRY), (fc.read_table(path, categorical=["bore"]),):
        model = fc.LogisticRegression().fit(*training)
        expected = np.where(IS_DRY, *model.coef_[0]) + model.intercept_
        for X in bores, bores.to_dict("records"), fc.read_table(path, encoding=model.encoding_):
            assert_allclose(model.decision_function(X), expected)


@pytest.mark.parametrize(
    ("classes", "spellings"),
    [
        (["dry", "wet"], ["dry.", "WET"]),
        ([True, False], ["True", "False"]),
        ([True, False], [1, 0]),
        (["1", "2"], [1, 2]),
        ([1, 0], ["true", "false"]),
        (["Y", "N"], ["y", "n"]),
    ],
)
def test_a_tables_labels_are_matched_to_the_classes(tmp_path, classes, spellings):
    y, path = np.where(IS_DRY, *classes), tmp_path / "wells.csv"
    written(path, WELLS.assign(y=np.where(IS_DRY, *spellings)))
    searched = fc.LogisticRegressionCV(Cs=[1.0], cv=2, scoring="neg_log_loss")
    for model in fc.LinearSVM(), fc.OneVsRestClassifier(fc.LinearSVM()), searched:
        expected = model.fit(WELLS, y).score(WELLS, y)
        for read in fc.read_table, fc.stream:
            assert model.score(read(path)) == pytest.approx(expected)
            assert model.score(read(path, "y", encoding=model.encoding_)) == pytest.approx(expected)
    assert fc.certify(searched, fc.read_table(path)).objective == pytest.approx(searched.objective_)
    for read in fc.read_table, fc.stream:
        one, other = (fc.SGDClassifier(random_state=0).partial_fit(WELLS, y, classes) for _ in range(2))
        assert_allclose(one.partial_fit(read(path)).coef_, other.partial_fit(WELLS, y).coef_)


def test_a_new_label_is_a_miss_and_a_doubtful_one_an_error(tmp_path):
    def score(classes, spellings):
        path = written(tmp_path / "wells.csv", WELLS.assign(y=np.where(IS_DRY, *spellings)))
        return fc.LogisticRegression().fit(WELLS, np.where(IS_DRY, *classes)).score(fc.read_table(path))

    assert score(["1", "0"], [1, 5]) == pytest.approx(np.mean(IS_DRY & MODEL.predict(WELLS)))
    with pytest.raises(ValueError, match="may be any of the classes"):
        score(["Dry", "dry"], ["DRY", "wet"])
    with pytest.raises(ValueError, match="'unsure', unlike"):
        score([True, False], ["true", "unsure"])
