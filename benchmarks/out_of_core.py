"""Fits a class-sorted file far larger than the process may be: `python benchmarks/out_of_core.py big.csv`.

The file (.csv, .npy or sparse .svm) is written unless it exists. A process whose writable memory is
capped streams it. Then one without a cap reads it into memory, for the objectives to compare with.
"""

import argparse
import math
import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import sorted_tables
from sklearn.base import clone

import fastconvex as fc

MODELS = {
    "LogisticRegression": {},
    "LinearSVC": {},
    "LinearSVM": {},
    "SGDClassifier": {"loss": "log_loss", "max_iter": 5, "tol": None, "random_state": 0},
}

warnings.filterwarnings("ignore", ".*as the target")


def streamed(path, cap, names):
    resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
    began = time.perf_counter()
    data = fc.stream(path, cache_dir=path.parent)
    print(f"{data}, parsed in {time.perf_counter() - began:.1f} s", flush=True)
    fits = []
    for name in names:
        began, before = time.perf_counter(), data.passes
        model = getattr(fc, name)(**MODELS[name]).fit(data)
        fits.append((data.passes - before, time.perf_counter() - began, model))
    print(f"peak resident memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10:.0f} MiB")
    return fits


def above_in_memory(path, models):
    """Each model's objective on the rows in memory, relative to that of a fit there."""
    X, y = fc.read_table(path)
    twins = [clone(model).set_params(tol=model.tol and 1e-7).fit(X, y) for model in models]
    return [
        fc.certify(model, X, y).objective / fc.certify(twin, X, y).objective - 1
        for model, twin in zip(models, twins, strict=True)
    ]


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--rows", type=int, default=5_400_000)
    parser.add_argument("--cap", type=int, default=1024, help="in MiB")
    parser.add_argument("--classes", type=int, default=2)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    options = parser.parse_args()
    if not options.path.exists():
        in_new_process(sorted_tables.write, options.path, options.rows, options.classes)
    size = options.path.stat().st_size / 2**20
    print(f"{size:,.0f} MiB, {size / options.cap:.1f} times the cap of {options.cap} MiB", flush=True)
    fits = in_new_process(streamed, options.path, options.cap * 2**20, options.models)
    excesses = in_new_process(above_in_memory, options.path, [model for _, _, model in fits])
    print(f"{'model':20}{'passes':>8}{'seconds':>9}{'proved gap':>12}{'above the fit in memory':>25}")
    for name, (passes, seconds, model), excess in zip(options.models, fits, excesses, strict=True):
        gap = getattr(model, "gap_", math.nan)
        print(f"{name:20}{passes:8}{seconds:9.1f}{gap:12.1e}{excess:25.1e}")


if __name__ == "__main__":
    main()
