"""The manual's recipe for MLflow, with its default serialisation, in a local folder."""

import os

import numpy as np
import pandas as pd
import pytest
import skops.io
from model_zoo import ZOO, trees
from numpy.testing import assert_array_equal
from sklearn.pipeline import make_pipeline

import fastconvex as fc

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"  # it is read when MLflow is imported

import mlflow.pyfunc
import mlflow.sklearn

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

X, SPECIES = trees(3)
X = X.assign(
    age=X["age"].mask(X.index % 7 == 0),
    soil=np.resize(["clay", "sand", None], len(X)),
    note=[f"tree {row} stands by the {('river', 'road')[row % 2]}" for row in X.index],
)
NEW = X.assign(soil=np.resize(["peat", None, "clay"], len(X)), note="a tree by the sea")
CASES = {name: (ZOO[name], SPECIES) for name in ("logistic_cv", "svm_platt", "sgd_log", "one_vs_one")} | {
    "poisson": (fc.PoissonRegressor, X.index % 4),
    "pipeline": (lambda: make_pipeline(fc.ElasticNetCV(alphas=3, cv=2)), X["girth"]),
}


def save(model, folder, **options):
    trusted = skops.io.get_untrusted_types(data=skops.io.dumps(model))
    mlflow.sklearn.save_model(
        model, folder, skops_trusted_types=trusted, pip_requirements=["fastconvex", "skops"], **options
    )


@pytest.mark.parametrize("name", CASES)
def test_both_flavours_predict_alike_on_a_frame_with_text(name, tmp_path):
    make, y = CASES[name]
    model, folder = make().fit(X, y), str(tmp_path / "model")
    save(model, folder, input_example=X)
    served = mlflow.pyfunc.load_model(folder)
    assert served.metadata.flavors["sklearn"]["serialization_format"] == "skops"
    assert served.metadata.get_input_schema().input_names() == list(X)
    for twin in served, mlflow.sklearn.load_model(folder):
        assert_array_equal(twin.predict(NEW), model.predict(NEW))


@pytest.mark.parametrize("example", [X, None], ids=["signature", "none"])
def test_pyfunc_gives_probabilities_of_records(example, tmp_path):
    model, folder = fc.LogisticRegression().fit(X, SPECIES), str(tmp_path / "model")
    save(model, folder, input_example=example, pyfunc_predict_fn="predict_proba")
    records = [{"girth": 1.0, "höhe": 0.5, "age": 2.0, "soil": "sand", "note": "by the river"}]
    served = mlflow.pyfunc.load_model(folder)
    for rows in records, pd.DataFrame(records), pd.DataFrame(records).assign(soil=None, age=np.nan):
        assert_array_equal(served.predict(rows), model.predict_proba(rows))
