"""skl2onnx converts pipelines that end in our estimators, with nothing to register."""

import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from model_zoo import ZOO, trees
from numpy.testing import assert_allclose, assert_array_equal
from platforms import import_skl2onnx
from sklearn import linear_model, svm
from sklearn.base import RegressorMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import fastconvex as fc

skl2onnx = import_skl2onnx()
pytestmark = pytest.mark.filterwarnings("ignore:.*widen")

PUBLIC = [getattr(fc, name) for name in fc.__all__ if name[0].isupper()]
REGRESSORS = [kind for kind in PUBLIC if issubclass(kind, RegressorMixin)]
PLAIN = {"zipmap": False}


def arrays(classes):
    X, y = trees(classes)
    return X.to_numpy(), y


def scaled(model, X, y):
    return make_pipeline(StandardScaler(), model).fit(X, y)


def session_of(model, X, **arguments):
    exported = skl2onnx.to_onnx(model, X[:1], **arguments)
    onnx.checker.check_model(exported)
    return onnxruntime.InferenceSession(exported.SerializeToString())


def run(model, X, **arguments):
    session = session_of(model, X, **arguments)
    if not isinstance(X, pd.DataFrame):
        return session.run(None, {"X": X})
    columns = zip(session.get_inputs(), X, strict=True)
    return session.run(None, {given.name: X[[name]].to_numpy() for given, name in columns})


def scores_by_class(model, X):
    return model.decision_function(X).reshape(len(X), -1)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("name", ZOO)
def test_every_classifier(name, classes):
    X, y = arrays(classes)
    pipeline = scaled(ZOO[name](), X, y)
    labels, values = run(pipeline, X, options=PLAIN)
    assert_array_equal(labels, pipeline.predict(X))
    expected = (
        pipeline.predict_proba(X) if hasattr(pipeline, "predict_proba") else scores_by_class(pipeline, X)
    )
    assert_allclose(values, expected, rtol=1e-8, atol=1e-10, strict=True)


@pytest.mark.parametrize("kind", REGRESSORS)
def test_every_regressor(kind):
    X, _ = arrays(2)
    pipeline = scaled(kind(), X, np.exp(X[:, 0]))
    [found] = run(pipeline, X.astype(np.float32))
    assert found.dtype == np.float32
    assert_allclose(found, pipeline.predict(X)[:, None], rtol=1e-4, atol=1e-5)


def test_several_outputs_and_several_labels():
    X, y = arrays(3)
    pipeline = scaled(fc.Ridge(), X, X[:, :2])
    assert_allclose(run(pipeline, X)[0], pipeline.predict(X))
    pipeline = scaled(fc.OneVsRestClassifier(fc.LogisticRegression()), X, np.c_[y == "ash", y == "oak"] * 1)
    labels, probabilities = run(pipeline, X)
    assert_array_equal(labels, pipeline.predict(X))
    assert_allclose(probabilities, pipeline.predict_proba(X))


@pytest.mark.parametrize("labels", [["no", "yes"], [3, 7], [False, True], [-1.0, 1.0]])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [(fc.LogisticRegression, linear_model.LogisticRegression), (fc.LinearSVC, svm.LinearSVC)],
)
def test_the_outputs_are_those_of_scikit_learns_estimator(ours, theirs, labels):
    X, y = arrays(2)
    X, y = X.astype(np.float32), np.array(labels)[(y == "ash") * 1]
    sessions = [session_of(kind(tol=1e-6).fit(X, y), X) for kind in (ours, theirs)]
    found, expected = ([(each.name, each.type) for each in session.get_outputs()] for session in sessions)
    assert found == expected
    found, expected = (session.run(None, {"X": X}) for session in sessions)
    assert_array_equal(found[0], expected[0])
    pd.testing.assert_frame_equal(pd.DataFrame(found[1]), pd.DataFrame(expected[1]), atol=5e-3)


@pytest.mark.parametrize("opset", [13, 17, 18, None])
def test_opsets_and_raw_scores(opset):
    X, y = arrays(4)
    options = PLAIN | {"onevsoneclassifier__raw_scores": True}
    for labels in y, y == "ash":
        pipeline = scaled(fc.OneVsOneClassifier(fc.LogisticRegression()), X, labels)
        _, found = run(pipeline, X, target_opset=opset, options=options)
        scores = pipeline.decision_function(X)
        assert_allclose(found, scores if scores.ndim == 2 else np.column_stack([-scores, scores]))


def test_a_search_and_a_pipeline_inside_another():
    X, y = arrays(3)
    search = GridSearchCV(fc.LogisticRegression(), {"C": [0.1, 1]}, cv=2)
    for last in search, make_pipeline(StandardScaler(), fc.LogisticRegression()):
        pipeline = scaled(last, X, y)
        labels, probabilities = run(pipeline, X.astype(np.float32), options=PLAIN)
        assert_array_equal(labels, pipeline.predict(X))
        assert_allclose(probabilities, pipeline.predict_proba(X), atol=1e-5)
        by_class = pd.DataFrame(run(pipeline, X.astype(np.float32))[1])
        assert_allclose(by_class[pipeline.classes_], probabilities)


def named(*members):
    return [(f"member{number}", member) for number, member in enumerate(members)]


