"""Regressors, factors, bounds and offsets in model files, pickles and ONNX.

Never write a frozen file anew. Running this module as a script freezes only the models that have none yet.
"""

import json
import pickle
import re
import zipfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import RegressorMixin, clone

import fastconvex as fc

FOLDER = Path(__file__).parent / "frozen"
RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(60, 3)), columns=["girth", "höhe", "age"])
OFFSET = RANDOM.normal(size=(60, 3)) / 4
COUNTS = RANDOM.poisson(np.exp(X["girth"] / 2))
TWO = np.column_stack([COUNTS, X["age"] - COUNTS])
BOUNDS = ({"age": 0.25}, np.array([np.inf, 0.5, np.inf]))
CASES = {  # a model, its y, and its offset
    "linear": (fc.LinearRegression(positive=True), COUNTS, None),
    "ridge_two_outputs": (fc.Ridge([1.0, 2.0]), TWO, OFFSET[:, :2]),
    "lasso": (fc.Lasso(0.1, penalty_factor={"girth": 0}), COUNTS, None),
    "elastic_net": (fc.ElasticNet(0.1, bounds=BOUNDS), COUNTS, None),
    "elastic_net_cv": (fc.ElasticNetCV(l1_ratio=[0.5, 1], alphas=3, cv=3), COUNTS, None),
    "poisson": (fc.PoissonRegressor(alpha=0.1), COUNTS, OFFSET[:, 0]),
    "quantile": (fc.QuantileRegressor(quantile=0.8, alpha=0.01), COUNTS, None),
    "logistic_offset": (fc.LogisticRegression(bounds=BOUNDS), COUNTS > 0, OFFSET[:, 0]),
    "softmax_offset": (fc.LogisticRegression(), COUNTS % 3, OFFSET),
}


def fitted(name):
    model, y, offset = CASES[name]
    return clone(model).fit(X, y, offset=offset), offset


def answers(model, rows, offset):
    method = getattr(model, "predict_proba", model.predict)
    return method(rows, offset=None if offset is None else offset[: len(rows)])


def reloaded(model, folder):
    fc.save(model, folder / "model.fcm")
    return fc.load(folder / "model.fcm")


def test_the_cases_have_every_regressor():
    public = {getattr(fc, name) for name in fc.__all__ if name[0].isupper()}
    assert {kind for kind in public if issubclass(kind, RegressorMixin)} <= {
        type(m) for m, *_ in CASES.values()
    }


@pytest.mark.parametrize("name", CASES)
def test_a_file_and_a_pickle_keep_the_whole_model(name, tmp_path):
    model, offset = fitted(name)
    assert not hasattr(reloaded(clone(model), tmp_path), "coef_")
    assert set(re.findall(rb"fastconvex\.[\w.]+", pickle.dumps(model))) == {model.__module__.encode()}
    for twin in reloaded(model, tmp_path), pickle.loads(pickle.dumps(model)):
        assert repr(twin) == repr(model)
        assert (twin.has_offset_, twin.gap_) == (model.has_offset_, model.gap_)
        assert_array_equal(twin.history_, model.history_)
        assert_array_equal(answers(twin, X, offset), answers(model, X, offset), strict=True)
        assert_array_equal(twin.fit(X, CASES[name][1], offset=offset).coef_, model.coef_)


