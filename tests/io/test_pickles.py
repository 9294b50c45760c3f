"""An estimator's pickle holds only public classes and plain data."""

import copy
import io
import math
import pickle

import numpy as np
import pytest
import scipy.sparse as sp
import skops.io
from model_zoo import ZOO, answers, trees
from numpy.testing import assert_array_equal, assert_equal
from sklearn.base import clone

import fastconvex as fc

PUBLIC = {f"{kind.__module__}.{kind.__name__}" for kind in (type(make()) for make in ZOO.values())}
PLAIN = ("builtins.", "numpy.", "scipy.sparse.")
GIVEN = {"sklearn.model_selection._split.StratifiedKFold"}  # an argument in the zoo
MODELS = ZOO | {
    "unpenalised": lambda: fc.LogisticRegression(C=math.inf),
    "warm_svm": lambda: fc.LinearSVM(warm_start=True, standardize=True),
}


class RecordingUnpickler(pickle.Unpickler):
    def find_class(self, module, name):
        self.names.add(f"{module}.{name}")
        return super().find_class(module, name)


def round_trip(model):
    """The copy, and the names in its pickle that are neither public nor plain."""
    reader = RecordingUnpickler(io.BytesIO(pickle.dumps(model)))
    reader.names = set()
    return reader.load(), {name for name in reader.names - PUBLIC - GIVEN if not name.startswith(PLAIN)}


def mixed_trees(classes):
    X, y = trees(classes)
    notes = [f"tree {row} stands by the {('river', 'road')[row % 2]}" for row in range(len(y))]
    return X.assign(soil=np.resize(["clay", "sand", None], len(y)), note=notes), y


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", MODELS)
def test_pickle_and_skops_need_only_public_classes(name, classes):
    X, y = (trees if name == "unpenalised" else mixed_trees)(classes)
    assert not round_trip(MODELS[name]())[1]
    model = MODELS[name]().fit(X, y)
    pickled, private = round_trip(model)
    assert not private
    stored = skops.io.dumps(model)
    untrusted = skops.io.get_untrusted_types(data=stored)
    assert set(untrusted) <= PUBLIC | GIVEN
    for twin in pickled, skops.io.loads(stored, trusted=untrusted), copy.deepcopy(model):
        assert list(vars(twin)) == list(vars(model))
        assert twin.encoding_ == model.encoding_
        assert repr(getattr(twin, "history_", None)) == repr(getattr(model, "history_", None))
        assert_equal(answers(twin, X), answers(model, X))
        assert repr(clone(twin)) == repr(model)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["logistic", "svm", "sgd"])
def test_other_inputs_leave_nothing_private_either(name, streamed):
    X, y = trees(2)
    for data in (sp.csr_array(X), y), (X.set_axis([1999, 2000, 2001], axis=1), y), (streamed(X.values, y),):
        assert not round_trip(ZOO[name]().fit(*data).sparsify())[1]


def test_a_users_loss_adds_only_numbas_pickle_of_its_functions(tmp_path):
    X, y = trees(2)
    loss = fc.margin_loss(lambda m: math.hypot(m, 1) - m, derivative=lambda m: m / math.hypot(m, 1) - 1)
    model = fc.SGDClassifier(loss, random_state=0).fit(X, y)
    twin, private = round_trip(model)
    assert {name.split(".")[0] for name in private} == {"numba"}
    assert_array_equal(twin.partial_fit(X, y).coef_, model.partial_fit(X, y).coef_)

    with pytest.warns(UserWarning, match="is code"):
        fc.save(model, tmp_path / "model.fcm")
    twin, private = round_trip(fc.load(tmp_path / "model.fcm"))
    assert not private
    assert "set this argument again" in repr(twin.loss)


@pytest.mark.filterwarnings("ignore")
def test_members_share_one_encoding_in_a_pickle_and_after_it():
    model = ZOO["one_vs_one"]().fit(*mixed_trees(4))
    assert pickle.dumps(model).count(b"river") == 1
    twin = pickle.loads(pickle.dumps(model))
    assert all(member.encoding_ is twin.encoding_ for member in twin.estimators_)


def test_pickling_leaves_the_model_alone_and_a_shallow_copy_shares_its_attributes():
    model = ZOO["sgd_log"]().fit(*trees(2))
    before = dict(vars(model))
    pickle.dumps(model)
    for twin in model, copy.copy(model):
        assert vars(twin).keys() == before.keys()
        assert all(vars(twin)[name] is value for name, value in before.items())
