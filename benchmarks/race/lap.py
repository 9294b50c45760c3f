"""One library on one workload, in a process of its own so that it can be cut off."""

import multiprocessing
import os
import signal
import time
import warnings

import numpy as np

from fastconvex._kernels import native

from .libraries import OURS, PEERS
from .referee import objective

QUALIFYING_EXCESS = 1e-4
CUT_OFF = 60  # seconds for one fit
TIGHTEST = 1e-10


def best_seconds(name, tol, workload, optimum, options):
    """The quickest fit that qualifies, at the loosest tolerance that does. None if there is none."""
    context = multiprocessing.get_context("spawn")
    seconds = context.Value("d", np.inf)
    process = context.Process(target=_tighten, args=(name, tol, workload, optimum, options, seconds))
    process.start()
    process.join()
    if process.exitcode not in (0, -signal.SIGALRM):
        raise SystemExit(f"{name} failed on {workload.name}.")
    return seconds.value if seconds.value < np.inf else None


def _tighten(name, tol, workload, optimum, options, best):
    library, task, C = PEERS.get(name, OURS), workload.task, workload.C
    if library is not OURS:
        warnings.simplefilter("ignore")
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # some peers print
    elif options.simd:
        native.force_simd_level(options.simd)
    X, y = workload.load(options.data, options.rows)
    few = np.concatenate([np.flatnonzero(y == label)[:10] for label in np.unique(y)])
    library.fit(task, C, X[few][:, :5], y[few], 0.1)  # imports are not timed

    def timed_fit():
        signal.alarm(CUT_OFF)  # it ends the process, even inside native code
        began = time.perf_counter()
        model = library.fit(task, C, X, y, tol)
        seconds = time.perf_counter() - began
        signal.alarm(0)
        if objective(task, C, X, y, model, library.penalises_intercept) <= optimum * (1 + QUALIFYING_EXCESS):
            best.value = min(best.value, seconds)

    timed_fit()
    while best.value == np.inf and tol > TIGHTEST:
        tol /= 10**0.5
        timed_fit()
    for _ in range(min(4, int(2 / best.value))):
        timed_fit()
