"""Logistic regression on one cluster, beside dask-ml: `python benchmarks/beside_dask_ml.py [--solvers ...]`.

Each of its solvers gets the fewest iterations that bring it within 1e-4 of the optimum, found beforehand.
fastconvex runs at its defaults, and its time includes the proof.
"""

import argparse
import time
import warnings

import dask.array as da
import local_cluster
from dask_ml.linear_model import LogisticRegression as Peer

import fastconvex as fc

ACCURACY = 1e-4
SOLVERS = "newton", "lbfgs", "admm", "proximal_grad", "gradient_descent"
NEVER_STOP = {"tol": 0, "solver_kwargs": {"abstol": 0, "reltol": 0}}


def objective(model, X, y):
    w = model.coef_.ravel()
    return w @ w / 2 + da.logaddexp(0, (1 - 2 * y) * (X @ w + model.intercept_)).sum().compute()


def seconds(model, X, y):
    began = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        model.fit(X, y)
    return time.perf_counter() - began


def tuned_peer(solver, X, y, good_enough, cut_off):
    """The first fit that is good enough, or else the first to outlast the cut-off. Also its seconds."""
    iterations = 1
    while True:
        taken = seconds(model := Peer(solver=solver, max_iter=iterations, **NEVER_STOP), X, y)
        if objective(model, X, y) <= good_enough:
            return model, min(taken, seconds(model, X, y), seconds(model, X, y))
        if taken > cut_off:
            return model, taken
        iterations += max(1, iterations // 2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--block-rows", type=int, default=100_000)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--solvers", nargs="*", choices=SOLVERS, default=SOLVERS)
    parser.add_argument("--cut-off", type=float, default=15, help="in seconds")
    options = parser.parse_args()
    with local_cluster.running(options.workers):
        X, y = local_cluster.table(options.rows, options.block_rows)
        optimum = objective(fc.LogisticRegression(tol=1e-9).fit(X, y), X, y)
        model = fc.LogisticRegression(tol=ACCURACY)
        ours = min(seconds(model, X, y) for _ in range(3))

        def report(name, model, taken):
            excess = objective(model, X, y) / optimum - 1
            ratio = f"{'' if excess <= ACCURACY else '>'}{taken / ours:.1f}"
            print(f"{name:40}{taken:9.2f}{excess:15.1e}{ratio:>9}", flush=True)

        print(f"{'':40}{'seconds':>9}{'above optimum':>15}{'ratio':>9}")
        report("fastconvex", model, ours)
        for solver in options.solvers:
            peer, taken = tuned_peer(solver, X, y, optimum * (1 + ACCURACY), options.cut_off)
            report(f"dask-ml {solver}, max_iter={peer.max_iter}", peer, taken)


if __name__ == "__main__":
    main()
