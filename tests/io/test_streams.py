"""`fc.stream` as its user meets it: files, passes, memory, predictions and mistakes."""

import gc
import gzip
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import samples
import scipy.sparse as sp
from in_blocks import assert_proved, by_class, sorted_table, tight_optimum
from numpy.testing import assert_allclose, assert_array_equal
from platforms import WINDOWS
from sklearn.metrics import log_loss

import fastconvex as fc

every_estimator = pytest.mark.parametrize("estimator", samples.ESTIMATORS)


@pytest.fixture(scope="module")
def tall(tmp_path_factory):
    X, y = by_class(*samples.table(200_000, 20))
    X = (X + 3) * np.logspace(-1, 2, 20)
    np.save(path := tmp_path_factory.mktemp("tall") / "rows.npy", np.column_stack([X, y]))
    return X, y, fc.stream(path)


@every_estimator
def test_a_tall_sorted_table_takes_at_most_ten_passes(tall, estimator):
    X, y, data = tall
    before = data.passes
    model = estimator().fit(data)
    assert data.passes - before <= 10
    assert_proved(model, X, y, tight_optimum(model, X, y))


@every_estimator
def test_a_fit_never_holds_the_rows(tall, estimator, monkeypatch):
    monkeypatch.setattr("fastconvex.io.stream.BLOCK_BYTES", (2**20, 2**20))
    X, _, data = tall
    model = estimator(n_jobs=1)
    tracemalloc.start()
    try:
        model.fit(data)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < X.nbytes / 2


def test_tables_in_several_files_are_one_table(small_sample, tmp_path):
    X, y = sorted_table(classes=3)
    frame = pd.DataFrame(X[:, 1:3], columns=["a", "b"])
    frame["town"] = np.where(np.arange(600) > 550, "Oslo", np.where(X[:, 3] > 0, "Lima", "Pune"))
    frame["size"] = np.array(["small", "medium", "large"])[y]
    frame.loc[[3, 500], "a"] = np.nan
    frame.to_csv(tmp_path / "all.csv", index=False)
    paths = [tmp_path / "first.csv", tmp_path / "second.csv.gz"]
    frame[:250].to_csv(paths[0], index=False)
    frame[250:].to_csv(paths[1], index=False)
    with pytest.warns(UserWarning, match="2 missing"):
        X, y = fc.read_table(tmp_path / "all.csv", target="size")
    with pytest.warns(UserWarning, match="2 missing"):
        data = fc.stream(paths, target="size")
    model = fc.LogisticRegression().fit(data)
    assert_array_equal(model.classes_, ["large", "medium", "small"])
    assert_proved(model, X, y, tight_optimum(model, X, y))


@every_estimator
def test_text_is_parsed_once_and_leaves_no_files(small_sample, estimator, tmp_path):
    X, y = sorted_table(sparse=True)
    fc.write_svmlight(X, y, plain := tmp_path / "rows.svm")
    (packed := tmp_path / "rows.svm.gz").write_bytes(gzip.compress(plain.read_bytes()))
    data = fc.stream(packed, cache_dir=tmp_path)
    plain.unlink()
    packed.unlink()
    model = estimator().fit(data)
    assert_proved(model, X, y, tight_optimum(model, X, y))
    if WINDOWS:  # there, a temporary file keeps its name for as long as it is open
        del data
        gc.collect()
    assert not list(tmp_path.iterdir())


@every_estimator
def test_a_small_file_is_solved_in_memory(estimator, tmp_path):
    X, y = sorted_table()
    np.savez(tmp_path / "rows.npz", X=X, y=y)
    model = estimator().fit(data := fc.stream(tmp_path / "rows.npz"))
    assert data.passes == 2
    assert_proved(model, X, y, tight_optimum(model, X, y))


@pytest.mark.parametrize("sparse", [False, True])
def test_pieces_are_the_rows_in_order(streamed, sparse):
    X, y = sorted_table(sparse=sparse)
    data = streamed(X, labels := np.array(["no", "maybe so"])[y])
    matrices, ys = zip(*data.pieces(), strict=True)
    assert data.shape == X.shape
    assert len(matrices) > 2
    assert (sp.vstack([sp.csr_array(part) for part in matrices]) != sp.csr_array(X)).nnz == 0
    assert_array_equal(np.concatenate(ys), labels)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("method", ["predict", "decision_function", "predict_proba", "predict_log_proba"])
def test_predictions_are_those_in_memory(streamed, method, classes, sparse):
    X, y = sorted_table(classes=classes, sparse=sparse)
    predict = getattr(fc.LogisticRegression().fit(X, y), method)
    assert_allclose(predict(streamed(X, y)), predict(X), atol=1e-9)


@pytest.mark.filterwarnings("ignore:.*edge of the grid")
@pytest.mark.parametrize("model", [fc.LinearSVC(), fc.SGDClassifier(tol=None, max_iter=3), fc.LinearSVMCV(2)])
def test_a_stream_is_scored_by_its_own_labels(streamed, model):
    X, y = sorted_table(classes=3)
    assert model.fit(X, y).score(streamed(X, y)) == np.mean(model.predict(X) == y)


@pytest.mark.filterwarnings("ignore:.*edge of the grid")
@pytest.mark.parametrize("classes", [2, 3])
def test_a_cross_validated_model_scores_a_stream_by_its_log_loss(streamed, classes):
    X, y = sorted_table(classes=classes)
    y, weights = np.array(["c", "a", "b"])[y], X[:, 1] ** 2
    model = fc.LogisticRegressionCV(Cs=2).fit(X, y)
    expected = -log_loss(y, model.predict_proba(X), sample_weight=weights)
    assert model.score(streamed(X, y), sample_weight=weights) == pytest.approx(expected, rel=1e-9)
    with pytest.raises(ValueError, match="'z', which is not among"):
        model.score(streamed(X, np.where(y == "a", "z", y)))
    with pytest.raises(ValueError, match="needs y"):
        model.set_params(scoring="f1_macro").score(streamed(X, y))


