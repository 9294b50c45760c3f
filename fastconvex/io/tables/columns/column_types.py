"""A column's type, from its profile, where neither the user nor the file says. A doubtful one is an error."""

import re
from itertools import compress, repeat
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ....encoding.spelling import MISSING, NO_NUMBER, Marks, amount_in
from ....encoding.words import is_free_text
from .profile import FEW, ColumnProfile

# Codes are numerals that may be categories or identifiers: only their spellings can tell.
ColumnType: TypeAlias = Literal[
    "numbers", "categories", "codes", "free text", "no values", "identifiers", "dates"
]

IDENTIFIER_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid|guid)|id[\W_].*)|.*[a-z]I[dD]")
COUNTER_NAME = re.compile(
    r"No\.?|(?i:nr\.?|#|index|row(.?(names?|number|id))?|unnamed: \d+|__index_level_\d+__)"
)
SERIAL_NAME = re.compile(r"(?i:(.*[\W_])?(no|nr|serial|seq|idx)\.?|serial.?(num|number|no))|.*[a-z]N[or]")
TIME_NAME = re.compile(r"(?i:(.*[\W_])?(years?|yr|age))|.*[a-z](Year|Age)")
CYCLE_NAME = re.compile(r"(?i:.+[\W_]id|doy|.*(day|week|hour|minute).*)|.*[a-z]I[dD]")
MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
ZONE = r"(?-i:Z|[A-Z]{2,5}|\[?\w+/\w+\]?)"
TIME = rf",?[ T](at )?[-+\d:., ]{{1,30}}([ap]\.?m\.?)? ?({ZONE}[-+\d: ]{{0,12}})?"
# With dots, a date needs all its digits or a whole year at the end, since `1.2.10` is a version.
DATE = re.compile(
    r"((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(\d{4}(?P<a>[-/])\d\d?(?P=a)\d\d?|\d\d?(?P<b>[-/])\d\d?(?P=b)(\d\d|\d{4})"
    r"|(\d\d){1,2}\.\d\d\.\d\d|\d\d?\.\d\d?\.(19|20)\d\d"
    rf"|\d\d?[ -]{MONTH}[ -]\d{{2,4}}|{MONTH} \d\d?,? (\d{{4}}|[\d:]{{8}}))({TIME}| {ZONE}( \d{{4}})?)?"
    r"|\d\d?:\d\d:\d\d(\.\d+)?",
    re.IGNORECASE,
)
# Numbers with the other decimal mark, or with a comma that could mean either.
MISREAD_NUMBER = re.compile(r"[-+]?[$€£¥₹]? ?(\d{1,3}([., ']\d{3})+|\d*)[.,]\d+([eE][-+]?\d+)? ?[$€£¥₹%]?")
MEASUREMENT = re.compile(r"[-+(]?[\d.,]+ ?(?P<unit>(?![.,])[^\d\s]{1,8}\d?)")
MISSING_AMONG_NUMBERS = frozenset(
    spelled for word in NO_NUMBER for spelled in (word, word.upper(), word.title())
) | {"Na"}


def infer_type(profile: ColumnProfile, *, is_index: bool, is_typed: bool) -> ColumnType:
    tally = profile.tally
    is_word = ~tally.matching(MISSING_AMONG_NUMBERS.__contains__)
    if profile.n_filled == 0:
        return "no values"
    if profile.n_numbers and not is_word.any():
        return _type_of_numbers(profile, is_index)
    if _share(profile, tally.matching(DATE.fullmatch)) > 0.5:
        return "dates"
    is_mostly_words = tally.n_cells > profile.n_numbers
    if is_mostly_words and is_free_text(tally.words, tally.counts) and _has_letters(profile):
        return "free text"
    if is_typed and not profile.n_numbers:
        return "numbers" if _are_amounts(profile) else type_of_words(profile)
    _refuse_misread_numbers(profile)
    if not profile.n_numbers:
        return type_of_words(profile)
    if not _are_codes(profile, is_word):
        raise ValueError(
            f"{tally.cell(tally.words[is_word.argmax()])} is not a finite number, but the column has "
            f"{profile.n_numbers:,} that are. Correct the cell, or list the column in numeric= (such cells "
            "then count as missing), categorical= or ignore=."
        )
    return "codes"


def type_of_words(profile: ColumnProfile) -> ColumnType:
    """Words are identifiers if nearly all occur once, and hardly any more than twice. Rows get copied."""
    counts = profile.tally.counts
    n_single = np.count_nonzero(counts == 1)
    if n_single == len(counts) >= 5 or n_single > max(0.8 * counts.sum(), FEW / 2):
        n_spaces = sum(map(str.count, profile.tally.words, repeat(" ")))
        if n_spaces >= 1.5 * len(counts) and _has_letters(profile):
            return "free text"
        if counts[counts > 2].sum() < 0.02 * counts.sum():
            return "identifiers"
    return "categories"


