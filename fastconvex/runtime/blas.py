"""Holds BLAS to one thread while fits run.

BLAS's threads would compete with the fit's, and their number would change the last bits of a result.

threadpoolctl finds the libraries, but the limit is set through each library's C functions. threadpoolctl's
setter is not usable here: from version 3.8 it lets only the first calling thread control OpenBLAS, and before
3.7 it cannot limit a single thread.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any, NamedTuple

import scipy.linalg  # noqa: F401 (SciPy's own BLAS must be loaded before the libraries are listed)
from threadpoolctl import ThreadpoolController


class _Setting(NamedTuple):
    """A library's number of threads, which holds for the whole process or only for the calling thread."""

    get: Callable[[], int]
    swap: Callable[[int], int]  # sets the number, and returns the argument that would undo that
    is_per_thread: bool

    @classmethod
    def of(cls, getter: Callable[[], int], setter: Callable[[int], Any], is_per_thread: bool) -> "_Setting":
        def swap(threads: int) -> int:
            before = getter()
            setter(threads)
            return before

        return cls(getter, swap, is_per_thread)


def _setting(library: Any) -> _Setting:
    native = library.dynlib
    if library.internal_api == "mkl":  # it returns 0 for a thread that was following the process
        return _Setting(native.MKL_Get_Max_Threads, native.MKL_Set_Num_Threads_Local, True)
    if library.internal_api != "openblas":
        return _Setting.of(library.get_num_threads, library.set_num_threads, False)
    # Windows does not look for a function in the libraries that this one depends on.
    if library.threading_layer == "openmp" and hasattr(native, "omp_get_max_threads"):
        return _Setting.of(native.omp_get_max_threads, native.omp_set_num_threads, True)
    getter = next(name for name in library.check_symbols if hasattr(native, name))  # wheels rename it
    return _Setting.of(getattr(native, getter), getattr(native, getter.replace("_get_", "_set_")), False)


@cache
def _all_settings() -> list[_Setting]:
    return [_setting(library) for library in ThreadpoolController().select(user_api="blas").lib_controllers]


def _settings(is_per_thread: bool) -> list[_Setting]:
    return [setting for setting in _all_settings() if setting.is_per_thread == is_per_thread]


class _Limit:
    """A limit of one thread, lifted when its last holder leaves. A number that the user has set is kept."""

    def __init__(self, is_per_thread: bool) -> None:
        self._is_per_thread, self._lock, self._holders = is_per_thread, Lock(), 0
        self._usual_threads: dict[int, int] = {}

    def __enter__(self) -> None:
        with self._lock:
            for number, setting in enumerate(_settings(self._is_per_thread)):
                if setting.get() != 1:
                    self._usual_threads[number] = setting.swap(1)
            self._holders += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            if self._holders == 0:
                self.lift()

    def lift(self) -> None:
        while self._usual_threads:
            number, threads = self._usual_threads.popitem()
            if (setting := _settings(self._is_per_thread)[number]).get() == 1:
                setting.swap(threads)


_process_limit = _Limit(is_per_thread=False)


def _renew_in_child() -> None:
    global _process_limit
    inherited, _process_limit = _process_limit, _Limit(is_per_thread=False)
    inherited.lift()


if hasattr(os, "register_at_fork"):  # Windows cannot fork
    os.register_at_fork(after_in_child=_renew_in_child)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    with _process_limit, _Limit(is_per_thread=True):
        yield


def limit_this_thread() -> None:
    """Limit a thread that a fit has started, since MKL and OpenMP do not pass their limit to new threads."""
    for setting in _settings(True):
        setting.swap(1)
