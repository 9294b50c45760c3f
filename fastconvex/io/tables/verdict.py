"""Whether a surveyed column holds numbers, categories or neither. A doubtful one is an error."""

import re
from typing import Literal, TypeAlias

from .spelling import NO_NUMBER
from .survey import MOST_CATEGORIES, Survey

Verdict: TypeAlias = Literal["numbers", "categories", "no values", "identifiers", "dates", "free text"]

FEW = 20
IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid)|id[\W_].*|index|row(.?(names?|number))?|unnamed: \d+|__index_level_\d+__)"
    r"|.*[a-z]I[dD]"
)
MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE = re.compile(
    rf"(\d{{4}}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3(\d\d|\d{{4}})|\d\d?[ -]{MONTH}[ -]\d{{2,4}}"
    rf"|{MONTH} \d\d?,? \d{{4}})([ T].*)?|\d\d?:\d\d:\d\d(\.\d+)?",
    re.IGNORECASE,
)
# Numbers with the other decimal mark, or with a comma that could mean either.
MISREAD_NUMBER = re.compile(r"[-+]?[$€£¥₹]? ?(\d{1,3}([., ']\d{3})+|\d*)[.,]\d+([eE][-+]?\d+)? ?[$€£¥₹%]?")
MEASUREMENT = re.compile(r"[-+(]?[\d.,]+ ?(?P<unit>[^\d\s]{1,8}\d?)")


def verdict_on(survey: Survey, is_index: bool = False) -> Verdict:
    words = {word: count for word, count in survey.words.items() if word.casefold() not in NO_NUMBER}
    if survey.n_filled == 0:
        return "no values"
    if survey.n_numbers and not words:
        return "identifiers" if _is_identifier(survey, is_index) else "numbers"
    if 2 * sum(count for word, count in words.items() if DATE.fullmatch(word)) > survey.n_filled:
        return "dates"
    _refuse_misread_numbers(survey, words)
    if survey.n_numbers and not _are_codes(survey, words):
        raise ValueError(
            f"{survey.cell(next(iter(words)))} is not a finite number, but the column has "
            f"{survey.n_numbers:,} that are. Mend the cell, or list the column as numeric (such cells then "
            "count as missing), categorical or ignore."
        )
    return _kind_of_text(survey, words)


def _is_identifier(survey: Survey, is_index: bool) -> bool:
    is_varied = survey.numbers is None or 2 * len(survey.numbers) > survey.n_numbers
    if is_index or IDENTIFIER_NAME.fullmatch(survey.name):
        return survey.is_whole and is_varied
    return survey.counts_rows and survey.n_rows > FEW


def _refuse_misread_numbers(survey: Survey, words: dict[str, int]) -> None:
    misread = [word for word in words if MISREAD_NUMBER.fullmatch(word)]
    if misread and 2 * (survey.n_numbers + sum(words[word] for word in misread)) > survey.n_filled:
        raise ValueError(
            f"{survey.cell(misread[0])} has a mark that the file's other numbers do not explain. Give the "
            "decimal mark (decimal), mend the cell, or list the column as categorical."
        )
    units = {word: match["unit"] for word in words if (match := MEASUREMENT.fullmatch(word))}
    share = (survey.n_numbers + sum(words[word] for word in units)) / survey.n_filled
    if len(units) > FEW and len(set(units.values())) <= 3 and share > 0.9:
        raise ValueError(
            f"{survey.cell(next(iter(units)))} is a number with a unit. Remove the units, or list the column "
            "as categorical or ignore."
        )


def _are_codes(survey: Survey, words: dict[str, int]) -> bool:
    """Whether numbers among words are names too, as in ticket numbers, or in `2`, `3`, `4` and `5more`."""
    n_words = sum(words.values())
    if len(words) > FEW and 5 * n_words >= survey.n_filled:
        return True
    if survey.numbers is None or n_words < 3:
        return False
    levels = len(survey.numbers)
    are_levels = survey.is_whole and levels <= FEW and survey.n_numbers >= 2 * levels
    return (are_levels and 20 * n_words >= survey.n_filled) or (
        len(words) > levels and n_words > survey.n_numbers
    )


def _kind_of_text(survey: Survey, words: dict[str, int]) -> Verdict:
    distinct = len(survey.words) + (0 if survey.numbers is None else len(survey.numbers))
    filled = survey.n_filled
    is_wordy = sum((word.count(" ") + 1) * count for word, count in words.items()) >= 4 * filled
    if is_wordy and distinct > 3 and 4 * sum(count == 1 for count in words.values()) >= distinct:
        return "free text"
    is_varied = distinct > max(filled / 2, FEW / 2) or distinct == filled >= 5
    return (
        "identifiers" if is_varied or survey.numbers is None or distinct > MOST_CATEGORIES else "categories"
    )
