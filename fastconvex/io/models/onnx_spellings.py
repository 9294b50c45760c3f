"""The spellings that the encoder accepts for a category, as regular expressions in RE2's syntax.

ONNX Runtime cannot change letter case without a system locale, strip tabs or compose accents. So a graph
cannot compute the keys of `encoding/spelling.py`, and matches the set of strings that have each key instead.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from functools import cache

from ...encoding.encoding import Column, Encoding
from ...encoding.spelling import (
    MISSING,
    NARROW,
    PLAIN_NUMBER,
    is_case_sensitive,
    is_case_sensitive_in_format_1,
    spelling_key,
    tidy,
    word_key,
)

SPACE = r"[\t-\r\x1c-\x1f\x85\pZ]"  # what `str.split` splits at
DOT, ZERO, PLUS = r"[.\x{ff0e}]", r"[0\x{ff10}]", r"[+\x{ff0b}]"  # each with its full-width form
INNER_CAPITAL = r"(?s:.*[a-z\x{ff41}-\x{ff5a}]\p{Nd}*[A-Z\x{ff21}-\x{ff3a}](?:\PM.*)?)"
LAST_LETTER = 0x2FFFF  # no later character has another case or form

Transform = Callable[[str], str]


def spelling_rules(encoding: Encoding, column: Column, known: dict[str, int]) -> list[dict[str, int]]:
    """Groups of patterns, each with its category's index, in the order of the `Encoder`'s rules.

    The first group that matches decides. Two patterns of one group never match the same string.
    `known` has the encoder's answers for the categories and other words that it may not find by their key.
    """
    key_of = word_key if encoding.version == 1 else spelling_key
    keeps_case = is_case_sensitive_in_format_1 if encoding.version == 1 else is_case_sensitive
    by_key = {word: column.place_by(key_of, word) for word in known}
    special = {
        _pattern(word, _composed): place
        for word, place in known.items()
        if word == tidy(word) and (by_key[word] != place or _folded(word) in MISSING)
    }
    missing = "|".join(_pattern(word, _folded) for word in sorted(MISSING))
    codes, words = {}, {}
    for category, place in column.places.items():
        if category is None or by_key[category] != place:
            continue
        key = key_of(category)
        if encoding.version == 1 and PLAIN_NUMBER.fullmatch(key):
            codes[f"{_any_numeral(key)}|{_dotted(key, _narrowed)}"] = place
        elif re.fullmatch(r"-?\d+", key):
            codes[f"{PLUS}?{_pattern(key, _narrowed)}(?:{DOT}{ZERO}+)?|{_dotted(key, _narrowed)}"] = place
        elif keeps_case(key):
            codes[_dotted(key, _narrowed)] = place
        else:
            words[_dotted(key, _folded)] = place
    unseen = {INNER_CAPITAL: column.width} if words and encoding.version > 1 else {}
    return [special, {missing: column.places.get(None, column.width)}, codes, unseen, words]


def padded(pattern: str) -> str:
    return f"{SPACE}*(?:{pattern}){SPACE}*"


def _any_numeral(key: str) -> str:
    """The numerals with that `word_key`, which may have leading and trailing zeros."""
    if "e" in key:
        return _pattern(key, _narrowed)
    if key == "0":
        sign = f"(?:{PLUS}|{_pattern('-', _narrowed)})?"
        return f"{PLUS}?{ZERO}+|{sign}(?:{ZERO}+{DOT}|{ZERO}*{DOT}{ZERO}+)"
    sign = _pattern("-", _narrowed) if key.startswith("-") else f"{PLUS}?"
    whole, _, fraction = key.lstrip("-").partition(".")
    if fraction:
        return f"{sign}{ZERO}*{_pattern(whole.lstrip('0') + '.' + fraction, _narrowed)}{ZERO}*"
    digits = f"{ZERO}*{_pattern(whole, _narrowed)}"
    return f"{sign}{digits}(?:{DOT}{ZERO}*)?" + (f"|{PLUS}{sign}{digits}" if key.startswith("-") else "")


def _dotted(key: str, transform: Transform) -> str:
    """A key has lost any full stops at its end, unless it has nothing else."""
    return _pattern(key, transform) + (f"{DOT}{'+' if key.endswith(' ') else '*'}" if key.strip(".") else "")


def _pattern(text: str, transform: Transform) -> str:
    """The strings that `transform` turns into the text, with any run of white space for each space."""
    sources, parts = _sources(transform), []
    while text:
        size = next((size for size in (3, 2) if size <= len(text) and text[:size] in sources), 1)
        letters = "".join(_letter(letter, transform) for letter in text[:size])
        # One character may stand for several, as the German sharp s does for "ss".
        parts.append(letters if size == 1 else _either([letters, *sources[text[:size]]]))
        text = text[size:]
    return "".join(parts)


def _letter(letter: str, transform: Transform) -> str:
    if letter == " ":
        return f"{SPACE}+"
    return _either([*_forms(letter), *_sources(transform).get(letter, ())])


def _either(patterns: list[str]) -> str:
    distinct = list(dict.fromkeys(patterns))
    return distinct[0] if len(distinct) == 1 else f"(?:{'|'.join(distinct)})"


def _forms(letter: str) -> list[str]:
    """With its accents composed, and decomposed."""
    return [re.escape(letter), re.escape(unicodedata.normalize("NFD", letter))]


@cache
def _sources(transform: Transform) -> dict[str, list[str]]:
    """The inverse of `transform` on single characters, as patterns."""
    sources = defaultdict[str, list[str]](list)
    for letter in map(chr, range(LAST_LETTER + 1)):
        if (result := transform(letter)) != letter:
            sources[result] += _forms(letter)
    return dict(sources)


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _narrowed(text: str) -> str:
    return _composed(text).translate(NARROW)


def _folded(text: str) -> str:
    return _narrowed(text).casefold()
