"""Version-1 model files, which every later release must open and predict alike from.

Never write one of them anew. Running this module as a script freezes only the models that have no file yet.
"""

import json
import math
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from model_zoo import ZOO, answers, trees
from numpy.testing import assert_allclose

import fastconvex as fc

FOLDER = Path(__file__).parent / "frozen"
ROWS = pd.DataFrame(
    [[0.5, -1.25, 2.0], [-1.5, 0.25, 0.0], [1.0, 1.75, -0.5], [0.0, -2.0, -1.0]],
    columns=["girth", "höhe", "age"],
)
MODELS = {f"{name}-3": make for name, make in ZOO.items()} | {
    "svm-2": fc.LinearSVM,
    "unpenalised-2": lambda: fc.LogisticRegression(C=math.inf),
}


def findings(model):
    found = answers(model, ROWS)
    if isinstance(model, fc.LinearSVM) and len(model.classes_) == 2:
        found |= {name: getattr(model, name) for name in ("support_", "support_vectors_", "dual_coef_")}
    if getattr(model, "C", None) == math.inf:
        found["standard_errors"] = model.summary().std_error
    return {name: np.asarray(values).tolist() for name, values in found.items()}


def expected():
    return json.loads((FOLDER / "expected.json").read_text())


@pytest.mark.parametrize("name", MODELS)
def test_a_frozen_file_gives_its_frozen_answers(name):
    with zipfile.ZipFile(FOLDER / f"{name}.fcm") as archive:
        assert json.loads(archive.read("model.json"))["version"] == 1
    model = fc.load(FOLDER / f"{name}.fcm")
    found, frozen = findings(model), expected()[name]
    assert type(model) is type(MODELS[name]())
    assert found.pop("predict") == frozen.pop("predict")
    for method, values in frozen.items():
        assert_allclose(found[method], values, rtol=1e-9, atol=1e-12, err_msg=method)


def test_frozen_sgd_can_be_trained_further():
    model = fc.load(FOLDER / "sgd-3.fcm")
    steps, (X, y) = model.t_, trees(3)
    assert model.partial_fit(X, y).t_ == steps + len(y)
    assert model.score(X, y) > 0.7


def test_a_frozen_encoding_reads_a_table(read):
    """Trained on kg;coat;kind with the rows 4,5;long;cat  3,5;;cat  29,5;short;dog  ;long;dog."""
    model = fc.load(FOLDER / "table.fcm")
    table = read("kind,coat,kg\ncat,,2\ndog,short,\ndog,curly,40\n", encoding=model.encoding_)
    assert table.feature_names == ["kg", "coat=long", "coat=short", "coat=(missing)"]
    assert table.X.tolist() == [[2, 0, 0, 1], [12.5, 0, 1, 0], [40, 0, 0, 0]]
    assert model.predict(table.X).tolist() == table.y.tolist() == ["cat", "dog", "dog"]


if __name__ == "__main__":
    frozen = expected()
    for name, make in MODELS.items():
        if not (path := FOLDER / f"{name}.fcm").exists():
            fc.save(model := make().fit(*trees(int(name[-1]))), path)
            frozen[name] = findings(model)
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(found)}" for name, found in frozen.items())
    (FOLDER / "expected.json").write_text(f"{{\n{lines}\n}}\n")
