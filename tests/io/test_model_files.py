import io
import json
import math
import os
import pickle
import zipfile

import numpy as np
import pytest
import scipy.sparse as sp
from model_zoo import ZOO, answers, trees
from numpy.testing import assert_array_equal, assert_equal
from sklearn import linear_model, model_selection
from sklearn.base import BaseEstimator, ClassifierMixin

import fastconvex as fc
from fastconvex.io.models.values import SPLITTERS

pytestmark = pytest.mark.filterwarnings("ignore:.*widen Cs")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.fcm"


@pytest.fixture
def reloaded(path):
    return lambda model: fc.save(model, path) or fc.load(path)


def comparable(value):
    """Every attribute, private ones too, as values that assert_equal can compare."""
    if isinstance(value, BaseEstimator):
        attributes = dict(vars(value))
        if attributes.get("_support"):  # test_saved_rows.py covers these two
            attributes["_support"] = attributes["_support"] | {"vectors": None, "checksum": None}
        return type(value), comparable(attributes)
    if isinstance(value, dict):
        return {key: comparable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value), [comparable(item) for item in value]
    if sp.issparse(value):
        return type(value), value.toarray()
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value
    return repr(value) if hasattr(value, "get_n_splits") else value


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members.pop("model.json"))
    change(manifest, members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"model.json": json.dumps(manifest)}).items():
            archive.writestr(name, content)


def test_the_zoo_has_every_classifier():
    public = [getattr(fc, name) for name in fc.__all__ if name[0].isupper()]
    estimators = {kind for kind in public if issubclass(kind, ClassifierMixin)}
    assert {type(make()) for make in ZOO.values()} == estimators


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", ZOO)
def test_no_attribute_is_lost(reloaded, name, classes):
    """If an estimator gains a private attribute, name it in io/models/schema.py and docs/model-format.md."""
    X, y = trees(classes)
    model = ZOO[name]().fit(X, y)
    copy = reloaded(model)
    assert_equal(comparable(copy), comparable(model))
    assert_equal(answers(copy, X), answers(model, X))


@pytest.mark.parametrize("name", ZOO)
def test_an_unfitted_estimator_keeps_its_arguments(reloaded, name):
    assert_equal(comparable(reloaded(ZOO[name]())), comparable(ZOO[name]()))


@pytest.mark.parametrize(
    "labels",
    [[False, True], [-1.0, 1.0], [2**62, 2**62 + 1], np.array(["a", "b"], object), np.array([1, 2], "u1")],
    ids=["bool", "float", "huge", "object", "byte"],
)
def test_labels_keep_their_type(reloaded, labels):
    X, y = trees(2)
    model = fc.LogisticRegression().fit(X, np.asarray(labels)[(y == "ash") * 1])
    assert_array_equal(reloaded(model).predict(X), model.predict(X), strict=True)


def test_rarer_states(reloaded):
    X, y = trees(3)
    two = y == "ash"
    for model in (
        fc.LinearSVM().fit(sp.csr_array(X.to_numpy()), two),
        fc.LinearSVM(C=math.inf).fit(X, X["age"] > 0),
        fc.LinearSVC(penalty="l1").fit(X, y).sparsify(),
        fc.LogisticRegression(C=math.inf).fit(X, two),
        fc.LogisticRegressionCV(Cs=2, cv=2, refit=False).fit(X, y),
        fc.LogisticRegressionCV(Cs=2, cv=2, use_legacy_attributes=True).fit(X, y),
        fc.OneVsRestClassifier(fc.LinearSVM()).fit(X, np.c_[two, y == "oak"] * 1),
        fc.OneVsOneClassifier(fc.LinearSVM()).fit(X, y, sample_weight=~two * 1.0),
        fc.OneVsRestClassifier(fc.OneVsOneClassifier(fc.LinearSVM())).fit(X, y),
    ):
        assert_equal(comparable(reloaded(model)), comparable(model))


@pytest.mark.parametrize("name", ["sgd", "sgd_log"])
def test_partial_fit_goes_on_after_loading(reloaded, name):
    X, y = trees(3)
    model = ZOO[name]().set_params(random_state=np.random.RandomState(0)).partial_fit(X, y, np.unique(y))
    copy = reloaded(model)
    assert_array_equal(copy.partial_fit(X, y).coef_, model.partial_fit(X, y).coef_)


@pytest.mark.parametrize("name", SPLITTERS)
def test_splitters_are_kept(reloaded, name):
    cv = getattr(model_selection, name)(*([[0, 1, 0, 1]] if name == "PredefinedSplit" else []))
    assert repr(reloaded(fc.LinearSVMCV(cv=cv)).cv) == repr(cv)


def test_an_argument_that_is_code_is_left_out_and_named(reloaded):
    X, y = trees(2)
    loss = fc.margin_loss(lambda margin: max(0.0, 1 - margin))
    for model, argument in (
        (fc.SGDClassifier(loss, max_iter=3, tol=None).fit(X, y), "loss"),
        (fc.LinearSVMCV(Cs=2, cv=2, scoring=lambda model, X, y: model.score(X, y)).fit(X, y), "scoring"),
    ):
        with pytest.warns(UserWarning, match=f"set {argument} again"):
            copy = reloaded(model)
        assert_equal(answers(copy, X), answers(model, X))
        with pytest.raises(ValueError, match=argument):
            copy.fit(X, y)


