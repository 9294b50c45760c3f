"""Time and memory of a fit beside scikit-learn, on synthetic data: `python benchmarks/fit_speed.py`.

scikit-learn runs at its defaults, so `fc.certify` shows how far from the optimum each model ends.
"""

import argparse
import time
import tracemalloc
import warnings

import numpy as np
from sklearn import linear_model, svm

import fastconvex as fc


def raw_table(rows, columns):
    """Correlated columns with offsets, and scales over three decades."""
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, columns))
    X += random.normal(size=(rows, 1))
    scores = X @ random.normal(size=columns)
    y = 3 * scores / scores.std() + random.logistic(size=rows) > 0
    X += random.normal(size=columns)
    X *= np.logspace(-1, 2, columns)
    return X, y


def seconds_to_fit(model, X, y):
    began = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        model.fit(X, y)
    return time.perf_counter() - began


def extra_memory(model, X, y):
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / X.nbytes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--columns", type=int, default=100)
    options = parser.parse_args()
    X, y = raw_table(options.rows, options.columns)

    print(f"{'model':62}{'seconds':>9}{'proved gap':>12}{'memory / X':>12}")
    for model in fc.LogisticRegression(), fc.LinearSVC(), fc.LinearSVM():
        seconds = min(seconds_to_fit(model, X, y) for _ in range(3))
        print(f"{f'fastconvex {model}':62}{seconds:9.3f}{model.gap_:12.1e}{extra_memory(model, X, y):12.1%}")
    newton = linear_model.LogisticRegression(solver="newton-cholesky")
    for model in linear_model.LogisticRegression(), newton, svm.LinearSVC():
        seconds = seconds_to_fit(model, X, y)
        print(f"{f'scikit-learn {model}':62}{seconds:9.3f}{fc.certify(model, X, y).gap:12.1e}")


if __name__ == "__main__":
    main()