@pytest.mark.parametrize("classes", [2, 3])
def test_ensembles(classes):
    X, y = arrays(classes)
    logistic, hinge, theirs = fc.LogisticRegression(), fc.LinearSVC(), linear_model.LogisticRegression()
    both = named(logistic, make_pipeline(StandardScaler(), hinge))
    for ensemble in (
        VotingClassifier(named(logistic, theirs), voting="soft", flatten_transform=False),
        VotingClassifier([*both, ("pairs", fc.OneVsOneClassifier(hinge))], flatten_transform=False),
        StackingClassifier(named(logistic, theirs), logistic, cv=2),
        StackingClassifier(both, hinge, cv=2, passthrough=True),
        StackingClassifier(both, cv=2, stack_method="predict"),
        CalibratedClassifierCV(hinge, cv=2),
        CalibratedClassifierCV(make_pipeline(StandardScaler(), logistic), cv=2),
    ):
        labels, values = run(ensemble.fit(X, y), X.astype(np.float32), options=PLAIN)
        assert_array_equal(labels, ensemble.predict(X))
        if hasattr(ensemble, "predict_proba"):
            assert_allclose(values, ensemble.predict_proba(X), atol=1e-5)


def test_ensembles_whose_graph_would_differ_are_refused():
    X, y = arrays(2)
    hinge, platt = fc.LinearSVC(), fc.LinearSVM(probability=True)
    for ensemble, cause in (
        (CalibratedClassifierCV(hinge, cv=2, method="isotonic"), "method 'sigmoid'"),
        (StackingClassifier(named(hinge, linear_model.LogisticRegression()), cv=2), "every member"),
        (StackingClassifier(named(hinge), platt, cv=2), "may predict another"),
        (BaggingClassifier(hinge, 2, random_state=0), "inside scikit-learn's BaggingClassifier"),
    ):
        with pytest.raises(ValueError, match=cause):
            skl2onnx.to_onnx(ensemble.fit(X, y), X[:1].astype(np.float32))
    stack = StackingClassifier(named(hinge), platt, cv=2).fit(X, y)
    labels, scores = run(stack, X.astype(np.float32), options={id(stack): PLAIN | {"raw_scores": True}})
    assert_array_equal(labels, stack.predict(X))
    assert_allclose(scores[:, 1], stack.decision_function(X), atol=1e-4)


def test_frames_that_the_pipeline_or_the_model_encodes():
    numbers, y = trees(3)
    numbers = numbers.astype(np.float32)
    X = numbers.assign(soil=np.resize(["clay", "sand"], len(y)))
    columns = make_column_transformer((OneHotEncoder(), ["soil"]), (StandardScaler(), ["girth", "age"]))
    for steps, frame in ([columns], X), ([], X.assign(floor=np.arange(len(y)) % 3)), ([], numbers):
        pipeline = make_pipeline(*steps, fc.LogisticRegression()).fit(frame, y)
        assert_allclose(run(pipeline, frame, options=PLAIN)[1], pipeline.predict_proba(frame), atol=1e-5)


def test_categories_that_come_as_integers():
    X, y = trees(2)
    X["floor"] = np.arange(len(y)) % 3
    model = fc.LogisticRegression().fit(X.astype({"floor": "category"}), y)
    assert_allclose(run(model, X, options=PLAIN)[1], model.predict_proba(X))


def test_refusals():
    (X, y), (frame, _) = arrays(2), trees(2)
    notes = frame.assign(note=[f"tree {row} stands by the road" for row in frame.index])
    for model, rows, cause in (
        (fc.LogisticRegression().fit(X, y, offset=X[:, 0]), X, "with an offset"),
        (fc.OneVsRestClassifier(svm.SVC()).fit(X, y), X, "own estimators"),
        (fc.LinearSVM().fit(X, y), X[:, :2], "takes 3 features, but gets 2"),
        (fc.LinearSVM().fit(frame.assign(soil="clay"), y), X, "lacks 'girth'"),
        (fc.LinearSVM().fit(notes, y), notes, "free text of 'note'"),
    ):
        with pytest.raises(ValueError, match=cause):
            skl2onnx.to_onnx(model, rows[:1])
    with pytest.raises(ValueError, match="with skl2onnx"):
        fc.to_onnx(scaled(fc.LinearSVM(), X, y))
    with pytest.raises(ValueError, match="target_opset of 13"):
        skl2onnx.to_onnx(fc.LinearSVM().fit(X, y), X[:1], target_opset=12)


def test_a_fit_imports_nothing_of_onnx_and_the_first_conversion_is_like_the_second():
    code = """
import sys, numpy, fastconvex as fc
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
X = numpy.eye(4, dtype="float32")
pipeline = make_pipeline(GridSearchCV(fc.LogisticRegression(), {}, cv=2)).fit(X, [0, 1, 0, 1])
assert "onnx" not in sys.modules
import skl2onnx
first, second = (skl2onnx.to_onnx(pipeline, X, name="model", options={"zipmap": True}) for _ in "12")
assert first.graph == second.graph
from sklearn.calibration import CalibratedClassifierCV
skl2onnx.to_onnx(CalibratedClassifierCV(fc.LinearSVC(), cv=2).fit(X, [0, 1, 0, 1]), X)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