@every_estimator
def test_a_model_from_a_stream_can_be_saved(streamed, estimator, tmp_path):
    X, y = sorted_table()
    model = estimator().fit(streamed(X, y))
    fc.save(model, tmp_path / "model")
    for twin in fc.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(twin.decision_function(X), model.decision_function(X))
        assert twin.gap_ == model.gap_


def test_a_stream_leaves_nothing_of_an_earlier_fit(streamed):
    X, y = sorted_table()
    model = fc.LinearSVM().fit(pd.DataFrame(X, columns=list("abcde"))[::9], y[::9]).fit(streamed(X, y))
    assert model.margin_ == pytest.approx(1 / np.linalg.norm(model.coef_))
    for name in "support_", "support_vectors_", "dual_coef_", "feature_names_in_":
        assert not hasattr(model, name)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("loss", ["hinge", "log_loss"])
def test_sgd_on_sorted_rows_comes_as_close_as_in_memory(streamed, loss, classes, sparse):
    X, y = by_class(*samples.table(4000, classes=classes))
    X = sp.csr_array(np.maximum(X, 0)) if sparse else X
    model = fc.SGDClassifier(loss=loss, alpha=1e-2, max_iter=8, tol=None, random_state=0)
    in_memory = fc.certify(model.fit(X, y), X, y).gap
    assert fc.certify(model.fit(streamed(X, y)), X, y).gap < max(3 * in_memory, 0.01)
    assert model.t_ == 8 * len(y) + 1  # every row, once an epoch


def test_sgd_takes_weights_as_in_memory(streamed):
    X, y = by_class(*samples.table(4000, classes=3))
    weights = np.random.default_rng(0).integers(0, 2, len(y)) * (1.0 + y)
    model = fc.SGDClassifier(loss="log_loss", alpha=0.1, max_iter=10, tol=None, random_state=0)
    model.set_params(class_weight={0: 3}).fit(streamed(X, y), sample_weight=weights)
    assert fc.certify(model, X, y, weights).gap < 2e-3


def test_sgd_repeats_with_a_seed(streamed):
    data = streamed(*by_class(*samples.table(1000)))
    fits = [fc.SGDClassifier(random_state=seed, max_iter=2, tol=None).fit(data).coef_ for seed in (1, 1, 2)]
    assert_array_equal(fits[0], fits[1])
    assert (fits[0] != fits[2]).all()


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_bad_number_is_named_by_its_row_in_the_file(streamed, sparse, value):
    X, y = sorted_table()
    X[543, 2] = value
    with pytest.raises(ValueError, match=r"NaN or infinity.* row 543"):
        streamed(sp.csr_array(X) if sparse else X, y)


def test_predictions_name_a_wrong_width(streamed):
    X, y = sorted_table()
    with pytest.raises(ValueError, match="4 features"):
        fc.LogisticRegression().fit(X, y).predict(streamed(X[:, 1:], y))


MISTAKES = {
    "brings its own labels": lambda data, y: fc.LogisticRegression().fit(data, y),
    "sample_weight": lambda data, y: fc.LogisticRegression().fit(data, sample_weight=y[1:]),
    "zero": lambda data, y: fc.LogisticRegression().fit(data, sample_weight=0 * y),
    "class": lambda data, y: fc.LinearSVC().fit(data, sample_weight=y),
    "probability=True needs": lambda data, y: fc.LinearSVM(probability=True).fit(data),
    "early_stopping needs": lambda data, y: fc.SGDClassifier(early_stopping=True).fit(data),
    "LogisticRegressionCV needs": lambda data, y: fc.LogisticRegressionCV().fit(data, None),
    "OneVsOneClassifier needs": lambda data, y: fc.OneVsOneClassifier(fc.LinearSVM()).fit(data, None),
    "in memory": lambda data, y: fc.certify(fc.LinearSVC().fit(data), data, y),
    "cannot be pickled": lambda data, y: pickle.dumps(data),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistakes_are_explained(streamed, message):
    X, y = sorted_table()
    with pytest.raises((ValueError, TypeError), match=message):
        MISTAKES[message](streamed(X, y), y)


def test_labels_must_be_classes(streamed):
    X, y = sorted_table()
    with pytest.raises(ValueError, match="class"):
        fc.LogisticRegression().fit(streamed(X, 0 * y))
    with pytest.raises(ValueError, match="continuous"):
        fc.LogisticRegression().fit(streamed(X, X[:, 1]))


def test_a_stream_without_labels_only_predicts(streamed, tmp_path):
    X, y = sorted_table()
    model = fc.LogisticRegression().fit(labelled := streamed(X, y))
    np.savez(tmp_path / "new.npz", X=X)
    unlabelled = fc.stream(tmp_path / "new.npz", encoding=labelled.encoding)
    assert_array_equal(model.predict(unlabelled), model.predict(X))
    with pytest.raises(ValueError, match="no labels"):
        model.fit(unlabelled)


@pytest.mark.parametrize("estimator", [*samples.ESTIMATORS, fc.SGDClassifier])
def test_too_many_columns_are_refused_before_any_are_allocated(estimator, tmp_path):
    (tmp_path / "wide.svm").write_text("1 1:1 5000000000000:1\n-1 2:1\n")
    with pytest.raises(ValueError, match="too large"):
        estimator().fit(fc.stream(tmp_path / "wide.svm"))