@pytest.mark.parametrize("kind", [fc.Ridge, fc.LogisticRegression])
@pytest.mark.parametrize(
    "arguments",
    [
        {"penalty_factor": (0, 1, 2.5), "bounds": [-np.inf, 0]},
        {"penalty_factor": {np.int64(1): np.float32(9)}, "bounds": ([None, 0.5, -np.inf], None)},
        {"penalty_factor": np.array([9, 0, 1]), "bounds": np.array([[0.3, -np.inf, 0], [np.inf] * 3])},
        {"penalty_factor": pd.Series({"age": 9.0}), "bounds": (pd.Series([0.3, 0, 0]), {"age": np.inf})},
        {"bounds": (np.array([None, 0.5, 0]), {"girth": None})},
    ],
)
def test_every_form_of_factors_and_bounds_gives_the_same_fit_again(kind, arguments, tmp_path):
    model = kind(**arguments).fit(X, COUNTS > 0)
    assert_array_equal(reloaded(model, tmp_path).fit(X, COUNTS > 0).coef_, model.coef_)


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file["model"]["state"].update(n_features_in_=4),
        lambda file: file["model"]["state"].update(intercept_=[1.0, 2.0]),
        lambda file: file["model"]["state"].update(intercept_={"type": "float", "text": "nan"}),
        lambda file: file["model"]["state"].update(intercept_="1"),
        lambda file: file["model"]["state"].update(coef_=file["model"]["state"]["history_"]["rows"]),
        lambda file: file["model"]["state"].update(has_offset_="no"),
        lambda file: file["model"]["state"].pop("coef_"),
        lambda file: file["encoding"].update(exposure=3),
    ],
)
def test_a_damaged_file_is_refused(damage, tmp_path):
    fc.save(fitted("poisson")[0], tmp_path / "whole")
    with zipfile.ZipFile(tmp_path / "whole") as whole, zipfile.ZipFile(tmp_path / "bad", "w") as bad:
        damage(manifest := json.loads(whole.read("model.json")))
        for name in whole.namelist():
            bad.writestr(name, json.dumps(manifest) if name == "model.json" else whole.read(name))
    with pytest.raises(ValueError, match="is damaged"):
        fc.load(tmp_path / "bad")


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("name", CASES)
def test_onnx_runtime_predicts_alike(name, dtype):
    model, offset = fitted(name)
    exported = fc.to_onnx(model, dtype=dtype)
    onnx.checker.check_model(exported, full_check=True)
    session = onnxruntime.InferenceSession(exported.SerializeToString(), providers=["CPUExecutionProvider"])
    rows, offset = X.astype(dtype), None if offset is None else offset.astype(dtype)
    inputs = {"X": rows.to_numpy()} | ({} if offset is None else {"offset": offset})
    [found] = session.run(["probabilities" if hasattr(model, "classes_") else "prediction"], inputs)
    assert_allclose(found, answers(model, rows, offset), rtol=1e-9, atol=1e-14, strict=True)


ROWS = pd.DataFrame([[0.5, -1.25, 2.0], [-1.5, 0.25, 0.0]], columns=X.columns)


def frozen_answers(name, model):
    offset = CASES[name][2]
    return answers(model, ROWS, None if offset is None else np.full_like(offset, 0.5)).tolist()


@pytest.mark.parametrize("name", CASES)
def test_a_frozen_file_and_pickle_give_their_frozen_answers(name):
    expected = json.loads((FOLDER / "regressions.json").read_text())[name]
    for model in fc.load(FOLDER / f"{name}.fcm"), pickle.loads((FOLDER / f"{name}.pickle").read_bytes()):
        assert type(model) is type(CASES[name][0])
        assert_allclose(frozen_answers(name, model), expected, rtol=1e-9)


def test_a_frozen_encoding_finds_its_exposure():
    """Fitted without a penalty on two kinds of car, with 2 claims in 4 years and 3 claims in 1."""
    model = fc.load(FOLDER / "exposure.fcm")
    assert_allclose(model.predict([{"van": 0, "years": 10}, {"van": 1, "years": 2}]), [5, 6], rtol=1e-6)


if __name__ == "__main__":
    listing = FOLDER / "regressions.json"
    frozen = json.loads(listing.read_text()) if listing.exists() else {}
    for name in CASES.keys() - frozen.keys():
        fc.save(model := fitted(name)[0], FOLDER / f"{name}.fcm")
        (FOLDER / f"{name}.pickle").write_bytes(pickle.dumps(model))
        frozen[name] = frozen_answers(name, model)
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(found)}" for name, found in sorted(frozen.items()))
    listing.write_text(f"{{\n{lines}\n}}\n")
