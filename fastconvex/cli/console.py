"""Results go to stdout, and all else to stderr."""

import json
import math
import shutil
import sys
from collections.abc import Sequence
from typing import Any

from ..io.files.errors import naming
from ..runtime.messages import printable

STDOUT = "standard output"  # as errors name it


def tell(kind: str, message: str) -> None:
    """Prints a note, a warning or an error on stderr, always as a single line."""
    progress("")
    print(f"fastconvex: {kind}: {printable(' '.join(message.split()))}", file=sys.stderr)


def progress(doing: str) -> None:
    """If stderr is a terminal, shows a status line there, which the next one overwrites."""
    if sys.stderr.isatty():
        print(_clear_line() + printable(doing), end="", file=sys.stderr, flush=True)


def _clear_line() -> str:
    """The older console of Windows would show an escape sequence as text."""
    return f"\r{' ' * (shutil.get_terminal_size().columns - 1)}\r" if sys.platform == "win32" else "\r\x1b[K"


def say(line: str = "") -> None:
    with naming(STDOUT):
        print(line)


def show(name: str, value: str) -> None:
    say(f"{name:16}{printable(value)}")


def show_table(rows: Sequence[Sequence[str]], text_column: int = 0) -> None:
    """Prints an empty line and a table. `text_column` is aligned to the left, and the others to the right."""
    table = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    widths[text_column] *= -1
    say()
    for row in table:
        say("  ".join(cell.rjust(n).ljust(-n) for cell, n in zip(row, widths, strict=True)).rstrip())


def json_text(results: dict[str, Any]) -> str:
    """JSON has no infinity or NaN, so they become null."""
    try:
        return json.dumps(results, allow_nan=False)
    except ValueError:  # the search is slow on a long list of predictions, so it is made only if needed
        return json.dumps(_finite(results))


def _finite(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_finite, value))
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
