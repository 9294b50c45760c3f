"""How a fit's time depends on layout, threads, SIMD level and size: `python -m benchmarks.scaling`."""

import time
import timeit
import tracemalloc
from functools import partial

import numpy as np
from sklearn import linear_model, svm

import fastconvex as fc
from fastconvex._kernels import native

from .suite import synthetic
from .suite.kernels import one_pass, plain_read

MODELS = fc.LogisticRegression, fc.LinearSVM, fc.LinearSVC


def fastest(*jobs, seconds=4):
    """Each job's best time. They take turns, so that a busy spell on the machine hits them alike."""
    rounds, end = [], time.perf_counter() + seconds
    while len(rounds) < 3 or time.perf_counter() < end:
        rounds.append([timeit.timeit(job, number=1) for job in jobs])
    return np.min(rounds, axis=0)


def peak_bytes(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def layouts():
    X, y = synthetic.raw_table()
    forms = X, X.astype(np.float32), np.asfortranarray(X)
    plain, *passes = fastest(plain_read(X), *(one_pass(form, y) for form in forms))
    print("Seconds for float64 rows, float32 rows and float64 columns; memory beside X")
    print(f"one pass on one thread {np.round(passes, 3)}, where a plain read takes {plain:.3f}")
    for model in MODELS:
        fits = [partial(model().fit, form, y) for form in forms]
        print(model.__name__, fastest(*fits).round(3), f"{peak_bytes(fits[0]) / X.nbytes:.0%}")


def threads_and_simd():
    def fit(model, data, threads, level):
        native.force_simd_level(level)
        model(n_jobs=threads).fit(*data)

    print("Seconds on one thread, then on two at each SIMD level from the best down")
    best, *others = reversed(native.simd_levels())
    for name, model, data in (
        ("logistic, table", fc.LogisticRegression, synthetic.raw_table()),
        ("softmax, table", fc.LogisticRegression, synthetic.raw_table(100_000, classes=10)),
        ("logistic, text", fc.LogisticRegression, synthetic.text(200_000)),
    ):
        settings = (1, best), *((2, level) for level in (best, *others))
        print(name, fastest(*(partial(fit, model, data, *setting) for setting in settings)).round(3))
    native.force_simd_level(best)


def growth():
    print("Factors on time and memory for ten times the data")
    for name, make, size in (
        ("dense rows", synthetic.raw_table, 200_000),
        ("sparse rows", synthetic.text, 100_000),
        ("sparse columns", partial(synthetic.text, 100_000), 100_000),
    ):
        sets = make(size), make(10 * size)
        for model in MODELS:
            print(name, model.__name__, growth_of(model, sets))
    lasso, probe = partial(fc.LogisticRegression, l1_ratio=1), partial(fc.LogisticRegression, C=0.1)
    for name, model, make, size in (
        ("one-hot rows", fc.LogisticRegression, synthetic.clicks, 100_000),
        ("L1, sparse rows", lasso, synthetic.text, 20_000),
        ("L1, sparse columns", lasso, partial(synthetic.text, 50_000), 50_000),
        ("embeddings, rows", probe, partial(synthetic.embeddings, columns=128, classes=100), 10_000),
        ("embeddings, columns", probe, partial(synthetic.embeddings, 20_000, classes=100), 100),
        ("embeddings, classes", probe, partial(synthetic.embeddings, 30_000, 128), 50),
    ):
        print(name, growth_of(model, [make(size), make(10 * size)]))


def growth_of(model, sets):
    fits = [partial(model().fit, *data) for data in sets]
    seconds, peaks = fastest(*fits, seconds=1), [peak_bytes(fit) for fit in fits]
    return f"{seconds[1] / seconds[0]:.1f} {peaks[1] / peaks[0]:.1f}"


def small_problems():
    print("Milliseconds for 200 x 10, and for scikit-learn's fastest solver")
    X, y = synthetic.scaled_table(200, 10)
    solvers = "lbfgs", "liblinear", "newton-cg", "newton-cholesky"
    for ours, *theirs in (
        (fc.LogisticRegression(), *(linear_model.LogisticRegression(solver=name) for name in solvers)),
        (fc.LinearSVC(), svm.LinearSVC()),
    ):
        own, *rivals = 1000 * fastest(*(partial(model.fit, X, y) for model in (ours, *theirs)), seconds=2)
        print(type(ours).__name__, f"{own:.2f} {min(rivals):.2f}")


if __name__ == "__main__":
    for measure in layouts, threads_and_simd, growth, small_problems:
        measure()