def test_the_encoding_is_kept(path, tmp_path):
    (tmp_path / "pets.csv").write_text("coat,kg,kind\nlong,4,cat\n,30,dog\nshort,,cat\nlong,20,dog\n")
    with pytest.warns(UserWarning, match="filled 1 missing"):
        table = fc.read_table(tmp_path / "pets.csv", "kind")
    fc.save(fc.LinearSVM().fit(*table), path, encoding=table.encoding)
    fc.save(fc.load(path), path)
    assert fc.load(path).encoding_ == table.encoding
    with pytest.raises(ValueError, match="gives 4 features, but the model has 3"):
        fc.save(fc.LinearSVM().fit(*trees(2)), path, encoding=table.encoding)


def test_a_failed_save_leaves_the_old_file_and_nothing_else(path, monkeypatch):
    path.write_bytes(b"old")
    with pytest.raises(ValueError, match="own estimators"):
        fc.save(linear_model.LogisticRegression(), path)
    with pytest.raises(ValueError, match="cannot hold a sklearn"):
        fc.save(fc.OneVsOneClassifier(linear_model.LogisticRegression()).fit(*trees(3)), path)

    def disk_is_full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", disk_is_full)
    with pytest.raises(OSError, match="No space"):
        fc.save(fc.LinearSVM(), path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"old"]


def test_a_truncated_file_is_refused(path):
    fc.save(fc.LinearSVC().fit(*trees(2)), path)
    whole = path.read_bytes()
    for length in [*range(4, len(whole), 17), len(whole) - 1]:
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="damaged or cut short"):
            fc.load(path)


def test_a_changed_byte_never_gives_another_model(path):
    model = fc.LinearSVC().fit(*trees(2))
    fc.save(model, path)
    whole, refused = path.read_bytes(), 0
    for place in range(0, len(whole), 5):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x41]) + whole[place + 1 :])
        try:
            assert_equal(comparable(fc.load(path)), comparable(model))
        except ValueError as error:
            refused += str(path) in str(error)
    assert refused > len(whole) / 10


def test_foreign_files(path):
    arrays = io.BytesIO()
    np.savez(arrays, coef=[1.0])
    for content, cause in (
        (b"", "It is empty"),
        (pickle.dumps(fc.LinearSVM()), "looks like a pickle"),
        (b"a,b\n1,2\n", ""),
        (arrays.getvalue(), "no model.json"),
    ):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=f"not a fastconvex model file.*{cause}"):
            fc.load(path)


def with_coefficients(array):
    def change(manifest, members):
        np.save(content := io.BytesIO(), array)
        members[manifest["model"]["state"]["coef_"]["file"]] = content.getvalue()

    return change


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda manifest, _: manifest.update(version=3), "format version 3.*Upgrade fastconvex"),
        (lambda manifest, _: manifest.update(format="other"), "not a fastconvex model"),
        (lambda manifest, _: manifest.update(model=[1]), "no estimator"),
        (lambda manifest, _: manifest["model"].update({"class": "load"}), "the estimator 'load'"),
        (lambda manifest, _: manifest["model"]["arguments"].update(novel=1), "novel.*upgrade fastconvex"),
        (lambda manifest, _: manifest["model"]["state"].update(predict=1), "predict"),
        (lambda _, members: members.clear(), "damaged"),
        (with_coefficients(np.ones((1, 2))), "do not fit together"),
        (with_coefficients(np.full((1, 3), np.nan)), "not all finite"),
        (with_coefficients(np.ones((1, 3), object)), "allow_pickle"),
    ],
)
def test_newer_and_unsound_files(path, change, cause):
    fc.save(fc.LinearSVC().fit(*trees(2)), path)
    rewrite(path, change)
    with pytest.raises(ValueError, match=cause):
        fc.load(path)


def test_an_argument_that_the_file_lacks_takes_its_default(path):
    fc.save(fc.LinearSVC(C=3, tol=1e-6), path)
    rewrite(path, lambda manifest, _: manifest["model"]["arguments"].pop("tol"))
    assert fc.load(path).get_params() == fc.LinearSVC(C=3).get_params()


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"knots": [1]}, "the field 'knots' of an encoding.*upgrade"),
        ({"categories": ["a", "b"]}, "do not add up"),
        ({"vocabulary": ["a"], "idf": []}, "makes no sense"),
        ({"vocabulary": ["a"], "idf": [0]}, "makes no sense"),
        ({"categories": [3]}, "makes no sense"),
        ({"fill": "one"}, "damaged"),
    ],
)
def test_unsound_encodings(path, fields, cause):
    fc.save(fc.LinearSVC().fit(*trees(2)), path)
    rewrite(path, lambda manifest, _: manifest["encoding"]["columns"][0].update(fields))
    with pytest.raises(ValueError, match=cause):
        fc.load(path)
