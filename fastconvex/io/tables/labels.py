"""A table's target column as class labels: numbers if all are numbers, and otherwise text."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..encoding import Label
from .cells import Cells
from .spelling import PLAIN_NUMBER, tidy, word_key
from .survey import Survey


class Labeller:
    """Gives each spelling its class. `earlier` labels keep the spelling and type that training gave them."""

    def __init__(self, survey: Survey, earlier: Sequence[Label]) -> None:
        groups = survey.spellings()
        words = [word for word in survey.words if not _is_number(word)]
        if earlier:
            are_numbers = not any(isinstance(label, str) for label in earlier)
        else:  # a rare word among numbers is a slip, and must not turn them into text
            n_words = sum(survey.words[word] for word in words)
            are_numbers = not words or (n_words < 3 and 10 * n_words < survey.n_filled)
        known = {word_key(tidy(str(label))): label for label in earlier}
        if are_numbers and (strays := [word for word in words if word_key(word) not in known]):
            raise ValueError(f"{survey.cell(strays[0])} is not a number, but the other labels are.")
        self._by_key = {key: _number(key) if are_numbers else groups[key][0] for key in groups.keys() - known}
        self._by_key |= known
        self._dtype = np.array(list(self._by_key.values())).dtype
        self.labels = tuple(np.sort(np.array(list(self._by_key.values()))).tolist())

    def labels_of(self, cells: Cells) -> NDArray[Any]:
        labels = [self._by_key[word_key(word)] for word in cells.words]
        return np.array(labels, self._dtype)[cells.word_codes()]


def _is_number(word: str) -> bool:
    return bool(PLAIN_NUMBER.fullmatch(word)) and math.isfinite(float(word))


def _number(key: str) -> int | float:
    return int(key) if key.lstrip("-").isdigit() and len(key) < 19 else float(key)
