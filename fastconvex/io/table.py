"""`read_table`: any data file as X and y."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

from .choices import Choices, FilePaths
from .encoding import Encoding
from .pieces import joined, read_pieces


class Table(tuple[Any, Any]):
    """The pair `(X, y)`, which also knows how it was read.

    Attributes
    ----------
    X : array or CSR matrix of shape (n_samples, n_features)
    y : array of shape (n_samples,), or None
    encoding : object
        Give it to `save`, or to `read_table` to read another file into the same columns.
    feature_names : list of str
        One to each column of X, such as `age` or `island=Dream`.
    notes : list of str
        What was filled in, merged or left out.
    """

    encoding: Encoding
    notes: list[str]

    def __new__(cls, X: Any, y: Any, encoding: Encoding, notes: list[str]) -> Self:
        table = super().__new__(cls, (X, y))
        table.encoding, table.notes = encoding, notes
        return table

    def __getnewargs__(self) -> tuple[Any, ...]:
        return *self, self.encoding, self.notes

    @property
    def X(self) -> Any:
        return self[0]

    @property
    def y(self) -> Any:
        return self[1]

    @property
    def feature_names(self) -> list[str]:
        return self.encoding.feature_names


def read_table(
    path: FilePaths,
    target: str | None = None,
    *,
    encoding: Encoding | None = None,
    numeric: Sequence[str] = (),
    categorical: Sequence[str] = (),
    ignore: Sequence[str] = (),
    decimal: str | None = None,
) -> Table:
    """Read CSV, TSV, Parquet, .npy, .npz or svmlight files into numbers X and labels y.

    Categories are one-hot encoded, and a missing number becomes its column's mean. Identifiers, dates
    and free text are left out. One UserWarning reports all that. A cell that cannot be read with
    confidence raises a ValueError that names it.

    Parameters
    ----------
    path : str, path, or list of them
        Several files are read as one. Text may be compressed with gzip, bzip2 or xz.
    target : str, optional
        The column of labels. By default it is the one named target, label, class or y, or else the last.
    encoding : optional
        An earlier table's `encoding`, or a loaded model's `encoding_`. Columns are then matched by name,
        and unseen categories set no feature. Unless `target` is given too, every row is kept, and y is
        None if any row lacks a label.
    numeric : list of str
        Columns to read as numbers, where any other cell counts as missing.
    categorical : list of str
        Columns to one-hot encode, whatever they hold.
    ignore : list of str
        Columns to leave out.
    decimal : {".", ","}, optional
        The decimal mark. By default the file's first rows show it.

    Returns
    -------
    table : tuple (X, y)
        It also has the attributes `X`, `y`, `encoding`, `feature_names` and `notes`.
    """
    table = whole_table(path, Choices(target, numeric, categorical, ignore, decimal), encoding)
    if table.notes:
        warnings.warn(f"read_table {'; '.join(table.notes)}.", stacklevel=2)
    return table


def whole_table(paths: FilePaths, choices: Choices, encoding: Encoding | None) -> Table:
    with read_pieces(paths, choices, encoding, spill=False) as pieces:
        X, y = joined(pieces, pieces.n_rows)
        return Table(X, y, pieces.encoding, pieces.notes)
