"""`--penalty-factor`, `--lower` and `--upper`, as the estimators' `penalty_factor` and `bounds`."""

import argparse
import math
from typing import TYPE_CHECKING, Any

from ...runtime.messages import listed

if TYPE_CHECKING:  # the parser imports this module, and `--help` must not wait for NumPy
    from ...encoding.encoding import Encoding


def named_number(text: str) -> tuple[str | None, float]:
    """Parses `age=0` or `island=Dream=0`. A bare number gets the name None, and applies to every column."""
    name, equals, number = text.rpartition("=")
    try:
        if not math.isnan(value := float(number)):
            return name.strip() if equals else None, value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is neither a number, nor a name and a number as in 'age=0'")


def column_arguments(options: argparse.Namespace, encoding: "Encoding") -> dict[str, Any]:
    factors = _by_name("--penalty-factor", options.penalty_factor, encoding)
    low, high = _by_name("--lower", options.lower, encoding), _by_name("--upper", options.upper, encoding)
    given = {} if factors is None else {"penalty_factor": factors}
    return given if low is None and high is None else given | {"bounds": (low, high)}


def _by_name(flag: str, pairs: list[tuple[str | None, float]], encoding: "Encoding") -> Any:
    named: dict[Any, float] = dict(pairs)
    every = named.pop(None, None)
    if not named:
        return every
    if encoding.first_index is not None:  # `inspect` calls an svmlight file's features "index 7"
        named = {
            _place(name, encoding.first_index, encoding.n_features): value for name, value in named.items()
        }
    columns = [column.name for column in encoding.columns] or encoding.feature_names
    known = {*columns, *encoding.feature_names}
    if unknown := [name for name in named if isinstance(name, str) and name not in known]:
        raise ValueError(
            f"{flag} names {unknown[0]!r}, which is no column or feature of the model. Its columns are "
            f"{listed(columns)}."
        )
    if every is None:
        return named
    return dict.fromkeys(columns, every) | named


def _place(name: str, first_index: int, n_features: int) -> str | int:
    index = name.removeprefix("index ")
    if not index.isdecimal():
        return name
    if not 0 <= (place := int(index) - first_index) < n_features:
        last = first_index + n_features - 1
        raise ValueError(f"The data has no feature {name!r}. Its indices run from {first_index} to {last}.")
    return place
