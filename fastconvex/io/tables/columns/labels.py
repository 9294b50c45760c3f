"""A table's target column as class labels: booleans, numbers or text."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...._kernels.arrays import Labels
from ....encoding.cells import Cells, Origin
from ....encoding.encoder import TRUTHS
from ....encoding.encoding import Encoding, Label
from ....encoding.spelling import MISSING, NARROW, Marks, number_in, spelling_key, tidy, word_key
from ....runtime.messages import listed
from .numeric_target import are_measurements
from .profile import FEW, Tally
from .spellings import (
    CODE,
    CODES_OR_MISSING,
    Spellings,
    are_initials,
    are_label_codes,
    exact_value,
    label_values,
    meaning_of_na,
    merged_by,
    missing_among,
    spelling_notes,
    spellings_among,
)

MOST_LABELS = 10_000
THOUSANDS = re.compile(r"-?\d{1,3}(\.\d{3})*")
LONGEST_FIXED_WIDTH = 32  # NumPy's strings give every row four bytes for each letter of the longest
AS_SPELLED = "list the column in categorical= to take every label as it is spelled"


class TargetColumn:
    """`kind` is the column's type in its file, if it has one. `is_declared` labels are never merged."""

    def __init__(self, name: str, kind: str | None, is_declared: bool, earlier: Encoding | None) -> None:
        self.name, self.kind, self.is_declared = name, kind, is_declared
        self.known: Sequence[Label] = earlier.labels if earlier else ()
        self.is_later, self.is_format_1 = earlier is not None, earlier is not None and earlier.version == 1
        self.decimal = earlier.decimal if earlier else None
        self.has_outgrown_classes = False
        # These are labels even if they look like a missing cell.
        self._codes = {label for label in self.known if isinstance(label, str)} if earlier else {"Na"}
        self.restart()

    def restart(self) -> None:
        self.tally = Tally(self.name, MOST_LABELS + 1)
        self.notes: list[str] = []
        self._is_missing: list[bool] = []

    def add(self, cells: Cells, origin: Origin) -> tuple[Labels, NDArray[np.bool_]]:
        """Returns each row's index among the spellings, and whether it has a label."""
        n_earlier, codes = len(self.tally.words), self.tally.add(cells, origin)
        if len(self.tally.words) > max(2 * n_earlier, FEW) or len(self.tally.words) > MOST_LABELS:
            self.has_outgrown_classes = self.holds_numbers(is_whole_file=False)
        if self.has_outgrown_classes:  # the scan ends here, and the next one reads numbers
            return codes, codes >= 0
        if len(self.tally.words) > MOST_LABELS:
            raise ValueError(
                f"The target {self.name!r} of {origin.path} has over {MOST_LABELS:,} distinct values, "
                "so it holds no classes, and it was not read as numbers."
            )
        self._is_missing += map(self._means_missing, self.tally.words[len(self._is_missing) :])
        return codes, ~np.array([*self._is_missing, True])[codes]

    def holds_numbers(self, is_whole_file: bool, decimal: str | None = None) -> bool:
        """Whether the rows so far show a numeric target. A model with text labels never has one."""
        is_typed_text = self.kind in ("text", "category")
        if self.is_declared or self.is_format_1 or any(isinstance(label, str | bool) for label in self.known):
            return False
        counted = zip(self.tally.words, self.tally.counts.tolist(), strict=True)
        known = set(map(str, self.known))
        new = ((word, count) for word, count in counted if not (word in known or self._means_missing(word)))
        counts = dict(islice(new, MOST_LABELS))
        if self.is_later and len(counts) <= FEW:
            return False
        is_grouped = decimal == "," and self.kind is None and all(map(THOUSANDS.fullmatch, counts))
        if is_grouped and any("." in word for word in counts):  # as a label, 250.000 would be 250
            return True
        is_full = len(self.tally.words) > MOST_LABELS
        return are_measurements(counts, is_typed_text, is_whole_file, is_full)

    def revise_codes(self) -> bool:
        """Judges whether `NA` and `Na` are classes. Returns whether the scan took them for something else."""
        met = set(filter(self.tally.count_of, CODES_OR_MISSING))
        if self.is_declared or self.kind is not None or not met:
            return False
        taken, self._codes = self._codes & met, met - missing_among(self.tally.words)
        if "NA" in met - self._codes and meaning_of_na(self._counts()) == "doubtful":
            others = listed(list(self._counts()), 3)
            raise ValueError(
                f"{self.tally.cell('NA')} may be a missing label, or a class like {others}. "
                f"Give missing=['NA'] to leave such rows out, or {AS_SPELLED}."
            )
        return taken != self._codes

    def settle(self) -> tuple[Label, ...]:
        """Gives each spelling its class, and returns the classes. Known ones keep their spelling and type."""
        counts = self._counts()
        label_of = self._later_labels(counts) if self.known else self._new_labels(counts)
        classes = sorted({*label_of.values(), *self.known})
        dtype = _dtype_of(classes)
        self._labels = np.array([label_of.get(word, classes[0]) for word in self.tally.words], dtype)
        if not self.is_later:
            self._note_rare_labels(counts, label_of)
        return tuple(np.array(classes, dtype).tolist())

    def labels_of(self, codes: Labels) -> NDArray[Any]:
        return self._labels[codes]

    def _counts(self) -> dict[str, int]:
        counted = zip(self.tally.words, self.tally.counts.tolist(), self._is_missing, strict=True)
        return {word: count for word, count, is_missing in counted if not is_missing}

    def _means_missing(self, word: str) -> bool:
        if word in self._codes:
            return False
        is_text = self.is_declared or self.kind in ("text", "category")
        if is_text and not self.is_format_1 and all(isinstance(label, str) for label in self.known[:1]):
            return not word.strip()
        return tidy(word).translate(NARROW).casefold() in MISSING

    def _new_labels(self, counts: dict[str, int]) -> dict[str, Label]:
        if truths := self._truths(counts):
            return truths
        if self.kind in ("text", "category") and not self.is_format_1:
            return self._texts(counts)
        numbers = {word: number for word in counts if (number := exact_value(word)) is not None}
        if words := [word for word in counts if word not in numbers]:
            if self._are_typos(words, counts):
                raise self._stray(words[0])
        elif self.kind == "number" or self.is_format_1 or not are_label_codes(numbers):
            return label_values(numbers) or self._texts(counts)
        elif self._are_typos(odd := [word for word in numbers if CODE.fullmatch(word)], counts):
            for word, number in numbers.items():
                if word not in odd and number == numbers[odd[0]]:
                    raise self._doubt(odd[0], word)
        return self._texts(counts)

    def _truths(self, counts: dict[str, int]) -> dict[str, Label]:
        """Each spelling as a boolean, which some rows may write as 0 or 1. It is empty for other labels."""
        values = {word: TRUTHS.get(word.casefold(), exact_value(word)) for word in counts}
        if not set(values.values()) <= {0, 1} or self.is_declared or self.kind == "text":
            return {}
        if len({word.casefold() in TRUTHS for word in counts}) == 2 and not self.is_format_1:
            self.notes.append(f"took 0 and 1 in {self.name!r} for false and true")
        elif self.kind != "boolean":
            return {}
        return {word: bool(value) for word, value in values.items()}

    def _are_typos(self, words: list[str], counts: dict[str, int]) -> bool:
        """One or two cells must not turn many numbers into text."""
        n_rows = sum(counts[word] for word in words)
        return not self.is_declared and 0 < n_rows < 3 and 10 * n_rows < sum(counts.values())

    def _texts(self, counts: dict[str, int]) -> dict[str, Label]:
        if self.is_format_1 or (are_initials(counts) and not self.is_declared):
            spellings = merged_by(self._key(counts), counts)
        else:
            spellings = Spellings([], []) if self.is_declared else spellings_among(counts)
        if spellings.doubtful and not spellings.case_matters and self.kind is None and not self.is_later:
            raise self._doubt(spellings.doubtful[0][1], spellings.doubtful[0][0])
        self.notes += spelling_notes(self.name, spellings)
        commonest = {word: group[0] for group in spellings.merged for word in group}
        spelled = tidy if self.is_format_1 else str
        return {word: spelled(commonest.get(word, word)) for word in counts}

    def _later_labels(self, counts: dict[str, int]) -> dict[str, Label]:
        if not any(isinstance(label, str) for label in self.known):
            return {word: self._later_number(word) for word in counts}
        key = self._key(self._codes)
        alike: dict[str, list[Label]] = {}
        for label in self.known:
            alike.setdefault(key(str(label)), []).append(label)
        found: dict[str, Label] = {}
        for word in counts:
            if word in self._codes:
                found[word] = word
            elif len(labels := alike.get(key(word), [])) > 1:
                raise ValueError(
                    f"{self.tally.cell(word)} may be any of the labels {listed([*map(str, labels)])}."
                )
            elif labels:
                found[word] = labels[0]
        return found | self._texts({word: count for word, count in counts.items() if word not in found})

    def _key(self, labels: Iterable[str]) -> Callable[[str], str]:
        if self.is_format_1:
            return lambda word: word_key(tidy(word))
        if are_initials(labels):
            return lambda word: spelling_key(word).casefold()
        return spelling_key

    def _later_number(self, word: str) -> Label:
        truth, number = TRUTHS.get(word.casefold()), exact_value(word)
        if isinstance(self.known[0], bool):
            if truth is None and number not in (0, 1):
                raise ValueError(f"{self.tally.cell(word)} is not true or false, as the model's labels are.")
            return bool(truth or number)
        if number is None and truth is not None and set(self.known) == {0, 1}:
            return int(truth)
        if number is None and not self.is_format_1:  # as a regressor's later target may be written
            amount = number_in(word, Marks(self.decimal or ".", self.decimal is not None))
            number = None if amount is None else exact_value(repr(amount))
        if number is None or not (values := label_values({word: number})):
            raise self._stray(word)
        return values[word]

    def _doubt(self, word: str, label: str) -> ValueError:
        return ValueError(
            f"{self.tally.cell(word)} may or may not be the label {listed([label])}. "
            f"Spell them alike if they are one class, or {AS_SPELLED}."
        )

    def _stray(self, word: str) -> ValueError:
        return ValueError(f"{self.tally.cell(word)} is not a number, but the other labels are.")

    def _note_rare_labels(self, counts: dict[str, int], label_of: dict[str, Label]) -> None:
        """Among large classes, a class of one row is most often a misspelling."""
        sizes: Counter[Label] = Counter()
        for word, count in counts.items():
            sizes[label_of[word]] += count
        lone = [str(label) for label, size in sizes.items() if size == 1]
        may_be_counts = len(sizes) - len(lone) > 2 and not any(isinstance(label, str) for label in sizes)
        if lone and sizes.total() >= 10 * len(sizes) and not may_be_counts:
            self.notes.append(f"found only one row with each of the labels {listed(lone)}")
        if codes := sorted(self._codes & counts.keys()):
            self.notes.append(f"took {listed(codes)} for a class, and not for a missing label")


def _dtype_of(classes: list[Label]) -> np.dtype[Any]:
    is_long = any(isinstance(label, str) and len(label) > LONGEST_FIXED_WIDTH for label in classes)
    return np.dtype(object) if is_long else np.array(classes).dtype
