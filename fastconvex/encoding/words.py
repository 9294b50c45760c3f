"""Free text as word features: binary tf-idf, with every cell scaled to the same length.

A word that occurs in a cell has the weight idf = 1 + log((1 + cells) / (1 + cells with the word)).
"""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from heapq import nsmallest
from itertools import islice, repeat
from typing import Any

import numpy as np
import scipy.sparse as sp

from .encoding import Column

MOST_WORDS = 200_000  # a vocabulary keeps the commonest
MOST_COUNTED = 1_000_000  # words. Whenever more have been counted, the rarer half is forgotten
LONGEST_WORD = 40  # letters. Longer ones are hashes or addresses
# The Euclidean length of a cell's features. At length 1, C=1 underfits text badly, and C=25 is near the best.
LENGTH = 5.0
UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")  # scripts without spaces
FEWEST_WORDS = 4  # in the mean cell of free text
MOST_JUDGED = 2000  # cells, which are enough for that mean


def _is_unspaced(letter: str) -> bool:
    return letter.isalpha() and unicodedata.name(letter, "").startswith(UNSPACED)


class _Spacing(dict[int, str]):
    """For `str.translate`, to put spaces between words. `\\w` would cut Indic words at vowel signs."""

    def __missing__(self, code: int) -> str:
        letter = chr(code)
        category = unicodedata.category(letter)
        if category in ("Sc", "So") or _is_unspaced(letter):
            self[code] = f" {letter} "
        else:
            self[code] = letter if category[0] in "LNM" else "" if category == "Cf" else " "
        return self[code]


SPACING = _Spacing()


def words_in(text: str) -> set[str]:
    """Runs of letters and digits, in lower case. A currency sign, emoji or Chinese character is a word."""
    return set(unicodedata.normalize("NFKC", text).casefold().translate(SPACING).split())


def is_free_text(texts: Sequence[str], counts: Sequence[int] | Any) -> bool:
    """Whether distinct cells, which occur `counts` times each, are sentences, and many are unique."""
    counts = np.asarray(counts)
    if len(texts) <= 3 or 4 * np.count_nonzero(counts == 1) < len(texts):
        return False
    step = len(texts) // MOST_JUDGED + 1
    lengths = [
        len(text.split()) + (0 if text.isascii() else sum(map(_is_unspaced, text)) / 2)
        for text in islice(texts, 0, None, step)
    ]
    return bool(np.average(lengths, weights=counts[::step]) >= FEWEST_WORDS)


class Vocabulary:
    """Counts the cells that have each word, a piece of a column at a time."""

    def __init__(self) -> None:
        self._n_cells = 0.0
        self._counts: Counter[str] = Counter()

    def add(self, texts: Iterable[str], counts: Sequence[float] | Any) -> None:
        """Count the words of distinct cells, which occur `counts` times each."""
        for text, count in zip(texts, np.asarray(counts).tolist(), strict=True):
            if not count:
                continue
            words = [word for word in words_in(text) if len(word) <= LONGEST_WORD]
            self._counts.update(words if count == 1 else dict.fromkeys(words, count))
            self._n_cells += count
            if len(self._counts) > MOST_COUNTED:
                self._counts = Counter({word: self._counts[word] for word in self._top(MOST_COUNTED // 2)})

    def column(self, name: str) -> Column | None:
        if not (words := sorted(self._top(MOST_WORDS))):
            return None
        idf = [1 + math.log((1 + self._n_cells) / (1 + self._counts[word])) for word in words]
        return Column(name, vocabulary=tuple(words), idf=tuple(idf))

    def _top(self, most: int) -> Iterable[str]:
        """Ties go by the alphabet, since the order of a set of strings differs from run to run."""
        counts = self._counts
        return counts if len(counts) <= most else nsmallest(most, counts, lambda word: (-counts[word], word))


def word_features(column: Column, texts: Sequence[str]) -> Any:
    """A CSR matrix with a row for each text. Words outside the vocabulary are ignored."""
    place_of = column.places.get
    rows = [np.fromiter(map(place_of, words_in(text), repeat(-1)), np.int32) for text in texts]
    places = np.concatenate(rows)
    is_known = places >= 0
    starts = np.append(0, is_known.cumsum())[np.cumsum([0, *map(len, rows)])]
    places = places[is_known]
    X = sp.csr_matrix((column.word_weights[places], places, starts), shape=(len(texts), column.width))
    X.sort_indices()
    owners = np.repeat(np.arange(len(texts)), np.diff(starts))
    X.data *= LENGTH / np.sqrt(np.bincount(owners, X.data**2))[owners]
    return X
