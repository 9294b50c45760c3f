"""Turns cells into features, as an `Encoding` prescribes."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, repeat
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .._kernels.arrays import Floats, Indices, Labels
from ..runtime.messages import counted, listed
from .cells import Cells, Origin
from .coded import CodedRows, as_codes
from .encoding import Column, Encoding
from .spelling import (
    MISSING,
    NARROW,
    NO_NUMBER,
    PLAIN_NUMBER,
    Marks,
    amount_in,
    decimal_key,
    float32_key,
    number_text,
    spelling_key,
    tidy,
    word_key,
)
from .words import word_features

TRUTHS = {"false": 0.0, "true": 1.0}
FEWEST_NONZEROS = 2 / 3  # as a share of the cells. With fewer, CSR is better, because it leaves out zeros
MOST_RECORDS = 100  # for the Python loop of `plain_entries`. With more, encoding whole columns is quicker


class Encoder:
    """Encodes pieces of a table, and counts the cells that it filled in or did not recognise.

    In the `lenient` columns, any word counts as a missing number. `in_memory` means that the cells come from
    a frame or records, so no file reader has parsed them. `for_fit` means that the user never sees the
    result, so it may be `CodedRows`.
    """

    def __init__(
        self, encoding: Encoding, lenient: set[str], in_memory: bool = False, for_fit: bool = False
    ) -> None:
        self.encoding, self.lenient, self.in_memory = encoding, lenient, in_memory
        self.is_sparse = encoding.n_features > max(100, 10 * len(encoding.columns))
        self._may_code = for_fit and self.is_sparse and all(each.kind != "text" for each in encoding.columns)
        self._prefers_csr: bool | None = None
        # A fit has already warned of the missing values that it met, so its predictions do not.
        self._is_predicting = in_memory and not for_fit
        self.filled: Counter[str] = Counter()
        self._absent: Counter[str] = Counter()
        self._unseen: Counter[str] = Counter()
        self._example: dict[str, str] = {}
        self._last_lookup: dict[str, tuple[list[str], Labels]] = {}

    def features(self, columns: dict[str, Cells], origin: Origin) -> Any:
        """A C-ordered array or, if `is_sparse`, a canonical CSR matrix. A fit may get `CodedRows`."""
        if self._may_code:
            rows = self._coded(self.encoding.columns, columns, origin)
            if self._prefers_csr is None:  # the first piece decides, since all must be of one kind
                self._prefers_csr = rows.nonzeros_per_row < FEWEST_NONZEROS * len(self.encoding.columns)
            return rows.tocsr() if self._prefers_csr else rows
        if not self.encoding.has_categories:
            numbers = [self._numbers(each, columns[each.name], origin) for each in self.encoding.columns]
            return np.ascontiguousarray(np.array(numbers).T)
        blocks = []
        for is_text, run in groupby(self.encoding.columns, lambda column: column.kind == "text"):
            if is_text:
                blocks += [self._words(column, columns[column.name]) for column in run]
            else:
                blocks.append(self._coded(list(run), columns, origin).tocsr())
        X = blocks[0] if len(blocks) == 1 else sp.hstack(blocks, format="csr")
        return X if self.is_sparse else X.toarray()

    def notes(self) -> list[str]:
        notes = []
        if self.filled:
            total = counted(self.filled.total(), "missing number")
            notes.append(f"filled {total} with the training mean: {_by_column(self.filled)}")
        if self._absent:
            total = counted(self._absent.total(), "missing cell")
            whose = "its" if self._absent.total() == 1 else "their"
            notes.append(f"gave {total} a category of {whose} own: {_by_column(self._absent)}")
        for name, count in self._unseen.items():
            example = f", such as {self._example[name]}" if name in self._example else ""
            notes.append(f"ignored {counted(count, 'cell')} of {name!r} that training never saw{example}")
        return notes

    def _coded(self, run: Sequence[Column], columns: dict[str, Cells], origin: Origin) -> CodedRows:
        """The features of numeric and categorical columns, in which each cell sets at most one."""
        fields = [self._field(column, columns[column.name], origin) for column in run]
        return CodedRows.of(fields, [column.width for column in run])

    def _field(self, column: Column, cells: Cells, origin: Origin) -> NDArray[Any]:
        if column.kind == "number":
            numbers = self._numbers(column, cells, origin)
            # A file's pieces must all have one layout, so only a frame's numbers can be narrowed.
            return _narrowed(numbers) if self._may_code and self.in_memory else numbers
        places = self._categories(column, cells)
        # A lone category is a constant, which can be centred only as a number.
        return (places == 0).astype(np.float32) if column.width == 1 else as_codes(places, column.width)

    def _numbers(self, column: Column, cells: Cells, origin: Origin) -> Floats:
        numbers = self._with_words_read(column, cells, origin) if cells.words else cells.numbers
        if self.in_memory and self.encoding.missing_numbers:
            numbers = np.where(np.isin(numbers, self.encoding.missing_numbers), np.nan, numbers)
        if (is_finite := np.isfinite(numbers)).all():
            return numbers
        if (is_infinite := np.isinf(numbers)).any():
            place = int(is_infinite.argmax())
            raise ValueError(
                f"{origin.cell(place, column.name, str(numbers[place]))} is not a finite number."
            )
        if column.fill is None and self.in_memory:
            return numbers  # for the estimator to refuse, as it refuses NaN in an array
        if column.fill is None:
            cell = origin.cell(int(is_finite.argmin()), column.name, "")
            raise ValueError(f"{cell} has no number, and the model has no mean to put there.")
        if not (self._is_predicting and column.has_missing):
            self.filled[column.name] += len(numbers) - int(is_finite.sum())
        return np.where(is_finite, numbers, column.fill)

    def _with_words_read(self, column: Column, cells: Cells, origin: Origin) -> Floats:
        values, codes = list(map(self._number, cells.words)), cells.word_codes()
        if self.in_memory and column.percent is False:  # 5% may mean the 5 of training, or 0.05
            values = [None if "%" in word else value for word, value in zip(cells.words, values, strict=True)]
        is_invalid = np.array([value is None for value in values] + [False])[codes]
        if is_invalid.any() and column.name not in self.lenient:
            place = int(is_invalid.argmax())
            mark = ", written with a decimal comma" if self.encoding.decimal == "," else ""
            advice = (
                f"The model was fitted with plain numbers in that column{mark}."
                if self.in_memory
                else "Correct the cell, give the decimal mark with decimal=, or list the column in numeric= "
                "(such cells then count as missing)."
            )
            cell = origin.cell(place, column.name, cells.words[codes[place]])
            raise ValueError(f"{cell} is not a finite number. {advice}")
        return np.where(codes < 0, cells.numbers, np.array(values, np.float64)[codes])

    def _number(self, word: str) -> float | None:
        """NaN if the word stands for a missing number, and None if it means nothing."""
        word = tidy(word)
        if word.casefold() in NO_NUMBER or self._is_missing(word):
            return math.nan
        if word.casefold() in TRUTHS or not self.in_memory:
            return TRUTHS.get(word.casefold())
        # Programs print a decimal point, so 1.125 is ambiguous for a model of decimal commas.
        return amount_in(word, Marks(self.encoding.decimal or ".", self.encoding.decimal == "."))

    def _is_missing(self, word: str) -> bool:
        return word in self.encoding.missing or word.translate(NARROW).casefold() in MISSING

    def _categories(self, column: Column, cells: Cells) -> Labels:
        """The index of each row's category, or -1 if training never saw it."""
        words, codes = _as_words(cells)
        last_words, places = self._last_lookup.get(column.name, (None, codes))
        if words is not last_words:  # a reader gives all the pieces of a column the same list
            places = self._places(column, words, codes, cells.numbers)
            self._last_lookup[column.name] = words, places
        found, of_missing = places.take(codes), column.places.get(None, -1)
        if (
            of_missing >= 0
            and not self._is_predicting
            and (n_absent := np.count_nonzero(found == of_missing))
        ):
            self._absent[column.name] += int(n_absent)
        if found.min(initial=0) < 0:
            unseen = codes[found < 0]
            self._unseen[column.name] += len(unseen)
            example = "a missing one" if unseen[0] < 0 else listed([words[unseen[0]]])
            if len(found) > 1 or not self.in_memory:  # or a server would get a new warning for each record
                self._example.setdefault(column.name, example)
        return found

    def _places(self, column: Column, words: list[str], codes: Labels, numbers: Floats) -> Labels:
        """The index of each word's category, and last that of a missing cell. Exact spellings come first."""
        places = np.fromiter(map(column.places.get, [*words, None], repeat(-1)), np.int32, len(words) + 1)
        if not len(misses := np.flatnonzero(places[:-1] < 0)):
            return places
        # A frame's number 420 has lost the spelling that a file gave it, which may have been 0420.
        numerals = set(codes[~np.isnan(numbers)].tolist()) if self.in_memory else set()
        is_verbatim = column.exact and self.in_memory
        for miss in misses.tolist():
            word = words[miss] if is_verbatim else tidy(words[miss])
            is_missing = word in self.encoding.missing if is_verbatim else self._is_missing(word)
            if is_missing or word in column.places:
                places[miss] = column.places.get(word, places[-1])
            elif not column.exact:
                is_loose = self.encoding.version == 1 or miss in numerals
                places[miss] = column.place_by(word_key if is_loose else spelling_key, word)
            if places[miss] < 0 and PLAIN_NUMBER.fullmatch(word):
                places[miss] = column.place_by(float32_key, word)
            if places[miss] < 0 and self.encoding.decimal == ",":
                places[miss] = column.place_by(decimal_key, word)
        return places

    def _words(self, column: Column, cells: Cells) -> Any:
        texts, codes = _as_words(cells)
        used, which = np.unique(codes, return_inverse=True)
        kept = [
            "" if code < 0 or texts[code] in self.encoding.missing else texts[code] for code in used.tolist()
        ]
        return word_features(column, kept)[which]


