"""The encoding of a frame that is given to `fit`. Its types decide, and no column is left out."""

from collections import Counter

import numpy as np

from .._kernels.arrays import Floats
from ..runtime.messages import listed, warn
from ..runtime.workers import Workers
from .cells import Cells, Type
from .encoding import Column, Encoding
from .frames import Frame
from .spelling import PLAIN_NUMBER
from .words import Vocabulary, is_free_text

FEWEST_THREADED_ROWS = 20_000  # a shorter column is read sooner than a thread wakes
FEW_CATEGORIES = 20  # up to so many are never suspected of being numbers or identifiers
MOST_JUDGED = 2000  # categories, which are enough to tell


def learnt(
    frame: Frame, weights: Floats | None, workers: Workers, is_sample: bool = False
) -> tuple[Encoding, dict[str, Cells]]:
    """The frame's encoding and its cells. A weight counts as that many copies of its row.

    If the frame `is_sample` of more data, the categories of its dtypes are kept even if no row has them.
    """
    if repeated := [name for name, count in Counter(frame.names).items() if count > 1]:
        raise ValueError(f"X has more than one column {repeated[0]!r}. Give them different names.")
    if not (frame.n_rows and frame.names):
        raise ValueError(f"X has no {'columns' if frame.n_rows else 'rows'}.")
    threads = workers if frame.n_rows >= FEWEST_THREADED_ROWS else Workers()
    typed = dict(zip(frame.names, threads.map(frame.column, range(len(frame.names))), strict=True))
    if all(kind == "number" for kind, _ in typed.values()):
        columns = list(map(Column, typed))
    else:
        columns = [_column(name, kind, cells, weights, is_sample) for name, (kind, cells) in typed.items()]
        guessed = [each.name for each in columns if each.categories and typed[each.name][0] == "text"]
        _warn_of_doubtful_categories({name: typed[name][1] for name in guessed})
    return Encoding.of(columns), {name: cells for name, (_, cells) in typed.items()}


def _column(name: str, kind: Type, cells: Cells, weights: Floats | None, is_sample: bool) -> Column:
    if kind == "number":
        fill, has_missing = _mean(cells.numbers, weights), bool(np.isnan(cells.numbers).any())
        return Column(name, fill=fill, has_missing=has_missing, percent=False if abs(fill) > 1 else None)
    cells = cells.spelled or cells
    counts = cells.word_counts()
    if kind == "text" and is_free_text(cells.words, counts):
        vocabulary = Vocabulary()
        vocabulary.add(cells.words, np.bincount(cells.word_codes() + 1, weights, len(counts) + 1)[1:])
        if column := vocabulary.column(name):
            return column
    words = sorted(
        cells.words if is_sample or counts.all() else map(cells.words.__getitem__, counts.nonzero()[0])
    )
    if all(map(PLAIN_NUMBER.fullmatch, words)):
        words.sort(key=float)
    missing = [None] if counts.sum() < len(cells.numbers) else []
    return Column(name, categories=(*words, *missing), exact=True)


def _warn_of_doubtful_categories(columns: dict[str, Cells]) -> None:
    """One stray cell, such as `?`, is enough for pandas or polars to give a column of numbers as text."""
    numeric, unique = [], []
    for name, cells in columns.items():
        words = (cells.spelled or cells).words
        judged = words[:MOST_JUDGED]
        numerals = sum(1 for word in judged if PLAIN_NUMBER.fullmatch(word.strip()))
        if numerals > max(FEW_CATEGORIES, 0.9 * len(judged)):
            numeric.append(name)
        elif len(words) > max(FEW_CATEGORIES, 0.9 * len(cells.numbers)):
            unique.append(name)
    advice = "If the values are categories, give such a column a categorical dtype to silence this warning."
    if numeric:
        warn(
            f"Each value of {listed(numeric)} became a category, because the type is text, although most "
            f"values are numbers. Convert them, for example with pandas.to_numeric. {advice}"
        )
    if unique:
        warn(
            f"Each value of {listed(unique)} became a category, although nearly every row has a different "
            f"one. Drop identifiers and dates, or pass the frame through read_table. {advice}"
        )


def _mean(numbers: Floats, weights: Floats | None) -> float:
    """The weighted mean of the finite numbers, or 0 if there is none."""
    if not (is_finite := np.isfinite(numbers)).all():
        numbers, weights = numbers[is_finite], None if weights is None else weights[is_finite]
    if weights is None or not weights.any():
        return float((numbers / max(len(numbers), 1)).sum())  # dividing first cannot overflow
    return float((numbers * (weights / weights.sum())).sum())
