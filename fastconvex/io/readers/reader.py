"""What the readers of all formats have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Mapping
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from numpy.typing import NDArray

from ..._kernels.arrays import Floats
from ...encoding.encoding import Encoding
from ..files.choices import Choices

TABLE_CHOICES = (
    *("numeric", "categorical", "text", "ignore", "missing"),
    *("weight", "offset", "exposure", "keep", "decimal"),
)

Raw = TypeVar("Raw")


class Piece(NamedTuple):
    """Some rows of a file. Only tables have the last four fields."""

    X: Any
    y: NDArray[Any] | None
    weights: Floats | None = None
    kept: Mapping[str, list[str]] = {}  # the text of each cell in the columns of `Choices.keep`
    filled: Mapping[str, int] = {}  # how many missing numbers each column has had so far
    offsets: Floats | None = None


class Reader(ABC, Generic[Raw]):
    """Reads in two steps, because a file's width, categories and means are known only at its end.

    `scan` parses a file into raw pieces. When all files are scanned, `finish_scan` fixes the encoding,
    and then `encode` turns each raw piece into rows of X and y.
    """

    def __init__(self, choices: Choices, earlier: Encoding | None, scratch: Callable[[], Path]) -> None:
        self.choices, self.earlier, self.scratch = choices, earlier, scratch
        self.n_rows = 0

    @abstractmethod
    def scan(self, path: Path) -> Generator[Raw, None, None]:
        """Yield pieces that each have a row or more, and count those in `n_rows`."""

    def needs_rescan(self) -> bool:
        """Whether the files must be scanned once more. If so, the reader has been reset for that scan."""
        return False

    @abstractmethod
    def finish_scan(self) -> Encoding: ...

    @abstractmethod
    def encode(self, raw: Raw) -> Piece: ...

    def notes(self) -> list[str]:
        """What the user should know of the pieces encoded so far."""
        return []

    def refuse_table_choices(self, path: Path) -> None:
        for name in TABLE_CHOICES:
            if getattr(self.choices, name):
                raise ValueError(f"{name}= is for tables, and {path} is not one.")
        if self.earlier and self.earlier.has_categories:
            raise ValueError(f"The model was trained on a table with categories, and {path} is not a table.")
