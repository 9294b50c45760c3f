"""Where every writer's bytes go: a file is replaced atomically, and a device or a pipe is written to."""

import io
import os
import re
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from .choices import FilePath
from .errors import naming

DESCRIPTOR = re.compile(r"(?:/dev|/proc/(?P<process>\d+)(?:/task/\d+)?)/fd/(?P<number>\d{1,9})")
ACCESS_LIST = "system.posix_acl_access"
MOST_LINKS = 40  # as in Linux
NO_TERMINAL = getattr(os, "O_NOCTTY", 0)  # on Unix, opening a terminal could make it the process's own


class Descriptor(NamedTuple):
    number: int
    is_ours: bool


def descriptor_named(path: FilePath) -> Descriptor | None:
    """The open file that a name such as /dev/stdout or /dev/fd/3 leads to, through any symbolic links."""
    link = Path(path)
    for _ in range(MOST_LINKS):
        link = Path(os.path.realpath(link.parent), link.name)
        if found := DESCRIPTOR.fullmatch(str(link)):
            is_ours = found["process"] is None or found["process"] == os.readlink("/proc/self")
            return Descriptor(int(found["number"]), is_ours)
        if not link.is_symlink():
            break
        link = link.parent / link.readlink()
    return None


def is_replaced(path: FilePath) -> bool:
    """Whether writing replaces `path` atomically: it names a regular file directly, or does not exist yet."""
    try:
        return descriptor_named(path) is None and stat.S_ISREG(os.stat(path).st_mode)
    except FileNotFoundError:
        return True


@contextmanager
def writing(path: FilePath) -> Iterator[BinaryIO]:
    """A file to write to. A regular one takes the place of `path` only if the block ends without an error."""
    with naming(path, override=True):
        output = _replacing(path) if is_replaced(path) else io.BufferedWriter(_Sequential(path))
    with naming(path), output as file:
        yield file


def _opened(path: FilePath) -> int:
    """A copy of our own descriptor shares its position, so `>> log` and `(a; b) > log` lose nothing."""
    descriptor = descriptor_named(path)
    if descriptor and descriptor.is_ours:
        return os.dup(descriptor.number)
    return os.open(path, os.O_WRONLY | NO_TERMINAL | (os.O_APPEND if descriptor else 0))


class _Sequential(io.FileIO):
    """zipfile goes back to fill in headers if it can `tell`, which fails when appending and on /dev/null."""

    def __init__(self, path: FilePath) -> None:
        super().__init__(_opened(path), "w")
        self._is_null = Path(path).name.lower() == os.devnull

    def isatty(self) -> bool:
        return super().isatty() and not self._is_null  # Windows takes NUL for a terminal

    def seekable(self) -> bool:
        return False

    def tell(self) -> int:
        raise io.UnsupportedOperation("tell")


@contextmanager
def _replacing(path: FilePath) -> Iterator[BinaryIO]:
    final = Path(os.path.realpath(path))
    partial = final.with_name(f".{secrets.token_hex(8)}.part")
    with naming(path, override=True):
        if exists := final.exists():
            os.close(os.open(final, os.O_WRONLY))  # renaming would get past its write protection
        created = os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if exists else 0o666)
    try:
        with open(created, "wb") as file:
            yield file
            with naming(path, override=True):
                file.flush()
                if final.exists():
                    _copy_access(final, partial)
                os.fsync(created)
        with naming(path, override=True):
            partial.replace(final)  # Windows renames only a file that is closed
    finally:
        partial.unlink(missing_ok=True)


def _copy_access(old: Path, new: Path) -> None:
    """Copy the owner, group, mode and access list, as far as this user may set them."""
    before = old.stat()
    for owner, group in (-1, before.st_gid), (before.st_uid, -1):
        with suppress(OSError, AttributeError):  # Windows has no such call
            os.chown(new, owner, group)
    with suppress(OSError, AttributeError):  # most files have none, and only Linux has these calls
        os.setxattr(new, ACCESS_LIST, os.getxattr(old, ACCESS_LIST))
    mode = stat.S_IMODE(before.st_mode)
    if new.stat().st_gid != before.st_gid:  # another group gets no more than everyone had
        mode &= 0o707 | (mode & 0o007) << 3
    new.chmod(mode)
