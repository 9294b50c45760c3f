"""Fits a class-sorted file far larger than the process may be: `python benchmarks/out_of_core.py big.csv`.

The file (.csv, .npy or sparse .svm) is written unless it exists. A process whose whole address space is
capped streams it. Then one without a cap reads it into memory, for the objectives to compare with.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import sorted_tables

import fastconvex as fc

MODELS = "LogisticRegression", "LinearSVC", "LinearSVM"


def streamed(path, cap):
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    began = time.perf_counter()
    data = fc.stream(path, cache_dir=path.parent)
    print(f"{data}, parsed in {time.perf_counter() - began:.1f} s", flush=True)
    fits = []
    for name in MODELS:
        began, before = time.perf_counter(), data.passes
        model = getattr(fc, name)().fit(data)
        fits.append((data.passes - before, time.perf_counter() - began, model.gap_, model.objective_))
    print(f"peak resident memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10:.0f} MiB")
    return fits


def in_memory(path):
    X, y = fc.read_table(path)
    return [getattr(fc, name)(tol=1e-7).fit(X, y).objective_ for name in MODELS]


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--rows", type=int, default=5_400_000)
    parser.add_argument("--cap", type=int, default=1024, help="in MiB")
    options = parser.parse_args()
    if not options.path.exists():
        in_new_process(sorted_tables.write, options.path, options.rows)
    size = options.path.stat().st_size / 2**20
    print(f"{size:,.0f} MiB, {size / options.cap:.1f} times the cap of {options.cap} MiB", flush=True)
    fits = in_new_process(streamed, options.path, options.cap * 2**20)
    optima = in_new_process(in_memory, options.path)
    print(f"{'model':20}{'passes':>8}{'seconds':>9}{'proved gap':>12}{'above in-memory optimum':>25}")
    for name, (passes, seconds, gap, objective), optimum in zip(MODELS, fits, optima, strict=True):
        print(f"{name:20}{passes:8}{seconds:9.1f}{gap:12.1e}{objective / optimum - 1:25.1e}")


if __name__ == "__main__":
    main()
