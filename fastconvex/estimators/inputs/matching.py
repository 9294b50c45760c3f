"""Converts frames, records, tables and streams into a fitted model's features, matching columns by name."""

import difflib
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import validate_data

from ...encoding.cells import Cells, MemoryOrigin
from ...encoding.encoder import Encoder
from ...encoding.encoding import Encoding
from ...encoding.frames import Frame, are_records, is_frame
from ...encoding.matching import difference, places_of
from ...encoding.recoding import ADVICE, Recoder
from ...encoding.spelling import name_key
from ...runtime.messages import listed, warn
from .columns import are_positions, fitted_names, named_encoding

Recode = Callable[[Any], Any]

_is_reporting = ContextVar("is_reporting", default=True)


class Encoded(NamedTuple):
    """The fields of a `Table` that the estimators read. They cannot import that class from `io/`."""

    X: Any
    encoding: Encoding
    filled: Mapping[str, int] = {}
    y: Any = None
    sample_weight: Any = None
    offset: Any = None


def is_table(X: Any) -> bool:
    return isinstance(X, tuple) and hasattr(X, "encoding")


def by_name(model: Any, X: Any) -> Any:
    """X as a matrix or a frame of numbers, with the model's features in order.

    The result is None if X or the model has no names, so that the columns must be matched by position.
    """
    if is_table(X):
        with recoding(model, X) as recode:
            return recode(X.X)
    if not (is_frame(X) or are_records(X)):
        return None
    if (encoding := named_encoding(model)) is None:
        if are_records(X) and isinstance(X[0], Mapping):
            raise ValueError(
                f"{type(model).__name__} was fitted on columns without names, so it cannot match the keys "
                "of a dict. Fit it on a frame or a table."
            )
        return None
    frame, names = Frame(X), [column.name for column in encoding.columns]
    if are_records(X):
        frame = Frame(_under_names(model, frame.native, names))
    elif frame.has_text_names and frame.names != names == list(getattr(model, "feature_names_in_", ())):
        _refuse_another_order(model, frame, names)
    places = places_of(names, frame.names)
    if len(places) == len(names):
        if not needs_encoder(encoding):
            chosen = frame.with_only([places[name] for name in names])
            # A model without encoding_ was fitted on NumPy's conversion of the frame, so it gets that again.
            if chosen is not None and (not hasattr(model, "encoding_") or Frame(chosen).has_only_numbers):
                return chosen
    elif not are_records(X):
        return _by_feature_names(model, frame, encoding)
    return _encoded(model, frame, encoding, places)


def _refuse_another_order(model: Any, frame: Frame, names: list[str]) -> None:
    """Raise scikit-learn's error if a fitted column is absent or out of order. Extra columns are allowed."""
    places = places_of(names, frame.names)
    found = [places[name] for name in names if name in places]
    if len(found) < len(names):
        validate_data(model, frame.native, reset=False, skip_check_array=True)
    elif found != sorted(found):
        validate_data(model, frame.with_only(sorted(found)), reset=False, skip_check_array=True)


def needs_encoder(encoding: Encoding) -> bool:
    """Whether a frame needs categories encoded or missing values filled in, and not only columns selected."""
    return encoding.has_categories or any(column.fill is not None for column in encoding.columns)


def _encoded(model: Any, frame: Frame, encoding: Encoding, places: dict[str, int]) -> Any:
    columns, absent = {}, []
    for column in encoding.columns:
        if column.name in places:
            columns[column.name] = frame.column(places[column.name], as_words=column.kind != "number")[1]
        else:
            columns[column.name] = Cells(np.full(frame.n_rows, np.nan))
            absent.append(column.name)
    return features_of(model, encoding, columns, [f"found {listed(absent)} in no record"] if absent else [])


