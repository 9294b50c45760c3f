"""How a file's columns became a model's features: all that is needed to read another file alike."""

from dataclasses import dataclass, replace
from typing import Any, Self

Label = str | int | float


@dataclass(frozen=True)
class Column:
    """A table's column: one feature if it is numeric, and otherwise one to each category."""

    name: str
    fill: float | None = None  # stands in for a missing number; without it, one is an error
    categories: tuple[str | None, ...] | None = None  # None among them stands for a missing cell

    @property
    def feature_names(self) -> list[str]:
        if self.categories is None:
            return [self.name]
        return [f"{self.name}={'(missing)' if value is None else value}" for value in self.categories]


@dataclass(frozen=True, repr=False)
class Encoding:
    """A table's features come from named `columns`. Those of svmlight and NumPy files go by position."""

    n_features: int
    columns: tuple[Column, ...] = ()
    target: str | None = None
    labels: tuple[Label, ...] = ()  # as a table spelled them
    decimal: str | None = None
    first_index: int | None = None  # of an svmlight file

    @property
    def feature_names(self) -> list[str]:
        """One name to each column of X, such as `age` or `island=Dream`."""
        names = [name for column in self.columns for name in column.feature_names]
        return names or [f"x{place}" for place in range(self.n_features)]

    @property
    def has_categories(self) -> bool:
        return any(column.categories is not None for column in self.columns)

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        """The reverse of `dataclasses.asdict`, after a trip through JSON."""
        columns = [
            Column(column["name"], column["fill"], column["categories"] and tuple(column["categories"]))
            for column in fields["columns"]
        ]
        return replace(cls(**fields), columns=tuple(columns), labels=tuple(fields["labels"]))

    def __repr__(self) -> str:
        source = f"from {len(self.columns)} named columns" if self.columns else "by position"
        return f"<Encoding of {self.n_features} features {source}>"


def checked_encoding(encoding: object) -> Encoding | None:
    if encoding is not None and not isinstance(encoding, Encoding):
        raise ValueError(f"encoding must be a table's .encoding or a model's .encoding_, not {encoding!r}.")
    return encoding
