"""Results go to stdout, and all else to stderr."""

import json
import math
import sys
from collections.abc import Iterable
from typing import Any

CLEAR_LINE = "\r\x1b[K"


def tell(kind: str, message: str) -> None:
    """One line, whatever the message holds."""
    progress("")
    print(f"fastconvex: {kind}: {printable(' '.join(message.split()))}", file=sys.stderr)


def tell_notes(notes: Iterable[str]) -> None:
    for note in notes:
        tell("note", note)


def progress(doing: str) -> None:
    """A line that the next one overwrites, on a terminal only."""
    if sys.stderr.isatty():
        print(CLEAR_LINE + printable(doing), end="", file=sys.stderr, flush=True)


def show(name: str, value: str) -> None:
    print(f"{name:16}{printable(value)}")


def printable(text: str) -> str:
    """A file's text must not steer the terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def json_text(results: dict[str, Any]) -> str:
    """JSON has no infinity or NaN, so they become null."""
    return json.dumps(_finite(results), allow_nan=False)


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
