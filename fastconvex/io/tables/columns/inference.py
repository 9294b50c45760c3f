"""The features of a training table, inferred from the profiles of its columns."""

from bisect import bisect_left
from collections import defaultdict
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from ....encoding.cells import Cells, Origin
from ....encoding.encoder import TRUTHS
from ....encoding.encoding import Column
from ....encoding.spelling import PLAIN_NUMBER
from ....encoding.words import Vocabulary
from ....runtime.messages import listed
from ..formats.table_file import Names
from ..plan import Plan, Use
from .column_types import ColumnType, infer_type, type_of_words
from .profile import FEW, ColumnProfile, Tally
from .spellings import Spellings, are_initials, is_answer, missing_among, spelling_notes, spellings_among

MOST_CATEGORIES = 1_000_000
MOST_JUDGED = 100_000, 1 << 24  # words and letters: enough to tell what a column holds


class FeatureInference:
    def __init__(self, plan: Plan, names: Names) -> None:
        self.plan, self.names = plan, names
        self.vocabularies = {name: Vocabulary() for name, use in plan.features.items() if use == "text"}
        self.profiles = {
            name: ColumnProfile(
                Tally(name, MOST_CATEGORIES + 1) if use == "category" else Tally(name, *MOST_JUDGED)
            )
            for name, use in plan.features.items()
            if use != "text"
        }
        self.notes: list[str] = []

    def add(self, name: str, cells: Cells, origin: Origin, held_out: NDArray[np.bool_] | None) -> Cells:
        """Profile a piece. Returns its cells without the words that a tally holds. `restored` adds them."""
        if name in self.vocabularies:
            learnt = cells if held_out is None else cells.take(~held_out)
            self.vocabularies[name].add(learnt.words, learnt.word_counts())
            return cells
        profile = self.profiles[name]
        if self.plan.features[name] == "number":
            truths = np.array([*(TRUTHS.get(word.casefold(), np.nan) for word in cells.words), np.nan])
            numbers = np.fmax(cells.numbers, truths[cells.word_codes()])
            profile.add(Cells(numbers, units=cells.units), origin, held_out)
            return cells
        codes = profile.add(cells, origin, held_out)
        if len(profile.tally.words) > MOST_CATEGORIES and self.plan.features[name] == "category":
            raise ValueError(
                f"The column {name!r} has over {MOST_CATEGORIES:,} categories. List it in ignore=."
            )
        return Cells(cells.numbers if profile.n_numbers else np.empty(0), [], codes)

    def restored(self, name: str, cells: Cells, n_rows: int) -> Cells:
        if self.plan.features[name] in ("text", "number"):
            return cells
        numbers = cells.numbers if len(cells.numbers) else np.broadcast_to(np.nan, n_rows)
        return Cells(numbers, self.profiles[name].tally.words, cells.codes)

    def revise_plan(self) -> bool:
        """Judges the columns that are in doubt. Returns whether any has to be read again, in another way."""
        plan, again = self.plan, dict[str, Use]()
        for name in [name for name, use in plan.features.items() if use in ("auto", "codes")]:
            profile = self.profiles[name]
            holds = self._type_of(profile)
            if holds == "free text":
                again[name] = "text"
            elif holds == "codes":
                again[name] = "codes"
                plan.notes += _why_codes(profile)
            elif holds == "numbers":
                again |= {} if profile.n_numbers else {name: "number"}
            elif holds == "categories":
                again |= {name: "category"} if self._has_lost_words(profile) else {}
            else:
                del plan.features[name]
                if holds != "no values" or name not in self.names.padding:
                    plan.left_out[name] = holds
        plan.features |= again
        return bool(again)

    def columns(self) -> tuple[Column, ...]:
        found = {name: self._column(name) for name in self.plan.features}
        reasons = self.plan.left_out | {name: "no values" for name, column in found.items() if not column}
        left_out = defaultdict(list)
        for name in sorted(reasons, key=self.names.places.__getitem__):
            left_out[reasons[name]].append(name)
        self.notes += [f"left out {listed(names, 100)} ({reason})" for reason, names in left_out.items()]
        if not (columns := tuple(filter(None, found.values()))):
            raise ValueError(
                f"{self.names.path} has no usable column: {'; '.join(self.notes) or 'all are ignored'}. "
                "List a column in numeric=, categorical= or text= to keep it."
            )
        if repeated := self.names.repeated:
            self.notes.append(f"numbered the columns that share the name {listed(sorted(repeated))}")
        return columns

    def _type_of(self, profile: ColumnProfile) -> ColumnType:
        if self.plan.features[profile.name] == "codes":
            return type_of_words(profile)
        is_index, is_typed = profile.name == self.names.index, profile.name in self.plan.typed
        return infer_type(profile, is_index=is_index, is_typed=is_typed)

    def _has_lost_words(self, profile: ColumnProfile) -> bool:
        """Whether the tally overflowed, or the scan may have read the codes `NA` and `Na` as missing."""
        if not profile.tally.is_complete:
            return True
        is_parsed = self.plan.features[profile.name] == "auto" and profile.name not in self.plan.typed
        codes = [word for word in profile.tally.words if len(word) <= 2 and not is_answer(word)]
        return is_parsed and profile.n_filled < profile.n_rows and bool(codes) and not are_initials(codes)

    def _column(self, name: str) -> Column | None:
        if name in self.vocabularies:
            if column := self.vocabularies[name].column(name):
                self.notes.append(
                    f"read {name!r} as free text, with a feature for each of {column.width:,} words"
                )
            return column
        profile = self.profiles[name]
        if profile.n_numbers:
            if profile.twins:
                self.notes.append(
                    f"took {listed(profile.twins)} in {name!r} for one number: "
                    "list the column in categorical= if they are codes"
                )
            self.notes += _mixed_currencies(profile)
            return Column(name, fill=profile.mean, has_missing=profile.n_numbers < profile.n_rows)
        if self.plan.features[name] == "number":
            raise ValueError(f"The column {name!r} is listed in numeric=, but it has no number.")
        is_typed, merges = name in self.plan.typed, name not in self.plan.declared
        words = profile.tally.words
        if is_typed and merges and len(words) > FEW and all(map(PLAIN_NUMBER.fullmatch, words)):
            self.notes.append(
                f"read {name!r} as categories, since its type is text: list it in numeric= for numbers"
            )
        return _category_column(profile, is_typed=is_typed, merges=merges, notes=self.notes)