def plain_entries(encoding: Encoding, records: list[Any]) -> tuple[Indices, Floats] | None:
    """A fast path for a few records: the feature that each cell sets, and its value.

    None if any cell needs a rule or a note, which is left to the Encoder.
    """
    if len(records) > MOST_RECORDS or not encoding.columns:
        return None
    features, values, missing = [], [], encoding.missing_numbers
    for record in records:
        if type(record) is not dict:
            return None
        for column, start in zip(encoding.columns, encoding.starts, strict=True):
            cell = record.get(column.name)
            if column.categories is not None and type(cell) is str and cell in column.places:
                features.append(start + column.places[cell])
                values.append(1.0)
            elif (
                column.kind == "number"
                and isinstance(cell, int | float)
                and abs(cell) < 1e100
                and cell not in missing
            ):
                features.append(start)
                values.append(cell)
            else:
                return None
    shape = len(records), len(encoding.columns)
    return np.array(features).reshape(shape), np.array(values, np.float64).reshape(shape)


def _narrowed(numbers: Floats) -> NDArray[Any]:
    """The numbers as float32, if that changes none of them."""
    with np.errstate(over="ignore"):
        singles = numbers.astype(np.float32)
    return singles if (singles == numbers).all() else numbers


def _as_words(cells: Cells) -> tuple[list[str], Labels]:
    """The distinct cells, with numbers spelled out, and each row's place among them or -1."""
    cells = cells.spelled or cells
    if cells.word_codes().min(initial=0) >= 0 or (is_word := np.isnan(cells.numbers)).all():
        return cells.words, cells.word_codes()
    numbers, which = np.unique(cells.numbers[~is_word], return_inverse=True)
    codes = cells.word_codes().copy()
    codes[~is_word] = len(cells.words) + which
    return [*cells.words, *map(number_text, numbers.tolist())], codes


def _by_column(counts: Counter[str], most: int = 12) -> str:
    shown = ", ".join(f"{count:,} in {name!r}" for name, count in counts.most_common(most))
    return shown if len(counts) <= most else f"{shown}, and some in {len(counts) - most:,} more columns"
