"""The `fastconvex` command. A command's module is imported only when it runs, so `--help` is quick."""

import errno
import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module

from ..io.files.errors import naming
from .advice import with_flags
from .console import STDOUT, tell
from .parser import parse

BROKEN_PIPE = 141  # the status that Unix shells give for SIGPIPE, which Windows lacks


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    options = parse(sys.argv[1:] if arguments is None else arguments)
    reworded = str if options.command == "convexity" else with_flags
    try:
        with _tidy_termination(), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("default")
            # Columns are matched by name as they are read, so the model may be given bare arrays.
            warnings.filterwarnings("ignore", "X does not have valid feature names")
            status: int = import_module(f".commands.{options.command}", __name__).run(options)
            with naming(STDOUT):
                sys.stdout.flush()
    except (ValueError, OSError, MemoryError, ImportError) as error:
        if _is_broken_pipe(error):  # as with `| head`
            _abandon_stdout()
            return BROKEN_PIPE
        if getattr(error, "filename", None) == STDOUT:
            _abandon_stdout()
        tell("error", reworded(_cause(error)))
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        tell("warning", reworded(message))
    return status


def _is_broken_pipe(error: Exception) -> bool:
    if sys.platform == "win32" and isinstance(error, OSError) and error.errno == errno.EINVAL:
        return error.filename == STDOUT  # Windows calls it an invalid argument
    return isinstance(error, BrokenPipeError)


def _abandon_stdout() -> None:
    """Otherwise Python would flush the failed stream again on exit, and print a second error."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    return f"not enough memory. {error}" if isinstance(error, MemoryError) else str(error)


@contextmanager
def _tidy_termination() -> Iterator[None]:
    """Makes SIGTERM unwind the stack as Ctrl-C does, so that temporary files are removed."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    usual = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, usual)