def _why_codes(profile: ColumnProfile) -> list[str]:
    if words := profile.tally.words:
        word = listed([words[profile.tally.counts.argmax()]])
        return [f"read {profile.name!r} as spelled, since it mixes numbers with words like {word}"]
    return [f"read {profile.name!r} as spelled, since its numbers look like codes"]


def _mixed_currencies(profile: ColumnProfile) -> list[str]:
    if len(currencies := sorted(profile.units - {"", "%", "("})) > 1:
        return [f"took {listed(currencies)} in {profile.name!r} for one currency"]
    return []


def _category_column(
    profile: ColumnProfile, *, is_typed: bool, merges: bool, notes: list[str]
) -> Column | None:
    """Only the commonest spelling of a word becomes a category. The encoder matches the others to it."""
    tally = profile.tally
    learnt = tally.counts - tally.held_out
    words = tally.words if learnt.all() else list(compress(tally.words, learnt.tolist()))
    dropped = set() if is_typed else missing_among(tally.words).intersection(words)
    has_missing = bool(dropped) or learnt.sum() < profile.n_rows - profile.n_held_out
    spellings = Spellings([], [])
    if merges:
        counts = dict(zip(words, learnt[learnt > 0].tolist(), strict=True))
        for word in dropped:
            del counts[word]
        spellings = spellings_among(counts)
        dropped.update(word for group in spellings.merged for word in group[1:])
        notes += spelling_notes(profile.name, spellings)
    if dropped:
        words = [word for word in words if word not in dropped]
    if not words:
        return None
    categories = *_in_order(words), *([None] if has_missing else [])
    return Column(profile.name, categories=categories, exact=spellings.case_matters)


def _in_order(words: list[str]) -> list[str]:
    """Numerals by value, and then the others by the alphabet, whatever the order of the rows."""
    words = sorted(words)
    start, stop = bisect_left(words, "+"), bisect_left(words, ":")  # only these can begin a numeral
    is_numeral = list(map(bool, map(PLAIN_NUMBER.fullmatch, words[start:stop])))
    numerals = sorted(compress(words[start:stop], is_numeral), key=float)
    words[start:stop] = [word for word, taken in zip(words[start:stop], is_numeral, strict=True) if not taken]
    return numerals + sorted(words, key=str.casefold)
