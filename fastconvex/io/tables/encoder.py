"""Cells into features, under a settled encoding."""

from collections import Counter
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..._kernels.arrays import Floats, Indices
from ..encoding import Column, Encoding
from ..reader import counted
from .cells import Cells
from .names import listed
from .spelling import NO_NUMBER, number_text, word_key
from .survey import Origin


class Encoder:
    """`lenient` columns count any word as a missing number."""

    def __init__(self, encoding: Encoding, lenient: set[str]) -> None:
        self.encoding, self.lenient = encoding, lenient
        self.is_sparse = encoding.n_features > max(100, 10 * len(encoding.columns))
        self._places = {
            column.name: {
                None if value is None else word_key(value): at for at, value in enumerate(column.categories)
            }
            for column in encoding.columns
            if column.categories is not None
        }
        self._filled: Counter[str] = Counter()
        self._absent: Counter[str] = Counter()
        self._unseen: Counter[str] = Counter()
        self._example: dict[str, str] = {}

    def features(self, columns: dict[str, Cells], origin: Origin) -> Any:
        """Each cell gives one value to one feature."""
        n_rows, first = len(origin.rows), 0
        values = np.empty((len(self.encoding.columns), n_rows))
        features = np.empty(values.shape, np.int32) if self._places else None
        for place, column in enumerate(self.encoding.columns):
            if column.categories is None:
                values[place], feature = self._numbers(column, columns[column.name], origin), first
            else:
                category = self._categories(column, columns[column.name])
                values[place], feature = category >= 0, first + np.maximum(category, 0)  # type: ignore[assignment]
            if features is not None:
                features[place] = feature
            first += 1 if column.categories is None else len(column.categories)
        if features is None:
            return np.ascontiguousarray(values.T)
        starts = np.arange(0, values.size + 1, len(values))
        X = sp.csr_matrix((values.T.ravel(), features.T.ravel(), starts), shape=(n_rows, first))
        if not self.is_sparse:
            return X.toarray()
        X.eliminate_zeros()
        return X

    def notes(self) -> list[str]:
        notes = []
        if self._filled:
            total = counted(self._filled.total(), "missing number")
            notes.append(f"filled {total} with the training mean: {_by_column(self._filled)}")
        if self._absent:
            total = counted(self._absent.total(), "missing cell")
            notes.append(f"gave {total} a category of their own: {_by_column(self._absent)}")
        for name, count in self._unseen.items():
            cells, example = counted(count, "cell"), self._example[name]
            notes.append(f"ignored {cells} of {name!r} that training never saw, such as {example}")
        return notes

    def _numbers(self, column: Column, cells: Cells, origin: Origin) -> Floats:
        if cells.words and column.name not in self.lenient:
            is_stray = np.array([word.casefold() not in NO_NUMBER for word in cells.words] + [False])
            if (strays := is_stray[cells.word_codes()]).any():
                place = int(strays.argmax())
                raise ValueError(
                    f"{origin.cell(place, column.name, cells.words[cells.word_codes()[place]])} is not "
                    "a finite number. Mend the cell, give the decimal mark (decimal), or list the column as "
                    "numeric (such cells then count as missing)."
                )
        if not (absent := np.isnan(cells.numbers)).any():
            return cells.numbers
        if column.fill is None:
            cell = origin.cell(int(absent.argmax()), column.name, "")
            raise ValueError(f"{cell} has no number, and the model has no mean to put there.")
        self._filled[column.name] += int(absent.sum())
        return np.where(absent, column.fill, cells.numbers)

    def _categories(self, column: Column, cells: Cells) -> Indices:
        """Each row's place among the categories, or -1."""
        places, codes, words = self._places[column.name], cells.word_codes().copy(), cells.words
        if (is_number := ~np.isnan(cells.numbers)).any():
            numbers, which = np.unique(cells.numbers[is_number], return_inverse=True)
            codes[is_number] = len(words) + which
            words = [*words, *map(number_text, numbers.tolist())]
        found = np.array([places.get(word_key(word), -1) for word in words] + [places.get(None, -1)])[codes]
        if n_absent := int(((codes < 0) & (found >= 0)).sum()):
            self._absent[column.name] += n_absent
        if len(unseen := codes[found < 0]):
            self._unseen[column.name] += len(unseen)
            example = "a missing one" if unseen[0] < 0 else listed([words[unseen[0]]])
            self._example.setdefault(column.name, example)
        return found


def _by_column(counts: Counter[str], most: int = 12) -> str:
    shown = ", ".join(f"{count:,} in {name!r}" for name, count in counts.most_common(most))
    return shown if len(counts) <= most else f"{shown}, and some in {len(counts) - most:,} more columns"
