"""What is refused, and when work stops."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

MAX_LENGTH = 100_000  # characters of a formula
MAX_DEPTH = 100  # operations nested inside one another
MAX_DIMENSION = 1_000  # entries of all the variables together
MAX_TERMS = 100_000  # operands in the formula once its arrays are written out
MAX_EXPONENT = 1_000  # size of a constant exponent
MAX_BITS = 16_000  # of a constant's numerator or denominator: about 4,800 digits
MAX_PATHS = 64  # ways through the branches of a traced function
MAX_SAMPLES = 100_000  # of one textbook test
MAX_PIECES = 1_000  # of a set, written as one union


class FormulaError(ValueError):
    """The formula cannot be read or exceeds a limit, or its constraints are not provably convex."""


class UndefinedError(FormulaError):
    """The function is undefined at some point, and the set on which it is defined is not provably convex.

    Attributes
    ----------
    cause : str
        The message without its advice.
    point : dict or None
        A point at which the function is undefined.
    bounds : dict of str to Variable, or None
        Narrower bounds within which the failing operation is defined, if any were found.
    """

    def __init__(
        self,
        cause: str,
        point: dict[str, Any] | None = None,
        bounds: dict[str, Any] | None = None,
        advice: str = "",
    ) -> None:
        super().__init__(f"{cause} {advice}".strip())
        self.cause, self.point, self.bounds = cause, point, bounds


class OutOfTime(Exception):
    pass


def processor_time() -> float:
    """Counts only this thread's work, so that a busy machine gives the same verdicts."""
    return time.thread_time()


def elapsed_time() -> float:
    """For calls of the user's function, which may wait or use other threads."""
    return time.perf_counter()


class Budget:
    """Nested limits on processor time."""

    _deadline = ContextVar("deadline", default=math.inf)  # threads may share a formula
    _calls = 0

    @contextmanager
    def allow(self, seconds: float) -> Iterator[None]:
        """Abandon the block when the seconds, or those of an enclosing block, are spent."""
        token = self._deadline.set(min(self._deadline.get(), processor_time() + seconds))
        try:
            yield
        except OutOfTime:
            pass
        finally:
            self._deadline.reset(token)

    def check(self) -> None:
        if processor_time() > self._deadline.get():
            raise OutOfTime

    def tick(self) -> None:
        """A `check` for steps that cost less than reading the clock."""
        self._calls += 1
        if self._calls % 16 == 0:
            self.check()
