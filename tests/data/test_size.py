"""An identifier as y, or a stray column index, is refused at once. Large jobs that are meant still run."""

import subprocess
import sys
import tracemalloc
from contextlib import contextmanager
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
import scipy.sparse as sp

import fastconvex as fc
from fastconvex.data.checks import size
from fastconvex.solvers.linalg.preconditioner import LARGEST_FACTOR
from fastconvex.solvers.softmax.settings import SETTINGS

resource = pytest.importorskip("resource")
pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps all of a process's data"),
    pytest.mark.filterwarnings("ignore::UserWarning"),
]
MODELS = {
    "logistic": fc.LogisticRegression,
    "lasso": lambda: fc.LogisticRegression(l1_ratio=1),
    "svm": fc.LinearSVM,
    "sgd": lambda: fc.SGDClassifier(max_iter=2, tol=None),
    "logistic_cv": fc.LogisticRegressionCV,
    "svm_cv": fc.LinearSVMCV,
    "one_vs_one": lambda: fc.OneVsOneClassifier(fc.LinearSVC()),
    "one_vs_rest": lambda: fc.OneVsRestClassifier(MODELS["sgd"]()),
}


@contextmanager
def room_for(gigabytes):
    """Beside what the process already holds."""
    held = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
    usual = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (held + int(gigabytes * 1e9), usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, usual)


def wide(n_columns, n_rows=20, n_classes=2):
    """Each class has a column of its own, and the last of them is the last of X."""
    y = np.arange(n_rows) % n_classes
    return sp.csr_array((np.full(n_rows, 3.0), n_columns - 1 - y, np.arange(n_rows + 1))), y


def as_stream(folder, X, y):
    fc.write_svmlight(X, y, folder / "rows.svm")
    return fc.stream(folder / "rows.svm")


@pytest.mark.parametrize("name", MODELS)
def test_an_identifier_is_refused(name):
    X = np.random.default_rng(0).normal(size=(30_000, 2))
    for y in np.arange(30_000), np.char.add("user", (np.arange(30_000) % 29_000).astype(str)):
        with room_for(0.5), pytest.raises(ValueError, match="in 30,000 rows, so it looks like an identifier"):
            MODELS[name]().fit(X, y)


@pytest.mark.parametrize("name", ["svm_cv", "one_vs_one"])
def test_estimators_that_make_many_fits_allow_fewer_identifiers(name):
    with pytest.raises(ValueError, match="identifier"):
        MODELS[name]().fit(np.ones((500, 2)), np.arange(500))


@pytest.mark.parametrize("name", MODELS)
def test_a_stray_index_is_refused(name):
    with room_for(1.5), pytest.raises(ValueError, match="100,000,000 columns"):
        MODELS[name]().fit(*wide(10**8))


def test_an_objective_refuses_a_stray_index():
    with room_for(0.5), pytest.raises(ValueError, match="100,000,000 columns"):
        fc.Objective(*wide(10**8))


def test_unsorted_rows_are_checked_without_an_array_as_long_as_a_row():
    def rows(*columns):
        return sp.csr_array((np.ones(4), np.array(columns), [0, 3, 4]), shape=(2, 10**10))

    with room_for(0.5):
        for columns, entries in (
            ((10**9, 1, 5, 1), 4),
            ((10**9, 1, 10**9, 1), 3),
        ):  # the second has a duplicate
            with pytest.raises(ValueError, match=f"columns but only {entries} entries"):
                fc.LinearSVC().fit(rows(*columns), [0, 1])
        with pytest.raises(ValueError, match="out of range: an entry at row 0, column -2"):
            fc.LinearSVC().fit(rows(10**9, -2, 5, 1), [0, 1])


@pytest.mark.parametrize("name", ["logistic", "svm", "sgd"])
def test_streams_refuse_both(name, tmp_path):
    with room_for(0.5):
        with pytest.raises(ValueError, match="100,000,000 columns but only 20 entries"):
            MODELS[name]().fit(as_stream(tmp_path, *wide(10**8)))
        with pytest.raises(ValueError, match="identifier"):
            MODELS[name]().fit(as_stream(tmp_path, np.ones((30_000, 1)), np.arange(30_000)))


