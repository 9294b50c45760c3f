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
def _libraries() -> Any:
    return ThreadpoolController().select(user_api="blas")


class _Limit:
    """The limit is process-wide, so the first fit to start sets it and the last to end lifts it."""

    def __init__(self) -> None:
        self.lock = Lock()
        self.holders = 0
        self.limiter: Any = None


_limit = _Limit()


def _renew_in_child() -> None:
    global _limit
    inherited, _limit = _limit, _Limit()
    if inherited.holders:
        inherited.limiter.restore_original_limits()


os.register_at_fork(after_in_child=_renew_in_child)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    limit = _limit
    with limit.lock:
        if limit.holders == 0:
            limit.limiter = _libraries().limit(limits=1)
        limit.holders += 1
    try:
        yield
    finally:
        with limit.lock:
            limit.holders -= 1
            if limit.holders == 0:
                limit.limiter.restore_original_limits()
