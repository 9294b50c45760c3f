"""What the user said about how to read a file."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, TypeAlias

FilePath: TypeAlias = str | os.PathLike[str]
FilePaths: TypeAlias = FilePath | Sequence[FilePath]


@dataclass(frozen=True)
class Choices:
    """The arguments of `read_table`, and those that only the commands use.

    `purpose` applies when a file is read with an earlier encoding. "prediction" ignores the target.
    "evaluation" leaves out the rows that have no label, and is implied if the target is named. "test" is an
    evaluation whose file may lack the column of weights.

    In training, `held_out` is called with the labels of each piece of a table, in order, and returns a mask.
    The rows that it marks are encoded like the others, but no mean, category or word is learnt from them.
    `restart_held_out` is called before a table is scanned again.
    """

    target: str | None = None
    numeric: Sequence[str] = ()
    categorical: Sequence[str] = ()
    ignore: Sequence[str] = ()
    decimal: str | None = None
    text: Sequence[str] = ()
    missing: Sequence[str] = ()
    weight: str | None = None
    header: bool | None = None
    text_encoding: str | None = None
    offset: str | None = None
    exposure: str | None = None
    _: KW_ONLY
    has_numeric_target: bool = False  # if not, the target's cells show whether it holds numbers or labels
    keep: Sequence[str] = ()  # columns whose cells are handed on as they were written
    held_out: Callable[[Any], Any] | None = None
    restart_held_out: Callable[[], None] | None = None
    purpose: Literal["prediction", "evaluation", "test"] | None = None
    for_fit: bool = False  # whether the pieces may be `CodedRows`, which are never given to the user

    def __post_init__(self) -> None:
        for kind in ("target", "weight", "offset", "exposure"):
            if not isinstance(given := getattr(self, kind), str | None):
                raise ValueError(f"{kind} must be a column's name, not {given!r}.")
        for kind in ("numeric", "categorical", "text", "ignore", "keep"):
            object.__setattr__(self, kind, _strings(kind, getattr(self, kind), "names of columns"))
        missing = _strings("missing", self.missing, "text or numbers, such as '-999'", (str, int, float))
        object.__setattr__(self, "missing", tuple(word.strip() for word in missing))
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        if not isinstance(self.header, bool | None):
            raise ValueError(f"header must be True, False or None, not {self.header!r}.")
        if not isinstance(self.text_encoding, str | None):
            raise ValueError(f"text_encoding must be a name such as 'cp1252', not {self.text_encoding!r}.")

    @property
    def columns(self) -> list[str]:
        """The columns that were named, apart from the target."""
        single = [name for name in (self.weight, self.offset, self.exposure) if name is not None]
        return [*self.numeric, *self.categorical, *self.text, *self.ignore, *self.keep, *single]


def _strings(argument: str, given: object, what: str, kinds: tuple[type, ...] = (str,)) -> tuple[str, ...]:
    if given is None:
        return ()
    items = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
    if not all(isinstance(item, kinds) for item in items):
        raise ValueError(f"{argument} must hold {what}, not {given!r}.")
    return tuple(map(str, items))
