"""A table's target column as numbers, and the rule that tells such a column from one of classes."""

import numpy as np
from numpy.typing import NDArray

from ...._kernels.arrays import Floats
from ....encoding.cells import Cells, Origin
from ....encoding.encoder import TRUTHS
from ....encoding.spelling import MISSING, NO_NUMBER, Marks, amount_in
from .profile import FEW
from .spellings import are_label_codes, exact_value, label_values

KNOWN_WORDS = MISSING | NO_NUMBER | TRUTHS.keys()


class NumericTarget:
    """Reads the target as numbers, and keeps no state. If it `is_lenient`, any word is a missing number."""

    def __init__(self, name: str, is_lenient: bool) -> None:
        self.name, self.is_lenient = name, is_lenient

    def add(self, cells: Cells, origin: Origin) -> tuple[Floats, NDArray[np.bool_]]:
        """Returns each row's number, and whether it has one."""
        numbers = cells.numbers
        if cells.words:
            words, codes = [word.casefold() for word in cells.words], cells.word_codes()
            is_stray = np.array([word not in KNOWN_WORDS for word in words] + [False])
            if not self.is_lenient and is_stray[codes].any():
                place = int(is_stray[codes].argmax())
                raise ValueError(
                    f"{origin.cell(place, self.name, cells.words[codes[place]])} is not a finite number, "
                    "which a numeric target needs. Correct the cell, give the decimal mark with decimal=, "
                    "or list the column in numeric= (such rows are then left out). If the column holds no "
                    "numbers, name another with target=, or fit a classifier."
                )
            truths = np.array([*(TRUTHS.get(word, np.nan) for word in words), np.nan])
            numbers = np.fmax(numbers, truths[codes])
        return numbers, ~np.isnan(numbers)


def are_measurements(counts: dict[str, int], is_text: bool, is_whole_file: bool, are_too_many: bool) -> bool:
    """Whether a target with these cells is unlikely to be classes. `is_text` if its declared type is text.

    Rows that are still to come may repeat the values, so only the whole file shows that they seldom recur.
    """
    numerals = [word for word in counts if _is_number(word)]
    n_numbers = sum(counts[word] for word in numerals)
    if 2 * n_numbers <= sum(counts.values()):
        return False
    if are_too_many:
        return True
    are_many, seldom_recur = len(numerals) > FEW, is_whole_file and 2 * len(numerals) > n_numbers
    plain = {word: value for word in numerals if (value := exact_value(word)) is not None}
    if len(plain) < len(numerals):  # money, percentages, decimal commas or thousands marks
        return (are_many and seldom_recur) if is_text else (are_many or seldom_recur)
    if all(value == value.to_integral_value() for value in plain.values()):
        return are_many and seldom_recur and not (is_text or are_label_codes(plain))
    if is_text or are_label_codes(plain) or not label_values(plain):
        return are_many and seldom_recur
    has_words = any(word not in plain and word.casefold() not in NO_NUMBER for word in counts)
    return are_many or seldom_recur or (is_whole_file and not has_words)


def _is_number(word: str) -> bool:
    """With either decimal mark, since the file's mark was inferred without the target."""
    return any(amount_in(word.strip(), Marks(mark, True)) is not None for mark in ".,")
