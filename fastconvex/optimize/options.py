"""The checked arguments of `minimize` that control a run."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_args

from ..runtime import arguments
from .solution import HistoryEntry

Method: TypeAlias = Literal["auto", "newton", "lbfgs", "gd", "nesterov", "adam", "sgd", "minibatch"]
Rate: TypeAlias = float | str | Callable[[int], float]

DEFAULT_BATCH = 32
DEFAULT_TOLERANCE = 1e-6  # step_tol and gradient_tol


@dataclass(frozen=True)
class Options:
    method: Method
    learning_rate: Rate
    momentum: float | None  # None leaves it to the method
    batch_size: int  # 0 for a method whose steps read every row
    max_iter: int
    tol: float
    step_tol: float
    gradient_tol: float
    keep_iterates: bool
    callback: Callable[[HistoryEntry], Any] | None
    verbose: bool

    @property
    def is_stochastic(self) -> bool:
        return self.batch_size > 0

    @property
    def is_second_order(self) -> bool:
        return self.method in ("auto", "newton", "lbfgs")

    @property
    def has_given_rate(self) -> bool:
        return not isinstance(self.learning_rate, str)

    def rate(self, iteration: int) -> float:
        if callable(self.learning_rate):
            given = self.learning_rate(iteration)
            return arguments.number(f"learning_rate({iteration})", given, 0, sys.float_info.max)
        return float(self.learning_rate)


def checked_steps(
    method: Any, learning_rate: Any, momentum: Any, batch_size: Any
) -> tuple[Method, Rate, float | None, int]:
    """The first four fields of `Options`. With method="auto", the other arguments choose the method."""
    if isinstance(method, str) and method.lower() == "bfgs":
        raise ValueError(f"There is no method={method!r}. For BFGS, use method='auto', which is the default.")
    arguments.option("method", method, *get_args(Method))
    if isinstance(learning_rate, str) and learning_rate != "auto":
        raise ValueError(
            f"learning_rate must be a number, a function of the iteration or 'auto', not {learning_rate!r}."
        )
    if (is_given := not isinstance(learning_rate, str)) and not callable(learning_rate):
        learning_rate = arguments.number(
            "learning_rate", learning_rate, 0, sys.float_info.max, open_below=True
        )
    if momentum is not None:
        momentum = arguments.fraction("momentum", momentum, may_be_zero=True)
    if method == "auto":
        method = "minibatch" if batch_size is not None else "gd" if is_given or momentum else "auto"
    if method in ("newton", "lbfgs") and (is_given or momentum):
        raise ValueError(f"method={method!r} finds its own step. It takes no learning_rate or momentum.")
    if method == "minibatch" or (method == "adam" and batch_size is not None):
        size = arguments.count("batch_size", DEFAULT_BATCH if batch_size is None else batch_size, 1)
        return method, learning_rate, momentum, size
    if batch_size is not None and (method, batch_size) != ("sgd", 1):
        raise ValueError(f"batch_size={batch_size!r} needs method='minibatch' or 'adam', not {method!r}.")
    return method, learning_rate, momentum, int(method == "sgd")
