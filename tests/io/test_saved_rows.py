"""A model file holds rows of the training data only on request."""

import gc
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from model_zoo import ZOO, trees
from numpy.testing import assert_array_equal
from samples import table

import fastconvex as fc
from fastconvex.cli import main

pytestmark = pytest.mark.filterwarnings("ignore:.*widen Cs")

FORMS = {"dense": np.asarray, "single": np.float32, "sparse": sp.csr_array}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.fcm"


def cells_in(path, X):
    """How many of X's numbers the file holds, as bytes or as JSON."""
    content, cells = path.read_bytes(), X.data if sp.issparse(X) else X.ravel()
    return sum(cell.tobytes() in content or repr(float(cell)).encode() in content for cell in cells)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", ZOO)
def test_no_estimator_saves_a_training_value(path, name, classes, form):
    frame, y = trees(classes)
    X = FORMS[form](frame.to_numpy())
    fc.save(ZOO[name]().fit(X, y), path)
    assert cells_in(path, X) == 0


def test_a_fitted_model_that_is_an_argument_saves_no_training_value(path):
    X, y = table()
    fc.save(fc.OneVsRestClassifier(fc.LinearSVM().fit(X, y)), path)
    assert cells_in(path, X) == 0


@pytest.mark.parametrize("flags", ["", "--cv", "--multiclass one-vs-one"])
def test_the_command_saves_no_training_value(path, tmp_path, flags):
    X, y = table()
    np.savez(tmp_path / "rows.npz", X=X, y=y)
    assert main(["train", str(tmp_path / "rows.npz"), "--model", "svm", "-o", str(path), *flags.split()]) == 0
    assert cells_in(path, X) == 0


def test_a_model_without_its_rows_says_how_to_get_them(path):
    X, y = table()
    model = fc.LinearSVM().fit(X, y)
    fc.save(model, path)
    loaded = fc.load(path)
    with pytest.raises(AttributeError, match=r"saved without its support vectors.*support_vectors=True"):
        _ = loaded.support_vectors_
    with pytest.raises(ValueError, match="saved without its support vectors"):
        fc.save(loaded, path, support_vectors=True)
    assert_array_equal(X[loaded.support_], model.support_vectors_)
    assert_array_equal(loaded.dual_coef_, model.dual_coef_)
    assert_array_equal(loaded.fit(X, y).support_vectors_, model.support_vectors_)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", ["svm", "svm_cv", "one_vs_one", "one_vs_rest"])
def test_support_vectors_are_saved_on_request(path, name, form):
    frame, y = trees(3 if name.startswith("one") else 2)
    X = FORMS[form](frame.to_numpy())
    fc.save(ZOO[name]().fit(X, y), path, support_vectors=True)
    loaded = fc.load(path)
    for svm in getattr(loaded, "estimators_", [loaded]):
        assert abs(svm.support_vectors_ - X[svm.support_]).max() == 0
        assert cells_in(path, X) >= 3 * len(svm.support_) > 0


def test_rows_that_were_not_copied_are_fetched_or_the_request_fails(path):
    X, y = table(20_000, 30, noise=3)
    model = fc.LinearSVM().fit(X, y)
    fc.save(model, path, support_vectors=True)
    rows = X[model.support_]
    del X
    gc.collect()
    with pytest.raises(ValueError, match="gone or changed"):
        fc.save(model, path, support_vectors=True)
    assert_array_equal(fc.load(path).support_vectors_, rows)


def test_saving_an_older_file_again_takes_its_rows_out(path):
    shutil.copy(Path(__file__).parent / "frozen" / "svm-2.fcm", path)
    model = fc.load(path)
    assert cells_in(path, model.support_vectors_) == model.support_vectors_.size
    fc.save(model, path)
    assert cells_in(path, model.support_vectors_) == 0


def test_a_pickle_is_a_whole_copy():
    X, y = table()
    copy = pickle.loads(pickle.dumps(fc.LinearSVM().fit(X, y)))
    assert_array_equal(copy.support_vectors_, X[copy.support_])