def test_dask_refuses_both():
    X, y = wide(10**8)
    with room_for(1):
        with pytest.raises(ValueError, match="100,000,000 columns but only 20 entries"):
            fc.LinearSVC().fit(da.from_array(sp.csr_matrix(X), (10, -1), asarray=False), y)
        with pytest.raises(ValueError, match="identifier"):
            fc.LinearSVC().fit(da.ones((30_000, 2), chunks=(9000, 2)), da.arange(30_000, chunks=9000))


def test_the_command_names_the_stray_index(tmp_path):
    fc.write_svmlight(*wide(10**8), tmp_path / "rows.svm")
    command = [sys.executable, "-m", "fastconvex", "train", tmp_path / "rows.svm"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert "100,000,000 columns but only 20 entries" in result.stderr


TOO_LARGE = {
    "X has 100,000,000 columns, and": lambda: fc.LinearSVC().fit(*wide(10**8, 200_000)),
    "X has 90,000,000 columns, and": lambda: fc.SGDClassifier().partial_fit(*wide(9 * 10**7), [0, 1]),
    "keeps 50 coefficient": lambda: fc.LogisticRegressionCV().fit(
        np.broadcast_to(1.0, (20, 10**7)), np.arange(20) % 2
    ),
    "keeps 190 coefficient": lambda: MODELS["one_vs_one"]().fit(*wide(10**6, 60, 20)),
    "y has 8,000 classes, and softmax": lambda: fc.LogisticRegression().fit(
        sp.csr_array(np.ones((24_000, 1))), np.arange(24_000) // 3
    ),
    "y has 6,000 classes, and softmax": lambda: MODELS["lasso"]().fit(
        np.ones((24_000, 1)), np.arange(24_000) // 4
    ),
    "1,124,250 two-class models": lambda: MODELS["one_vs_one"]().fit(*wide(1500, 4500, 1500)),
}


@pytest.mark.parametrize("message", TOO_LARGE)
def test_a_fit_that_cannot_have_its_memory_names_what_takes_it(message):
    with room_for(1.5), pytest.raises(ValueError, match=message):
        TOO_LARGE[message]()


def test_dense_softmax_needs_no_room_for_rows_times_classes(monkeypatch):
    random, y = np.random.default_rng(0), np.arange(12_000) % 300
    X, room = random.normal(size=(300, 8))[y] + random.normal(size=(len(y), 8)), 2 * 8 * len(y) * 300
    monkeypatch.setattr(size, "_has_room", lambda n_bytes: n_bytes < room)
    tracemalloc.start()
    try:
        assert fc.LogisticRegression(n_jobs=1).fit(X, y).converged_
        assert tracemalloc.get_traced_memory()[1] < room
    finally:
        tracemalloc.stop()
    assert (SETTINGS.fewest_classes, LARGEST_FACTOR) == (size.MANY_CLASSES, size.MANY_COLUMNS)


def test_a_stream_without_features_is_refused(tmp_path):
    (path := tmp_path / "labels.svm").write_text("1\n0\n1\n")
    with pytest.raises(ValueError, match="X has no columns"):
        fc.LogisticRegression().fit(fc.stream(path))


@pytest.mark.parametrize(("name", "bits"), [("logistic", 24), ("sgd", 24), ("lasso", 22), ("svm_cv", 20)])
def test_hashed_columns_are_fitted(name, bits):
    X, y = wide(2**bits)
    with room_for(1.5):
        assert MODELS[name]().set_params(n_jobs=2).fit(X, y).score(X, y) == 1


def test_many_classes_of_a_few_rows_are_fitted():
    X, y = wide(2100, 4200, 2100)
    assert fc.SGDClassifier(max_iter=1, tol=None).fit(X, y).coef_.shape == (2100, 2100)


@pytest.mark.parametrize("name", ["logistic", "svm", "one_vs_one"])
def test_a_toy_with_one_row_per_class_is_fitted(name):
    X, y = 10 * np.eye(25), np.arange(25)
    assert MODELS[name]().fit(X, y).score(X, y) == 1


def test_a_batch_may_have_fewer_rows_than_classes():
    assert len(fc.SGDClassifier().partial_fit(np.eye(3), [0, 1, 2], np.arange(2500)).classes_) == 2500
