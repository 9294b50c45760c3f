"""Rows that were encoded in one way, for a model that was fitted in another.

A table that is read without the model's encoding has its own order of columns, categories, words and
means. Its features are turned back into cells, and those are encoded again.
"""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from .cells import Cells, MemoryOrigin, cells_of_words
from .encoder import Encoder
from .encoding import Column, Encoding
from .matching import difference, places_of
from .words import MOST_WORDS

ADVICE = "Read it with encoding=model.encoding_."


class Recoder:
    """Encodes the `source`'s features as `wanted`. `filled` counts each source column's missing numbers."""

    def __init__(self, source: Encoding, wanted: Encoding, filled: Mapping[str, int]) -> None:
        names, given = ([column.name for column in side.columns] for side in (wanted, source))
        places = places_of(names, given)
        if len(places) < len(names):
            faults = difference(given, names)
            raise ValueError(f"The table's columns are not the model's: {faults}. {ADVICE}")
        self.encoder = Encoder(wanted, set(), in_memory=True)
        self._sources = {
            name: (source.columns[place], source.starts[place]) for name, place in places.items()
        }
        self._n_filled = {}
        for column in wanted.columns:
            original, _ = self._sources[column.name]
            if filled.get(original.name) and original.fill != column.fill:
                self._n_filled[column.name] = filled[original.name]
            if original.kind == "text" and (column.kind != "text" or original.width >= MOST_WORDS):
                raise _lost(original)

    def check(self, pieces: Iterable[Any]) -> None:
        """Refuse a column whose cells cannot be recovered from its features.

        A missing number is recognised by the mean that replaced it, which fails if a real number equals that.
        A vocabulary with a word that no row has was learnt elsewhere, so it may have left out other words.
        """
        texts = [name for name, (original, _) in self._sources.items() if original.kind == "text"]
        counts: dict[str, Any] = dict.fromkeys([*self._n_filled, *texts], 0)
        for X in pieces if counts else ():
            for name in counts:
                block = self._block(X, name)
                found = (
                    block.getnnz(axis=0)
                    if name in texts
                    else (block.toarray() == self._sources[name][0].fill).sum()
                )
                counts[name] = counts[name] + found
        for name, count in counts.items():
            if not np.all(count) if name in texts else count != self._n_filled[name]:
                raise _lost(self._sources[name][0])

    def __call__(self, X: Any) -> Any:
        X = X.tocsc() if sp.issparse(X) else X
        columns = {name: self._cells(name, self._block(X, name)) for name in self._sources}
        return self.encoder.features(columns, MemoryOrigin(Path(), np.arange(X.shape[0])))

    def _block(self, X: Any, name: str) -> Any:
        original, start = self._sources[name]
        return sp.csr_matrix(X[:, start : start + original.width], dtype=np.float64)

    def _cells(self, name: str, block: Any) -> Cells:
        original, _ = self._sources[name]
        if original.vocabulary is not None:
            words = np.array(original.vocabulary, object)[block.indices]
            return cells_of_words([" ".join(words[start:end]) for start, end in pairwise(block.indptr)])
        if original.categories is not None:
            if block.nnz < block.shape[0]:  # a category that its encoding did not know
                raise _lost(original)
            return cells_of_words(original.categories, block.indices)
        numbers = block.toarray().ravel()
        return Cells(
            np.where(numbers == original.fill, np.nan, numbers) if name in self._n_filled else numbers
        )


def _lost(column: Column) -> ValueError:
    return ValueError(
        f"The table's column {column.name!r} was not encoded as it was in training, and its cells cannot be "
        f"recovered. {ADVICE}"
    )
