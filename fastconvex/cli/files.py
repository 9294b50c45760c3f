"""The flags that name files: how the data is read, and whether the output can be written."""

import argparse
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..io.files.choices import Choices
from ..io.files.output import Descriptor, descriptor_named, is_replaced
from ..io.files.paths import STANDARD_INPUT, expanded
from .advice import with_flags
from .console import progress, tell

SHARED = ("numeric", "ignore", "decimal", "missing", "header", "text_encoding", "offset", "exposure")


def choices_of(options: argparse.Namespace, **own: Any) -> Choices:
    return Choices(**{name: getattr(options, name) for name in SHARED} | own)


def name_of(paths: list[str]) -> str:
    """How messages refer to the data as a whole."""
    first = "standard input" if paths[0] == "-" else paths[0]
    return first if len(paths) == 1 else f"{first} (with {len(paths) - 1:,} more)"


def told(notes: Iterable[str]) -> list[str]:
    """Prints the notes on stderr, reworded in terms of flags, and returns them in that form."""
    progress("")
    reworded = list(map(with_flags, notes))
    for note in reworded:
        tell("note", note)
    return reworded


def check_output(output: str | None, inputs: Iterable[str | None]) -> None:
    """Refuses an output that cannot or must not be written, before any time is spent on the work."""
    if output is None:
        return
    path = Path(output)
    if path.is_dir():
        raise ValueError(f"-o needs a file's name, and {output!r} is a folder.")
    if path.exists() and any(_is_read_from(path, file) for file in expanded(list(filter(None, inputs)))):
        raise ValueError(f"-o would overwrite {output}, which is an input.")
    if descriptor_named(output):
        if not path.exists():
            raise ValueError(f"{output} cannot be written: it is not open.")
    elif path.exists() and not _is_writable(path):
        raise ValueError(f"{output} cannot be written: it is write-protected.")
    elif is_replaced(output) and not _is_writable(folder := path.resolve().parent):
        raise ValueError(f"{output} cannot be written: the folder {folder} is missing or read-only.")


def check_suffix(output: str | None, refused: Iterable[str], instead: str) -> None:
    """Refuses a name that promises a format which the command does not write."""
    if (suffix := Path(output or "").suffix.lower()) in refused:
        raise ValueError(f"-o cannot write a {suffix} file. {instead}")


def is_stdout(output: str | None) -> bool:
    return output is not None and descriptor_named(output) == Descriptor(1, is_ours=True)


def _is_read_from(output: Path, file: Path) -> bool:
    if file == STANDARD_INPUT:  # as in `predict MODEL - -o rows.csv < rows.csv`
        with suppress(OSError):  # it may be closed
            return output.is_file() and os.path.samestat(output.stat(), os.fstat(0))
        return False
    return file.exists() and output.samefile(file)


def _is_writable(path: Path) -> bool:
    return os.access(path, os.W_OK, effective_ids=os.access in os.supports_effective_ids)
