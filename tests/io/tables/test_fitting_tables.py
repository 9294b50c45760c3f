"""Tables and streams given to the estimators: they bring their labels and names, and are matched by name."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.naive_bayes import GaussianNB

import fastconvex as fc
from fastconvex.io.table import Table

pytestmark = pytest.mark.filterwarnings("ignore:.*(edge of the grid|filled|gave|ignored|took|free text)")
READERS = [fc.read_table, fc.stream]
MODELS = {
    "logistic": fc.LogisticRegression,
    "cv": lambda: fc.LogisticRegressionCV(Cs=2, cv=2, scoring="f1_macro"),
    "sgd": lambda: fc.SGDClassifier(max_iter=2, tol=None, random_state=0),
    "one_vs_one": lambda: fc.OneVsOneClassifier(fc.LinearSVC()),
    "one_vs_rest": lambda: fc.OneVsRestClassifier(MODELS["sgd"]()),
    "foreign": lambda: fc.OneVsRestClassifier(GaussianNB()),
}


def boats(rows=200, seed=0):
    random = np.random.default_rng(seed)
    hull, length = random.choice(["oak", "pine", "steel"], rows), random.normal(9, 2, rows).round(3)
    speed = length / 2 + (hull == "pine") + random.logistic(size=rows) / 2
    frame = pd.DataFrame({"hull": hull, "length": length, "mast": random.normal(7, 1, rows).round(3)})
    return frame.assign(y=np.array(["slow", "fair", "fast"])[np.digitize(speed, [4.3, 5.5])])


@pytest.fixture
def write(tmp_path):
    def written(frame):
        frame.to_csv(path := tmp_path / f"{len(list(tmp_path.iterdir()))}.csv", index=False)
        return path

    return written


@pytest.mark.parametrize("name", MODELS)
def test_a_table_brings_its_labels_weights_and_encoding(name, write):
    read, weights = fc.read_table(write(boats())), 1.0 + np.arange(200) % 3
    table = Table(read.X, read.y, read.encoding, [], weights)
    model, plain = MODELS[name]().fit(table), MODELS[name]().fit(read.X, read.y, sample_weight=weights)
    assert model.encoding_ == table.encoding
    assert model.score(table) == plain.score(read.X, read.y, weights)
    assert_array_equal(model.predict(boats().iloc[:, ::-1]), plain.predict(read.X))
    with pytest.raises(ValueError, match="its own weights"):
        model.fit(table, sample_weight=weights)


def test_certify_summary_and_margins_take_a_table(write):
    table = fc.read_table(write(boats().replace("fair", "slow")))
    model, svm = fc.LogisticRegression().fit(table), fc.LinearSVM().fit(table)
    assert fc.certify(model, table) == fc.certify(model, *table)
    assert model.summary(table).names[1:] == table.feature_names
    assert_allclose(svm.slack(table), svm.slack(*table), atol=1e-12)


@pytest.mark.parametrize("trained", READERS)
@pytest.mark.parametrize("tested", READERS)
@pytest.mark.parametrize("name", ["logistic", "sgd"])
def test_a_file_read_by_itself_is_matched_by_name(name, trained, tested, write):
    """It has as many features as the model, in another order, with a new category and without an old one."""
    model = MODELS[name]().fit(trained(write(boats())))
    path = write(boats(seed=1).replace("oak", "teak").iloc[:, ::-1])
    right = fc.read_table(path, "y", encoding=model.encoding_)
    assert_allclose(model.decision_function(tested(path, "y")), model.decision_function(right.X))
    assert model.score(tested(path, "y")) == pytest.approx(model.score(*right))
    with pytest.raises(ValueError, match=r"lacks \['mast'\]"):
        model.predict(tested(write(boats().rename(columns={"mast": "beam"}))))


def test_a_model_of_a_file_reads_a_frames_cells_as_the_files_were_read(write):
    frame = pd.DataFrame(
        {" Port": ["Oslo", "Bergen", None], "berth": ["007", "2.50", "1"], "fee": ["5%", "7%", ""]}
    )
    frame = frame.assign(y=[0, 1, 2]).iloc[np.arange(30) % 3]
    table = fc.read_table(write(frame), categorical=["berth"])
    model = fc.LogisticRegression().fit(table)
    later = pd.DataFrame(
        {"port": ["OSLO ", "Bergen", "NA"], "berth": [7, 2.5, 1], "fee": ["5%", 0.07, "n/a"]}
    )
    assert_allclose(model.decision_function(later), model.decision_function(table.X[:3]))


@pytest.mark.parametrize("read", READERS)
def test_a_later_files_missing_numbers_get_the_training_mean(read, write):
    model, later = fc.LogisticRegression().fit(read(write(boats()))), boats(seed=1)
    later["length"] = (later.length + 3).mask(later.index % 7 == 0)
    assert_allclose(model.decision_function(read(write(later))), model.decision_function(later))
    later["length"] = np.resize([1, 2, 3, np.nan], 200)  # a 2 may be a real value or a filled cell
    with pytest.raises(ValueError, match=r"'length'.*encoding=model.encoding_"):
        model.predict(read(write(later)))


@pytest.mark.parametrize("read", READERS)
def test_a_later_files_words_get_the_training_weights(read, write):
    def described(seed):
        frame = boats(seed=seed)
        return pd.DataFrame({"ad": "a " + frame.hull + " boat of " + frame.length.astype(str), "y": frame.y})

    model = fc.LogisticRegression().fit(read(write(described(0))))
    assert "ad:pine" in model.encoding_.feature_names
    assert_allclose(model.decision_function(read(write(described(1)))), model.decision_function(described(1)))


def test_a_model_of_a_frame_reads_a_file(write):
    frame = pd.DataFrame({"land": ["NA", "Na", None], "is_open": [True, False, True]}).iloc[np.arange(30) % 3]
    model = fc.LogisticRegression().fit(frame, np.arange(30) % 3)
    assert_allclose(
        model.decision_function(fc.read_table(write(frame), encoding=model.encoding_)),
        model.decision_function(frame),
    )


def test_a_frame_of_the_features_themselves_is_still_scored(write):
    table = fc.read_table(write(boats()))
    features = pd.DataFrame(table.X, columns=table.feature_names)
    model = fc.LogisticRegression().fit(table)
    for rows in features.iloc[:, ::-1], pd.DataFrame(table.X):
        assert_allclose(model.decision_function(rows), model.decision_function(table.X))
    assert_allclose(
        fc.LogisticRegression().fit(features, table.y).decision_function(table),
        model.decision_function(table.X),
        atol=1e-9,
    )


@pytest.mark.parametrize("read", READERS)
def test_partial_fit_takes_one_days_file_after_another(read, write):
    first, second = write(boats()), write(boats(seed=1).iloc[:, ::-1])
    model = MODELS["sgd"]().partial_fit(read(first)).partial_fit(read(second, "y"))
    plain = MODELS["sgd"]().partial_fit(*fc.read_table(first), classes=["fair", "fast", "slow"])
    plain.partial_fit(*fc.read_table(second, "y", encoding=model.encoding_))
    assert_allclose(model.coef_, plain.coef_)


def test_svmlight_files_that_count_from_other_indices_are_refused(tmp_path):
    (tmp_path / "a.svm").write_text("1 1:2 2:1\n-1 1:-2\n")
    (tmp_path / "b.svm").write_text("1 0:2 1:1\n-1 0:-2\n")
    with pytest.raises(ValueError, match="count from 0"):
        fc.LinearSVC().fit(fc.stream(tmp_path / "a.svm")).predict(fc.stream(tmp_path / "b.svm"))


@pytest.mark.parametrize("labels", [[3, 5], [False, True]])
def test_a_frame_keeps_its_categorical_labels_and_may_hold_any_object_in_an_ignored_column(labels):
    frame = boats().assign(y=pd.Categorical(labels * 100), owner=object())
    assert fc.read_table(frame, "y", ignore=["owner"]).y.tolist() == labels * 100
