"""A working precision for each thread, although python-flint has only one for the whole process.

Every Arb operation that rounds goes through `precisely`, and that includes `-x` and `abs(x)`. An operation
that did not would still be rigorous, but only as tight as the user's `flint.ctx.prec` allows.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import repeat, starmap, tee
from typing import Any

from flint import arb, ctx

BITS = ContextVar("bits", default=80)
_set_bits = partial(setattr, ctx, "prec")
_process_bits = map(getattr, repeat(ctx), repeat("prec"))


@contextmanager
def precision(bits: int) -> Iterator[None]:
    token = BITS.set(bits)
    try:
        yield
    finally:
        BITS.reset(token)


def precisely(function: Callable[..., Any], *args: Any) -> Any:
    """Call a compiled function at this thread's precision, without letting another thread see that precision.

    Python switches threads only between bytecodes. So the four steps (read the precision, set it, call,
    restore it) are iterators that one `zip` advances in C. A lock would not keep out the user's threads.
    """
    before, after = tee(_process_bits)
    steps = before, map(_set_bits, [BITS.get()]), starmap(function, [args]), map(_set_bits, after)
    try:
        return next(zip(*steps, strict=False))[2]
    except Exception:
        next(steps[-1])
        raise


def ball(value: Any) -> arb:
    return precisely(arb, value)


class BallCache(dict[Any, Any]):
    """A dict of balls. Balls cannot be pickled, so a pickled cache comes back empty."""

    def __reduce__(self) -> Any:
        return BallCache, ()
