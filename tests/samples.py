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


def equal_classes(rows, columns, classes, seed=0):
    """Normal clouds of one size. Under a strong penalty, nothing but w then decides a prediction."""
    random, y = np.random.default_rng(seed), np.arange(rows) % classes
    means = random.normal(size=(classes, columns)) * 1.5 / np.sqrt(columns)
    return random.normal(size=(rows, columns)) + means[y], y


def topics(rows, classes, seed=0):
    """Unit rows of word counts, in classes of one size that each favour some words."""
    random, y = np.random.default_rng(seed), np.arange(rows) % classes
    rates = 12 / np.arange(5, 2505) * random.lognormal(0, 0.4, (classes, 2500))
    counts = random.poisson(rates[y]) + (np.arange(2500) == 0)
    return sp.csr_array(counts / np.linalg.norm(counts, axis=1, keepdims=True)), y


def start_and_end_times(rows, epoch, seed=0):
    """Two time stamps whose difference, a millionth of their spread or less, decides the class."""
    random = np.random.default_rng(seed)
    starts = epoch * (1 + random.random(rows) / 50)
    ends = starts + random.gamma(2, 0.7, rows)
    return np.column_stack([starts, ends]), 1 * (ends - starts + 0.6 * random.logistic(size=rows) > 1.3)


def rare_class(rows, seed=0):
    """One row in a hundred, inside the others' cloud, though a linear score ranks them well."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 6))
    return X, 1 * (X[:, 0] - X[:, 1] + random.logistic(size=rows) > 5.5)


def shops(rows=8000, n_shops=1500):
    """Shops lie in towns and towns in regions, but a few rows name another town. Products are unrelated."""
    random = np.random.default_rng(0)
    shop = (n_shops * random.random(rows) ** 2).astype(int)
    town = np.where(random.random(rows) < 0.02, random.integers(0, 60, rows), shop % 60)
    codes = np.column_stack([town // 12, shop, random.integers(0, 300, rows), town])
    widths = np.array([5, n_shops, 300, 60])
    columns = codes + np.cumsum(widths) - widths
    X = sp.csr_array((np.ones(codes.size), columns.ravel(), 4 * np.arange(rows + 1)), (rows, widths.sum()))
    scores = X @ random.normal(0, 0.6, X.shape[1]) - 1
    return X, 1 * (scores > random.logistic(size=rows)), codes
