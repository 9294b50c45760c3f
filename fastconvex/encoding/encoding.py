"""How a table's columns became a model's features: all that is needed to encode another table."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import accumulate, count
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from .spelling import Marks, number_in

Label = str | int | float
Kind = Literal["number", "category", "text"]


class _Fields:
    def __getstate__(self: Any) -> dict[str, Any]:
        """Lookup tables are left out of pickles, and built again on demand."""
        return {each.name: getattr(self, each.name) for each in fields(self)}


@dataclass(frozen=True)
class Column(_Fields):
    """A table's column: one feature if it is numeric, and otherwise one for each category or word."""

    name: str
    fill: float | None = None  # stands in for a missing number; without it, one is an error
    categories: tuple[str | None, ...] | None = None  # None among them stands for a missing cell
    exact: bool = False  # whether a category has only the one spelling
    vocabulary: tuple[str, ...] | None = None  # of free text
    idf: tuple[float, ...] | None = None  # each word's inverse document frequency
    deviation: float | None = field(default=None, compare=False)  # of the numbers in training, if known
    has_missing: bool = field(default=False, compare=False)  # whether a number was missing in training
    # True if training had percentages up to 100%, and False if it had plain numbers beyond 1.
    percent: bool | None = field(default=None, compare=False)

    @property
    def kind(self) -> Kind:
        return "category" if self.categories is not None else "number" if self.vocabulary is None else "text"

    @property
    def width(self) -> int:
        return 1 if self.kind == "number" else len(self.categories or self.vocabulary or ())

    @property
    def feature_names(self) -> list[str]:
        if self.vocabulary is not None:
            return [f"{self.name}:{word}" for word in self.vocabulary]
        if self.categories is None:
            return [self.name]
        return [f"{self.name}={'(missing)' if value is None else value}" for value in self.categories]

    @cached_property
    def places(self) -> dict[str | None, int]:
        """The index of each category or word."""
        return dict(zip(self.categories or self.vocabulary or (), count()))

    def place_by(self, key: Callable[[str], str], word: str) -> int:
        """The index of the only category that has the same key as the word, or else -1."""
        if (places := self._places_by.get(key)) is None:
            places = {}
            for place, category in enumerate(self.categories or ()):
                if category is not None:
                    shared = key(category)
                    places[shared] = -1 if shared in places else place
            self._places_by[key] = places
        return places.get(key(word), -1)

    @cached_property
    def _places_by(self) -> dict[Callable[[str], str], dict[str, int]]:
        return {}

    @cached_property
    def word_weights(self) -> NDArray[np.float64]:
        return np.array(self.idf, np.float64)


@dataclass(frozen=True, repr=False)
class Encoding(_Fields):
    """The recipe that turns a table's columns into a model's features.

    It is the `encoding` of a table or a stream, and the `encoding_` of a model. A table's features come from
    its named `columns`. The features of svmlight and NumPy files have no names, and are matched by position.
    """

    n_features: int
    columns: tuple[Column, ...] = ()
    target: str | None = None
    labels: tuple[Label, ...] = ()  # as a table spelled them
    decimal: str | None = None
    first_index: int | None = None  # of an svmlight file
    missing: tuple[str, ...] = ()  # the user's own spellings of a missing cell
    positive: Label | None = None  # the class that the commands treat as positive
    version: int = 2  # in version 1, spellings with the same `word_key` were one category or label
    has_numeric_target: bool = False  # whether the target is read as numbers, and so has no `labels`
    offset: str | None = None  # the column that is added to each row's score
    exposure: str | None = None  # the column whose logarithm is added

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"version": 1} | state)

    @property
    def feature_names(self) -> list[str]:
        """The name of each column of X, such as `age`, `island=Dream` or `message:prize`."""
        names = [name for column in self.columns for name in column.feature_names]
        return names or [f"x{place}" for place in range(self.n_features)]

    @property
    def is_numeric(self) -> NDArray[np.bool_]:
        """For each column of X, whether it is a measurement, and not a category or a word."""
        if not self.columns:
            return np.ones(self.n_features, bool)
        kinds = [column.kind == "number" for column in self.columns]
        return np.repeat(kinds, [column.width for column in self.columns])

    @property
    def offset_columns(self) -> list[str]:
        return [name for name in (self.offset, self.exposure) if name is not None]

    def for_regression(self) -> Self:
        """The same encoding with a numeric target, since a reader may have taken whole numbers for labels."""
        return self if self.has_numeric_target else replace(self, labels=(), has_numeric_target=True)

    @cached_property
    def has_categories(self) -> bool:
        """Whether any column holds categories or free text."""
        return any(column.kind != "number" for column in self.columns)

    @cached_property
    def missing_numbers(self) -> tuple[float, ...]:
        """The numbers among the spellings in `missing`."""
        marks = Marks(self.decimal or ".", self.decimal is not None)
        return tuple(number for word in self.missing if (number := number_in(word, marks)) is not None)

    @cached_property
    def starts(self) -> list[int]:
        """The index in X of each column's first feature."""
        return list(accumulate((column.width for column in self.columns), initial=0))[:-1]

    @classmethod
    def of(cls, columns: list[Column]) -> Self:
        return cls(sum(column.width for column in columns), tuple(columns))

    @cached_property
    def json(self) -> str:
        """The form in which a model file and an estimator's pickle store the encoding."""
        return json.dumps(self, default=_Fields.__getstate__)

    @classmethod
    def from_json(cls, text: str) -> Self:
        """A field that was added after the text was written takes its default."""
        given = json.loads(text)
        columns = [Column(**_with_tuples(column)) for column in given["columns"]]
        return cls(**_with_tuples({"version": 1} | given | {"columns": columns}))

    def __repr__(self) -> str:
        source = f"from {len(self.columns)} named columns" if self.columns else "by position"
        return f"<Encoding of {self.n_features} features {source}>"


def _with_tuples(given: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in given.items()}


def checked_encoding(encoding: object) -> Encoding | None:
    if encoding is not None and not isinstance(encoding, Encoding):
        raise ValueError(f"encoding must be a table's .encoding or a model's .encoding_, not {encoding!r}.")
    return encoding
