"""When spelling matters: which words are one category, which mean missing, and which numerals are codes."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from itertools import compress, repeat
from typing import Literal, NamedTuple

import numpy as np

from ...._kernels.arrays import Floats
from ....encoding.cells import Cells
from ....encoding.encoding import Label
from ....encoding.spelling import NARROW, PLAIN_NUMBER, SHORT_CODE, spelling_key, tidy
from ....runtime.messages import listed
from ..formats.table_file import MISSING_IN_ANY_CASE

CODES_OR_MISSING = frozenset({"NA", "Na", "na"})
INITIALS = ({"y", "n"}, {"t", "f"}, {"m", "f"})
ANSWERS = {"yes", "no", "ok", "true", "false", "ja", "si", "da", "ne"}
# Three letters with a vowel, or any outside ASCII: a word, which `tcp` or `A12` need not be.
SYLLABLE = re.compile(r"(?=[a-z]{3})[a-z]{0,2}[aeiouy]|[^\W\d_a-z]|^(no|ok|on|up)$")
NUMBERED_CODE = re.compile(r"[a-z]{3}[-+\d]+")  # as `Baa1`, which is no word despite its vowel
MOST_VERSIONS = 20
SAMPLE = 1000
PADDED = re.compile(r"0\d+")
LONG = re.compile(r"[-+]?\d{16,}")
FINAL_ZERO = re.compile(r"\d+\.\d*[1-9]0+")
CODE = re.compile(r"[-+]?0\d.*|\d+e\d+|.*e[-+]?\d{3,}", re.IGNORECASE)  # as in 0420 or 1E5


class Spellings(NamedTuple):
    merged: list[list[str]]  # the spellings of one word, with the commonest first
    doubtful: list[list[str]]  # these differ in letter case, which may or may not have a meaning
    case_matters: bool = False  # because the column has codes such as `AAA` and `Aaa`


def spellings_among(counts: dict[str, int]) -> Spellings:
    merged, doubtful = [], []
    for alike in _alike(list(counts)):
        alike.sort(key=lambda word: (-counts[word], word))
        keys = set(map(spelling_key, alike))
        if len(keys) > 1 and all(map(SHORT_CODE.fullmatch, keys)):
            if counts[alike[1]] < 3 and 10 * counts[alike[1]] < counts[alike[0]]:  # it may be a typo
                doubtful.append(alike)
            elif len(alike[0]) > 1:
                return Spellings([], [alike], case_matters=True)
        elif len(keys) == 1 and (_is_word(min(keys)) or len(set(map(_bare, alike))) == 1):
            merged.append(alike)
        else:
            doubtful.append(alike)
    return Spellings(merged, doubtful)


def merged_by(key: Callable[[str], str], counts: dict[str, int]) -> Spellings:
    groups = defaultdict(list)
    for word in sorted(counts, key=lambda word: (-counts[word], word)):
        groups[key(word)].append(word)
    return Spellings([group for group in groups.values() if len(group) > 1], [])


def is_answer(word: str) -> bool:
    return word.casefold() in ANSWERS


def are_initials(words: Iterable[str]) -> bool:
    """Whether the words are a pair of initials in either case, such as `Y`, `y` and `N`."""
    return {_bare(word).casefold() for word in words} in INITIALS


def meaning_of_na(others: Iterable[str]) -> Literal["code", "missing", "doubtful"]:
    """`NA` is North America beside `EU`, and a missing cell beside `yes` and `no`."""
    words = [word for word in others if not is_answer(word)]
    if any(len(word) == 2 and word.isalpha() and word.isascii() for word in words):
        return "code"
    return "doubtful" if words and all(re.fullmatch("[A-Z]{3,5}", word) for word in words) else "missing"


def missing_among(words: list[str]) -> set[str]:
    """The words of an untyped column that stand for a missing cell. Among words, `Na` is sodium."""
    found = set((MISSING_IN_ANY_CASE | CODES_OR_MISSING).intersection(words))
    if found.isdisjoint(CODES_OR_MISSING):
        return found
    others = [word for word in words if word not in found]
    if "Na" in found and (not others or any(word[0].isalpha() and not is_answer(word) for word in others)):
        return found - CODES_OR_MISSING
    return found - CODES_OR_MISSING if meaning_of_na(others) == "code" else found


def _is_word(key: str) -> bool:
    return bool(SYLLABLE.search(key)) and not NUMBERED_CODE.fullmatch(key)


def _bare(word: str) -> str:
    """The word in its own letter case, but without the differences that never have a meaning."""
    key, word = spelling_key(word), tidy(word).translate(NARROW)
    return key if key.upper() == key.lower() else word.rstrip(".")


def _alike(words: list[str]) -> list[list[str]]:
    """The groups of words that are equal apart from padding, final marks and letter case."""
    # A looser key, which needs no Python loop, first rules out most words.
    rough = words if "".join(words).isascii() else list(map(str.translate, map(tidy, words), repeat(NARROW)))
    rough = list(map(str.strip, map(str.casefold, map("".join, map(str.split, rough))), repeat("+")))
    rough = list(map(str.rstrip, map(str.removesuffix, rough, repeat(".0")), repeat(".")))
    shared = (
        {key for key, count in Counter(rough).items() if count > 1} if len(set(rough)) < len(rough) else ()
    )
    groups = defaultdict(list)
    for word in compress(words, map(shared.__contains__, rough)):
        groups[spelling_key(word).casefold()].append(word)
    return [group for group in groups.values() if len(group) > 1]


def spelling_notes(name: str, spellings: Spellings) -> list[str]:
    return [
        f"{done} in {name!r}, such as {listed(groups[0], 3)}"
        for done, groups in (
            ("merged spellings", spellings.merged),
            ("kept spellings apart", spellings.doubtful),
        )
        if groups
    ]


def judge_numerals(numbers: Floats, spelled: Cells) -> tuple[bool, Sequence[str]]:
    """Whether reading these numerals as numbers loses what tells them apart, and two spellings of one."""
    words, twins = spelled.words, _twins(numbers, spelled)
    are_long = [bool(LONG.fullmatch(word)) for word in words[:SAMPLE]]
    if 2 * sum(are_long) > len(are_long) or any(all(map(LONG.fullmatch, two)) for two in twins):
        return True, ()
    count = spelled.word_counts()
    # A stray `07` among ages is a typo, and so is `3.10` among many measurements.
    if padded := [two for two in twins if PADDED.fullmatch(two[1])]:
        is_common = 20 * count[list(map(bool, map(PADDED.fullmatch, words)))].sum() >= len(numbers)
        return is_common or any(len(two[1]) > 2 and twins[two][1] > 2 for two in padded), padded[0]
    if fractions := [two for two in twins if FINAL_ZERO.fullmatch(two[1])]:
        recur = len(words) <= MOST_VERSIONS and any(min(twins[two]) > 2 for two in fractions)
        return recur or _are_versions(words), fractions[0]
    return False, ()


def _twins(numbers: Floats, spelled: Cells) -> dict[tuple[str, str], tuple[int, int]]:
    """Pairs of spellings of one number, with the shorter first, and how often each came."""
    words, counts = spelled.words, spelled.word_counts()
    values = np.full(len(words) + 1, np.nan)
    values[spelled.word_codes()] = numbers
    order = np.argsort(values[:-1])
    ties = np.flatnonzero(values[order[1:]] == values[order[:-1]]).tolist()
    pairs = (sorted(order[tie : tie + 2].tolist(), key=lambda at: len(words[at])) for tie in ties)
    return {(words[short], words[long]): (counts[short], counts[long]) for short, long in pairs}


def _are_versions(words: list[str]) -> bool:
    """Their second parts count on from 9 to 10 and 11. Measurements would have `.05` or `.95` too."""
    minors = set(re.findall(r"\.(\d+)", " ".join(words)))
    return {"9", "10", "11"} <= minors and not any(re.match(r"[09]\d", minor) for minor in minors)


def exact_value(word: str) -> Decimal | None:
    word = word.strip().translate(NARROW)
    return Decimal(word) if PLAIN_NUMBER.fullmatch(word) and len(word.lower().partition("e")[2]) < 5 else None


def are_label_codes(numbers: dict[str, Decimal]) -> bool:
    """Whether the numerals say more than their values: `0420`, or `3.10` beside `3.9`."""
    fractions = [number for number in numbers.values() if number != number.to_integral_value()]
    widths = {number.as_tuple().exponent for number in fractions}
    is_padded = len(widths) > 1 and any(number.as_tuple().digits[-1] == 0 for number in fractions)
    has_exponent = any("e" in word.lower() for word in numbers)
    return any(map(CODE.fullmatch, numbers)) or (is_padded and not has_exponent)


def label_values(numbers: dict[str, Decimal]) -> dict[str, Label]:
    """Each numeral as an int64, or else as a float. It is empty if that type cannot tell them apart."""
    if all(number == number.to_integral_value() for number in numbers.values()):
        fits = all(-(2**63) <= number < 2**63 for number in numbers.values())
        return {word: int(number) for word, number in numbers.items()} if fits else {}
    values: dict[str, Label] = {word: float(number) for word, number in numbers.items()}
    are_apart = len(set(values.values())) == len(set(numbers.values()))
    return values if are_apart and np.isfinite(list(values.values())).all() else {}
