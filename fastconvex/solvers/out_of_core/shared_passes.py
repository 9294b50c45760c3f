"""Lets several solvers, one for each class, share every pass over the data.

Each runs in a thread that waits at its next map-reduce. When all are waiting, one pass serves them.
"""

import contextvars
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future
from functools import partial
from queue import SimpleQueue
from threading import Semaphore
from typing import Any, TypeAlias, TypeVar

from ...problem.block_set import Mapper
from ...problem.blocks import MapReduce, Subproblem
from ...runtime.workers import thread_pool

Result = TypeVar("Result")
OnePass: TypeAlias = Callable[[Sequence[Mapper]], Sequence[Any]]


def share_passes(
    one_pass: OnePass, solve: Callable[[int, MapReduce], Result], numbers: Sequence[int], threads: int
) -> list[Result]:
    """Runs `solve` for each of the numbers. At most `threads` solvers compute at once."""
    if len(numbers) == 1:
        return [solve(numbers[0], lambda function: one_pass([(numbers[0], function)])[0])]
    waiting = SimpleQueue[Mapper | Future[Result]]()
    replies = {number: SimpleQueue[Any]() for number in numbers}
    turns = Semaphore(threads)

    def map_reduce(number: int, function: Callable[[Subproblem], Any]) -> Any:
        waiting.put((number, function))
        turns.release()
        reply = replies[number].get()
        turns.acquire()
        if reply is CancelledError:
            raise CancelledError
        return reply

    def solve_in_turn(number: int) -> Result:
        with turns:
            return solve(number, partial(map_reduce, number))

    pool = thread_pool(len(numbers))
    try:
        solvers = [pool.submit(contextvars.copy_context().run, solve_in_turn, number) for number in numbers]
        for solver in solvers:
            solver.add_done_callback(waiting.put)
        mappers = _next_mappers(waiting, len(solvers))
        while mappers:
            for (number, _), result in zip(mappers, one_pass(mappers), strict=True):
                replies[number].put(result)
            mappers = _next_mappers(waiting, len(mappers))
        return [solver.result() for solver in solvers]
    finally:
        for queue in replies.values():
            queue.put(CancelledError)
        pool.shutdown(wait=False)


def _next_mappers(waiting: SimpleQueue[Mapper | Future[Result]], running: int) -> list[Mapper]:
    mappers = []
    for _ in range(running):
        if isinstance(message := waiting.get(), Future):
            message.result()  # a solver has ended. If it failed, so does the fit.
        else:
            mappers.append(message)
    return mappers
