"""Pieces of svmlight text: `label [qid:N] index:value ... [# comment]` on each line."""

import re
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from ..._kernels.arrays import Floats
from ..._kernels.svmlight import MalformedLine, parse_lines
from ...encoding.encoding import Encoding
from ...runtime.messages import counted
from ..files.text import BadLine, line_blocks, parse_blocks
from .reader import Piece, Reader

PIECE_BYTES = 1 << 22
LARGEST_INDEX = 2**62
EXPECTED = {
    "label": "a finite number as the label",
    "pair": "index:value",
    "index": f"an index from 0 to {LARGEST_INDEX}",
    "value": "a finite number after the colon",
}


class Entries(NamedTuple):
    """Rows in CSR form, with sorted and distinct indices that still count from the file's first index."""

    labels: Floats
    values: Floats
    indices: NDArray[Any]
    starts: NDArray[Any]
    lowest: int
    highest: int


class SvmlightReader(Reader[Entries]):
    lowest, highest = LARGEST_INDEX, -1
    first_index = n_features = n_outside = 0
    highest_from_0 = highest_from_1 = -1  # in the files that use the index 0, and in the others

    def scan(self, path: Path) -> Generator[Entries, None, None]:
        self.refuse_table_choices(path)
        if self.choices.target is not None and self.earlier is None:
            raise ValueError(
                f"{path} is svmlight text, where each line starts with its label. Give no target."
            )
        lowest, highest = LARGEST_INDEX, -1
        with closing(line_blocks(path, PIECE_BYTES)) as blocks:
            for entries in parse_blocks(path, blocks, _parse):
                self.n_rows += len(entries.labels)
                lowest, highest = min(lowest, entries.lowest), max(highest, entries.highest)
                if len(entries.labels):
                    yield entries
        self.lowest, self.highest = min(self.lowest, lowest), max(self.highest, highest)
        if lowest == 0:
            self.highest_from_0 = max(self.highest_from_0, highest)
        else:
            self.highest_from_1 = max(self.highest_from_1, highest)

    def finish_scan(self) -> Encoding:
        known = self.earlier.first_index if self.earlier else None
        self.first_index = min(self.lowest, 1) if known is None else known
        shown = max(self.highest + 1 - self.first_index, 0)
        self.n_features = self.earlier.n_features if self.earlier else shown
        return self.earlier or Encoding(self.n_features, first_index=self.first_index)

    def encode(self, raw: Entries) -> Piece:
        values, indices, starts = raw.values, raw.indices, raw.starts
        indices -= self.first_index
        if raw.lowest < self.first_index or raw.highest - self.first_index >= self.n_features:
            inside = (indices >= 0) & (indices < self.n_features)
            self.n_outside += len(inside) - int(inside.sum())
            values, indices, starts = values[inside], indices[inside], np.append(0, inside.cumsum())[starts]
        X = sp.csr_matrix((values, indices, starts), shape=(len(raw.labels), self.n_features))
        X.has_canonical_format = True
        return Piece(X, raw.labels)

    def notes(self) -> list[str]:
        notes = []
        if self.n_outside:
            notes.append(f"ignored {counted(self.n_outside, 'value')} in columns that training never saw")
        if self.lowest < self.first_index:
            notes.append("found the index 0, which training never saw: check that both files count alike")
        last_from_0 = self.n_features - 1 if self.earlier and self.first_index == 0 else self.highest_from_0
        if self.highest_from_1 == last_from_0 + 1 > 0:
            notes.append("found indices that seem to count from 1 beside others from 0: check the files")
        may_count_from_either = self.lowest > 0 and self.highest < self.n_features
        if self.earlier and self.earlier.first_index is None and may_count_from_either:
            notes.append("took the first column's index to be 1: the model was saved without an encoding")
        return notes


def _parse(text: memoryview) -> tuple[Entries, int]:
    try:
        labels, values, indices, starts, lowest, highest, is_sorted, lines = parse_lines(text)
    except MalformedLine as fault:
        expected, line, offset = fault.args
        word = re.split(rb"[ \t\r\n]", bytes(text[offset : offset + 40]))[0].decode(errors="replace")
        cause = f"expected {EXPECTED[expected]}, found {word!r}. Each line must be `label index:value ...`."
        raise BadLine(line, cause) from None
    narrow = np.int32 if highest < 2**31 - 1 else np.int64
    indices, starts = indices.astype(narrow, copy=False), starts.astype(narrow, copy=False)
    if not is_sorted:
        X = sp.csr_matrix((values, indices, starts), shape=(len(labels), highest + 1))
        X.sum_duplicates()
        values, indices, starts = X.data, X.indices, X.indptr
        if not (finite := np.isfinite(values)).all():
            line = _line_of_row(text, int(np.searchsorted(starts, finite.argmin(), side="right")) - 1)
            raise BadLine(line, f"the values of the repeated index {indices[finite.argmin()]} overflow.")
    return Entries(labels, values, indices, starts, lowest, highest), lines


def _line_of_row(text: memoryview, row: int) -> int:
    lines = enumerate(bytes(text).splitlines(), 1)
    return [number for number, line in lines if line.partition(b"#")[0].strip()][row]
