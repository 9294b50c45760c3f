"""Data frames and lists of dicts as named columns of cells."""

import sys
from collections.abc import Mapping
from typing import Any

import narwhals as nw
import numpy as np

from .cells import NUMBERS, Cells, Type, cells_of_arrow, cells_of_objects, is_missing, word_of

NOT_IN_ARROW = (nw.Object, nw.Int128, nw.UInt128)


def is_pandas(X: Any) -> bool:
    """Whether X is a pandas frame, or one that imitates it, as Dask's does."""
    return hasattr(X, "iloc") and X.ndim == 2


def is_frame(X: Any) -> bool:
    """An eager frame of pandas, polars, Arrow or whatever else narwhals knows."""
    return type(X) is not np.ndarray and (nw.dependencies.is_into_dataframe(X) or _is_batch(X))


def unbatched(X: Any) -> Any:
    """An Arrow record batch as a table, which narwhals and scikit-learn know. Anything else as it is."""
    return sys.modules["pyarrow"].table(X) if _is_batch(X) else X


def _is_batch(X: Any) -> bool:
    return isinstance(X, getattr(sys.modules.get("pyarrow"), "RecordBatch", ()))


def are_records(X: Any) -> bool:
    return isinstance(X, list | tuple) and len(X) > 0 and _is_record(X[0])


def _is_record(row: Any) -> bool:
    """A mapping, a named tuple, or a pandas Series with text for labels."""
    is_series = hasattr(row, "iloc") and row.ndim == 1
    return isinstance(row, Mapping) or hasattr(row, "_asdict") or (is_series and str in map(type, row.index))


def _as_mapping(record: Any, row: int) -> Mapping[Any, Any]:
    if isinstance(record, Mapping):
        return record
    if not _is_record(record):
        raise ValueError(f"X is a list of dicts, but row {row} is a {type(record).__name__}.")
    cells = record.to_dict() if hasattr(record, "iloc") else record._asdict()
    if len(cells) < len(record):
        raise ValueError(f"X has a name more than once in row {row}.")
    return cells


class Frame:
    """A frame, or a list of records in which a key that is left out is a missing cell."""

    def __init__(self, X: Any) -> None:
        self.native = X = unbatched(X)
        if are_records(X):
            self.native = X = [_as_mapping(record, row) for row, record in enumerate(X)]
            self._keys = list(dict.fromkeys(key for record in X for key in record))
        else:
            self._keys = list(X.column_names if hasattr(type(X), "column_names") else X.columns)
        self.names, self.n_rows = list(map(str, self._keys)), len(X)

    @property
    def has_text_names(self) -> bool:
        return all(type(key) is str for key in self._keys)

    @property
    def has_only_numbers(self) -> bool:
        """Whether NumPy can convert it as it is."""
        if are_records(self.native):
            return False
        if is_pandas(self.native):
            return all(dtype.kind in "biufc" for dtype in set(self.native.dtypes))
        dtypes = nw.from_native(self.native, eager_only=True).schema.dtypes()
        return all(
            (dtype.is_integer() or dtype.is_float() or dtype == nw.Boolean) and dtype not in NOT_IN_ARROW
            for dtype in dtypes
        )

    def with_only(self, places: list[int]) -> Any:
        """Those columns as a frame of the same library, or None for records."""
        if are_records(self.native):
            return None
        if places == list(range(len(self.names))):
            return self.native
        if is_pandas(self.native):
            return self.native.iloc[:, places]
        return nw.from_native(self.native, eager_only=True)[:, places].to_native()

    def column(self, place: int, as_words: bool = False) -> tuple[Type, Cells]:
        """With `as_words`, numbers are also spelled out, so that whole numbers keep all their digits."""
        values, name = self.values(place), self.names[place]
        return (
            cells_of_objects(values, name, as_words)
            if isinstance(values, list)
            else cells_of_arrow(values, name, as_words)
        )

    def values(self, place: int) -> Any:
        """An Arrow array or, if the cells have no common type, a list."""
        if are_records(self.native):
            key = self._keys[place]
            return [record.get(key) for record in self.native]
        if is_pandas(self.native):
            return _pandas_values(self.native.iloc[:, place])
        series = nw.from_native(self.native, eager_only=True)[:, place]
        return series.to_list() if series.dtype in NOT_IN_ARROW else series.to_arrow()


def arrow_table(X: Any) -> Any:
    """The frame without pandas' index. A column that has no Arrow type becomes numbers or text."""
    import pyarrow as pa

    frame, arrays = Frame(X), []
    for place, name in enumerate(frame.names):
        if isinstance(values := frame.values(place), list):
            are_numbers = all(isinstance(cell, NUMBERS) or is_missing(cell) for cell in values)
            cells = cells_of_objects(values, name, False)[1].numbers if are_numbers else map(word_of, values)
            values = pa.array(cells, from_pandas=True)
        arrays.append(values)
    return pa.Table.from_arrays(arrays, frame.names)


def _pandas_values(series: Any) -> Any:
    import pyarrow as pa

    try:
        if series.dtype == "category":
            codes, levels = series.array.codes, series.array.categories
            is_plain = levels.dtype.kind in "biuf"
            words = pa.array(levels) if is_plain else pa.array(map(word_of, levels.tolist()), pa.string())
            return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), words)
        is_sparse = hasattr(series.dtype, "fill_value")
        return pa.array(series.sparse.to_dense() if is_sparse else series, from_pandas=True)
    except (pa.ArrowException, OverflowError, UnicodeError):
        return series.tolist()