def features_of(
    model: Any, encoding: Encoding, columns: dict[str, Cells], notes: list[str], for_fit: bool = False
) -> Any:
    """Encode cells, and report what was filled in or ignored."""
    encoder = Encoder(encoding, set(), in_memory=True, for_fit=for_fit)
    n_rows = len(next(iter(columns.values())).numbers)
    X = encoder.features(columns, MemoryOrigin(Path(), np.arange(n_rows)))
    _report(model, notes + encoder.notes())
    return X


def _by_feature_names(model: Any, frame: Frame, encoding: Encoding) -> Any:
    """Accept a frame that holds the encoded features, with their names or with pandas' default labels."""
    for names in filter(None, (fitted_names(model), encoding.feature_names)):
        if len(places := places_of(names, frame.names)) == len(names):
            return frame.with_only([places[name] for name in names])
    names = [column.name for column in encoding.columns]
    if (
        are_positions(frame.names)
        and len(frame.names) == encoding.n_features
        and set(names).isdisjoint(frame.names)
    ):
        return None
    raise _other_columns(model, frame.names, names)


def _under_names(model: Any, records: list[Any], names: list[str]) -> list[dict[str, Any]]:
    """The records, with the model's names as keys.

    Each set of keys is matched separately, so a record's meaning does not depend on the other records.
    """
    matches = {}
    for keys in dict.fromkeys(map(tuple, records)):
        places = places_of(names, given := list(map(str, keys)))
        _refuse_misspelt_keys(model, given, names, places)
        matches[keys] = [(name, keys[position]) for name, position in places.items()]
    return [{name: record[key] for name, key in matches[tuple(record)]} for record in records]


def _refuse_misspelt_keys(model: Any, keys: list[str], names: list[str], places: dict[str, int]) -> None:
    """Refuse a record that has an unknown key which resembles an absent one, or has no known key.

    Records often leave out missing values and carry extra keys, so neither is a mistake by itself.
    """
    if len(places) in (len(names), len(keys)):
        return
    found = set(places.values())
    spare = [key for position, key in enumerate(keys) if position not in found]
    near = list(map(name_key, spare))
    if (
        not places
        or any(re.fullmatch(r"_\d+", key) for key in spare)  # a named tuple's field that has lost its name
        or any(
            difflib.get_close_matches(name_key(name), near, 1, 0.75) for name in names if name not in places
        )
    ):
        raise _other_columns(model, keys, names)


def _other_columns(model: Any, given: list[str], wanted: list[str]) -> ValueError:
    faults = difference(given, wanted)
    return ValueError(f"The columns of X are not those that {type(model).__name__} was fitted on: {faults}.")


@contextmanager
def recoding(model: Any, data: Any) -> Iterator[Recode]:
    """A function from the rows of a table or stream to the model's features."""
    source, wanted = data.encoding, named_encoding(model)
    if wanted is None or not source.columns or source.columns == wanted.columns:
        first = getattr(getattr(model, "encoding_", None), "first_index", None)
        if None not in (first, source.first_index) and first != source.first_index:
            raise ValueError(
                f"The file's features count from {source.first_index}, but the model's from {first}. {ADVICE}"
            )
        yield lambda X: X
    elif not needs_encoder(wanted) and source.has_categories and wanted.feature_names == source.feature_names:
        yield lambda X: X  # the model was fitted on a frame of these features
    else:
        recoder = Recoder(source, wanted, getattr(data, "filled", {}))
        recoder.check([data.X] if is_table(data) else (X for X, _ in data.pieces()))
        yield recoder
        _report(model, recoder.encoder.notes())


@contextmanager
def unreported() -> Iterator[None]:
    """Silence the warnings about filled-in or ignored values, for training rows and for synthetic rows."""
    token = _is_reporting.set(False)
    try:
        yield
    finally:
        _is_reporting.reset(token)


def _report(model: Any, notes: list[str]) -> None:
    if notes and _is_reporting.get():
        warn(f"{type(model).__name__} {'; '.join(notes)}.")