def _type_of_numbers(profile: ColumnProfile, is_index: bool) -> ColumnType:
    levels = profile.numbers if profile.is_whole and "(" in profile.units else None
    are_bracketed_codes = levels is not None and len(levels) <= FEW and -100 < levels[0] <= levels[-1] <= 0
    if profile.has_numerals_as_codes or are_bracketed_codes:  # as (1), (2) and (3)
        return "codes"
    if profile.serials is None:
        return "numbers"
    is_cycle = profile.serials.n_runs > 1 and CYCLE_NAME.fullmatch(profile.name)
    is_counter = profile.serials.are_dense() or (profile.serials.are_ordered() and not is_cycle)
    if is_counter and not TIME_NAME.fullmatch(profile.name):
        return "identifiers"
    is_index = is_index or bool(COUNTER_NAME.fullmatch(profile.name))
    is_identifier = is_index or IDENTIFIER_NAME.fullmatch(profile.name)
    if not is_identifier and not (SERIAL_NAME.fullmatch(profile.name) and profile.n_numbers > FEW):
        return "numbers"
    distinct_share, n_restarts = profile.serials.distinct_share(), profile.n_numbers - profile.n_rising
    # Joined tables keep their row numbers, while `shop_id` may go through all the shops again every day.
    if (is_index and profile.n_numbers > FEW * n_restarts) or distinct_share > 0.9:
        return "identifiers"
    if is_identifier and (distinct_share > 0.5 or profile.numbers is None):
        return "identifiers" if is_index else "codes"
    return "numbers"


def _has_letters(profile: ColumnProfile) -> bool:
    """Whether there is over one letter for every two digits. Telephone numbers have spaces too."""
    sample = "".join(word[:200] for word in profile.tally.words[:200])
    return 2 * sum(map(str.isalpha, sample)) > sum(map(str.isdigit, sample))


def _share(profile: ColumnProfile, chosen: NDArray[np.bool_]) -> float:
    """The share of the filled cells that hold the chosen words, estimated from the words in the tally."""
    tally = profile.tally
    return float(tally.counts[chosen].sum() / tally.counts.sum()) * tally.n_cells / profile.n_filled


def _are_amounts(profile: ColumnProfile) -> bool:
    """Whether a column whose declared type is text holds money, percentages or seldom repeated fractions."""
    tally = profile.tally
    signs = "$€£¥₹%." if 2 * len(tally.words) > tally.counts.sum() else "$€£¥₹%"
    if len(tally.words) <= FEW / 2 or _share(profile, tally.matching(re.compile(f"[{signs}]").search)) < 0.5:
        return False
    return all(
        amount_in(word.strip(), Marks(".", True)) is not None or _is_missing(word) for word in tally.words
    )


def _refuse_misread_numbers(profile: ColumnProfile) -> None:
    tally, of_numbers = profile.tally, profile.n_numbers / profile.n_filled
    misread = tally.matching(MISREAD_NUMBER.fullmatch)
    if misread.any() and of_numbers + _share(profile, misread) > 0.5:
        raise ValueError(
            f"{tally.cell(tally.words[misread.argmax()])} has a mark that the file's other numbers do not "
            "explain. Give the decimal mark with decimal=, correct the cell, or list the column in "
            "categorical=."
        )
    measured = tally.matching(MEASUREMENT.fullmatch)
    if measured.sum() > FEW and of_numbers + _share(profile, measured) > 0.9:
        words = list(compress(tally.words, measured))
        if len({match["unit"] for match in map(MEASUREMENT.fullmatch, words) if match}) <= 3:
            raise ValueError(
                f"{tally.cell(words[0])} is a number with a unit or another mark. Write plain numbers, such "
                "as -5087, or list the column in categorical= or ignore=."
            )


def _are_codes(profile: ColumnProfile, is_word: NDArray[np.bool_]) -> bool:
    """Whether numbers among words are names too, as in ticket numbers, or in `2`, `3`, `4` and `5more`."""
    distinct, share = int(is_word.sum()), _share(profile, is_word)
    if distinct > FEW and share >= 0.2:
        return True
    if profile.numbers is None or profile.tally.counts[is_word].sum() < 3:
        return False
    levels = len(profile.numbers)
    are_levels = profile.is_whole and levels <= FEW and profile.n_numbers >= 2 * levels
    are_codes = are_levels or profile.has_numerals_as_codes
    return (are_codes and share >= 0.05) or (distinct > levels and share > 0.5)


def _is_missing(word: str) -> bool:
    return word.strip().casefold() in MISSING | NO_NUMBER
