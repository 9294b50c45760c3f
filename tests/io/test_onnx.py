import json
import runpy
import sys
from types import ModuleType

import numpy as np
import onnx
import onnxruntime
import pytest
from model_zoo import SGD, ZOO, answers, trees
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model
from sklearn.exceptions import NotFittedError

import fastconvex as fc
from fastconvex.io.models import onnx_export, onnx_graph

pytestmark = pytest.mark.filterwarnings("ignore:.*widen Cs")

OUTPUTS = {"predict": "label", "decision_function": "scores", "predict_proba": "probabilities"}
# Near the boundaries, where votes tie; at the origin; and so far out that a careless exp would overflow.
ROWS = np.random.default_rng(0).normal(size=(900, 3)) * np.repeat([0.3, 1, 1e3], 300)[:, None]
ROWS[0] = 0


def assert_agrees(model, dtype=np.float64):
    exported, X = fc.to_onnx(model, dtype=dtype), ROWS.astype(dtype)
    onnx.checker.check_model(exported, full_check=True)
    session = onnxruntime.InferenceSession(exported.SerializeToString(), providers=["CPUExecutionProvider"])
    found = dict(zip([out.name for out in session.get_outputs()], session.run(None, {"X": X}), strict=True))
    expected = {OUTPUTS[name]: value for name, value in answers(model, X.astype(np.float64)).items()}
    assert found.keys() == expected.keys()
    assert_array_equal(found.pop("label"), expected.pop("label"))
    for name in found:
        assert_allclose(found[name], expected[name], rtol=1e-9, atol=1e-11, strict=True)


def arrays(classes):
    X, y = trees(classes)
    return X.to_numpy(), y


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("name", ZOO)
def test_onnxruntime_gives_the_models_answers(name, classes):
    assert_agrees(ZOO[name]().fit(*arrays(classes)))


@pytest.mark.parametrize("labels", [[False, True], [-1.0, 1.0], [2**62, 2**62 + 1], np.array([3, 7], "u1")])
def test_labels_of_any_type_and_float32_rows(labels):
    X, y = arrays(2)
    assert_agrees(fc.LogisticRegression().fit(X, np.asarray(labels)[(y == "ash") * 1]), np.float32)


def test_rarer_models():
    X, y = arrays(3)
    for model in (
        fc.OneVsRestClassifier(fc.LogisticRegression()).fit(X, np.c_[y == "ash", y == "oak"] * 1),
        fc.OneVsRestClassifier(fc.LogisticRegressionCV(Cs=2, cv=2)).fit(X, y),
        fc.OneVsOneClassifier(fc.LinearSVM(fit_intercept=False)).fit(X, y),  # every vote is drawn at 0
        fc.OneVsOneClassifier(fc.LinearSVM(fit_intercept=False)).fit(X, y == "ash"),
        fc.OneVsOneClassifier(fc.LinearSVM(probability=True)).fit(X, y, sample_weight=(y != "ash") * 1.0),
        fc.LinearSVC(penalty="l1").fit(X, y).sparsify(),
        fc.OneVsOneClassifier(fc.SGDClassifier("modified_huber", **SGD)).fit(X, y),
        fc.OneVsRestClassifier(fc.SGDClassifier("modified_huber", **SGD)).fit(X, y),
    ):
        assert_agrees(model)


def test_names_go_into_the_metadata():
    metadata = fc.to_onnx(fc.LinearSVM().fit(*trees(2))).metadata_props
    assert {item.key: json.loads(item.value) for item in metadata} == {
        "classes": ["ash", "élm"],
        "feature_names": ["girth", "höhe", "age"],
    }


def test_a_model_of_categories_can_take_its_encoded_features():
    X, y = trees(2)
    model = fc.LogisticRegression().fit(X.assign(bark=np.resize(["rough", "smooth"], len(y))), y)
    graph = fc.to_onnx(model, raw_columns=False)
    assert json.loads(graph.metadata_props[1].value) == [*X.columns, "bark=rough", "bark=smooth"]
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    scores = session.run(["scores"], {"X": np.column_stack([X, np.zeros(len(y)), np.ones(len(y))])})[0]
    assert_allclose(scores, model.decision_function(X.assign(bark="smooth")))


def test_refusals():
    X, y = arrays(3)
    with pytest.raises(NotFittedError):
        fc.to_onnx(fc.LinearSVM())
    with pytest.raises(ValueError, match="float64 or float32"):
        fc.to_onnx(fc.LinearSVM().fit(X, y), dtype=int)
    for model, cause in (
        (linear_model.LogisticRegression(), "own estimators"),
        (fc.OneVsOneClassifier(linear_model.LogisticRegression()), "own estimators"),
        (fc.OneVsRestClassifier(fc.OneVsOneClassifier(fc.LinearSVM())), "inside another"),
    ):
        with pytest.raises(ValueError, match=cause):
            fc.to_onnx(model.fit(X, y))


def test_without_the_extra_only_a_call_fails_and_the_error_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    for module in onnx_graph, onnx_export:
        runpy.run_path(module.__file__, run_name=module.__name__)
    with pytest.raises(ImportError, match="pip install onnx"):
        fc.to_onnx(fc.LinearSVM().fit(*arrays(2)))


def test_a_stub_of_skl2onnx_does_not_prevent_a_fit(monkeypatch):
    monkeypatch.setitem(sys.modules, "skl2onnx", ModuleType("skl2onnx"))
    monkeypatch.delitem(sys.modules, "fastconvex.io.models.onnx_pipeline", raising=False)
    assert fc.LinearSVM().fit(*arrays(2)).converged_
