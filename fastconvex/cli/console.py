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
    """One line, whatever the message holds."""
    progress("")
    print(f"fastconvex: {kind}: {printable(' '.join(message.split()))}", file=sys.stderr)


def progress(doing: str) -> None:
    """A line that the next one overwrites, on a terminal only."""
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
    """After an empty line. Numbers are aligned to the right, and the column of text to the left."""
    table = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    widths[text_column] *= -1
    say()
    for row in table:
        say("  ".join(cell.rjust(n).ljust(-n) for cell, n in zip(row, widths, strict=True)).rstrip())


def json_text(results: dict[str, Any]) -> str:
    """JSON has no infinity or NaN, so they become null."""
    return json.dumps(_finite(results), allow_nan=False)


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
