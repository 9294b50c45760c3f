"""How messages reach the user, and how they word counts and lists."""

import contextlib
import os
import sys
import traceback
import unicodedata
import warnings
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

# contextlib's frames lie between this package's, when one of its context managers warns.
LIBRARY_FILES = f"{Path(__file__).parents[1]}{os.sep}", contextlib.__file__
JOINERS = "\u200c\u200d"  # part of ordinary spelling in Persian, Indic scripts and emoji


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Give a warning that points at the first line outside this package, however deep the call is."""
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe()))
    depth = sum(1 for _ in takewhile(lambda file: file.startswith(LIBRARY_FILES), files))
    warnings.warn(message, category, stacklevel=1 + depth)


def printable(text: str) -> str:
    """Escape control characters, as in `\\x1b`, so that text from a file cannot control a terminal."""
    return "".join(letter if _is_harmless(letter) else repr(letter)[1:-1] for letter in text)


def _is_harmless(letter: str) -> bool:
    return letter.isprintable() or letter in JOINERS or unicodedata.category(letter) == "Zs"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(words: Sequence[object], most: int = 12) -> str:
    short = (word[:40] + "..." if isinstance(word, str) and len(word) > 40 else word for word in words[:most])
    shown = ", ".join(map(repr, short))
    return shown if len(words) <= most else f"{shown} and {len(words) - most:,} more"
