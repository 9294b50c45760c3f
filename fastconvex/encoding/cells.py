"""One column of some rows, as numbers and words, and where those rows came from.

When cells are made from an Arrow array or a list of Python values, the types decide what the column holds.
"""

import datetime
import math
import sys
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._kernels.arrays import Floats, Indices, Labels
from ..runtime.messages import listed
from .spelling import number_text

# "text" may turn out to be free text or categories. A column of "category" is declared to be the latter.
Type: TypeAlias = Literal["number", "text", "category"]

NUMBERS = (Real, Decimal, np.bool_)
TICKS_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}


@dataclass(frozen=True)
class Cells:
    """A cell with neither a number nor a word is missing."""

    numbers: Floats  # NaN for a row that has no number
    words: list[str] = field(default_factory=list)
    codes: Labels | None = None  # each row's index in `words`, or -1 if it has no word
    spelled: "Cells | None" = None  # the same rows as words alone, with each number as it was written
    units: frozenset[str] = frozenset()  # the signs that a reader took off the numbers, and "" for none

    def take(self, rows: NDArray[np.bool_]) -> "Cells":
        codes = None if self.codes is None else self.codes[rows]
        return Cells(
            self.numbers[rows], self.words, codes, self.spelled and self.spelled.take(rows), self.units
        )

    def word_counts(self) -> NDArray[np.intp]:
        return np.bincount(self.word_codes() + 1, minlength=len(self.words) + 1)[1:]

    def word_codes(self) -> Labels:
        return np.full(len(self.numbers), -1, np.int32) if self.codes is None else self.codes


class Origin(NamedTuple):
    """A piece's file and rows, for messages. Rows count from 1, without the header or empty rows."""

    path: Path
    rows: Indices

    def cell(self, place: int, column: str, word: str) -> str:
        return cell_name(self.path, int(self.rows[place]), column, word)


class MemoryOrigin(Origin):
    """The rows of a frame or of records, which count from 0."""

    def cell(self, place: int, column: str, word: str) -> str:
        return f"X, at row {self.rows[place]}, column {column!r}: {listed([word])}"


def cell_name(path: Path, row: int, column: str, word: str) -> str:
    return f"{path}, data row {row}, column {column!r}: {listed([word])}"


def cells_of_arrow(array: Any, name: str, as_words: bool) -> tuple[Type, Cells]:
    import pyarrow as pa

    kind, types = array.type, pa.types
    if types.is_dictionary(kind) or types.is_null(kind):
        return "category", _distinct(array)
    if types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind):
        return "text", _distinct(array)
    if types.is_duration(kind):
        ticks = array.cast(pa.int64()).to_numpy(zero_copy_only=False)
        return "number", Cells(ticks / TICKS_PER_SECOND[kind.unit])
    if not any(
        test(kind) for test in (types.is_integer, types.is_floating, types.is_boolean, types.is_decimal)
    ):
        raise _unusable(name, "dates or times" if types.is_temporal(kind) else f"values of the type {kind}")
    numbers = array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return "number", Cells(numbers, spelled=_distinct(array) if as_words else None)


def _distinct(array: Any) -> Cells:
    import pyarrow as pa

    if pa.types.is_null(array.type):
        return Cells(np.full(len(array), np.nan))
    coded = array.dictionary_encode()
    coded = coded.combine_chunks() if isinstance(coded, pa.ChunkedArray) else coded
    codes = coded.indices.cast(pa.int32()).fill_null(-1).to_numpy()
    words = coded.dictionary.to_numpy(zero_copy_only=False).tolist()
    if set(map(type, words)) == {str} and not pa.types.is_dictionary(array.type):
        return Cells(np.full(len(codes), np.nan), words, codes)
    return cells_of_words(list(map(word_of, coded.dictionary.to_pylist())), codes)


def cells_of_words(words: Sequence[str | None], rows: Any = slice(-1)) -> Cells:
    """The cells `words[rows]`, where the row -1 is missing, as is a word that is None."""
    places: dict[str, int] = {}
    codes = [-1 if word is None else places.setdefault(word, len(places)) for word in words]
    found = np.array([*codes, -1], np.int32)[rows]
    return Cells(np.full(len(found), np.nan), list(places), found)


def cells_of_objects(values: list[Any], name: str, as_words: bool) -> tuple[Type, Cells]:
    """A column with any word in it is text, though each number in it stays a number."""
    if not as_words and set(map(type, values)) <= {int, float, type(None)} and any(values):
        with suppress(OverflowError):
            return "number", Cells(np.array(values, np.float64))
    # A category may be any value that can be a key, such as an interval of `pandas.cut`.
    words = [word_of(cell) if isinstance(cell, Hashable if as_words else str) else None for cell in values]
    numbers = np.array(
        [
            _number(cell, name) if word is None or isinstance(cell, NUMBERS) else math.nan
            for cell, word in zip(values, words, strict=True)
        ]
    )
    if as_words:
        return "category", Cells(numbers, spelled=cells_of_words(words))
    text = cells_of_words(words)
    if np.isnan(numbers).all():
        return "text", text
    if not text.words:
        return "number", Cells(numbers)
    return "text", Cells(numbers, text.words, text.codes, cells_of_words(list(map(word_of, values))))


def is_missing(cell: Any) -> bool:
    """NaN and NaT differ from themselves. For pandas' NA and NumPy's `masked`, `x != x` returns x."""
    differs = cell != cell
    return cell is None or (bool(differs) if isinstance(differs, bool | np.bool_) else differs is cell)


def _number(cell: Any, name: str) -> float:
    if is_missing(cell):
        return math.nan
    if isinstance(cell, int) and abs(cell) > sys.float_info.max:
        return math.inf
    if isinstance(cell, datetime.timedelta | np.timedelta64):
        return float(cell / np.timedelta64(1, "s"))
    if isinstance(cell, NUMBERS):
        return float(cell)
    is_date = isinstance(cell, datetime.date | datetime.time | np.datetime64)
    raise _unusable(name, "dates or times" if is_date else f"values of the type {type(cell).__name__}")


def word_of(cell: Any) -> str | None:
    if isinstance(cell, str):
        return str.__str__(cell)  # the value of an enum or a NumPy string, as plain text
    if is_missing(cell):
        return None
    if isinstance(cell, bool | np.bool_):
        return "true" if cell else "false"
    if isinstance(cell, Integral) or (isinstance(cell, Decimal) and cell == cell.to_integral_value()):
        return f"{cell:.0f}" if isinstance(cell, Decimal) else str(cell)
    return number_text(float(cell)) if isinstance(cell, Real | Decimal) else str(cell)


def _unusable(name: str, contents: str) -> ValueError:
    return ValueError(
        f"The column {name!r} of X holds {contents}, which cannot be a feature. Drop it, turn it into "
        "numbers or categories, or pass the frame through read_table, which leaves out dates."
    )
