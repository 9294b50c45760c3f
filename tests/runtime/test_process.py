"""Threads, forks, signals and imports."""

import itertools
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_array_equal
from platforms import needs_unix
from samples import MODELS, table, text
from threadpoolctl import threadpool_info

import fastconvex as fc
from fastconvex.runtime.workers import Workers, row_blocks, thread_count

DATA = {
    "tall": lambda: table(40_000, 30),
    "classes": lambda: table(6000, 25, classes=4),
    "text": lambda: text(9000, 4000, classes=3),
    "wide": lambda: table(120, 9000),
}


@pytest.mark.parametrize("data", DATA)
@pytest.mark.parametrize("name", ["logistic", "lasso", "hinge", "squared_hinge"])
def test_the_same_bits_at_any_thread_count(name, data):
    X, y = DATA[data]()
    alone, *shared = (MODELS[name](n_jobs=threads).fit(X, y) for threads in (1, 2, 3, 7))
    for model in shared:
        assert_array_equal(model.coef_, alone.coef_)
        assert_array_equal(model.intercept_, alone.intercept_)
        assert (model.objective_, model.gap_) == (alone.objective_, alone.gap_)


def test_work_really_is_shared_between_threads():
    meeting = threading.Barrier(3, timeout=30)
    with Workers(3) as workers:
        assert sorted(workers.map(lambda _: meeting.wait(), range(3))) == [0, 1, 2]
    assert len(row_blocks(1_000_000, work=2e9)) >= 64


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="no CPU affinity here")
def test_only_the_allowed_cores_are_counted():
    allowed, usual = os.sched_getaffinity(0), thread_count(None)
    assert usual == thread_count(-1) <= len(allowed)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert thread_count(None) == 1
    finally:
        os.sched_setaffinity(0, allowed)
    assert thread_count(None) == usual


ON_16_CORES = """
import builtins, io, os
files, real_open, exists = {files!r}, open, os.path.exists
builtins.open = lambda path, *a, **k: io.StringIO(files[path]) if path in files else real_open(path, *a, **k)
os.path.exists = lambda path: path in files if str(path).startswith("/sys/fs/cgroup") else exists(path)
os.cpu_count, os.sched_getaffinity = lambda: 16, lambda _: range(16)
from fastconvex.runtime.workers import thread_count
os.environ["OMP_NUM_THREADS"] = "1"  # as Dask does when it starts a cluster
print(*map(thread_count, [None, -2, 9]))
"""


@pytest.mark.parametrize(
    ("quota", "variable", "expected"),
    [
        ({"cpu.max": "max 100000"}, "many", 16),
        ({"cpu.max": "250000 100000"}, "0", 3),
        ({"cpu/cpu.cfs_quota_us": "400000", "cpu/cpu.cfs_period_us": "100000"}, "12", 4),
        ({}, " 5,2", 5),
    ],
)
def test_a_quota_and_omp_num_threads_limit_the_default(quota, variable, expected):
    script = ON_16_CORES.format(files={f"/sys/fs/cgroup/{name}": text for name, text in quota.items()})
    printed = subprocess.check_output(
        [sys.executable, "-c", script], env=os.environ | {"OMP_NUM_THREADS": variable}
    )
    assert list(map(int, printed.split())) == [expected, expected - 1, 9]


def fitted_coefficients(seed):
    return fc.LogisticRegression(n_jobs=2).fit(*table(30_000, 20, seed=seed)).coef_


def test_fits_in_threads_leave_nothing_behind():
    expected = [fitted_coefficients(seed) for seed in range(8)]
    blas, threads = threadpool_info(), set(threading.enumerate())
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(fitted_coefficients, range(8))), expected)
    assert threadpool_info() == blas
    assert set(threading.enumerate()) <= threads  # a thread of an earlier test may have ended


@needs_unix
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_fits_after_a_fork():
    expected = [fitted_coefficients(seed) for seed in range(2)]
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert_array_equal(pool.map_async(fitted_coefficients, range(2)).get(timeout=120), expected)


@needs_unix
@pytest.mark.parametrize("data", ["tall", "text"])
def test_ctrl_c_ends_every_thread_at_its_next_step(monkeypatch, data):
    X, y = DATA[data]()
    check, steps, threads = Workers.stop_if_cancelled, itertools.count(1), set(threading.enumerate())

    def interrupt_at_the_tenth(workers):
        check(workers)
        if next(steps) == 10:  # atomic, so exactly one thread sees 10
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    monkeypatch.setattr(Workers, "stop_if_cancelled", interrupt_at_the_tenth)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    model = fc.LinearSVM(tol=1e-12, n_jobs=2)
    try:
        with pytest.raises(KeyboardInterrupt):
            model.fit(X, y)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert not hasattr(model, "coef_")
    for thread in set(threading.enumerate()) - threads:  # a pool forgets one that was just starting
        thread.join(10)
        assert not thread.is_alive()
    interrupted = next(steps)
    model.fit(X, y)
    assert interrupted < (next(steps) - interrupted) / 2


def test_importing_the_package_loads_nothing_heavy():
    script = "import sys, fastconvex.cli; print({'sklearn', 'numba', 'numpy', 'tqdm'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_every_public_name_loads():
    assert [getattr(fc, name).__name__.removeprefix("fastconvex.") for name in fc.__all__] == fc.__all__
    assert not hasattr(fc, "KernelRidge")
