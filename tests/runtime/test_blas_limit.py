"""BLAS has one thread during a fit, in whichever thread that runs, and the user's own limits keep working."""

import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_array_equal
from platforms import needs_unix
from samples import table
from threadpoolctl import threadpool_info, threadpool_limits

import fastconvex as fc
from fastconvex.runtime import blas
from fastconvex.runtime.blas import single_threaded_blas
from fastconvex.runtime.workers import Workers


def blas_threads():
    """Some packages bring a BLAS that is built without threads."""
    libraries = [library for library in threadpool_info() if library["user_api"] == "blas"]
    return {each["num_threads"] for each in libraries if each.get("threading_layer") != "disabled"}


def threads_in_a_fit():
    with single_threaded_blas():
        return blas_threads()


@pytest.fixture
def elsewhere():
    """Runs a task in a second thread, which lives until the test ends."""
    with threadpool_limits(2, "blas"):
        if blas_threads() != {2}:
            pytest.skip("this BLAS cannot have two threads")
    with ThreadPoolExecutor(1) as pool:
        yield lambda task, *arguments: pool.submit(task, *arguments).result()


def test_a_second_thread_gets_the_same_bits_while_the_first_holds_a_limit(elsewhere):
    X, y = table(900, 260, noise=1.0)

    def coefficients():
        return fc.LogisticRegression(C=30.0).fit(X, y).coef_

    with threadpool_limits(1, "blas"):
        expected = coefficients()
    with threadpool_limits(2, "blas"):
        assert_array_equal(elsewhere(coefficients), expected)
        assert elsewhere(threads_in_a_fit) == {1}
        assert blas_threads() == {2}


def test_any_thread_can_set_a_limit_after_a_fit(elsewhere):
    def limited(threads):
        with threadpool_limits(threads, "blas"):
            return blas_threads()

    for threads in 1, 2:
        threads_in_a_fit()
        assert elsewhere(limited, threads) == {threads}
        elsewhere(threads_in_a_fit)
        assert limited(threads) == {threads}


def test_the_limit_lasts_until_the_last_of_two_fits_ends(elsewhere):
    with threadpool_limits(2, "blas"):
        usual, second = elsewhere(blas_threads), single_threaded_blas()
        with single_threaded_blas():
            elsewhere(second.__enter__)
        assert elsewhere(blas_threads) == {1}
        elsewhere(second.__exit__, None, None, None)
        assert (blas_threads(), elsewhere(blas_threads)) == ({2}, usual)


def test_a_limit_that_ends_during_a_fit_is_not_brought_back(elsewhere):
    with threadpool_limits(3, "blas"):
        usual, fit = blas_threads(), single_threaded_blas()
        with threadpool_limits(2, "blas"):
            elsewhere(fit.__enter__)
        elsewhere(fit.__exit__, None, None, None)
        assert blas_threads() == usual


@needs_unix
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_fork_during_another_threads_fit_is_not_left_limited(elsewhere):
    with threadpool_limits(2, "blas"):
        fit = single_threaded_blas()
        elsewhere(fit.__enter__)
        try:
            with multiprocessing.get_context("fork").Pool(1) as pool:
                assert pool.apply_async(blas_threads).get(timeout=60) == {2}
        finally:
            elsewhere(fit.__exit__, None, None, None)


def test_a_limit_that_is_per_thread_reaches_every_worker(monkeypatch):
    """As MKL's is."""
    own, meeting = threading.local(), threading.Barrier(3, timeout=30)
    setting = blas._Setting.of(lambda: getattr(own, "threads", 8), lambda n: setattr(own, "threads", n), True)
    monkeypatch.setattr(blas, "_all_settings", lambda: [setting])

    def threads_here(_):
        meeting.wait()
        return setting.get()

    with Workers(3) as workers, single_threaded_blas():
        assert workers.map(threads_here, range(3)) == [1, 1, 1]
    assert setting.get() == 8
