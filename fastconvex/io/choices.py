"""What the user said about how to read a file."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

FilePath: TypeAlias = str | os.PathLike[str]
FilePaths: TypeAlias = FilePath | Sequence[FilePath]


@dataclass(frozen=True)
class Choices:
    """The arguments of `read_table`.

    Under an earlier encoding, "prediction" passes over the target and "evaluation" leaves out the rows
    that have no label. Without a `purpose`, naming the target asks for the latter.
    """

    target: str | None = None
    numeric: Sequence[str] = ()
    categorical: Sequence[str] = ()
    ignore: Sequence[str] = ()
    decimal: str | None = None
    purpose: Literal["prediction", "evaluation"] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.target, str | None):
            raise ValueError(f"target must be a column's name, not {self.target!r}.")
        for kind in ("numeric", "categorical", "ignore"):
            given = getattr(self, kind)
            names = (given,) if isinstance(given, str) else tuple(given or ())
            if not all(isinstance(name, str) for name in names):
                raise ValueError(f"{kind} must hold names of columns, not {given!r}.")
            object.__setattr__(self, kind, names)
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}.")

    @property
    def columns(self) -> list[str]:
        """The features that were named."""
        return [*self.numeric, *self.categorical, *self.ignore]
