"""Seeded data sets, and the models that tests run on them."""

import numpy as np
import scipy.sparse as sp

import fastconvex as fc

MODELS = {
    "logistic": fc.LogisticRegression,
    "lasso": lambda **options: fc.LogisticRegression(l1_ratio=1.0, **options),
    "elastic_net": lambda **options: fc.LogisticRegression(l1_ratio=0.4, **options),
    "hinge": fc.LinearSVM,
    "squared_hinge": fc.LinearSVC,
    "squared_hinge_l1": lambda **options: fc.LinearSVC(penalty="l1", **options),
}
ESTIMATORS = [fc.LogisticRegression, fc.LinearSVM, fc.LinearSVC]


def labels_for(X, classes, noise, random):
    scores = X @ random.normal(size=(X.shape[1], classes))
    scores = (scores - scores.mean(axis=0)) / (scores.std() + 1e-12)
    y = (scores + noise * random.gumbel(size=scores.shape)).argmax(axis=1)
    if len(set(y)) < classes:
        y[:classes] = np.arange(classes)
    return y


def table(rows=120, columns=5, classes=2, noise=0.5, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns))
    return X, labels_for(X, classes, noise, random)


def text(rows=1500, columns=4000, classes=2, normalised=True, seed=0):
    """Word counts with a few very common words."""
    random = np.random.default_rng(seed)
    words = (columns ** random.random(rows * 40)).astype(np.int32) - 1
    X = sp.csr_array((np.ones(len(words)), words, np.arange(rows + 1) * 40), shape=(rows, columns))
    X.sum_duplicates()
    if normalised:
        X = sp.csr_array(X / np.sqrt(X.power(2).sum(axis=1))[:, None])
    return X, labels_for(X, classes, 0.3, random)


def with_index_type(X, dtype):
    X = sp.csr_array(X)
    X.indices, X.indptr = X.indices.astype(dtype), X.indptr.astype(dtype)
    return X


LAYOUTS = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "strided": lambda X: np.repeat(np.repeat(X, 2, axis=0), 3, axis=1)[::2, ::3],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "csr32": lambda X: with_index_type(X, np.int32),
    "csr64": lambda X: with_index_type(X, np.int64),
}
