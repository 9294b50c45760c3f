"""The threads of one fit, and the blocks of rows that are divided among them.

A pool that outlived its fit would hang after a fork. Blocks depend only on the amount of work,
and their results are used in order, so the number of threads never changes a bit of the answer.
"""

import contextvars
import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from functools import lru_cache, partial
from itertools import pairwise
from threading import Event
from typing import Any, Self, TypeVar

from .blas import limit_this_thread
from .limits import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")
Block = tuple[int, int]

SMALLEST_BLOCK = 4e6  # of work, in the unit of data/cost.py
SHARED_WORK = 2 * SMALLEST_BLOCK  # less work than this is done in one call, on one thread
MOST_BLOCKS = 512


def thread_count(n_jobs: int | None) -> int:
    """None means every core that the process may use; -1 too, -2 all but one, and so on."""
    if n_jobs is None:
        return usable_cores()
    return min(n_jobs, MOST_BLOCKS) if n_jobs > 0 else max(1, usable_cores() + 1 + n_jobs)


def thread_pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, "fastconvex", initializer=limit_this_thread)


def row_blocks(n_rows: int, work: float, most: float = MOST_BLOCKS) -> Sequence[Block]:
    """Split rows into a power of two of blocks. Both their number and their size grow with the work."""
    wanted = min(work / SMALLEST_BLOCK, 3 * math.sqrt(work / SMALLEST_BLOCK), most, MOST_BLOCKS, n_rows)
    return _even_blocks(n_rows, 1 << int(math.log2(max(wanted, 1))))


@lru_cache(maxsize=64)
def _even_blocks(n_rows: int, count: int) -> Sequence[Block]:
    return tuple(pairwise(n_rows * block // count for block in range(count + 1)))


class Workers:
    """A pool that starts its threads on first need. The calling thread works too."""

    def __init__(self, threads: int = 1) -> None:
        self.threads = threads
        self._pool: ThreadPoolExecutor | None = None
        self._cancelled: Event | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool is not None:
            self._pool.shutdown()

    def alone(self, threads: int = 1) -> "Workers":
        """Workers for use inside a task of this pool, cancelled together with it."""
        inner = Workers(threads)
        inner._cancelled = self._cancellation()
        return inner

    def stop_if_cancelled(self) -> None:
        """Long tasks call this between steps, since Ctrl-C reaches only the main thread."""
        if self._cancelled is not None and self._cancelled.is_set():
            raise CancelledError

    def map(self, task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """The results of the task on all the items, in order. The first failure cancels the rest."""
        if len(items) == 1:
            self.stop_if_cancelled()
            return [task(items[0])]
        results: list[Any] = [None] * len(items)
        waiting = iter(range(len(items)))

        def work() -> None:
            for place in waiting:
                self.stop_if_cancelled()
                results[place] = task(items[place])

        helpers = min(self.threads, len(items)) - 1
        if helpers > 0:
            self._share(work, helpers)
        else:
            work()
        return results

    def lazy_map(self, task: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """As `map`, for large results. It holds only one result per thread at a time."""
        for first in range(0, len(items), self.threads):
            yield from self.map(task, items[first : first + self.threads])

    def spread(self, job: Callable[[int, "Workers"], Result], count: int) -> list[Result]:
        """Run long jobs in parallel. If the last few would leave threads idle, each of those gets several."""
        left_over = count % self.threads if count < 4 * self.threads else 0
        self._cancellation()

        def run(threads: int, number: int) -> Result:
            with self.alone(threads) as workers:
                return job(number, workers)

        first = self.map(partial(run, 1), range(count - left_over))
        return first + self.map(partial(run, self.threads // max(left_over, 1)), range(len(first), count))

    def _started(self) -> ThreadPoolExecutor:
        self._pool = self._pool or thread_pool(self.threads - 1)
        return self._pool

    def _cancellation(self) -> Event:
        self._cancelled = self._cancelled or Event()
        return self._cancelled

    def _share(self, work: Callable[[], None], helpers: int) -> None:
        cancelled = self._cancellation()
        failures: list[BaseException] = []

        def work_or_cancel() -> None:
            try:
                work()
            except BaseException as failure:
                failures.append(failure)
                cancelled.set()

        try:
            # The copied context carries NumPy's error state into the helpers.
            started = [
                self._started().submit(contextvars.copy_context().run, work_or_cancel) for _ in range(helpers)
            ]
            work_or_cancel()
            wait([helper for helper in started if not helper.cancel()])
        except BaseException:
            cancelled.set()
            raise
        if failures:
            raise failures[0]
