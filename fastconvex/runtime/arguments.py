"""Checks of an estimator's arguments, made at `fit` as scikit-learn expects."""

import math
import sys
from numbers import Integral, Real
from typing import Any

import numpy as np

# The built-in types come first, since abstract ones are slow to test.
REAL, WHOLE, CHOICE = (float, int, Real), (int, Integral, np.bool_), (str, bool, np.bool_, type(None))


def number(name: str, value: Any, low: float, high: float = math.inf, *, open_below: bool = False) -> float:
    if isinstance(value, REAL) and low <= float(value) <= high and not (open_below and value == low):
        return float(value)
    wanted = f"greater than {low:g}" if open_below else f"from {low:g} to {high:g}"
    raise ValueError(f"{name} must be a number {wanted}, not {value!r}.")


def fraction(name: str, value: Any, *, may_be_zero: bool = False) -> float:
    if isinstance(value, REAL) and 0 <= float(value) < 1 and (may_be_zero or value != 0):
        return float(value)
    least = "at least 0" if may_be_zero else "greater than 0"
    raise ValueError(f"{name} must be a number {least} and less than 1, not {value!r}.")


def count(name: str, value: Any, least: int = 0) -> int:
    if isinstance(value, WHOLE) and int(value) >= least:
        return int(value)
    raise ValueError(f"{name} must be a whole number, {least} or more, not {value!r}.")


def iterations(value: Any) -> int:
    """-1 means no limit, as it does for scikit-learn's SVC."""
    return sys.maxsize if isinstance(value, WHOLE) and value == -1 else count("max_iter", value)


def flag(name: str, value: Any) -> bool:
    if isinstance(value, WHOLE) and value in (0, 1):
        return bool(value)
    raise ValueError(f"{name} must be True or False, not {value!r}.")


def option(name: str, value: Any, *options: Any) -> Any:
    if isinstance(value, CHOICE) and value in options:
        return value
    raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}.")


def jobs(value: Any) -> int | None:
    if value is None or (isinstance(value, Integral) and value != 0):
        return None if value is None else int(value)
    raise ValueError(f"n_jobs must be None or a whole number other than 0, not {value!r}.")
