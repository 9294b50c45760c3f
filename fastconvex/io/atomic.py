"""Writing a file so that it is either whole or as it was before."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from .choices import FilePath


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` when the block ends without an error."""
    if Path(path).exists() and not Path(path).is_file():  # a pipe or a device must not be replaced
        with open(path, "wb") as device:
            yield device
        return
    final = Path(path).resolve()
    partial = final.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with open(partial, "xb") as file:
            if final.exists():
                shutil.copymode(final, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(final)
    except OSError as error:
        if error.filename == str(partial):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        partial.unlink(missing_ok=True)
