"""Checks of an output's path, made before the work whose result would be lost."""

import os
from collections.abc import Iterable
from pathlib import Path


def check_output(output: str | None, inputs: Iterable[str | None]) -> None:
    if output is None:
        return
    path = Path(output)
    if path.is_dir():
        raise ValueError(f"-o needs a file's name, and {output!r} is a folder.")
    if not path.exists() and not os.access(path.parent, os.W_OK):
        raise ValueError(f"{output} cannot be written: {path.parent} is missing or read-only.")
    if path.exists() and any(given and Path(given).exists() and path.samefile(given) for given in inputs):
        raise ValueError(f"-o would overwrite {output}, which is an input.")
