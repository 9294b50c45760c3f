"""Holds BLAS to one thread while fits run.

Its own threads would spin against ours, and their number would change the last bits of a result.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any

import scipy.linalg  # noqa: F401 (SciPy's own BLAS must be loaded before the libraries are listed)
from threadpoolctl import ThreadpoolController


@cache
def _libraries() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


class _Limit:
    """The limit is process-wide, so the first fit to start sets it and the last to end lifts it."""

    def __init__(self) -> None:
        self.lock = Lock()
        self.holders = 0
        self.usual_threads: list[int] = []

    def impose(self) -> None:
        self.usual_threads = [library.get_num_threads() for library in _libraries()]
        for library in _libraries():
            library.set_num_threads(1)

    def lift(self) -> None:
        for library, threads in zip(_libraries(), self.usual_threads, strict=True):
            library.set_num_threads(threads)


_limit = _Limit()


def _renew_in_child() -> None:
    global _limit
    inherited, _limit = _limit, _Limit()
    if inherited.holders:
        inherited.lift()


os.register_at_fork(after_in_child=_renew_in_child)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    limit = _limit
    with limit.lock:
        if limit.holders == 0:
            limit.impose()
        limit.holders += 1
    try:
        yield
    finally:
        with limit.lock:
            limit.holders -= 1
            if limit.holders == 0:
                limit.lift()
