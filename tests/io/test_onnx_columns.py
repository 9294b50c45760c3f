"""ONNX Runtime on a table's raw columns gives what the model gives on the frame."""

import json

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from model_zoo import ZOO, answers, trees
from numpy.testing import assert_allclose, assert_array_equal

import fastconvex as fc

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

OUTPUTS = {"predict": "label", "decision_function": "scores", "predict_proba": "probabilities"}


def cycled(cells, count=60):
    return (cells * count)[:count]


def orchard(classes=2):
    X, y = trees(classes)
    X["age"] = X["age"].mask(X.index % 7 == 0)
    X.insert(1, "soil", cycled(["clay", "sand", None, "Löss", "Clay"]))
    X["bark"] = cycled(["rough", "smooth", "smooth"])
    X["is_old"] = X["girth"] > 0.5
    return X, y


def newcomers(X):
    """With unseen categories, and with gaps where training had none."""
    X = X.assign(bark=cycled(["rough", None, "mossy", "ROUGH"]), girth=X["girth"].mask(X.index % 5 == 0))
    return X.assign(soil=X["soil"].mask(X.index % 4 == 0, "peat"))


def run(exported, frame, fill=True, **more):
    onnx.checker.check_model(exported, full_check=True)
    session = onnxruntime.InferenceSession(exported.SerializeToString())
    types = {each.name: each.type.removeprefix("tensor(")[:-1] for each in session.get_inputs()}
    inputs = {}
    for name, column in json.loads(session.get_modelmeta().custom_metadata_map["columns"]).items():
        if "missing" in column:
            cells = frame[name].astype(object)
            inputs[column["input"]] = (cells.fillna(column["missing"]) if fill else cells).to_numpy(object)
        else:
            inputs[column["input"]] = frame[name].to_numpy(
                {"float": "f4", "double": "f8"}[types[column["input"]]]
            )
    names = [each.name for each in session.get_outputs()]
    return dict(zip(names, session.run(None, inputs | more), strict=True))


def assert_agrees(model, frame, fill=True, **options):
    found = run(fc.to_onnx(model, **options), frame, fill)
    if not hasattr(model, "classes_"):
        assert_allclose(found["prediction"], model.predict(frame), rtol=1e-9, atol=1e-11, strict=True)
        return
    expected = {OUTPUTS[name]: value for name, value in answers(model, frame).items()}
    assert found.keys() == expected.keys()
    assert_array_equal(found.pop("label"), expected.pop("label"))
    for name in found:
        assert_allclose(found[name], expected[name], rtol=1e-9, atol=1e-11, strict=True)


@pytest.mark.parametrize("name", ZOO)
def test_classifiers_with_gaps_and_unseen_categories(name):
    X, y = orchard(3)
    assert_agrees(ZOO[name]().fit(X, y), newcomers(X))


@pytest.mark.parametrize("outputs", [1, 2])
@pytest.mark.parametrize("columns", [slice(None), ["soil"], ["bark", "soil"]])
def test_regressors_of_any_mix_of_columns(columns, outputs):
    X, _ = orchard()
    model = fc.Ridge(standardize=True).fit(X.loc[:, columns], X[["girth", "höhe"][:outputs]].squeeze())
    for rows in newcomers(X), X[:1]:
        assert_agrees(model, rows)
    assert not len(run(fc.to_onnx(model), X[:0])["prediction"])


def test_pythons_own_gaps_and_categories_that_are_not_text():
    X, y = orchard()
    X["floor"] = pd.Categorical(cycled([1, 20, None, 3]))
    X["is_wild"] = pd.Categorical(cycled([True, False, False, None, True]))
    X["share"] = pd.Categorical(cycled([0.5, 2.0, 0.1]))
    model = fc.LogisticRegression().fit(X, y)
    assert_agrees(model, X, fill=False)
    for gap in None, np.nan, pd.NA:
        soil = pd.Series(cycled(["clay", gap]), dtype=object)
        assert_agrees(model, X.assign(soil=soil, floor=X["floor"].astype(float)), fill=False)


@pytest.mark.parametrize("gaps", [[], [None]])
def test_categories_that_look_like_gaps_stay_categories(gaps):
    X, y = orchard()
    model = fc.LogisticRegression().fit(X.assign(soil=cycled(["", "_", "None", "nan", "clay", *gaps])), y)
    assert_agrees(model, X.assign(soil=cycled(["", "_", "None", "nan", None])))


