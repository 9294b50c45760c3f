"""Parses or formats the pieces of a file on several threads, in order and in bounded memory."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from ...runtime.workers import thread_count

MOST_THREADS = 16  # each holds a piece, so this bounds memory on any machine

Item = TypeVar("Item")
Result = TypeVar("Result")


def ordered_map(task: Callable[[Item], Result], items: Iterable[Item]) -> Generator[Result, None, None]:
    """`map` on all cores, drawing only a few items ahead of the result that is awaited."""
    threads = min(thread_count(None), MOST_THREADS)
    pool = ThreadPoolExecutor(threads, "fastconvex")
    running: deque[Future[Result]] = deque()
    try:
        for item in items:
            running.append(pool.submit(task, item))
            if len(running) > threads + 1:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
