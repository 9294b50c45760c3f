"""`--penalty-factor`, `--lower` and `--upper`, as the estimators' `penalty_factor` and `bounds`."""

import argparse
import math
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # the parser imports this module, and `--help` must not wait for NumPy
    from ..encoding.encoding import Encoding


def named_number(text: str) -> tuple[str | None, float]:
    """`age=0` or `island=Dream=0`. A bare number has no name, and is for every column."""
    name, equals, number = text.rpartition("=")
    try:
        if not math.isnan(value := float(number)):
            return name.strip() if equals else None, value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is neither a number, nor like 'age=0'")


def column_arguments(options: argparse.Namespace, encoding: "Encoding") -> dict[str, Any]:
    factors, low, high = (
        _by_name(pairs, encoding) for pairs in (options.penalty_factor, options.lower, options.upper)
    )
    given = {} if factors is None else {"penalty_factor": factors}
    return given if low is None and high is None else given | {"bounds": (low, high)}


def _by_name(pairs: list[tuple[str | None, float]], encoding: "Encoding") -> Any:
    named: dict[Any, float] = dict(pairs)
    every = named.pop(None, None)
    if not named:
        return every
    if encoding.first_index is not None:  # `inspect` calls an svmlight file's features "index 7"
        named = {_place(name, encoding.first_index): value for name, value in named.items()}
    if every is None:
        return named
    columns = [column.name for column in encoding.columns] or encoding.feature_names
    return dict.fromkeys(columns, every) | named


def _place(name: str, first_index: int) -> str | int:
    index = name.removeprefix("index ")
    return int(index) - first_index if index.isdecimal() else name