def test_columns_with_the_names_of_outputs_and_a_given_offset():
    X, y = orchard()
    X = X.set_axis(["label", "scores", "label_", "offset", "", "Gemm_2"], axis=1)
    offset = np.linspace(-1, 1, len(y))
    model = fc.LogisticRegression().fit(X, y, offset=offset)
    exported = fc.to_onnx(model)
    names = ["label__", "scores_", "label_", "offset_", "_", "Gemm_2", "offset"]
    assert [each.name for each in exported.graph.input] == names
    assert_allclose(run(exported, X, offset=offset)["scores"], model.decision_function(X, offset=offset))


def test_many_categories():
    names = [f"tree{number}" for number in range(300)]
    X = pd.DataFrame({"name": pd.Categorical(names * 2)})
    assert_agrees(fc.Ridge().fit(X, np.arange(600.0)), X)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_model_of_a_file_keeps_the_readers_rules(dtype, tmp_path):
    X, y = orchard()
    X = X.drop(columns="is_old").assign(
        soil=cycled(["clay", "sand", None, "Red loam"]), girth=X.index % 9 / 4
    )
    X.assign(y=y).to_csv(tmp_path / "trees.csv", index=False)
    model = fc.LogisticRegression().fit(fc.read_table(tmp_path / "trees.csv", missing=["-99.9", "unknown"]))
    soils = ["CLAY", " sand", "N/A", "?", "unknown", "Red Loam", "red loam ", "peat", None]
    rows = X.assign(soil=cycled(soils), girth=cycled([1.5, -99.9, np.nan]), höhe=0.25, age=-2.0)
    assert_agrees(model, rows, raw_columns=True, dtype=dtype)


def test_codes_that_a_frame_holds_as_numbers(tmp_path):
    X, y = trees(2)
    X.assign(code=cycled(["0420", "7", "1.50"]), y=y).to_csv(tmp_path / "trees.csv", index=False)
    model = fc.LogisticRegression().fit(fc.read_table(tmp_path / "trees.csv", categorical=["code"]))
    for codes in [420, 7, 8], [420.0, 1.5, np.nan], ["0420", "1.50"]:
        assert_agrees(model, X.assign(code=cycled(codes)), raw_columns=True)


def test_a_column_that_was_always_empty():
    X, y = orchard()
    assert_agrees(fc.LogisticRegression().fit(X.assign(soil=None), y), X)


def test_a_tables_offset_and_exposure_are_columns_too():
    X, _ = orchard()
    X = X.assign(years=cycled([1.0, 2.5, 0.5]), shift=cycled([0.1, -0.2]), fruit=cycled([0, 3, 1, 7, 2]))
    model = fc.PoissonRegressor().fit(fc.read_table(X, "fruit", exposure="years", offset="shift"))
    assert model.has_offset_
    assert_agrees(model, X, raw_columns=True)


def test_the_model_of_a_reader_or_of_numbers_takes_a_matrix_unless_asked(tmp_path):
    X, y = orchard()
    X.assign(y=y).to_csv(tmp_path / "trees.csv", index=False)
    table = fc.read_table(tmp_path / "trees.csv")
    fc.save(fc.LinearSVM().fit(table.X, table.y), tmp_path / "model.fcm", encoding=table.encoding)
    model = fc.load(tmp_path / "model.fcm")
    session = onnxruntime.InferenceSession(fc.to_onnx(model).SerializeToString())
    assert_allclose(session.run(["scores"], {"X": table.X})[0], model.decision_function(table.X))
    of_numbers = fc.LinearSVM().fit(*trees(2))
    assert [each.name for each in fc.to_onnx(of_numbers).graph.input] == ["X"]
    assert_agrees(of_numbers, trees(2)[0], raw_columns=True)


def test_refusals():
    X, y = orchard()
    model = fc.LinearSVM().fit(X.assign(note=[f"tree {row} stands by the road" for row in X.index]), y)
    with pytest.raises(ValueError, match=r"free text of 'note'.*raw_columns=False"):
        fc.to_onnx(model)
    assert [each.name for each in fc.to_onnx(model, raw_columns=False).graph.input] == ["X"]
    with pytest.raises(ValueError, match="raw_columns must be"):
        fc.to_onnx(model, raw_columns="yes")
    with pytest.raises(ValueError, match="needs named columns"):
        fc.to_onnx(fc.LinearSVM().fit(X[["girth"]].to_numpy(), y), raw_columns=True)
