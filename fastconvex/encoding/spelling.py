"""What a cell's text means: a number, nothing, or a word that may be spelled in several ways.

`io/models/onnx_spellings.py` has the rules for categories as regular expressions. Change both together.
"""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

MISSING = {"", "?", "na", "n/a", "n.a.", "nan", "null", "<na>", "\\n"} | {
    f"#{error}" for error in ("n/a", "na", "div/0!", "value!", "ref!", "num!", "name?", "null!")
}
NO_NUMBER = {"-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "none"}  # missing only among numbers

PLAIN_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
AMOUNT = re.compile(r"([-+]?)[$€£¥₹]? ?([-+]?[\d.,][\d.,' ]*?(?:[eE][-+]?\d+)?) ?([$€£¥₹%]?)")
DOLLAR_PREFIX = re.compile(r"(?<![^-+(])[A-Z]{1,2}(?=\$)")  # as in R$ and US$
BRACKETED = re.compile(r"([$€£¥₹]? ?)\(([^-+()]+)\)( ?[$€£¥₹%]?)")
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?P<mark>[, '])\d{3}((?P=mark)\d{3})*(\.\d*)?")
EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
SIMPLE_FRACTION = re.compile(r"-?\d+[.,]\d+")
LONG_FRACTION = re.compile(r"(?=.{13})-?\d{1,8}\.\d+(e-\d+)?")
WHOLE_NUMBER = re.compile(r"\+?(-?\d+)(\.0+)?")
# Letter case has a meaning in `Co` and `CO`, `Aa1` and `AA1`, or `Aaa` and `AAA`.
SHORT_CODE = re.compile(r"(?!(no|ok|on|up)$)([^\W\d]{1,2}|([^\W\d])\3+)[-+\d]?", re.IGNORECASE)
INNER_CAPITAL = re.compile(r"[a-z]\d*[A-Z]")
ALL_ONES = str.maketrans("23456789", "1" * 8)
SWAPPED = str.maketrans(".,", ",.")
# Full-width letters and digits, and the typographic minus. NFKC would also turn 10² into 102.
NARROW = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)} | {ord("\N{MINUS SIGN}"): ord("-")}


class Marks(NamedTuple):
    """A file's decimal mark. Unless that `is_sure`, the mark in `1,234` never groups thousands."""

    decimal: str
    is_sure: bool


def tidy(text: str) -> str:
    """The text with accents composed (NFC), no padding, and single spaces between words."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def name_key(name: str) -> str:
    """Equal for names of a column that differ only in case, spaces, hyphens, underscores or a first `#`."""
    return re.sub(r"^#(?=.)|[ _-]", "", tidy(name).translate(NARROW).casefold())


def spelling_key(word: str) -> str:
    """Equal for variant spellings of one word: `Yes`, `yes ` and `YES.`, or `7` and `7.0`.

    Codes keep what tells them apart: `0420` and `420`, `3.1` and `3.10`, `AAA` and `Aaa`, `aBc` and `Abc`.
    """
    word = tidy(word).translate(NARROW)
    if whole := WHOLE_NUMBER.fullmatch(word):
        return whole[1]
    word = word.rstrip(".") or word
    return word if is_case_sensitive(word) else word.casefold()


def is_case_sensitive(word: str) -> bool:
    return bool(SHORT_CODE.fullmatch(word) or INNER_CAPITAL.search(word))


def word_key(word: str) -> str:
    """A looser `spelling_key`, which compares numerals by value. Models of format 1 match by it."""
    word = word.translate(NARROW)
    if whole := re.fullmatch(r"\+?(-?)0*(\d+)", word):
        return whole[1] + whole[2]
    if PLAIN_NUMBER.fullmatch(word):
        return number_text(float(word))
    word = word.rstrip(".") or word
    return word if is_case_sensitive_in_format_1(word) else word.casefold()


def is_case_sensitive_in_format_1(word: str) -> bool:
    return len(word) <= 2 and word.casefold() != "no"


def decimal_key(word: str) -> str:
    """Equal for `7,5` and `7.5`, and for `2,0`, `2.0` and `2`. In `1,234` the mark may group thousands."""
    if SIMPLE_FRACTION.fullmatch(word) and not EITHER_WAY.fullmatch(word):
        return word.replace(",", ".").removesuffix(".0")
    return word


def float32_key(word: str) -> str:
    """Equal for `0.2` and `0.20000000298023224`, which is the float32 0.2 printed as a double."""
    if LONG_FRACTION.fullmatch(word) and float(single := np.float32(word)) == float(word):
        return number_text(float(str(single)))
    return word


def number_text(number: float) -> str:
    return str(int(number)) if number.is_integer() and abs(number) < 1e16 else repr(number)


def number_in(word: str, marks: Marks) -> float | None:
    """The word's number, or None. It may be formatted: `$1,234.50`, `1 234,5`, and `12%`, which is 0.12."""
    if not (amount := AMOUNT.fullmatch(word.translate(NARROW))):
        return None
    digits = amount[1] + (amount[2].translate(SWAPPED) if marks.decimal == "," else amount[2])
    if GROUPED.fullmatch(digits) and (marks.is_sure or not EITHER_WAY.fullmatch(digits)):
        digits = re.sub("[, ']", "", digits)
    if not PLAIN_NUMBER.fullmatch(digits) or not math.isfinite(number := float(digits)):
        return None
    return number / 100 if amount[3] == "%" else number


def amount_in(word: str, marks: Marks) -> float | None:
    """As `number_in`, but also for `R$ 5` and for an accountant's `(5,087)`, which is negative."""
    word = DOLLAR_PREFIX.sub("", word) if "$" in word else word
    if "(" in word and (bracketed := BRACKETED.fullmatch(word)):
        word = "-" + "".join(bracketed.groups()).strip()
    return number_in(word, marks)


def marks_shown(cells: Iterable[str]) -> Marks | None:
    """The decimal mark, by a vote of the cells that only one mark can explain. None if there are none."""
    votes = {".": 0, ",": 0}
    shapes = Counter(tidy(cell).translate(ALL_ONES) for cell in cells)  # far fewer than the cells
    for word, count in shapes.items():
        readings = [mark for mark in votes if amount_in(word, Marks(mark, True)) is not None]
        if len(readings) == 1:
            votes[readings[0]] += count
    if not any(votes.values()):
        return None
    fewer, more = sorted(votes.values())
    return Marks("," if votes[","] > votes["."] else ".", more >= 3 and more > 20 * fewer)
