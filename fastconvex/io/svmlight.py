"""The svmlight (LIBSVM) text format: `label [qid:N] index:value ... [# comment]` on each line."""

import codecs
import os
import re
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import scipy.sparse as sp

from .._kernels.arrays import Floats, Indices
from .._kernels.svmlight import Malformed, parse_lines
from .._kernels.workers import Workers, thread_count

PIECE_BYTES = 1 << 22
LARGEST_INDEX = 2**62
LINE_END = re.compile(rb"\r\n?|\n")
EXPECTED = {
    "label": "a finite number as the label",
    "pair": "index:value",
    "index": f"an index from 0 to {LARGEST_INDEX}",
    "value": "a finite number after the colon",
}


class Entries(NamedTuple):
    """A file's content, with its indices as they were written."""

    labels: Floats
    lengths: Indices
    indices: Indices
    values: Floats

    @property
    def first_index(self) -> int:
        return 0 if len(self.indices) and self.indices.min() == 0 else 1

    def matrix(self, first_index: int) -> Any:
        n_columns = max(int(self.indices.max(initial=0)) + 1 - first_index, 0) if len(self.indices) else 0
        starts = np.concatenate([[0], self.lengths.cumsum()])
        X = sp.csr_matrix(
            (self.values, self.indices - first_index, starts), shape=(len(self.labels), n_columns)
        )
        X.sum_duplicates()
        return X


def read_svmlight(
    path: str | os.PathLike[str],
    *,
    n_features: int | None = None,
    zero_based: bool | Literal["auto"] = "auto",
) -> tuple[Any, Floats]:
    """Read an svmlight file into a float64 CSR matrix X and float64 labels y.

    Comments, `qid` and blank lines are skipped. Indices may come in any order, and a repeated one
    means the sum. Anything else that is not understood raises a ValueError naming the line.

    Parameters
    ----------
    path : str or path
    n_features : int, optional
        The number of columns, if it should be more than the file shows.
    zero_based : bool or "auto", default="auto"
        Whether the first column has index 0 or 1. "auto" takes 0 if that index occurs in the file.
    """
    if zero_based not in ("auto", True, False):
        raise ValueError(f"zero_based must be True, False or 'auto', not {zero_based!r}.")
    entries = read_entries(path)
    first_index = entries.first_index if zero_based == "auto" else int(not zero_based)
    if first_index > entries.first_index:
        raise ValueError(f"{path} uses the index 0, but zero_based=False.")
    X = entries.matrix(first_index)
    if n_features is not None:
        if n_features < X.shape[1]:
            raise ValueError(f"{path} has {X.shape[1]} columns, which is more than n_features={n_features}.")
        X.resize(X.shape[0], n_features)
    return X, entries.labels


def read_entries(path: str | os.PathLike[str]) -> Entries:
    text = Path(path).read_bytes().removeprefix(codecs.BOM_UTF8)
    cuts = [0]
    while line_end := LINE_END.search(text, cuts[-1] + PIECE_BYTES):
        cuts.append(line_end.end())

    def parse(piece: tuple[int, int]) -> tuple[Floats, Indices, Indices, Floats] | Malformed:
        try:
            return parse_lines(memoryview(text)[slice(*piece)])
        except Malformed as fault:
            return Malformed(fault.args[0], piece[0] + fault.args[1])

    with Workers(thread_count(None)) as workers:
        pieces = workers.map(parse, list(pairwise([*cuts, len(text)])))
    for piece in pieces:  # in order, so that the first fault is named whichever thread met one first
        if isinstance(piece, Malformed):
            raise ValueError(f"{path}, {_describe(text, *piece.args)}")
    entries = Entries(*map(np.concatenate, zip(*pieces, strict=True)))
    if len(entries.labels) == 0:
        raise ValueError(f"{path} has no rows.")
    return entries


def _describe(text: bytes, expected: str, offset: int) -> str:
    line = 1 + text.count(b"\n", 0, offset) + text.count(b"\r", 0, offset) - text.count(b"\r\n", 0, offset)
    word = re.split(rb"[ \t\r\n]", text[offset : offset + 40])[0].decode(errors="replace")
    return (
        f"line {line}: expected {EXPECTED[expected]}, found {word!r}. The file must be plain svmlight text."
    )
