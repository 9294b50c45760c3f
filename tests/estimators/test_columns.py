"""Frames whose columns have names other than text are matched by those names."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import table
from sklearn.naive_bayes import GaussianNB

import fastconvex as fc
from fastconvex.cli import main

pytestmark = pytest.mark.filterwarnings("ignore:.*edge of the grid")
X, Y = table(90, 3, 3)
TURNED = [2, 0, 1]
LABELS = {
    "years": [1990, 2000, 2010],
    "places": range(3),
    "fractions": [0.5, 1.5, np.nan],
    "dates": pd.date_range("2020-01-01", periods=3),
    "pairs": pd.MultiIndex.from_tuples([("sum", 1), ("sum", 2), ("max", 1)]),
    "bins": pd.interval_range(0, 3),
}
MODELS = {
    "logistic": fc.LogisticRegression,
    "svm": lambda: fc.LinearSVM(probability=True),
    "cv": lambda: fc.LogisticRegressionCV(Cs=2, cv=2, scoring="f1_macro"),
    "sgd": lambda: fc.SGDClassifier("log_loss", max_iter=3, tol=None, random_state=0),
    "one_vs_one": lambda: fc.OneVsOneClassifier(fc.LogisticRegression()),
    "one_vs_rest": lambda: fc.OneVsRestClassifier(MODELS["sgd"]()),
    "foreign": lambda: fc.OneVsRestClassifier(GaussianNB()),
}


def framed(labels=LABELS["years"]):
    return pd.DataFrame(X, columns=labels)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.filterwarnings("error:.*(names|columns):UserWarning")
def test_every_method_matches_the_columns(name):
    model, turned = MODELS[name]().fit(framed(), Y), framed().iloc[:, TURNED]
    for method in "predict", "decision_function", "predict_proba", "predict_log_proba":
        assert_allclose(getattr(model, method)(turned), getattr(model, method)(X), atol=1e-12)
    assert model.score(turned, Y) == model.score(X, Y) > model.score(turned.to_numpy(), Y)
    assert not hasattr(model, "feature_names_in_")


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("name", ["logistic", "one_vs_one"])
def test_names_of_any_type_survive_a_pickle_and_a_model_file(name, labels, tmp_path):
    frame = framed(LABELS[labels])
    fc.save(model := MODELS[name]().fit(frame, Y), tmp_path / "model.fcm")
    for copy in model, pickle.loads(pickle.dumps(model)), fc.load(tmp_path / "model.fcm"):
        assert_array_equal(copy.predict(frame.iloc[:, TURNED]), model.predict(X))


def test_the_command_matches_a_file_to_numbered_columns(tmp_path, capsys):
    fc.save(model := fc.LinearSVC().fit(framed(), Y), tmp_path / "model.fcm")
    framed().iloc[:, TURNED].assign(note="a").to_csv(tmp_path / "rows.csv", index=False)
    assert main(["predict", str(tmp_path / "model.fcm"), str(tmp_path / "rows.csv")]) == 0
    assert capsys.readouterr().out.split()[1:] == list(map(str, model.predict(X)))


def test_true_and_false_are_names_and_no_mask():
    frame = pd.DataFrame(X[:, :2], columns=[False, True])
    model = fc.LinearSVC().fit(frame, Y)
    assert_array_equal(model.predict(frame.iloc[:, ::-1]), model.predict(X[:, :2]))


def test_a_member_matches_the_columns_by_itself():
    member = MODELS["one_vs_one"]().fit(framed(), Y).estimators_[0]
    assert_array_equal(member.predict(framed().iloc[:, TURNED]), member.predict(X))


def test_methods_that_take_the_training_data_match_them_too():
    y, turned = Y == 1, framed().iloc[:, TURNED]
    logistic, svm = fc.LogisticRegression().fit(framed(), y), fc.LinearSVM().fit(framed(), y)
    assert fc.certify(logistic, turned, y).gap < 1e-3
    assert "2010" in str(logistic.summary(turned, y))
    assert_allclose(svm.slack(turned, y), svm.slack(X, y), atol=1e-12)
    mixed, plain = (MODELS["sgd"]().partial_fit(framed(), y, [False, True]) for _ in range(2))
    assert_allclose(mixed.partial_fit(turned, y).coef_, plain.partial_fit(X, y).coef_)


@pytest.mark.parametrize("name", ["logistic", "foreign"])
@pytest.mark.parametrize(
    ("fitted", "given", "message"),
    [
        ([1990, 2000, 2010], [2000, 2010, 2020], r"lacks \['1990'\], and it also has \['2020'\]"),
        ([1990, 2000, 2010], [7, 8, 9], "lacks"),
        ([0, 1, 2], [1, 2, 3], r"lacks \['0'\]"),
    ],
)
def test_other_columns_are_refused(name, fitted, given, message):
    with pytest.raises(ValueError, match=message):
        MODELS[name]().fit(framed(fitted), Y).predict(framed(given))


def test_a_frame_made_of_a_bare_array_goes_by_position():
    for fitted, given in (framed(), framed(None)), (framed(None), framed()), (X, framed([2, 0, 1])):
        model = fc.LinearSVC().fit(fitted, Y)
        assert_array_equal(model.predict(given), model.predict(X))


@pytest.mark.filterwarnings("ignore:X .* feature names")
def test_a_number_matches_its_text():
    """A trip through CSV turns one into the other."""
    numbered, spelt = framed(), framed().rename(columns=str)
    for fitted, given in (numbered, spelt), (spelt, numbered):
        model = fc.LinearSVC().fit(fitted, Y)
        assert_array_equal(model.predict(given.iloc[:, TURNED]), model.predict(X))


@pytest.mark.parametrize("name", ["logistic", "foreign"])
def test_a_new_fit_forgets_the_names(name):
    for data in X, framed(list("abc")):
        assert not hasattr(MODELS[name]().fit(framed(), Y).fit(data, Y), "column_labels_")


def test_a_picture_matches_the_columns():
    pytest.importorskip("matplotlib")
    from matplotlib.figure import Figure

    def dots(frame):
        ax = fc.plot.decision_boundary(model, frame, Y == 1, ax=Figure().subplots())
        return next(drawn for drawn in ax.collections if drawn.get_label() == "True").get_offsets()

    model = fc.LinearSVC().fit(framed(), Y == 1)
    assert_allclose(dots(framed().iloc[:, TURNED]), dots(framed()))
    model.fit(framed(list("abc")), Y == 1)
    with pytest.raises(ValueError, match="same order"):
        dots(framed(list("cab")))


def test_a_wrapper_passes_the_names_of_a_record_batch_to_its_members():
    batch = pa.record_batch(list(X.T), names=list("abc"))
    model = fc.OneVsRestClassifier(GaussianNB()).fit(batch, Y)
    assert_array_equal(model.predict(batch), model.predict(pa.table(batch)))
    with pytest.raises(ValueError, match="same order"):
        model.predict(batch.select(TURNED))
